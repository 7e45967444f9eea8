"""One state that stands for several, so that loops close and paths do not multiply.

Where two states differ in a word, it becomes a new atom: one of the state's *own*. Words that have moved
by the same amount share an atom, so two counters that keep in step are still seen to. A state covers
another if some values of its own atoms make it that one.

Each widening makes a word or a bit unknown, parts two words that shared an atom, or drops a fact. So a
chain of them ends.
"""

from collections.abc import Hashable, Sequence

from gcnasm_wait.lds.bits import AND, OR, WORD, XOR, Bits, upwards
from gcnasm_wait.lds.effects import EXEC
from gcnasm_wait.lds.facts import Facts, implied
from gcnasm_wait.lds.groups import Group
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
from gcnasm_wait.lds.slicing import Demand
from gcnasm_wait.lds.terms import Scalar, Term, Terms, bits_of


def kept_bits(group: Group, demand: Demand, wave_size: int) -> Hashable:
    """What two groups must agree in to be widened into one."""
    key: list[Hashable] = [group.waves, group.place]
    for register, kept in demand.items():
        held = group.registers.get(register) if kept else None
        if isinstance(held, Guarded):
            held = held.value
        if isinstance(held, Lanes):
            mask = kept * layout_of(len(group.waves), wave_size).ones
            key.append(held if kept == WORD else (held.bits & mask, held.unknown & mask))
        elif held is not None:
            words = map(bits_of, held.values if isinstance(held, PerWave) else [held])
            key.append(tuple([(bits & kept, unknown & kept) for bits, unknown in words]))
        else:
            key.append(None)
    return tuple(key)


def facts_of_use(groups: Sequence[Group], facts: Facts, terms: Terms) -> Facts:
    """Those about what can still be computed from the registers."""
    roots = 0
    for held in [held for group in groups for held in group.registers.values()] if facts else ():
        value = held.value if isinstance(held, Guarded) else held
        if not isinstance(value, int | Lanes):
            for each in value.values if isinstance(value, PerWave) else (value,):
                roots |= terms.roots_of(each)
    return {atom: ranges for atom, ranges in facts.items() if not terms.roots[atom] & ~roots}


class Summary:
    """A state of the workgroup, or of one group, at a place that it may come to again."""

    def __init__(self, groups: Sequence[Group], facts: Facts, own: frozenset[int] = frozenset()) -> None:
        self.groups = tuple(groups)
        self.facts = facts
        self.own = own

    def widened(
        self,
        groups: Sequence[Group],
        facts: Facts,
        demands: Sequence[Demand],
        launch: Launch,
        mixed: bool = False,
    ) -> "Summary":
        """Itself if it covers the other state. If `mixed`, each wave may be in either."""
        widening = _Widening(self.own, launch, mixed)
        wider = [
            new._replace(registers=widening.registers(old, new, demand))
            for old, new, demand in zip(self.groups, groups, demands, strict=True)
        ]
        common = implied(self.facts, facts)
        if not widening.has_grown and len(common) == len(self.facts):
            return self
        return Summary(wider, common, frozenset([atom for atom, _ in widening.atoms.values()]))


class _Widening:
    def __init__(self, own: frozenset[int], launch: Launch, mixed: bool) -> None:
        self.own, self.terms, self.mixed = own, launch.terms, mixed
        self.layout: Layout = launch.layout
        self.has_grown = False
        #: By a word's old atom, its new one and how far it has moved: the atom for both, and its old offset.
        self.atoms: dict[tuple[int, int, int], tuple[int, int]] = {}
        self._moves: dict[int, tuple[int, int, int]] = {}

    def registers(self, old: Group, new: Group, demand: Demand) -> Registers:
        self.layout = layout_of(len(old.waves), self.layout.wave_size)
        self.has_grown |= not old.registers.keys() <= new.registers.keys()
        paired: Registers = {}
        for half in (EXEC, EXEC + 1) if self.mixed else ():
            paired |= self._with_leavers(half, old.registers, new.registers, paired)
        return paired | {
            register: self._held(held, new.registers[register], demand[register])
            for register, held in old.registers.items()
            if register in new.registers and register not in paired
        }

    def _with_leavers(self, half: int, old: Registers, new: Registers, taken: Registers) -> Registers:
        """In a loop that lanes leave one by one, exec and some SGPR always share out the same lanes.

        Keeping that is what lets `s_or_b64 exec, exec, s[0:1]` restore exec after the loop.
        """
        apply = self.terms.apply
        for register in old if old.get(half) != new.get(half) else ():
            words = [state.get(each) for state in (old, new) for each in (half, register)]
            uniform = [self.layout.each(word) for word in words if isinstance(word, Uniform)]
            if register >= EXEC or register in taken or len(uniform) < 4:
                continue
            waves = list(zip(*uniform, strict=True))
            if all(
                apply(AND, a, b) == 0 == apply(AND, c, d) and apply(OR, a, b) == apply(OR, c, d)
                for a, b, c, d in set(waves)
            ):
                shares = [(a, apply(OR, a, b)) for a, b, _, _ in waves]
                self.has_grown |= not any(
                    all(lanes == 0 or lanes != a == apply(AND, lanes, Term(atom)) for a, lanes in shares)
                    for atom in self.own
                )
                staying = self.terms.fresh(True)
                self.atoms[half, -2, 0] = staying.atom, 0
                leaving = apply(XOR, staying, WORD)
                return {
                    half: per_wave([apply(AND, lanes, staying) for _, lanes in shares]),
                    register: per_wave([apply(AND, lanes, leaving) for _, lanes in shares]),
                }
        return {}

    def _held(self, old: Held, new: Held, kept: int) -> Held:
        if not isinstance(old, Guarded):
            return self._value(old, new.anywhere if isinstance(new, Guarded) else new, kept)
        anywhere = self._lanes(old.anywhere, self.layout.lanes(new), kept)
        if isinstance(new, Guarded) and new.mask == old.mask:
            return Guarded(old.mask, self._value(old.value, new.value, kept), anywhere)
        self.has_grown = True
        return anywhere

    def _value(self, old: Value, new: Value, kept: int) -> Value:
        if isinstance(old, Lanes) or isinstance(new, Lanes):
            self.has_grown |= not isinstance(old, Lanes)
            return self._lanes(self.layout.lanes(old), self.layout.lanes(new), kept)
        if isinstance(old, PerWave) or isinstance(new, PerWave):
            pairs = zip(self.layout.each(old), self.layout.each(new), strict=True)
            return per_wave([self._scalar(a, b, kept) for a, b in pairs])
        return self._scalar(old, new, kept)

    def _lanes(self, old: Lanes, new: Lanes, kept: int) -> Lanes:
        return old if old == new else Lanes(*self._bits(old, new, kept, self.layout.ones, True))

    def _scalar(self, old: Scalar, new: Scalar, kept: int) -> Scalar:
        is_own = isinstance(old, Term) and old.atom in self.own
        if old == new and not is_own:
            return old
        (before, start), (after, end) = self.terms.split(old), self.terms.split(new)
        move = before, after, end - start & WORD
        is_varying = self.mixed or self.terms.is_varying(old) or self.terms.is_varying(new)
        if (
            not is_own
            or self._moves.setdefault(before, move) != move
            or is_varying != self.terms.is_varying(old)
        ):
            self.has_grown = True
        if move not in self.atoms:
            self.atoms[move] = self.terms.fresh(is_varying).atom, start
        atom, origin = self.atoms[move]
        return Term(atom, start - origin & WORD, *self._bits(bits_of(old), bits_of(new), kept, 1, is_own))

    def _bits(self, old: Bits, new: Bits, kept: int, ones: int, hurry: bool) -> Bits:
        """With `hurry`, the bits above one that has changed go too: a counter would lose one on each trip."""
        full = ones * WORD
        lost = (old[0] ^ new[0] | new[1]) & (full ^ old[1])
        if not lost and (hurry or kept == WORD):
            return old[0], old[1]
        self.has_grown = True
        unknown = old[1] | (upwards(lost, ones, full) if hurry else lost) | (WORD ^ kept) * ones
        return old[0] & (full ^ unknown), unknown
