"""Hand-overs, spare barriers and bank conflicts in explanations."""

import pytest

from gcnasm_wait.checker import analyse
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.options import Options
from gcnasm_wait.report.explanation import format_lds, format_waits
from gcnasm_wait.source.reader import read

OWN = "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 256, v1\n"
WRITE = "ds_write_b32 v1, v0\n"
READ = "ds_read_b32 v3, v2\ns_waitcnt lgkmcnt(0)\nglobal_store_dword v1, v3, s[0:1]\n"
DRAIN = "s_waitcnt lgkmcnt(0)\n"
BARRIER = "s_barrier\n"


def explained(body, mcpu="gfx942", size=128, setting=""):
    text = f"k:\n{body}s_endpgm\n.amdhsa_kernel k\n{setting}.end_amdhsa_kernel\n"
    options = Options(mcpu=mcpu, workgroup_size=str(size))
    return Explanation(*analyse(read(text, "k.s", options), options), options)


def first_field(explanation):
    return explanation.lines()[0][0].fields[0]


def barrier_kinds(body):
    explanation = explained(body)
    notes = explanation.lds_notes(explanation.functions[0]).values()
    return [note.kind for note in notes if "conflict" not in note.kind]


def test_a_wait_at_a_barrier_names_its_hand_over():
    explanation = explained(OWN + WRITE + DRAIN + BARRIER + READ)
    assert (first_field(explanation).status, first_field(explanation).weakest) == ("exact", 0)
    assert "reads the LDS bytes of the write at k.s:4 (RAW)" in format_waits(
        explanation, explanation.lines(), True, False
    )


def test_the_weakest_count_allows_for_the_hand_over():
    others = "ds_write_b32 v1, v0 offset:1024\n" * 3
    field = first_field(explained(OWN + WRITE + others + DRAIN + BARRIER + READ))
    assert (field.status, field.weakest) == ("exact", 3)


@pytest.mark.parametrize("wait", ["", "s_waitcnt lgkmcnt(1)\n"])
def test_a_race_is_a_missing_wait(wait):
    explanation = explained(OWN + WRITE + wait + BARRIER + READ)
    assert (first_field(explanation).status, first_field(explanation).weakest) == ("missing", 0)
    assert explanation.lines()[0][0].cures[0].code == ["s_waitcnt lgkmcnt(0)"]
    assert "error[lds-race]" in format_lds(explanation, False)


def test_in_cu_mode_a_wait_for_sources_is_not_spare():
    body = OWN + WRITE + "s_waitcnt_depctr 0xffe3\n" + BARRIER + READ
    explanation = explained(body, "gfx1030", setting=".amdhsa_workgroup_processor_mode 0\n")
    assert first_field(explanation).status == "exact"
    assert first_field(explanation).needs[0].is_lds


def test_a_barrier_is_spare_only_if_the_one_before_does_its_work():
    assert barrier_kinds(OWN + WRITE + DRAIN + BARRIER + BARRIER + READ)[1] == "spare barrier"
    assert barrier_kinds(OWN + WRITE + BARRIER + DRAIN + BARRIER + READ) == ["spare barrier", "hand-over"]


@pytest.mark.parametrize("waves", [1, 4])
@pytest.mark.parametrize(
    ("padding", "more", "published"),
    [
        (16, 32, "no LDS bank conflict"),
        (16, 0, "2-way"),
        (32, 0, "2-way"),
        (64, 0, "2-way"),
        (128, 0, "4-way"),
        (256, 0, "8-way"),
        (4, 0, "not aligned"),
    ],
)
def test_the_paddings_that_amd_measured_on_gfx950(waves, padding, more, published):
    """A lane reads row `lane % 16`, at 32 bytes for each 16 lanes and 128 for each wave."""
    body = (
        f"{OWN}{WRITE}{DRAIN}{BARRIER}v_and_b32 v4, 15, v0\nv_mul_u32_u24 v5, {1024 + padding}, v4\n"
        f"v_lshrrev_b32 v4, 1, v4\nv_mad_u32_u24 v5, v4, {more}, v5\n"
        "v_lshrrev_b32 v4, 4, v0\nv_lshl_add_u32 v5, v4, 5, v5\nds_read_b128 v[8:11], v5 offset:16\n"
    )
    explanation = explained(body, "gfx950", 64 * waves)
    *_, note = explanation.lds_notes(explanation.functions[0]).values()
    assert published in note.paragraph.heading


def test_nothing_is_said_of_banks_where_no_rule_is_known():
    body = OWN + WRITE + DRAIN + BARRIER + READ
    assert "no bank conflict in 1 of 1" in format_lds(explained(body), False)
    assert "bank" not in format_lds(explained(body, "gfx90a"), False)
