"""`--rebuild` recomputes the waits for registers, and keeps every other kind."""

import pytest
from core_support import repairs

import gcnasm_wait
from gcnasm_wait import fix


def test_register_waits_are_loosened_moved_and_dropped():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v0, s[2:3]
- s_waitcnt vmcnt(0) lgkmcnt(0)
  v_mov_b32 v3, 0
+ s_waitcnt vmcnt(1)
  v_add_f32 v3, v3, v1
- s_waitcnt vmcnt(0) lgkmcnt(0)
+ s_waitcnt vmcnt(0)
  v_add_f32 v3, v3, v2
- s_waitcnt vmcnt(0)
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


def test_exact_wait_keeps_its_spelling():
    text = """
k:
  ds_read_b32 v1, v0
  s_waitcnt 0xc07f ; the tile
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


@pytest.mark.parametrize(
    "point",
    [
        "s_barrier",
        "global_atomic_add v0, v3, s[2:3]",
        "ds_add_u32 v0, v3",
        "buffer_wbinvl1_vol",
        "s_dcache_inv",
        "global_load_dword v4, v0, s[2:3] glc",
        "s_sendmsg sendmsg(MSG_INTERRUPT)",
        "s_swappc_b64 s[30:31], s[4:5]",
        "buffer_load_dword v0, s[4:7], 0 offen lds",
    ],
)
def test_what_was_retired_at_an_ordering_point_stays_retired_there(point):
    text = f"""
k:
  global_store_dword v0, v1, s[0:1]
- s_waitcnt vmcnt(0)
  global_load_dword v2, v0, s[0:1]
+ s_waitcnt vmcnt(1)
  {point}
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


@pytest.mark.parametrize(
    ("mcpu", "before", "wait", "after"),
    [
        ("gfx1030", "global_store_dword v0, v1, s[0:1]", "s_waitcnt_vscnt null, 0x0", "s_mov_b32 s9, 0"),
        ("gfx1200", "global_store_b32 v0, v1, s[0:1]", "s_wait_storecnt_dscnt 0x0", "s_mov_b32 s9, 0"),
        ("gfx1250", "tensor_load_to_lds s[0:3], s[4:11]", "s_wait_tensorcnt 0x0", "s_mov_b32 s19, 0"),
        ("gfx900", "global_load_dword v1, v0, s[0:1] glc", "s_waitcnt vmcnt(0)", "s_mov_b32 s9, 0"),
        ("gfx900", "s_barrier", "s_waitcnt vmcnt(0)", "s_mov_b32 s9, 0"),
        ("gfx900", "s_mov_b32 s9, 0", "s_waitcnt vmcnt(0)", "buffer_wbinvl1_vol"),
        ("gfx900", "s_mov_b32 s9, 0", "s_waitcnt lgkmcnt(0)", "s_memtime s[10:11]"),
        ("gfx900", "; wait_asyncmark(0)", "s_waitcnt vmcnt(0)", "s_mov_b32 s9, 0"),
        ("gfx900", ";;#ASMSTART", "s_waitcnt vmcnt(0)", ";;#ASMEND"),
        ("gfx900", "s_mov_b32 s9, 0", "s_waitcnt vmcnt(0) ; gcnasm-wait: keep", "s_mov_b32 s9, 1"),
        ("gfx1100", "v_mov_b32 v1, 0", "s_waitcnt_depctr 0xfff", "s_mov_b32 s9, 0"),
        ("gfx1010", "s_load_dword s4, s[0:1], 0x0", "s_waitcnt lgkmcnt(0)", "v_readfirstlane_b32 s0, v0"),
        ("gfx1030", "global_atomic_fmax v0, v1, s[0:1]", "s_waitcnt lgkmcnt(0)", "s_denorm_mode 15"),
        ("gfx803", "flat_load_dword v2, v[0:1]", "s_waitcnt vmcnt(0) lgkmcnt(0)", "v_mov_b32 v3, v2"),
    ],
)
def test_wait_that_is_not_for_a_register_stays(mcpu, before, wait, after):
    repairs(mcpu, f"k:\n  s_mov_b32 s20, 0\n  {before}\n  {wait}\n  {after}\n  s_endpgm\n", rebuild=True)


def test_flat_wait_is_loosened_once_flat_is_declared_global():
    text = """
k:
  flat_load_dword v2, v[0:1]
- s_waitcnt vmcnt(0) lgkmcnt(0)
+ s_waitcnt vmcnt(0)
  v_mov_b32 v3, v2
  s_endpgm
"""
    repairs("gfx803", text, rebuild=True, flat="global")


def test_drains_of_a_callable_stay():
    text = """
.type f,@function
f:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  ds_read_b32 v0, v0
  s_waitcnt vmcnt(0) lgkmcnt(0)
  s_setpc_b64 s[30:31]
"""
    repairs("gfx900", text, rebuild=True)


def test_unmarked_copy_stays_retired_at_the_lds_access():
    text = """
k:
  buffer_load_dword v0, s[4:7], 0 offen lds
- s_waitcnt vmcnt(0)
  global_load_dword v2, v0, s[0:1]
+ s_waitcnt vmcnt(1)
  ds_read_b32 v1, v0
  s_endpgm
"""
    repairs("gfx950", text, rebuild=True)


def test_wait_that_was_a_wait_state_becomes_a_nop():
    text = """
k:
  v_readfirstlane_b32 s4, v0
- s_waitcnt lgkmcnt(0)
+ s_nop 0
  s_nop 3
  buffer_load_dword v1, off, s[0:3], s4
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


def test_hoisted_wait_is_not_pulled_back_to_an_ordering_point_in_the_loop():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
.Lloop:
  s_barrier
  ds_write_b32 v0, v1
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


def test_wait_put_on_an_edge_is_settled_in_one_run():
    text = """
k:
  buffer_atomic_add v2, v0, s[20:23], 0 offen glc
  ds_read_b32 v6, v0
  s_branch .Ljoin
.Lother:
  buffer_load_dword v3, v1, s[20:23], 0 offen
.Ljoin:
  ds_add_u32 v0, v4
  v_mov_b32 v2, s8
  s_barrier
  s_endpgm
"""
    once = fix(text, mcpu="gfx600", rebuild=True)
    assert once.ok and once.changed
    assert fix(once.text, mcpu="gfx600", rebuild=True).text == once.text


def test_wait_that_an_ignored_consumer_relies_on_stays():
    text = """
k:
  ds_read_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  global_load_dword v3, v0, s[0:1]
- s_waitcnt vmcnt(0)
  v_mov_b32 v2, v1 ; gcnasm-wait: ignore[missing-wait]
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


def test_inline_assembly_that_opens_a_function_keeps_its_waits():
    text = """
k:
  ;;#ASMSTART
.Lspin:
  ds_read_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  ;;#ASMEND
  s_endpgm
"""
    repairs("gfx900", text, rebuild=True)


def test_a_wait_between_a_hazard_and_its_cure_is_still_rebuilt():
    lines = [
        "s_load_dword s4, s[0:1], 0",
        "buffer_load_dword v1, off, s[8:11], 0",
        "buffer_load_dword v2, off, s[8:11], 0 offset:4",
        "s_waitcnt lgkmcnt(0)",  # without it, the load could corrupt vccz
        "v_cmp_eq_u32 vcc, s4, v0",
        "s_waitcnt vmcnt({})",
        "v_mov_b32 v3, v1",
        "s_cbranch_vccz .Lend",
        ".Lend:",
        "s_endpgm\n",
    ]
    text = "\n".join(lines)
    assert gcnasm_wait.fix(text.format(0), mcpu="gfx600", rebuild=True).text == text.format(1)
