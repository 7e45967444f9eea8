"""A workgroup as it starts: its shape, its registers, and what its arguments hold."""

from collections.abc import Callable, Container
from math import prod
from typing import Final

from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lds.bits import AND, OR, WORD
from gcnasm_wait.lds.effects import EXEC
from gcnasm_wait.lds.lanes import Lanes, Layout, Registers, layout_of, per_wave
from gcnasm_wait.lds.shape import Shape
from gcnasm_wait.lds.terms import Scalar, Term, Terms

#: An unknown of the whole workgroup: a byte offset into the arguments, or a name.
Input = int | str

_WAVE_NUMBER_SHIFT: Final = 25
_IN_TRAP_REGISTERS: Final = {6: "workgroup_cluster", 7: "workgroup_id_y", 9: "workgroup_id_x"}


class Launch:
    """`choose` makes up a number for each input. Without it they are unknown."""

    def __init__(
        self, kernel: Kernel, shape: Shape, wave_size: int, choose: Callable[[Input], int] | None = None
    ) -> None:
        self.kernel = kernel
        self.shape = shape
        self.layout: Layout = layout_of(-(-prod(shape) // wave_size), wave_size)
        self.terms = Terms()
        self._choose = choose
        #: The inputs that were asked for, and their values.
        self.inputs: dict[Input, Scalar] = {}
        self._arguments = self.terms.named("kernarg_segment_ptr").atom
        self._dispatch = self.terms.named("dispatch_ptr").atom

    def again(self, choose: Callable[[Input], int]) -> "Launch":
        return Launch(self.kernel, self.shape, self.layout.wave_size, choose)

    def registers(self, wanted: Container[int]) -> Registers:
        """An input is asked for only if its register is wanted, so that a witness names no others."""
        kernel, layout = self.kernel, self.layout
        registers: Registers = {}
        inputs: dict[int, Input] = {}
        for name, numbers in kernel.entry_sgprs.items():
            if name.startswith("workgroup_id"):
                inputs[numbers[0]] = name
            elif name not in ("workgroup_info", "kernarg_preload"):
                registers |= {
                    n: self.terms.named(f"{name}+{k}" if k else name) for k, n in enumerate(numbers)
                }
        registers |= {n: self._argument(offset) for n, offset in kernel.preloaded.items() if n in wanted}
        if kernel.has_ids_in_trap_registers:
            rest = self.terms.apply(AND, self.terms.fresh(True), WORD ^ 31 << _WAVE_NUMBER_SHIFT)
            waves = [self.terms.apply(OR, rest, n << _WAVE_NUMBER_SHIFT) for n in range(layout.waves)]
            registers[r.TTMP_BASE + 8] = per_wave(waves)
            inputs |= {r.TTMP_BASE + number: name for number, name in _IN_TRAP_REGISTERS.items()}
        registers |= {number: self._input(name) for number, name in inputs.items() if number in wanted}
        count = prod(self.shape)
        for half in range(layout.wave_size // 32):
            starts = range(32 * half, layout.count, layout.wave_size)
            registers[EXEC + half] = per_wave([(1 << count) - 1 >> start & WORD for start in starts])
        return registers | self._work_item_ids()

    def load(self, address: list[Scalar]) -> Scalar:
        """A scalar load. Its cache is not coherent, so what it reads is taken not to change."""
        low = address[0]
        if isinstance(low, Term) and len(address) == 2 and low.offset % 4 == 0:
            if low.atom == self._arguments:
                return self._argument(low.offset)
            if low.atom == self._dispatch and low.offset in (4, 8):
                return self._sizes(low.offset - 4)
        loaded = self.terms.call("load", None, address)
        if self._choose is None or self.terms.is_varying(loaded):
            return loaded
        return self._input(f"memory {self.terms.split(loaded)[0]}")

    def _input(self, name: Input) -> Scalar:
        if name not in self.inputs:
            self.inputs[name] = self._choose(name) if self._choose else self.terms.named(name)
        return self.inputs[name]

    def _argument(self, offset: int) -> Scalar:
        argument = self.kernel.metadata.argument_at(offset)
        if (
            argument
            and argument.offset == offset
            and argument.kind in ("hidden_group_size_x", "hidden_group_size_z")
        ):
            return self._sizes(0 if argument.kind.endswith("x") else 4)
        return self._input(offset)

    def _sizes(self, offset: int) -> Scalar:
        """The workgroup's sides take 16 bits each."""
        x, y, z = self.shape
        if offset == 0:
            return x | y << 16
        return self.terms.apply(OR, self.terms.apply(AND, self.terms.named("after sizes"), 0xFFFF0000), z)

    def _work_item_ids(self) -> Registers:
        layout, (x, y, _) = self.layout, self.shape
        count, enabled = prod(self.shape), self.kernel.setting("system_vgpr_workitem_id")
        if enabled is None:
            return {}
        absent = layout.full >> 64 * count << 64 * count
        axes = [(1, x), (x, y), (x * y, self.shape[2])][: enabled + 1]
        ids = [layout.pack([n // step % side for n in range(layout.count)]) & ~absent for step, side in axes]
        if self.kernel.packs_work_item_ids:
            ids = [sum([packed << 10 * axis for axis, packed in enumerate(ids)])]
        return {r.VGPR_BASE + axis: Lanes(packed, absent) for axis, packed in enumerate(ids)}
