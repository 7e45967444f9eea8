"""Jumps and calls whose destination depends on a sign, a flag or other scalar arithmetic."""

import pytest
from control_support import LOAD, USE, expect, lines, repaired
from support import needs

import gcnasm_wait

GET, SET, CARRY = "s_getpc_b64 s[4:5]", "s_setpc_b64 s[4:5]", "s_addc_u32 s5, s5, 0"
CALL, WAIT = "s_swappc_b64 s[4:5], s[4:5]", "s_waitcnt vmcnt(0)"
ADD = lines("s_add_u32 s4, s4, s6", CARRY, SET)
SUBTRACT = lines("s_sub_u32 s4, s4, s6", "s_subb_u32 s5, s5, 0", SET)
ABS, LONE, DIFFERENCE = "s_abs_i32 s6, s6", "s_add_i32 s6, far, 4", "post:\ns_mov_b32 s6, far-post"
SIGNED = lines("s_cmp_ge_i32 s6, 0", "s_cbranch_scc1 up", ABS, SUBTRACT, "up:", ADD)

SIGNED_JUMPS = {
    "lone label": lines(GET, LONE, SIGNED),
    "difference": lines(GET, DIFFERENCE, SIGNED),
    "difference first": lines("s_mov_b32 s6, far-post", GET, "post:", SIGNED),
    "negated": lines(GET, LONE, SIGNED.replace(ABS, "s_sub_i32 s6, 0, s6")),
    "less than": lines(GET, LONE, SIGNED.replace("ge_i32", "lt_i32").replace("scc1", "scc0")),
    "sign bit": lines(GET, LONE, SIGNED.replace("s_cmp_ge_i32 s6, 0", "s_bitcmp0_b32 s6, 31")),
    "tested as a literal": lines(GET, DIFFERENCE, SIGNED.replace("i32 s6, 0", "i32 far-post, 0")),
    "label before the branch": lines(GET, LONE, SIGNED.replace("s_cbranch", "on:\ns_cbranch")),
    "macro": lines(
        ".macro jump to", GET, r"s_add_i32 s6, \to, 4", SIGNED.replace("up", r"up\@"), ".endm", "jump far"
    ),
}


def forward(jump, mark=""):
    return lines("k:", LOAD, jump, "near:", USE, "s_endpgm", "far:", USE + mark, "s_endpgm")


def backward(jump, mark=""):
    return lines("k:", "s_branch go", "far:", USE + mark, "s_endpgm", "go:", LOAD, jump, USE, "s_endpgm")


@pytest.mark.parametrize("all_paths", [False, True])
@pytest.mark.parametrize("shape", [forward, backward])
@pytest.mark.parametrize("form", SIGNED_JUMPS)
def test_signed_jump_is_an_edge_to_its_label_alone(form, shape, all_paths):
    expect(shape(SIGNED_JUMPS[form], " ; !"), all_paths=all_paths)


@pytest.mark.parametrize("shape", [forward, backward])
@pytest.mark.parametrize("form", SIGNED_JUMPS)
def test_wait_goes_across_a_signed_jump(form, shape):
    assert f"far:\n{WAIT}\n" in repaired(shape(SIGNED_JUMPS[form]))


@needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize("shape", [forward, backward])
def test_waits_before_and_inside_a_signed_jump_are_verified(shape):
    before = lines("ds_read_b32 v2, v0", "v_mov_b32 v3, v2", "s_load_dword s8, s[0:1], 0")
    text = shape(before + SIGNED_JUMPS["lone label"].replace("s_cmp", "s_mov_b32 s9, s8\ns_cmp"))
    assert repaired(text).count("s_waitcnt") == 3


def test_no_wait_parts_a_getpc_from_the_label_that_counts_from_it():
    jump = lines("s_load_dword s6, s[0:1], 0", SIGNED_JUMPS["lone label"])
    assert f"{GET}\n{LONE}" in gcnasm_wait.fix(forward(jump), mcpu="gfx900").text


def test_backward_jump_subtracts_the_magnitude():
    expect(backward(lines(GET, LONE, ABS, SUBTRACT), " ; !"))


def test_arm_that_the_sign_excludes_counts_only_with_all_paths():
    text = forward(SIGNED_JUMPS["lone label"].replace(ABS, f"{USE} ; ?\n{ABS}"), " ; !")
    expect(text)
    expect(text.replace("; ?", "; !"), all_paths=True)


def test_each_of_two_distances_takes_its_own_arm():
    jump = lines(GET, "post:", "s_cselect_b32 s6, far-post, other-post", SIGNED)
    expect(backward(jump, " ; !") + lines("other:", USE + " ; !", "s_endpgm"))


def test_distance_to_another_section_has_no_known_sign():
    text = forward(SIGNED_JUMPS["lone label"]).replace("far:", '.section .text.far,"ax"\nfar:')
    assert [each.code for each in gcnasm_wait.check(text, mcpu="gfx900").findings] == ["unresolved-jump"]


@pytest.mark.parametrize("between", ["", ".p2align 6", "s_nop 0"])
def test_distance_that_an_edit_or_padding_decides_prunes_nothing(between):
    test = lines(GET, "s_mov_b32 s6, b-a", "s_cmp_eq_u32 s6, 0", "s_cbranch_scc1 far", USE + " ; !")
    expect(lines("k:", "a:", between, "b:", LOAD, test, "s_endpgm", "far:", USE + " ; !", "s_endpgm"))


def flagged_calls(flag):
    """s9 is unset until `first` has run, and a bit of s10 chooses it."""
    choose = lines("s_bitcmp1_b32 s10, 1", "s_cselect_b32 s4, s9, first-base", "s_add_u32 s4, s6, s4")
    loop = lines("loop:", choose, "s_addc_u32 s5, s7, 0", CALL, "s_or_b32 s10, s10, 2", "s_cbranch_vccz loop")
    routines = lines("first:", "s_mov_b32 s9, second-base", SET, "second:", LOAD, SET)
    return lines("k:", "s_getpc_b64 s[6:7]", "base:", flag, loop, USE, "s_endpgm", routines)


def test_flag_keeps_an_unset_offset_from_being_called():
    expect(flagged_calls("s_mov_b32 s10, 0").replace(USE, USE + " ; !"))


@pytest.mark.parametrize("flag", ["", "s_mov_b32 s10, 2", "s_mov_b32 s10, 0\ns_trap 3"])
def test_offset_that_may_be_unset_is_refused(flag):
    expect(flagged_calls(flag).replace(CALL, CALL + " ; !unresolved-jump"))


@pytest.mark.parametrize(("again", "use", "jump"), [(0, " ; !", ""), (1, "", " ; !unresolved-jump")])
def test_address_is_set_and_used_under_one_condition(again, use, jump):
    take = lines("s_cmp_eq_u32 s8, 0", "s_cbranch_scc1 on", GET, "post:", "s_add_u32 s4, s4, far-post", "on:")
    test = lines(f"s_cmp_eq_u32 s8, {again}", "s_cbranch_scc1 out", SET + jump)
    expect(lines("k:", LOAD, take, test, "far:", USE + use, "out:", "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
def test_masked_index_reaches_each_entry_of_a_table_of_branches():
    index = lines("s_and_b32 s6, s8, 1", "s_lshl_b32 s6, s6, 2", "s_add_u32 s6, s6, 12", GET, ADD)
    cases = lines("s_branch one", "s_branch two", "one:", USE + " ; !", "s_endpgm", "two:", USE + " ; !")
    expect(lines("k:", LOAD, index, cases, "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
def test_return_past_the_link_closes_its_call():
    loop = lines("loop:", "s_call_b64 s[4:5], sub", USE, "s_cbranch_vccz loop", USE + " ; !", "s_endpgm")
    expect(lines("k:", loop, "sub:", WAIT, LOAD, "s_add_u32 s4, s4, 4", CARRY, CALL))


def test_chain_of_routines_that_each_name_the_next_is_followed():
    routines = [
        lines(f"r{n}:", f"s_mov_b32 s9, r{(n + 1) % 30}-base", LOAD * (n == 29), SET) for n in range(30)
    ]
    loop = lines("loop:", "s_add_u32 s4, s6, s9", "s_addc_u32 s5, s7, 0", CALL, "s_cbranch_vccz loop")
    start = lines("k:", "s_mov_b32 s9, r0-base", "s_getpc_b64 s[6:7]", "base:")
    expect(lines(start, loop, USE + " ; !", "s_endpgm", *routines))
