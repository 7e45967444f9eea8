"""The commands. `app` hands them to typer, and `flags` gives them the options that they share."""
