"""The explanation of every counter wait of a function, and of every one that it lacks.

Missing waits are taken as made where `fix` would make them, so one fault does not colour the rest.
"""

from typing import Final

from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.explain.model import Field, Need, Reason, Wait
from gcnasm_wait.explain.producers import Producers
from gcnasm_wait.ir.function import Function
from gcnasm_wait.repair import rebuild
from gcnasm_wait.waits.planner import Plan
from gcnasm_wait.waits.trials import Conflict, Trials
from gcnasm_wait.waits.variants import variant, with_counts

_MAX_BLOCKS: Final = 48

# What a pending pseudo-register means to its consumer: a word for annotations, then a phrase.
_CONDITIONS: Final = (
    (r.ENTRY, "entry", "is the first work of a function that must drain on entry"),
    (r.RETURN, "return", "returns to callers that rely on a drain"),
    (r.LDS_DATA, "LDS copy", "accesses LDS that a copy may write"),
    (r.HANDOVER, "LDS copy", "hands copied LDS data over to other waves"),
    (r.GDS_ORDER, "GDS order", "must follow the earlier GDS operations"),
    (r.VCCZ, "vccz", "uses vccz, which a scalar load can corrupt"),
    (r.CONDITIONS, "order", "must follow the memory operation"),
)

_PINNED: Final = Reason("pinned", "it is pinned by a comment")
_INLINE: Final = Reason("inline asm", "it is in inline assembly")
_OPENING: Final = Reason("entry", "it opens a function whose callers may rely on a drain")
_FLAT: Final = Reason("flat", "a pending flat operation may reach LDS; --flat global says that none does")
_IDLE: Final = Reason("idle wait", "s_wait_idle waits for more than the counters")
_RUN_TIME: Final = Reason("run-time count", "its count depends on a register, so it is not relied on")
_NO_REGISTER: Final = Reason("fence", "no register ever needs this counter, so it may be a fence")
_FAR_ORDER: Final = Reason("order", "what it retires may be in flight at an ordering point far from here")
_FULL: Final = Reason("full counter", "only a full counter makes it spare, and that rule is in doubt")
_STORE: Final = "it may be a fence, which the text cannot show, since it retires"


class CounterWaits:
    def __init__(self, function: Function, origins: Origins) -> None:
        self.function = function
        self.origins = origins
        self.counters = function.decoder.counters
        code = function.code
        replaced = {at: with_counts(code[at], counts) for at, counts in _repaired_counts(function).items()}
        self.guards = rebuild.ordering_points(function)
        for position, tags in self.guards.items():
            guarded = replaced[position] = replaced.get(position, code[position]).copy()
            guarded.must_be_ready |= tags
        self.trials = Trials(variant(function, replaced))
        self.producers = Producers(self.trials.function, _MAX_BLOCKS)
        self.inline = rebuild.in_inline_assembly(function)
        self.beside_flat = rebuild.beside_doubtful_flat(function)
        self.opening = {
            position
            for block in function.blocks
            if block.entry and not function.is_kernel
            for position in rebuild.idle_run(code, block.start, 1)
        }

    def explain(self) -> dict[int, Wait]:
        """By position."""
        waits: dict[int, Wait] = {}
        for position in self.trials.ahead:
            instruction = self.function.code[position]
            counts = self.trials.function.code[position].counts or {}
            is_wait = bool(instruction.traits & op.COUNTER_WAIT)
            if counts or is_wait:
                fields = [self._field(position, counter, counts[counter]) for counter in sorted(counts)]
                wait = Wait(self.function.index(position), is_wait or bool(instruction.counts), fields)
                if is_wait and instruction.reads:
                    wait.kept.append(_RUN_TIME)
                waits[position] = wait
        return waits

    def _field(self, position: int, counter: int, count: int) -> Field:
        function, trials = self.function, self.trials
        instruction = function.code[position]
        field = Field(self.counters.names[counter], (instruction.counts or {}).get(counter), is_counter=True)
        if instruction.traits & op.WAITS_FOR_EXPORTS and counter == q.EXP:
            field.name, field.form = "wait_exp", "{}:{}"
        field.acts = trials.acts(position, counter, count)
        if not field.acts:
            field.kept = self._standing(position)
            return field

        producers, field.unlisted = self.producers.find(trials.ahead[position], position, counter, count)
        field.retires = [function.index(at) for at in sorted(producers, key=lambda at: (producers[at], -at))]
        field.weakest, deciding = trials.limit(position, counter, self.counters.largest[counter])
        conflicts, cover = trials.survey(position, counter)
        if deciding is not None:
            consumers: dict[int, Conflict] = {}
            for conflict in deciding, *[each for each in conflicts if r.whole(each.registers)]:
                consumers.setdefault(conflict.position, conflict)
            field.needs = [self._need(conflict) for conflict in consumers.values()]
            field.split = self._split(position, count, deciding, conflicts)
        elif cover >= 0 and any(
            function.code[at].loads | function.code[at].war_registers for at in producers
        ):
            field.cover = function.index(cover)
        field.advised = field.weakest
        if field.weakest != count:
            self._keep(field, position, counter, count, producers)
        return field

    def _split(
        self, position: int, count: int, deciding: Conflict, conflicts: list[Conflict]
    ) -> tuple[int, int] | None:
        """A count that only a later consumer needs cannot be loosened, yet it stalls sooner than it must."""
        first = conflicts[0].position if conflicts else deciding.position
        if first == deciding.position or self._standing(position) or self._neighbours(position):
            return None
        needed = min(conflict.age for conflict in conflicts if conflict.position == first)
        needed = min(needed, self.counters.depth[deciding.queue] - 1)
        return (self.function.index(first), needed) if needed > max(count, deciding.age) else None

    def _keep(self, field: Field, position: int, counter: int, count: int, producers: dict[int, int]) -> None:
        """Say why a count that `check` would let go should stay. These are the rules of `--rebuild`."""
        function = self.function
        field.kept = self._standing(position) + self._neighbours(position)
        if position in self.beside_flat:
            field.kept.append(_FLAT)
        if self.trials.is_spare_if_full(position, counter):
            field.kept.append(_FULL)
        if counter in rebuild.ORDERING_COUNTERS and not field.kept and field.weakest is None:
            field.kept.append(_NO_REGISTER)
        if field.kept:
            field.advised = count
            return
        if self.guards:
            loosest = self.counters.largest[counter] if field.weakest is None else field.weakest
            field.advised, conflict = self.trials.limit(position, counter, loosest, True)
            if conflict is not None and conflict.position < 0:
                field.kept.append(_FAR_ORDER)
            elif conflict is not None:
                field.kept.append(self._ordering(conflict.position, "what it retires must finish before"))
        for at, age in producers.items():
            event = function.code[at].event
            let_go = field.advised is None or age < field.advised
            if let_go and event is not None and event.queues and not event.returns:
                field.kept.append(Reason("may be a fence", _STORE, function.index(at)))
                break

    def _standing(self, position: int) -> list[Reason]:
        """The reasons that hold whatever the wait retires."""
        instruction = self.function.code[position]
        reasons = (
            (self.origins.is_pinned(self.function.index(position)), _PINNED),
            (position in self.inline, _INLINE),
            (position in self.opening, _OPENING),
            (instruction.opcode.name == "s_wait_idle", _IDLE),
        )
        return [reason for holds, reason in reasons if holds]

    def _neighbours(self, position: int) -> list[Reason]:
        code = self.function.code
        if not code[position].traits & op.COUNTER_WAIT:
            return []
        below = position + len(rebuild.idle_run(code, position, 1))
        above = position - len(rebuild.idle_run(code, position, -1))
        for at in range(above + 1, below):
            if code[at].traits & op.ASYNC_WAIT:
                return [Reason("async mark", "it stands for", self.function.index(at))]
        if below < len(code) and code[below].traits & op.RETURNS:
            return [Reason("return", "it is part of the drain before", self.function.index(below))]
        if below < len(code) and code[below].traits & op.ORDERS:
            return [self._ordering(below, "it orders memory before")]
        if above >= 0 and code[above].traits & op.ORDERS:
            return [self._ordering(above, "it orders memory after")]
        return []

    def _ordering(self, position: int, text: str) -> Reason:
        return Reason(self.function.code[position].opcode.name, text, self.function.index(position))

    def _need(self, conflict: Conflict) -> Need:
        function, position = self.function, conflict.position
        at, registers = function.index(position), r.whole(conflict.registers)
        if registers:
            read = registers & function.code[position].reads if conflict.queue < q.FIRST_HOLDING else 0
            name = function.register_name(position, read or registers)
            return Need(at, name, f"{'reads' if read else 'overwrites'} {name}")
        if conflict.registers & r.DUE and conflict.queue != q.GDS and not conflict.registers & r.ENTRY:
            return Need(at, "async mark", "is the first work after a wait_asyncmark")
        return next(Need(at, word, how) for bit, word, how in _CONDITIONS if conflict.registers & bit)


def _repaired_counts(function: Function) -> dict[int, Counts]:
    """The counts that must change. A wait just ahead of a consumer takes those of its own counters."""
    plan, code = Plan(function).run(), function.code
    starts = {block.start for block in function.blocks}
    changed: dict[int, Counts] = {}
    for site in plan.sites:
        for counter, count in (plan.added[site] or {}).items():
            at = site
            while counter not in (code[at].counts or {}):
                if at in starts or not code[at - 1].traits & op.FILLER:
                    at = site
                    break
                at -= 1
            changed[at] = strongest(changed.get(at, code[at].counts or {}), {counter: count})
    return changed
