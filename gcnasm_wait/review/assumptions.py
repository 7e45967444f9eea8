"""Why an `assume` or a `never-taken` has no effect, though its syntax is sound.

In code that is not assembled or not analysed it gets the benefit of the doubt. Under `--all-paths` no value
is followed, so none is contradicted.
"""

from gcnasm_wait import lexer
from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.options import Options
from gcnasm_wait.review.faults import functions_of
from gcnasm_wait.source.pragmas import NEVER_TAKEN, Pragma
from gcnasm_wait.source.program import Program


def refused_assumptions(
    program: Program, options: Options, comments: list[tuple[Source, int, Pragma]]
) -> list[tuple[Source, int, str]]:
    own = [comment for comment in comments if comment[2].is_assumption or comment[2].is_never_taken]
    if not own:
        return []
    statements = program.statements
    lines: dict[tuple[Source, int], list[Statement]] = {comment[:2]: [] for comment in own}
    for statement in statements:
        lines.get((statement.frame.source, statement.line), []).append(statement)
    found = []
    for source, line, pragma in own:
        start, end = source.code_span(line)
        why = _misplaced(pragma, source.masked[line][start:end], lines[source, line])
        if pragma.is_assumption and not lexer.ASSUMPTION.search(source.masked[line]):
            why = "put it behind a ';', not in a block comment"
        if why:
            found.append((source, line, _message(lexer.ASSUME if pragma.is_assumption else NEVER_TAKEN, why)))
    for at, why in sorted(_refused(program, options).items()):
        statement = statements[at]
        name = f"{statement.name} {statement.operands}" if _is_assumption(statement) else NEVER_TAKEN
        if statement.frame.call is not None:
            why += f" (in the expansion from line {statement.call_chain()[-1].line})"
        found.append((statement.frame.source, statement.line, _message(name, why)))
    return list({each[:2]: each for each in reversed(found)}.values())


def _message(name: str, why: str) -> str:
    return f"this '{name}' has no effect: {why}"


def _is_assumption(statement: Statement) -> bool:
    return statement.kind == lexer.COMMENT and statement.name == lexer.ASSUME


def _misplaced(pragma: Pragma, code: str, assembled: list[Statement]) -> str:
    if pragma.is_assumption:
        is_lost = not any(map(_is_assumption, assembled)) and (code.startswith(".") or bool(assembled))
        return "put it on a line of its own, or after an instruction or a label" if is_lost else ""
    names = [each.name.lower() for each in assembled if each.kind == lexer.INSTRUCTION]
    if any(name.startswith("s_cbranch_") for name in names) or (code[:1] not in "." and not assembled):
        return ""
    return "the branch is always taken" if "s_branch" in names else "its line has no conditional branch"


def _refused(program: Program, options: Options) -> dict[int, str]:
    """By statement."""
    from gcnasm_wait.values.assumptions import assumptions_of, gap_ahead
    from gcnasm_wait.values.searches import believed

    graphs = functions_of(program, options)
    refused: dict[int, str] = {}
    unplaced = {at for at, statement in enumerate(program.statements) if _is_assumption(statement)}
    for function in graphs.functions:
        assumptions = assumptions_of(function, {})
        unplaced.difference_update(assumptions.blocks)
        if assumptions.blocks and not options.all_paths:
            assumptions = believed(function)
        refused.update(assumptions.refused)
        reached = {at for block in function.blocks for at in range(block.start, block.end)}
        for position in range(1, len(function.code)):
            if position not in reached and position - 1 not in reached:
                unplaced.difference_update(gap_ahead(function, position))
        function.release()
    if graphs.unanalysed:
        return refused
    return dict.fromkeys(unplaced, "control never passes from it to an instruction") | refused
