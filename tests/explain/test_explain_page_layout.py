"""The page in small windows, under scrolling, and from the keyboard."""

from explain_browser import DOWN, END, ENTER, ESCAPE
from explain_support import EXAMPLE, explain

_WMMA = "v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[24:31], v[8:15]"
_NOPS = "v_nop\n" * 80
_SIX_COUNTERS = f"""k:
s_load_b64 s[4:5], s[0:1], 0
global_load_b32 v1, v0, s[2:3]
global_store_b32 v0, v2, s[2:3]
global_load_async_to_lds_b32 v3, v0, s[2:3]
ds_load_b32 v4, v0
{_WMMA}
s_wait_idle
{_NOPS}ds_load_b32 v4, v0
s_endpgm
"""

_FUNCTION = """.type {0},@function
{0}:
s_nop 0
.L{0}:
ds_read_b32 v1, v0
s_waitcnt lgkmcnt(0)
v_mov_b32 v0, v1
s_cbranch_scc1 .L{0}
s_endpgm
"""
_TWO_FUNCTIONS = _FUNCTION.format("first") + _FUNCTION.format("second")


def test_small_window_shows_whole_instructions_and_a_tall_graph(page):
    for width in 1024, 1000:
        page.open(explain(_SIX_COUNTERS, "gfx1250"), width, 700)
        page.press("/7" + ENTER + ESCAPE)
        assert len(page.texts("#columns .depth")) == 6
        [code], [view], [graph] = map(page.boxes, ("[aria-selected=true] .text", "#listing", "#graph"))
        assert code["right"] <= view["right"]
        assert graph["height"] > 200


def test_columns_that_are_empty_give_way_to_the_code(page):
    page.open(explain(_SIX_COUNTERS, "gfx1250"), 1024, 700)
    page.press(END)
    assert page.texts("#columns .depth") == ["ds"]
    page.press("c")
    assert page.texts(".depth") == []


def test_panels_collapse(page):
    page.open(explain(EXAMPLE.read_text()))
    page.press("l")
    page.find("#show-side").click()
    assert page.boxes("#code")[0]["width"] == 1280
    page.press("ld")
    assert page.find("#graph").is_displayed() and page.find("#detail").is_displayed()


def test_sideways_scroll_keeps_values_under_their_headings_and_survives_a_step(page):
    wait = "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\n"
    filler = "v_mov_b32 v3, v0\n" * 100
    page.open(explain(f"k: ; {'long ' * 60}\n{wait}{filler}{wait}s_endpgm\n", "gfx942"))
    page.each("#listing", "each.scrollLeft = 300")
    assert page.press("n") == 106
    assert page.each("#listing", "each.scrollLeft") == [300]
    [heading], [value] = page.boxes("#columns .depth"), page.boxes("[aria-selected=true] .depth")
    assert heading["left"] == value["left"]


def test_keys_go_to_the_listing_after_the_function_chooser(page):
    page.open(explain(_TWO_FUNCTIONS, "gfx942"))
    page.find("#function").send_keys("")
    page.find("option:last-child").click()
    assert [page.press(key) for key in (DOWN, "n", "f", "f")] == [13, 15, 3, 12]


def test_loops_name_their_function(page):
    page.open(explain(_TWO_FUNCTIONS, "gfx942"))
    assert page.texts("#loops .owner") == ["line 5 in first", "line 14 in second"]


def test_search_counts_highlights_and_takes_tabs_for_blanks(page):
    text = "k:\n\tv_mov_b32\tv1, v0\n\tv_mov_b32 v2, v0\n\tV_MOV_B32   v1, v3 ; (x\n\ts_endpgm\n"
    page.open(explain(text, "gfx942"))
    page.press("/v_mov_b32 v1")
    assert page.texts("#count") == ["2 lines"]
    assert ["".join(page.texts(f"#row-{row} mark")) for row in (1, 2)] == ["v_mov_b32\tv1", ""]
    assert (page.press(ENTER), page.press(ESCAPE + "g"), page.texts("#count")) == (2, 4, ["2 of 2"])
    assert page.press("/(x" + ENTER) == 4
    page.press("y")
    assert page.texts("#count, mark") == ["0 lines"]


def test_detail_starts_at_its_top_for_each_line(page):
    loads = "".join(f"global_load_dword v{n}, v0, s[0:1]\n" for n in range(1, 30))
    page.open(
        explain("k:\n" + f"{loads}s_waitcnt vmcnt(0)\nv_mov_b32 v0, v29\n" * 2 + "s_endpgm\n", "gfx942"), 1024
    )
    assert page.each("#detail", "(each.scrollTop = 200, each.scrollTop)") == [200]
    page.press("n")
    assert page.each("#detail", "each.scrollTop") == [0]


def test_empty_file(page):
    page.open(explain("", "gfx942"))
    page.find("#listing").send_keys(f"n]f{DOWN}{END}g/x{ENTER}")
    assert page.texts("#detail p") == ["There are no waits."]
