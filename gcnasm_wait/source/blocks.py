"""Finding where a condition's branch, a macro or a repetition ends, without running what lies between."""

from typing import Final

from gcnasm_wait.lexer import DIRECTIVE, INSTRUCTION, LABEL, METADATA, Statement
from gcnasm_wait.results import InputError

#: For each numeric condition, the signs of the value that make it hold.
NUMERIC_CONDITIONS: Final[dict[str, tuple[int, ...]]] = {
    ".if": (-1, 1),
    ".elseif": (-1, 1),
    ".ifne": (-1, 1),
    ".ifeq": (0,),
    ".ifge": (0, 1),
    ".ifgt": (1,),
    ".ifle": (-1, 0),
    ".iflt": (-1,),
}
DEFINEDNESS: Final = frozenset({".ifdef", ".ifndef", ".ifnotdef"})
CONDITIONS: Final = frozenset(
    {*NUMERIC_CONDITIONS, *DEFINEDNESS, ".ifb", ".ifnb", ".ifc", ".ifnc", ".ifeqs", ".ifnes"} - {".elseif"}
)
BRANCH_ENDS: Final = frozenset({".elseif", ".else", ".endif"})
REPETITIONS: Final = frozenset({".rept", ".rep", ".irp", ".irpc"})

#: Each has this encoding on every processor that has it.
_PADDING: Final = {"s_code_end": "0xbf9f0000", "s_nop 0": "0xbf800000"}


def as_fill(repetition: Statement, body: list[Statement]) -> Statement:
    """Padding whose length depends on an address, as a `.fill`, which leaves the count to the assembler."""
    word = _PADDING.get("; ".join([f"{each.name.lower()} {each.operands}".rstrip() for each in body]))
    if word is None:
        raise repetition.error(
            "a .rept whose count depends on an address may hold only s_code_end or s_nop 0"
        )
    return Statement(
        DIRECTIVE, ".fill", f"{repetition.operands}, 4, {word}", repetition.frame, repetition.line
    )


def branch_end(statements: list[Statement], start: int, opening: Statement) -> int:
    """The index of the `.elseif`, `.else` or `.endif` that ends the branch which begins at `start`."""
    depth = 0
    hidden: Statement | None = None
    for index in range(start, len(statements)):
        statement = statements[index]
        if statement.kind == INSTRUCTION:
            if statement.name.startswith('".'):
                raise statement.error("write this directive without quotes")
            continue
        name = (
            "".join(statement.operands.split()[:1]) if statement.kind == METADATA else statement.name
        ).lower()
        if name not in CONDITIONS and name not in BRANCH_ENDS:
            continue
        if statement.kind == METADATA:
            if depth == 0 and name in BRANCH_ENDS:
                raise statement.error("this ends a dead branch in the middle of a metadata block")
        elif statement.kind != DIRECTIVE:
            raise statement.error(f"{name} cannot name a symbol")
        if _follows_a_label(statements, index):
            hidden = statement
        elif name in CONDITIONS:
            depth += 1
        elif depth == 0:
            return index
        elif name == ".endif":
            depth -= 1
    raise _unclosed(opening, ".endif", hidden)


def body_end(statements: list[Statement], start: int, opening: Statement) -> int:
    """The index of the `.endm` or `.endr` for `opening`. The assembler matches these in lower case only."""
    is_macro = opening.name == ".macro"
    openings = frozenset({".macro"}) if is_macro else REPETITIONS
    closings = (".endm", ".endmacro") if is_macro else (".endr", ".endr")
    depth = 0
    hidden: Statement | None = None
    for index in range(start, len(statements)):
        name = statements[index].name
        if name not in openings and name not in closings:
            continue
        if _follows_a_label(statements, index):
            hidden = statements[index]
        elif name in openings:
            depth += 1
        elif depth == 0:
            return index
        else:
            depth -= 1
    raise _unclosed(opening, closings[0], hidden)


def _follows_a_label(statements: list[Statement], index: int) -> bool:
    """In lines that it skips or stores, the assembler looks at the first word alone: it misses `x: .else`."""
    before = statements[index - 1]
    return before.kind == LABEL and before.line == statements[index].line


def _unclosed(opening: Statement, closing: str, hidden: Statement | None) -> InputError:
    message = f"{opening.name} has no {closing}"
    if hidden is not None:
        message += f": the assembler does not see the {hidden.name} after the label on line {hidden.line + 1}"
    return opening.error(message)
