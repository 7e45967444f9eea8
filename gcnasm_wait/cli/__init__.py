"""What the commands do, apart from how typer declares them. Nothing here imports typer."""
