"""Legal but odd input, read as llvm-mc 22 reads it or refused. The expected values are model-labelled."""

import pytest
import support

from gcnasm_wait import InputError, check, fix

LOAD = "global_load_dword v1, v0, s[0:1]"
USE = "v_mov_b32 v2, v1"
WAIT = "s_waitcnt vmcnt(0)"
ATOMIC = "buffer_atomic_add v1, off, s[4:7], 0"
MODES = (
    {},
    {"prune": True},
    {"rebuild": True},
    {"force_zero": True},
    {"macros": "strongest"},
    {"expand": True},
)


def kernel(lines):
    return "\n".join(["k:", *lines.split(" / "), "s_endpgm", ""])


def codes(lines, mcpu="gfx90a"):
    return [each.code for each in check(kernel(lines), mcpu=mcpu).findings]


@pytest.mark.parametrize(
    "lines",
    [
        f".set s, 4 / {ATOMIC} offset:4 * s glc / {USE}",
        f"{ATOMIC} offset:4glc / {USE}",
        f"{ATOMIC} offset:(4)glc / {USE}",
        f"{ATOMIC} offset:'('glc / {USE}",
        f"{LOAD} / v_mov_b32 v2, v[0+[1]]",
        f"{LOAD} / v_add_f32 v2, 1v1",
        f"{LOAD} / v_add_f32 v2, 1.0v1",
        f"{LOAD} / v_add_f32 v2, '[' v1",
        f"{LOAD} / .if 0 / x: .else / {WAIT} / .endif / {USE}",
        f"{LOAD} / .if 0 / x: .if 1 / {WAIT} / .else / {USE} / .endif",
        f"{LOAD} / .macro m / x: .endm / {WAIT} / .endm / {USE}",
        f"{LOAD} / .lcomm z, 4 / .ifndef z / {WAIT} / .endif / {USE}",
        f"{LOAD} / .section z / .text / .ifndef z / {WAIT} / .endif / {USE}",
        f"{LOAD} / z = -y / .ifdef z / {WAIT} / .endif / {USE}",
        f"{LOAD} / z = 1f / .ifdef z / {WAIT} / .endif / 1: / {USE}",
        f"{LOAD} / z = y * 2 / .ifdef z / {WAIT} / .endif / {USE}",
        f"{LOAD} / 1: / z = 1b / .ifndef z / {WAIT} / .endif / {USE}",
        f"{LOAD} / .ifnc ',',',' / {WAIT} / .endif / {USE}",
        f".macro v_nop / {WAIT} / .endm / .macros_off / {LOAD} / v_nop / {USE}",
        f".altmacro / .macro m op / op&_b32 v2, v1 / .endm / {LOAD} / m v_mov",
    ],
)
def test_no_spelling_hides_a_missing_wait(lines):
    assert codes(lines) == ["missing-wait"]


@pytest.mark.parametrize(
    "lines",
    [
        f".macro v_nop / {WAIT} / .endm / .macros_off / .macros_on / {LOAD} / v_nop / {USE}",
        f'v1 = 4 / {LOAD} / v_mov_b32 v2, 2*v1 / v_mov_b32 v2, (v1) / v_mov_b32 v2, "v1"',
        f"lds = 4 / s_load_dword s2, s[0:1], lds / {LOAD} / {WAIT} / {USE}",
        ".if 0 / this isn't code / .endif / # nor is \"this",
        "s_getreg_b32 s9, {} / s_setreg_b32 {}s1",
    ],
)
def test_no_spelling_makes_a_false_alarm(lines):
    assert codes(lines) == []


@pytest.mark.parametrize(
    ("mcpu", "load", "status"),
    [
        ("gfx900", "v0, v4, s[0:7] dmask:0 lwe", "v1"),
        ("gfx900", "v[0:1], v4, s[0:7] dmask:0x13 lwe", "v2"),
        ("gfx900", "v0, v4, s[0:7] dmask:3 lwe d16", "v1"),
        ("gfx803", "v[0:1], v4, s[0:7] dmask:3 lwe d16", "v2"),
    ],
)
def test_lwe_loads_a_status_register_after_the_data(mcpu, load, status):
    assert codes(f"image_load {load} / v_mov_b32 v9, {status}", mcpu) == ["missing-wait"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (f'.ident "a / {WAIT} / ;"', "a quote is not closed"),
        (".if 0 / don't / .else / .endif", "a quote is not closed"),
        (f'.macro m a / s_nop 0 \\a / {WAIT} / .endm / m "/*"', "an argument opens"),
        ('.if 0 / ".else" / .endif', "without quotes"),
        (".if 0 / x: .endif", "does not see the .endif after the label on line 3"),
        (".rept 2 / x: .endr", "does not see the .endr"),
        (f".data / .previous {USE}", "as another statement"),
        (f".pushsection a / .popsection {USE}", "as another statement"),
        (f'.amdgcn_target "amdgcn-amd-amdhsa--gfx90a" {USE}', "as another statement"),
        (f".amdhsa_code_object_version 5 {USE}", "as another statement"),
        (".weakref a, b / .weakref c, d s_endpgm", "as another statement"),
        (f".amdgpu_metadata / .end_amdgpu_metadata {USE}", "as another statement"),
        (".local z / .comm z, 4 / .ifdef z / .endif", "may have defined z"),
        ("z = max(y, 1) / .ifdef z / .endif", "not defined yet"),
        ("z = y * k / .ifdef z / .endif", "not defined yet"),
        (".macro .endr / .endm", "a macro named .endr"),
        (".if 0 / .amdgpu_metadata / .else / .end_amdgpu_metadata / .endif", "middle of a metadata block"),
        (".ifc a,a /* c */ / .endif", "would compare"),
        (".macro m a, b / .endm / m 1/**/0", "does not separate"),
        ('.macro m a / /* \\a v_nop // */ / .endm / m "*/"', "could end a comment"),
        (".lto_discard z", "skip labels"),
    ],
)
def test_what_is_not_followed_is_refused_with_its_cause(lines, cause):
    with pytest.raises(InputError, match=cause):
        check(kernel(lines), mcpu="gfx90a")


@pytest.mark.parametrize(
    "lines",
    [
        "v_mov_b32 v2, v[0+[0+[1]]]",
        "v_mov_b32 v2, v[.amdgcn.next_free_vgpr]",
        "glc = 4 / buffer_atomic_add v1, off, s[4:7], glc",
    ],
)
def test_an_operand_that_is_not_followed_is_refused(lines):
    assert codes(lines) == ["bad-operand"]


LOOP = f"{LOAD} / s_cbranch_scc0"
REPAIRS = [
    ("gfx942", f".macro s_waitcnt a / v_nop / .endm / {LOAD} / {USE}", "S_WAITCNT vmcnt(0)"),
    ("gfx942", ".macro s_nop a / .endm / v_exp_f32 v1, v0 / v_add_f32 v2, v1, v1", "S_NOP 0"),
    (
        "gfx1200",
        ".macro s_wait_loadcnt a / .endm / global_load_b32 v1, v0, s[0:1] / " + USE,
        "S_WAIT_LOADCNT",
    ),
    ("gfx942", f".altmacro / .macro m vmcnt / {LOAD} / {USE} / .endm / m 3", "s_waitcnt 0xf70"),
    ("gfx1100", f".altmacro / .irp vmcnt, 1 / {LOAD} / {USE} / .endr", "s_waitcnt 0x3f7"),
    ("gfx942", f".altmacro / .macro m s_waitcnt / {LOAD} / {USE} / .endm / m 3", "S_WAITCNT vmcnt(0)"),
    ("gfx942", f".altmacro / .macro m vmcnt / v_nop / .endm / m 3 / {LOAD} / {USE}", WAIT),
    ("gfx1030", f".altmacro / .macro m null / {LOAD} / {USE} / .endm / m 3", WAIT),
    ("gfx942", f".macro m / .L\\@: {USE} / {LOOP} .L\\@ / .endm / m", f".L\\@:\n{WAIT}\n{USE}"),
    ("gfx942", f".macro m n / \\n\\()_a : b\\+: {USE} / {LOOP} b\\+ / .endm / m x", f"b\\+:\n{WAIT}\n{USE}"),
    ("gfx942", f".macro m op:vararg / {LOAD} / \\op / {WAIT} / .endm / m {USE} / m", f"{LOAD}\n\\op"),
    ("gfx942", f".macro m n / \\n {USE} / .endm / m x: / {LOOP} x", f".macro m n\n\\n {USE}"),
]


@pytest.mark.parametrize(("mcpu", "lines", "expected"), REPAIRS)
def test_a_repair_is_spelt_and_placed_so_that_no_macro_captures_it(mcpu, lines, expected):
    assert expected in fix(kernel(lines), mcpu=mcpu).text
    for mode in MODES:
        result = fix(kernel(lines), mcpu=mcpu, **mode)
        assert "internal-error" not in [each.code for each in result.findings]
        assert check(result.text, mcpu=mcpu).exit_code == result.exit_code
        assert fix(result.text, mcpu=mcpu, **mode).text == result.text


@support.needs("llvm-mc")
@pytest.mark.parametrize(("mcpu", "lines", "expected"), REPAIRS[:-2])
def test_such_a_repair_assembles_as_the_expanded_one_does(mcpu, lines, expected):
    outputs = [fix(kernel(lines), mcpu=mcpu, expand=expand).text for expand in (False, True)]
    spelt, plain = [support.llvm_mc(text, mcpu, "-filetype=obj") for text in outputs]
    assert (spelt.returncode, spelt.stdout) == (0, plain.stdout)


def test_only_the_first_misspelt_mnemonics_get_a_suggestion():
    findings = check(kernel(" / ".join(f"v_mov_b32x{n} v0, v1" for n in range(300))), mcpu="gfx90a").findings
    assert ["did you mean" in each.message for each in findings] == [True] * 10 + [False] * 290
