"""Subroutines are analysed as part of each caller; callables rely on the calling convention."""

import pytest
from control_support import DRAIN, LOAD, OTHER, USE, expect, lines, repaired

CALL = "s_call_b64 s[4:5], sub"
RETURN = "s_setpc_b64 s[4:5]"
SWAP = lines(
    "s_getpc_b64 s[6:7]", "here:", "s_add_u32 s6, s6, sub-here", "s_addc_u32 s7, s7, 0",
    "s_swappc_b64 s[4:5], s[6:7]",
)  # fmt: skip
FAR_CALL = lines(
    "s_getpc_b64 s[6:7]", "s_add_u32 s6, s6, f@rel32@lo+4", "s_addc_u32 s7, s7, f@rel32@hi+12",
    "s_swappc_b64 s[30:31], s[6:7]",
)  # fmt: skip


def function(name, *body):
    return lines(f".type {name},@function", f"{name}:", *body)


@pytest.mark.parametrize("call", [CALL, SWAP])
def test_load_outlives_the_subroutine_that_issued_it(call):
    expect(lines("k:", call, USE + " ; !", "s_endpgm", "sub:", LOAD, RETURN))


@pytest.mark.parametrize("call", [CALL, SWAP])
def test_wait_in_a_subroutine_serves_its_caller(call):
    expect(lines("k:", LOAD, call, USE, "s_endpgm", "sub:", "s_waitcnt vmcnt(0)", RETURN))


def test_each_of_many_callers_keeps_its_own_state():
    callers = [
        lines(f"global_load_dword v{10 + n % 200}, v0, s[0:1]", CALL, f"v_mov_b32 v3, v{10 + (n + 1) % 200}")
        + lines("s_waitcnt vmcnt(1)", f"v_mov_b32 v3, v{10 + n % 200}")
        for n in range(900)
    ]
    expect(lines("k:", *callers, LOAD, CALL, USE + " ; !", "s_endpgm", "sub:", OTHER, RETURN))


def test_shared_line_gets_the_strongest_wait_of_its_callers():
    text = lines("k:", LOAD, OTHER, OTHER, CALL, LOAD, OTHER, CALL, "s_endpgm", "sub:", USE, RETURN)
    assert repaired(text) == text.replace(USE, "s_waitcnt vmcnt(1)\n" + USE)


def test_nested_calls_count_the_loads_of_every_level():
    inner = lines("sub:", OTHER, "s_call_b64 s[8:9], inner", RETURN, "inner:", OTHER, "s_setpc_b64 s[8:9]")
    text = lines("k:", LOAD, CALL, USE, "s_endpgm", inner)
    assert repaired(text) == text.replace(USE, "s_waitcnt vmcnt(2)\n" + USE)


def test_link_saved_in_a_lane_still_returns():
    body = ("v_writelane_b32 v20, s4, 0", "s_mov_b32 s4, 0", LOAD, "v_readlane_b32 s4, v20, 0", RETURN)
    expect(lines("k:", CALL, USE + " ; !", "s_endpgm", "sub:", *body))


def test_recursion_is_refused():
    expect(lines("k:", CALL, "s_endpgm", "sub:", "s_cbranch_scc0 out", CALL + " ; !limit", "out:", RETURN))


def test_call_to_one_of_two_routines_follows_both():
    choose = lines(
        "s_getpc_b64 s[6:7]", "here:", "s_cselect_b32 s8, one-here, two-here", "s_add_u32 s6, s6, s8",
        "s_addc_u32 s7, s7, 0", "s_swappc_b64 s[4:5], s[6:7]",
    )  # fmt: skip
    second = "ds_read_b32 v2, v0"
    uses = (USE + " ; !", "v_mov_b32 v9, v2 ; !")
    expect(lines("k:", choose, *uses, "s_endpgm", "one:", LOAD, RETURN, "two:", second, RETURN))


def test_coroutines_hand_their_loads_to_each_other():
    swap = "s_swappc_b64 s[4:5], s[4:5]"
    other = lines("sub:", LOAD, swap, "v_mov_b32 v9, v3 ; !", "s_endpgm")
    expect(lines("k:", CALL, USE + " ; !", "ds_read_b32 v3, v0", swap, other))


def test_call_to_a_callable_counts_as_a_drain():
    callee = function("f", DRAIN, "s_setpc_b64 s[30:31]")
    assert expect(lines("k:", LOAD, FAR_CALL, USE, "s_endpgm", callee)).analysed == ["k", "f"]


@pytest.mark.parametrize("call", [FAR_CALL, "s_swappc_b64 s[30:31], s[8:9]"])
def test_call_out_of_the_file_counts_as_a_drain(call):
    expect(lines("k:", LOAD, call, USE, "s_endpgm"))


def test_unknown_call_is_refused_if_it_may_lead_to_code_nearby():
    call = "s_swappc_b64 s[4:5], s[8:9] ; !unresolved-jump"
    expect(lines("k:", LOAD, call, USE, "s_endpgm", "v_mov_b32 v3, 0", RETURN))


def test_call_through_a_table_of_unknown_index_is_refused():
    call = "s_swappc_b64 s[30:31], s[6:7] ; !unresolved-jump"
    expect(lines("k:", LOAD, "s_getpc_b64 s[6:7]", "s_add_u32 s6, s6, s20", call, USE, "s_endpgm"))


def test_callable_drains_on_entry_and_before_it_returns():
    expect(function("f", "v_mov_b32 v3, 0 ; !", LOAD, "s_setpc_b64 s[30:31] ; !"))


def test_tail_call_needs_no_drain():
    tail = FAR_CALL.replace("s_swappc_b64 s[30:31],", "s_setpc_b64")
    expect(function("g", "v_mov_b32 v3, 0 ; !", LOAD, tail))


def test_supposed_tail_call_beside_unreached_code_is_refused():
    expect(function("f", DRAIN, LOAD, "s_setpc_b64 s[8:9] ; !unresolved-jump", "case:", USE, "s_endpgm"))


def test_function_that_never_returns_starts_with_nothing_pending():
    expect(function("shader", USE, "s_endpgm"))


def test_kernel_cannot_return():
    descriptor = lines(".rodata", ".amdhsa_kernel k", ".end_amdhsa_kernel")
    expect(function("k", "s_setpc_b64 s[30:31] ; !unresolved-jump") + descriptor)


def test_return_from_an_undeclared_function_says_what_to_declare():
    result = expect(lines("f:", DRAIN, "s_setpc_b64 s[30:31] ; !unresolved-jump"))
    assert ".type f,@function" in result.findings[0].message


def test_other_functions_are_done_when_one_is_refused():
    bad = lines(".globl bad", "bad:", "s_setpc_b64 s[8:9] ; !unresolved-jump")
    result = expect(bad + lines(".globl good", "good:", LOAD, USE + " ; !", "s_endpgm"))
    assert (result.analysed, result.not_analysed) == (["good"], ["bad"])


def test_bare_fragment_needs_no_label_and_no_end():
    assert repaired(lines(LOAD, USE)) == lines(LOAD, "s_waitcnt vmcnt(0)", USE)
