"""Waves that are at one place in the code, and so run as one. They part at a branch, and meet again."""

from collections.abc import Sequence
from typing import NamedTuple

from gcnasm_wait.encodings.registers import VGPR_BASE
from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds.bits import WORD
from gcnasm_wait.lds.lanes import (
    Guarded,
    Held,
    Lanes,
    Layout,
    PerWave,
    Registers,
    Uniform,
    Value,
    layout_of,
    per_wave,
)
from gcnasm_wait.lds.launch import Launch

Waves = tuple[int, ...]


class Group(NamedTuple):
    waves: Waves
    block: Block
    position: int
    #: Never changed.
    registers: Registers
    #: Whether it has signalled the barrier, and whether it is also waiting for the others.
    has_signalled: bool = False
    is_waiting: bool = False
    #: Whether it has gone round a loop: since its values were last widened, and since the last barrier.
    has_looped: bool = False
    is_spinning: bool = False
    #: The branches on unknowns that it has passed.
    decisions: int = 0

    @property
    def place(self) -> tuple[int, int, bool, bool]:
        return self.block.index, self.position, self.has_signalled, self.is_waiting


def gathered(groups: Sequence[Group], launch: Launch) -> tuple[Group, ...]:
    """With those that are at one place made one, in the order of their waves."""
    by_place: dict[object, list[Group]] = {}
    for group in sorted(groups, key=lambda each: each.waves):
        by_place.setdefault(group.place, []).append(group)
    return tuple(
        each[0] if len(each) == 1 else regroup(each, tuple(sorted(w for g in each for w in g.waves)), launch)
        for each in by_place.values()
    )


def regroup(groups: Sequence[Group], waves: Waves, launch: Launch) -> Group:
    """Some of the waves of groups that are at one place, as a group of their own."""
    size = launch.layout.wave_size
    layouts = [layout_of(len(group.waves), size) for group in groups]
    homes = {wave: (n, k) for n, group in enumerate(groups) for k, wave in enumerate(group.waves)}
    mixer = _Mixer(layouts, [homes[wave] for wave in waves])
    registers: Registers = {}
    for register in sorted({register for group in groups for register in group.registers}):
        held = [group.registers.get(register) for group in groups]
        absent = [each.unknown if register >= VGPR_BASE else launch.terms.fresh(True) for each in layouts]
        registers[register] = mixer.held([b if a is None else a for a, b in zip(held, absent, strict=True)])
    return groups[0]._replace(waves=waves, registers=registers)


class _Mixer:
    """Takes one value from each old group. `homes` has each new wave's old group and its place in it."""

    def __init__(self, layouts: list[Layout], homes: list[tuple[int, int]]) -> None:
        self.layouts = layouts
        self.homes = homes

    def held(self, values: Sequence[Held]) -> Held:
        plain = [value for value in values if not isinstance(value, Guarded)]
        if len(plain) == len(values):
            return self._value(plain)
        everywhere = (WORD,) * (self.layouts[0].wave_size // 32)
        masks = [value.mask if isinstance(value, Guarded) else everywhere for value in values]
        inner = [value.value if isinstance(value, Guarded) else value for value in values]
        return Guarded(
            tuple(map(self._uniform, zip(*masks, strict=True))), self._value(inner), self._lanes(values)
        )

    def _value(self, values: Sequence[Value]) -> Value:
        uniform = [value for value in values if not isinstance(value, Lanes)]
        return self._uniform(uniform) if len(uniform) == len(values) else self._lanes(values)

    def _uniform(self, values: Sequence[Uniform]) -> Uniform:
        chosen = [(values[n], k) for n, k in self.homes]
        return per_wave([value.values[k] if isinstance(value, PerWave) else value for value, k in chosen])

    def _lanes(self, values: Sequence[Held]) -> Lanes:
        parts = []
        for packed in zip(*map(Layout.lanes, self.layouts, values), strict=True):
            cut = list(map(Layout.by_wave, self.layouts, packed))
            parts.append(int.from_bytes(b"".join([cut[n][k] for n, k in self.homes]), "little"))
        return Lanes(*parts)
