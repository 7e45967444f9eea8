"""What is said of each kind of wait. `; <` marks the line in question."""

from fnmatch import fnmatchcase

import pytest
from explain_support import EXAMPLE, explain, line_of, waits_by_line

from gcnasm_wait.explain import wording
from gcnasm_wait.flow.loops import find_loops
from gcnasm_wait.waits.depths import depths

LOAD, STORE = "global_load_dword v1, v0, s[0:1]", "global_store_dword v0, v2, s[0:1]"
OTHER, USE = "global_load_dword v2, v0, s[0:1]", "v_mov_b32 v3, v1"
COPY = "global_load_lds_dword v0, s[0:1] | ; asyncmark"
MFMA = "v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v0, v[4:7]"
CALLABLE = ".type f,@function | f: | s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
SCALAR = "s_load_dword s4, s[2:3], 0x0"
DIRECT = "v_mov_b32 v1, 0 | v_mov_b32 v2, 0 | v_mov_b32 v3, 0 | lds_param_load v1, attr0.x"

CASES = [
    (
        "gfx942",
        f"{LOAD} | {OTHER} | s_waitcnt vmcnt(0) ; < | {USE} | {STORE}",
        "exact",
        "vmcnt for v2 v1, could be split",
    ),
    ("gfx942", f"{OTHER} | {LOAD} | s_waitcnt vmcnt(0) ; < | {USE} | {STORE}", "exact", "vmcnt for v1 v2"),
    ("gfx942", f"{LOAD} | {OTHER} | s_waitcnt vmcnt(1) ; < | {USE}", "exact", "vmcnt for v1"),
    (
        "gfx942",
        f"{LOAD} | {OTHER} | s_waitcnt 0xf70 ; < | {USE}",
        "over-strong",
        "vmcnt for v1, vmcnt(1) would do",
    ),
    ("gfx942", f"{LOAD} | s_waitcnt vmcnt(1) ; < | {USE}", "missing", "vmcnt for v1, needs vmcnt(0)"),
    ("gfx942", f"{LOAD} | {USE} ; <", "missing", "vmcnt for v1, needs vmcnt(0)"),
    ("gfx942", f"{LOAD} | s_waitcnt vmcnt(0) lgkmcnt(0) ; < | {USE}", "exact", "vmcnt for v1; lgkmcnt idle"),
    ("gfx942", f"{LOAD} | s_waitcnt vmcnt(0) ; <", "over-strong", "vmcnt not needed"),
    (
        "gfx942",
        f"{STORE} | s_waitcnt vmcnt(0) ; < | {LOAD}",
        "over-strong",
        "vmcnt not needed, kept: may be a fence",
    ),
    ("gfx942", f"{STORE} | s_waitcnt vmcnt(0) ; < gcnasm-wait: keep", "exact", "vmcnt kept: pinned"),
    (
        "gfx942",
        f"{STORE} | ;;#ASMSTART | s_waitcnt vmcnt(0) ; < | ;;#ASMEND",
        "exact",
        "vmcnt kept: inline asm",
    ),
    ("gfx942", f"{STORE} | s_waitcnt vmcnt(0) ; < | s_barrier", "exact", "vmcnt kept: s_barrier"),
    ("gfx942", f"{STORE} | s_waitcnt vmcnt(0) ; < | {USE} | s_barrier", "exact", "vmcnt kept: s_barrier"),
    (
        "gfx950",
        f"{COPY} | {COPY} | s_waitcnt vmcnt(1) ; < | ; wait_asyncmark(1) | {USE}",
        "exact",
        "vmcnt for async mark",
    ),
    (
        "gfx950",
        f"{COPY} | {COPY} | s_waitcnt vmcnt(0) ; < | ; wait_asyncmark(1) | {USE}",
        "exact",
        "vmcnt for async mark, kept: async mark",
    ),
    (
        "gfx942",
        f"{CALLABLE} ; < | s_setpc_b64 s[30:31]",
        "exact",
        "vmcnt for entry; expcnt for entry; lgkmcnt for entry",
    ),
    (
        "gfx942",
        f"{CALLABLE} | {LOAD} | s_waitcnt vmcnt(0) ; < | s_setpc_b64 s[30:31]",
        "exact",
        "vmcnt for return",
    ),
    ("gfx1030", f"{STORE} | s_waitcnt_vscnt null, 0 ; < | {USE}", "exact", "vscnt kept: fence"),
    ("gfx1030", f"{LOAD} | s_waitcnt_vmcnt null, 0 ; < | {USE}", "exact", "vmcnt for v1"),
    ("gfx1030", f"{LOAD} | s_waitcnt_vmcnt s4, 0 ; <", "idle", "kept: run-time count"),
    ("gfx803", "flat_load_dword v1, v[4:5] | s_waitcnt lgkmcnt(0) ; <", "exact", "lgkmcnt kept: flat"),
    (
        "gfx900",
        "exp param0 v1, off, off, off | s_waitcnt expcnt(0) ; < | v_mov_b32 v1, 0",
        "exact",
        "expcnt for v1",
    ),
    (
        "gfx1100",
        "lds_param_load v1, attr0.x wait_vdst:15 | lds_param_load v2, attr0.y wait_vdst:15"
        " | v_interp_p10_f32 v3, v1, v0, v1 wait_exp:0 ; <",
        "over-strong",
        "wait_exp for v1, wait_exp:1 would do",
    ),
    ("gfx1100", f"{DIRECT} wait_vdst:0 ; <", "over-strong", "wait_vdst for *, wait_vdst:2 would do"),
    (
        "gfx942",
        f"{MFMA} | s_nop 7 ; < | v_mov_b32 v1, v4",
        "over-strong",
        "s_nop for mfma*, s_nop 3 would do",
    ),
    ("gfx942", f"{MFMA} | s_nop 3 ; < | v_mov_b32 v1, v4", "exact", "s_nop for mfma*"),
    ("gfx942", f"{MFMA} | s_nop 1 ; < | v_mov_b32 v1, v4", "missing", "s_nop for mfma*; hazard: mfma*"),
    ("gfx942", f"{MFMA} | s_nop 3 ; < | v_mov_b32 v1, v0", "idle", "s_nop idle"),
    (
        "gfx942",
        f"{MFMA} | s_nop 2 | s_waitcnt vmcnt(0) ; < | v_mov_b32 v1, v4",
        "idle",
        "vmcnt idle; kept: mfma*",
    ),
    (
        "gfx1010",
        f"{SCALAR} | s_waitcnt lgkmcnt(0) ; < | v_readfirstlane_b32 s2, v0",
        "exact",
        "lgkmcnt for s*-*",
    ),
    ("gfx1010", f"{STORE} | s_waitcnt_depctr 0xffe3 ; < | s_mov_b32 s0, 0", "exact", "vm_vsrc for *"),
    ("gfx1010", "s_waitcnt_depctr 0xffe3 ; < | s_mov_b32 s0, 0", "idle", "vm_vsrc idle"),
]


def kernel(code):
    lines = ([] if code.startswith(".type") else ["k:", "v_mov_b32 v9, 0"]) + code.split(" | ") + ["s_endpgm"]
    return "\n".join(lines), next(number for number, line in enumerate(lines, 1) if "; <" in line)


@pytest.mark.parametrize(("mcpu", "code", "status", "summary"), CASES)
def test_status_and_reason(mcpu, code, status, summary):
    text, line = kernel(code)
    wait = waits_by_line(explain(text, mcpu))[line]
    assert wait.status == status
    assert fnmatchcase(wording.summary([wait]), summary), wording.summary([wait])


def test_wait_in_a_loop_retires_the_loads_of_both_the_first_and_the_previous_trip():
    explanation = explain(EXAMPLE.read_text())
    [field] = waits_by_line(explanation)[18].fields
    assert sorted(line_of(explanation, at) for at in field.retires) == [15, 16, 24, 25]
    assert [line_of(explanation, need.at) for need in field.needs] == [19]


def test_wait_does_not_retire_what_is_younger_than_its_count_or_already_retired():
    text, line = kernel(f"{STORE} | s_waitcnt vmcnt(0) | {LOAD} | {OTHER} | s_waitcnt vmcnt(1) ; < | {USE}")
    explanation = explain(text, "gfx942")
    assert [explanation.text(at) for at in waits_by_line(explanation)[line].fields[0].retires] == [LOAD]


def test_spare_wait_names_the_one_that_would_take_over():
    text, line = kernel(f"{LOAD} | s_waitcnt vmcnt(0) ; < | {OTHER} | s_waitcnt vmcnt(1) | {USE}")
    explanation = explain(text, "gfx942")
    assert line_of(explanation, waits_by_line(explanation)[line].fields[0].cover) == line + 2


def test_pending_flat_keeps_older_loads_in_flight_past_a_count_above_zero():
    text, line = kernel(f"{LOAD} | flat_load_dword v2, v[4:5] | s_waitcnt vmcnt(1) | s_nop 0 ; <")
    explanation = explain(text, "gfx942")
    [[memory, _]] = explanation.flights(explanation.on_line(explanation.program.source, line - 1))
    assert [(line_of(explanation, at), age) for at, age in memory.operations] == [(4, 0), (3, 0)]


def test_nops_of_a_large_function_are_told_apart():
    unit = (
        f"{MFMA}\ns_nop 3\nv_mov_b32 v1, v4\ns_nop 0\n{MFMA}\ns_nop 1\ns_nop 2\nv_mov_b32 v1, v4\ns_nop 7\n"
    )
    explanation = explain(f"k:\n{unit * 300}s_endpgm\n", "gfx942")
    weakest = [wait.fields[0].weakest for wait in waits_by_line(explanation).values()]
    assert weakest == weakest[:5] * 299 + weakest[-5:]
    assert weakest[:4] == [3, None, 0, 1]


@pytest.mark.parametrize(("blocks", "reason"), [(5, "s_barrier"), (100, "order")])
def test_wait_is_kept_for_a_barrier_near_or_far(blocks, reason):
    between = "".join(f"s_cbranch_scc1 .L{n}\n{USE}\n.L{n}:\n" for n in range(blocks))
    explanation = explain(f"k:\n{STORE}\ns_waitcnt vmcnt(0)\n{between}s_barrier\ns_endpgm\n", "gfx942")
    assert wording.summary([waits_by_line(explanation)[3]]) == f"vmcnt kept: {reason}"


def test_depth_is_the_most_on_any_path():
    text = f"k:\n{LOAD}\ns_cbranch_scc1 .La\n{OTHER}\n{STORE}\n.La:\ns_nop 0\ns_waitcnt vmcnt(1)\ns_endpgm\n"
    [function] = explain(text, "gfx942").functions
    assert [depth[0] for _, depth in sorted(depths(function).items())] == [1, 1, 2, 3, 3, 1, 1]


def test_loops_nest():
    text = (
        "k:\ns_nop 0\n.La:\ns_nop 0\n.Lb:\ns_cbranch_scc1 .Lb\ns_cbranch_scc0 .La\n.Lc:\ns_cbranch_scc1 .Lc\n"
    )
    [function] = explain(text + "s_endpgm\n", "gfx942").functions
    loops = [
        (sorted(block.start for block in loop.blocks), loop.depth) for loop in find_loops(function.blocks)
    ]
    assert loops == [([1, 3], 1), ([2], 2), ([4], 1)]
