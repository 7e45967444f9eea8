"""Operations on sets of values, against what they do to each member."""

import random

import pytest

from gcnasm_wait.values import ranges
from gcnasm_wait.values.integers import RELATIONS, signed
from gcnasm_wait.values.ranges import LIMIT, MASK, SIGN

#: Sets are made from these, and then asked about all of them.
POINTS = [centre + step & MASK for centre in (0, SIGN, 0x10000) for step in range(-24, 25)]


def some_set(rng, depth=2):
    """A range, and a test of what it must hold."""
    a, b = rng.choice(POINTS), rng.choice(POINTS)
    kind = rng.randrange(7 if depth else 3)
    if kind == 0:
        return ranges.between(a, a + (b - a & MASK)), lambda x: x - a & MASK <= b - a & MASK
    if kind == 1:
        members = rng.sample(POINTS, rng.choice([0, 1, 3, 40]))
        return ranges.listed(members), members.__contains__
    if kind == 2:
        known = rng.choice([1, 3, 6, SIGN | 1, MASK & ~7, MASK & ~0x10015, rng.getrandbits(32)])
        return ranges.with_bits(known & ~a, known & a), lambda x: x & known == a & known
    (one, in_one), (other, in_other) = some_set(rng, depth - 1), some_set(rng, depth - 1)
    if kind == 3:
        return ranges.union(one, other), lambda x: in_one(x) or in_other(x)
    if kind == 4:
        return ranges.intersection(one, other), lambda x: in_one(x) and in_other(x)
    if kind == 5:
        return ranges.shifted(one, a - LIMIT * (b & 1)), lambda x: in_one(x - a & MASK)
    return ranges.widened(one, sorted([0, a, b, LIMIT])), in_one


def test_no_operation_loses_a_value():
    rng, excluded = random.Random(0), 0
    for _ in range(1500):
        values, holds = some_set(rng)
        members = [x for x in POINTS if holds(x)]
        assert list(values.bounds) == sorted(set(values.bounds)) and len(values.bounds) % 2 == 0
        assert all(ranges.has(values, x) for x in members)
        assert all(ranges.least(values) <= x <= ranges.most(values) for x in members)
        assert ranges.few(values) is None or set(members) <= set(ranges.few(values))
        assert ranges.single(values) < 0 or set(members) <= {ranges.single(values)}
        excluded += sum(not ranges.has(values, x) for x in POINTS)
    assert excluded > 1500 * len(POINTS) // 2


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("is_signed", [False, True])
def test_a_comparison_and_its_opposite_are_exact_after_any_shift(relation, is_signed):
    rng = random.Random(0)
    read = (lambda x: signed(x, 32)) if is_signed else int
    for constant in POINTS:
        offset = rng.choice(POINTS)
        values = ranges.shifted(ranges.related(relation, constant, is_signed), offset)
        opposite = ranges.complement(values)
        for x in POINTS:
            holds = RELATIONS[relation](read(x), read(constant))
            assert ranges.has(values, x + offset & MASK) == holds != ranges.has(opposite, x + offset & MASK)
