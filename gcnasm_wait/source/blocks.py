"""Finding where a condition's branch, a macro or a repetition ends, without running what lies between."""

from typing import Final

from gcnasm_wait.lexer import DIRECTIVE, Statement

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
    for index in range(start, len(statements)):
        statement = statements[index]
        if statement.kind == DIRECTIVE:
            name = statement.name.lower()
            if name in CONDITIONS:
                depth += 1
            elif name in BRANCH_ENDS:
                if depth == 0:
                    return index
                if name == ".endif":
                    depth -= 1
    raise opening.error(f"{opening.name} has no .endif")


def body_end(statements: list[Statement], start: int, opening: Statement) -> int:
    """The index of the `.endm` or `.endr` for `opening`. The assembler matches these in lower case only."""
    is_macro = opening.name == ".macro"
    openings = frozenset({".macro"}) if is_macro else REPETITIONS
    closings = (".endm", ".endmacro") if is_macro else (".endr", ".endr")
    depth = 0
    for index in range(start, len(statements)):
        name = statements[index].name
        if name in openings:
            depth += 1
        elif name in closings:
            if depth == 0:
                return index
            depth -= 1
    raise opening.error(f"{opening.name} has no {closings[0]}")
