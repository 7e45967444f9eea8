"""Which findings are wanted: `--select`, `--ignore` and `ignore[...]`, by code or by rule.

What is not wanted is not repaired either, so the searches learn of it through traits, before they run.
Were findings only filtered afterwards, the cure that was planned for an ignored one could hide the next.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.hazards import names
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lexer import Statement
from gcnasm_wait.options import Options
from gcnasm_wait.results import CODES, NOT_ANALYSED
from gcnasm_wait.source import pragmas
from gcnasm_wait.source.pragmas import EVERYTHING, Pragma
from gcnasm_wait.source.program import Program
from gcnasm_wait.waits.ignored import cover_whole_loads

#: In `--select`: all that is reported when nothing is selected.
DEFAULT: Final = "default"
#: The codes that are reported only if they are selected by name.
_ON_REQUEST: Final = ("store-at-barrier",)

_EXEMPTIONS: Final = {
    "missing-wait": op.EXEMPT,
    "hazard": op.EXEMPT_FROM_HAZARDS,
    "missing-alu-wait": op.EXEMPT_FROM_ALU_WAITS,
    EVERYTHING: op.EXEMPT | op.EXEMPT_FROM_HAZARDS | op.EXEMPT_FROM_ALU_WAITS,
}


def parse_names(option: str, given: str | Iterable[str]) -> tuple[str, ...]:
    """The names in lists such as `hazard,erratum`. Raises ValueError for one that is unknown."""
    found: list[str] = []
    for item in [given] if isinstance(given, str) else given:
        found += item.replace(",", " ").split() or [""]
    for name in found:
        if (name != DEFAULT or "select" not in option) and (complaint := _complaint(name)):
            raise ValueError(f"{option}: {complaint}")
    return tuple(found)


def _complaint(name: str) -> str:
    if name in CODES or name in names.rule_names():
        return ""
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), [*CODES, *sorted(names.rule_names())], n=1)
    hint = f"did you mean '{close[0]}'?" if close else "a finding shows both, in square brackets"
    return f"'{name}' is no code of a finding and no rule's name; {hint}"


def is_wanted(options: Options, code: str, rule: str | None = None) -> bool:
    """A rule's name wins over its code, and otherwise ignoring wins."""
    if code in NOT_ANALYSED:
        return True
    name = rule if rule is not None and (rule in options.ignore or rule in options.select) else code
    if name in options.ignore or name in options.select:
        return name not in options.ignore
    return code not in _ON_REQUEST and (not options.select or DEFAULT in options.select)


@lru_cache(maxsize=1024)
def naming_problem(pragma: Pragma) -> str:
    """What is wrong with the names in a comment of good syntax, which then silences nothing."""
    if EVERYTHING in pragma.names:
        for word in pragma.reason.replace(",", " ").split():
            name = word.strip("-:=.()[]'\"`")
            if name:
                meant = pragmas.is_near(name, (*CODES, *names.rule_names()), 0.8)
                return f"write 'ignore[{name}]' to name a code or rule" if meant else ""
    return next(filter(None, (_complaint(name) for name in pragma.names if name != EVERYTHING)), "")


def silenced_by(pragma: Pragma) -> tuple[str, ...]:
    return () if naming_problem(pragma) else pragma.names


def silences(pragma: Pragma, code: str, rule: str | None) -> bool:
    return code not in NOT_ANALYSED and any(name in (EVERYTHING, code, rule) for name in silenced_by(pragma))


def is_silenced(statement: Statement, code: str, rule: str | None) -> bool:
    """Whether a comment on the statement's line, or on a call that leads to it, silences a finding."""
    return any(silences(pragma, code, rule) for _, pragma in pragmas.governing(statement))


def exempt(program: Program, functions: list[Function], options: Options) -> None:
    """Mark what comments and options switch off, and the rules of `--strict` that they switch on."""
    commented = any(source.has_pragmas for source in (program.source, *program.source.included))
    chosen = everywhere = 0
    if options.select or options.ignore:
        off = [code for code in ("hazard", "missing-alu-wait") if not is_wanted(options, code)]
        on = [name for name in options.select if name not in CODES]
        chosen = names.choice(on, [*off, *[name for name in options.ignore if name not in CODES]])
        everywhere = 0 if is_wanted(options, "missing-wait") else op.EXEMPT
    for function in functions:
        function.traits |= chosen
        for position in range(len(function.code) if commented or everywhere else 0):
            traits = everywhere
            for _, pragma in pragmas.governing(function.statement(position)):
                for name in silenced_by(pragma):
                    traits |= _EXEMPTIONS.get(name) or (0 if name in CODES else names.exemption(name))
            if traits:
                instruction = function.code[position]
                function.code[position] = instruction.replace(traits=instruction.traits | traits)
        if commented and not everywhere:
            cover_whole_loads(function)
