"""Single facts, each as LLVM 22 describes the instruction or as LLVM 22 and 24 wait for it."""

import re

import pytest
import support
from encodings_support import decode, missing_waits, registers

import gcnasm_wait
from gcnasm_wait.encodings import matching
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.mnemonics import _masks

# Processor, text, what it writes, what it reads beside exec.
OPERANDS = [
    ("gfx950", "v_mfma_ld_scale_b32 v0, v4", "", "v0 v4"),
    ("gfx1250", "v_wmma_ld_scale_paired_b32 s0, v4", "", "s0 v4"),
    ("gfx950", "v_cvt_sr_f16_f32 v0, v1, v2", "v0", "v0 v1 v2"),
    ("gfx950", "v_cvt_scalef32_f16_fp8 v0, v1, v2", "v0", "v0 v1 v2"),
    ("gfx1250", "v_cvt_pk_fp8_f16 v0, v1", "v0", "v1"),
    (
        "gfx1200",
        "scratch_store_block off, v[0:31], s1",
        "",
        "s1 m0 flat_scratch v" + " v".join(map(str, range(32))),
    ),
    ("gfx1250", "s_barrier_init 1", "", "m0"),
    ("gfx1100", "v_interp_p10_f32 v0, v1, v2, v3", "v0", "v1 v2 v3 m0"),
    ("gfx900", "s_scratch_load_dword s0, s[2:3], 0", "s0", "s2 s3 flat_scratch"),
    # Lane masks left out.
    ("gfx900", "v_cndmask_b32 v0, v1, v2", "v0", "v1 v2 vcc"),
    ("gfx900", "v_cmp_eq_u32 v0, v1", "vcc", "v0 v1"),
    ("gfx900", "v_add_co_u32_e32 v0, v1, v2", "v0 vcc", "v1 v2"),
    ("gfx1030", "v_add_co_ci_u32 v0, v1, v2", "v0 vcc_lo", "v1 v2 vcc_lo"),
    # Commas left out, or added.
    ("gfx900", "v_add_f32 v0 - v1 | s2 |", "v0", "v1 s2"),
    ("gfx900", "v_cmp_le_f64_e64 s[0:1] | v[0:1] | v[4:5]", "s0 s1", "v0 v1 v4 v5"),
    ("gfx900", "v_cmp_lt_u32 s[2:3] s0 (1)", "s2 s3", "s0"),
    ("gfx900", "s_load_dwordx2 s[0:1]s[2:3]s4", "s0 s1", "s2 s3 s4"),
    ("gfx1100", "v_dual_mov_b32 v0,v10 :: v_dual_mov_b32,v5,v15", "v0 v5", "v10 v15"),
    # Lists and modifiers.
    ("gfx90a", "global_load_dwordx2 [a0, a1], [v2,v3], off", "a0 a1", "v2 v3"),
    ("gfx900", "v_fma_f32 v0, neg(abs(v1)), -|v[2]|, - v3", "v0", "v1 v2 v3"),
    ("gfx1030", "image_load v0, [v4, v9], s[0:7] dmask:1 dim:2D", "v0", "v4 v9 s0 s1 s2 s3 s4 s5 s6 s7"),
    ("gfx900", "image_load v0, v4, s[0:7] dmask:1 a16", "v0", "v4 s0 s1 s2 s3 s4 s5 s6 s7"),
    # Aliases whose names LLVM's library does not hold.
    ("gfx90a", "v_accvgpr_read v0, a1", "v0", "a1"),
    ("gfx1200", "s_add_u64 s[0:1], s[2:3], 1", "s0 s1", "s2 s3"),
    ("gfx1200", "ds_subrev_rtn_u32 v0, v1, v2", "v0", "v1 v2"),
    ("gfx1250", "ds_load_b64_tr_b8 v[0:1], v2", "v0 v1", "v2"),
    ("gfx1100", "v_add3_nc_u32 v0, v1, v2, v3", "v0", "v1 v2 v3"),
    ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_and_b32 v3, v6, v7", "v0 v3", "v1 v6 v7"),
]


@pytest.mark.parametrize(("mcpu", "line", "writes", "reads"), OPERANDS)
def test_registers(mcpu, line, writes, reads):
    instruction = decode(line, mcpu)
    assert instruction.writes | instruction.loads == registers(writes)
    assert instruction.reads & ~r.EXEC == registers(reads)


@support.needs("llvm-mc")
def test_the_samples_assemble():
    for mcpu in {row[0] for row in OPERANDS}:
        result = support.llvm_mc("".join(f"{row[1]}\n" for row in OPERANDS if row[0] == mcpu), mcpu)
        assert result.stderr == b""


@pytest.mark.parametrize(
    "line",
    [
        *("v_mov_b32", "v_mov_b32 v256, 0", "v_mov_b32 v[2:1], 0", "v_mov_b32 v[0, 0", "v_mov_b32 1, v0"),
        *(
            "s_setreg_b32 {, s0",
            "s_getreg_b32 s0, hwreg()",
            "s_wait_alu depctr_foo(0)",
            "s_delay_alu instid0(",
        ),
        *("v_dual_mov_b32 v0, v1", "v_dual_mov_b32 v0, v1 ::", "global_load_b32", "s_wait_kmcnt ,"),
        # llvm-mc takes this, but it returns into a register that the text does not name.
        "flat_atomic_add_u32 v[2:3], v4 th:TH_ATOMIC_RETURN",
    ],
)
def test_a_malformed_operand_is_a_value_error(line):
    with pytest.raises(ValueError):
        decode(line, "gfx1200")


def test_aliases_behave_as_what_they_stand_for():
    ray = "bvh8_intersect_ray v[0:9], [v[10:11], v[12:13], v[14:16], v[17:19], v20], s[0:3]"
    uses = ["v_mov_b32 v30, v20", "v_mov_b32 v30, v19"]
    assert missing_waits([ray, *uses], "gfx1200") == uses[1:]
    assert decode("v_interp_p2_new_f32 v0, v1, v2, v3", "gfx1100").traits & op.WAITS_FOR_EXPORTS


@pytest.mark.parametrize(
    ("mcpu", "name", "waits"),
    [
        *(("gfx1150", "image_sample", True), ("gfx1152", "image_sample_lz", True)),
        *(("gfx1151", "image_sample_l", True), ("gfx1150", "image_sample_d", False)),
        *(("gfx1153", "image_sample", False), ("gfx1100", "image_sample", False)),
    ],
)
def test_only_a_possible_point_sample_waits_to_overwrite_a_sample(mcpu, name, waits):
    sample = f"{name} v0, v[4:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D"
    assert bool(missing_waits([sample, sample], mcpu)) == waits


@pytest.mark.parametrize("mcpu", ["gfx1100", "gfx1200"])
@pytest.mark.parametrize(
    ("line", "waits"),
    [
        ("global_load_d16_b16 v0, v[2:3], off", False),
        ("flat_load_d16_b16 v0, v[2:3]", False),
        ("global_store_b16 v[2:3], v0, off", False),
        ("global_load_d16_hi_b16 v0, v[2:3], off", True),
        ("global_load_u16 v0, v[2:3], off", True),
        ("global_load_d16_b16 v0, v0, s[0:1]", True),
        ("v_mov_b16 v1.l, v0.l", True),
    ],
)
def test_memory_may_use_the_half_that_is_not_pending(mcpu, line, waits):
    assert bool(missing_waits(["ds_load_u16_d16_hi v0, v4", line], mcpu)) == waits


@pytest.mark.parametrize(
    ("lines", "waits"),
    [
        (["s_barrier_signal_isfirst -1"], True),
        (["s_barrier_signal_isfirst -1", "s_barrier_wait -1"], False),
        (["s_barrier_signal_isfirst -1", "s_barrier_wait -3"], True),
        (["ds_nop"], False),
        (["ds_store_b32 v0, v1"], True),
    ],
)
def test_what_a_return_waits_for(lines, waits):
    drain = [f"s_wait_{name}cnt 0" for name in ("load", "ds", "exp", "sample", "bvh", "km")]
    text = [".type f,@function", "f:", *drain, *lines, "s_setpc_b64 s[30:31]"]
    findings = gcnasm_wait.check("\n".join(text), mcpu="gfx1200").findings
    assert [finding.line for finding in findings if finding.code == "missing-wait"] == [len(text)] * waits


@pytest.mark.parametrize(
    ("index", "waits"),
    [
        (["s_mov_b32 s0, 15"], False),
        (["s_mov_b32 s0, 16"], True),
        (["s_and_b32 s0, s1, 15"], False),
        (["s_and_b32 s0, s1, 7", "s_lshl_b32 s0, s0, 1", "s_add_i32 s0, s0, 1"], False),
        (["s_and_b32 s0, s1, 7", "s_lshl_b32 s0, s0, 1", "s_add_i32 s0, s0, 2"], True),
        (["s_and_b32 s0, s1, 15", "s_add_i32 s0, s0, -1"], True),
        (["s_and_b32 s0, s1, 15", "v_readfirstlane_b32 s0, v40"], True),
        (["s_min_u32 s0, s1, 1.0"], True),
        (["s_cbranch_scc0 join", "s_mov_b32 s0, 0", "join:"], True),
        ([], True),
    ],
)
@pytest.mark.parametrize(
    "access",
    [
        ["s_mov_b32 m0, s0", "v_movrels_b32 v30, v0"],
        ["s_mov_b32 m0, s0", "v_movreld_b32 v0, v30"],
        ["s_set_gpr_idx_on s0, gpr_idx(SRC0)", "v_mov_b32 v30, v0", "s_set_gpr_idx_off"],
    ],
)
def test_an_index_reaches_as_far_as_its_value_allows(index, waits, access):
    lines = ["buffer_load_dword v16, off, s[4:7], 0", *index, *access]
    assert missing_waits(lines, "gfx803") == [access[1]] * waits


def test_an_index_carries_into_the_next_bank_but_not_into_agprs():
    banked = ["s_set_vgpr_msb 0x40", "ds_load_b32 v2, v0", "s_set_vgpr_msb 0", "v_movrels_b32 v0, v250"]
    assert missing_waits(banked, "gfx1250") == banked[-1:]
    indexed = ["ds_read_b32 a2, v0", "s_set_gpr_idx_on s0, 1", "v_mov_b32 v0, v250", "s_set_gpr_idx_off"]
    assert missing_waits(indexed, "gfx90a") == []


@pytest.mark.parametrize(
    ("line", "slot"),
    [
        *(
            ("v_fma_f32 v9, v1, v2, v3", 0),
            ("v_fma_f32 v9, v2, v1, v3", 1),
            ("v_fmamk_f32 v9, v2, 7.0, v1", 2),
        ),
        *(("v_add_co_u32 v9, s0, v2, v1", 1), ("v_cmpx_eq_u32 v2, v1", 1), ("v_mov_b32 v1, 0", 3)),
        *(("v_dual_mov_b32 v8, v2 :: v_dual_add_f32 v9, v3, v1", 1), ("ds_store_2addr_b32 v2, v3, v1", 2)),
        *(("global_store_b32 v2, v1, s[0:1]", 1), ("buffer_store_b32 v1, off, s[0:3], null", 3)),
        *(("scratch_store_b32 off, v1, off", 1), ("global_load_b32 v9, v1, s[0:1]", 0)),
    ],
)
def test_each_operand_takes_the_bank_of_its_slot(line, slot):
    for banked in range(4):
        lines = ["s_set_vgpr_msb 0x40", "ds_load_b32 v1, v0", f"s_set_vgpr_msb {1 << 2 * banked}", line]
        assert bool(missing_waits(lines, "gfx1250")) == (banked == slot)


def test_a_difference_with_a_blank_is_one_operand():
    text = ".set N, 2\ns_load_dwordx2 vcc, s[0:1], 0\nv_cndmask_b32 v0, N -1, v1\n"
    (finding,) = gcnasm_wait.check(text, mcpu="gfx900").findings
    assert finding.message.startswith("vcc is read")


def test_a_row_matches_just_what_its_pattern_does():
    for mcpu in "gfx942", "gfx1250":  # These bring in the rows of the hazards and of LDS too.
        gcnasm_wait.check("v_mov_b32 v0, 0\nds_write_b32 v0, v1\ns_endpgm\n", mcpu=mcpu)
    odd = [
        "s_nop?",
        "s_(nop|wait.*)?x|v_.*",
        "(s|v)_nop",
        "s_(?!nop).*",
        "s_no{0,1}p",
        "((s)|v)?_?[a-z].*",
        "s_(nop)*.*",
    ]
    names = [*_masks(), "s_no", "s_x"]
    for pattern in [*matching._ROWS, *odd]:
        expected = list(filter(re.compile(pattern).fullmatch, names))
        assert [name for name in names if matching.matches(pattern, name)] == expected, pattern
    assert len(matching._ROWS) > 100
