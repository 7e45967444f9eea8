"""What the reader makes of a file: statements and their origins, sections, targets, and refusals."""

import subprocess
import sys

import pytest

from gcnasm_wait.lexer import CALL, COMMENT, INSTRUCTION
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source import limits
from gcnasm_wait.source.reader import read


def program(text, name="k.s", **options):
    """In these tests `|` between blanks is a line break."""
    return read(text.replace(" | ", "\n"), name, Options(**{"mcpu": "gfx942", **options}))


def instructions(text, **options):
    return [each for each in program(text, **options).statements if each.kind == INSTRUCTION]


def code(text, **options):
    return [f"{each.name} {each.operands}" for each in instructions(text, **options)]


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        program(text, **options)
    return caught.value


def test_an_expansion_knows_its_body_line_and_its_call():
    statements = program(".macro m a | .rept 2 | s_nop \\a+n | .endr | .endm | m 3").statements
    call, first, second = statements
    assert (call.kind, call.name, call.line) == (CALL, "m", 5)
    assert (first.operands, first.line, first.frame.name) == ("3+n", 2, ".rept")
    assert first.frame is not second.frame
    assert first.frame.call.frame.call is call
    assert [note.line for note in first.call_chain()] == [2, 6]


def test_async_marks_expand():
    statements = program(".macro m n | ; asyncmark | ; wait_asyncmark(\\n) | .endm | m 2").statements
    marks = [(each.name, each.operands) for each in statements if each.kind == COMMENT]
    assert marks == [("asyncmark", ""), ("wait_asyncmark", "2")]


def test_directives_come_out_in_lower_case():
    assert [each.name for each in program(".LONG 1 | .P2Align 2").statements] == [".long", ".p2align"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s_waitcnt vmcnt(\\vmcnt)", "s_waitcnt vmcnt(3)"),
        ("ds_read_b32 v0, v1 vmcnt:\\vmcnt", "ds_read_b32 v0, v1 vmcnt:3"),
        (".set vmcnt, \\vmcnt | s_nop vmcnt", "s_nop vmcnt"),
        ("v_mov_b64 v[vmcnt:\\vmcnt+1], 0", "v_mov_b64 v[3:3+1], 0"),
    ],
)
def test_old_altmacro_files_are_read_as_meant(body, expected):
    assert code(f".altmacro | .macro w vmcnt | {body} | .endm | w 3") == [expected]


@pytest.mark.parametrize(
    ("text", "optional"),
    [
        (".if 1 | s_nop 0 | .endif", False),
        ("n = 2 | .rept n-1 | s_nop 0 | .endr", False),
        (".if N | .endif | s_nop 0", False),
        (".if N | s_nop 0 | .endif", True),
        (".if N == 0 | .elseif 1 | s_nop 0 | .endif", True),
        (".if 1 | s_nop 0 | .elseif N | .endif", False),
        (".ifdef X | .else | s_nop 0 | .endif", True),
        ("a = N | b = a | .rept b | s_nop 0 | .endr", True),
        ("a = N | a = 1 | .rept a | s_nop 0 | .endr", False),
        (".ifndef D | D = 1 | .endif | .if D | s_nop 0 | .endif", True),
        ("a = 1 | .ifdef X | a = 0 | .endif | .if a | s_nop 0 | .endif", True),
        (".if .amdgcn.gfx_generation_number == 9 | s_nop 0 | .endif", True),
        (".macro m | s_nop 0 | .endm | .if N | m | .endif", True),
        (".macro m | .if !N | .exitm | .endif | s_nop 0 | .endm | m", True),
        (".macro m | .if !N | .exitm | .endif | .endm | m | s_nop 0", False),
        (".rept 1 | .if !N | .exitm | .endif | .endr | s_nop 0", False),
        (".altmacro | .macro m k | .rept k | s_nop 0 | .endr | .endm | m %N", True),
    ],
)
def test_optional_marks_what_other_options_could_change(text, optional):
    (statement,) = instructions(text, defsym={"N": 1})
    assert statement.frame.optional is optional


def test_include_search_order(tmp_path, monkeypatch):
    for number, folder in enumerate(["cwd", "flag", "beside"]):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.inc").write_bytes(b"; caf\xe9\ns_nop %d" % number)
    monkeypatch.chdir(tmp_path / "cwd")
    options = {"name": str(tmp_path / "beside/k.s"), "include_dirs": (str(tmp_path / "flag"),)}
    for number, folder in enumerate(["cwd", "flag", "beside"]):
        call, nop = program('.include "a.inc"', **options).statements
        assert (call.kind, nop.operands, nop.line, nop.frame.call) == (CALL, str(number), 1, call)
        (tmp_path / folder / "a.inc").unlink()
    assert "-I" in refusal('.include "a.inc"', **options).message


def test_spans_follow_the_section_stack():
    text = (
        'a: | .pushsection .x | b: | .section .y,"ax" | c: | .previous | d: | .popsection | e: | '
        ".subsection 1 | f: | .hsatext | g: | .section .text.k | h: | .data | i: | .rodata | j: s_nop 0"
    )
    result = program(text)
    where = {
        each.name: (span.section, span.executable)
        for span in result.spans
        for each in result.statements[span.start : span.end]
    }
    assert [where[label] for label in "abcdefghij"] == [
        *[(".text", True), (".x", False), (".y", True), (".x", False), (".text", True), (".text\x001", True)],
        *[(".hsatext", True), (".text.k", True), (".data", False), (".rodata", True)],
    ]
    assert sum(span.end - span.start for span in result.spans) == len(result.statements)


@pytest.mark.parametrize(
    ("line", "mcpu", "expected"),
    [
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"', None, ("gfx90a", False)),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"', "gfx90a", ("gfx90a", False)),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"', "gfx90a:xnack+", ("gfx90a", True)),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"', "gfx942", ("gfx942", None)),
        ('.amdgcn_target "amdgpu9.50-amd-amdhsa-unknown-gfx950"', None, ("gfx950", None)),
        ('.amd_amdgpu_isa "amdgcn-amd-amdpal--gfx1030"', None, ("gfx1030", None)),
        ('.hsa_code_object_isa 9,0,10,"AMD","AMDGPU"', None, ("gfx90a", None)),
    ],
)
def test_target(line, mcpu, expected):
    result = program(line, mcpu=mcpu)
    assert (result.target.processor, result.target.xnack) == expected
    assert result.declared[1] is result.statements[0]


@pytest.mark.parametrize(
    "text", ["s_nop 0", ".hsa_code_object_isa", ".if .amdgcn.gfx_generation_number | .endif"]
)
def test_no_target_asks_for_mcpu(text):
    assert "--mcpu" in refusal(text, mcpu=None).message


def test_code_object_v2_is_read():
    text = (
        '.hsa_code_object_version 2,1 | .hsa_code_object_isa 8,0,3,"AMD","AMDGPU" | .amdgpu_hsa_kernel k | '
        "k: | .amd_kernel_code_t | is_ptr64 = 1 | .end_amd_kernel_code_t | .ifndef is_ptr64 | "
        ".if .option.machine_version_major == 8 | s_nop 0 | .endif | .endif"
    )
    assert code(text, mcpu=None) == ["s_nop 0"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("s_nop 0 | .lod_tile 1", 2, ".lod_tile is neither"),
        (".TEXT", 1, ".TEXT is neither"),
        (".if X | .endif", 1, "--defsym"),
        (".if 1 | s_nop 0", 1, "no .endif"),
        (".if 0 | .else | .else | .endif", 3, "cannot follow .else"),
        (".rept 2 | .ENDR", 1, "no .endr"),
        (".rept -1 | .endr", 1, "-1 times"),
        (".macro m | .endm | .macro m | .endm", 3, "already defined"),
        (".macro m a:req | .endm | m", 3, "needs a value for a"),
        (".macro m a | .endm | m 1 2", 3, "too many"),
        (".macro m a | .endm | m b=2", 3, "no parameter named b"),
        (".equiv a, 1 | a = 2", 2, "already defined"),
        ("a: | a:", 2, "already defined"),
        ("N = 2", 1, "--defsym"),
        ("k: | .if . - k | .endif", 2, "an address"),
        ("k: | .rept . - k | v_nop | .endr", 2, "only s_code_end"),
        (".popsection", 1, ".pushsection"),
        ("a = b | b = a | .if a | .endif", 3, "itself"),
        ('s_nop 0 | #include "defs.h"', 2, "C preprocessor"),
        ("#define R(x) v[x] | v_mov_b32 R(1), 0", 1, "C preprocessor"),
        ("#ifdef FAST | s_nop 0 | #endif", 1, "C preprocessor"),
        ("/* x */ | .amdcl2 | .gpu Ellesmere", 2, "CLRX"),
        ("shader main | asic(GFX9) | s_endpgm | end", 1, "SP3"),
        ("#if A | var x = s4 | #endif", 2, "SP3"),
    ],
)
def test_refusals(text, line, words):
    error = refusal(text, name="k.S", defsym={"N": 1})
    assert (error.file, error.line) == ("k.S", line)
    assert words in error.message


def test_an_error_in_a_macro_has_its_call_chain():
    error = refusal('.macro a | .error "bad tile" | .endm | .macro b | a | .endm | b')
    assert "bad tile" in error.message
    assert [error.line, *(note.line for note in error.notes)] == [2, 5, 7]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.S", '# 1 "k.S" | # if all is well | # include this | #define UNUSED 1 | s_nop 0'),
        ("k.s", "#if 0 | s_nop 0 | #endif"),
    ],
)
def test_hash_comments_that_change_nothing_are_accepted(name, text):
    assert code(text, name=name) == ["s_nop 0"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (".macro m | m | .endm | m", "nested macro calls"),
        (".rept 100000 | .rept 100000 | s_nop 0 | .endr | .endr", "3,000,000 statements"),
        (".rept 1<<62 | .altmacro | .endr", "expansion steps"),
        (".macro m a | m \\a\\a | .endm | m x", "characters in an expanded line"),
        (".if " + "(" * 300 + "1" + ")" * 300, "nested brackets"),
        (".if " + "-" * 5000 + "1", "tokens in an expression"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, words):
    message = refusal(text).message
    assert "past the limit" in message and words in message


@pytest.mark.parametrize(
    ("limit", "words"),
    [("STATEMENTS", "statements"), ("EXPANSION_STEPS", "steps"), ("EXPANDED_CHARACTERS", "characters")],
)
@pytest.mark.skipif(not limits.__file__.endswith(".py"), reason="compiled code has the limits built in")
def test_budgets_hold_where_the_size_cannot_be_foreseen(limit, words, monkeypatch):
    monkeypatch.setattr(limits, limit, 500)
    text = ".macro m n | s_nop 0 | .if \\n | m \\n-1 | m \\n-1 | .endif | .endm | m 11"
    assert words in refusal(text).message


def test_a_file_that_includes_itself(tmp_path):
    (tmp_path / "a.inc").write_text('.include "a.inc"')
    assert "nested includes" in refusal('.include "a.inc"', include_dirs=(str(tmp_path),)).message


def test_a_macro_takes_over_from_a_directive_of_its_name_that_was_used_before():
    text = ".ident a | .ident b | .macro .ident x | s_nop 0 | .endm | .ident c"
    assert [each.name for each in program(text).statements] == [".ident", ".ident", ".ident", "s_nop"]


def test_deeply_nested_repetitions_are_freed_without_harm():
    """Python's debugging allocator aborts if a compiled destructor writes outside its object."""
    text = ".rept 1\n" * 90 + "s_nop 0\n" + ".endr\n" * 90 + "s_endpgm\n"
    command = [sys.executable, "-X", "dev", "-m", "gcnasm_wait", "fix", "--mcpu", "gfx942"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, text), done.stderr
