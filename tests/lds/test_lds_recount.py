"""`--recount` and `--lines` at a hand-over through LDS. The expected values are model-labelled."""

import pytest
from lds_support import BARRIER, READ, START, USE, WAIT, WRITE, kernel

from gcnasm_wait import fix

EARLY = f"{START}s_mov_b32 s5, s4|{WRITE}s_waitcnt lgkmcnt({{}})|v_mov_b32 v5, 0|{BARRIER}{READ}{WAIT}{USE}"


@pytest.mark.parametrize("count", [0, 1])
def test_an_earlier_wait_is_given_the_count_that_a_barrier_needs(count):
    result = fix(kernel(EARLY.format(count)), mcpu="gfx942", recount=True)
    assert (result.text, result.lds) == (kernel(EARLY.format(0)), {"k": "proved"})


def test_a_race_outside_the_lines_is_reported_and_left():
    result = fix(kernel(EARLY.format(1)), mcpu="gfx942", recount=True, lines="2-7")
    assert (result.changed, [each.code for each in result.findings]) == (False, ["lds-race"])
