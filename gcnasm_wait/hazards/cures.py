"""Collects the cures that are not counted, so that all that one consumer needs becomes one edit."""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.hazards.hazard import Hazard, Reason
from gcnasm_wait.hazards.rule import ALU_WAIT, IDLE_VALU, INSTRUCTION
from gcnasm_wait.hazards.scan import Scan, above_banks, idle_before
from gcnasm_wait.hazards.search import Found
from gcnasm_wait.hazards.wording import RuleReason
from gcnasm_wait.ir.function import AT, BEFORE, Block, Edit
from gcnasm_wait.ir.instruction import Instruction


class _Demand:
    """Counts by field name, for an ALU wait or for the consumer's own fields."""

    __slots__ = ("block", "consumer", "counts", "reason")

    def __init__(self, block: Block, consumer: int, reason: Reason) -> None:
        self.block = block
        self.consumer = consumer
        self.reason = reason
        self.counts: dict[str, int] = {}


class Cures:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.function = scan.function
        self.decoder = scan.function.decoder
        #: The rules that the cures before each position end.
        self.ends: dict[int, int] = {}
        self._waits: dict[int, _Demand] = {}
        self._fields: dict[int, _Demand] = {}
        self._others: dict[tuple[int, str], Hazard] = {}
        self._held = -1

    def waits_before(self, position: int) -> dict[str, int] | None:
        demand = self._waits.get(position)
        return None if demand is None else demand.counts

    def wait(
        self, block: Block, position: int, counts: dict[str, int], reason: Reason, early: int = 0
    ) -> None:
        """Have an ALU wait before a position that does work, or `early` members further up its clause."""
        if not self.scan.policy.applies(reason.rule, position, "missing-alu-wait"):
            return
        demand = self._waits.setdefault(position - early, _Demand(block, position, reason))
        position -= early
        demand.counts = self.decoder.depctr.strongest(demand.counts, counts)
        ended = self.scan.book.profile(self.alu_wait(demand.counts)).ends
        self.ends[position] = self.ends.get(position, 0) | ended

    def edit(self, position: int, edit: Edit, reason: Reason, code: str = "hazard") -> None:
        if self.scan.policy.applies(reason.rule, position, code):
            self._others.setdefault((position, reason.rule), Hazard(position, code, reason, (edit,)))

    def insert(self, position: int, instruction: Instruction, reason: Reason) -> None:
        self.edit(position, Edit(position, BEFORE, (instruction,)), reason)

    def apply(self, block: Block, position: int, found: Found) -> None:
        """Make the cure that a rule's row names."""
        cure = found.entry.rule.cure
        reason = RuleReason(self.function, position, found)
        words = cure.text.split()
        if cure.kind == ALU_WAIT:
            self.wait(block, position, dict.fromkeys(words, 0), reason)
        elif cure.kind in (INSTRUCTION, IDLE_VALU):
            idle = cure.kind == IDLE_VALU
            made = self._idle_valu(position) if idle else self.decoder.make(words[0], " ".join(words[1:]))
            self.insert(position, made, reason)
        else:
            consumer = self.function.code[position]
            if consumer.symbolic or literal_field(consumer, words[0]) is None:
                self.wait(block, position, {words[1]: 0}, reason)
            elif self.scan.policy.applies(reason.rule, position, "missing-alu-wait"):
                counts = self._fields.setdefault(position, _Demand(block, position, reason)).counts
                counts[words[0]] = min(found.distance, counts.get(words[0], found.distance))

    def alu_wait(self, counts: dict[str, int]) -> Instruction:
        depctr = self.decoder.depctr
        return self.decoder.make(depctr.mnemonic, depctr.text(counts))

    def _idle_valu(self, position: int) -> Instruction:
        """LLVM moves the consumer's first source onto itself.

        That is a write, which is unsafe under register banks and may need waits of its own. Where it
        could, a comparison whose result is thrown away serves instead.
        """
        function = self.function
        if self._held < 0:
            self._held = 0
            for instruction in function.code:
                self._held |= instruction.war_registers
        source = sum(function.code[position].operand_registers[1:2]) & r.VECTORS
        modal = function.traits & (op.SET_BANKS | op.SET_HWREG)
        forwards = self.decoder.wave64 and self.decoder.target.has(Rdna.EXEC_FORWARDING)
        if source.bit_count() != 1 or source & self._held or modal or forwards:
            return self.decoder.make("v_cmp_eq_u32", "null, 0, 0")
        name = r.name_of(source)
        return self.decoder.make("v_mov_b32", f"{name}, {name}")

    def hazards(self) -> list[Hazard]:
        """By position. At one position the wait comes first, since the other cures may need it too."""
        found = [self._join(position, demand) for position, demand in self._waits.items()]
        found += [self._set_fields(position, demand) for position, demand in self._fields.items()]
        found += self._others.values()
        return sorted(found, key=lambda hazard: hazard.consumer)

    def _join(self, position: int, demand: _Demand) -> Hazard:
        depctr = self.decoder.depctr
        function, block, consumer = self.function, demand.block, demand.consumer
        # Nothing may come between these and their wait.
        needs_neighbour = function.code[position].traits & (op.GET_HWREG | op.ORDERS)
        place = position if needs_neighbour else above_banks(function, block, position)
        for at in (*idle_before(function, block, position), *idle_before(function, block, place)):
            old = self.function.code[at]
            if old.traits & op.ALU_WAIT and not old.symbolic and depctr.is_plain(old.value):
                counts = depctr.strongest(depctr.decode(old.value), demand.counts)
                new = self.decoder.make(old.opcode.name, depctr.text(counts))
                return _missing_wait(consumer, demand.reason, Edit(at, AT, (new,)))
        new = self.alu_wait(demand.counts)
        return _missing_wait(consumer, demand.reason, Edit(place, BEFORE, (new,)))

    def _set_fields(self, position: int, demand: _Demand) -> Hazard:
        new = self.function.code[position]
        for name, count in demand.counts.items():
            new = self.decoder.make(new.opcode.name, new.with_modifier(name, count))
        return _missing_wait(position, demand.reason, Edit(position, AT, (new,)))


def literal_field(instruction: Instruction, name: str) -> int | None:
    """A wait field's count, or None if it is written as an expression, which no edit may replace."""
    count, text = instruction.operands.number(name), instruction.operand_text
    return count if name not in text or f"{name}:{count}" in text.replace(",", " ").split() else None


def _missing_wait(position: int, reason: Reason, edit: Edit) -> Hazard:
    return Hazard(position, "missing-alu-wait", reason, (edit,))
