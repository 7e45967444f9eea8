"""The four views, the `view` command, and the words for what changed."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from support import llvm_mc, needs, tool

from gcnasm_wait import InputError, check
from gcnasm_wait.integrations.testing import (
    assert_waits_safe,
    memory_and_waits,
    normalise,
    schedule,
    stored_form,
    summary,
)
from gcnasm_wait.report.views.changes import describe_changes

VIEWS = [normalise, memory_and_waits, schedule, summary]
GEMM = """\
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.set DEPTH, 1
.macro fetch to
  global_load_dwordx2 \\to, v0, s[4:5] nt
.endm
.globl gemm
.p2align 8
.type gemm,@function
gemm:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_waitcnt 0xc07f
.LBB3_1:
  fetch v[2:3]
  v_add_u32 v0, 8, v0
  fetch v[4:5]
  s_waitcnt vmcnt(DEPTH)
.LBB3_2:
  v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]
  s_sub_u32 s6, s6, 1
  v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]
  s_cbranch_scc0 .LBB3_2
  s_waitcnt vmcnt(0)
  s_barrier
  s_cbranch_vccnz .LBB3_1
  s_nop 6
  global_store_dword v0, a0, s[4:5] offset:16
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel gemm
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 12
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
"""
SCHEDULE = """\
gemm:
\ts_load_dwordx2
\ts_waitcnt lgkmcnt(0)
.L0: ; loop
\tglobal_load_dwordx2 nt x2
\ts_waitcnt vmcnt(1)
.L1: ; loop
\tv_mfma_f32_16x16x16_f16 x2
\ts_cbranch_scc0 .L1
\ts_waitcnt vmcnt(0)
\ts_barrier
\ts_cbranch_vccnz .L0
\ts_nop 6
\tglobal_store_dword
\ts_endpgm
"""
SUMMARY = """\
gemm: kernel for gfx942, wave64
  registers: 6 VGPR, 4 AGPR, 7 SGPR
  LDS: 512 bytes
  instructions: 2 matrix, 1 VALU, 2 SALU, 1 SMEM, 3 VMEM, 2 branch, 1 barrier, 3 wait, 1 nop
  waits: vmcnt(0) x1, vmcnt(1) x1, lgkmcnt(0) x1
  loop 1:
    instructions: 1 VALU, 2 VMEM, 1 branch, 1 barrier, 2 wait
    waits: vmcnt(0) x1, vmcnt(1) x1
  loop 2, depth 2:
    instructions: 2 matrix, 1 SALU, 1 branch
    waits: none
"""
STORED = Path(__file__).parent / "stored_views"


@pytest.mark.parametrize(("view", "name"), [(normalise, "code.txt"), (memory_and_waits, "waits.txt")])
def test_snapshots_of_the_first_release_still_match(view, name):
    """That release wrote these files. They must never be written again."""
    stored = (STORED / name).read_bytes().decode()
    assert view(STORED / "input.txt") == stored
    assert stored_form(view(STORED / "input.txt")) == stored


def test_schedule_and_summary():
    assert schedule(GEMM) == stored_form(schedule(GEMM)) == SCHEDULE
    assert summary(GEMM) == stored_form(summary(GEMM)) == SUMMARY


@pytest.mark.parametrize(
    ("wait", "size", "verdict"),
    [("s_waitcnt lgkmcnt(0)", "128", "proved"), ("", "128", "racy"), ("", None, "unchecked")],
)
def test_summary_has_the_verdict_on_lds_that_check_gives(wait, size, verdict):
    lines = [
        "k:",
        "v_lshlrev_b32 v1, 2, v0",
        "ds_write_b32 v1, v0",
        wait,
        "s_barrier",
        "v_xor_b32 v2, 256, v1",
    ]
    lines += ["ds_read_b32 v3, v2", "s_waitcnt lgkmcnt(0)", "global_store_dword v1, v3, s[0:1]", "s_endpgm"]
    text = "\n".join([*lines, ".amdhsa_kernel k", ".end_amdhsa_kernel", ""])
    assert check(text, mcpu="gfx942", workgroup_size=size).lds == {"k": verdict}
    assert f"  LDS: 0 bytes, {verdict}\n" in summary(text, mcpu="gfx942", workgroup_size=size)


def test_schedule_has_bank_switches_alu_waits_and_marks():
    lines = [
        ("s_set_vgpr_msb 0x41", "s_set_vgpr_msb"),
        ("s_wait_alu 0xfffe", "s_wait_alu depctr_sa_sdst(0)"),
        ("global_load_b32 v1, v0, s[0:1] scope:SCOPE_DEV", "global_load_b32 scope:SCOPE_DEV"),
        ("; asyncmark(stages=TENSOR)", "; asyncmark stages=TENSOR"),
        ("; wait_asyncmark(1)", "; wait_asyncmark(1)"),
        ("s_wait_loadcnt_dscnt 0x102", "s_wait_loadcnt_dscnt loadcnt(1) dscnt(2)"),
        ("s_barrier_signal -1", "s_barrier_signal -1"),
        ("s_barrier_wait 0xffff", "s_barrier_wait -1"),
        ("s_endpgm", "s_endpgm"),
    ]
    written, shown = ("k:\n" + "".join(f"\t{line[side]}\n" for line in lines) for side in (0, 1))
    assert schedule(written, mcpu="gfx1250") == shown


def renumbered(text, seed):
    """With each kind of register moved up by a multiple of four, which keeps their alignment."""
    by = {prefix: 4 * random.Random(seed + prefix).randint(1, 5) for prefix in "vas"}

    def moved(match):
        return re.sub(r"\d+", lambda number: str(int(number[0]) + by[match[1]]), match[0])

    return re.sub(r"(?<![\w.])([vas])(?:\d+\b|\[\d+:\d+\])", moved, text)


@needs("clang", "llvm-mc", "llvm-objdump")
@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100", "gfx1250"])
def test_compiler_output_has_one_schedule_renumbered_or_assembled(mcpu):
    source = """kernel void k(global float *p, int n) {
      local float t[64]; int l = __builtin_amdgcn_workitem_id_x();
      for (int i = 0; i < n; i++) { t[l] = p[i + l]; __builtin_amdgcn_s_barrier(); p[l] += t[l ^ 1]; } }"""
    flags = f"--target=amdgcn-amd-amdhsa -mcpu={mcpu} -nogpulib -O2 -S -xcl - -o-"
    text = subprocess.check_output([tool("clang"), *flags.split()], input=source, text=True)
    other = renumbered(text, mcpu)
    assert normalise(other) != normalise(text)
    assert "; loop" in schedule(text)
    assert schedule(other) == schedule(text)
    unaligned = re.sub(r"\t\.p2align\t6\n", "", text)  # A loop's alignment becomes nops.
    compiled = llvm_mc(unaligned, mcpu, "-filetype=obj").stdout
    assert schedule(compiled) == schedule(text)
    assert summary(compiled) == summary(text)


@needs("llvm-mc", "llvm-objdump")
def test_every_function_takes_a_code_object():
    Path("k.o").write_bytes(llvm_mc(GEMM, "gfx942", "-filetype=obj").stdout)
    assert "\tv_add_u32_e32 v0, 8, v0\n" in normalise(Path("k.o"))
    assert "v_add" not in memory_and_waits(Path("k.o"))
    assert ".L0:\n\tglobal_load_dwordx2 v[2:3], v0, s[4:5] nt\n" in memory_and_waits(Path("k.o"))
    assert schedule(Path("k.o")) == SCHEDULE
    assert_waits_safe(Path("k.o"), xnack=False)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("text", ["", "k.s", "build/absent.s", "s_kernel.s", "error: no such file\n", "k:\n"])
def test_text_without_an_instruction_is_an_error(view, text):
    with pytest.raises(InputError, match="no instruction"):
        view(text, mcpu="gfx942")


def test_a_path_given_as_text_is_told_how_to_be_given():
    Path("k.s").write_text(GEMM)
    with pytest.raises(InputError, match=r"pass Path\('k.s'\)"):
        memory_and_waits("k.s")


def test_a_view_does_not_pass_over_code_that_it_cannot_see():
    Path("k.s").write_text(GEMM)
    assert schedule('.include "k.s"\n') == SCHEDULE
    with pytest.raises(InputError, match="no instruction"):
        memory_and_waits('.include "k.s"\n')
    with pytest.raises(InputError, match="unknown-mnemonic"):
        summary(GEMM.replace("s_barrier", "s_barier"))
    assert stored_form(memory_and_waits("k:\n\tv_mov_b32 v0, 0\n")) == "k:\n"


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("vmcnt(0)", "vmcnt(2)", "gemm: loop 1's vmcnt(0) became vmcnt(2)"),
        ("  s_waitcnt vmcnt(0)\n", "", "gemm: loop 1's vmcnt(0) is gone"),
        ("  s_endpgm", "  s_waitcnt expcnt(0)\n  s_endpgm", "gemm: expcnt(0) is new"),
    ],
)
def test_a_changed_wait_is_told_first_whatever_the_registers(view, old, new, told):
    assert describe_changes(view(GEMM), view(renumbered(GEMM.replace(old, new), "")))[:1] == [told]


@pytest.mark.parametrize(
    ("view", "old", "new", "told"),
    [
        (schedule, "  s_barrier\n", "", "gemm: the counts of the waits are the same, with 1 fewer s_barrier"),
        (schedule, "s_nop 6", "s_nop 7", "gemm: s_nop 6 became s_nop 7"),
        (schedule, "gemm", "gemv", "gemm is gone; gemv is new"),
        (normalise, "offset:16", "offset:32", "gemm: only operands changed"),
        (summary, "size 512", "size 64", "gemm: 'LDS: 512 bytes' became '64 bytes'"),
    ],
)
def test_other_changes(view, old, new, told):
    assert "; ".join(describe_changes(view(GEMM), view(GEMM.replace(old, new)))) == told


def test_a_summary_tells_a_change_in_a_loop_from_the_same_one_outside():
    old = GEMM.replace("s_nop 6", "s_waitcnt vmcnt(0)")
    told = describe_changes(summary(old), summary(old.replace("vmcnt(0)", "vmcnt(3)")))
    assert told == ["gemm: loop 1's vmcnt(0) became vmcnt(3)", "gemm: vmcnt(0) became vmcnt(3)"]


def test_the_waits_of_gfx12_and_of_a_single_loop():
    text = "k:\n.Lagain:\n\ts_wait_loadcnt 0xa\n\ts_cbranch_scc1 .Lagain\n\ts_endpgm\n"
    told = describe_changes(normalise(text), normalise(text.replace("0xa", "0x0")))
    assert told == ["k: the loop's loadcnt(10) became loadcnt(0)"]


def test_the_command_in_a_pipe():
    def view(text):
        command = ["gcnasm-wait", "view", "--as", "schedule"]
        done = subprocess.run(command, input=text, text=True, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    assert view(GEMM) == (0, SCHEDULE, "")
    status, shown, complaint = view(GEMM.replace("s_barrier", "s_barier"))
    assert (status, shown) == (2, "gemm: not analysed\n")
    assert "error[unknown-mnemonic]" in complaint
