"""Addresses and decoded words, from the real tools."""

import io
import random

import pytest
import support
from elftools.elf.elffile import ELFFile

from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.binary.words import with_machine_code
from gcnasm_wait.lexer import INSTRUCTION
from gcnasm_wait.options import Options
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read

pytestmark = support.needs("llvm-mc", "llvm-objdump")


def decoded(text, mcpu="gfx900", **options):
    """In these tests `|` between blanks is a line break."""
    options = Options(mcpu, llvm_mc=support.tool("llvm-mc"), **options)
    return with_machine_code(read(text.replace(" | ", "\n"), "k.s", options), options)


def listing(program):
    return [
        (address, f"{each.name} {each.operands}".strip())
        for address, each in zip(program.layout.addresses, program.statements, strict=True)
    ]


def text_bytes(text, mcpu):
    result = support.llvm_mc(text, mcpu, "-filetype=obj")
    assert result.returncode == 0, result.stderr.decode()
    return ELFFile(io.BytesIO(result.stdout)).get_section_by_name(".text").data()


MIXED = (
    "n = 1 | k: .long 0xc00a0100 | n = 2 | .long 0, 0xbf8cc07f | .short 0xfffc | .byte 0x82, 0xbf | "
    "s_mov_b32 s0, 0x1234 | .fill n, 4, 0xbf800000 | n = 3 | .quad -1 | .long k | .rodata | .long 0xbf800000"
)


def test_words_become_instructions_wherever_they_start():
    program = decoded(MIXED)
    assert listing(program) == [
        *[(0, "n 1"), (0, "k"), (0, "s_load_dwordx4 s[4:7], s[0:1], 0x0"), (8, "n 2")],
        *[(8, "s_waitcnt lgkmcnt(0)"), (12, "s_branch 65532"), (16, "s_mov_b32 s0, 0x1234")],
        *[(24, "s_nop 0"), (28, "s_nop 0"), (32, "n 3"), (32, ".long 0xffffffff, 0xffffffff")],
        *[(40, ".long k"), (-1, ".rodata"), (-1, ".long 0xbf800000")],
    ]
    layout = program.layout
    assert (layout.encoded, layout.inner) == ({2, 4, 5, 7, 8}, {4, 8})
    assert layout.words[2] == (0xC00A0100, 0)
    assert [program.statements[index].line for index in (2, 4, 5)] == [1, 3, 4]
    assert [program.symbols.evaluate("n", at) for at in (2, 4, 8, 9, 10)] == [1, 2, 2, 2, 3]


def test_flattening_gives_each_encoded_instruction_a_line():
    program = Flat(decoded(MIXED))
    text = "".join(program.source.lines)
    assert ".long 0xc00a0100, 0x00000000\nn = 2\n.long 0xbf8cc07f\n" in text
    assert text_bytes(text, "gfx900") == text_bytes(MIXED.replace(" | ", "\n"), "gfx900")
    assert not program.layout.inner


def test_an_instruction_that_lacks_its_literal_does_not_decode():
    assert listing(decoded(".long 0x7e0002ff | a: .long 0xbf810000, 0x7e0002ff")) == [
        *[(0, ".long 0x7e0002ff"), (4, "a"), (4, "s_endpgm"), (8, ".long 0x7e0002ff")]
    ]


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"])
def test_random_data_keeps_its_bytes(mcpu):
    generator = random.Random(mcpu)
    forms = [(".long", 32)] * 20 + [(".quad", 64), (".short", 16), (".byte", 8), ("1: .long", 32)]
    lines = [f"{name} {generator.getrandbits(bits)}\n" for name, bits in generator.choices(forms, k=400)]
    program = Flat(decoded("".join(lines), mcpu))
    assert text_bytes("".join(program.source.lines), mcpu) == text_bytes("".join(lines), mcpu)
    assert bool(program.layout.encoded) == (mcpu != "gfx700")


@pytest.mark.parametrize(
    ("mcpu", "text", "size"),
    [
        (
            "gfx803",
            ".hsa_code_object_version 2,1 | .hsatext | .amd_kernel_code_t | .end_amd_kernel_code_t",
            256,
        ),
        ("gfx803", "v_add_i32 v0, vcc, 100, v1 | s_nop .option.machine_version_major", 12),
        ("gfx900", "global_load_dword v0, v[2:3], s[0:1]", 8),
        ("gfx941", '.amdgcn_target "amdgcn-amd-amdhsa--gfx941" | s_nop 0 | .p2align 4', 16),
        ("gfx1201", "v_dual_mul_f32 v0, 0x1234, v1 :: v_dual_mul_f32 v2, v3, v1", 12),
        ("gfx1201", "v_mov_b16 v0.l, v1.h", 4),
        ("gfx1100", ".rodata | .amdhsa_kernel k | .amdhsa_inst_pref_size instprefsize(1) | .text", 0),
    ],
)
def test_what_llvm_mc_refuses_is_still_sized(mcpu, text, size):
    assert listing(decoded(text + " | s_endpgm", mcpu))[-1] == (size, "s_endpgm")


WAVE64_DESCRIPTOR = " | .rodata | .amdhsa_kernel k | .amdhsa_wavefront_size32 0 | .end_amdhsa_kernel"


@pytest.mark.parametrize(
    ("tail", "wave64", "carry"),
    [("", False, "vcc_lo"), ("", True, "vcc"), (WAVE64_DESCRIPTOR, None, "vcc")],
)
def test_wave_size(tail, wave64, carry):
    program = decoded(f"v_cndmask_b32 v0, v1, v2, {carry} | .long 0x02000501{tail}", "gfx1030", wave64=wave64)
    assert [each.operands for each in program.statements if each.kind == INSTRUCTION] == [
        f"v0, v1, v2, {carry}"
    ] * 2


def test_a_refusal_is_quoted_at_the_users_line():
    with pytest.raises(ToolError, match=r"k\.s:3: invalid operand"):
        decoded("s_nop N | .macro m | s_mov_b32 v0, 0 | .endm | m", defsym={"N": 1})


def test_a_huge_fill_is_refused_before_it_is_assembled():
    with pytest.raises(ToolError, match=r"k\.s:1: past the limit"):
        decoded(".fill 1<<24, 4, 0")
