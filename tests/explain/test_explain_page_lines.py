"""What the page says of each kind of line: macros, includes, missing waits, comments, unanalysed code."""

import pytest
from explain_browser import ENTER, ESCAPE
from explain_support import explain, run
from support import ROOT

from gcnasm_wait.explain import wording

_USE = ".macro use r\ns_waitcnt vmcnt(0)\nv_mov_b32 v9, v\\r\n.endm\nk:\n"


def loads(*registers):
    return "".join(f"global_load_dword v{each}, v0, s[0:1]\n" for each in registers)


def assert_totals_are_the_terminals(page, explanation):
    shown = ", ".join(page.texts("#statuses button:enabled"))
    assert shown == wording.tally(map(wording.line_status, explanation.lines()))


def test_wait_in_a_macro_is_exact_if_one_expansion_needs_it(page):
    explanation = explain(f"{_USE}{loads(1, 2)}use 1\n{loads(3)}use 3\ns_endpgm\n", "gfx942")
    page.open(explanation)
    assert_totals_are_the_terminals(page, explanation)
    assert page.texts(".row .pill") == ["exact"] * 3
    page.press("p")
    assert page.texts("#detail h3")[0] == "vmcnt(0) is kept, though registers need only vmcnt(1)"
    assert "vmcnt(1) would do" not in page.texts("main")[0]


def test_terminal_gives_no_unsafe_advice_at_a_call_either():
    text = f"{_USE}{loads(1, 2)}use 1\n{loads(3)}use 3\ns_endpgm\n"
    _, output, _ = run("explain", "--mcpu", "gfx942", "--", "-:8", input=text.encode())
    assert ":2: exact: s_waitcnt vmcnt(0)" in output
    assert "another expansion of this line needs vmcnt(0)" in output and "vmcnt(1) would do" not in output


def test_advice_for_a_macro_is_safe_in_every_expansion(page):
    page.open(explain(f"{_USE}{loads(1, 2, 3)}use 1\n{loads(4, 5)}use 4\ns_endpgm\n", "gfx942"))
    advice = [text.split(", ")[1] for text in page.texts(".row .summary")]
    assert advice == ["vmcnt(1) would do"] * 3


@pytest.mark.parametrize("opening, closing", [(".macro m", ".endm\nm\nm"), (".rept 2", ".endr")])
def test_line_of_a_body_leads_to_its_expansions_and_back(page, opening, closing):
    body = f"{loads(1)}s_waitcnt vmcnt(0)\nv_mov_b32 v2, v1"
    page.open(explain(f"k:\n{opening}\n{body}\n{closing}\ns_endpgm\n", "gfx942"))
    page.press("/4" + ENTER + ESCAPE)
    assert page.texts("#detail .pill, #detail h3") == ["exact", "Expansions of this line"]
    page.find("#detail .remarks:last-child .remark:last-child").click()
    assert page.lines(".expanded[aria-selected=true]") == [4]
    assert page.texts("#detail h3")[0] == "vmcnt(0) is exact"
    page.browser.find_element("xpath", "//button[contains(., 'written as')]").click()
    assert page.lines(":not(.expanded)[aria-selected=true]") == [4]


def test_included_code_has_its_file_and_line(page, tmp_path):
    include = tmp_path / "tile.inc"
    include.write_text(f".macro fetch\n{loads(1)}.endm\nfetch\ns_waitcnt vmcnt(0)\n")
    page.open(explain(f'k:\n.include "{include}"\nv_mov_b32 v2, v1\ns_endpgm\n', "gfx942"))
    assert page.texts(".row .file") == ["tile.inc:4", "tile.inc:2", "tile.inc:5"]
    assert page.texts("#detail small")[0] == f"{include}:5 "
    assert page.texts("#detail .producer b") == ["tile.inc:2"]
    assert page.press("/tile.inc:2" + ENTER) == 2
    assert page.texts("#detail .note b")[-2:] == ["tile.inc:4", "2"]


def test_missing_wait_is_a_row_with_the_instruction_to_insert(page):
    explanation = explain((ROOT / "examples/saxpy.s").read_text())
    page.open(explanation)
    assert_totals_are_the_terminals(page, explanation)
    inserted = [text.split("missing")[0].strip() for text in page.texts(".inserted .text")]
    assert inserted == ["s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"]
    assert page.texts(".cure") == ["Insert after line 17s_waitcnt lgkmcnt(0)"]
    page.press("/25" + ENTER)
    assert page.lines(".linked") == ["+"]
    assert page.texts("#detail .consumer") == ["17s_waitcnt lgkmcnt(0), which is missing after line 17"]


def test_weak_wait_and_hazard_show_their_cures(page):
    hazard = "v_readfirstlane_b32 s0, v0\n" + loads(5)
    page.open(explain(f"k:\n{loads(1, 2)}s_waitcnt vmcnt(1)\nv_mov_b32 v3, v2\n{hazard}s_endpgm\n", "gfx942"))
    assert page.texts(".cure") == ["Change line 4 tos_waitcnt vmcnt(0)"]
    assert (page.press("m"), page.texts(".cure")) == ("+", ["Insert before line 7s_nop 4"])


def test_every_kind_of_comment_is_shown_as_one(page):
    text = '# s_nop 0\n/* s_nop 1\ns_nop 2 */ k:\nv_mov_b32 v1, /* é */ v0 // a\n.ident "x;y"\ns_endpgm ; b\n'
    page.open(explain(text, "gfx942"))
    comments = ["# s_nop 0", "/* s_nop 1", "s_nop 2 */", "/* é */", "// a", "; b"]
    assert [each.strip() for each in page.texts(".comment")] == comments
    assert page.texts(".name") == ["k:", "v_mov_b32", "s_endpgm"]


def test_code_without_a_verdict_is_marked(page):
    good = ".type a,@function\na:\n.if 0\ns_nop 0\n.endif\ns_endpgm\n"
    page.open(explain(f"{good}.type b,@function\nb:\ns_nop 0\nv_what v0\ns_endpgm\n", "gfx942"))
    assert page.lines(".unanalysed") == [9, 10, 11]
    assert page.texts("#row-3 .why") == ["not assembled"]
    page.find("#row-0").click()
    page.find("#problems button").click()
    assert page.lines("[aria-selected=true]") == [10]
