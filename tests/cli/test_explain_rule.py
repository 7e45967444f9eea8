"""`explain --rule`: every code and rule has an entry, and every example is one."""

import pytest
from cli_support import run, write

from gcnasm_wait.cli.rule import findings_of
from gcnasm_wait.explain.catalogue import entries
from gcnasm_wait.hazards.names import rule_names
from gcnasm_wait.results import CODES

ENTRIES = entries("codes") | entries("rules")


def test_every_code_and_rule_has_an_entry():
    assert set(entries("codes")) == set(CODES), "see gcnasm_wait/explain/codes.toml"
    assert set(entries("rules")) == rule_names(), "see gcnasm_wait/explain/rules.toml"
    assert [name for name, entry in ENTRIES.items() if not entry.example] == ["internal-error"]
    assert not [name for name, entry in entries("rules").items() if "this tool" in entry.source]


@pytest.mark.parametrize("name", [name for name, entry in ENTRIES.items() if entry.example])
def test_the_example_gives_the_finding(name):
    assert any(name in (each.code, each.rule) for each in findings_of(ENTRIES[name]))


def test_the_page_shows_what_its_command_prints():
    done = run("explain", "--rule", "exec-read-then-valu-write")
    page = done.stdout.decode()
    assert done.returncode == 0
    assert "Targets: gfx10.1\nSource: fixVcmpxExecWARHazard in LLVM" in page
    entry = ENTRIES["exec-read-then-valu-write"]
    write({"k.s": entry.example})
    printed = run(*entry.command.split(), "k.s").stdout.decode().splitlines()
    assert printed and all(f"    {line}\n" in page for line in printed)


@pytest.mark.parametrize(
    ("words", "message"), [(["hazzard"], b"did you mean 'hazard'"), (["hazard", "k.s"], b"takes no file")]
)
def test_bad_usage(words, message):
    done = run("explain", "--rule", *words)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr
