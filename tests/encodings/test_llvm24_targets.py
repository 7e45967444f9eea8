"""The targets that only Triton's LLVM knows: its output is clean, and weakened waits in it are found."""

import random
import re
import struct
import subprocess
import sys
from functools import cache

import pytest
import support

import gcnasm_wait
from gcnasm_wait.binary.code_object import target_of
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.encodings.targets import parse_target
from gcnasm_wait.options import Options

sys.path.insert(0, str(support.ROOT / "bench"))
import make_corpus
import referee

amd = pytest.importorskip("triton.backends.amd.compiler", reason="needs Triton")
if not hasattr(amd, "get_amd_codegen_path"):
    pytest.skip("needs Triton 3.9 or later", allow_module_level=True)

#: Each target's first field of the triple, and an older processor with the same counters.
TARGETS = {
    "gfx1170": ("11.70", "gfx1100"),
    "gfx1171": ("11.71", "gfx1100"),
    "gfx1172": ("11.72", "gfx1100"),
    "gfx11-7-generic": ("11.7", "gfx1100"),
    "gfx12-5-generic": ("12.5", "gfx1250"),
    "gfx1310": ("13.10", "gfx1201"),
    "gfx13-generic": ("13", "gfx1201"),
}
EXTRAS = ["private", "float", "barrier", "atomic", "call"]


@cache
def program(seed, kernels):
    """Random kernels and the functions that they call, as IR for no processor in particular."""
    rng = random.Random(seed)
    source = "\n".join(make_corpus.Kernel(rng, EXTRAS).source(f"k{n}") for n in range(kernels))
    flags = (
        "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx1201 -nogpulib -w -O2 -S -emit-llvm -o - -"
    )
    command = [support.tool("clang"), *flags.split()]
    text = subprocess.check_output(command, input=make_corpus.PRELUDE + source, text=True)
    return re.sub(r'(?m)^target .*|"target-(cpu|features)"="[^"]*"', "", text)


def compiled(ir, mcpu, features="", system="amdhsa"):
    off = ("enable_fp_fusion", "disable_optimization", "canonicalize_gep", "dump_ir", "enable_timing")
    triple = f"amdgpu{TARGETS[mcpu][0]}-amd-{system}"
    return amd.compile_amdgpu(
        ir, triple, mcpu, features, flags=[], disabled_passes="", **dict.fromkeys(off, False)
    )


def faulty_mutants(text, mcpu, count):
    """Of `count` copies with one wait deleted or loosened, those in which the referee sees a race."""
    like, lines, rng = TARGETS[mcpu][1], text.splitlines(keepends=True), random.Random(mcpu)
    waits = [n for n, line in enumerate(lines) if referee.wait_of(*referee.split(line), like)]
    assert not referee.judge(text, like, paths=2).faults
    for n in rng.sample(waits, min(count, len(waits))):
        looser = re.sub(r"(?<=cnt\()\d+|(?<=0x)[0-8]$", lambda m: str(int(m[0]) + 1), lines[n], count=1)
        mutant = "".join([*lines[:n], rng.choice(["\n", looser]), *lines[n + 1 :]])
        if referee.judge(mutant, like, paths=2).faults:
            yield mutant


def errors(text, **keywords):
    result = gcnasm_wait.check(text, **keywords)
    assert result.analysed and not result.not_analysed
    return [finding for finding in result.findings if finding.severity == "error"]


@support.needs("clang")
@pytest.mark.parametrize("mcpu", TARGETS)
def test_compiler_output_is_clean_and_its_faulty_mutants_are_found(mcpu):
    text = compiled(program(1, 1), mcpu)
    assert errors(text) == []
    assert gcnasm_wait.fix(text).text == text
    mutants = list(faulty_mutants(text, mcpu, 5))
    assert mutants
    assert all(errors(mutant) for mutant in mutants)


@pytest.mark.parametrize("mcpu", ["gfx1170", "gfx1310"])
def test_shaders_are_clean(mcpu):
    rng = random.Random(1)
    ir = "".join(make_corpus.shader(rng, f"ps{n}") for n in range(4))
    assert errors(compiled(ir, mcpu, system="amdpal"), mcpu=mcpu) == []


@pytest.mark.parametrize("mcpu", ["gfx1170", "gfx1172"])
def test_the_index_of_a_sparse_product_counts_as_a_factor(mcpu):
    text = """v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]
        v_swmmac_f32_16x16x32_f16 v[16:23], v[24:27], v[28:35], v0
        s_endpgm"""
    assert [finding.rule for finding in errors(text, mcpu=mcpu)] == ["wmma-then-factor"]


def test_the_drain_written_for_gfx13_assembles():
    """LLVM's own does not: it has `s_wait_bvhcnt`."""
    callable_ = ".type f,@function\nf:\nv_mov_b32 v0, v1\ns_set_pc_i64 s[30:31]\n"
    fixed = gcnasm_wait.fix(callable_, mcpu="gfx1310").text
    assert "s_wait_kmcnt" in fixed
    assert amd.assemble_amdgcn(fixed, "gfx1310", "")


@pytest.mark.parametrize("mcpu", [*TARGETS, "gfx1154", "gfx1250-strict"])
def test_the_header_gives_the_target_that_llvm_wrote(mcpu):
    data = amd.assemble_amdgcn("s_endpgm\n", mcpu, "")
    assert target_of(data, None).processor == parse_target(mcpu).processor


@support.needs("llvm-mc", "llvm-objdump")
def test_a_code_object_is_refused_by_an_older_llvm():
    data = bytearray(support.llvm_mc("k:\ns_endpgm\n", "gfx1100", "-filetype=obj").stdout)
    struct.pack_into("B", data, 48, 0x5D)
    with pytest.raises(gcnasm_wait.InputError, match=r"cannot disassemble .* does not know gfx1170"):
        check_bytes(bytes(data), "in", Options(llvm_mc=support.tool("llvm-mc")))
