"""Only LF, CRLF and CR end a line, and the lines give the text back."""

import random
import re

import pytest

from gcnasm_wait.textio import Lines, joined


@pytest.mark.parametrize("ends", [["\n"], ["\n", "\r\n"], ["\n", "\r\n", "\r"]], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("size", [0, 1, 7, 300, 60_000])
def test_lines_end_where_the_assembler_ends_them(ends, size):
    text = "".join(random.Random(size).choices([*ends, "a", " b", "\x0c", "\x85", "\udcff"], k=size))
    expected = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    lines = Lines(text)
    assert list(lines) == [lines[number] for number in range(len(lines))] == expected
    for number in 0, len(expected) // 2, len(expected) + 5:
        assert lines.start_of(number) == len("".join(expected[:number]))


@pytest.mark.parametrize("number", [-1, 2])
def test_there_is_no_line_outside_the_text(number):
    with pytest.raises(IndexError):
        Lines("a\nb\n")[number]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_text_comes_in_batches_of_whole_lines(end):
    text = f"s_nop 0{end}" * 20_000
    batches = list(Lines(text).batches())
    assert "".join(batches) == text
    assert len(batches) > 10
    assert all(batch.startswith("s_nop") and batch.endswith(end) for batch in batches)


def test_many_pieces_are_joined_in_order():
    pieces = [f"{number}é" for number in range(40_000)]
    assert joined(iter(pieces)) == "".join(pieces)
