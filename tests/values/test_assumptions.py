"""`assume`, `never-taken`, and the reach of an `ignore`. The expected values are model-labelled."""

import pytest
from graphs import split_of

from gcnasm_wait import check, fix
from gcnasm_wait.values.paths import Limits

LOAD, USE, WAIT = "global_load_dword v1, v0, s[0:1]", "v_mov_b32 v2, v1", "s_waitcnt vmcnt(0)"
NEVER, IGNORE = "; gcnasm-wait: never-taken", "; gcnasm-wait: ignore"


def text_of(code):
    return "\n".join(
        [".set N, 8", "k:", *code.replace("@", "; gcnasm-wait: assume ").split("|"), "s_endpgm\n"]
    )


def found(code, **flags):
    return sorted(each.code for each in check(text_of(code), mcpu="gfx900", **flags).findings)


def skip_if(test, comment=""):
    return f"{LOAD}|{test}|s_cbranch_scc1 skip {comment}|{WAIT}|skip:|{USE}"


ONE = skip_if("s_cmp_eq_u32 s8, 1")
BAD = ["bad-pragma", "missing-wait"]
MACRO = ".macro m reg, least|{}|.endm|m s9, 0|m s8, 2|" + ONE
HOLDING = [
    *[f"@{claim}|{ONE}" for claim in ("s8 >= 2", "s8>1", "s8 == 4", "s8 != 1", "s8 < 1", "s8 <= -3")],
    f"@s[N] >= N >> 2, the host checks it|{ONE}",
    f"s_mov_b32 s8, s9 @s8 >= 2|{ONE}",
    f"s_mov_b32 s8, s9|@s9 >= 2|{ONE}",
    f"{ONE}|@s8 != 1",
    f"{ONE}|s_cbranch_vccz on|on:|@s8 != 1|s_cbranch_vccz off|off:",
    f"here: @s8 >= 2|{ONE}",
    f"@s8 >= 2|loop:|s_cbranch_vccz loop|{ONE}",
    f"s_cbranch_vccz A|s_nop 0|A: @s8 >= 2|loop:|s_cbranch_vccz loop|{ONE}",
    f"s_waitcnt vmcnt(0) @s8 >= 2|s_waitcnt lgkmcnt(0) @s9 >= 2|{ONE}",
    f"@s8 >= 2|{skip_if('s_cmp_lt_i32 s8, 2')}",
    f"@s8 <u 4|{skip_if('s_cmp_gt_u32 s8, 3')}",
    f"@s[8:9] != 0|{skip_if('s_cmp_eq_u64 s[8:9], 0')}",
    MACRO.format("@\\reg >= \\least"),
    MACRO.format("s_mov_b32 \\reg, s4 @\\reg >= \\least"),
    f".macro m|s_mov_b32 s8, s4|s_mov_b32 s8, s5|.endm|m @s8 >= 2|{ONE}",
    skip_if("s_cmp_eq_u32 s8, 1", NEVER),
    f".macro m|{skip_if('s_cmp_eq_u32 s8, 1', NEVER + ', K is large')}|.endm|m",
    f"s_cmp_eq_u32 s8, 1|s_cbranch_scc1 on {NEVER}|on:|{ONE}",
    f"{LOAD}|s_cbranch_cdbgsys skip {NEVER}|{WAIT}|skip:|{USE}",
]


@pytest.mark.parametrize("code", HOLDING)
def test_a_comment_removes_paths_in_every_mode_but_all_paths(code):
    text = text_of(code)
    assert found(code) == []
    assert found(code, all_paths=True) == ["missing-wait"]
    for flags in {"expand": True}, {"prune": True}, {"rebuild": True, "annotate": True}:
        result = fix(text, mcpu="gfx900", **flags)
        assert not result.findings
        assert not check(result.text, mcpu="gfx900").findings
        assert fix(result.text, mcpu="gfx900", **flags).text == result.text
        assert result.text.count("s_waitcnt") <= text.count("s_waitcnt")


@pytest.mark.parametrize(
    "code",
    [
        f"@s8 >= 1|{ONE}",
        f"@s8 < 4|{skip_if('s_cmp_gt_u32 s8, 3')}",
        f"@s8 >= 2|s_mov_b32 s8, s9|{ONE}",
        f"s_cbranch_vccz on|s_nop 0|@s8 >= 2|on:|{ONE}",
        f"s_cbranch_vccz on @s8 >= 2|on:|{ONE}",
        f"@s8 >= 2|loop:|{ONE}|s_sub_u32 s8, s8, 1|s_cbranch_vccz loop",
        f".if 0|@s8 >= 2|.endif|{ONE}",
    ],
)
def test_an_assumption_says_no_more_than_it_does(code):
    assert found(code) == ["missing-wait"]


COUNTDOWN = "s_mov_b32 s9, 3|loop:|{}|s_sub_u32 s9, s9, 1|s_cmp_lg_u32 s9, 0|s_cbranch_scc1 loop"


@pytest.mark.parametrize(
    "code",
    [
        *[f"@{claim}|{ONE}" for claim in ("", "s8", "s8 = 2", "s8 => 2", "v8 >= 2", "2 <= s8", "s8 >= s9")],
        *[f"@{claim}|{ONE}" for claim in ("s8 >= M", "s[M] >= 2", "s[8:9] > 1", "s8 >= 1 << 32", "s8 <u 0")],
        *[f"@{claim}|{ONE}" for claim in ("s8 >= 2 && s9 > 1", "s8 >= 2, s9 > 1", "s8 + 1 > 2", "s200 > 1")],
        f"; gcnasm-wait: asume s8 >= 2|{ONE}",
        f"; gcnasm_wait: assume s8 >= 2|{ONE}",
        f"/* gcnasm-wait: assume s8 >= 2 */|{ONE}",
        f".p2align 2 @s8 >= 2|{ONE}",
        f"s_branch on @s8 >= 2|on:|{ONE}",
        f"{ONE}|s_endpgm|.data|@s8 >= 2|.text",
        f"s_mov_b32 s8, 1|@s8 >= 2|{ONE}",
        f"s_mov_b32 s8, 1|@s8 >= 2|{LOAD}|{USE}",
        f"@s8 == 1|@s8 >= 2|{ONE}",
        f"s_cmp_eq_u32 s8, 1|s_cbranch_scc0 on|@s8 >= 2|{LOAD}|{USE}|on:",
        f"{COUNTDOWN.format('@s9 >= 2')}|{ONE}",
        f"loop:|s_cbranch_vccz on {NEVER}|s_branch loop|on:|{ONE}",
        f"s_mov_b32 s8, 1|{skip_if('s_cmp_eq_u32 s8, 1', NEVER)}",
        f"@s8 == 1|{skip_if('s_cmp_eq_u32 s8, 1', NEVER)}",
        f"s_branch on {NEVER}|on:|{ONE}",
        f"{NEVER}|{ONE}",
        skip_if(f"s_cmp_eq_u32 s8, 1 {NEVER}"),
        *[skip_if("s_cmp_eq_u32 s8, 1", NEVER.replace("r-t", joint)) for joint in ("r t", "r_t", "rt")],
        f".macro m|{ONE}|.endm|m {NEVER}",
    ],
)
def test_a_bad_comment_is_reported_and_has_no_effect(code):
    assert found(code) == BAD
    expanded = fix(text_of(code), mcpu="gfx900", expand=True).text
    assert expanded.count("vmcnt(0)") == code.count("vmcnt(0)") + 1


def test_a_contradicted_comment_leaves_the_others_in_force():
    (finding,) = check(text_of(f"@s8 >= 2|{COUNTDOWN.format('@s9 >= 2')}|{ONE}"), mcpu="gfx900").findings
    assert finding.message.startswith("this 'assume s9 >= 2' has no effect: no run that obeys it")


def has_line(code, line, limits=None):
    split = split_of(text_of(code), "gfx900", limits or Limits())
    return any(each.text == line for block in split.blocks for each in split.code[block.start : block.end])


def test_equal_code_with_and_without_a_comment_is_not_confused():
    arm = "s_mov_b32 s8, s9{1}|s_cmp_eq_u32 s8, 1|s_cbranch_scc0 L{0}|s_nop {0}|L{0}:|s_trap 3"
    code = "|".join([arm.format(1, " @s8 > 1"), arm.format(2, ""), arm.format(3, " @s8 > 1")])
    assert [has_line(code, f"s_nop {n}") for n in (1, 2, 3)] == [False, True, False]


def test_comments_hold_and_are_judged_when_the_work_is_spent():
    limits = Limits()
    limits.work = 0
    rest = "s_cbranch_vccz A|A:|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 B {}|s_endpgm|B:|s_nop 7"
    assert has_line(rest.format(""), "s_nop 7", limits)
    assert not has_line(rest.format(NEVER), "s_nop 7", limits)
    assert not has_line("@s8 > 1|" + rest.format(""), "s_nop 7", limits)
    assert has_line("s_mov_b32 s8, 1|@s8 > 1|" + rest.format(""), "s_nop 7", limits)
    assert has_line("s_mov_b32 s8, 1|" + rest.format(NEVER), "s_nop 7", limits)


PAIR = "global_load_dwordx2 v[4:5], v0, s[0:1]"


def lines(code):
    return [each.line - 2 for each in check(text_of(code), mcpu="gfx900").findings]


def test_one_ignore_covers_the_later_uses_of_its_load():
    code = f"{PAIR}|v_mov_b32 v2, v4 {IGNORE}|v_mov_b32 v3, v4|s_cbranch_vccz on|on:|v_mov_b32 v3, v5"
    assert lines(code) == []
    assert lines(f"{LOAD}|{USE} {IGNORE}|{USE} {IGNORE}") == []
    for flags in {}, {"rebuild": True}, {"prune": True}:
        assert not fix(text_of(code), mcpu="gfx900", **flags).changed


def test_it_covers_no_other_load():
    assert lines(f"{LOAD}|{PAIR}|v_mov_b32 v2, v4 {IGNORE}|{USE}") == [4]
    assert lines(f"{LOAD}|{USE} {IGNORE}|{LOAD}|{USE}") == [4]
    assert lines(f"{LOAD}|s_cbranch_vccz on|{USE} {IGNORE}|on:|{USE}") == [5]
    assert lines(f"{PAIR}|global_load_dword v5, v0, s[0:1]|v_mov_b32 v2, v4 {IGNORE}|v_mov_b32 v3, v5") == [4]
    scalars = "s_load_dword s4, s[0:1], 0|s_load_dword s5, s[0:1], 4"
    assert lines(f"{scalars}|s_mov_b32 s6, s4 {IGNORE}|s_mov_b32 s6, s5") == [4]


def test_rebuild_keeps_a_wait_for_a_load_that_an_ignore_covers():
    code = f"{PAIR}|v_mov_b32 v2, v4 {IGNORE}|{WAIT}|v_mov_b32 v3, v5"
    assert not fix(text_of(code), mcpu="gfx900", rebuild=True).changed


def test_a_wave_that_starts_behind_the_preload_header_has_an_active_lane():
    kernel = ".amdhsa_kernel k\n.end_amdhsa_kernel\n"
    code = f"s_branch go|s_nop 0|s_nop 0|go:|{LOAD}|s_cbranch_execz skip|{WAIT}|skip:|{USE}|s_mov_b64 exec, 0"
    assert check(kernel + text_of(code), mcpu="gfx900").ok
