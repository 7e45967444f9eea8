"""The explanation of every counter wait of a function, and of every one that it lacks.

Missing waits are taken as made where `fix` would make them, so one fault does not colour the rest.
"""

from typing import Final

from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.explain.cures import cure_of
from gcnasm_wait.explain.lds_waits import Lacking
from gcnasm_wait.explain.model import Field, Need, Reason, Wait
from gcnasm_wait.insert import counter_wait_edits, waits_ahead, waits_before
from gcnasm_wait.ir.function import AFTER, AT, Edit, Function, place_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.splitting import feasible
from gcnasm_wait.waits import ordering
from gcnasm_wait.waits.producers import Producers
from gcnasm_wait.waits.slack import slack_of
from gcnasm_wait.waits.trials import Conflict
from gcnasm_wait.waits.variants import variant

#: How far the search for what one count retires may go.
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


def explain_counter_waits(function: Function, origins: Origins, lacking: Lacking) -> dict[int, Wait]:
    """By position. `lacking` has the waits that are missing for other reasons than registers."""
    feasible(function)  # The repaired function then takes its split graph along.
    rewriter = Rewriter(function.decoder, origins)
    wanted = {at: {counter: count for counter, (count, _) in own.items()} for at, own in lacking.items()}
    first = waits_before(function, rewriter, wanted)
    ordered = _repaired(function, rewriter, first)
    edits = counter_wait_edits(ordered, rewriter)
    repaired = feasible(_repaired(ordered, rewriter, edits))
    rewritten = {edit.position for edit in edits if edit.where == AT}
    edits += [edit for edit in first if edit.where != AT or edit.position not in rewritten]
    explainer = _Explainer(repaired, origins)
    positions = {place: position for position, place in enumerate(function.places)}
    waits: dict[int, Wait] = {}
    for at in explainer.slack.ahead:
        is_after = repaired.places[at] not in positions
        position = positions[place_of(repaired.index(at), AT) if is_after else repaired.places[at]]
        instruction, counts = function.code[position], repaired.code[at].counts or {}
        is_wait = bool(instruction.traits & op.COUNTER_WAIT)
        if counts or is_wait:
            wait = waits.setdefault(
                position, Wait(function.index(position), is_wait or bool(instruction.counts))
            )
            for counter in sorted(counts):
                written = {} if is_after else instruction.counts or {}
                wait.fields.append(explainer.field(at, counter, counts[counter], written))
                wait.fields[-1].is_after = is_after
            if is_wait and instruction.reads:
                wait.kept = [_RUN_TIME]
    for_lds = {edit.position for edit in first}
    for position, own in lacking.items():
        for counter, (count, need) in own.items():
            name = function.decoder.counters.names[counter]
            for at in position, *waits_ahead(function, rewriter, position):
                for field in waits[at].fields if at in waits else ():
                    if field.name == name and at in for_lds:
                        _require(field, count, need)
    for edit in edits:
        if edit.position in waits:
            waits[edit.position].cures.append(cure_of(function, edit))
    return waits


def _require(field: Field, count: int, need: Need) -> None:
    if field.weakest is None or count <= field.weakest:
        field.weakest = field.advised = count
        field.needs.insert(0, need)
        field.kept, field.cover, field.split = [], -1, None


class _Explainer:
    """Positions are those of the repaired function. `explain_counter_waits` maps them back."""

    def __init__(self, function: Function, origins: Origins) -> None:
        self.function = function
        self.origins = origins
        self.counters = function.decoder.counters
        self.guards = ordering.ordering_points(function)
        code = function.code
        guarded = {
            at: code[at].replace(must_be_ready=code[at].must_be_ready | tags)
            for at, tags in self.guards.items()
        }
        self.slack = slack_of(variant(function, guarded))
        self.producers = Producers(self.slack.plan)
        self.inline = ordering.in_inline_assembly(function)
        self.beside_flat = ordering.beside_doubtful_flat(function)
        self.opening = ordering.opening_fillers(function) if function.kernel is None else set()

    def field(self, position: int, counter: int, count: int, written: Counts) -> Field:
        function, slack = self.function, self.slack
        field = Field(self.counters.names[counter], written.get(counter), is_counter=True)
        if function.code[position].traits & op.WAITS_FOR_EXPORTS and counter == q.EXP:
            field.name, field.form = "wait_exp", "{}:{}"
        field.acts = slack.acts(position, counter, count)
        if not field.acts:
            field.kept = self._standing(position)
            return field

        retired = self.producers.retired_by(slack.ahead[position], counter, count, _MAX_BLOCKS)
        field.retires = [function.index(at) for at in retired.youngest_first()]
        field.unlisted = retired.unlisted
        field.weakest, deciding = slack.limit(position, counter, self.counters.largest[counter])
        conflicts, cover = slack.survey(position, counter)
        if deciding is not None:
            consumers: dict[int, Conflict] = {}
            for conflict in deciding, *[each for each in conflicts if r.whole(each.registers)]:
                consumers.setdefault(conflict.position, conflict)
            field.needs = [self._need(conflict) for conflict in consumers.values()]
            field.split = self._split(position, count, deciding, conflicts)
        elif cover >= 0 and any(
            function.code[at].loads | function.code[at].war_registers for at in retired.ages
        ):
            field.cover = function.index(cover)
        field.advised = field.weakest
        if field.weakest != count:
            self._keep(field, position, counter, count, retired.ages)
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
        if self.slack.is_spare_if_full(position, counter):
            field.kept.append(_FULL)
        if counter in ordering.ORDERING_COUNTERS and not field.kept and field.weakest is None:
            field.kept.append(_NO_REGISTER)
        if field.kept:
            field.advised = count
            return
        if self.guards:
            loosest = self.counters.largest[counter] if field.weakest is None else field.weakest
            field.advised, conflict = self.slack.limit(position, counter, loosest, True)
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
        above, below = ordering.idle_above(code, position).stop, ordering.idle_from(code, position).stop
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


def _repaired(function: Function, rewriter: Rewriter, edits: list[Edit]) -> Function:
    """The function with the counts that `fix` would write. A new wait is taken into its consumer.

    A wait on an edge, such as one ahead of a loop, has no consumer beside it and becomes an instruction.
    """
    replaced: dict[int, Instruction] = {}
    on_edges: list[Edit] = []
    for edit in edits:
        if edit.where == AFTER:
            on_edges.append(edit)
            continue
        for wait in edit.code:
            old = replaced.get(edit.position, function.code[edit.position])
            replaced[edit.position] = old.replace(counts=strongest(old.counts or {}, wait.counts or {}))
    return rewriter.apply(variant(function, replaced), on_edges)
