"""Ignoring a finding does not make a needed wait spare."""

from gcnasm_wait import fix


def test_a_wait_for_an_ignored_consumer_is_exact():
    text = "k:\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n"
    text += "v_mov_b32 v2, v1 ; gcnasm-wait: ignore[missing-wait]\ns_endpgm\n"
    assert "; wait{lgkmcnt for v1}" in fix(text, mcpu="gfx942", annotate=True).text
