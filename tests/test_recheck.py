"""`fix` checks its own output. These break one stage at a time, which compiled code would not allow."""

import gcnasm_wait
from gcnasm_wait import insert, peephole
from gcnasm_wait.edit import render
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.ir.function import BEFORE, Edit

LOAD = "global_load_dword v1, v0, s[0:1]\n"
USE = "v_mov_b32 v2, v1\n"
LANE = "v_readlane_b32 s4, v4, 0\nv_readlane_b32 s5, v4, s4\n"


def refusal(text, **options):
    result = gcnasm_wait.fix(text, mcpu="gfx900", **options)
    (finding,) = result.findings
    assert (finding.code, result.exit_code, result.text, result.changed) == ("internal-error", 2, text, False)
    return finding.message


def test_a_wait_that_was_planned_but_not_made(monkeypatch):
    edits = insert.counter_wait_edits
    monkeypatch.setattr(insert, "counter_wait_edits", lambda *given: edits(*given)[:-1])
    assert "v1 is read while its load may be in flight, at line 4 of the input" in refusal(2 * (LOAD + USE))


def test_padding_that_is_too_short(monkeypatch):
    def single_nops(self, function, edits):
        return [Edit(edit.position, edit.where, (function.decoder.make("s_nop", "0"),)) for edit in edits]

    monkeypatch.setattr(Legality, "place_all", single_nops)
    assert "1 wait state between them, 4 needed" in refusal(LANE)


def test_an_edit_that_was_lost_on_the_way_into_a_macro(monkeypatch):
    monkeypatch.setattr(render, "write", lambda *given: [])
    assert "not as planned" in refusal(f".macro m\n{LOAD}{USE}.endm\nm\n")


def test_a_repair_that_never_settles(monkeypatch):
    def add_a_nop(revision):
        revision.apply(0, [Edit(0, BEFORE, (revision.rewriter.decoder.make("s_nop", "0"),))])

    monkeypatch.setattr(peephole, "prune_waits", add_a_nop)
    assert "had not settled" in refusal(USE, prune=True)
