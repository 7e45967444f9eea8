"""A second run changes nothing, in every mode and combination of modes."""

from random import Random

import pytest
from core_hazard_programs import GENERATIONS, case

from gcnasm_wait import check, fix


def settles(mcpu, text, **flags):
    first = fix(text, mcpu=mcpu, **flags)
    assert first.exit_code < 2, (text, flags, first.findings)
    assert fix(first.text, mcpu=mcpu, **flags).text == first.text, (text, flags)
    common = {name: flags[name] for name in ("strict", "lds_dma") if name in flags}
    assert check(first.text, mcpu=mcpu, **common).exit_code == first.exit_code, (text, flags)
    return first.text


def test_a_new_v_nop_gets_its_drain_in_the_first_run():
    text = "k:\nv_rcp_f32 v1, v4\nv_add_f32 v4, s4, v5\ns_endpgm\n"
    assert "v_nop\ns_wait_loadcnt_dscnt" in settles("gfx1250", text, force_zero=True)


def test_a_wait_that_padding_frees_is_pruned_in_the_first_run():
    text = (
        "k:\nv_cmp_lt_f32_e64 s[6:7], v3, v2\ns_waitcnt 0\nv_rcp_f32 v3, v1\nv_add_f32 v3, s7, v3\ns_endpgm\n"
    )
    assert "s_waitcnt" not in settles("gfx942", text, prune=True)


@pytest.mark.parametrize("mcpu", GENERATIONS)
def test_random_programs_with_hazards_settle_in_one_run(mcpu):
    for seed in range(25):
        _, text, flags = case(Random(f"{mcpu} {seed}"), mcpu)
        settles(mcpu, text, **flags)
