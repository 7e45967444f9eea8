"""Which kernel a `; gcnasm-wait: workgroup-size` comment is about."""

from gcnasm_wait.lexer import INSTRUCTION, Statement
from gcnasm_wait.source import pragmas
from gcnasm_wait.source.pragmas import Comment
from gcnasm_wait.source.program import Program


def size_comments(program: Program, name: str, first: int, last: int) -> list[Comment]:
    """Those of the function whose instructions are the statements from `first` to `last`. The last decides.

    They stand among these or above them, but below any earlier instruction and any other kernel's descriptor.
    In a macro or an included file, they share a line with one of its statements.
    """
    main, statements = program.source, program.statements
    first = _opening(statements, name, first)
    top = _outermost(statements[first - 1]).line + 1 if first else 0
    lines = range(top, _outermost(statements[last]).line + 1)
    found = [(main, line, pragma) for line in lines for pragma in pragmas.on_line(main, line)]
    for statement in statements[first : last + 1]:
        if statement.frame.call is not None:
            found += [(link.frame.source, link.line, pragma) for link, pragma in pragmas.governing(statement)]
    return [comment for comment in found if comment[2].workgroup_size]


def _opening(statements: list[Statement], name: str, first: int) -> int:
    """The earliest of the statements above a function that belong to no other."""
    below_descriptor = first
    while first and (above := statements[first - 1]).kind != INSTRUCTION:
        if above.name == ".end_amdhsa_kernel":
            below_descriptor = first
        elif above.name == ".amdhsa_kernel" and above.operands.strip().strip('"') != name:
            return below_descriptor
        first -= 1
    return first


def _outermost(statement: Statement) -> Statement:
    while statement.frame.call is not None:
        statement = statement.frame.call
    return statement
