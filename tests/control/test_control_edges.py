"""Edges between functions, sections and subsections, the ends of functions, and each one's wave size."""

from typing import Any

import pytest
from support import fix, needs

import gcnasm_wait

LOAD = "global_load_dword v1, v0, s[0:1]"
USE = "v_mov_b32 v2, v1"
WAIT = "s_waitcnt vmcnt(0)"
DRAIN = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
A, B = ".type a,@function|a:", ".type b,@function|b:"
SIZE = ".size a, .-a"
COMPILED = ".Lfunc_end0:|.size a, .Lfunc_end0-a"
COMMENTED = f"{COMPILED}|; -- End function"
LONG_JUMP = (
    "s_getpc_b64 s[4:5]|.Lp:|s_add_u32 s4, s4, (.Lto-.Lp)&4294967295|s_addc_u32 s5, s5, (.Lto-.Lp)>>32"
    "|s_setpc_b64 s[4:5]"
)
GROUP = '.section .text.a,"axG",@progbits,{},comdat'


def text(lines: str) -> str:
    return lines.replace("|", "\n") + "\n"


def codes(lines: str, mcpu: str = "gfx942", **keywords: Any) -> list[str]:
    return [finding.code for finding in gcnasm_wait.check(text(lines), mcpu=mcpu, **keywords).findings]


def descriptor(name: str, *settings: str) -> str:
    counts = ".amdhsa_next_free_vgpr 8|.amdhsa_next_free_sgpr 8"
    return "|".join([".rodata", f".amdhsa_kernel {name}", counts, *settings, ".end_amdhsa_kernel|.text"])


#: In each, the wait at `@` is needed.
NEEDED = {
    "branch to the next function": f"{A}|{LOAD}|s_branch b|{SIZE}|{B}|s_mov_b32 s9, 0|@{USE}|s_endpgm",
    "conditional branch there": f"{A}|{LOAD}|s_cbranch_scc0 b|s_endpgm|{COMMENTED}|{B}|@{USE}|s_endpgm",
    "long jump there": f"{A}|{LOAD}|{LONG_JUMP}|{SIZE}|.globl b|b:|.Lto:|@{USE}|s_endpgm",
    "branch to the next section": f"k:|{LOAD}|s_branch .Lc|.section .text.cold|.Lc:|@{USE}|s_endpgm",
    "next subsection": f"k:|{LOAD}|.subsection 2|@{USE}|s_endpgm|.subsection 1|s_nop 0",
    "earlier subsection": f".text 1|@{USE}|s_endpgm|.text 0|k:|{LOAD}",
    "label that ends a subsection": f"k:|{LOAD}|s_branch 1f|1:|.pushsection .text, 3|@{USE}|s_endpgm",
    "group": f"{GROUP.format('x')}|{LOAD}|{GROUP.format('y')}|{DRAIN}|{GROUP.format('x')}|@{USE}|s_endpgm",
    "inherited group": f'{GROUP.format("x")}|{LOAD}|.section .text.a,"ax?",@progbits|@{USE}|s_endpgm',
    "unique number": (
        f'.section t,"ax",@progbits,unique,1|{LOAD}|.section t,"ax",@progbits,unique,0x1|@{USE}|s_endpgm'
    ),
    "label 010": f"8:|s_nop 0|010:|@{USE}|s_cbranch_scc0 2f|{LOAD}|s_branch 8b|2:|s_endpgm",
    "call to an alias": f"k:|{LOAD}|s_call_b64 s[4:5], t|s_endpgm|u:|@{USE}|s_endpgm|t = u",
    "end at a size": f"{A}|{LOAD}|@{SIZE}",
    "end at the end of the text": f"{A}|{LOAD}|@",
    "end ahead of the label that measures": f"{A}|{LOAD}|@{COMPILED}",
    "end whose comment was dropped": f"{A}|{LOAD}|@{COMMENTED}",
    "end with the size on top": f"{A}|.size a, .Le-a|{LOAD}|@.Le:|{B}|s_endpgm",
    "end after an inner symbol": f"{A}|s_nop 0|.globl m|m:|{LOAD}|@{SIZE}",
    "end after a macro": f".macro m|{LOAD}|.endm|{A}|m|@{SIZE}|{B}|m|s_endpgm",
    "branch to the end": f"{A}|{LOAD}|s_branch .Lto|s_endpgm|.Lto:|@{COMMENTED}|{B}|s_endpgm",
    "conditional branch to the end": f"{A}|{LOAD}|s_cbranch_scc0 .Lto|s_endpgm|.Lto:|@{COMPILED}",
    "long jump to the end": f"{A}|{LOAD}|{LONG_JUMP}|.Lto:|@{COMMENTED}",
    "branch to the label that measures": f"{A}|{LOAD}|s_branch .Le|.Le:|@.size a, .Le-a",
}


@pytest.mark.parametrize("name", NEEDED)
def test_a_wait_is_found_missing_and_then_kept(name: str) -> None:
    without, whole = [NEEDED[name].replace("|@", wait).rstrip("|") for wait in ("|", f"|{WAIT}|")]
    assert codes(without) == ["missing-wait"]
    repair = fix if "measures" in name or "section" in name else gcnasm_wait.fix
    assert codes(repair(text(without), mcpu="gfx942").text) == []
    for mode in ("prune", "rebuild"):
        output = gcnasm_wait.fix(text(whole), mcpu="gfx942", **{mode: True}).text
        assert "vmcnt(0)\n" in output
        assert codes(output) == []


def test_the_wait_for_an_epilog_is_inside_the_size() -> None:
    output = gcnasm_wait.fix(text(f"{A}|{LOAD}|{COMPILED}"), mcpu="gfx942").text
    assert output.split() == text(f"{A}|{LOAD}|{WAIT}|{COMPILED}").split()


def test_a_wait_ahead_of_the_jump_to_the_end_stays_there() -> None:
    shader = text(f"{A}|{LOAD}|{WAIT}|s_branch .Lto|s_endpgm|.Lto:|{COMMENTED}")
    assert not gcnasm_wait.fix(shader, mcpu="gfx942", rebuild=True).changed


@needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize(
    "lines",
    [
        f"{A}|{LOAD}|s_branch 1|s_endpgm|{SIZE}",
        f".text 1|s_nop 0|{USE}|s_endpgm|.text 0|k:|{LOAD}|s_cbranch_scc0 2|{USE}",
    ],
)
def test_a_branch_by_number_keeps_its_aim(lines: str) -> None:
    result = fix(text(lines), mcpu="gfx942")
    assert (result.changed, result.findings) == (True, [])


def test_a_kernel_falls_past_its_size() -> None:
    kernel = descriptor("a", ".amdhsa_accum_offset 4")
    assert codes(f"{kernel}|{A}|{LOAD}|{SIZE}|{B}|{USE}|s_endpgm") == ["missing-wait"]
    assert codes(f"{kernel}|{A}|{LOAD}|{SIZE}|{B}|{WAIT}|{USE}|s_endpgm") == []


def test_a_hazard_reaches_past_a_size() -> None:
    dpp = "v_mov_b32_dpp v2, v1 row_shr:1"
    assert codes(f"{A}|v_mov_b32 v1, 0|{SIZE}|{B}|{dpp}|s_endpgm") == ["hazard"]


def test_a_compiled_shader_does_not_run_into_the_next() -> None:
    lines = f"{A}|v_mov_b32 v1, 0|{COMPILED}|.p2align 8|{B}|v_mov_b32_dpp v2, v1 row_shr:1|s_endpgm"
    assert codes(lines) == []


@pytest.mark.parametrize("end", ["", f"|{SIZE}", f"|{COMMENTED}"])
def test_an_epilog_needs_alu_waits(end: str) -> None:
    shader = f"{A}|v_add_f32 v2, s4, v1|v_readfirstlane_b32 s4, v2{end}"
    assert codes(shader, "gfx1200") == ["missing-alu-wait"]
    assert codes(gcnasm_wait.fix(text(shader), mcpu="gfx1200").text, "gfx1200") == []


@pytest.mark.parametrize(
    "lines",
    [
        f"k:|{LOAD}",
        f".globl k|k:|{LOAD}|s_branch .Le|.Le:|.section .text.b|{USE}|s_endpgm",
        f"{A}|{LOAD}|s_trap 2|{SIZE}|{B}|{USE}|s_endpgm",
        f"{A}|{DRAIN}|{LOAD}|{COMPILED}|{B}|{DRAIN}|s_setpc_b64 s[30:31]",
        f"{A}|{LOAD}|s_cbranch_scc0 .Lu|s_endpgm|.Lu:|{COMMENTED}|{B}|{USE}|s_endpgm",
        f"{A}|ds_write_b32 v0, v0|{COMMENTED}",
        f"{descriptor('a')}|{descriptor('b')}|{A}|{LOAD}|{COMPILED}|{B}|{USE}|s_endpgm",
        f"k:|{LOAD}|.p2alignl 6, 0xbf800000|.p2align 7,,8|s_endpgm|.p2align 8, 0",
        f"s_nop 0|.prefalign 4, .Lfunc_end0, nop|{A}|s_endpgm|{COMPILED}",
        f"k:|s_call_b64 s[30:31], elsewhere|{LOAD}|s_endpgm",
        "k:|s_endpgm|.globl t|.type t,@object|t:|.long 0xdc508000, 0x01000000, 0x7e040301, 0xbf810000",
    ],
)
def test_nothing_is_owed(lines: str) -> None:
    assert codes(lines) == []


@needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize(
    ("words", "expected"),
    [("0xdc508000, 0x01000000, 0x7e040301, 0xbf810000", ["missing-wait"]), ("1, 0xffffffff", [])],
)
def test_exported_words_are_code_unless_they_are_a_table(words: str, expected: list[str]) -> None:
    assert codes(f"k:|s_endpgm|.globl z|z:|.long {words}") == expected


@pytest.mark.parametrize(
    "middle",
    [
        ".p2alignl 4, 0x7e040301",
        ".balign 16, 0",
        "s_call_b64 s[4:5], t|s_endpgm|t = .",
        "s_call_b64 s[4:5], t+4|s_endpgm|t:|s_nop 0",
        "s_call_b64 s[4:5], 1f|s_endpgm|.data|1:|.text|1:",
        "s_getpc_b64 s[4:5]|s_add_u32 s4, s4, t@rel32@lo+4|s_addc_u32 s5, s5, t@rel32@hi+12"
        "|s_swappc_b64 s[30:31], s[4:5]|s_endpgm|.set t, .",
    ],
)
def test_what_cannot_be_followed_is_refused(middle: str) -> None:
    assert gcnasm_wait.check(text(f"k:|{LOAD}|{middle}|{USE}|s_endpgm"), mcpu="gfx942").not_analysed == ["k"]


@pytest.mark.parametrize(
    ("trailer", "expected"),
    [
        ("", ["missing-wait"]),
        ("; Kernel info:", []),
        (".amdgpu_pal_metadata|  .cs:|    .entry_point_symbol: a|.end_amdgpu_pal_metadata", []),
    ],
)
def test_a_shader_that_jumps_on_is_no_callable(trailer: str, expected: list[str]) -> None:
    assert codes(f"{A}|{USE}|s_setpc_b64 s[6:7]|{SIZE}|{trailer}") == expected


def test_subroutines_that_double_are_refused() -> None:
    pairs = [f"s[{2 * n}:{2 * n + 1}]" for n in range(26)]
    calls = [f"s_call_b64 {pairs[n]}, f{n}|" * 2 for n in range(25)] + [""]
    routines = [f"f{n}:|{calls[n + 1]}s_setpc_b64 {pairs[n]}" for n in range(25)]
    assert codes("|".join([f"k:|{calls[0]}s_endpgm", *routines])) == ["limit"]


#: In wave64 alone, the last instruction needs a wait.
MASK_HAZARD = "v_cndmask_b32 v2, v0, v1, s[4:5]|s_mov_b32 s4, 0|s_mov_b32 s6, s4|s_endpgm"
UNDECIDED = "v_cndmask_b32 v2, v0, v1|s_mov_b32 vcc_hi, 0|s_mov_b32 s6, vcc_hi|s_endpgm"


@pytest.mark.parametrize(
    ("sign", "wave64"),
    [
        ("s_nop 0", True),
        ("v_cmp_eq_u32 null, 0, 0", True),
        ("v_cmp_eq_u32 s8, v0, v1", False),
        ("v_cmp_eq_u32 s[8:8], v0, v1", False),
        ("v_cmp_eq_u32 s[8:9], v0, v1|s_mov_b32 exec_lo, -1", True),
        ("v_add_co_u32 v3, s8, v0, v1", False),
        ("v_add_co_ci_u32 v3, null, v0, v1, s8", False),
        ("v_div_scale_f32 v3, s8, v0, v0, v1", False),
        ("s_and_saveexec_b32 s8, s9", False),
        ("s_mov_b32 exec_lo, -1", False),
        ("s_mov_b32 exec_lo, -1|s_mov_b32 exec_hi, -1", True),
    ],
)
def test_any_lane_mask_shows_the_wave_size(sign: str, wave64: bool) -> None:
    assert codes(f"k:|{sign}|{UNDECIDED}", "gfx1100") == ["missing-alu-wait"] * wave64


def test_each_function_has_its_own_wave_size() -> None:
    lines = f".macro m|s_nop 0|.endm|{A}|v_cmp_lt_f32 vcc_lo, v0, v1|{UNDECIDED}|{B}|m|{MASK_HAZARD}"
    assert [each.function for each in gcnasm_wait.check(text(lines), mcpu="gfx1100").findings] == ["b"]
    assert gcnasm_wait.fix(text(lines), mcpu="gfx1100").findings == []


def test_code_that_shows_both_sizes_under_one_symbol_is_wave64() -> None:
    lines = f"vs:|v_cmp_lt_f32 vcc_lo, v0, v1|s_endpgm|ps:|{MASK_HAZARD}"
    assert codes(lines, "gfx1100") == ["missing-alu-wait"]


def test_descriptors_and_metadata_give_the_wave_size() -> None:
    metadata = (
        ".amdgpu_metadata|amdhsa.kernels:|  - .symbol: b.kd|    .wavefront_size: 64"
        "|  - .wavefront_size: 32|    .args:|      - .name: x|    .symbol: a.kd|.end_amdgpu_metadata"
    )
    both = "|".join(descriptor(name, f".amdhsa_wavefront_size32 {int(name == 'a')}") for name in "ab")
    for declared in metadata, both:
        result = gcnasm_wait.check(text(f"{A}|{UNDECIDED}|{B}|{UNDECIDED}|{declared}"), mcpu="gfx1100")
        assert [finding.function for finding in result.findings] == ["b"]


def test_the_option_wins() -> None:
    assert codes(f"k:|{MASK_HAZARD}", "gfx1100", wave64=False) == []
    kernel = f"{A}|{UNDECIDED}|{descriptor('a', '.amdhsa_wavefront_size32 1')}"
    assert codes(kernel, "gfx1100", wave64=True) == ["missing-alu-wait", "target-mismatch"]
