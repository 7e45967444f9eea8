"""The `bad-pragma` warnings: comments that are misspelt, misplaced or of no use.

An `ignore` is of use if it silences a finding in any expansion of its line, with the options of this run
or under `--strict`, and whatever is selected. Where that cannot be known, it gets the benefit of the
doubt: in code that is not assembled or not analysed, and if it names a rule of other processors.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Final

from gcnasm_wait import findings, lexer
from gcnasm_wait.cfg_from_asm import build
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.rulebook import foreign_rules
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lexer import Source
from gcnasm_wait.options import Options
from gcnasm_wait.results import NOT_ANALYSED, Finding
from gcnasm_wait.review import races, selection, warnings
from gcnasm_wait.review.assumptions import refused_assumptions
from gcnasm_wait.review.faults import functions_of
from gcnasm_wait.review.lds_budget import beyond_fixed_size
from gcnasm_wait.source import pragmas
from gcnasm_wait.source.marks import near_misses
from gcnasm_wait.source.pragmas import MARKER, Comment
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.workgroup_size import size_comments
from gcnasm_wait.values.register_modes import INDEXING
from gcnasm_wait.waits.brackets import conflicts
from gcnasm_wait.waits.planner import plan_waits
from gcnasm_wait.waits.unretired import stores_at_barriers

_CODE: Final = "bad-pragma"
#: The instructions that `fix` may change, those with a wait field included.
_PINNABLE: Final = r"(?i)s_(soft_)?wait|(s|v|ds)_nop|s_delay_alu|s_clause|v_interp_|l?ds_(param|direct)_load"
#: Directives that stand for instructions.
_EXPANDING: Final = r"(?i)\.(include|rept?|irpc?|long|int|quad|4byte|8byte|short|byte|octa|fill)\b"
#: How `--expand` quotes a line that it has replaced.
_QUOTED: Final = r"(?m)^[ \t]*; > "
_MISPLACED_SIZE: Final = "put it on the line of its kernel's label"


def bad_pragmas(program: Program, options: Options) -> list[Finding]:
    found = [(each.source, each.line, each.message) for each in near_misses(program.source)]
    sound: list[Comment] = []
    for source, line in pragmas.suspect_lines(program.source):
        found += [(source, line, message) for message in pragmas.misread(source, line)]
        for pragma in pragmas.on_line(source, line):
            if problem := selection.naming_problem(pragma):
                found.append((source, line, f"'{MARKER} {pragma.text}' is not understood: {problem}"))
            elif not pragma.problem:
                sound.append((source, line, pragma))
    found += _idle(program, options, _originals(program.source, sound))
    found += refused_assumptions(program, options, sound)
    return [
        Finding(_CODE, "warning", message, name, line + 1, text=text)
        for name, line, message, text in dict.fromkeys(
            (source.name, line, message, " ".join(source.lines[line].split()))
            for source, line, message in found
            if not any(_CODE in selection.silenced_by(each) for each in pragmas.on_line(source, line))
        )
    ]


def _originals(main: Source, comments: list[Comment]) -> list[Comment]:
    """Without the copies that `--expand` makes of a comment, each of which need not be of use."""
    if not comments or not re.search(_QUOTED, main.lines.text):
        return comments
    counts = Counter(pragma for _, _, pragma in comments)
    return [
        (source, line, pragma)
        for source, line, pragma in comments
        if counts[pragma] == 1 and not re.match(_QUOTED, source.lines[line])
    ]


def _idle(program: Program, options: Options, comments: list[Comment]) -> Iterator[tuple[Source, int, str]]:
    """Of the well-formed comments, those that do nothing where they stand."""
    if not comments:
        return
    assembled: dict[tuple[Source, int], list[lexer.Statement]] = {each[:2]: [] for each in comments}
    for statement in program.statements:
        if statement.kind in (lexer.INSTRUCTION, lexer.CALL):
            assembled.get((statement.frame.source, statement.line), []).append(statement)
    ignoring: list[Comment] = []
    sizing: list[Comment] = []
    for source, line, pragma in comments:
        start, end = source.code_span(line)
        code = source.masked[line][start:end]
        statements = assembled[source, line]
        is_empty = not statements and (not code or (code[0] == "." and not re.match(_EXPANDING, code)))
        pinnable = any(each.kind == lexer.CALL or re.match(_PINNABLE, each.name) for each in statements)
        if pragma.keep and (is_empty or (statements and not pinnable and not re.match(_EXPANDING, code))):
            yield (source, line, "this 'keep' pins nothing: its line has no wait, nop or macro call")
        if pragma.names and set(pragma.names) <= NOT_ANALYSED.keys():
            yield (source, line, "this 'ignore' silences nothing: what was not analysed is always reported")
        elif pragma.names and (statements or is_empty):
            ignoring.append((source, line, pragma))
        if pragma.workgroup_size and (statements or is_empty):
            sizing.append((source, line, pragma))
    for (source, line, _), why in _unheeded_sizes(program, options, sizing).items() if sizing else ():
        yield source, line, f"this 'workgroup-size' has no effect: {why}"
    for source, line, _ in _unused(program, options, ignoring):
        advice = "no such finding" if assembled[source, line] else "no instruction"
        yield source, line, f"this 'ignore' silences nothing: its line has {advice}"


def _unheeded_sizes(program: Program, options: Options, comments: list[Comment]) -> dict[Comment, str]:
    """With the reason. In a file with no descriptor, any function may be a part of a kernel."""
    graphs = build(program, options)
    has_kernels = any(function.kernel for function in graphs.functions)
    heeded: set[Comment] = set()
    reasons = dict.fromkeys(() if graphs.unanalysed else comments, _MISPLACED_SIZE)
    for function in graphs.functions:
        if function.kernel or function.traits & INDEXING or not has_kernels:
            own = size_comments(program, function.name, *function.extent())
            for comment in own:
                source, line, deciding = own[-1]
                if comment[2].workgroup_size == deciding.workgroup_size:
                    heeded.add(comment)
                else:
                    reasons[comment] = f"the one at {source.name}:{line + 1} overrides it"
        function.release()
    return {each: reasons[each] for each in comments if each in reasons and each not in heeded}


def _unused(program: Program, options: Options, comments: list[Comment]) -> list[Comment]:
    if comments and program.declared is None:
        foreign = foreign_rules(program.target)
        comments = [comment for comment in comments if foreign.isdisjoint(comment[2].names)]
    for strict in sorted({options.strict, True}):
        if comments:
            used = _used(
                program, options._replace(strict=strict, select=(), ignore=(), all_paths=True), set(comments)
            )
            comments = [comment for comment in comments if comment not in used]
    return comments


def _used(program: Program, options: Options, comments: set[Comment]) -> set[Comment]:
    def governing(index: int) -> list[Comment]:
        found = pragmas.governing(program.statements[index])
        return [(link.frame.source, link.line, pragma) for link, pragma in found]

    graphs = functions_of(program, options)
    silenced = [(fault.at, fault.code, fault.rule) for fault in warnings.for_program(program)]
    unknown = {index for index, each in enumerate(program.statements) if each.kind == lexer.INSTRUCTION}
    for function in graphs.functions:
        indices = [function.index(position) for position in range(len(function.code))]
        unknown.difference_update(indices)
        if any(comment in comments for index in indices for comment in governing(index)):
            silenced += _silenced(function, options)
        function.release()
    used = {comment for index in unknown for comment in governing(index)}
    for index, code, rule in silenced:
        used.update(comment for comment in governing(index) if selection.silences(comment[2], code, rule))
    return used


def _silenced(function: Function, options: Options) -> Iterator[tuple[int, str, str | None]]:
    """The statement, code and rule of each fault that a comment may have kept from being reported."""
    verdict = races.verdict_of(function, options)
    for race in verdict.races if verdict else ():
        yield function.index(race.second.position), race.code, None
    for fault in warnings.for_function(function, options, None) + beyond_fixed_size(verdict):
        yield fault.at, fault.code, fault.rule
    for store in stores_at_barriers(function):
        yield function.index(store.barrier), "store-at-barrier", None
    for position, rule, code in stages.silenced(function, options.strict):
        yield function.index(position), code, rule
    plan = plan_waits(function)
    for fault in findings.missing_waits(plan):
        if fault.clash is not None:
            yield fault.at, "register-clash", None
    plan.brackets.steps &= ~op.EXEMPT  # An `ignore` is of use even if an earlier one covers its load.
    for _, position in plan.replay({at for at, each in enumerate(function.code) if each.traits & op.EXEMPT}):
        if conflicts(plan.brackets, function.code[position]):
            yield function.index(position), "missing-wait", None
