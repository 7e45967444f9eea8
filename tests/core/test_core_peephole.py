"""Merges, what stops them, and `--prune`."""

import pytest
from core_support import repairs


@pytest.mark.parametrize("between", ["", "  ; why", "  .loc 1 2 3", ".Ltmp0:", "  .cfi_undefined 16"])
def test_waits_merge_into_the_first_across_lines_that_emit_nothing(between):
    first = "- s_waitcnt vmcnt(1) lgkmcnt(0)\n+ s_waitcnt vmcnt(0) lgkmcnt(0)\n"
    repairs("gfx900", f"k:\n{first}{between}\n- s_waitcnt vmcnt(0) lgkmcnt(2)\n  s_endpgm\n")


@pytest.mark.parametrize(
    "between",
    [
        "  s_nop 0",
        ".Ltarget:",
        "named:",
        "  ; sched_barrier mask(0x00000000)",
        "  ;;#ASMSTART",
        "  .p2align 4",
        ".ifdef EXTRA\n  ds_read_b32 v1, v0\n.endif",
        "  perhaps_load",
    ],
)
def test_waits_do_not_merge_across(between):
    macro = ".macro perhaps_load\n.ifdef EXTRA\n  ds_read_b32 v1, v0\n.endif\n.endm\n"
    branch = "  s_cbranch_scc1 .Ltarget\n" * (between == ".Ltarget:")
    waits = f"  s_waitcnt vmcnt(0)\n{between}\n  s_waitcnt lgkmcnt(0)\n"
    repairs("gfx900", f"{macro}k:\n{branch}{waits}  s_endpgm\n")


def test_split_waits_pair_up_and_the_odd_one_keeps_its_line():
    text = """
k:
- s_wait_loadcnt 0x1
+ s_wait_loadcnt_dscnt 0x102
  s_wait_kmcnt 0 ; scalar
- s_wait_dscnt 0x2
  s_endpgm
"""
    repairs("gfx1200", text)


def test_store_wait_is_an_instruction_of_its_own():
    text = """
k:
  s_waitcnt vmcnt(0)
  s_waitcnt_vscnt null, 0x0
  s_endpgm
"""
    repairs("gfx1030", text)


def test_wait_that_covers_its_neighbour_keeps_its_spelling():
    text = """
k:
  s_waitcnt lgkmcnt(0) & vmcnt(0)
- s_waitcnt vmcnt(2)
  s_endpgm
"""
    repairs("gfx900", text)


def test_merge_is_withheld_where_the_wait_is_a_needed_wait_state():
    text = """
k:
  v_readfirstlane_b32 s4, v0
  s_waitcnt lgkmcnt(0)
  s_waitcnt vmcnt(0)
  s_nop 2
  buffer_load_dword v1, off, s[0:3], s4
  s_endpgm
"""
    repairs("gfx900", text)


def test_comment_on_a_merged_wait_survives():
    text = """
k:
- s_waitcnt vmcnt(0) ; the tile
- s_waitcnt lgkmcnt(0) ; the scale
+ s_waitcnt vmcnt(0) lgkmcnt(0) ; the tile
+ ; the scale
  s_endpgm
"""
    repairs("gfx900", text)


def test_pinned_wait_is_not_merged():
    text = """
k:
  s_waitcnt vmcnt(0)
  s_waitcnt lgkmcnt(0) ; gcnasm-wait: keep
  s_endpgm
"""
    repairs("gfx900", text)


def test_pinned_wait_gets_a_neighbour_rather_than_a_new_count():
    text = """
k:
  ds_read_b32 v1, v0
  s_waitcnt lgkmcnt(1) ; gcnasm-wait: keep
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_prune_keeps_a_pinned_wait():
    text = """
k:
  s_mov_b32 s4, 0
  s_waitcnt vmcnt(0) ; gcnasm-wait: keep
  s_mov_b32 s5, 0
- s_waitcnt vmcnt(0) ; gcnasm-wait: keeper
+ ; gcnasm-wait: keeper
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_prune_drops_a_count_that_is_never_exceeded():
    text = """
k:
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
- s_waitcnt lgkmcnt(2)
  s_mov_b32 s4, 0
  s_waitcnt lgkmcnt(1)
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_prune_keeps_a_wait_that_only_a_later_trip_uses():
    text = """
k:
  s_mov_b32 s4, 0
.Lloop:
  s_waitcnt vmcnt(0)
  global_store_dword v0, v1, s[0:1]
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_prune_keeps_a_store_wait_after_a_call():
    text = """
k:
  s_swappc_b64 s[30:31], s[4:5]
- s_waitcnt vmcnt(0)
  s_waitcnt_vscnt null, 0x0
  s_endpgm
"""
    repairs("gfx1030", text, prune=True)


def test_prune_drops_the_opening_wait_of_a_kernel_with_a_descriptor():
    text = """
k:
- s_waitcnt vmcnt(0)
  s_endpgm
.rodata
.amdhsa_kernel k
.end_amdhsa_kernel
"""
    repairs("gfx900", text, prune=True)


def test_prune_keeps_the_drain_after_a_wave_sync():
    text = """
k:
  ds_gws_barrier v0 gds
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_mov_b32 s4, 0
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_prune_keeps_the_wait_between_tensor_operations():
    text = """
k:
  tensor_load_to_lds s[0:3], s[4:11]
  s_wait_tensorcnt 0xa
  tensor_load_to_lds s[0:3], s[4:11]
  s_endpgm
"""
    repairs("gfx1250", text, prune=True)


def test_prune_keeps_the_store_wait_between_lds_and_memory_across_a_branch():
    text = """
k:
  ds_write_b32 v0, v1
  s_branch .Lnext
.Lnext:
  s_waitcnt_vscnt null, 0x0
  global_load_dword v2, v0, s[0:1]
  s_endpgm
"""
    repairs("gfx1010", text, prune=True)


def test_prune_keeps_the_lds_wait_ahead_of_the_vccz_move():
    text = """
k:
  s_load_dword s4, s[0:1], 0x0
  s_waitcnt lgkmcnt(0)
  s_mov_b64 vcc, vcc
  s_cbranch_vccz .Lend
.Lend:
  s_endpgm
"""
    repairs("gfx700", text, prune=True)
