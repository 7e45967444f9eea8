"""Races through LDS on the page, and its map of LDS."""

from explain_browser import ENTER, ESCAPE
from explain_support import explain

from gcnasm_wait import check

# Each of two waves writes its own 256 bytes, and then reads those of the other.
_KERNEL = """k:
v_lshlrev_b32 v1, 2, v0
v_xor_b32 v2, 0x100, v1
ds_write_b32 v1, v0
{}
{}
ds_read_b32 v3, v2
s_waitcnt lgkmcnt(0)
v_add_f32 v4, v3, v4
s_endpgm
.rodata
.amdhsa_kernel k
.end_amdhsa_kernel
"""


def opened(page, wait, barrier, **keywords):
    page.open(explain(_KERNEL.format(wait, barrier), "gfx942", workgroup_size="128", **keywords))


def test_race_shows_both_sides_in_the_words_of_check(page):
    opened(page, "", "s_barrier")
    [finding] = check(_KERNEL.format("", "s_barrier"), mcpu="gfx942", workgroup_size="128").findings
    assert page.texts("#statuses .race") == ["1 LDS race"]
    assert (page.press("r"), page.lines(".linked.race")) == (7, [4])
    assert page.texts("#detail .race b") == ["7", "4"]
    assert page.texts("#detail .race span")[0] == finding.message + "ds_read_b32 v3, v2"
    assert "insert 's_waitcnt lgkmcnt(0)'" in page.texts("#detail")[0]
    assert page.each("#phases rect", "each.getAttribute('width')") == ["256", "256"]
    page.press("/4" + ENTER)
    assert page.lines(".linked.race") == [7]


def test_race_that_no_wait_cures_is_named_so_unless_it_is_ignored(page):
    opened(page, "s_waitcnt lgkmcnt(0)", "")
    assert page.texts(".row .pill.race") == ["missing-barrier"] * 2
    opened(page, "s_waitcnt lgkmcnt(0)", "", ignore=("missing-barrier",))
    assert page.texts(".pill.race") == []


def test_map_shows_who_writes_and_reads_which_bytes_in_each_phase(page):
    opened(page, "s_waitcnt lgkmcnt(0)", "s_barrier")
    assert not page.find("#lds").is_displayed()
    page.press("b")
    assert page.texts("#standing .pill, .phase button") == ["proved", "1 from 2", "2 from 7"]
    assert page.each("#phases path", "each.getAttribute('d')") == [
        "M0 0h256v.85h-256zM256 1h256v.85h-256z",
        "M256 0h256v.85h-256zM0 1h256v.85h-256z",
    ]
    page.press("/4" + ENTER + ESCAPE)
    assert page.each("#phases .current", "each.classList[0]") == ["write"]
    assert "in phase 1, waves 0, 1 write bytes 0-511" in page.texts("#detail .remark")
    page.find(".phase button").send_keys(ENTER)
    assert page.texts("#detail .write") == ["4waves 0, 1 write bytes 0-511"]


def test_map_says_why_a_fragment_has_none(page):
    page.open(explain("k:\nds_write_b32 v1, v0\ns_endpgm\n", "gfx942"))
    page.press("b")
    assert page.texts("#standing")[0].startswith("unchecked there is no kernel descriptor")
