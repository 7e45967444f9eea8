"""Where a wait goes when only some of the paths to its consumer need it."""

from core_support import repairs


def test_wait_for_the_first_trip_goes_before_the_loop():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
+ s_waitcnt vmcnt(0)
.Lloop:
  v_add_f32 v2, v2, v1
  global_store_dword v0, v2, s[2:3]
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_for_the_first_trip_goes_before_the_outermost_loop():
    text = """
k:
  s_load_dword s8, s[0:1], 0x0
+ s_waitcnt lgkmcnt(0)
.Louter:
  v_mov_b32 v2, 0
.Linner:
  v_add_f32 v2, s8, v2
  ds_write_b32 v0, v2
  s_cbranch_scc1 .Linner
  s_cbranch_vccnz .Louter
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_before_a_guarded_loop_is_passed_only_by_those_who_enter():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  s_cbranch_scc0 .Lend
+ s_waitcnt vmcnt(0)
.Lloop:
  v_add_f32 v2, v2, v1
  global_store_dword v0, v2, s[2:3]
  s_cbranch_scc1 .Lloop
.Lend:
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_stays_in_a_loop_that_is_entered_by_a_taken_branch():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  s_cbranch_scc0 .Lloop
  s_endpgm
.Lloop:
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  global_store_dword v0, v2, s[2:3]
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_does_not_follow_a_branch_to_the_next_line():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  s_cbranch_scc0 .Lloop
.Lloop:
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  global_store_dword v0, v2, s[2:3]
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_that_later_trips_need_stays_in_the_loop():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
.Lloop:
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  global_load_dword v1, v0, s[0:1]
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_that_one_predecessor_needs_goes_on_its_edge():
    text = """
k:
  s_cbranch_scc0 .Lother
  global_load_dword v1, v0, s[0:1]
+ s_waitcnt vmcnt(0)
  s_branch .Ljoin
.Lother:
  global_load_dword v5, v0, s[2:3]
.Ljoin:
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_stays_at_a_join_where_the_other_path_has_nothing_to_lose():
    text = """
k:
  s_cbranch_scc0 .Ljoin
  global_load_dword v1, v0, s[0:1]
.Ljoin:
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_stays_at_the_join_when_no_block_can_hold_it():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
  s_cbranch_scc0 .Ljoin
  s_waitcnt vmcnt(0)
  global_load_dword v5, v0, s[2:3]
.Ljoin:
+ s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_that_is_already_in_the_loop_is_tightened_there():
    text = """
k:
  global_load_dword v1, v0, s[0:1]
.Lloop:
- s_waitcnt lgkmcnt(0)
+ s_waitcnt vmcnt(0) lgkmcnt(0)
  v_add_f32 v2, v2, v1
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    repairs("gfx900", text)
