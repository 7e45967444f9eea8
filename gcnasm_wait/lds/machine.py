"""Runs the steps of a slice on the registers of a group of waves."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

from gcnasm_wait.encodings.registers import VGPR_BASE, lowest
from gcnasm_wait.lds import expressions as x
from gcnasm_wait.lds.bits import AND, EXACT, OR, SUB, WORD, XOR
from gcnasm_wait.lds.effects import EXEC, SCC
from gcnasm_wait.lds.expressions import Expression, Node, Read
from gcnasm_wait.lds.facts import Facts, settle
from gcnasm_wait.lds.footprints import Access, Footprints
from gcnasm_wait.lds.forms import Form
from gcnasm_wait.lds.lanes import (
    Guarded,
    Held,
    Lanes,
    PerWave,
    Registers,
    Uniform,
    Value,
    layout_of,
    per_wave,
)
from gcnasm_wait.lds.launch import Launch
from gcnasm_wait.lds.slicing import Step
from gcnasm_wait.lds.terms import Scalar, Table, bits_of
from gcnasm_wait.values.followed import numbers_of

#: An address that has no more unknown bits than this is followed for each value that it can have.
_MOST_BITS_TRIED: Final = 3
_EXEC: Final = (Read(EXEC), Read(EXEC + 1))


class Undecided(Exception):
    """An address, a premise or a branch is known once this test is decided. Nothing has changed yet."""

    def __init__(self, leaf: int) -> None:
        self.leaf = leaf


class Excluded(Exception):
    """A comment says that no run comes this way."""


class Machine:
    """`registers` is changed in place."""

    def __init__(self, launch: Launch, waves: tuple[int, ...], registers: Registers, facts: Facts) -> None:
        self.launch = launch
        self.terms = launch.terms
        self.waves = waves
        self.layout = layout_of(len(waves), launch.layout.wave_size)
        self.registers = registers
        self.facts = facts
        self._halves = _EXEC[: self.layout.wave_size // 32]
        self._all = (WORD,) * len(self._halves)

    def run(self, step: Step, may_fork: bool) -> bool:
        """Returns whether all its results are known."""
        values: list[Value] = []
        for register in () if step.is_masked else step.merged:  # `v_writelane` keeps the inactive lanes too
            if isinstance(held := self.registers.get(register), Guarded):
                self.registers[register] = held.anywhere
        for register, expression, kept in step.assignments:
            value = self.value(expression) if register >= VGPR_BASE else self.uniform(expression)
            if kept and may_fork and register != SCC and not isinstance(value, int | Lanes | PerWave):
                value = self._decided(value, kept)
            values.append(value)
        mask = self.exec() if step.is_masked else self._all
        for (register, _, _), value in zip(step.assignments, values, strict=True):
            old = self.registers.get(register) if register in step.merged else None
            is_whole = register < VGPR_BASE or mask == self._all
            self.registers[register] = value if is_whole else self._blend(value, old, mask)
        return all(map(is_known, values))

    def require(self, premise: Expression) -> None:
        """Raises `Excluded` if it is false in some wave, and `Undecided` if it turns on a test."""
        truths = self.layout.each(self.settled(self.uniform(premise)))
        if 0 in truths:
            raise Excluded
        for truth in truths:
            if (
                isinstance(truth, Table)
                and self.terms.is_by_cases(truth)
                and not self.terms.is_varying(truth)
            ):
                raise Undecided(truth.leaves[0])

    def access(self, position: int, form: Form, footprints: Footprints) -> Access:
        layout = self.layout
        if form.tensor:
            columns = [map(bits_of, layout.each(self.uniform(each))) for each in (form.address, *form.tensor)]
            return footprints.by_tensor(position, form.role, self.waves, list(zip(*columns, strict=True)))
        address, limit = layout.lanes(self.value(form.address)), self.uniform(form.limit)
        bound = (0, WORD) if isinstance(limit, PerWave) else bits_of(limit)
        return footprints.by_lanes(
            position, form, self.waves, layout, address, layout.masks(self.exec()), bound
        )

    def exec(self) -> tuple[Uniform, ...]:
        return tuple(map(self.uniform, self._halves))

    def settled(self, value: Uniform) -> Uniform:
        if not self.facts or isinstance(value, int):
            return value
        return self._map(lambda each: settle(each, self.facts, self.terms), value)

    def uniform(self, expression: Expression) -> Uniform:
        """The value of what the scalar unit computes."""
        value = self.value(expression)
        if not isinstance(value, Lanes):
            return value
        return self._word(value.bits & WORD, value.unknown & WORD, self.terms.fresh(True))

    def value(self, expression: Expression) -> Value:
        """In the active lanes."""
        if isinstance(expression, int):
            return expression
        if isinstance(expression, Read):
            held = self.registers.get(expression.register)
            if held is None:
                return self.layout.unknown if expression.register >= VGPR_BASE else self.terms.fresh(True)
            if isinstance(held, Guarded):
                return held.value if self._is_within(held.mask) else held.anywhere
            return held
        kind = expression.kind
        if kind not in EXACT:
            return self._special(expression)
        a, b = self.value(expression.arguments[0]), self.value(expression.arguments[1])
        if isinstance(a, int) and isinstance(b, int):
            return EXACT[kind](a, b)
        if isinstance(a, Lanes) or isinstance(b, Lanes):
            return self.layout.apply(kind, a, b)
        return self._apply(kind, a, b)

    def _special(self, node: Node) -> Value:
        kind, layout, terms = node.kind, self.layout, self.terms
        if kind == x.LANE:
            return layout.lane_numbers
        if kind == x.READ_LANE:
            return self._read_lane(node.arguments)
        if kind == x.MASK_BIT:
            return self._mask_bit([self.settled(self.uniform(half)) for half in node.arguments])
        values = [self.value(argument) for argument in node.arguments]
        if kind == x.BALLOT:
            assert isinstance(values[1], int)
            return self._ballot(values[0], values[1])
        if kind == x.SELECT and not isinstance(values[0], Lanes):
            values[0] = self.settled(values[0])
            if isinstance(values[0], int):
                return values[1] if values[0] else values[2]
        uniform = [value for value in values if not isinstance(value, Lanes)]
        if len(uniform) < len(values) or kind == x.UNKNOWN:
            if kind == x.SELECT:
                return layout.select(layout.lanes(values[0]), values[1], values[2])
            return layout.call(node.compute, values) if node.compute else layout.unknown
        if kind == x.SELECT:
            return self._map(terms.select, *uniform)
        if kind == x.CALL:
            return self._map(lambda *each: self._call(node, each), *uniform)
        if kind == x.SCALAR_LOAD:
            return self._map(lambda *address: self.launch.load(list(address)), *uniform)
        # Waves that load from one address are taken to get one value.
        return terms.fresh(any(isinstance(each, PerWave) or terms.is_varying(each) for each in uniform))

    def _call(self, node: Node, values: Sequence[Scalar]) -> Scalar:
        if node.compute and all(isinstance(value, int) for value in values):
            return node.compute(*values)
        return self.terms.call(node.name, node.compute, values)

    def _map(self, compute: Callable[..., Scalar], *values: Uniform) -> Uniform:
        if PerWave not in map(type, values):
            return compute(*values)
        rows = list(zip(*map(self.layout.each, values), strict=True))
        results = {row: compute(*row) for row in dict.fromkeys(rows)}
        return per_wave([results[row] for row in rows])

    def _apply(self, operation: str, a: Uniform, b: Uniform) -> Uniform:
        if isinstance(a, PerWave) or isinstance(b, PerWave):
            return self._map(partial(self.terms.apply, operation), a, b)
        return self.terms.apply(operation, a, b)

    def _word(self, bits: int, unknown: int, source: Scalar) -> Scalar:
        return self.terms.apply(OR, self.terms.apply(AND, source, unknown), bits) if unknown else bits

    def _is_within(self, mask: tuple[Uniform, ...]) -> bool:
        active = self.exec()
        return active == mask or all(
            self._apply(AND, half, self._apply(XOR, other, WORD)) == 0
            for half, other in zip(active, mask, strict=True)
        )

    def _blend(self, value: Value, old: Held | None, mask: tuple[Uniform, ...]) -> Held:
        """Under an exec that is all lanes or none, as in Tensile's division, equal lanes stay equal."""
        if (
            isinstance(value, Uniform)
            and isinstance(old, Uniform)
            and not (is_known(value) and is_known(old))
        ):
            is_active = self._mask_bit([self.settled(half) for half in mask])
            if not isinstance(is_active, Lanes):
                return self._map(self.terms.select, is_active, value, old)
        active = self.layout.spread(mask)
        anywhere = self.layout.select(active, value, self.layout.unknown if old is None else old)
        return Guarded(mask, value, anywhere) if active.unknown or not isinstance(value, Lanes) else anywhere

    def _ballot(self, holds: Value, half: int) -> Uniform:
        if isinstance(holds, Lanes):
            source = self.terms.fresh(True)
            words = zip(
                self.layout.gather(holds.bits, half), self.layout.gather(holds.unknown, half), strict=True
            )
            mask = self._map(
                lambda bits, unknown: self._word(bits, unknown, source),
                *map(per_wave, zip(*words, strict=True)),
            )
        else:
            mask = self._apply(SUB, 0, self._map(self.terms.nonzero, holds))
        return self._apply(AND, mask, self.exec()[half])

    def _mask_bit(self, mask: list[Uniform]) -> Value:
        """The same in all active lanes, if the mask is all or none of them in each case."""
        first = mask[0]
        if (
            not isinstance(first, PerWave)
            and all(half == first for half in mask)
            and self.terms.is_by_cases(first)
        ):
            if set(first.rows if isinstance(first, Table) else [first]) <= {0, WORD}:
                return self.terms.apply(AND, first, 1)
        return self.layout.spread(mask)

    def _read_lane(self, arguments: tuple[Expression, ...]) -> Uniform:
        layout, source = self.layout, arguments[0]
        held = (
            self.registers.get(source.register, layout.unknown)
            if isinstance(source, Read)
            else self.value(source)
        )
        if len(arguments) > 1:
            lanes = [
                each if isinstance(each, int) else None for each in layout.each(self.uniform(arguments[1]))
            ]
        else:
            masks = layout.masks(self.exec())
            lanes = [
                None if unknown & (bits & -bits) - 1 else max(lowest(bits), 0) for bits, unknown in masks
            ]
            if all(bits for bits, _ in masks):
                held = self.value(source)
        if not isinstance(held, Lanes | Guarded):
            return held
        bits, unknown = map(layout.unpack, layout.lanes(held))
        other, words = self.terms.fresh(True), []
        for start, lane in zip(range(0, layout.count, layout.wave_size), lanes, strict=True):
            at = start + (lane or 0) % layout.wave_size
            doubt = unknown[at]
            for n in range(start, start + layout.wave_size) if lane is None else ():
                doubt |= unknown[n] | bits[n] ^ bits[at]
            words.append(self._word(bits[at] & ~doubt, doubt, other))
        return per_wave(words)

    def _decided(self, value: Scalar, kept: int) -> Scalar:
        """A part of an address with only a few possible values, such as `(n & 1) << 12`, gets one of them."""
        terms = self.terms
        bits, unknown = bits_of(value)
        if not unknown & kept or terms.is_varying(value):
            return value
        if not terms.is_by_cases(value):
            if unknown.bit_count() > _MOST_BITS_TRIED:
                return value
            cases: Scalar = bits
            for n in numbers_of(unknown):
                cases = terms.apply(OR, cases, terms.select(terms.apply(AND, value, 1 << n), 1 << n, 0))
            value = cases
        value = settle(value, self.facts, terms)
        if isinstance(value, Table) and terms.is_by_cases(value):
            raise Undecided(value.leaves[0])
        return value


def is_known(value: Value) -> bool:
    if isinstance(value, PerWave):
        return all(isinstance(each, int) for each in value.values)
    return not value.unknown if isinstance(value, Lanes) else isinstance(value, int)
