"""Recognising input that is not for LLVM's assembler as it stands, and saying what to do with it."""

import re
from typing import Final

from gcnasm_wait.lexer import METADATA, Source, Statement
from gcnasm_wait.results import InputError

#: Words that open a statement in SP3 and are no mnemonic.
SP3_WORDS: Final = frozenset({"shader", "asic", "var"})

_DISASSEMBLE: Final = "assemble it with {} and check the code object, or port it to LLVM's syntax"
SP3: Final = "this is SP3 syntax, and only LLVM's is read: " + _DISASSEMBLE.format("sp3")
_CLRX: Final = "this is CLRX syntax, and only LLVM's is read: " + _DISASSEMBLE.format("clrxasm")
_SIGNS: Final = (
    (r"\s*(?:shader\s+\w+\s*(?://.*)?$|asic\s*\(|var\s+\w+\s*=)", SP3),
    (r"(?i)\s*\.(?:amdcl2|amd|rocm|gallium|rawcode|gpu|arch|kernel|config|driver_version)(?:\s|$)", _CLRX),
)
_PREPROCESSOR: Final = r"""\s*#\s*(?:(include)\s*["<]|(define)\s+(\w+)|(if|ifdef|ifndef)\b|(endif)\b)"""


def refuse_other_assemblers(source: Source) -> None:
    """For a file that could not be read: raise a better error if it was written for another assembler."""
    for sign, message in _SIGNS:
        pattern = re.compile(sign)
        for number, line in enumerate(source.masked):
            if pattern.match(line):
                raise InputError(message, source.name, number + 1)


def refuse_preprocessor(source: Source, statements: list[Statement]) -> None:
    """Raise if the C preprocessor would change the code. To the assembler its lines are comments."""
    if "#" not in source.comments or not re.search(r"#[ \t]*(?:include|define|endif)", source.comments):
        return
    pattern = re.compile(_PREPROCESSOR)
    code = {statement.line for statement in statements if statement.kind != METADATA}
    metadata = {statement.line for statement in statements if statement.kind == METADATA}
    words = set(re.findall(r"\w+", "\n".join([f"{each.name} {each.operands}" for each in statements])))
    # Compilers do not preprocess a `.s` file, so there `#if 0` hides nothing.
    conditions_count = not source.name.endswith(".s")
    opened: list[int] = []
    last_code = -1
    for number, line in enumerate(source.masked):
        match = None if number in metadata else pattern.match(line)
        if match is None:
            last_code = number if number in code else last_code
        elif match.group(1) or match.group(3) in words:
            raise _needs_preprocessor(match.group(1) or match.group(2), source, number)
        elif match.group(4):
            opened.append(number)
        elif match.group(5) and opened:
            start = opened.pop()
            if conditions_count and last_code > start:
                raise _needs_preprocessor("if", source, start)


def _needs_preprocessor(directive: str, source: Source, line: int) -> InputError:
    message = (
        f"#{directive} needs the C preprocessor: "
        "run 'clang -E -x assembler-with-cpp' on the file and pass the output"
    )
    return InputError(message, source.name, line + 1)
