"""The page of `explain --html`, in headless Chromium."""

from explain_browser import DOWN, END, ENTER, prefer
from explain_support import EXAMPLE, explain


def test_waits_are_marked_and_a_selected_one_shows_its_loads_and_consumers(page):
    page.open(explain(EXAMPLE.read_text()))
    assert page.texts("#statuses button") == ["1 missing", "2 over-strong", "3 exact", "1 idle"]
    assert [page.lines(each) for each in (".missing", ".over-strong", ".idle")] == [[35], [18, 32], [20]]
    page.find("#row-31").click()
    assert (page.lines(".producer"), page.lines(".consumer")) == ([28, 29, 30], [33])
    assert page.texts("#detail h3")[0] == "lgkmcnt(1) is over-strong: lgkmcnt(2) would do"
    assert page.texts("#row-30 .depth") == ["2", "4"]
    page.find("#row-27").click()
    assert page.lines(".producer") == [32]


def test_keys(page):
    page.open(explain(EXAMPLE.read_text()))
    keys = ("o", "o", "O", "n", "p", "m", DOWN, "[")
    assert [page.press(key) for key in keys] == [18, 32, 18, 20, 18, 35, 36, 18]
    page.press("/")
    assert page.press("barrier" + ENTER) == 27


def test_graph_and_ranking_of_loops(page):
    slack = "ds_read_b32 v1, v0\nds_read_b32 v2, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v1\n"
    loops = "".join(f".L{n}:\n{slack * n}s_cbranch_scc1 .L{n}\n" for n in (1, 3, 2))
    page.open(explain(f"k:\ns_nop 0\n{loops}s_endpgm\n", "gfx942"))
    assert page.texts("#loops b") == [".L3", ".L2", ".L1"]
    edges = page.browser.find_elements("css selector", "#blocks path")
    drawn = {each.get_attribute("data-edge") for each in edges}
    assert drawn == {"0 1", "1 1", "1 2", "2 2", "2 3", "3 3", "3 4"}
    page.find("#loops button").click()
    assert page.texts("#blocks g.current title") == [".L3"]
    page.find("#blocks .block").click()
    assert page.lines("[aria-selected=true]") == [2]


def test_each_expansion_of_a_macro_has_its_own_rows(page):
    macro = ".macro use n\ns_waitcnt vmcnt(0)\nv_mov_b32 v9, v\\n\n.endm\n"
    page.open(explain(f"{macro}k:\nglobal_load_dword v1, v0, s[0:1]\nuse 1\nuse 2\ns_endpgm\n", "gfx942"))
    assert page.texts(".expanded .pill") == ["exact", "exact"]
    assert "2 expansions" in page.texts("#detail")[0]


def test_repetition_is_followed_by_its_expansion(page):
    page.open(explain("k:\n.rept 2\ns_nop 0\n.endr\ns_endpgm\n", "gfx942"))
    assert page.lines("") == [1, 2, 3, 3, 3, 4, 5]


def test_text_from_the_input_is_only_ever_text(page):
    markup = "</script><!--<img src=x onerror=alert(1)> &amp; $data"
    text = f'"<i>k":\ns_waitcnt vmcnt(0) ; {markup}\ns_endpgm ; \udcff\n'
    explanation = explain(text, "gfx942")
    explanation.program.source.name = "<img src=x>.s"
    page.open(explanation)
    assert page.texts("#row-1 .comment") == [f"; {markup}"]
    assert page.texts("h1, option") == ["<img src=x>.s", "<i>k"]
    assert page.texts("img") == []


def test_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        return int(page.find("body").value_of_css_property("background-color").split(",")[1]) < 128

    page.open(explain(EXAMPLE.read_text()))
    for theme in "light", "dark":
        prefer(page.browser, theme)
        assert is_dark() == (theme == "dark")
    page.find("#theme").click()
    assert not is_dark()


def test_code_that_was_not_analysed_is_said_to_be(page):
    page.open(explain("k:\nv_what v0\ns_endpgm\n", "gfx942"))
    assert page.find("#problems").text.startswith("Not analysed: k.s:2:")


def test_document_stays_small_at_40000_instructions(page):
    body = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\n" + "v_mov_b32 v2, v1\n" * 17
    loops = "".join(f".L{n}:\n{body}s_cbranch_scc1 .L{n}\n" for n in range(2000))
    page.open(explain(f"k:\n{loops}s_endpgm\n", "gfx942"))
    assert page.press(END) == 42002
    assert page.press("p") == 41983
    assert page.texts("#blocks g.current title") == [".L1999"]
    for distance in -90, 250, -5000:
        page.browser.execute_script(f"listing.view.scrollTop += {distance}; listing.draw()")
        lines = page.lines("")
        assert lines == list(range(lines[0], lines[-1] + 1))
    assert len(page.texts("*")) < 2500
