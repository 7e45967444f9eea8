"""However a kernel was saved, it gets the same repair, and every other byte comes back."""

import codecs

import pytest
from core_support import repairs, sides

from gcnasm_wait import fix, textio

BEFORE, AFTER = sides(
    r"""
.macro fetch r ; café
  ds_read_b32 \r, v0
+ s_waitcnt lgkmcnt(0)
  v_add_f32 v9, v9, \r
.endm
k:
  global_load_dword v1, v0, s[0:1]
+ s_waitcnt vmcnt(0)
.Lloop:
  v_add_f32 v2, v2, v1
  s_cbranch_scc1 .Lloop
  fetch v3
  global_load_dword v4, v0, s[0:1]
- s_waitcnt vmcnt(1) ; naïve
- s_waitcnt lgkmcnt(0)
+ s_waitcnt vmcnt(0) lgkmcnt(0) ; naïve
  ds_read_b32 v5, v4
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v6, v5
"""
)

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "lone-cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order-mark": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
    "no-indentation": lambda text: text.replace("\n  ", "\n").encode(),
    "trailing-blanks": lambda text: text.replace("v0\n", "v0 \t\n").replace("v5\n", "v5  \n").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "crlf-and-no-final-newline": lambda text: text.rstrip().replace("\n", "\r\n").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "block-comments": lambda text: text.replace("k:\n", "k: /* a\n  s_waitcnt 0\n*/\n").encode(),
    "slashes": lambda text: text.replace(";", "//").encode(),
    "form-feed-in-a-comment": lambda text: text.replace("café", "a\fb\u2028c\x85d").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_same_repair(saved):
    text, encoding = textio.decode(saved(BEFORE))
    result = fix(text, mcpu="gfx900")
    assert result.findings == []
    assert textio.encode(result.text, encoding) == saved(AFTER)


def test_new_line_takes_the_end_of_its_neighbour():
    text = "k:\n  ds_read_b32 v1, v0\n\tv_mov_b32 v2, v1\r\n  s_endpgm\n"
    assert fix(text, mcpu="gfx900").text == text.replace("\tv_mov", "\ts_waitcnt lgkmcnt(0)\r\n\tv_mov")


def test_byte_order_mark_stays_first_when_the_first_line_gets_a_wait():
    output = fix("\ufeffs_endpgm\n", mcpu="gfx900", force_zero=True).text
    assert output == "\ufeffs_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\ns_endpgm\n"


def test_wait_does_not_go_inside_a_block_comment():
    text = """
k:
  ds_read_b32 v1, v0
  /* the sum
- */ v_mov_b32 v2, v1
+ */
+ s_waitcnt lgkmcnt(0)
+ v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_goes_ahead_of_an_instruction_that_a_comment_continues():
    text = """
k:
  ds_read_b32 v1, v0
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, /* from
  LDS */ v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_comments_and_labels_of_deleted_waits_survive():
    text = """
k:
  s_mov_b32 s4, 0
- s_waitcnt vmcnt(0) // for the tile
+ // for the tile
  s_mov_b32 s5, 0
- s_waitcnt /* all */ vmcnt(0)
+ /* all */
  s_mov_b32 s6, 0
-.Lhere: s_waitcnt vmcnt(0)
+.Lhere:
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_tightened_wait_keeps_its_case_spacing_and_comment():
    text = """
k:
  ds_read_b32 v1, v0
- S_WAITCNT    lgkmcnt(1)   ; the tile
+ S_WAITCNT    lgkmcnt(0)   ; the tile
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text)
