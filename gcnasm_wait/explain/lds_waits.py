"""What the order of LDS accesses asks of a function's waits.

Each count is loosened in turn, and the prover's graph says which accesses would then be in flight too long.
A count that no ordering point keeps need not be tried, since every barrier and copy is such a point.
"""

from bisect import bisect_left
from typing import TYPE_CHECKING, Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import COUNTER_NAMED, Counts, covers, strongest
from gcnasm_wait.explain.model import Field, Need, Reason, Wait
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.options import Options
from gcnasm_wait.review.barriers import wanted_stores
from gcnasm_wait.review.races import wanted_races
from gcnasm_wait.waits.handover import arrives
from gcnasm_wait.waits.ordering import idle_from
from gcnasm_wait.waits.unretired import orders_lds
from gcnasm_wait.waits.variants import variant

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.handovers import Handover
    from gcnasm_wait.lds.verdict import Verdict

#: By `lds.roles.Role`.
NOUNS: Final = ("read", "write", "atomic")
_VERBS: Final = ("reads", "overwrites", "updates")
_MOST_NEEDS: Final = 16

#: By position and counter: a count that `check` asks for there, and who needs it.
Lacking = dict[int, dict[int, tuple[int, Need]]]


def lacking_waits(function: Function, verdict: "Verdict | None", options: Options) -> Lacking:
    """The cures of `lds-race` and `store-at-barrier`."""
    asked: list[tuple[int, Counts, Need]] = []
    for race in wanted_races(verdict, options):
        first, second = race.first, race.second
        need = _need(
            function, first.position, first.role, second.position, second.role, first.wave == second.wave
        )
        asked += [(position, counts, need) for position, counts in race.waits.items()]
    for barrier, counts, write in wanted_stores(function, options):
        store = function.index(write) if write >= 0 else -1
        asked.append((barrier, counts, Need(function.index(barrier), "store", "hands memory over", store)))
    found: Lacking = {}
    for position, counts, need in asked:
        own = found.setdefault(position, {})
        own.update({c: (count, need) for c, count in counts.items() if c not in own or count < own[c][0]})
    return found


def add_lds_needs(function: Function, waits: dict[int, Wait], verdict: "Verdict | None") -> None:
    """Missing waits are taken as made."""
    graph = None
    if verdict is not None and verdict.status != "unchecked":
        graph = verdict.to_cure or verdict.graph
    trials = None if graph is None else _Trials(graph, _repaired(function, waits))
    is_proved = verdict is not None and verdict.status == "proved"
    for position, wait in waits.items():
        following = idle_from(function.code, position).stop
        barrier = following if following < len(function.code) and arrives(function.code[following]) else -1
        for field in wait.fields:
            if not field.is_counter:
                if "vm_vsrc" in field.name and orders_lds(function, function.code[position]):
                    _add_to_alu_wait(function, field, position, barrier, trials, is_proved)
            elif trials is not None and field.acts and field.name in COUNTER_NAMED and not field.is_after:
                if field.status != "missing" and (field.kept or barrier >= 0):
                    trials.add_needs(field, position)
                    field.is_spare_for_lds = is_proved and not any(each.is_lds for each in field.needs)


def _add_to_alu_wait(
    function: Function, field: Field, position: int, barrier: int, trials: "_Trials | None", is_proved: bool
) -> None:
    """In CU mode, `vm_vsrc(0)` may be all that orders `ds_` operations at a barrier."""
    wait = function.code[position]
    needs = trials.needs(position, wait.replace(traits=wait.traits & ~op.ALU_WAIT)) if trials else []
    if needs:
        field.acts, field.weakest, field.advised = True, 0, 0
        field.needs += needs
    elif barrier >= 0 and not is_proved and function.traits & op.WRITES_LDS:
        field.acts, field.advised = True, 0
        name = function.code[barrier].opcode.name
        field.kept.append(Reason(name, "in CU mode it orders LDS before", function.index(barrier)))


def _repaired(function: Function, waits: dict[int, Wait]) -> Function:
    made: dict[int, Instruction] = {}
    for position, wait in waits.items():
        counts = {
            COUNTER_NAMED[each.name]: each.weakest
            for each in wait.fields
            if each.status == "missing" and each.weakest is not None
            if each.name in COUNTER_NAMED and not each.is_after
        }
        if counts:
            old = function.code[position]
            made[position] = old.replace(counts=strongest(old.counts or {}, counts))
    return variant(function, made)


class _Trials:
    def __init__(self, graph: "Graph", function: Function) -> None:
        self.graph = graph
        self.function = function
        self._unmet: dict[int, Counts] | None = None

    def add_needs(self, field: Field, position: int) -> None:
        wait, counter = self.function.code[position], COUNTER_NAMED[field.name]

        def needs_at(count: int) -> list[Need]:
            return self.needs(position, wait.replace(counts={**(wait.counts or {}), counter: count}))

        largest = self.function.decoder.counters.largest[counter]
        served = needs_at(largest)
        if not served or field.written is None:
            return
        weakest, deciding = field.written, needs_at(field.written + 1)
        if not deciding:
            unsafe = bisect_left(range(largest), True, weakest + 2, key=lambda count: bool(needs_at(count)))
            weakest, deciding = unsafe - 1, needs_at(unsafe)
        needs = list(dict.fromkeys(deciding + served))
        if field.weakest is None or weakest < field.weakest:
            field.weakest, field.cover, field.split = weakest, -1, None
            field.needs = needs + field.needs
        else:
            field.needs += needs
        if field.advised is None or weakest < field.advised:
            field.advised = weakest

    def needs(self, position: int, weaker: Instruction) -> list[Need]:
        """Who would race if a wait were weaker. The first is the nearest."""
        from gcnasm_wait.lds.handovers import unmet

        if self._unmet is None:
            self._unmet = self.graph.missing(self.function)
        found: dict[Handover, None] = {}
        for each in self.graph.shortfalls(variant(self.function, {position: weaker}), explain=True):
            if not covers(self._unmet.get(each.position, {}), each.counts):
                found.update(dict.fromkeys(unmet(self.graph, each)))
        roles = self.graph.accesses
        nearest = sorted(found, key=lambda each: (each.second < position, each.second, -each.first))
        return [
            _need(self.function, first, roles[first], second, roles[second], is_own)
            for first, second, is_own in nearest[:_MOST_NEEDS]
        ]


def _need(function: Function, first: int, earlier: int, second: int, later: int, is_own: bool) -> Need:
    """`earlier` and `later` are the roles of the two accesses."""
    kind = "WAR" if not earlier else "WAW" if later else "RAW"
    who = "in this wave" if is_own else "in another wave, past a barrier,"
    how = f"{who} {_VERBS[later]} the LDS bytes of the {NOUNS[earlier]} at {{}} ({kind})"
    subject = "LDS copy" if is_own else "LDS hand-over"
    return Need(function.index(second), subject, how, function.index(first), is_lds=True)
