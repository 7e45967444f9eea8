"""Finding and reading the files that `.include` names."""

import os
import re

from gcnasm_wait.lexer import Frame, Source, Statement, lex
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.dialects import refuse_preprocessor
from gcnasm_wait.textio import decode


class Includes:
    """Each file is read once, however often it is included."""

    def __init__(self, main: Source, options: Options) -> None:
        self._main = main
        self._options = options
        self._files: dict[str, tuple[Source, list[Statement]]] = {}

    def load(self, statement: Statement) -> tuple[Source, list[Statement]]:
        path = self._find(statement)
        real = os.path.realpath(path)
        if real not in self._files:
            try:
                text = self._options.fragments.get(real)
                if text is None:
                    with open(path, "rb") as file:
                        text = decode(file.read())[0]
                source = Source(path, text)
                source.is_named, source.macro_names = real in self._options.fragments, self._main.macro_names
                statements = lex(Frame(source))
                refuse_preprocessor(source, statements)
            except (OSError, UnicodeError) as error:
                raise statement.error(f"cannot read {path}: {error}") from None
            except InputError as error:
                notes = (statement.note("included from here"), *statement.call_chain())
                raise InputError(error.message, error.file, error.line, notes) from None
            self._files[real] = source, statements
        return self._files[real]

    def _find(self, statement: Statement) -> str:
        match = re.fullmatch(r'"((?:[^"\\]|\\.)*)"', statement.operands)
        if match is None:
            raise statement.error(".include needs a file name in double quotes")
        name = re.sub(r'\\([\\"])', r"\1", match.group(1))
        path = find_include(name, statement.frame.source.name, self._options)
        if path is None:
            raise statement.error(f"cannot find the included file '{name}': pass its folder with -I")
        return path


def find_include(name: str, includer: str, options: Options) -> str | None:
    # The assembler never looks beside the including file, so that comes last and changes no outcome.
    for folder in ("", *options.include_dirs, os.path.dirname(includer)):
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return path
    return None
