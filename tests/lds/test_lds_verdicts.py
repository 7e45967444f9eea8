"""Verdicts on small kernels. Expected values are model-labelled."""

import pytest
from lds_support import (
    AGAIN,
    BARRIER,
    BELOW,
    COPY,
    LEAVING,
    LOADED,
    LOOP,
    READ,
    RING,
    START,
    SYNC,
    USE,
    WAIT,
    WRITE,
    judged,
    kernel,
    with_waits,
)
from support import needs

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.lds.handovers import accesses_beyond, handovers

RARE = f"{WRITE}s_cmpk_eq_i32 s4, 777|s_cbranch_scc1 .La|{SYNC}.La:|{READ}{USE}"
SECOND_WAVE = "s_cmp_eq_u32 s6, {}|s_cbranch_scc1 .Lskip{}|s_barrier|.Lskip{}:|"


def staggered(body):
    return SECOND_WAVE.format(0, 1, 1) + f".Lloop:|{body}{LOOP}" + SECOND_WAVE.format(256, 2, 2)


def outcome(body, mcpu="gfx942", **options):
    _, verdict = judged(kernel(START + body, **options), mcpu)
    return " ".join(f"{race.code} {race.kind}" for race in verdict.races) or verdict.status


CASES = {
    "a wait and a barrier": (WRITE + SYNC + READ + USE, "proved"),
    "no wait": (WRITE + BARRIER + READ + USE, "lds-race RAW"),
    "a wait behind the barrier": (WRITE + BARRIER + WAIT + READ + USE, "lds-race RAW"),
    "no barrier": (WRITE + WAIT + READ + USE, "missing-barrier RAW"),
    "a read in flight": (READ + BARRIER + WRITE + WAIT + USE, "lds-race WAR"),
    "a later barrier retires it": (WRITE + BARRIER + SYNC + READ + USE, "proved"),
    "its own bytes": (WRITE + "ds_read_b32 v3, v1|" + USE, "proved"),
    "its own copy": (COPY + "ds_read_b32 v3, v1|" + USE, "lds-race RAW"),
    "a copy over its own read": ("ds_read_b32 v3, v1|" + COPY + USE, "lds-race WAR"),
    "repeated data": (WRITE + "ds_write_b32 v2, v0|" + SYNC + READ + USE, "proved"),
    "a stale copy lands late": (COPY + BARRIER + "ds_write_b32 v2, v0|", "lds-race WAW"),
    "two atomics": ("ds_add_u32 v1, v0|ds_add_u32 v2, v0|", "proved"),
    "an atomic and a read": ("ds_add_u32 v1, v0|" + READ + USE, "missing-barrier RAW"),
    "an unused read": (READ + WRITE, "proved"),
    "a prefetch past the last trip": (f"{READ}.Lloop:|{WAIT}{USE}{BARRIER}{READ}{LOOP}{WRITE}", "proved"),
    "a used prefetch": (f"{READ}.Lloop:|{WAIT}{USE}{BARRIER}{READ}{LOOP}{WRITE}{USE}", "missing-barrier WAR"),
    "one buffer": (f".Lloop:|{WRITE}{SYNC}{READ}{WAIT}{USE}{BARRIER}{LOOP}", "proved"),
    "one buffer, one barrier": (f".Lloop:|{WRITE}{SYNC}{READ}{WAIT}{USE}{LOOP}", "missing-barrier WAR"),
    "two buffers": (
        f".Lloop:|{WRITE}{SYNC}{READ}{WAIT}{USE}v_xor_b32 v1, 0x200, v1|v_xor_b32 v2, 0x200, v2|{LOOP}",
        "proved",
    ),
    "a ring": (RING.format("s_waitcnt vmcnt(1)|"), "proved"),
    "a ring one short": (RING.format("s_waitcnt vmcnt(2)|"), "lds-race RAW"),
    "a barrier behind": (staggered(WRITE + SYNC + BARRIER + READ + WAIT + USE + BARRIER * 2), "proved"),
    "too close behind": (staggered(WRITE + SYNC + READ + WAIT + USE + BARRIER * 3), "missing-barrier RAW"),
    "after a long loop": (f"{WRITE}.Lloop:|{AGAIN.format(1000)}{WAIT}{READ}{USE}", "missing-barrier RAW"),
    "addresses that never repeat": (f".Lloop:|{WRITE}{SYNC}v_add_u32 v1, 0x200, v1|{LOOP}", "bounded"),
    "one test made twice": (
        f"s_cmp_gt_i32 s4, 5|s_cbranch_scc1 .La|{WRITE}.La:|"
        f"s_cmp_lt_i32 s4, 9|s_cbranch_scc1 .Lb|{READ}{USE}.Lb:|",
        "proved",
    ),
    "only for one argument": (
        RARE,
        "missing-barrier RAW",
    ),
    "an argument that is ruled out": (
        f"; gcnasm-wait: assume s4 < 100|{RARE}",
        "proved",
    ),
    "an argument that is not ruled out": (
        f"; gcnasm-wait: assume s4 > 700|{RARE}",
        "missing-barrier RAW",
    ),
    "a branch that is never taken": (
        f"{WRITE}s_cmpk_eq_i32 s4, 777|s_cbranch_scc1 .La ; gcnasm-wait: never-taken|{SYNC}.La:|{READ}{USE}",
        "proved",
    ),
    "a loop that is said to run once": (
        f"; gcnasm-wait: assume s4 <= 1|.Lloop:|{WRITE}{SYNC}{READ}{WAIT}{USE}{LOOP}",
        "proved",
    ),
    "a comment that the code contradicts": (
        f"; gcnasm-wait: assume s7 == 5|{WRITE}{READ}{USE}",
        "missing-barrier RAW",
    ),
    "masked by an argument": (
        BELOW.format("v_lshlrev_b32 v5, 2, v0|ds_write_b32 v5, v0|") + SYNC + READ + USE,
        "proved",
    ),
    "a mask makes no finding": (BELOW.format(WRITE) + READ + USE, "unchecked"),
    "a race after a mask": (BELOW.format(USE) + WRITE + READ + USE, "missing-barrier RAW"),
    "a race after lanes have left a loop": (LEAVING + WRITE + READ + USE, "missing-barrier RAW"),
    "a barrier under a mask": (BELOW.format(BARRIER) + WRITE + SYNC + READ + USE, "unchecked"),
    "a mask of all lanes or none": (
        "v_mov_b32 v5, s4|v_cmpx_gt_u32 vcc, 9, v5|v_add_u32 v5, 1, v5|s_mov_b64 exec, -1|"
        f"v_readfirstlane_b32 s4, v5|.Lloop:|{WRITE}{SYNC}{READ}{WAIT}{USE}{BARRIER}{LOOP}",
        "proved",
    ),
    "a float in an integer compare": (
        f"s_cmp_eq_u32 s4, 1.0|s_cbranch_scc1 .La|{WRITE}{SYNC}{READ}{USE}.La:|{WAIT}{BARRIER}{WRITE}",
        "proved",
    ),
    "a table": (LOADED + WRITE + SYNC + READ + USE, "proved"),
    "an address makes no finding": (LOADED + WRITE + READ + USE, "unchecked"),
    "a stale value is not kept": (
        "ds_write_b32 v1, v0|v_add_f32 v1, v7, v7|s_mov_b64 exec, 1|v_lshlrev_b32 v1, 2, v0|"
        "s_not_b64 exec, exec|ds_read_b32 v3, v1|" + USE,
        "unchecked",
    ),
    "a flag": (
        f"{WRITE}v_mov_b32 v2, 0|.Lloop:|{READ}{WAIT}"
        "v_readfirstlane_b32 s8, v3|s_cmp_eq_u32 s8, 0|s_cbranch_scc1 .Lloop|",
        "unchecked",
    ),
    "flat may reach LDS": (
        "s_mov_b64 s[8:9], src_shared_base|flat_load_dword v3, v[6:7]|" + WRITE + USE,
        "unchecked",
    ),
    "flat from an argument": ("flat_load_dword v3, v[6:7]|" + WRITE + USE, "proved"),
    "a skipped load has no age": (
        COPY
        + "s_setvskip s4, 0|global_load_dword v9, v1, s[2:3]|s_setvskip 0, 0|s_waitcnt vmcnt(1)|"
        + BARRIER
        + READ
        + USE,
        "lds-race RAW",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    assert outcome(CASES[name][0]) == CASES[name][1]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("write drain signal wait read", "proved"),
        ("write signal drain wait read", "lds-race RAW"),
        ("signal write drain wait read", "missing-barrier RAW"),
        ("write drain signal read wait", "missing-barrier RAW"),
        ("write drain named read", "unchecked"),
        ("write drain wait read", "unchecked"),
    ],
)
def test_split_barriers(order, expected):
    lines = {"write": WRITE, "read": READ + USE, "drain": "s_wait_dscnt 0|", "signal": "s_barrier_signal -1|"}
    lines |= {"wait": "s_barrier_wait -1|", "named": "s_barrier_signal 1|s_barrier_wait 1|"}
    body = "v_lshlrev_b32 v1, 2, v0|v_xor_b32 v2, 0x100, v1|" + "".join(map(lines.get, order.split()))
    _, verdict = judged(kernel(body), "gfx1250")
    assert (" ".join(f"{race.code} {race.kind}" for race in verdict.races) or verdict.status) == expected


@pytest.mark.parametrize(("mode", "expected"), [(0, "proved"), (1, "lds-race RAW")])
def test_on_one_compute_unit_reading_the_sources_is_enough(mode, expected):
    body = WRITE + "s_waitcnt_depctr 0xffe3|" + BARRIER + READ + USE
    assert outcome(body, "gfx1030", settings=[f"workgroup_processor_mode {mode}"]) == expected


def test_an_operand_that_reads_lds_stops_a_proof():
    assert outcome(WRITE + "s_mov_b32 m0, 0|v_mov_b32 v3, src_lds_direct|" + USE, "gfx900") == "unchecked"


def test_the_shape_of_the_workgroup():
    body, with_y = WRITE + READ + USE, ["system_vgpr_workitem_id 1"]
    assert outcome(body, size=64) == "proved"
    assert outcome(body, size=1024) == outcome(body, settings=with_y) == "unchecked"
    assert judged(kernel(START + body, 1024), workgroup_size=(128,))[1].status == "racy"
    only_x = kernel("v_and_b32 v0, 0x3ff, v0|" + START + body, settings=with_y)
    assert judged(only_x)[1].status == "racy"


@pytest.mark.parametrize(
    ("masking", "status"),
    [
        ("v_mov_b32 v5, 0|v_bitop3_b32 v0, v5, v0, 63 bitop3:0x78", "proved"),
        ("v_mov_b32 v5, 0|v_bitop3_b32 v0, v5, v0, 63 bitop3:0x96", "unchecked"),
        ("s_movk_i32 s9, 0x3ff|v_and_or_b32 v0, v0, s9, 0", "proved"),
        ("s_movk_i32 s9, 0x3ff|v_bfi_b32 v0, s9, v0, 0", "proved"),
        ("s_movk_i32 s9, 0x3ff|v_bfi_b32 v0, s9, 0, v0", "unchecked"),
        ("s_movk_i32 s9, 0x7ff|v_and_or_b32 v0, v0, s9, 0", "unchecked"),
        ("s_movk_i32 s9, 0x3ff|s_add_u32 s9, s9, s2|v_and_or_b32 v0, v0, s9, 0", "unchecked"),
    ],
)
def test_any_bitwise_instruction_may_mask_y_and_z_off(masking, status):
    text = kernel(f"{masking}|{START}{WRITE}{SYNC}{READ}{USE}", settings=["system_vgpr_workitem_id 2"])
    assert judged(text, "gfx950")[1].status == status


@pytest.mark.parametrize(
    ("rest", "status", "is_explored"),
    [
        ("ds_read_b32 v3, v1|" + USE, "unchecked", False),
        ("ds_add_u32 v1, v0|", "unchecked", False),
        (WRITE, "proved", False),
        (BARRIER + WRITE, "unchecked", True),
        (COPY, "unchecked", True),
    ],
)
def test_addresses_that_are_all_arguments_are_explored_only_for_an_order(rest, status, is_explored):
    pointer = ".args: [{.offset: 0, .size: 4, .value_kind: dynamic_shared_pointer}], .name"
    body = START + "v_add_u32 v1, s4, v1|" + WRITE + rest
    _, verdict = judged(kernel(body).replace(".name", pointer))
    assert (verdict.status, verdict.graph is not None) == (status, is_explored)


@needs("llvm-mc")
@pytest.mark.parametrize(("bit", "expected"), [(1, "proved"), (0, "missing-barrier RAW")])
def test_a_subroutine_that_returns_to_its_branch_has_cleared_scc(bit, expected):
    """The subroutine is entered if SCC is `bit`. If it were entered twice, it would jump the barrier."""
    body = f"""{WRITE}{WAIT}s_bitcmp1_b32 s4, 0|s_getpc_b64 s[8:9]|s_nop 0|s_nop 0|s_cbranch_scc{bit} .Lsub
        s_barrier|{READ}{WAIT}{USE}s_endpgm
        .Lsub:|s_add_u32 s8, s8, 8|s_addc_u32 s9, s9, 0|s_setpc_b64 s[8:9]"""
    assert outcome(body) == expected


@pytest.mark.parametrize(
    ("base", "fixed_size", "status"),
    [(0x14000, 0, "racy"), (0x14000, 512, "proved"), (0xF00000, 0, "proved")],
)
def test_a_dynamic_layout_that_does_not_fit_is_judged_as_it_stands(base, fixed_size, status):
    body = f"{START}v_add_u32 v1, {base}, v1|v_add_u32 v2, {base}, v2|{WRITE}{BARRIER}{READ}{WAIT}{USE}"
    assert judged(kernel(body, settings=[f"group_segment_fixed_size {fixed_size}"]))[1].status == status


def test_a_race_has_a_witness():
    function, verdict = judged(kernel(START + CASES["only for one argument"][0]))
    [race] = verdict.races
    assert [function.code[side.position].opcode.name for side in (race.first, race.second)] == [
        "ds_write_b32",
        "ds_read_b32",
    ]
    assert (race.first.wave, race.second.wave, race.addresses, race.inputs[0]) == (0, 1, range(256), 777)


def test_the_weakest_wait_for_an_earlier_trip():
    text = kernel(START + RING.format(""))
    function, verdict = judged(text)
    [race] = verdict.races
    [(position, counts)] = race.waits.items()
    assert (function.code[position].opcode.name, counts) == ("s_barrier", {q.LOAD: 1})
    assert judged(with_waits(text, function, race.waits))[1].status == "proved"


def test_what_each_barrier_hands_over():
    function, verdict = judged(kernel(START + WRITE + SYNC + READ + WAIT + USE + BARRIER))
    first, second = handovers(verdict.graph).values()
    assert [(function.code[a].opcode.name, function.code[b].opcode.name, c) for a, b, c in first] == [
        ("ds_write_b32", "ds_read_b32", False)
    ]
    assert second == accesses_beyond(verdict.graph, 512) == []
    assert accesses_beyond(verdict.graph, 511)


def test_many_independent_branches_stay_cheap():
    tests = [
        f"s_bitcmp1_b32 s4, {n}|s_cbranch_scc0 .L{n}|s_add_i32 s7, s7, {1 << n}|{WRITE}.L{n}:|"
        for n in range(30)
    ]
    _, verdict = judged(
        kernel(START + "".join(tests) + f"s_cmp_eq_u32 s7, 3|s_cbranch_scc1 .Le|{SYNC}{READ}{USE}.Le:")
    )
    assert verdict.status == "proved"
    assert len(verdict.graph.runner.stretches) < 3000
