"""Operand words are remembered, which must never give one word the registers of another."""

import pytest

from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.operand_registers import RegisterReader
from gcnasm_wait.source.symbols import Symbols


def test_every_register_range_reads_as_itself_the_second_time_too():
    operands = RegisterReader(Symbols([]), False)
    words = {str(number): 0 for number in range(1000)}
    for prefix in "vsa":
        base, count = r.FILES[prefix]
        for first in range(count):
            words[f"{prefix}{first}"] = 1 << base + first
            for last in range(first, min(first + 32, count)):
                words[f"{prefix}[{first}:{last}]"] = (2 << base + last) - (1 << base + first)
    text = ", ".join(words)
    assert operands.read(text, 0) == operands.read(text, 0) == list(words.values())


@pytest.mark.parametrize(
    ("text", "count"),
    [("v1, 4 -2", 2), ("v1, 4\t-2", 2), ("v1, 4, -2", 3), ("v1,4,-2", 3), ("v1\t4,\t-2 offset:8", 3)],
)
def test_a_sign_opens_an_operand_only_after_a_comma(text, count):
    assert len(RegisterReader(Symbols([]), False).read(text, 0)) == count


@pytest.mark.parametrize("offset", ["offset:0", "offset:65535", "offset:1234567", "offset:0x10", "offset: 8"])
def test_an_offset_is_no_operand(offset):
    assert RegisterReader(Symbols([]), False).read(f"s1, off {offset} glc", 0) == [2, 0]


def test_a_label_that_looks_like_a_register_names_none():
    assert RegisterReader(Symbols([]), False).read(".v1, .Ls2, offset1, s2", 0) == [0, 0, 0, 4]


def test_a_range_that_banks_allowed_in_one_file_is_refused_in_the_next():
    assert RegisterReader(Symbols([]), True).read("v[254:257]", 0) == [r.span(r.VGPR_BASE + 254, 4)]
    with pytest.raises(ValueError, match="not a range within v0 to v255"):
        RegisterReader(Symbols([]), False).read("v[254:257]", 0)


def test_each_file_notes_scc_for_itself():
    for _ in range(2):
        operands = RegisterReader(Symbols([]), False)
        operands.read("s0, src_scc", 0)
        assert operands.names_scc
