"""`fix` checks its own output. These break one stage at a time, which compiled code would not allow."""

import gcnasm_wait
from gcnasm_wait.edit import render, stages
from gcnasm_wait.edit.editor import Editor
from gcnasm_wait.insert import Inserter
from gcnasm_wait.ir.function import Edit

LOAD = "global_load_dword v1, v0, s[0:1]\n"
USE = "v_mov_b32 v2, v1\n"
LANE = "v_readlane_b32 s4, v4, 0\nv_readlane_b32 s5, v4, s4\n"


def refusal(text):
    result = gcnasm_wait.fix(text, mcpu="gfx900")
    (finding,) = result.findings
    assert (finding.code, result.exit_code, result.text, result.changed) == ("internal-error", 2, text, False)
    return finding.message


def test_a_wait_that_was_planned_but_not_made(monkeypatch):
    edits = Inserter.edits
    monkeypatch.setattr(Inserter, "edits", lambda self, plan: edits(self, plan)[:-1])
    assert "v1 is read while its load may be in flight, at line 4 of the input" in refusal(2 * (LOAD + USE))


def test_padding_that_is_too_short(monkeypatch):
    def one_nop(self, function, edit):
        return Edit(edit.position, edit.where, (function.decoder.make("s_nop", "0"),))

    monkeypatch.setattr(stages.Repair, "_writable", one_nop)
    assert "1 wait state between them, 4 needed" in refusal(LANE)


def test_an_edit_that_was_lost_on_the_way_into_a_macro(monkeypatch):
    monkeypatch.setattr(render, "editor_for", lambda origins, changes, numbered: Editor(origins.source))
    assert "not as planned" in refusal(f".macro m\n{LOAD}{USE}.endm\nm\n")
