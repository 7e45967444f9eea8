"""The forms of an instruction to which a rule applies, and those to which it does not."""

import re

import pytest
from hazard_cases import EXPERT, WMMA
from hazard_support import added, fixed, rules_broken
from support import llvm_mc, needs

import gcnasm_wait
from gcnasm_wait.encodings import immediates
from gcnasm_wait.encodings.targets import parse_target

PERM = "v_perm_pk16_b4_u4 v[40:41], v42, v43, v[44:45]"
VA_VDST = "s_waitcnt_depctr depctr_va_vdst(0)"


@pytest.mark.parametrize("target", ["gfx1100", "gfx1250"])
@pytest.mark.parametrize(
    ("result", "sources", "depends"),
    [
        ("v3.l", "v3.h, v2.l", False),
        ("v3.h", "v2.h, -|v3.l|", False),
        ("v[3].h", "v[2+1].l, v2.h", False),
        ("v3.l", "v3.l, v2.h", True),
        ("v3.h", "v3.l, v3.h", True),
        ("v3", "v3.h, v2.l", True),
        ("v3.h", "v3, v2", True),
    ],
)
def test_halves_are_apart_after_a_transcendental(target, result, sources, depends):
    broken = rules_broken(f"v_exp_f16 {result}, v1.l; v_add_f16 v5.l, {sources}", target)
    assert broken == ({"trans-then-valu"} if depends else set())


@pytest.mark.parametrize(
    ("then", "cure"),
    [
        ("v_mov_b16 v1.h, 0", ""),
        ("v_mov_b16 v1.l, 0", "v_nop"),
        ("v_mov_b32 v1, 0", "v_nop"),
        ("v_fmac_f16 v3.h, v4.l, v5.l", ""),
        ("v_fmac_f16 v3.l, v4.l, v5.l", "v_nop"),
    ],
)
def test_halves_of_sources_and_accumulators(then, cure):
    assert added(f"v_exp_f16 v3.l, v1.l; {then}", "gfx1250") == cure


@pytest.mark.parametrize(
    ("pair", "cure"),
    [
        ("v_dual_mov_b32 v10, v0 :: v_dual_mov_b32 v11, v2", VA_VDST),
        ("v_dual_add_f32 v10, v5, v2 :: v_dual_add_f32 v11, v4, v8", VA_VDST),
        ("v_dual_mov_b32 v10, v0 :: v_dual_add_f32 v11, v2, v5", VA_VDST),
        ("v_dual_fmaak_f32 v10, v5, v2, 1.0 :: v_dual_add_f32 v11, s0, v4", VA_VDST),
        ("v_dual_mov_b32 v10, v0 :: v_dual_add_f32 v11, v1, v2", ""),
        ("v_dual_add_f32 v10, v2, v4 :: v_dual_add_f32 v11, v1, v5", ""),
        ("v_dual_add_f32 v10, v2, v4 :: v_dual_add_f32 v11, v1, v6", ""),
        ("v_dual_mov_b32 v10, s0 :: v_dual_mov_b32 v11, v2", ""),
    ],
)
def test_a_dual_pair_with_sources_of_one_parity(pair, cure):
    code = f"v_mov_b32 v2, 0; {pair}"
    assert added(code, "gfx1100", strict=True) == added(code, "gfx11-generic", strict=True) == cure
    assert not added(code, "gfx1100") and not added(code, "gfx1200", strict=True)


@pytest.mark.parametrize(
    "follower",
    [
        *("s_mov_b32 s0, 0", "s_nop 0", "s_endpgm", "ds_store_b32 v0, v1", ".Lnext:; s_mov_b32 s0, 0"),
        *("v_add_f64 v[0:1], v[2:3], v[4:5]", "v_rcp_f64 v[0:1], v[2:3]", "v_lshlrev_b64 v[0:1], 1, v[2:3]"),
        *("v_mul_lo_u32 v0, v1, v2", "v_s_exp_f32 s0, s1", "v_mov_b32_dpp v0, v1 row_shr:1"),
        *("v_swap_b32 v0, v1", "v_cvt_scale_pk8_f16_fp8 v[0:3], v[4:5], v6", f"{PERM}; v_nop"),
    ],
)
def test_perm_pk16_gets_a_v_nop_directly_after_it(follower):
    assert fixed(f"{PERM}; {follower}", "gfx1250")[:2] == [PERM, "v_nop"]


@pytest.mark.parametrize(
    "follower",
    ["v_nop", "v_mov_b32 v0, 0", "v_exp_f32 v0, v1", "v_mad_u32_u24 v0, v1, v2, v3", WMMA, ".Lnext:; v_nop"],
)
def test_a_short_valu_may_follow_perm_pk16(follower):
    assert not added(f"{PERM}; {follower}", "gfx1251", strict=True)


def test_no_wait_parts_perm_pk16_from_its_follower():
    lines = fixed(f"ds_load_b32 v0, v1; {PERM}; v_mov_b32 v2, v0", "gfx1250")
    assert lines[lines.index(PERM) + 1].startswith("v_")
    lines = fixed(f"{EXPERT}; ds_store_b32 v0, v1; {PERM}; v_mov_b32 v1, 0", "gfx1250")
    assert lines[lines.index(PERM) + 1] == "v_nop"


@pytest.mark.parametrize(
    ("wmma", "usual", "strict"),
    [
        ("v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7]", 4, 8),
        ("v_wmma_f32_16x16x64_fp8_fp8 v[0:7], v[8:15], v[16:23], v[0:7]", 1, 4),
        (WMMA, 4, 4),
    ],
)
def test_gfx1250_strict_has_slower_wmmas(wmma, usual, strict):
    for target, count in ("gfx1250", usual), ("gfx1250-strict", strict):
        assert added(f"{wmma}; v_add_f32 v40, v0, v0", target).count("v_nop") == count


def test_set_banks_is_kept_from_a_setreg_across_a_label():
    code = "s_cbranch_scc1 .L; s_setreg_imm32_b32 hwreg(1, 0, 4), 0; .L:; s_set_vgpr_msb 0"
    assert added(code, "gfx1250") == "s_nop 0"


def test_no_replay_mode_is_demanded():
    assert not added("global_load_b32 v1, v0, s[0:1]", "gfx1250:xnack-", strict=True)


@pytest.mark.parametrize(
    ("reader", "depends"),
    [
        ("s_add_nc_u64 s[8:9], src_flat_scratch_base_lo, s[6:7]", True),
        ("v_add_nc_u64 v[0:1], src_flat_scratch_base_lo, v[2:3]", True),
        ("s_mov_b32 s8, src_flat_scratch_base_hi", True),
        ("s_mov_b32 s8, src_flat_scratch_base_lo", False),
    ],
)
def test_a_wide_read_of_the_scratch_base_depends_on_s103(reader, depends):
    assert bool(added(f"s_mov_b32 s103, 0; {reader}", "gfx1250")) == depends


@pytest.mark.parametrize(
    ("mcpu", "lines", "field"),
    [
        ("gfx1200", ["v_add_f32 v2, s4, v1", "v_readfirstlane_b32 s4, v2"], "va_sdst"),
        ("gfx1200", ["v_add_f32 v2, s4, v1", "s_mov_b32 s4, 0"], "sa_sdst"),
        ("gfx1100", ["v_cndmask_b32 v2, v0, v1, s[4:5]", "s_mov_b64 s[4:5], 0"], "sa_sdst"),
        ("gfx1200", [EXPERT, "v_mov_b32 v0, 0"], "va_vdst"),
    ],
)
def test_an_epilog_needs_the_alu_waits_of_a_return(mcpu, lines, field):
    text = "\n".join([".type ps,@function", "ps:", *lines, "; return to shader part epilog", ""])
    result = gcnasm_wait.fix(text, mcpu=mcpu, wave64=mcpu == "gfx1100")
    assert result.ok and result.text.splitlines()[-2].endswith(f"depctr_{field}(0)")


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("hwreg(22)", "hwreg(HW_REG_SQ_PERF_SNAPSHOT_DATA1)", True),
        ("hwreg(HW_REG_SQ_PERF_SNAPSHOT_DATA)", "hwreg(HW_REG_SQ_PERF_SNAPSHOT_DATA1)", False),
        ("hwreg(0)", "{}", True),
        ("{id: max(1, 3), size: 2}", "hwreg(HW_REG_TRAPSTS)", True),
        ("hwreg(max(1, 3), 0, 2)", "0xf803", True),
    ],
)
def test_spellings_of_one_hardware_register(first, second, same):
    assert bool(added(f"s_setreg_b32 {first}, s5; s_getreg_b32 s6, {second}", "gfx942")) == same


@needs("llvm-mc")
@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200", "gfx1250"])
def test_hardware_registers_have_llvms_numbers(mcpu):
    listing = llvm_mc("".join(f"s_getreg_b32 s0, hwreg({n})\n" for n in range(64)), mcpu).stdout.decode()
    operands = re.findall(r"hwreg\(.*\)", listing)
    assert [immediates.parse_hwreg(each, int, parse_target(mcpu)) & 63 for each in operands] == [*range(64)]


@pytest.mark.parametrize(
    ("addresses", "is_long"),
    [
        ("\t[v0, v2, v4, v6, v1, v3]", True),
        (" [v[regs], v[regs+2], v[regs+4], v[regs+6], v[regs+1], v[regs+3]]", True),
        (" [v[vaddr], v[vaddr+2], v[vaddr+4]]", False),
        (" v[0:5]", False),
    ],
)
def test_listed_addresses_are_counted_however_they_are_spelt(addresses, is_long):
    name, dimensions = ("image_sample", 3) if "vaddr" in addresses else ("image_sample_d", 2)
    image = f"{name} v[8:11],{addresses}, s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_{dimensions}D"
    code = f"regs = 0; vaddr = 0; {image}; buffer_load_dword v30, off, s[12:15], 0 offset:2"
    assert ("long-image-then-buffer" in rules_broken(code, "gfx1010")) == is_long
