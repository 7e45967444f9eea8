"""The lexer: what it makes of each form, and that it loses nothing."""

import random

import pytest

from gcnasm_wait.lexer import (
    ASSIGNMENT,
    COMMENT,
    DIRECTIVE,
    INSTRUCTION,
    LABEL,
    METADATA,
    Frame,
    Source,
    lex,
)
from gcnasm_wait.results import InputError

NOP = (INSTRUCTION, "s_nop", "0")


def lexed(text):
    return lex(Frame(Source("k.s", text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s_nop 0 ; s_nop 1", [NOP]),
        ("\ts_nop\t0 // a /* b", [NOP]),
        ("/* a */ s_nop /* b */ 0", [NOP]),
        ("s_nop /* a\n\nb */ 0\ns_nop 0", [NOP, NOP]),
        ("s_nop 0 /* a\n*/\ns_nop 0", [NOP, NOP]),
        ("# note /* a\ns_nop 0", [NOP]),
        ("\ufeffs_nop 0\rs_nop 0\r\ns_nop 0", [NOP] * 3),
        ("; a\x0cb\x85c\u2028d\ns_nop 0", [NOP]),
        ('a: "b c" : 1:s_nop 0', [(LABEL, "a", ""), (LABEL, "b c", ""), (LABEL, "1", ""), NOP]),
        (".i=.i + 1", [(ASSIGNMENT, ".i", ".i + 1")]),
        ("x 1\nx = 2\nx :", [(INSTRUCTION, "x", "1"), (ASSIGNMENT, "x", "2"), (LABEL, "x", "")]),
        ('.ascii "a;b//c/*" ; d', [(DIRECTIVE, ".ascii", '"a;b//c/*"')]),
        (".byte ';', 4/2", [(DIRECTIVE, ".byte", "';', 4/2")]),
        (".m(3)", [(DIRECTIVE, ".m", "(3)")]),
        (
            "; asyncmark\n// wait_asyncmark(n+1)",
            [(COMMENT, "asyncmark", ""), (COMMENT, "wait_asyncmark", "n+1")],
        ),
        ("; asyncmark is not one here", []),
    ],
)
def test_forms(text, expected):
    assert [(each.kind, each.name, each.operands) for each in lexed(text)] == expected


def test_metadata_is_not_assembly():
    statements = lexed(".amdgpu_metadata\n  - .name: k ; x\n.end_amdgpu_metadata\nk:")
    assert [each.kind for each in statements] == [DIRECTIVE, METADATA, DIRECTIVE, LABEL]
    assert statements[1].operands == "  - .name: k ; x"


def test_code_span_leaves_out_labels_and_comments():
    source = Source("k.s", "a: /* x */ s_nop 0  ; y\r\n")
    start, end = source.code_span(0)
    assert (source.lines[0][start:end], source.comment(0)) == ("s_nop 0", "  ; y\r\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [("\n/* a", "never closed"), ("\n\0", "NUL"), ("\n.amdgpu_metadata\nx", ".end_amdgpu_metadata")],
)
def test_errors_name_their_line(text, words):
    with pytest.raises(InputError, match=words) as caught:
        lexed(text)
    assert (caught.value.file, caught.value.line) == ("k.s", 2)


def test_any_text_is_kept_whole_or_refused():
    pieces = ["s_nop 0", "a:", ".long 1", "x=", "/*", "*/", "*/", "//", ";", "#", '"', "'", "\\", " ", "\t"]
    pieces += ["\n", "\n", "\r", "\r\n", "\ufeff", "\x0b", "\x85", "\udcff", "é", "; asyncmark"]
    generator = random.Random(1)
    kept = 0
    for _ in range(4000):
        text = "".join(generator.choices(pieces, k=generator.randrange(14)))
        try:
            source = Source("k.s", text)
            statements = lex(Frame(source))
        except InputError:
            continue
        kept += 1
        assert "".join(source.lines) == text
        assert [len(line) for line in source.masked] == [len(line) for line in source.lines], text
        assert all(each.name in source.lines[each.line] for each in statements if not source.continued)
    assert kept > 2500
