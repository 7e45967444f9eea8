"""Races through LDS: when a verdict is needed, and its races in words."""

from typing import TYPE_CHECKING, Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.findings import Fault, help_for
from gcnasm_wait.ir.function import BEFORE, Edit, Function, Place, place_of
from gcnasm_wait.options import Options, parse_workgroup_size
from gcnasm_wait.results import RACE_CODES, Note
from gcnasm_wait.review.selection import is_silenced, is_wanted
from gcnasm_wait.source.workgroup_size import size_comments
from gcnasm_wait.waits.handover import trusted_copies
from gcnasm_wait.waits.unretired import lds_writes_at_barriers

if TYPE_CHECKING:
    from gcnasm_wait.lds.races import Race
    from gcnasm_wait.lds.verdict import Verdict

#: A verdict's status, and why it is no better if it is bounded or unchecked.
Standing = tuple[str, Note | None]

# By `lds.roles.Role`.
_VERBS: Final = ("reads", "writes", "updates")
_NOUNS: Final = ("read", "write", "atomic")
_ADD_A_BARRIER: Final = "put a barrier between the two; fix then writes its wait, but never adds a barrier"


def verdict_of(function: Function, options: Options) -> "Verdict | None":
    """None if the function writes no LDS, or if nothing that is wanted depends on its verdict."""
    kernel = function.kernel
    if not function.traits & (op.WRITES_LDS | op.COPY) and (kernel is None or not kernel.fixed_lds_size):
        return None
    if not _is_needed(function, options):
        return None
    from gcnasm_wait.lds.verdict import judge

    return judge(function, workgroup_size_of(function, options))


def workgroup_size_of(function: Function, options: Options) -> tuple[int, ...] | None:
    """The user's word, if any. A comment wins over the option, which is for all kernels."""
    program = function.program
    has_comments = any(source.has_pragmas for source in (program.source, *program.source.included))
    if has_comments and (comments := size_comments(program, function.name, *function.extent())):
        return comments[-1][2].workgroup_size
    return parse_workgroup_size(options.workgroup_size) if options.workgroup_size else None


def _is_needed(function: Function, options: Options) -> bool:
    if any(is_wanted(options, code) for code in RACE_CODES) or (
        options.rebuild and options.barriers == "lds"
    ):
        return True
    if "register-budget" in options.select and function.kernel is not None and function.kernel.fixed_lds_size:
        return True
    if is_wanted(options, "unchecked-lds-access") and lds_writes_at_barriers(function):
        return True
    may_warn = function.traits & op.COPY and options.lds_dma is None
    return bool(may_warn and is_wanted(options, "unchecked-lds-copy") and trusted_copies(function))


def decides_copies(function: Function, options: Options) -> bool:
    """Whether the function is free of races, or will be once the waits that `lds-race` asks for are in."""
    verdict = verdict_of(function, options) if is_wanted(options, "lds-race") else None
    return verdict is not None and (verdict.is_race_free or verdict.is_decided)


def standing_of(verdict: "Verdict") -> Standing:
    if not verdict.reason:
        return verdict.status, None
    message = f"{verdict.reason}; {verdict.remedy}" if verdict.remedy else verdict.reason
    return verdict.status, verdict.function.statement(verdict.position).note(message)


def wanted_races(verdict: "Verdict | None", options: Options) -> "list[Race]":
    """Those that no option or comment switches off."""
    if verdict is None:
        return []
    return [
        race
        for race in verdict.races
        if is_wanted(options, race.code)
        and not is_silenced(verdict.function.statement(race.second.position), race.code, None)
    ]


def race_faults(verdict: "Verdict | None", options: Options) -> list[Fault]:
    return [_fault(verdict.function, race) for race in wanted_races(verdict, options)] if verdict else []


def _fault(function: Function, race: "Race") -> Fault:
    """It stands at the later of the two accesses."""
    at = function.index(race.second.position)
    fault = Fault(at, function.name, race.code, _message(race), tuple(_witness(function, race)))
    if not race.waits:
        return fault._replace(help=(function.statement(race.second.position).note(_ADD_A_BARRIER, "help"),))
    decoder = function.decoder
    (position, counts), *others = race.waits.items()
    edits = [Edit(each, BEFORE, decoder.make_waits(wait)) for each, wait in race.waits.items()]
    return fault._replace(
        need=decoder.counters.describe(counts),
        help=help_for(function, edits),
        places=(
            Place(function.places[position]),
            *[place_of(function.index(each), BEFORE) for each, _ in others],
        ),
        counters=tuple(counts),
    )


def _message(race: "Race") -> str:
    first, second, addresses = race.first, race.second, race.addresses
    span = f"bytes {addresses[0]}-{addresses[-1]}" if len(addresses) > 1 else f"byte {addresses[0]}"
    access = f"wave {second.wave} {_VERBS[second.role]} LDS {span}"
    if not race.waits:
        return f"{access}, which wave {first.wave} {_VERBS[first.role]} with no barrier between ({race.kind})"
    whose = "its own" if first.wave == second.wave else f"wave {first.wave}'s"
    return f"{access} while {whose} {_NOUNS[first.role]} there may be in flight ({race.kind})"


def _witness(function: Function, race: "Race") -> list[Note]:
    first, here = race.first, function.statement(race.second.position)
    earlier = function.statement(first.position)
    apart = f"{race.distance:,} instruction{'' if race.distance == 1 else 's'}"
    if race.waits:
        notes = [earlier.note(f"wave {first.wave} issues that {_NOUNS[first.role]} here, {apart} earlier")]
    else:
        notes = [earlier.note(f"wave {first.wave} does so here; the two meet if one wave gains {apart}")]
    if earlier.frame is not here.frame:
        notes += earlier.call_chain()
    if race.waits and first.wave != race.second.wave:
        barrier = function.statement(next(iter(race.waits)))
        notes.append(barrier.note(f"wave {first.wave} signals this barrier without waiting for it"))
    if (others := len(race.positions - {first.position, race.second.position})) > 0:
        notes.append(here.note(f"{others} more {'access races' if others == 1 else 'accesses race'} alike"))
    if inputs := _inputs(race):
        notes.append(here.note(f"this happens in a run with {inputs}"))
    return notes


def _inputs(race: "Race") -> str:
    """Those that an address or a branch depends on, as in `kernarg[16] = 7, workgroup_id_x = 3`."""
    arguments = {name: value for name, value in race.inputs.items() if isinstance(name, int)}
    words = [f"kernarg[{offset}] = {value}" for offset, value in sorted(arguments.items())]
    if len(arguments) > 2 and len(values := set(arguments.values())) == 1:
        words = [f"every argument = {values.pop()}"]
    named = {name: value for name, value in race.inputs.items() if isinstance(name, str)}
    words += [f"{name} = {value}" for name, value in named.items() if name.startswith("workgroup_id")]
    if loaded := sorted({value for name, value in named.items() if name.startswith("memory")}):
        given = str(loaded[0]) if len(loaded) == 1 else f"values from {loaded[0]} to {loaded[-1]}"
        words.append(f"scalar loads that give {given}")
    return ", ".join(words)
