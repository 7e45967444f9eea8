"""Lines are found on demand, so they must be the same in whatever order they are asked for."""

import random
import re

import pytest

from gcnasm_wait.textio import Lines, joined


@pytest.mark.parametrize("ends", [["\n"], ["\n", "\r\n"], ["\n", "\r\n", "\r"]], ids=["lf", "crlf", "cr"])
def test_any_order_of_asking_gives_the_lines_of_the_text(ends):
    generator = random.Random(1)
    for _ in range(100):
        text = "".join(generator.choices([*ends, "a", " b", "\x0c", "\x85"], k=generator.randrange(300)))
        expected = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        lines = Lines(text)
        for number in generator.choices(range(-1, len(expected) + 20), k=60):
            assert lines.has(number) == (0 <= number < len(expected))
            if lines.has(number):
                assert lines[number] == expected[number]
                assert lines.start_of(number) == len("".join(expected[:number]))
        assert (len(lines), list(lines)) == (len(expected), expected)


@pytest.mark.parametrize("ends", [["\n"], ["\n", "\r\n"], ["\n", "\r\n", "\r"]], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("last", ["", "z"])
def test_batches_give_each_line_once_and_leave_the_cursor_right(ends, last):
    generator = random.Random(2)
    text = "".join(generator.choices([*ends, "a", " b", "\x0c"], k=60_000)) + last
    expected = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    lines, found = Lines(text), []
    while batch := lines.batch(len(found)):
        assert len(batch) < len(expected)
        found += batch
        earlier = generator.randrange(len(found))
        assert lines[earlier] == expected[earlier]
    assert [line.rstrip("\r") for line in found] == [line.rstrip("\r\n") for line in expected]
    assert list(lines) == expected


@pytest.mark.parametrize("number", [-1, 2])
def test_there_is_no_line_outside_the_text(number):
    with pytest.raises(IndexError):
        Lines("a\nb\n")[number]


def test_many_pieces_are_joined_in_order():
    pieces = [f"{number}é" for number in range(40_000)]
    assert joined(iter(pieces)) == "".join(pieces)
