"""Narrowing the drains of `--force-zero` to the few that cure a failing kernel."""
