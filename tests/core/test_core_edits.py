"""Edits stay legal: whatever counts instructions or bytes is mended, and pairs stay together."""

import pytest
import support
from core_support import repairs


def test_wait_for_the_first_member_goes_ahead_of_the_clause():
    text = """
k:
  s_load_dwordx2 s[0:1], s[4:5], 0x0
+ s_waitcnt lgkmcnt(0)
  s_clause 0x1
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v0, s[0:1] offset:4
  s_endpgm
"""
    repairs("gfx1030", text)


def test_wait_for_a_later_member_is_hoisted_and_recounted():
    text = """
k:
  global_load_dword v5, v0, s[0:1]
+ s_waitcnt vmcnt(0)
  s_clause 0x1
  global_load_dword v1, v0, s[2:3]
  global_load_dword v2, v5, s[2:3]
  s_endpgm
"""
    repairs("gfx1030", text)


def test_dependence_inside_a_clause_splits_it():
    text = """
k:
- s_clause 0x4
+ s_clause 0x2
  global_load_b32 v1, v0, s[0:1]
  global_load_b32 v2, v0, s[0:1]
  global_load_b32 v3, v0, s[0:1]
+ s_waitcnt vmcnt(2)
+ s_clause 0x1
  global_load_b32 v4, v1, s[0:1]
  global_load_b32 v5, v1, s[0:1]
  s_endpgm
"""
    repairs("gfx1100", text)


def test_part_of_a_clause_with_one_member_gets_no_clause():
    text = """
k:
- s_clause 0x1
  global_load_b32 v1, v0, s[0:1]
+ s_waitcnt vmcnt(0)
  global_load_b32 v2, v1, s[0:1]
  s_endpgm
"""
    repairs("gfx1100", text)


def test_clause_with_a_break_span_is_dropped_rather_than_split():
    text = """
k:
- s_clause 0x202
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v0, s[0:1]
+ s_waitcnt vmcnt(1)
  global_load_dword v3, v1, s[0:1]
  s_endpgm
"""
    repairs("gfx1030", text)


def test_deleting_a_member_shortens_the_clause():
    text = """
k:
- s_clause 0x2
+ s_clause 0x1
  global_load_b32 v1, v0, s[0:1]
- s_wait_dscnt 0x0
  global_load_b32 v2, v0, s[0:1]
  global_load_b32 v3, v0, s[0:1]
  s_endpgm
"""
    repairs("gfx1200", text, prune=True)


def test_clause_of_symbolic_length_is_reported_rather_than_broken():
    text = """
.set N, 2
k:
  s_clause N - 1
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v1, s[0:1]
  s_endpgm
"""
    repairs("gfx1030", text, exit_code=1)


def test_wait_goes_ahead_of_a_delay_and_its_first_target():
    text = """
k:
  global_load_b32 v1, v0, s[0:1]
  v_mov_b32 v2, 0
+ s_waitcnt vmcnt(0)
  s_delay_alu instid0(VALU_DEP_1)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx1100", text)


def test_wait_between_the_targets_of_a_delay_lengthens_its_skip():
    text = """
k:
  global_load_b32 v1, v0, s[0:1]
  v_mov_b32 v2, 0
- s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
+ s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
  v_add_f32 v2, v2, v2
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx1100", text)


def test_deleted_wait_shortens_the_skip_of_a_delay():
    text = """
k:
  v_mov_b32 v2, 0
- s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
+ s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
  v_add_f32 v2, v2, v2
- s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx1100", text, prune=True)


def test_skip_past_the_longest_loses_its_second_half():
    text = """
k:
  global_load_b32 v1, v0, s[0:1]
  v_mov_b32 v2, 0
- s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_4) | instid1(VALU_DEP_1)
+ s_delay_alu instid0(VALU_DEP_1)
  v_add_f32 v2, v2, v2
  s_mov_b32 s4, 0
  s_mov_b32 s5, 0
  s_mov_b32 s6, 0
  s_mov_b32 s7, 0
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx1100", text)


def test_wait_after_a_getpc_adds_to_every_later_addend():
    text = """
k:
  ds_read_b32 v1, v0
  s_getpc_b64 s[4:5]
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
- s_add_u32 s4, s4, table@rel32@lo+24
- s_addc_u32 s5, s5, table@rel32@hi+32
+ s_add_u32 s4, s4, table@rel32@lo+28
+ s_addc_u32 s5, s5, table@rel32@hi+36
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_between_the_additions_moves_only_the_second():
    text = """
k:
  ds_read_b32 v1, v0
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, table@gotpcrel32@lo+4
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
- s_addc_u32 s5, s5, table@gotpcrel32@hi+16
+ s_addc_u32 s5, s5, table@gotpcrel32@hi+20
  s_endpgm
"""
    repairs("gfx900", text)


def test_interleaved_getpc_sequences_each_count_from_their_own_start():
    text = """
k:
  ds_read_b32 v1, v0
  s_getpc_b64 s[4:5]
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_getpc_b64 s[6:7]
  s_add_u32 s6, s6, b@rel32@lo+4
  s_addc_u32 s7, s7, b@rel32@hi+12
- s_add_u32 s4, s4, a@rel32@lo+28
- s_addc_u32 s5, s5, a@rel32@hi+36
+ s_add_u32 s4, s4, a@rel32@lo+32
+ s_addc_u32 s5, s5, a@rel32@hi+40
  s_endpgm
"""
    repairs("gfx900", text)


def test_deleted_wait_takes_from_the_addends():
    text = """
k:
  s_getpc_b64 s[4:5]
- s_waitcnt vmcnt(0)
- s_add_u32 s4, s4, table@rel32@lo+8
- s_addc_u32 s5, s5, table@rel32@hi+16
+ s_add_u32 s4, s4, table@rel32@lo+4
+ s_addc_u32 s5, s5, table@rel32@hi+12
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_symbolic_addend_keeps_its_symbol():
    text = """
.set SKIP, 8
k:
  ds_read_b32 v1, v0
  s_getpc_b64 s[4:5]
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
- s_add_u32 s4, s4, table@rel32@lo+SKIP
+ s_add_u32 s4, s4, table@rel32@lo+4+SKIP
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_goes_after_the_label_of_a_getpc():
    text = """
k:
  ds_read_b32 v1, v0
  s_getpc_b64 s[4:5]
.Lpost_getpc0:
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_add_u32 s4, s4, (.Lfar-.Lpost_getpc0)&4294967295
  s_addc_u32 s5, s5, (.Lfar-.Lpost_getpc0)>>32
  s_setpc_b64 s[4:5]
.Lfar:
  v_mov_b32 v3, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_nop_stays_with_the_release_of_registers():
    text = """
k:
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
+ s_waitcnt_vscnt null, 0x0
  global_store_b32 v0, v1, s[0:1]
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
+ s_waitcnt_vscnt null, 0x0
  s_nop 0
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
+ s_waitcnt_vscnt null, 0x0
  s_endpgm
"""
    repairs("gfx1100", text, force_zero=True)


def test_force_zero_leaves_a_getpc_sequence_whole():
    text = """
k:
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, table@rel32@lo+4
  s_addc_u32 s5, s5, table@rel32@hi+12
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_endpgm
"""
    repairs("gfx900", text, force_zero=True)


def test_force_zero_tightens_a_wait_that_is_there():
    text = """
k:
- s_waitcnt vmcnt(3)
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_endpgm
"""
    repairs("gfx900", text, force_zero=True)


def test_force_zero_writes_only_the_counters_that_the_target_has():
    text = """
k:
+ s_wait_loadcnt_dscnt 0x0
+ s_wait_storecnt 0x0
+ s_wait_kmcnt 0x0
+ s_wait_asynccnt 0x0
+ s_wait_tensorcnt 0x0
+ s_wait_xcnt 0x0
  s_endpgm
"""
    repairs("gfx1250", text, force_zero=True)


def test_export_wait_of_an_interpolation_is_tightened_in_place():
    text = """
k:
  lds_param_load v1, attr0.x wait_vdst:15
  lds_param_load v2, attr0.y wait_vdst:15
- v_interp_p10_f32 v3, v1, v0, v1 wait_exp:7
+ v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1
  v_interp_p10_f32 v4, v2, v0, v2
  s_endpgm
"""
    repairs("gfx1100", text)


PRELOAD = """
.type k,@function
k:
  s_load_dwordx2 s[2:3], s[0:1], 0x0
{header}  s_branch .Lbody
  .p2align 8
.Lbody:
{body}  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_preload_length 2
.end_amdhsa_kernel
"""


def test_wait_that_the_preload_header_lacks_goes_in_the_body():
    repairs("gfx942", PRELOAD.format(header="", body="+ s_waitcnt lgkmcnt(0)\n  v_mov_b32 v0, s2\n"))


@pytest.mark.parametrize("mode", ["prune", "rebuild"])
def test_preload_header_loses_no_wait(mode):
    header = "  s_waitcnt lgkmcnt(0)\n  s_waitcnt vmcnt(0)\n"
    repairs("gfx942", PRELOAD.format(header=header, body="  v_mov_b32 v0, s2\n"), **{mode: True})


def test_force_zero_leaves_the_preload_header_alone():
    body = "+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\n"
    repairs("gfx942", PRELOAD.format(header="  s_waitcnt lgkmcnt(0)\n", body=body), force_zero=True)


def test_function_that_cannot_be_analysed_is_left_while_the_others_are_done():
    text = """
.globl broken, sound
broken:
  ds_read_b32 v1, v0
  v_mov_b32 v2, v1
  s_setpc_b64 s[4:5]
.Lnever:
  s_endpgm
sound:
  ds_read_b32 v1, v0
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text, exit_code=2)


@support.needs("llvm-mc")
def test_force_zero_adds_nothing_where_bytes_are_counted():
    text = """
k:
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, 16
  s_addc_u32 s5, s5, 0
  s_setpc_b64 s[4:5]
  s_mov_b32 s6, 0
  s_endpgm
"""
    repairs("gfx900", text, force_zero=True)


@support.needs("llvm-mc")
def test_wait_that_a_jump_by_bytes_would_pass_over_is_reported():
    text = """
k:
  ds_read_b32 v2, v0
  s_getpc_b64 s[12:13]
1: s_add_u32 s12, s12, .Lend - 1b - 4
  s_addc_u32 s13, s13, 0
  s_setpc_b64 s[12:13]
  s_nop 0
  v_mul_f32 v2, v2, v2
.Lend:
  s_endpgm
"""
    assert repairs("gfx900", text, exit_code=1)[-1].startswith(
        "k.s:8: note: not repaired: no instruction can"
    )


def test_pause_after_the_last_export_may_be_followed_by_a_wait():
    text = """
k:
  s_setprio 2
  exp mrt0 v0, v1, v2, v3 done
+ s_setprio 0
+ s_nop 0
+ s_nop 0
  s_waitcnt expcnt(0)
  s_endpgm
"""
    repairs("gfx1151", text)
