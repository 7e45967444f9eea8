"""Baselines: known findings stay quiet wherever they move, and nothing else does."""

import json
import os
import shutil
from pathlib import Path

import pytest
from cli_support import LOAD, RACY, SAFE, TARGET, UNKNOWN, run, write
from support import llvm_mc, needs

import gcnasm_wait
from gcnasm_wait.cli.baseline import Baseline, read_baseline
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError

RACE = "\tglobal_load_dword v1, v0, s[0:1]\n\tv_mov_b32 v2, v1\n"
STORED = """\
{
  "baseline_version": 1,
  "findings": [
    {"file": "src/k.s", "function": "k", "code": "missing-wait", "rule": "", "text": "v_mov_b32 v2, v1", \
"fingerprint": "cf2dc5e9f51e6fba", "copies": 1}
  ]
}
"""


def kernel(body, name="k"):
    return f".globl {name}\n{name}:\n{body}\ts_endpgm\n"


def checked(text, **options):
    return gcnasm_wait.check(text, mcpu="gfx942", filename="k.s", **options)


def against(old, new, **options):
    """The findings of `new` that a baseline of `old` reports, and its stale entries."""
    written = Baseline("known.json", [])
    written.record("k.s", checked(old), Options())
    written.write()
    baseline = read_baseline("known.json")
    return baseline.without_known("k.s", checked(new, **options), Options(**options)).findings, baseline.stale


def test_the_stored_form_is_fixed_and_works_from_any_folder():
    write({"a/src/k.s": RACY, "a/src/safe.s": SAFE})
    done = run("check", "--write-baseline", "a/known.json", os.path.abspath("a/src"))
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"recorded 1 finding in a/known.json" in done.stderr
    assert Path("a/known.json").read_text() == STORED

    shutil.move("a", "b")
    os.symlink("b", "link")
    write({"b/src/k.s": b"; moved down\n\n" + RACY.replace(b"v2, v1", b"v2,v1  ; why")})
    done = run("check", "--baseline", os.path.abspath("link/known.json"), "k.s", cwd="b/src")
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"kept 1 finding quiet\n" in done.stderr


def test_a_second_copy_is_new_and_points_at_the_first():
    (new,), stale = against(kernel(RACE), kernel(RACE * 2))
    assert (new.line, stale) == (6, [])
    assert (new.notes[-1].line, new.notes[-1].message[:16]) == (4, "an equal finding")


def test_a_further_expansion_of_a_known_line_is_new():
    macro = f".macro race\n{RACE}.endm\n"
    twice, thrice = (macro + kernel("race\n" * count) for count in (2, 3))
    assert against(twice, twice) == ([], [])
    assert len(against(twice, thrice)[0]) == 1
    assert [entry.copies for entry in against(thrice, twice)[1]] == [1]


def test_a_known_line_that_comes_to_lack_a_second_wait_is_new():
    body = "\tglobal_load_dword v1, v0, s[0:1]\n\tds_read_b32 v3, v0\n{}\tv_add_u32 v2, v1, v3\n"
    new, _ = against(kernel(body.format("\ts_waitcnt lgkmcnt(0)\n")), kernel(body.format("")))
    assert [each.counters for each in new] == [("lgkmcnt", "vmcnt")]


def test_the_same_line_in_another_function_is_new():
    new, stale = against(kernel(RACE) + kernel("", "other"), kernel("") + kernel(RACE, "other"))
    assert ([each.function for each in new], [each.function for each in stale]) == (["other"], ["k"])


def test_hazards_and_warnings_are_known_though_labels_and_distances_change():
    body = "s_nop 0 ; gcnasm-wait: kep\nv_readfirstlane_b32 s4, v0\n{}buffer_store_dword v0, off, s[4:7], 0\n"
    assert len(checked(kernel(body.format(""))).findings) == 2
    assert against(kernel(body.format("")), kernel(body.format("\ts_nop 1\n"))) == ([], [])
    branch = kernel("\ts_load_dwordx2 vcc, s[0:1], 0\n\ts_cbranch_vccz .LBB0_1\n.LBB0_1:\n")
    assert checked(branch).findings
    assert against(branch, branch.replace("0_1", "7_2")) == ([], [])


def test_what_was_not_looked_for_is_not_stale():
    assert against(kernel(RACE), kernel(RACE), select=("hazard",)) == ([], [])
    new, stale = against(kernel(RACE), kernel(RACE + "\tv_no_such_thing\n"))
    assert ([each.code for each in new], stale) == (["unknown-mnemonic"], [])


def test_code_that_was_not_analysed_is_never_silenced():
    write({"k.s": UNKNOWN})
    done = run("check", "--write-baseline", "known.json", "k.s")
    assert (done.returncode, json.loads(Path("known.json").read_text())["findings"]) == (2, [])
    assert b"unknown-mnemonic" in done.stdout

    (result,) = json.loads(run("check", "--format", "sarif", "k.s").stdout)["runs"][0]["results"]
    forged = json.loads(STORED)
    forged["findings"][0] |= {
        "file": "k.s",
        "fingerprint": result["partialFingerprints"]["gcnasmWait/v1"][:16],
    }
    write({"known.json": json.dumps(forged)})
    assert run("check", "--baseline", "known.json", "k.s").returncode == 2


def test_a_setting_names_it_and_stale_entries_are_listed_then_dropped():
    write({"pyproject.toml": '[tool.gcnasm-wait]\nbaseline = "known.json"\n'})
    write(dict.fromkeys(["src/cured.s", "src/deleted.s", "src/left.s", "other/k.s"], RACY))
    assert run("check", "-j2", "--write-baseline", "known.json", ".").returncode == 0
    write({"src/cured.s": SAFE})
    os.remove("src/deleted.s")
    done = run("check", ".", cwd="src")
    assert done.returncode == 0
    stale = [line.split()[-1] for line in done.stderr.decode().splitlines() if "stale entry:" in line]
    assert stale == ["src/cured.s", "src/deleted.s"]
    assert run("check", "--no-baseline", "src").returncode == 1

    run("check", "--write-baseline", "known.json", "src")
    files = [entry["file"] for entry in json.loads(Path("known.json").read_text())["findings"]]
    assert files == ["other/k.s", "src/left.s"]


@needs("llvm-mc", "llvm-objdump")
def test_a_finding_in_a_code_object_is_known_at_another_offset():
    def build(body):
        write({"k.o": llvm_mc(kernel(body), "gfx942", "-filetype=obj").stdout})

    build(RACE)
    run("check", "--write-baseline", "known.json", "k.o")
    build("\ts_nop 0\n" + RACE * 2)
    done = run("check", "--baseline", "known.json", "k.o")
    assert (done.returncode, done.stdout.count(b"error[")) == (1, 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (STORED[:90], "not valid JSON"),
        (b"\xff\xfe\xff", "not valid JSON"),
        (STORED.replace("[\n", "[\n<<<<<<< HEAD\n"), "merge conflict"),
        ("[]", "no number under 'baseline_version'"),
        (STORED.replace('version": 1', 'version": 2'), "has version 2"),
        ('{"baseline_version": 1}', "no list under 'findings'"),
        (STORED.replace('"copies": 1', '"copies": 0'), "entry 1 has no valid 'copies'"),
        (STORED.replace('"fingerprint"', '"print"'), "entry 1 has no valid 'fingerprint'"),
    ],
)
def test_a_damaged_file_is_refused(data, message):
    write({"known.json": data})
    with pytest.raises(InputError, match=message):
        read_baseline("known.json")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--baseline", "absent.json"], b"no such baseline"),
        (["--write-baseline", "k.s"], b"this is no baseline"),
        (["--baseline", "a", "--write-baseline", "a"], b"only one of"),
    ],
)
def test_bad_usage_changes_nothing(flags, message):
    write({"k.s": RACY})
    done = run("check", *flags, "k.s")
    assert (done.returncode, os.listdir(), Path("k.s").read_bytes()) == (2, ["k.s"], RACY)
    assert message in done.stderr


def test_sarif_has_the_same_fingerprints_and_annotations_land_on_the_wait():
    use = b"\tv_mov_b32 v2, v1\n"
    write({"k.s": TARGET + LOAD + b"\ts_waitcnt vmcnt(1)\n" + use + LOAD[3:] + use + b"\ts_endpgm\n"})
    log = json.loads(run("check", "--format", "sarif", "k.s").stdout)
    assert "sarif-2.1.0" in log["$schema"]
    for rule in log["runs"][0]["tool"]["driver"]["rules"]:
        assert 0 < len(rule["fullDescription"]["text"]) < 1024 and rule["help"]["text"]
    first, second = results = log["runs"][0]["results"]
    key = json.loads(STORED)["findings"][0]["fingerprint"]
    assert [each["partialFingerprints"]["gcnasmWait/v1"] for each in results] == [f"{key}:1", f"{key}:2"]
    places = [first["locations"][0], first["relatedLocations"][0], second["locations"][0]]
    assert [each["physicalLocation"]["region"]["startLine"] for each in places] == [4, 5, 7]
    annotation = run("check", "--format", "github", "k.s").stdout
    assert annotation.startswith(b"::error file=k.s,line=4,title=missing-wait::k.s:5: v1 is read")
