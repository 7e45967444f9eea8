"""Edits as values: where one may go, what it moves, and how it becomes text."""
