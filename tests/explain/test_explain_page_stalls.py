"""Estimated and measured stalls on the page."""

from explain_support import EXAMPLE, explain

from gcnasm_wait.explain import timing_wording
from gcnasm_wait.explain.trace_file import read_trace
from gcnasm_wait.explain.trace_match import attach_trace
from gcnasm_wait.report.ranking import ranked_lines

# Each instruction, with its measured stall over four hits.
_TRACED = {
    "global_load_dword v1, v0, s[0:1]": 0,
    "s_waitcnt vmcnt(0)": 400,
    "ds_read_b32 v2, v1": 0,
    "s_waitcnt lgkmcnt(0)": 2000,
    "v_mov_b32 v3, v2": 0,
    "s_barrier": 800,
    "s_endpgm": 0,
}


def test_estimates_stand_beside_the_waits_and_rank_them_as_in_the_terminal(page):
    explanation = explain(EXAMPLE.read_text())
    page.open(explanation)
    [function] = explanation.functions
    waits = [waits[0] for waits in ranked_lines(explanation, function)]
    lines = [explanation.program.statements[wait.at].line + 1 for wait in waits]
    assert page.texts("#basis, #columns .stall") == ["by estimated stall", "est."]
    assert page.texts("#costliest i") == list(map(str, lines))
    page.find("#row-0").click()
    assert [page.press("s"), page.press("s"), page.press("S")] == [lines[0], lines[1], lines[0]]
    assert page.texts("[aria-selected=true] .stall") == [str(waits[0].stall.cycles)]
    assert timing_wording.estimate_sentence(waits[0].stall) in page.texts("#detail h3")
    [cost] = page.texts("#loops .cost")
    assert cost.startswith("an estimated") and cost.endswith("in MFMA")


def test_trace_adds_a_column_and_decides_the_ranking(page):
    explanation = explain("k:\n" + "\n".join(_TRACED) + "\n", "gfx942")
    rows = [f'{8 * n},"{text}",4,{stall + 16},{stall}' for n, (text, stall) in enumerate(_TRACED.items())]
    csv = "\n".join(["Vaddr,Instruction,Hitcount,Latency,Stall", *rows])
    attach_trace(explanation, read_trace(csv.encode(), "stats.csv"))
    page.open(explanation)
    assert page.texts("#basis, #columns .stall") == ["by measured stall", "est.", "trace"]
    assert [each for each in page.texts(".row .stall:last-child") if each] == ["100", "500", "200"]
    assert page.texts("#costliest i") == ["5", "3"]
    page.find("#row-6").click()
    assert page.texts("#detail h3")[-1].startswith("measured stall: 200 cycles a hit over 4 hits")
