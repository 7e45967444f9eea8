"""Which branches the facts decide, as shown by whether a marked line is left in the graph."""

import pytest
from graphs import split_of

from gcnasm_wait.review.faults import counter_faults

MARK = "v_mov_b32 v1, 77"


def reaches_mark(code, mcpu):
    """`|` parts the lines. The mark follows the last, which branches to `out` to avoid it."""
    lines = [".set COUNT, 8", "k:", *code.split("|"), MARK, "out:", "s_endpgm", ".set LATE, -1"]
    split = split_of("\n".join(lines), mcpu)
    return any(split.code[at].text == MARK for block in split.blocks for at in range(block.start, block.end))


def unless(test):
    return f"{test}|s_cbranch_scc1 out"


def only_if(test):
    return f"{test}|s_cbranch_scc0 out"


def given(test, *rest):
    return "|".join([only_if(test), *rest])


FLAG = "s_cmp_lt_i32 s8, s9|s_cselect_b64 s[2:3], -1, 0"
DECIDED = {
    "constant": "s_movk_i32 s8, 0x8000|" + unless("s_cmp_lt_i32 s8, 0"),
    "same test": given("s_cmp_eq_u32 s[COUNT], 1", unless("s_cmpk_eq_i32 s8, 0x1")),
    "copy": "s_mov_b32 s9, s8|" + given("s_cmp_gt_u32 s8, 4", unless("s_cmp_lg_u32 s9, 2")),
    "copy of a pair": "s_mov_b64 s[2:3], s[8:9]|"
    + given("s_cmp_eq_u64 s[8:9], 0", unless("s_cmp_eq_u32 s3, 0")),
    "pair not zero": given("s_cmp_lg_u64 s[8:9], 0", only_if("s_cmp_eq_u64 s[8:9], 0")),
    "constant first": given("s_cmp_lt_u32 3, s8", unless("s_cmp_ge_u32 s8, 4")),
    "signed": given("s_cmp_lt_i32 s8, 0", unless("s_cmp_gt_u32 s8, 64")),
    "excluded values": given(
        "s_cmp_le_u32 s8, 2",
        unless("s_cmp_eq_u32 s8, 0"),
        unless("s_cmp_eq_u32 s8, 2"),
        unless("s_cmp_eq_u32 s8, 1"),
    ),
    "two registers": given("s_cmp_lt_i32 s8, s9", unless("s_cmp_gt_i32 s9, s8")),
    "bit test": given("s_bitcmp1_b32 s8, 2", unless("s_and_b32 s9, s8, 4")),
    "bit of a field": "s_and_b32 s9, s8, 3|" + given("s_cmp_eq_u32 s9, 0", unless("s_bitcmp0_b32 s8, 1")),
    "remainder": "s_and_b32 s9, 63, s8|" + unless("s_cmp_lt_u32 s9, 64"),
    "shift made again": "s_lshr_b32 s9, s8, 5|"
    + given("s_cmp_eq_u32 s9, 1", "s_lshr_b32 s10, s8, 5", unless("s_cmp_eq_u32 s10, 1")),
    "minimum": "s_min_u32 s9, s8, 4|" + unless("s_cmp_lt_u32 s9, 5"),
    "scc kept": "s_cmp_eq_u32 s8, 0|s_cbranch_scc0 out|s_mov_b32 s8, s9|s_barrier|s_cbranch_scc1 out",
    "flag": "s_cmp_ge_u32 s8, 2|s_cselect_b32 s9, 1, 0|"
    + given("s_cmp_eq_u32 s9, 1", unless("s_cmp_lg_u32 s8, 0")),
    "flag set on one side": "s_mov_b32 s9, 0|s_cmp_eq_u32 s8, 0|s_cbranch_scc1 on|s_mov_b32 s9, 1|on:|"
    + given("s_cmp_eq_u32 s9, 0", unless("s_cmp_eq_u32 s8, 0")),
    "flag by cmov": "s_mov_b32 s9, 0|s_cmp_eq_u32 s8, 7|s_cmov_b32 s9, 1|"
    + given("s_bitcmp1_b32 s9, 0", unless("s_cmp_eq_u32 s8, 7")),
    "mask through vcc": f"{FLAG}|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccz out|"
    + unless("s_cmp_lt_i32 s8, s9"),
    "inverted mask": f"{FLAG}|s_andn2_b64 vcc, exec, s[2:3]|s_cbranch_vccnz out|"
    "s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccnz out",
    "mask by xor": f"{FLAG}|s_xor_b64 s[4:5], s[2:3], -1|s_and_b64 vcc, exec, s[4:5]|s_cbranch_vccnz out|"
    + unless("s_cmp_lt_i32 s8, s9"),
    "structurised flow": "s_mov_b64 s[2:3], -1|s_cmp_eq_u32 s8, 0|s_cbranch_scc1 on|"
    "s_mov_b64 s[2:3], 0|on:|s_andn2_b64 vcc, exec, s[2:3]|s_cbranch_vccnz out|"
    + unless("s_cmp_eq_u32 s8, 0"),
    "vector mask": "v_cmp_ne_u32 s[2:3], 1, v0|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccz out|"
    "s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccnz out",
    "exec restored": "s_cbranch_execz out|s_and_saveexec_b64 s[2:3], vcc|s_cbranch_execz on|v_nop|"
    "on:|s_or_b64 exec, exec, s[2:3]|s_cbranch_execnz out",
    "step": given("s_cmp_ge_u32 s8, 2", "s_sub_u32 s8, s8, 1", unless("s_cmp_lg_u32 s8, 0")),
    "step without borrow": given("s_cmp_lg_u32 s8, 0", only_if("s_sub_u32 s8, s8, 1")),
    "count down": given(
        "s_cmp_gt_u32 s8, 2",
        "loop:|s_sub_u32 s8, s8, 1|s_cmp_gt_u32 s8, 2|s_cbranch_scc1 loop",
        unless("s_cmp_eq_u32 s8, 2"),
    ),
    "count up": "s_mov_b32 s8, 0|loop:|s_add_i32 s8, s8, 1|s_cmpk_lt_i32 s8, 0x400|s_cbranch_scc1 loop|"
    + unless("s_cmpk_eq_i32 s8, 0x400"),
    "constant trips": "s_mov_b32 s8, 0|s_mov_b32 s9, 1|loop:|s_lshl_b32 s9, s9, 1|"
    "s_addk_i32 s8, 0x80|s_cmpk_lg_u32 s8, 0x500|s_cbranch_scc1 loop|" + unless("s_cmpk_eq_u32 s9, 0x400"),
    "through a subroutine": given(
        "s_cmp_eq_u32 s8, 1",
        "s_call_b64 s[4:5], sub|s_branch on|sub:|s_setpc_b64 s[4:5]|on:",
        unless("s_cmp_eq_u32 s8, 1"),
    ),
    "no carry out of an address": "s_getpc_b64 s[4:5]|s_add_u32 s4, s4, 12|s_addc_u32 s5, s5, 0|"
    "s_setpc_b64 s[4:5]|s_cbranch_scc0 out",
}
KNOWN = only_if("s_cmp_eq_u32 s8, 1")
AGAIN = unless("s_cmp_eq_u32 s8, 1")
UNDECIDED = {
    "wrap-around": given("s_cmp_ge_u32 s8, 2", "s_add_u32 s8, s8, 1", unless("s_cmp_lg_u32 s8, 0")),
    "sign": given("s_cmp_lt_i32 s8, 4", unless("s_cmp_lt_u32 s8, 4")),
    "sign of two registers": given("s_cmp_lt_i32 s8, s9", unless("s_cmp_lt_u32 s8, s9")),
    "load": f"{KNOWN}|s_load_dwordx4 s[8:11], s[0:1], 0|{AGAIN}",
    "atomic": f"{KNOWN}|s_atomic_add s8, s[0:1], 0 glc|{AGAIN}",
    "clock": f"{KNOWN}|s_memtime s[8:9]|{AGAIN}",
    "second result": f"{KNOWN}|v_mad_u64_u32 v[2:3], s[8:9], v0, v0, 0|{AGAIN}",
    "indexed move": f"{KNOWN}|s_movreld_b32 s2, 0|{AGAIN}",
    "trap": f"{KNOWN}|s_trap 3|{AGAIN}",
    "call": f"{KNOWN}|s_swappc_b64 s[30:31], s[4:5]|{AGAIN}",
    "call of either kind": f"s_cbranch_vccz on|s_getpc_b64 s[4:5]|s_add_u32 s4, s4, sub@rel32@lo+4|"
    f"s_addc_u32 s5, s5, sub@rel32@hi+12|on:|{KNOWN}|s_swappc_b64 s[30:31], s[4:5]|s_branch back|"
    f"sub:|s_setpc_b64 s[30:31]|back:|{AGAIN}",
    "hardware register": f"{KNOWN}|s_setreg_b32 hwreg(2), s0|s_cbranch_scc1 out",
    "trap temporary": "s_mov_b32 ttmp4, 1|" + unless("s_cmp_eq_u32 ttmp4, 1"),
    "vccz as a value": "s_mov_b64 vcc, 0|s_mov_b64 s[8:9], vccz|" + unless("s_cmp_eq_u32 s8, 0"),
    "short form": "s_mov_b64 vcc, 0|v_cmp_eq_u32 v0, v2|s_cbranch_vccz out",
    "no active lane": f"v_cmpx_eq_u32 vcc, v0, v2|{FLAG}|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccnz out|"
    + only_if("s_cmp_lt_i32 s8, s9"),
    "exec of a fragment": "s_cbranch_execnz out",
    "symbol set later": "s_mov_b64 s[8:9], LATE|" + unless("s_cmp_eq_u32 s9, -1"),
    "distance between labels": "a:|s_nop 0|b:|s_mov_b32 s8, b-a|" + unless("s_cmp_eq_u32 s8, 4"),
    "symbol set again": ".set N, 1|s_cmp_eq_u32 s8, N|s_cbranch_scc0 out|.set N, 2|"
    "s_cmp_eq_u32 s8, N|s_cbranch_scc1 out",
    "macro named like an instruction": f".macro s_mov_b32 to, from|s_not_b32 \\to, \\from|.endm|"
    f"s_mov_b32 s8, 1|{AGAIN}",
}


@pytest.mark.parametrize("name", DECIDED)
def test_decided(name):
    assert not reaches_mark(DECIDED[name], "gfx90a")


@pytest.mark.parametrize("name", UNDECIDED)
def test_undecided(name):
    assert reaches_mark(UNDECIDED[name], "gfx90a")


@pytest.mark.parametrize("mcpu", ["gfx1030", "gfx1100", "gfx1200", "gfx1250"])
def test_a_mask_of_32_lanes(mcpu):
    flag = "v_cmp_eq_u32 vcc_lo, v0, v2|s_cmp_lt_i32 s8, 1|s_cselect_b32 s2, -1, 0"
    code = f"{flag}|s_andn2_b32 vcc_lo, exec_lo, s2|s_cbranch_vccnz out|" + unless("s_cmp_le_i32 s8, 0")
    assert not reaches_mark(code, mcpu)


def test_a_wave_of_unknown_size_may_ignore_the_high_half():
    code = "s_mov_b32 vcc_hi, 1|s_cbranch_vccnz out"
    assert reaches_mark(code, "gfx1030") and not reaches_mark(code, "gfx90a")


def test_leaving_a_barrier_writes_scc():
    assert reaches_mark(f"{KNOWN}|s_barrier_leave|s_cbranch_scc1 out", "gfx1250")


def faults(*lines):
    return len(counter_faults(split_of("\n".join(["k:", *"|".join(lines).split("|"), "s_endpgm"]), "gfx90a")))


def when(test, code, label):
    return f"{test}|s_cbranch_scc0 {label}|{code}|{label}:"


LOAD, USE = "global_load_dword v1, v0, s[0:1]", "v_mov_b32 v2, v1"


@pytest.mark.parametrize(("waits_if", "expected"), [("s_cmp_lg_u32 s8, 0", 0), ("s_cmp_gt_u32 s8, 1", 1)])
def test_a_branch_over_nothing_but_a_wait(waits_if, expected):
    load, wait = when("s_cmp_lg_u32 s8, 0", LOAD, "a"), when(waits_if, "s_waitcnt vmcnt(0)", "b")
    assert faults(load, wait, USE) == expected


def test_the_next_test_is_decided_among_many_that_are_made_again_later():
    def others(prefix):
        return [when(f"s_cmp_eq_u32 s{n}, 0", "v_nop", f"{prefix}{n}x") for n in range(20, 34)]

    load, wait = when("s_cmp_eq_u32 s8, 1", LOAD, "a"), when("s_cmp_eq_u32 s8, 1", "s_waitcnt vmcnt(0)", "b")
    assert faults(*others("early"), load, wait, USE, *others("late")) == 0


def test_a_fact_outlives_many_ladders_of_tests():
    lines = [unless("s_cmp_eq_u32 s8, 1")]
    for ladder in range(60):
        rung = "s_sub_i32 s5, s5, 1|s_cmp_eq_i32 s5, 0|s_cbranch_scc1"
        lines += [LOAD, "s_mov_b32 s5, s8", f"{rung} use{ladder}", *[f"{rung} wait{ladder}"] * 14]
        lines += [f"wait{ladder}:|s_waitcnt vmcnt(0)|use{ladder}:", USE]
    assert faults(*lines, "out:") == 0


def test_a_crowded_loop_keeps_what_it_never_changes():
    def flags(prefix):
        return [when(f"s_cmp_eq_u32 s{n}, 0", "v_nop", f"{prefix}{n}x") for n in range(20, 32)]

    load, wait = when("s_cmp_eq_u32 s8, 1", LOAD, "a"), when("s_cmp_eq_u32 s8, 1", "s_waitcnt vmcnt(0)", "b")
    fresh = [f"v_readfirstlane_b32 s{n}, v0" for n in range(20, 32)]
    body = [*fresh, load, *flags("early"), *flags("late"), wait, USE]
    assert faults("loop:", *body, "s_cbranch_cdbgsys loop") == 0
