"""Finding and reading the files that `.include` names."""

import os
import re

from gcnasm_wait.lexer import Frame, Source, Statement, lex
from gcnasm_wait.results import InputError
from gcnasm_wait.source.dialects import refuse_preprocessor
from gcnasm_wait.textio import decode


class Includes:
    """Each file is read once, however often it is included."""

    def __init__(self, folders: tuple[str, ...]) -> None:
        self._folders = folders
        self._files: dict[str, tuple[Source, list[Statement]]] = {}

    def load(self, statement: Statement) -> tuple[Source, list[Statement]]:
        path = self._find(statement)
        if path not in self._files:
            try:
                with open(path, "rb") as file:
                    text = decode(file.read())[0]
                source = Source(path, text)
                statements = lex(Frame(source))
                refuse_preprocessor(source, text, statements)
            except (OSError, UnicodeError) as error:
                raise statement.error(f"cannot read {path}: {error}") from None
            except InputError as error:
                notes = (statement.note("included from here"), *statement.call_chain())
                raise InputError(error.message, error.file, error.line, notes) from None
            self._files[path] = source, statements
        return self._files[path]

    def _find(self, statement: Statement) -> str:
        match = re.fullmatch(r'"((?:[^"\\]|\\.)*)"', statement.operands)
        if match is None:
            raise statement.error(".include needs a file name in double quotes")
        name = re.sub(r'\\([\\"])', r"\1", match.group(1))
        # The assembler never looks beside the including file, so that comes last and changes no outcome.
        for folder in ("", *self._folders, os.path.dirname(statement.frame.source.name)):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                return path
        raise statement.error(f"cannot find the included file '{name}': pass its folder with -I")
