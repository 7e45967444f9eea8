"""`register-budget`: registers beyond the counts of the kernel descriptor."""

import pytest
from support import llvm_mc, needs

import gcnasm_wait
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.options import Options


def kernel(code, tail="", **settings):
    counts = {"next_free_vgpr": 8, "next_free_sgpr": 8, **settings}
    lines = [
        ".text",
        ".globl k",
        ".type k,@function",
        "k:",
        *code.split("; "),
        "s_endpgm",
        ".rodata",
        ".p2align 6",
        ".amdhsa_kernel k",
    ]
    lines += [f".amdhsa_{name} {value}" for name, value in counts.items()]
    return "\n".join([*lines, ".end_amdhsa_kernel", tail, ""])


def warned(text, mcpu):
    result = gcnasm_wait.check(text, mcpu=mcpu)
    assert result.analysed
    return [each for each in result.findings if each.code == "register-budget"]


def names(text, mcpu):
    return [each.message.split()[0] for each in warned(text, mcpu)]


@pytest.mark.parametrize(
    ("mcpu", "code", "settings", "expected"),
    [
        ("gfx900", "v_mov_b32 v7, s7", {}, []),
        ("gfx900", "v_mov_b32 v8, s8", {}, ["s8", "v8"]),
        ("gfx700", "ds_read_b64 v[7:8], v0; v_mov_b32 v9, 0", {}, ["v[7:8]"]),
        ("gfx1100", "v_mov_b32 v8, s100", {}, ["v8"]),
        ("gfx1030", "v_mov_b32 v15, 0", {"wavefront_size32": 0, "shared_vgpr_count": 1}, []),
        ("gfx1201", "s_alloc_vgpr 64; v_mov_b32 v40, 0", {}, []),
        ("gfx908", "v_accvgpr_write_b32 a7, v7", {}, []),
        ("gfx908", "v_accvgpr_write_b32 a8, v7", {}, ["a8"]),
        ("gfx942", "v_accvgpr_write_b32 a3, v3", {"accum_offset": 4}, []),
        ("gfx942", "v_accvgpr_write_b32 a4, v4", {"accum_offset": 4}, ["a4", "v4"]),
        ("gfx90a", "v_mov_b32 v7, 0", {"accum_offset": 4}, []),
        ("gfx803", "v_movrels_b32 v0, v7", {}, []),
        ("gfx803", "s_mov_b32 m0, 1; v_movrels_b32 v0, v7", {}, ["v8"]),
        ("gfx1250", "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0", {"next_free_vgpr": 258}, []),
        ("gfx1250", "s_set_vgpr_msb 0x40; v_mov_b32 v2, 0", {"next_free_vgpr": 258}, ["v258"]),
        (
            "gfx900",
            "v_mov_b32 v20, s20",
            {"next_free_vgpr": ".amdgcn.next_free_vgpr", "next_free_sgpr": "other"},
            [],
        ),
        ("gfx803", "v_cmp_eq_u32 0, s7", {"reserve_vcc": 0}, []),
        (
            "gfx803",
            "v_cmp_eq_u32 vcc, s7, v0",
            {"reserve_vcc": 0, "reserve_flat_scratch": 0, "reserve_xnack_mask": 0},
            ["vcc"],
        ),
        (
            "gfx803",
            "v_cmp_eq_u32 vcc, s5, v0",
            {"reserve_vcc": 0, "reserve_flat_scratch": 0, "reserve_xnack_mask": 0},
            [],
        ),
        ("gfx900", "s_mov_b32 flat_scratch_lo, s7", {"reserve_flat_scratch": 0}, ["flat_scratch"]),
        ("gfx900", "flat_store_dword v[0:1], v0; s_mov_b32 s7, 0", {"reserve_flat_scratch": 0}, []),
    ],
)
def test_counts(mcpu, code, settings, expected):
    assert sorted(names(kernel(code, **settings), mcpu)) == expected


def test_strict_keeps_vgprs_below_accum_offset():
    result = gcnasm_wait.check(kernel("v_mov_b32 v7, 0", accum_offset=4), mcpu="gfx90a", strict=True)
    assert [each.code for each in result.findings] == ["register-budget"]


def test_it_uses_the_authors_names_and_counts_that_are_set_later():
    text = ".set acc, 6\n" + kernel(
        "v_mov_b32 v[acc+2], 0; v_mov_b32 v[acc+5], 0", ".set last, 7", next_free_vgpr="max(last+1, 4)"
    )
    (finding,) = warned(text, "gfx900")
    assert (finding.severity, finding.line) == ("warning", 6)
    assert (
        finding.message
        == "v[acc+2], which is v8, lies beyond the 8 VGPRs that the kernel descriptor allocates"
    )
    assert [note.message for note in finding.notes] == [
        "v[acc+5], which is v11, lies furthest beyond",
        "raise .amdhsa_next_free_vgpr to 12",
    ]


def test_a_header_of_code_object_v2_counts_in_granules():
    header = "k:\n.amd_kernel_code_t\ngranulated_workitem_vgpr_count = 1\n"
    header += "compute_pgm_rsrc1_sgprs = 1\n.end_amd_kernel_code_t\n"
    assert names(header + "v_add_u32 v7, vcc, s13, v0\ns_endpgm\n", "gfx803") == []
    assert names(header + "v_add_u32 v8, vcc, s14, v0\ns_endpgm\n", "gfx803") == ["v8", "vcc"]
    stated = header.replace("granulated_workitem_vgpr_count = 1", "workitem_vgpr_count = 6")
    assert [names(f"{stated}v_mov_b32 v{n}, 0\ns_endpgm\n", "gfx803") for n in (7, 8)] == [[], ["v8"]]


@needs("llvm-mc", "llvm-objdump")
def test_a_code_object_counts_in_granules():
    data = llvm_mc(
        kernel("v_mov_b32 v7, s9; v_mov_b32 v8, s16", next_free_vgpr=5), "gfx900", "-filetype=obj"
    ).stdout
    findings = check_bytes(data, "k.o", Options()).findings
    assert sorted(each.message.split()[0] for each in findings) == ["s16", "v8"]
