"""The stall estimate. Expected cycles are worked out from the table, and are model-labelled."""

import random
from collections import UserDict

import pytest
from explain_support import EXAMPLE, explain, run, waits_by_line

from gcnasm_wait.encodings.counters import LDS, LOAD
from gcnasm_wait.encodings.families import FAMILIES
from gcnasm_wait.encodings.mnemonics import Mnemonics
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.encodings.timing import TIMINGS, lane_bytes
from gcnasm_wait.explain.timing_wording import estimate_sentence
from gcnasm_wait.waits.stalls import TRIPS, estimate_stalls

MI300 = TIMINGS["gfx942"]
LOAD_V1 = "global_load_dword v1, v0, s[0:1]\n"
LOAD_V2 = "global_load_dword v2, v0, s[0:1]\n"
WORK = "v_mov_b32 v9, v8\n"
MFMA = "v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[6:7], a[0:15]\n"


def stalls(text, mcpu="gfx942"):
    waits = waits_by_line(explain(f"k:\n{text}s_endpgm\n", mcpu))
    return [wait.stall for wait in waits.values() if wait.stall]


def loop(body, label="L"):
    return f"{label}:\n{body}s_cbranch_execnz {label}\n"


def function_of(text, mcpu="gfx942"):
    return explain(f"k:\n{text}s_endpgm\n", mcpu).functions[0]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_every_family_has_its_times(family):
    timing = TIMINGS[family.name]
    assert all(value > 0 for name, value in timing._asdict().items() if name != "wmma")
    names = Mnemonics(Target(next(iter(family.processors)))).names()
    assert bool(timing.wmma) == any(name.startswith("v_wmma") for name in names)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *[("ds_read_b128", 16), ("ds_read2st64_b64", 16), ("ds_load_2addr_b32", 8), ("ds_read_u8", 4)],
        *[("global_load_dwordx3", 12), ("buffer_load_format_xy", 8), ("ds_read_b64_tr_b16", 8)],
        *[("global_load_ubyte", 4), ("ds_load_tr16_b128", 16), ("global_atomic_add_f64", 8)],
    ],
)
def test_bytes_of_an_access(name, size):
    assert lane_bytes(name) == size


def test_work_between_load_and_wait_hides_latency():
    for work in 0, 10, 300:
        (stall,) = stalls(f"{LOAD_V1}{WORK * work}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n")
        assert (stall.cycles, stall.distance) == (max(MI300.memory - 4 * work, 4), work + 1)


def test_a_wait_that_is_met_stalls_for_its_own_issue():
    (stall,) = stalls(f"{LOAD_V1}{WORK * 300}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n")
    assert not stall.is_held
    assert estimate_sentence(stall).startswith("estimated stall: only its own issue, 4 cycles")


def test_needless_waits_do_not_shorten_a_loops_stall():
    def time(needless):
        body = LOAD_V1 + "s_waitcnt lgkmcnt(0)\n" * needless + "s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n"
        return estimate_stalls(function_of(loop(body))).loops[0].time

    assert time(0) == time(10)


def test_mfma_passes_hide_latency():
    (stall,) = stalls(f"{LOAD_V1}{MFMA * 11}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n")
    assert stall.cycles == MI300.memory - 10 * 8 * 4 - 4


def test_scalar_load_outlasts_a_younger_lds_read():
    (stall,) = stalls("s_load_dword s4, s[0:1], 0\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n")
    assert (stall.cycles, stall.distance) == (MI300.scalar - 4, 2)


def test_prefetch_is_seen_across_the_back_edge():
    (stall,) = stalls(LOAD_V1 + loop(f"s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n{LOAD_V1}{WORK * 50}"))
    assert (stall.first, stall.cycles, stall.distance) == (MI300.memory, MI300.memory - 4 * 51, 52)


def test_wait_for_a_load_ahead_of_the_loop_stalls_once():
    (stall,) = stalls(LOAD_V1 + loop("s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n"))
    assert (stall.first, stall.cycles, stall.rank) == (MI300.memory, 4, 1)
    assert stall.is_held_only_at_first


def test_short_stall_in_a_loop_outranks_a_longer_one_outside():
    inner = loop("ds_read_b32 v2, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v2\n")
    outside, inside = stalls(f"{LOAD_V1}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n{inner}")
    assert inside.cycles < outside.cycles < TRIPS * inside.cycles
    assert (inside.rank, outside.rank) == (1, 2)


@pytest.mark.parametrize("work", [0, 20])
def test_saving_is_only_the_work_that_comes_to_overlap(work):
    first = f"{LOAD_V1}{WORK * 100}{LOAD_V2}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n"
    over_strong, _ = stalls(f"{first}{WORK * work}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v2\n")
    assert over_strong.saving == 4 * (work + 2)


def test_share_is_of_one_path_and_not_of_all():
    side = f"{LOAD_V1}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\n"
    first, second = stalls(f"s_cbranch_execz B\n{side}s_endpgm\nB:\n{side}")
    assert first.share == second.share > 0.95


def test_missing_wait_is_estimated_as_made():
    (stall,) = stalls(f"{LOAD_V1}v_mov_b32 v3, v1\n")
    assert stall.cycles == MI300.memory


@pytest.mark.parametrize(
    ("mcpu", "matrix", "cycles"),
    [("gfx942", MFMA, 32), ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]\n", 32)],
)
def test_loop_of_matrix_instructions_is_bound_by_them(mcpu, matrix, cycles):
    (found,) = estimate_stalls(function_of(loop(matrix * 4), mcpu)).loops
    assert found.time == (4 * cycles, 0, 4 * cycles)


def test_outer_loop_includes_one_trip_of_the_inner():
    found = estimate_stalls(function_of(loop(WORK + loop(WORK * 2, "I") + WORK))).loops
    assert [(each.time.cycles, each.trips) for each in found] == [(24, TRIPS), (12, TRIPS**2)]


def test_other_counts_cost_what_the_edited_code_does():
    body = "ds_read_b32 v1, v0\nds_read_b32 v2, v0\n{}v_mov_b32 v3, v1\n" + WORK * 4 + "{}v_mov_b32 v3, v2\n"
    ladder = estimate_stalls(
        function_of(loop(body.format("s_waitcnt lgkmcnt(1)\n", "s_waitcnt lgkmcnt(0)\n")))
    )
    (folded,) = estimate_stalls(function_of(loop(body.format("s_waitcnt lgkmcnt(0)\n", "")))).loops
    change = {2: {LDS: 0}, 8: {}}
    assert estimate_stalls(ladder.function, change).loops[0].time == folded.time
    assert ladder.extra_cycles(change) == folded.time.cycles - ladder.loops[0].time.cycles != 0
    assert ladder.extra_cycles({2: {LDS: 1, LOAD: 0}}) == 0


@pytest.mark.parametrize("seed", range(20))
def test_a_replay_that_ends_early_gives_what_the_whole_code_does(seed):
    waits = [f"s_waitcnt {name}({count})\n" for name in ("vmcnt", "lgkmcnt") for count in (0, 1, 3)]
    others = [LOAD_V1, "ds_read_b128 v[12:15], v0\n", "s_load_dword s4, s[0:1], 0\n", WORK * 9, MFMA]
    function = function_of("".join(random.Random(seed).choices(waits + others * 2, k=60)))
    estimate = estimate_stalls(function)
    for position in estimate.waits:
        for change in {position: {}}, {position: {LDS: 0, LOAD: 0}}:
            assert estimate.extra_cycles(change) == estimate_stalls(function, change).cycles - estimate.cycles


def test_a_saving_is_followed_only_until_the_clocks_are_in_step():
    passed = []

    class Watched(UserDict):
        def get(self, position, default=None):
            passed.append(position)
            return default

    estimate = estimate_stalls(function_of(f"{LOAD_V1}s_waitcnt vmcnt(0)\n" * 200))
    assert estimate.extra_cycles({1: {}}, Watched()) < 0
    assert passed == [1, 2, 3]


def test_loop_with_two_entries_and_a_subroutine():
    text = (
        f"s_cbranch_execz B\nA:\n{LOAD_V1}B:\ns_call_b64 s[10:11], S\ns_cbranch_execnz A\ns_endpgm\n"
        "S:\ns_waitcnt vmcnt(0)\nv_mov_b32 v3, v1\ns_setpc_b64 s[10:11]\n"
    )
    (stall,) = stalls(text)
    assert stall.in_loop and stall.rank == 1


def test_command_ranks_waits_and_times_loops():
    out = run("explain", EXAMPLE)[1].replace(f"{EXAMPLE}:", "")
    table = out.partition("by estimated stall\n")[2].splitlines()
    assert table[0].split() == ["estimate", "share", "saving", "distance"]
    assert [row.split()[4] for row in table[1:-1]] == ["18:", "32:", "26:", "14:", "35:", "20:"]
    assert table[-1] == "18: note: this loop takes an estimated 878 cycles a trip, 92% in waits, 4% in MFMA"
