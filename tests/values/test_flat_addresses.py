"""A `flat_` address that comes from a kernel argument is global, and no other is."""

import random

import pytest

import gcnasm_wait

LOAD = "s_load_dwordx4 s[4:7], s[0:1], 0; s_waitcnt lgkmcnt(0)"
MOVE = "v_mov_b32 v2, s4; v_mov_b32 v3, s5"
USE = "flat_load_dword v9, v[2:3]; s_waitcnt vmcnt(0); v_mov_b32 v8, v9"
NARROW, RESTORE = "s_and_saveexec_b64 s[10:11], vcc", "s_or_b64 exec, exec, s[10:11]"


def kernel(code, settings="", tail=""):
    descriptor = f".amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n{settings}\n.end_amdhsa_kernel"
    return "k:\n" + code.replace("; ", "\n") + f"\ns_endpgm\n.rodata\n{descriptor}\n{tail}"


def is_clean(text, mcpu="gfx942", **keywords):
    result = gcnasm_wait.check(text, mcpu=mcpu, **keywords)
    assert result.analysed
    return all(each.code != "missing-wait" for each in result.findings)


@pytest.mark.parametrize(
    "code",
    [
        MOVE,
        "v_mov_b64 v[2:3], s[6:7]",
        "v_pk_mov_b32 v[2:3], s[4:5], s[4:5] op_sel:[0,1]",
        f"s_add_u32 s4, s4, s9; s_addc_u32 s5, s5, 0; {MOVE}",
        f"s_mul_hi_u32 s9, s8, s8; s_sub_u32 s4, s4, s8; s_subb_u32 s5, s5, s9; {MOVE}",
        "v_ashrrev_i32 v1, 31, v0; v_lshl_add_u64 v[2:3], v[0:1], 2, s[4:5]",
        f"v_mov_b32 v1, 0; v_lshlrev_b64 v[0:1], 4, v[0:1]; {MOVE}; v_addc_co_u32 v3, vcc, v3, v1, vcc",
        "v_mad_u64_u32 v[2:3], vcc, v0, 12, s[4:5]",
        f"s_cselect_b64 s[4:5], s[4:5], s[6:7]; {MOVE}",
        f"s_cbranch_vccz a; s_mov_b64 s[4:5], s[6:7]; a:; {MOVE}",
        f"s_add_u32 s0, s0, 8; s_addc_u32 s1, s1, 0; {LOAD}; {MOVE}",
        f"{MOVE}; {NARROW}",
        f"{NARROW}; {MOVE}",
        f"{MOVE}; {NARROW}; v_addc_co_u32 v3, vcc, 0, v3, vcc; {RESTORE}",
        f"s_mov_b64 s[10:11], exec; {MOVE}; v_cmpx_gt_u32 vcc, 4, v0; s_mov_b64 exec, s[10:11]",
        f"s_mov_b64 exec, -1; {MOVE}; s_mov_b64 exec, s[20:21]",
        f"{MOVE}; a:; {USE}; v_addc_co_u32 v3, vcc, 0, v3, vcc; "
        "s_andn2_b64 exec, exec, vcc; s_cbranch_execnz a",
    ],
)
def test_global(code):
    assert is_clean(kernel(f"{LOAD}; {code}; {USE}"))


@pytest.mark.parametrize(
    "code",
    [
        f"s_mov_b64 s[4:5], src_shared_base; {MOVE}",
        f"{MOVE}; v_mov_b32 v3, 0x10000",
        f"s_addc_u32 s5, s5, 0x10000; {MOVE}",
        f"s_addc_u32 s5, s5, s9; {MOVE}",
        f"s_sub_u32 s4, s4, s6; s_subb_u32 s5, s5, s7; {MOVE}",
        f"{MOVE}; v_cndmask_b32 v3, v3, v1, vcc",
        f"s_cbranch_vccz a; s_mov_b64 s[4:5], s[20:21]; a:; {MOVE}",
        f"s_load_dwordx2 s[4:5], s[4:5], 0; s_waitcnt lgkmcnt(0); {MOVE}",
        f"s_load_dwordx2 s[4:5], s[0:1], s9; s_waitcnt lgkmcnt(0); {MOVE}",
        f"{MOVE}; global_load_dwordx2 v[2:3], v[2:3], off; s_waitcnt vmcnt(0)",
        "v_mov_b32 v2, s5; v_mov_b32 v3, s4",
        f"{NARROW}; {MOVE}; {RESTORE}",
        f"{MOVE}; {NARROW}; v_mov_b32 v3, s9; {RESTORE}",
        f"{MOVE}; s_mov_b64 exec, -1",
        f"{MOVE}; s_mov_b32 exec_hi, exec_lo",
        f"{MOVE}; v_mov_b32_dpp v3, v3 row_shr:1",
        f"{MOVE}; v_writelane_b32 v3, s9, 1",
        f"{MOVE}; s_set_gpr_idx_on s9, gpr_idx(DST); v_mov_b32 v0, 0; s_set_gpr_idx_off",
        f"{MOVE}; s_swappc_b64 s[30:31], s[20:21]",
    ],
)
def test_generic(code):
    assert not is_clean(kernel(f"{LOAD}; {code}; {USE}"))


def test_options_keep_it_generic():
    text = kernel(f"{LOAD}; {MOVE}; {USE}")
    assert not is_clean(text, flat="generic")
    assert not is_clean(text, all_paths=True)


def test_the_descriptor_says_where_the_arguments_are():
    assert not is_clean(kernel(f"{LOAD}; {MOVE}; {USE}", ".amdhsa_user_sgpr_dispatch_ptr 1"))
    assert is_clean(kernel(f"{MOVE}; {USE}", ".amdhsa_user_sgpr_kernarg_preload_length 4"))
    assert not is_clean(kernel(f"{MOVE}; {USE}", ".amdhsa_user_sgpr_kernarg_preload_length 2"))


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (".offset: 0, .size: 8, .value_kind: global_buffer", True),
        (".offset: 4, .size: 4, .value_kind: hidden_shared_base", False),
    ],
)
def test_metadata_may_show_that_it_is_no_pointer(argument, expected):
    entry = f"  - .name: k\n    .args: [{{{argument}}}]"
    metadata = f".amdgpu_metadata\namdhsa.kernels:\n{entry}\n.end_amdgpu_metadata\n"
    assert is_clean(kernel(f"{LOAD}; {MOVE}; {USE}", tail=metadata)) == expected


def test_a_scalar_base_and_dual_moves():
    load, use = "s_load_b64 s[4:5], s[0:1], 0; s_wait_kmcnt 0", "s_wait_loadcnt 0; v_mov_b32 v8, v9"
    for access in (
        "flat_load_b32 v9, v0, s[4:5]",
        "v_dual_mov_b32 v2, s4 :: v_dual_mov_b32 v3, s5; flat_load_b32 v9, v[2:3]",
    ):
        assert is_clean(kernel(f"{load}; {access}; {use}"), "gfx1250")
        assert not is_clean(kernel(f"{access}; {use}"), "gfx1250")


def test_it_ages_lds_operations_only_where_a_generic_one_does():
    text = kernel(
        f"{LOAD}; {MOVE}; ds_read_b32 v7, v0; flat_load_dword v9, v[2:3]; "
        "s_waitcnt lgkmcnt(1); v_mov_b32 v8, v7"
    )
    assert is_clean(text, "gfx1030")
    assert not is_clean(text, "gfx942")
    (finding,) = gcnasm_wait.check(text.replace("lgkmcnt(1)", "lgkmcnt(2)"), mcpu="gfx1030").findings
    assert "with 1 " in finding.notes[0].message


@pytest.mark.parametrize("option", ["prune", "rebuild"])
def test_no_wait_is_dropped_on_that_ground(option):
    text = kernel(f"{LOAD}; {MOVE}; {USE.replace('vmcnt(0)', 'vmcnt(0) lgkmcnt(0)')}")
    assert "vmcnt(0) lgkmcnt(0)" in gcnasm_wait.fix(text, mcpu="gfx900:xnack-", **{option: True}).text
    assert (
        "vmcnt(0) lgkmcnt(0)"
        not in gcnasm_wait.fix(text, mcpu="gfx900:xnack-", flat="global", **{option: True}).text
    )


def test_no_active_lane_of_a_real_run_has_another_address():
    """Each register is a set of four lanes: those that are on, or those that hold the argument."""
    rng, proved = random.Random(15), 0
    masks = ["exec", "vcc", "s[10:11]", "s[12:13]"]
    logic = {"and": int.__and__, "or": int.__or__, "xor": int.__xor__, "andn2": lambda a, b: a & ~b}
    for _ in range(250):
        lines, runs = [], [{name: rng.randrange(16) for name in masks} for _ in range(40)]
        for run in runs:
            run.update({"v3": 0, "v5": 0, "s5": 15, "s9": 0, "0": 0, "-1": 15})
        for _ in range(7):
            kind, name = rng.randrange(7), rng.choice([*logic])
            result, a, b = rng.choice(masks), rng.choice([*masks, "0", "-1"]), rng.choice(masks)
            vgpr, source = rng.choice(["v3", "v3", "v5"]), rng.choice(["s5", "s5", "s5", "s9", "v3", "v5"])
            forms = [
                f"s_mov_b64 {result}, {a}",
                f"s_{name}_b64 {result}, {a}, {b}",
                f"s_{name}_saveexec_b64 s[10:11], {a}",
            ]
            lines.append([*forms, "v_cmp_eq_u32 vcc, 0, v0", *[f"v_mov_b32 {vgpr}, {source}"] * 3][kind])
            for run in runs:
                on = run["exec"]
                if kind < 2:
                    run[result] = logic[name](run[a], run[b]) if kind else run[a]
                elif kind == 2:
                    run["exec"], run["s[10:11]"] = logic[name](run[a], on), on
                elif kind == 3:
                    run["vcc"] = rng.randrange(16) & on
                else:
                    run[vgpr] = run[vgpr] & ~on | run[source] & on
        if is_clean(kernel("; ".join([LOAD, *lines, USE]))):
            proved += 1
            assert not any(run["exec"] & ~run["v3"] for run in runs), lines
    assert proved > 40
