"""Repair of a whole program, as `fix` makes it and `check` offers it."""
