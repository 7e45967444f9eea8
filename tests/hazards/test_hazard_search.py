"""Distances over paths and loops, and how cures are written."""

import random
import re
import subprocess

import pytest
from hazard_cases import EXPERT, STORE, VALU, WMMA, times
from hazard_support import added, findings, fixed, program
from support import llvm_mc, needs, tool

import gcnasm_wait

LONG = "v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, a[0:15]"  # 18 wait states before a read
SHORT = "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, 0"  # 4
READ = "v_accvgpr_read_b32 v2, a0"
LANE = "v_readfirstlane_b32 s4, v0"
SALU = "s_mov_b32 s90, 0"


def test_a_nearer_mfma_does_not_hide_an_older_and_longer_one():
    assert added(f"{LONG}; {SHORT}; {READ}", "gfx942") == "s_nop 15; s_nop 0"


@pytest.mark.parametrize("taken", [0, 5])
def test_the_shorter_side_of_a_join_counts(taken):
    code = f"{LONG}; s_cbranch_scc1 .La; {times(5 - taken, SALU)}; s_branch .Lb"
    (finding,) = findings(f"{code}; .La:; {times(taken, SALU)}; .Lb:; {READ}", "gfx942")
    assert f"{2 if taken else 1} wait state" in finding.message


def test_a_branch_that_the_taken_edge_skips_is_not_counted():
    code = f"{LONG}; s_cbranch_scc1 .La; s_branch .Lb; .La:; {READ}; .Lb:"
    assert added(code, "gfx942") == "s_nop 15; s_nop 0"


def test_a_producer_on_the_previous_iteration_is_found():
    (finding,) = findings(f".Lloop:; {STORE}; {LANE}; s_cbranch_scc1 .Lloop", "gfx900")
    assert finding.message == (
        "buffer_store_dword reads s4 too soon after v_readfirstlane_b32 writes it: "
        "1 wait state between them, 5 needed"
    )
    assert [(note.kind, note.line) for note in finding.notes] == [("note", 4), ("help", 3)]


def test_padding_late_in_a_loop_serves_its_head():
    assert added(f".Lloop:; {STORE}; {LANE}; {STORE}; s_cbranch_scc1 .Lloop", "gfx900") == "s_nop 4"


def test_findings_do_not_cascade():
    assert len(findings(f"{LANE}; {STORE}; {STORE}; {STORE}", "gfx900")) == 1
    assert len(findings(f"{STORE}; s_mov_b32 s4, 0; s_mov_b32 s5, 0", "gfx1010")) == 1


def test_a_subroutine_is_padded_for_its_worst_caller():
    call = "s_call_b64 s[20:21], .Lsub"
    code = f"{LANE}; s_nop 1; {call}; {LANE}; {call}; s_endpgm; .Lsub:; {STORE}; s_setpc_b64 s[20:21]"
    assert added(code, "gfx900") == "s_nop 3"


@pytest.mark.parametrize(
    ("gap", "padded"),
    [
        ("s_nop 1", "s_nop 4"),
        ("s_nop 1; s_waitcnt lgkmcnt(0)", "s_nop 3; s_waitcnt lgkmcnt(0)"),
        ("s_nop 9", "s_nop 9"),
        (".set n, 1; s_nop n", ".set n, 1; s_nop n; s_nop 2"),
        ("s_nop 16", "s_nop 16; s_nop 3"),  # the hardware reads four bits
        (".p2align 4", ".p2align 4; s_nop 4"),
    ],
)
def test_a_nop_is_lengthened_and_never_shortened(gap, padded):
    assert "; ".join(fixed(f"{LANE}; {gap}; {STORE}", "gfx900")[1:-2]) == padded


def test_a_full_nop_gets_a_second():
    assert fixed(f"{LONG}; s_nop 7; {READ}", "gfx942")[1:3] == ["s_nop 15", "s_nop 1"]


def test_a_symbolic_register_is_named_as_written():
    (finding,) = findings(f".set base, 4; {LANE}; buffer_store_dword v0, off, s[base:base+3], 0", "gfx900")
    assert "s[base:base+3]" in finding.message


def test_an_ignored_hazard_is_neither_reported_nor_padded():
    text = f"k:\n{LANE}\n{STORE} ; gcnasm-wait: ignore[hazard]\ns_endpgm\n"
    assert gcnasm_wait.check(text, mcpu="gfx900").ok
    assert not gcnasm_wait.fix(text, mcpu="gfx900").changed


def test_a_scalar_write_of_exec_ends_the_wait_for_a_compare_unless_strict():
    code = f"v_cmpx_eq_u32 vcc, v4, v5; s_mov_b64 exec, -1; {SHORT}"
    assert not findings(code, "gfx942")
    assert added(code, "gfx942", strict=True) == "s_nop 2"
    assert added(code.replace("b64 exec", "b32 exec_lo"), "gfx942") == "s_nop 2"


def test_a_run_time_index_may_be_any_register_only_when_strict():
    code = "v_movreld_b32 v4, v0; v_mov_b32 v1, v9 row_shr:1"
    assert not findings(code, "gfx803")
    assert findings(code, "gfx803", strict=True)


@pytest.mark.parametrize(
    ("target", "before", "waits", "after"),
    [
        ("gfx900", f"{LANE}; s_nop 2", "s_waitcnt vmcnt(0); s_waitcnt lgkmcnt(0)", STORE),
        ("gfx1010", "s_load_dword s9, s[4:5], 0", "s_waitcnt lgkmcnt(0)", LANE),
        ("gfx1030", "global_atomic_fmax v0, v1, s[0:1]", "s_waitcnt lgkmcnt(0)", "s_denorm_mode 15"),
    ],
)
def test_prune_keeps_a_wait_that_a_hazard_needs(target, before, waits, after):
    result = gcnasm_wait.fix(program(f"{before}; {waits}; {after}"), mcpu=target, prune=True)
    assert result.ok and not result.changed


def test_an_alu_wait_joins_its_neighbour_and_still_counts():
    writes = "v_mov_b32 v0, s0; s_mov_b32 s0, 0; s_mov_b32 s1, 0"
    code = f"{writes}; s_wait_alu depctr_va_vdst(3); s_mov_b32 s2, s0; s_mov_b32 s3, s1"
    assert added(code, "gfx1200") == "s_wait_alu depctr_sa_sdst(0) depctr_va_vdst(3)"


def test_an_sgpr_read_late_in_a_loop_exposes_its_head():
    code = ".Lloop:; s_mov_b32 s0, 0; s_mov_b32 s2, s0; v_mov_b32 v0, s1; s_cbranch_scc1 .Lloop"
    assert added(code, "gfx1200") == "s_wait_alu depctr_sa_sdst(0)"


def test_a_callable_trusts_no_sgpr_and_leaves_none_pending():
    text = ".type f,@function\n" + program("s_wait_idle; s_mov_b32 s0, 0; s_setpc_b64 s[30:31]", "f")
    assert "s_wait_alu depctr_sa_sdst(0)\ns_setpc_b64" in gcnasm_wait.fix(text, mcpu="gfx1200").text


def test_the_move_before_a_permlane_gives_way_where_it_might_need_a_wait():
    code = "v_cmpx_eq_u32 v0, v1; v_permlane16_b32 v2, v3, s0, s1; exp mrt0 v3, v3, v3, v3"
    assert added(code, "gfx1100") == "v_cmp_eq_u32 null, 0, 0"


@pytest.mark.parametrize(
    ("code", "default", "strict"),
    [
        (f"v_mov_b32 v40, 0; {VALU}; v_rcp_f32 v41, v42; ds_store_b32 v40, v43", 1, 0),
        (f"v_rcp_f32 v40, v42; {VALU}; {WMMA}; ds_store_b32 v40, v43", 1, 1),
        (f"v_mov_b32 v40, 0; {times(20, VALU)}; ds_store_b32 v40, v43", 14, 14),
        ("v_mov_b32 v41, v40; ds_load_b32 v40, v43", 0, 0),
    ],
)
def test_expert_mode_counts_by_class(code, default, strict):
    for count, is_strict in (default, False), (strict, True):
        wait = "" if count is None else f"s_wait_alu depctr_va_vdst({count})"
        assert added(f"{EXPERT}; {code}", "gfx1250", is_strict) == wait


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (2, ["s_wait_alu depctr_va_vdst(0)", "s_clause 0x2", "global_load_b32 v4, v0, s[0:1]"]),
        (1, ["s_wait_alu depctr_va_vdst(1)", "s_clause 0x1", "global_load_b32 v4, v0, s[0:1]"]),
    ],
)
def test_a_wait_for_the_valu_goes_ahead_of_the_clause_that_needs_it(length, expected):
    loads = "; ".join(f"global_load_b32 v{4 + n}, v{n}, s[0:1]" for n in range(3))
    code = f"{EXPERT}; v_mov_b32 v1, 0; v_mov_b32 v2, 0; s_clause {length:#x}; {loads}"
    assert fixed(code, "gfx1250")[3:6] == expected
    assert findings(code, "gfx1250")[0].line == 7


@pytest.mark.parametrize("old", ["", "s_wait_alu depctr_va_vdst(3);"])
def test_an_alu_wait_goes_above_the_bank_switch(old):
    code = f"{EXPERT}; v_mov_b32 v0, 0; {old} s_set_vgpr_msb 4; ds_store_b32 v0, v1"
    assert fixed(code, "gfx1250")[2:4] == ["s_wait_alu depctr_va_vdst(0)", "s_set_vgpr_msb 4"]


@pytest.mark.parametrize("consumer", ["v_mov_b32 v40, v7", "v_mov_b32 v16, 0"])
def test_a_later_wmma_ends_coexecution_unless_strict(consumer):
    code = f"{WMMA}; v_wmma_f32_16x16x32_f16 v[48:55], v[56:63], v[64:71], v[48:55]; {consumer}"
    assert not findings(code, "gfx1250")
    assert added(code, "gfx1250", True) == times(3, "v_nop")


def test_a_valu_may_read_an_sgpr_that_the_salu_has_rewritten():
    code = f"{LANE}; s_mul_i32 s{{}}, s4, s6; v_mul_lo_u32 v1, v2, s4"
    assert not findings(code.format(4), "gfx942")
    assert added(code.format(4), "gfx942", True) == "s_nop 0"
    assert added(code.format(5), "gfx942") == "s_nop 0"


def relocation_targets(text, tmp_path):
    """Where each relocation points, from `symbol`: its addend less the distance from the end of s_getpc."""
    path = tmp_path / "k.o"
    assert not llvm_mc(text, "gfx1200", "-filetype=obj", "-o", str(path)).returncode
    listing = subprocess.run([tool("llvm-objdump"), "-dr", path], capture_output=True, text=True).stdout
    base = int(re.search(r"s_getpc_b64.*// ([0-9A-F]+):", listing)[1], 16) + 4
    found = re.findall(r"([0-9a-f]+): +R_AMDGPU_REL32_\w+\s+symbol\+0x(\w+)", listing)
    return [int(addend, 16) - (int(offset, 16) - base) for offset, addend in found]


@needs("llvm-mc", "llvm-objdump")
def test_waits_inside_a_getpc_sequence_leave_the_address_alone(tmp_path):
    code = (
        "v_mov_b32 v0, s4; s_getpc_b64 s[4:5]; s_sext_i32_i16 s5, s5;"
        "s_add_co_u32 s4, s4, symbol@rel32@lo+24; s_add_co_ci_u32 s5, s5, symbol@rel32@hi+32"
    )
    lines = fixed(code, "gfx1200")
    assert [line.split()[0] for line in lines[1:7]] == [
        *("s_getpc_b64", "s_wait_alu", "s_sext_i32_i16", "s_add_co_u32", "s_wait_alu", "s_add_co_ci_u32")
    ]
    assert (
        relocation_targets("\n".join(lines), tmp_path)
        == relocation_targets(program(code), tmp_path)
        == [16, 16]
    )


def random_code(rng, pool):
    labels = rng.randrange(1, 5)
    lines = [rng.choice(pool).format(*rng.choices(range(4), k=3)) for _ in range(rng.randrange(4, 24))]
    for label in range(labels):
        lines.insert(rng.randrange(len(lines)), f".L{label}:")
        lines.insert(rng.randrange(len(lines)), f"s_cbranch_scc1 .L{rng.randrange(labels)}")
    return lines


def too_close(lines):
    """Runs forward from each producer along every path. Shares nothing with the search."""
    for start, line in enumerate(lines):
        paths = [(start + 1, 0)] if line.startswith("v_readfirstlane") else []
        while paths:
            at, states = paths.pop()
            if states < 5 and at < len(lines):
                name, *operands = lines[at].replace(",", "").split()
                if name.startswith("buffer_") and operands[-1] == line.split()[1].rstrip(","):
                    return True
                states += 0 if name.endswith(":") else int(operands[0]) + 1 if name == "s_nop" else 1
                paths.append((at + 1, states))
                paths += [(lines.index(f"{operands[0]}:"), states)] if name == "s_cbranch_scc1" else []
    return False


def test_random_graphs_agree_with_a_forward_walk():
    rng = random.Random(0)
    pool = ["v_readfirstlane_b32 s{}, v0", "buffer_store_dword v0, off, s[4:7], s{}", "s_nop {}", SALU, SALU]
    outcomes = []
    for _ in range(250):
        lines = random_code(rng, pool)
        outcomes.append(too_close(lines))
        assert bool(findings("; ".join(lines), "gfx900")) == outcomes[-1], lines
        assert not too_close(fixed("; ".join(lines), "gfx900")), lines
    assert 50 < sum(outcomes) < 200


_ANYWHERE = [
    *("v_mov_b32 v{}, s{}", "v_add_f32 v{}, v{}, v{}", "v_rcp_f32 v{}, v{}", "v_readfirstlane_b32 s{}, v{}"),
    *("s_mov_b32 s{}, s{}", "s_load_dword s{}, s[0:1], 0", "ds_write_b32 v{}, v{}", "s_nop {}"),
    *("global_load_dword v{}, v{}, s[2:3]", "v_mov_b32 v{}, v{} row_shr:1"),
]
_WAVE64 = [
    "v_cmp_eq_u32 vcc, v{}, v{}",
    "v_cndmask_b32 v{}, v{}, v{}, vcc",
    "s_mov_b64 vcc, exec",
    "s_mov_b64 exec, -1",
]
_RDNA = ["v_cmpx_eq_u32 v{}, v{}", "v_permlane16_b32 v{}, v{}, s0, s1"]


@pytest.mark.parametrize(
    ("target", "more"),
    [
        ("gfx700", [*_WAVE64, "s_cbranch_vccz .L0", "s_mov_b32 vcc_lo, 0"]),
        ("gfx942", [*_WAVE64, LONG, SHORT, READ, "v_cmpx_eq_u32 vcc, v{}, v{}"]),
        ("gfx1010/64", [*_WAVE64, *_RDNA]),
        ("gfx1100/64", [*_WAVE64, *_RDNA, "lds_direct_load v{} wait_vdst:9"]),
        ("gfx1151/64", [*_WAVE64, *_RDNA, "exp mrt0 v{}, v0, v0, v0"]),
        ("gfx1200/64", [*_WAVE64, *_RDNA, EXPERT, "ds_direct_load v{} wait_va_vdst:9 wait_vm_vsrc:1"]),
        ("gfx1250", [*_RDNA, EXPERT, WMMA, "s_set_vgpr_msb {}", "ds_atomic_async_barrier_arrive_b64 v{}"]),
    ],
)
def test_repairs_of_random_graphs_check_clean_and_are_final(target, more):
    rng = random.Random(target)
    pool = [line for line in _ANYWHERE if target != "gfx700" or not re.match("global|.*row_", line)] + more
    repaired = 0
    for number in range(60):
        lines = random_code(rng, pool)
        repaired += bool(findings("; ".join(lines), target, number % 2 == 0))
        fixed("; ".join(lines), target, number % 2 == 0)
    assert repaired > 10


def test_a_dual_pair_may_overwrite_a_transcendental_source_unless_strict():
    code = "v_rcp_f32 v23, v19; v_dual_mov_b32 v19, v18 :: v_dual_mov_b32 v10, v9"
    assert not findings(code, "gfx1250")
    assert added(code, "gfx1250", True) == "v_nop"


def test_the_kept_half_of_a_load_is_a_source_in_a_replay_group_only_if_strict():
    code = "global_load_dword v1, v0, s[0:1]; global_load_short_d16_hi v2, v0, s[0:1]"
    assert not findings(code, "gfx900")
    assert added(code, "gfx900", True) == "s_nop 0"
