"""`fix --verify`: each of its checks is shown an output that breaks it, beside one that does not."""

import subprocess
import sys
from dataclasses import replace

import pytest
from objects_support import kernel
from support import needs

from gcnasm_wait import InputError, fix, library
from gcnasm_wait.objects.verify import verify
from gcnasm_wait.options import Options

pytestmark = needs("llvm-mc", "llvm-objdump")

LOAD = "global_load_dword v1, v0, s[0:1]"
USE = "v_mov_b32 v2, v1"
RACE = f"k:\n{LOAD}\n{USE}\ns_endpgm\n"
PC = "s_getpc_b64 s[4:5]"
TABLE = "s_endpgm|.long 0x12345678"


def versions(template, right):
    """`|` ends a line. `{a/b/c}` is a in the input, b in a right output and c in a wrong one."""
    pieces = [piece.split("/") for piece in ("k:|" + template + "|").replace("}", "{").split("{")]
    return [
        "".join(piece[min(n, len(piece) - 1)] for piece in pieces).replace("|", "\n")
        for n in (0, 1 if right else 2)
    ]


NOP = "{/s_nop 0}"
BREAKS = {
    "became 's_mov_b32 s1, 2'": f"{NOP}|s_mov_b32 s1, {{1/1/2}}|s_endpgm",
    "became 's_mov_b32 s1, 0x1238'": f"{NOP}|s_mov_b32 s1, {{0x1234/0x1234/0x1238}}|s_endpgm",
    "became 'v_mov_b32_e32 v1, v2'": "{/v_mov_b32 v1, v1/v_mov_b32 v1, v2}|s_endpgm",
    "was lost": f"{NOP}|s_endpgm|{{s_endpgm/s_endpgm/}}",
    "was added": f"{NOP}|s_endpgm|{{//s_endpgm}}",
    "branch target": f"s_cbranch_scc0 {{1/2/1}}|{NOP}|s_mov_b32 s1, 0|s_endpgm",
    "address of 's_load_dword s8": f"{PC}|{NOP}|s_load_dword s8, s[4:5], {{12/16/12}}|{TABLE}",
    "address of 's_load_dword s9": f"s_movk_i32 s6, {{16/20/16}}|{PC}|{NOP}|s_add_u32 s4, s4, s6|"
    f"s_load_dword s9, s[4:5], 0|{TABLE}",
    "address of 's_add_u32": f"{PC}|{NOP}|s_add_u32 s4, s4, t@rel32@lo+{{4/8/4}}|s_endpgm",
    "address of 's_addc_u32": f"{PC}|s_add_u32 s4, s4, t@gotpcrel32@lo+4|{NOP}|"
    "s_addc_u32 s5, s5, t@gotpcrel32@hi+{12/16/12}|s_endpgm",
    "address of 's_setpc_b64": f"{PC}|s_add_u32 s4, s4, t@rel32@lo+{{8/12/8}}|s_addc_u32 s5, s5, 0|"
    f"s_setpc_b64 s[4:5]|t:|{NOP}|s_mov_b32 s1, 0|s_endpgm",
    "refers to something else": f"{NOP}|s_mov_b32 s4, {{t/t/u}}@abs32@lo|s_endpgm",
    "the symbol b moved": f"{NOP}|{{b:/b:/}}|s_mov_b32 s1, 0|{{//b:}}|s_endpgm",
    "the data at .rodata+0x4": f".La:|{NOP}|s_endpgm|.Lb:|.rodata|.long .Lb-.La, {{7/7/8}}",
    "the data at t+0x0": f"{NOP}|s_mov_b32 s1, 0|.La:|s_endpgm|.rodata|t:|.quad {{.La/.La/k+4}}",
    "the size of .rodata": f"{NOP}|s_endpgm|.rodata|.zero {{4/4/8}}",
    "the sections": f"{NOP}|s_endpgm|{{//.data}}",
    "does not assemble the output at its line": f"{NOP}|s_endpgm|.org {{4/8/4}}",
    "not clean: k+0xc: missing-wait": f"{LOAD}|s_waitcnt vmcnt({{1/0/1}})|{USE}|s_endpgm",
    "not clean: k+0x4: hazard": "v_rcp_f32 v1, v0|{/s_nop 0/}|v_add_f32 v2, v1, v1|s_endpgm",
    "not clean: .Lcold+0x0": f"{LOAD}|s_branch .Lcold|.section .text.cold|.Lcold:|"
    f"{{/s_waitcnt vmcnt(0)/}}|{USE}|s_endpgm",
}


@pytest.mark.parametrize("cause", BREAKS)
def test_each_check_can_fail(cause):
    verify(*versions(BREAKS[cause], right=True), "k.s", Options("gfx942"), [])
    with pytest.raises(InputError, match="nothing was written") as failure:
        verify(*versions(BREAKS[cause], right=False), "k.s", Options("gfx942"), [])
    assert cause in failure.value.message


def test_a_kernel_must_keep_its_alignment_and_its_preload_entry():
    first = "a:\n.fill 63, 4, 0xbf800000\ns_endpgm\n" + kernel("s_endpgm", "accum_offset 4").replace(
        ".p2align 8", ""
    )
    with pytest.raises(InputError, match="k lost its alignment"):
        verify(first, "s_nop 0\n" + first, "k.s", Options("gfx942"), [])
    settings = "accum_offset 4", "user_sgpr_kernarg_segment_ptr 1", "user_sgpr_kernarg_preload_length 1"
    header = kernel(".rept 64\ns_mov_b32 s9, 0\n.endr\ns_endpgm", *settings)
    with pytest.raises(InputError, match="preload header of k moved"):
        verify(header, header.replace(".rept", "s_nop 0\n.rept"), "k.s", Options("gfx942"), [])


def test_what_is_ignored_or_reported_excuses_only_itself(tmp_path):
    ignored = RACE.replace(USE, USE + " ; gcnasm-wait: ignore[missing-wait]")
    assert fix(ignored, mcpu="gfx942", verify=True).text == ignored
    both = ignored.replace("s_endpgm", f"{LOAD}\n{USE}\ns_endpgm")
    with pytest.raises(InputError, match=r"not clean: k\+0x14"):
        verify(both, both, "k.s", Options("gfx942"), [])
    (tmp_path / "body.inc").write_text(RACE)
    assert fix('.include "body.inc"\n', mcpu="gfx942", include_dirs=[tmp_path], verify=True).exit_code == 1
    hazard = "k:\nv_rcp_f32 v1, v0\nv_add_f32 v2, v1, v1 ; gcnasm-wait: ignore[trans-then-valu]\ns_endpgm\n"
    assert not fix(hazard, mcpu="gfx942", verify=True).changed


@pytest.mark.parametrize(
    ("mcpu", "line", "keywords"),
    [
        ("gfx942", "s_mov_b32 s1, N", {"defsym": {"N": 3}, "expand": True}),
        ("gfx1030", "v_cmp_eq_u32_e64 s[4:5], v0, v0", {}),
        ("gfx1030", "v_cmp_eq_u32_e64 s[4:5], v0, v0", {"wave64": True}),
        ("gfx1100", "v_mov_b16 v5.h, v6.l", {"force_zero": True}),
        (None, '.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"', {"annotate": True}),
        (None, '.amd_amdgpu_isa "amdgcn-amd-amdpal--gfx1030"', {"rebuild": True}),
        ("gfx900", "ds_read_b32 v9, v0\nimage_load v4, v8, s[0:7] dmask:1", {"prune": True}),
    ],
)
def test_it_assembles_as_the_user_would(mcpu, line, keywords):
    result = fix(f"{line}\n{RACE}", mcpu=mcpu, verify=True, **keywords)
    assert result.ok and result.changed


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (
            RACE.replace(USE, USE + ", v3"),
            "",
            "k.s:3: error: --verify failed, so nothing was written: LLVM does not",
        ),
        (RACE, "--llvm-mc=no-such-llvm-mc", "there is no llvm-mc"),
        ("s_endpgm\n", "--mcpu=gfx700", "LLVM cannot disassemble code for gfx700"),
    ],
)
def test_a_failure_is_exit_2_and_writes_nothing(tmp_path, text, flags, cause):
    (tmp_path / "k.s").write_text(text)
    command = [sys.executable, "-m", "gcnasm_wait", "fix", "--verify", "--mcpu=gfx942", *flags.split(), "k.s"]
    for output in ([], ["-i"]):
        done = subprocess.run(command + output, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout, (tmp_path / "k.s").read_text()) == (2, "", text)
        assert cause in done.stderr


def test_a_shader_that_jumps_on_is_no_callable_in_the_object_either():
    text = f".type k,@function\nk:\n{USE}\ns_setpc_b64 s[6:7]\n.size k, .-k\n; Kernel info:\n"
    assert fix(text, mcpu="gfx1200", verify=True).text == text


def test_fix_is_judged_by_what_it_wrote(monkeypatch):
    wrong = replace(fix(RACE, mcpu="gfx942"), text=RACE.replace(USE, "s_waitcnt vmcnt(0)"))
    monkeypatch.setattr(library, "repair_text", lambda *_: wrong)
    with pytest.raises(InputError, match="became 's_endpgm'"):
        fix(RACE, mcpu="gfx942", verify=True)
