"""On gfx12.5, a kernel needs xcnt waits before ALU work only once it has chosen multi-group replay."""

import pytest

import gcnasm_wait

DESCRIPTOR = ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
REUSES = [
    "global_store_b32 v0, v1, s[0:1]\nv_mov_b32 v1, 0",
    "global_store_b32 v0, v1, s[0:1]\ns_nop 0\nv_mov_b32 v2, 0\ns_mov_b32 exec_lo, -1",
    "global_store_b32 v0, v1, s[0:1]\nds_load_b32 v1, v2",
    "s_load_b32 s4, s[0:1], 0\ns_mov_b32 s0, 0",
]


def waits(code, descriptor=DESCRIPTOR, strict=False):
    result = gcnasm_wait.fix(f"k:\n{code}\ns_endpgm\n{descriptor}", mcpu="gfx1250", strict=strict)
    assert result.ok
    return result.text.count("s_wait_xcnt")


@pytest.mark.parametrize("code", REUSES)
def test_only_a_kernel_is_known_to_start_in_single_group_mode(code):
    assert waits(code) == 0
    assert waits(code, descriptor="") == 1
    assert waits(code, strict=True) == 1


@pytest.mark.parametrize(
    ("before", "needed"),
    [
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1", 1),
        ("s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 24, 2), s5", 1),
        ("s_swap_pc_i64 s[30:31], s[6:7]", 1),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 24, 1), 1", 0),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_STATUS, 25, 1), 1", 0),
    ],
)
def test_whatever_may_change_the_mode_brings_the_wait_back(before, needed):
    assert waits(f"{before}\n{REUSES[0]}") == needed


def test_a_scalar_load_may_not_overwrite_a_source_of_its_own_group():
    text = f"k:\ns_load_b32 s4, s[0:1], 0\ns_load_b32 s0, s[2:3], 0\ns_endpgm\n{DESCRIPTOR}"
    assert not gcnasm_wait.check(text, mcpu="gfx1250").ok
