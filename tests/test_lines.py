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


def test_many_pieces_are_joined_in_order():
    pieces = [f"{number}é" for number in range(40_000)]
    assert joined(iter(pieces)) == "".join(pieces)
