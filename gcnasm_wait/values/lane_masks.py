"""In which lanes something known of a VGPR holds, as exec is narrowed, saved and restored."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values.integers import Input, Operation, Row, arguments

#: The key for the mask of all lanes. What holds there holds under any mask.
_ALL_LANES: Final = 0
#: Like a VGPR, for the fact "this lane is active". A mask that has it is a subset of exec.
_ACTIVE: Final = 1
#: Everything holds in each lane of an empty mask.
_EVERYTHING: Final = r.VECTORS | _ACTIVE


class LaneMasks:
    def __init__(self, wave64: bool) -> None:
        self.exec = r.EXEC if wave64 else r.EXEC_LO
        self.width = 64 if wave64 else 32
        #: By the registers of a mask: the VGPRs of which what is known holds in all of its lanes.
        self.holding: dict[int, int] = {}

    def at_entry(self) -> dict[int, int]:
        return {_ALL_LANES: 0, self.exec: _ACTIVE}

    @staticmethod
    def joined(old: dict[int, int], new: dict[int, int]) -> dict[int, int]:
        return {mask: held & new.get(mask, new[_ALL_LANES]) for mask, held in old.items()}

    def active(self) -> int:
        return self.holding[self.exec]

    def write(self, vgpr: int, is_same: bool) -> None:
        """Something is now known of a VGPR in the active lanes. If it `is_same`, the others keep it."""
        for mask, held in self.holding.items():
            if held & _ACTIVE:
                self.holding[mask] = held | vgpr
            elif not is_same:
                self.holding[mask] = held & ~vgpr

    def step(self, instruction: Instruction, row: Row | None) -> None:
        """Run an instruction that writes scalar registers."""
        written, before = instruction.writes | instruction.loads, self.active()
        anywhere, result = self.holding[_ALL_LANES], 0
        held = saved = anywhere
        subsets: list[int] = []
        if instruction.opcode.name.startswith(("v_cmp_", "v_cmpx_")):  # They give 0 for an inactive lane.
            held = saved = before
            result = written & ~self.exec
        elif row is not None and row.width == self.width and instruction.opcode.unit == op.SALU:
            fed = arguments(row, instruction.operands.positional) or ()
            operation = row.combines if Input.EXEC in row.inputs else row.operation
            if fed:
                held = _combined(operation, [self._held_by(each) for each in fed]) | anywhere
                saved = before if row.operation is Operation.SAVE_EXEC else held
                result = instruction.operand_registers[0]
                if operation is Operation.MOVE or operation is Operation.OR:
                    subsets = [self._key(each) for each in fed]
                if Input.EXEC in row.inputs and result & r.EXEC:
                    held, subsets = anywhere, []
        if written & self.exec:
            if written & self.exec != self.exec:
                held, subsets = anywhere, []
            self._set_exec(held, subsets)
            saved = saved & ~_ACTIVE | (_ACTIVE if self.exec in subsets else 0)
        for mask in [each for each in self.holding if each & written and each != self.exec]:
            del self.holding[mask]
        if result and not result & ~(r.SGPRS | r.VCC) and result.bit_count() * 32 == self.width:
            self.holding[result] = saved | self.holding[_ALL_LANES]

    def _set_exec(self, held: int, subsets: list[int]) -> None:
        """`subsets` are the masks that the new exec is known to cover."""
        has_grown, is_full = self.exec in subsets, _ALL_LANES in subsets
        for mask, each in self.holding.items():
            if is_full or mask in subsets:
                self.holding[mask] = each | _ACTIVE
            elif not has_grown:
                self.holding[mask] = each & ~_ACTIVE
        self.holding[self.exec] = held | _ACTIVE

    def _key(self, source: Operand | Input) -> int:
        """-1 for what is no mask that can be followed."""
        if isinstance(source, Register):
            return -1 if "z" in source.text and source.mask & (r.VCC | r.EXEC) else source.mask
        if isinstance(source, Constant):
            return _ALL_LANES if source.value == -1 and source.text == "-1" else -1
        return self.exec if source is Input.EXEC else -1

    def _held_by(self, source: Operand | Input) -> int:
        if isinstance(source, Constant) and source.value == 0:
            return _EVERYTHING
        return self.holding.get(self._key(source), self.holding[_ALL_LANES])


def _combined(operation: Operation, sources: list[int]) -> int:
    if operation is Operation.MOVE or operation is Operation.ANDN2:
        return sources[0]
    if operation is Operation.AND:
        return sources[0] | sources[1]
    return sources[0] & sources[1] if operation in (Operation.OR, Operation.XOR, Operation.SELECT) else 0
