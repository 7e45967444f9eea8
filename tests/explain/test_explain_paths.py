"""`explain` sees the paths that `check` does. The expected values are model-labelled."""

from explain_support import explain, waits_by_line

from gcnasm_wait import fix
from gcnasm_wait.report.explanation import format_flights, format_waits

TEXT = """\
k:
  s_cmp_eq_u32 s8, 1
  s_cbranch_scc1 one
  global_load_dword v1, v0, s[0:1]
one:
  s_cmp_eq_u32 s8, 1
  s_cbranch_scc0 many
  v_mov_b32 v2, v1
  s_cbranch_scc1 many
  s_waitcnt vmcnt(0)
  v_mov_b32 v3, v1
many:
  s_endpgm
"""


def flights(line, **keywords):
    explanation = explain(TEXT, "gfx900", **keywords)
    return format_flights(explanation, explanation.on_line(explanation.program.source, line - 1), False)


def test_nothing_is_missing_or_in_flight_on_a_path_that_cannot_run():
    assert 8 not in waits_by_line(explain(TEXT, "gfx900"))
    assert "nothing is in flight" in flights(8)
    assert waits_by_line(explain(TEXT, "gfx900", all_paths=True))[8].status == "missing"
    assert "global_load_dword" in flights(8, all_paths=True)


def test_a_line_that_no_run_reaches_is_said_to_be_so():
    explanation = explain(TEXT, "gfx900")
    assert "no run reaches this line" in format_waits(explanation, explanation.lines(), True, False)
    assert "no run reaches this line" in flights(11)
    assert "vmcnt(0) ; wait{kept: never runs}" in fix(TEXT, mcpu="gfx900", annotate=True).text
