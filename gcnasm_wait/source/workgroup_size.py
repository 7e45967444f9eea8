"""Which kernel a `; gcnasm-wait: workgroup-size` comment is about."""

from gcnasm_wait.lexer import INSTRUCTION, Statement
from gcnasm_wait.source import pragmas
from gcnasm_wait.source.program import Program


def stated_workgroup_size(program: Program, first: int, last: int) -> tuple[int, ...] | None:
    """That of the function whose instructions are the statements from `first` to `last`.

    Its comment stands among them or above them, but below any earlier instruction. In a macro or an
    included file, it shares a line with one of them.
    """
    main, statements = program.source, program.statements
    if not any(source.has_pragmas for source in (main, *main.included)):
        return None
    while first and statements[first - 1].kind != INSTRUCTION:
        first -= 1
    top = _outermost(statements[first - 1]).line + 1 if first else 0
    lines = range(top, _outermost(statements[last]).line + 1)
    found = [pragma for line in lines for pragma in pragmas.on_line(main, line)]
    for statement in statements[first : last + 1]:
        if statement.frame.call is not None:
            found += [pragma for _, pragma in pragmas.governing(statement)]
    return next((pragma.workgroup_size for pragma in reversed(found) if pragma.workgroup_size), None)


def _outermost(statement: Statement) -> Statement:
    while statement.frame.call is not None:
        statement = statement.frame.call
    return statement
