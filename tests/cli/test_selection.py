"""Rule names in reports, `--select` and `--ignore`, and a file that is saved during `fix`."""

import json
from pathlib import Path

import pytest
from cli_support import RACY, SAFE, TARGET, UNKNOWN, run, with_fault, write

from gcnasm_wait import check, fix

VGPR, EXEC, STRICT = "valu-vgpr-then-dpp", "valu-exec-then-dpp", "valu-exec-then-vmem"
# Two rules hit the DPP move, which also reads a pending load. The store breaks a rule of --strict.
KERNEL = TARGET.decode() + (
    "k:\nds_read_b32 v1, v0\nv_cmpx_eq_u32 vcc, v0, v0\nv_mov_b32 v3, v0\n"
    "v_add_f32_dpp v2, v3, v1 row_shr:1\ns_nop 7\n"
    "v_cmpx_eq_u32 vcc, v0, v0\nglobal_store_dword v[4:5], v6, off\ns_endpgm\n"
)


def names(text=KERNEL, **options):
    return {each.rule or each.code for each in check(text, **options).findings}


@pytest.mark.parametrize(
    ("select", "ignore", "expected"),
    [
        ([], [], {"missing-wait", EXEC}),
        ([], [EXEC], {"missing-wait", VGPR}),
        ([], ["hazard"], {"missing-wait"}),
        ([], ["missing-wait"], {EXEC}),
        (["missing-wait"], [], {"missing-wait"}),
        ([VGPR], [], {VGPR}),
        ([VGPR], ["hazard"], {VGPR}),
        ([VGPR], [VGPR], set()),
        ("hazard", f"{EXEC},{VGPR}", set()),
        ([STRICT], [], {STRICT}),
        (["default", STRICT], [], {"missing-wait", EXEC, STRICT}),
    ],
)
def test_only_what_is_wanted_is_reported_and_repaired(select, ignore, expected):
    options = {"select": select, "ignore": ignore}
    assert names(**options) == expected
    fixed = fix(KERNEL, **options)
    assert (fixed.findings, fixed.changed, names(fixed.text, **options)) == ([], bool(expected), set())
    assert ("s_waitcnt" in fixed.text) == ("missing-wait" in expected)


def test_comment_that_names_one_rule_leaves_the_other():
    assert names(KERNEL.replace("row_shr:1", f"row_shr:1 ; gcnasm-wait: ignore[{EXEC}]")) == {
        "missing-wait",
        VGPR,
    }


@pytest.mark.parametrize("mode", ["prune", "rebuild"])
def test_ignoring_missing_waits_drops_no_needed_wait(mode):
    assert fix(SAFE.decode(), ignore=["missing-wait"], **{mode: True}).text == SAFE.decode()


@pytest.mark.parametrize("options", [{"select": ["hazard"]}, {"ignore": ["unknown-mnemonic"]}])
def test_no_selection_hides_code_that_was_not_analysed(options):
    assert check(UNKNOWN.decode(), **options).exit_code == fix(UNKNOWN.decode(), **options).exit_code == 2


def test_every_format_shows_the_rule():
    def output(format):
        return run("check", "--select=hazard", "--format", format, input=KERNEL.encode()).stdout.decode()

    line = output("text").splitlines()[0]
    assert line.startswith("<stdin>:6: error[hazard]: ")
    assert line.endswith(f" [{EXEC}]")
    assert json.loads(output("json"))["files"][0]["findings"][0]["rule"] == EXEC
    result = json.loads(output("sarif"))["runs"][0]["results"][0]
    assert (result["ruleId"], result["properties"]["rule"]) == ("hazard", EXEC)
    assert f"[{EXEC}]" in output("github")


def test_unknown_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="did you mean 'hazard'"):
        check(KERNEL, ignore=["hazzard"])
    write({"k.s": KERNEL, "pyproject.toml": '[tool.gcnasm-wait]\nselect = ["valu-exec-dpp"]\n'})
    for words in (), ("--no-settings", "--ignore", "hazard,valu-exec-dpp"):
        done = run("check", "k.s", *words)
        assert (done.returncode, f"did you mean '{EXEC}'".encode() in done.stderr) == (2, True)


def test_flags_add_to_the_ignored_names_or_select_them_again():
    write({"k.s": KERNEL, "pyproject.toml": '[tool.gcnasm-wait]\nignore = ["hazard"]\n'})
    assert run("check", "k.s", "--ignore", "missing-wait").returncode == 0
    assert run("explain", "k.s", "--ignore", "missing-wait").returncode == 0
    assert run("check", "k.s", "--select", "hazard").returncode == 1


@pytest.mark.parametrize("words", [["-i"], ["-o", "./k.s"]])
def test_file_saved_during_a_fix_is_not_overwritten(words):
    write({"k.s": RACY})
    saved = RACY.replace(b"v2", b"v3")
    command = with_fault("open", "str(args[0]).endswith('.tmp')", f"open('k.s', 'wb').write({saved!r})")
    done = run("fix", "k.s", *words, command=command)
    assert (done.returncode, b"changed while" in done.stderr) == (2, True)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("k.s", saved)]
