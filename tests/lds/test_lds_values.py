"""The arithmetic of addresses: known bits, all lanes at once, and instructions as trees."""

import random

import pytest

from gcnasm_wait.encodings.mnemonics import Mnemonics
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lds import expressions as x
from gcnasm_wait.lds.bits import AND, EXACT, OR, SCALING, WORD, XOR
from gcnasm_wait.lds.facts import assume, settle
from gcnasm_wait.lds.lanes import Lanes, layout_of
from gcnasm_wait.lds.terms import Table, Term, Terms, bits_of
from gcnasm_wait.values.integers import row_of


def word(rng):
    return rng.choice((0, 1, 3, 16, 33, WORD, 1 << 31, rng.getrandbits(32), rng.getrandbits(6), 0x80004))


@pytest.mark.parametrize("operation", list(EXACT))
def test_known_bits_hold_in_every_lane(operation):
    rng, layout = random.Random(operation), layout_of(2, 32)

    def operand():
        values, doubts = ([word(rng) for _ in range(64)] for _ in "ab")
        return values, Lanes(
            layout.pack(v & ~d for v, d in zip(values, doubts, strict=True)), layout.pack(doubts)
        )

    for n in range(30):
        (a, first), (b, second) = operand(), operand()
        if operation in SCALING and n % 3:
            b, second = [b[0]] * 64, b[0]
        bits, unknown = map(layout.unpack, layout.apply(operation, first, second))
        exact = list(map(EXACT[operation], a, b))
        assert [value & ~doubt for value, doubt in zip(exact, unknown, strict=True)] == list(bits)
        known = layout.apply(operation, Lanes(layout.pack(a), 0), Lanes(layout.pack(b), 0))
        assert known == (layout.pack(exact), 0)


def evaluate(expression):
    if isinstance(expression, int):
        return expression
    values = [evaluate(each) for each in expression.arguments]
    if expression.kind == x.SELECT:
        return values[1] if values[0] else values[2]
    return (expression.compute or EXACT[expression.kind])(*values)


@pytest.mark.parametrize("processor", ["gfx803", "gfx950", "gfx1250"])
def test_trees_compute_what_the_rows_do(processor):
    rng, target = random.Random(0), Target(processor)
    for name in Mnemonics(target).names():
        row = row_of(name, target)
        for _ in range(25 if row else 0):
            values = [(word(rng) | word(rng) << 32) % 2**bits for bits in row.sources]
            sources = [(v & WORD, v >> 32)[: 1 + (n == 64)] for v, n in zip(values, row.sources, strict=True)]
            result = x.result_of(name, row, sources) if row.width else ()
            assert sum(evaluate(each) << 32 * n for n, each in enumerate(result)) == row.compute(*values), (
                name
            )
            assert not row.flag or evaluate(x.flag_of(row, sources, result)) == row.flag(*values), name


def test_terms_and_facts_agree_with_numbers():
    """Each test is assumed as it truly is, which must never contradict or settle one wrongly."""
    rng = random.Random(0)
    for _ in range(400):
        terms, facts = Terms(), {}
        pool = [(terms.named(name), word(rng)) for name in "ab"] + [(n, n) for n in (word(rng), word(rng))]
        for _ in range(12):
            operation, ((a, first), (b, second)) = rng.choice(list(EXACT)), rng.choices(pool, k=2)
            value, exact = terms.apply(operation, a, b), EXACT[operation](first, second)
            assert all(number == exact for each, number in pool if each == value)
            pool.append((value, exact))
            left = settle(value, facts, terms)
            assert exact & ~bits_of(left)[1] == bits_of(left)[0]
            if isinstance(left, Table) and terms.is_by_cases(left) and len(left.leaves) == 1:
                facts = assume(facts, terms.tests[left.leaves[0]], left.rows[1] == exact)
                assert settle(value, facts, terms) == exact


def test_an_if_and_its_else_restore_exec():
    terms = Terms()
    saved, condition = terms.apply(AND, terms.fresh(True), 0xFFFF), terms.fresh(True)
    taken = terms.apply(AND, saved, condition)
    assert not isinstance(taken, Term)
    assert terms.apply(OR, taken, terms.apply(XOR, saved, taken)) == saved
