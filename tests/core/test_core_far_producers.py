"""Findings that share one long path back to their producer."""

from gcnasm_wait import check


def test_each_conditional_user_names_the_load_and_its_own_path():
    lines = ["k:", "global_load_dword v1, v0, s[0:1]"]
    for n in range(40):
        lines += [f"s_cbranch_scc0 .L{n}", "v_mov_b32 v2, v1", f".L{n}:", "global_store_dword v0, v0, s[0:1]"]
    findings = check("\n".join([*lines, "s_endpgm\n"]), mcpu="gfx942").findings
    assert len(findings) == 40
    for n, finding in list(enumerate(findings))[4:]:
        assert finding.notes[0].message == f"loaded here, with {n} vector memory operations after it"
        assert [note.line for note in finding.notes[:5]] == [2, 3, 7, 4 * n - 5, 4 * n - 1]
