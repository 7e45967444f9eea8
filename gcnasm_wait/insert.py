"""Planned waits to edits.

A wait that already stands just before the consumer is tightened. Otherwise a new one goes there.
"""

from typing import NamedTuple

from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import EXP, Counts, covers, strongest
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import RemovedWait
from gcnasm_wait.waits.planner import Plan


class Site(NamedTuple):
    """The gap ahead of a call: the call's statement, and the first position of its expansion."""

    call: int
    position: int
    #: `AFTER` the previous position if the expansion opens with a branch target; else `BEFORE`.
    where: int

    def edit(self, code: tuple[Instruction, ...]) -> Edit:
        return Edit(self.position - (self.where == AFTER), self.where, code, self.call)


class Inserter:
    def __init__(self, legality: Legality) -> None:
        self.legality = legality
        self.decoder = legality.decoder
        self.origins = legality.origins

    def edits(self, plan: Plan) -> list[Edit]:
        function = plan.function
        wanted = {position: plan.added[position] or {} for position in plan.sites}
        edits: list[Edit] = []
        for index, counts in plan.leaving.items():
            last = function.blocks[index].end - 1
            if counts and function.code[last].opcode.flow == op.BRANCH:
                wanted[last] = strongest(wanted.get(last, {}), counts)
            elif counts:
                edits.append(Edit(last, AFTER, self.decoder.make_waits(counts)))
        return edits + self.before(function, wanted)

    def before(self, function: Function, wanted: dict[int, Counts]) -> list[Edit]:
        """Edits that have each position waited for as asked."""
        edits: list[Edit] = []
        tightened: dict[int, Counts] = {}
        for position, counts in wanted.items():
            consumer = function.code[position]
            if consumer.traits & op.WAITS_FOR_EXPORTS and EXP in counts and self._is_ours(function, position):
                edits.append(Edit(position, AT, (_with_export_wait(consumer, counts[EXP]),)))
                counts = {counter: count for counter, count in counts.items() if counter != EXP}
            if position and function.code[position - 1].traits & op.FILLER:
                counts = self._tighten(function, position, counts, tightened)
            if counts:
                edits.append(Edit(position, BEFORE, self.decoder.make_waits(counts)))
        for position, counts in tightened.items():
            edits.append(Edit(position, AT, self.as_written(function.code[position], counts)))
        return edits

    def at_call(self, function: Function, site: Site, counts: Counts) -> list[Edit]:
        """Edits that have a macro call waited for as asked."""
        tightened: dict[int, Counts] = {}
        if site.where == BEFORE:
            counts = self._tighten(function, site.position, counts, tightened)
        edits = [Edit(at, AT, self.as_written(function.code[at], wait)) for at, wait in tightened.items()]
        return [*edits, site.edit(self.decoder.make_waits(counts))] if counts else edits

    def as_written(self, wait: Instruction, counts: Counts) -> tuple[Instruction, ...]:
        """Instructions to take the place of a wait. The author's spelling stays if it already says so."""
        former = wait.former if isinstance(wait, RemovedWait) else wait
        return (former,) if former.counts == counts else self.decoder.make_waits(counts)

    def waits_ahead(self, function: Function, position: int) -> list[int]:
        """The counter waits with no work between them and a position, nearest first."""
        found: list[int] = []
        while (
            not self.legality.starts_block(function, position)
            and function.code[position - 1].traits & op.FILLER
        ):
            position -= 1
            if function.code[position].traits & op.COUNTER_WAIT:
                found.append(position)
        return found

    def _tighten(
        self, function: Function, position: int, counts: Counts, tightened: dict[int, Counts]
    ) -> Counts:
        """Fold what can be folded into the waits ahead of a position. Returns the rest."""
        waits = self.decoder.waits
        rest = dict(counts)
        for at in self.waits_ahead(function, position):
            wait = function.code[at]
            if waits.is_usual(wait.opcode.name) and self._is_ours(function, at):
                had = tightened.get(at, wait.counts or {})
                fields = waits.fields(wait.opcode.name)
                share = {c: rest.pop(c) for c in list(rest) if c in fields or wait.traits & op.REMOVED}
                if not covers(had, share):
                    tightened[at] = strongest(had, share)
        return rest

    def _is_ours(self, function: Function, position: int) -> bool:
        """Whether an instruction can be changed without changing any other expansion of its line."""
        origins = self.origins
        return origins.can_change(function, position) and len(origins.copies(function.index(position))) == 1

    def lacking_from_a_drain(self, function: Function, position: int) -> Counts:
        missing = self.decoder.waits.drain()
        for at in self.waits_ahead(function, position):
            for counter, count in (function.code[at].counts or {}).items():
                if count == 0:
                    missing.pop(counter, None)
        return missing

    def drains(self, function: Function) -> dict[int, Counts]:
        """For `--force-zero`: a wait for everything before each instruction that can have one."""
        code, legality = function.code, self.legality
        wanted: dict[int, Counts] = {}
        in_sequence = False  # between a getpc and the last of the additions to it
        for position, instruction in enumerate(code):
            if instruction.traits & op.FILLER or instruction.opcode.unit == op.PSEUDO:
                continue
            in_sequence = in_sequence and instruction.opcode.unit == op.SALU and _adds(instruction)
            if not (in_sequence or _ends_block_too(function, position) or _opens_shader(function, position)):
                lifted = legality.lift(function, position, False)
                if not legality.is_closed(function, lifted):
                    missing = self.lacking_from_a_drain(function, position)
                    if lifted != position:  # an earlier run left its drain up there
                        above = self.lacking_from_a_drain(function, lifted)
                        missing = {counter: 0 for counter in missing if counter in above}
                    if missing:
                        wanted[lifted] = missing
            in_sequence = in_sequence or bool(instruction.traits & op.GET_PC)
        return wanted


def _adds(instruction: Instruction) -> bool:
    return instruction.opcode.name.startswith(("s_add", "s_sext")) and bool(instruction.reads & r.SGPRS)


def _ends_block_too(function: Function, position: int) -> bool:
    """Whether it is a branch that only the conditional branch just above it leads to."""
    code = function.code
    if position == 0 or code[position - 1].opcode.flow != op.CONDITIONAL:
        return False
    if code[position].opcode.flow not in (op.BRANCH, op.CONDITIONAL):
        return False
    return not function.has_label_before(position)


def _opens_shader(function: Function, position: int) -> bool:
    """Whether it sets the priority or mode with which the hardware requires some entries to begin."""
    return (
        bool(function.code[position].traits & op.PROLOGUE)
        and function.decoder.target.among(features.OPENING_SETTINGS)
        and any(block.entry and block.start == position for block in function.blocks)
    )


def _with_export_wait(instruction: Instruction, count: int) -> Instruction:
    tightened = instruction.copy()
    tightened.operand_text = instruction.with_modifier("wait_exp", count)
    tightened.counts = {EXP: count}
    return tightened
