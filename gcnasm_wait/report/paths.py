"""File names for the readers of a report or patch, who resolve them against a checkout."""

import os


def from_working_directory(name: str) -> str:
    """The path with forward slashes: relative if it lies under the working directory, else absolute."""
    absolute = os.path.abspath(name)
    return absolute.removeprefix(os.path.join(os.getcwd(), "")).replace(os.sep, "/")
