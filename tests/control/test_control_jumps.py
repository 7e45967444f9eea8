"""Jumps through registers are followed where the text shows their destination, and refused elsewhere."""

import pytest
from control_support import LOAD, OTHER, USE, expect, lines, repaired
from support import needs

import gcnasm_wait

GET, SET, CARRY = "s_getpc_b64 s[4:5]", "s_setpc_b64 s[4:5]", "s_addc_u32 s5, s5, 0"

LONG_BRANCHES = {
    "llvm": ("gfx900", lines(
        GET, ".Lpost:", "s_add_u32 s4, s4, (far-.Lpost)&4294967295",
        "s_addc_u32 s5, s5, (far-.Lpost)>>32", SET)),
    "relocated": ("gfx900", lines(
        GET, "s_add_u32 s4, s4, far@rel32@lo+4", "s_addc_u32 s5, s5, far@rel32@hi+12", SET)),
    "lone label": ("gfx900", lines(GET, "s_add_i32 s6, far, 4", "s_add_u32 s4, s4, s6", CARRY, SET)),
    "subtracted": ("gfx900", lines(GET, "post:", "s_sub_u32 s4, s4, post-far", "s_subb_u32 s5, s5, 0", SET)),
    "copied": ("gfx900", lines(
        "s_getpc_b64 s[8:9]", "post:", "s_add_u32 s8, s8, far-post", "s_mov_b64 s[4:5], s[8:9]", SET)),
    "distance set earlier": ("gfx900", lines(
        "s_mov_b32 s6, far-post", "s_branch on", "on:", GET, "post:", "s_add_u32 s4, s4, s6", CARRY, SET)),
    "gfx12": ("gfx1200", lines(
        GET, "post:", "s_sext_i32_i16 s5, s5", "s_add_co_u32 s4, s4, (far-post)&4294967295",
        "s_add_co_ci_u32 s5, s5, (far-post)>>32", SET)),
    "add to pc": ("gfx1250", lines("s_add_pc_i64 far-post", "post:")),
    "64-bit add": ("gfx1250", lines(
        "s_get_pc_i64 s[4:5]", "post:", "s_add_nc_u64 s[4:5], s[4:5], far-post", "s_set_pc_i64 s[4:5]")),
}  # fmt: skip


@pytest.mark.parametrize("form", LONG_BRANCHES)
def test_long_branch_is_an_edge_to_its_label_alone(form):
    mcpu, jump = LONG_BRANCHES[form]
    load = "ds_read_b32 v1, v0"
    expect(lines("k:", load, jump, "near:", USE, "s_endpgm", "far:", USE + " ; !", "s_endpgm"), mcpu)


def test_long_branch_closes_a_loop():
    back = lines(GET, "post:", "s_sub_u32 s4, s4, post-top", "s_subb_u32 s5, s5, 0", SET)
    expect(lines("k:", "top:", USE + " ; !", "s_cbranch_scc0 out", LOAD, back, "out:", "s_endpgm"))


def test_wait_goes_to_the_far_side_of_a_long_branch():
    text = lines("k:", LOAD, LONG_BRANCHES["llvm"][1], "far:", USE, "s_endpgm")
    assert repaired(text) == text.replace(USE, "s_waitcnt vmcnt(0)\n" + USE)


@pytest.mark.parametrize(
    "step", ["s_add_u32 s4, s4, s9", "s_xor_b32 s4, s4, 8", "s_load_dword s4, s[0:1], 0"]
)
def test_address_that_depends_on_run_time_is_refused(step):
    expect(lines("k:", GET, step, SET + " ; !unresolved-jump", "s_endpgm"))


def test_one_unknown_path_into_a_jump_is_enough_to_refuse():
    known = lines("s_cbranch_scc0 jump", GET, "post:", "s_add_u32 s4, s4, far-post")
    expect(lines("k:", known, "jump:", SET + " ; !unresolved-jump", "far:", "s_endpgm"))


def homemade_calls(count, wait):
    """Each caller takes its own return address and branches to the routine."""
    callers = [
        lines(f"global_load_dword v{10 + n}, v0, s[0:1]", GET, f"p{n}:", f"s_add_u32 s4, s4, r{n}-p{n}")
        + lines("s_branch routine", f"r{n}:", f"v_mov_b32 v3, v{10 + (n + 1) % count}", wait)
        for n in range(count)
    ]
    return lines("k:", *callers, "s_endpgm", "routine:", OTHER, SET)


@pytest.mark.parametrize("count", [2, 100])
def test_homemade_calls_return_to_their_own_callers(count):
    expect(homemade_calls(count, "s_waitcnt vmcnt(0)"))


def test_homemade_calls_still_carry_loads():
    expect(homemade_calls(2, "").replace("v3, v10", "v3, v10 ; !"))


def test_counter_that_feeds_a_jump_ends_in_a_refusal():
    loop = lines("s_mov_b32 s6, 0", "top:", "s_addk_i32 s6, 1", "s_cbranch_scc0 top", "s_mul_i32 s7, s6, s6")
    jump = lines(GET, "s_add_u32 s7, s7, s6", "s_add_u32 s4, s4, s7", SET + " ; !unresolved-jump")
    expect(lines("k:", loop, jump, "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize(
    "step",
    [
        "s_add_u32 s4, s4, 20\ns_nop 0",
        "s_add_u32 s4, s4, lit(20)",
        "s_add_u32 s4, s4, 23\ns_addk_i32 s4, 0xfffd",
        "s_movk_i32 s6, 0xffec\ns_sub_u32 s4, s4, s6",
    ],
)
def test_jump_by_a_count_of_bytes_lands_where_the_assembler_puts_it(step):
    expect(lines("k:", LOAD, GET, step, SET, USE, "s_endpgm", USE + " ; !", "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
def test_conditional_move_gives_a_jump_both_destinations():
    choose = lines("s_mov_b32 s6, 8", "s_cmov_b32 s6, 16", GET, "s_add_u32 s4, s4, s6", SET)
    expect(lines("k:", LOAD, choose, USE + " ; !", "s_endpgm", USE + " ; !", "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
def test_jump_into_the_middle_of_an_instruction_is_refused():
    expect(lines("k:", GET, "s_add_u32 s4, s4, 12", SET + " ; !unresolved-jump", LOAD, "s_endpgm"))


@needs("llvm-mc", "llvm-objdump")
def test_code_that_a_count_of_bytes_spans_keeps_its_size():
    span = lines(GET, "s_add_u32 s4, s4, 24", LOAD, USE, SET, "s_endpgm")
    result = gcnasm_wait.fix(lines("k:", span, "s_endpgm"), mcpu="gfx900")
    assert (result.changed, result.exit_code) == (False, 1)
    assert "built into an address" in result.findings[0].notes[-1].message


PRELOADS = lines(
    ".rodata", ".amdhsa_kernel k", ".amdhsa_user_sgpr_kernarg_preload_length 2", ".end_amdhsa_kernel"
)


@pytest.mark.parametrize(
    "header",
    [
        lines(
            "s_load_dwordx2 s[2:3], s[0:1], 0", "s_waitcnt lgkmcnt(0)", "s_branch body", ".p2align 8", "body:"
        ),
        lines("s_trap 2", ".fill 63, 4, 0xbf800000"),
    ],
)
def test_body_after_a_preload_header_is_repaired(header):
    text = lines("k:", header, LOAD, USE, "s_endpgm") + PRELOADS
    assert repaired(text, "gfx942") == text.replace(USE, "s_waitcnt vmcnt(0)\n" + USE)


def test_preload_header_does_not_grow():
    header = lines("s_load_dword s2, s[0:1], 0", "s_mov_b32 s3, s2", "s_branch body", ".p2align 8", "body:")
    result = gcnasm_wait.fix(lines("k:", header, "s_endpgm") + PRELOADS, mcpu="gfx942")
    assert (result.changed, result.exit_code) == (False, 1)
    assert "preload header" in result.findings[0].notes[-1].message
