"""The error for input that cannot be read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gcnasm_wait.results import Note


class InputError(ValueError):
    """The input as a whole cannot be read. `line` counts from 1, and is 0 if no line is at fault."""

    def __init__(self, message: str, file: str = "", line: int = 0, notes: "tuple[Note, ...]" = ()) -> None:
        super().__init__(message, file, line, notes)
        self.message = message
        self.file = file
        self.line = line
        self.notes = notes

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message
