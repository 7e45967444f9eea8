"""The commands. `app` and `flags` declare them to typer, and the other modules do their work."""
