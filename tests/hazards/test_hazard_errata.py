"""The hardware faults that no wait cures."""

import pytest
from hazard_support import function_of

from gcnasm_wait.hazards.errata import errata

STORE = "s_store_dword s4, s[0:1], 0x0"
DOUBLE = "v_dual_add_f64 v[0:1], v[2:3], v[4:5] ::"


def found(code, target, vgprs=None, more=""):
    if vgprs is not None:
        counts = f".amdhsa_next_free_vgpr {vgprs}; .amdhsa_next_free_sgpr 8{more}"
        code += f"; s_endpgm; .rodata; .amdhsa_kernel k; {counts}; .end_amdhsa_kernel"
    return [each.rule for each in errata(function_of(code, target))]


@pytest.mark.parametrize("shift", ["v_lshlrev_b64", "v_lshrrev_b64_e64", "v_ashrrev_i64"])
@pytest.mark.parametrize(
    ("target", "amount", "vgprs", "faulty"),
    [
        ("gfx90a", "v7", 8, True),
        ("gfx942", "v15", 16, True),
        ("gfx950", "v255", None, True),
        ("gfx950", "v255", 512, True),
        ("gfx90a", "v7", 9, False),
        ("gfx90a", "v6", 7, False),
        ("gfx90a", "v7", None, False),
        ("gfx90a", "s7", 8, False),
        ("gfx908", "v7", 8, False),
    ],
)
def test_a_shift_by_the_last_vgpr(shift, target, amount, vgprs, faulty):
    assert found(f"{shift} v[0:1], {amount}, v[6:7]", target, vgprs) == ["shift-by-last-vgpr"] * faulty


def test_the_vgprs_end_where_the_agprs_begin():
    shift, offset = "v_lshlrev_b64 v[0:1], v7, v[2:3]", "; .amdhsa_accum_offset 8"
    assert found(f"{shift}; v_accvgpr_write_b32 a0, v2", "gfx90a", 9, offset) == ["shift-by-last-vgpr"]
    assert not found(shift, "gfx90a", 16, offset)


@pytest.mark.parametrize(
    ("pair", "vgprs", "faulty"),
    [
        (f"{DOUBLE} v_dual_mov_b32 v6, v15", 16, True),
        (f"{DOUBLE} v_dual_add_f32 v6, v8, v31", 32, True),
        (f"{DOUBLE} v_dual_fmac_f32 v15, v8, v7", 16, True),
        (f"s_set_vgpr_msb 1; {DOUBLE} v_dual_mov_b32 v6, v15", 272, True),
        (f"{DOUBLE} v_dual_mov_b32 v6, v15", 17, False),
        (f"{DOUBLE} v_dual_mov_b32 v6, v7", 8, False),
        (f"{DOUBLE} v_dual_mov_b32 v15, v7", 16, False),
        ("v_dual_add_f64 v[0:1], v[2:3], v[14:15] :: v_dual_mov_b32 v6, v8", 16, False),
        ("v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v6, v15", 16, False),
    ],
)
def test_a_dual_pair_that_reads_the_last_vgpr(pair, vgprs, faulty):
    assert found(pair, "gfx1250", vgprs) == ["dual-reads-last-vgpr"] * faulty


@pytest.mark.parametrize(
    ("code", "faulty"),
    [
        ("v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]", True),
        ("v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[ 0, 0x1 ] op_sel_hi:[1,0]", True),
        (".set high, 1; v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7] op_sel:[0,high,0]", True),
        ("v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7] op_sel:[0,0,1]", False),
        ("v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,1]", False),
        ("v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[0,1]", False),
        ("v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]", False),
        ("v_pk_mul_f16 v0, v2, v4 op_sel:[0,1]", False),
    ],
)
def test_packed_f32_selections(code, faulty):
    assert found(code, "gfx950") == ["packed-f32-op-sel"] * faulty
    assert not found(code, "gfx942")


@pytest.mark.parametrize(
    ("target", "code", "faulty"),
    [
        ("gfx803", STORE, True),
        ("gfx1010", "s_buffer_store_dwordx2 s[4:5], s[0:3], 0x0", True),
        ("gfx942", "s_atomic_add s4, s[0:1], 0x0", True),
        ("gfx900", f"s_dcache_wb; {STORE}", True),
        ("gfx900", f"{STORE}; s_cbranch_scc1 .L; s_dcache_wb; .L:", True),
        ("gfx900", f".L:; s_cbranch_scc1 .Lout; {STORE}; s_branch .L; .Lout:", True),
        ("gfx900", f"{STORE}; s_dcache_wb", False),
        ("gfx900", f"s_cbranch_scc1 .L; {STORE}; s_dcache_wb; .L:", False),
    ],
)
def test_a_scalar_store_must_be_written_back(target, code, faulty):
    assert found(code, target) == ["scalar-store-then-endpgm"] * faulty
