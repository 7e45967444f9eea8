"""Async marks: those that are read, near misses, and prose. The expected values are model-labelled."""

import pytest

from gcnasm_wait import check, fix
from gcnasm_wait.checker import analyse
from gcnasm_wait.options import Options
from gcnasm_wait.source.marks import near_misses
from gcnasm_wait.source.reader import read

OPTIONS = Options("gfx942")
COPY = "buffer_load_dword v1, s[4:7], 0 offen lds"


def program(line):
    return read(f"k:\n{line}\ns_endpgm\n", "k.s", OPTIONS)


def marks(line):
    [function] = analyse(program(line), OPTIONS)[1].functions
    return [(each.opcode.name, each.value, each.stages) for each in function.code if each.stages]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("; asyncmark", ("asyncmark", 0, 0x7FF)),
        ("\t// asyncmark(stages=all) ", ("asyncmark", 0, 0x7FF)),
        ("; asyncmark(stages=TENSOR|BUFFER_GLOBAL_LOAD)", ("asyncmark", 0, 0x21)),
        (";wait_asyncmark (max(1, 2))", ("wait_asyncmark", 2, 0x7FF)),
        ("; wait_asyncmark(1, stages=GLOBAL_LOAD_ASYNC_TO_LDS_MCAST)", ("wait_asyncmark", 1, 4)),
        ("; wait_asyncmark((1+2), stages = RESERVED_10 | TENSOR)", ("wait_asyncmark", 3, 0x401)),
        (".macro m n\n; wait_asyncmark(\\n, stages=TENSOR)\n.endm\nm 2", ("wait_asyncmark", 2, 1)),
        (".rept 1\n; asyncmark(stages=TENSOR)\n.endr", ("asyncmark", 0, 1)),
    ],
)
def test_marks_are_read_with_their_stages_and_survive_expansion(line, expected):
    assert marks(line) == [expected]
    assert near_misses(program(line).source) == []
    assert marks(fix(line + "\n", mcpu="gfx942", expand=True).text) == [expected]


NEAR_MISSES = f"""\
{COPY} ; asyncmark
{COPY} // first tile ; asyncmark
{COPY} /* asyncmark */
/* asyncmark */ {COPY}
x: ; wait_asyncmark(0)
; wait_asyncmark(0) second buffer
; wait_asyncmark(0) ; second buffer
; wait_asyncmark(0) (second buffer)
; second buffer: wait_asyncmark(0)
; asyncmark for tile 0
; asyncmark: tile 0
; asyncmark.
; asyncmark()
; asyncmark(0)
; ASYNCMARK
; Wait_AsyncMark(1)
; async_mark
; async-mark
; async mark
; wait_async_mark(0)
; wait asyncmark(0)
; waitasyncmark(0)
; asyncmark_wait(0)
; s_wait_asyncmark 0
; wait_asyncmark 0
; wait_asyncmark
; wait_asyncmark()
; wait_asyncmark(0
; wait_asyncmark[0]
; wait_asyncmarks(0)
# asyncmark
;# wait_asyncmark(0)
/* wait_asyncmark(0) */
; asyncmrak
; asynmark
; asnycmark
; wiat_asyncmark(0)
; asyncmark(stages=TENSORS)
; asyncmark(stages=)
; asyncmark(stage=all)
; wait_asyncmark(0, stages=tensor)
; wait_asyncmark(0, TENSOR)
; wait_asyncmark(0, stages=TENSOR,all)"""

PROSE = """\
; asyncmark is placed after each copy
; wait_asyncmark(1) means that one group may be in flight
; see the asyncmark above
; we use wait_asyncmark(0)
; async marks
; Async marks are used below
; async mark handling follows
; async copy
; wait for the async copy
; mark the tile as done
; benchmark
; @asyncmark
; > asyncmark
asyncmark_test: ; asyncmark_test
.ident "; asyncmark"
s_mov_b32 s0, asyncmark"""


@pytest.mark.parametrize("line", NEAR_MISSES.splitlines())
def test_a_near_miss_is_listed_and_not_read(line):
    assert marks(line) == []
    assert [each.line for each in near_misses(program(line).source)] == [1]


@pytest.mark.parametrize("line", PROSE.splitlines())
def test_prose_is_neither_a_mark_nor_a_near_miss(line):
    assert marks(line) == []
    assert near_misses(program(line).source) == []


def test_near_misses_in_included_files_and_long_comments_are_listed(tmp_path):
    (tmp_path / "a.inc").write_text("/*\r\n * wait_asyncmark(0)\r\n */\r\n")
    [found] = near_misses(program(f'.include "{tmp_path / "a.inc"}"').source)
    assert (found.source.name, found.line) == (str(tmp_path / "a.inc"), 1)
    assert "write '; wait_asyncmark(N)' alone on its line" in found.message


def test_the_comment_of_a_deleted_wait_does_not_become_a_mark():
    text = "k:\ns_waitcnt vmcnt(0)\ns_waitcnt vmcnt(0) ; asyncmark\ns_endpgm\n"
    output = fix(text, mcpu="gfx942", prune=True).text
    assert output == "k:\ns_waitcnt vmcnt(0)\n; > ; asyncmark\ns_endpgm\n"
    assert check(output, mcpu="gfx942").exit_code == 0
