"""The path that skips typer must be quick to load, and must mean what typer would."""

import sys
from typing import get_args

import pytest
import typer.main
from cli_support import RACY, run, write
from hypothesis import given, settings
from hypothesis import strategies as st
from support import llvm_mc, needs

from gcnasm_wait import __version__
from gcnasm_wait.cli.app import app
from gcnasm_wait.cli.common import parse_defsyms
from gcnasm_wait.cli.console import CommandError
from gcnasm_wait.cli.flags import COMMANDS, read_flags

TYPER_COMMANDS = typer.main.get_command(app).commands
THROUGH_TYPER = [
    sys.executable,
    "-c",
    "import sys; from gcnasm_wait.cli.app import run_typer;"
    "from gcnasm_wait.cli.console import run_and_exit; run_and_exit(lambda: run_typer(sys.argv[1:]))",
]


def spellings(flags):
    """Ways to write each flag, good and bad."""
    ways = [["k.s"], ["-"], ["--"], ["-iq"], ["--nonsense"]]
    for flag, (_, kind) in flags.items():
        ways.append([flag])
        for value in (*get_args(kind), "2", "-1", "a=b", "", "--strict"):
            ways += [flag, value], [f"{flag}={value}"], [flag + value]
    return ways


@pytest.mark.parametrize("verb", COMMANDS)
def test_whatever_is_read_plainly_typer_reads_alike(verb):
    flags = {**COMMANDS[verb][0], **COMMANDS[verb][1]}

    def compare(words):
        try:
            values, paths = read_flags(words, flags)
        except ValueError:
            return False
        parsed = TYPER_COMMANDS[verb].make_context(verb, list(words)).params
        defaults = TYPER_COMMANDS[verb].make_context(verb, []).params
        expected = defaults | values | ({"files" if verb == "fix" else "paths": paths} if paths else {})
        assert {name: tuple(v) if type(v) is list else v for name, v in expected.items()} == parsed
        return True

    accepted = [words for words in spellings(flags) if compare(words)]
    assert {words[0] for words in accepted} >= set(flags)

    @settings(max_examples=100, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.sampled_from(accepted), max_size=6))
    def combine(parts):
        assert compare([word for part in parts for word in part])

    combine()


@pytest.mark.parametrize(
    "words",
    ["fix --mcpu gfx942:xnack- --force-zero -", "fix --diff --check k.s", "check --format=github -q k.s -"],
)
def test_both_paths_behave_alike(words):
    write({"k.s": RACY})
    plain, other = run(*words.split(), input=RACY), run(*words.split(), input=RACY, command=THROUGH_TYPER)
    assert plain.stdout
    assert (plain.returncode, plain.stdout, plain.stderr) == (other.returncode, other.stdout, other.stderr)


def test_plain_fix_loads_nothing_heavy():
    write({"pyproject.toml": "[tool.ruff]\n"})
    command = [sys.executable, "-X", "importtime", "-m", "gcnasm_wait"]
    done = run("fix", "--mcpu", "gfx942", input=RACY, command=command)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "gcnasm_wait.fixer" in loaded
    assert not loaded & {"typer", "rich", "pyparsing", "tomllib", "json", "multiprocessing", "subprocess"}
    assert "dataclasses" not in loaded


def test_version():
    assert run("--version").stdout.decode() == f"gcnasm-wait {__version__}\n"


def test_help_of_rebuild_says_what_it_assumes():
    done = run("fix", "--help")
    assert done.returncode == 0
    assert b"assumes that no fence or volatile access" in b" ".join(done.stdout.split())


@pytest.mark.parametrize("words", [[], ["fix", "--prun"], ["check", "--format", "xml"]])
def test_typer_reports_bad_usage(words):
    done = run(*words)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"Usage: gcnasm-wait" in done.stderr


@needs("llvm-mc")
@pytest.mark.parametrize(
    "value",
    [
        "0",
        "42",
        "-7",
        "0x1F",
        "0X1f",
        "-0x10",
        "0b101",
        "017",
        "0o17",
        "08",
        "1_0",
        "+1",
        "1+1",
        "",
        "9" * 19,
    ],
)
def test_defsym_reads_integers_as_the_assembler_does(value):
    done = llvm_mc(".quad N\n", "gfx942", f"--defsym=N={value}")
    if done.returncode:
        with pytest.raises(CommandError):
            parse_defsyms([f"N={value}"])
    else:
        assert parse_defsyms([f"N={value}"]) == {"N": int(done.stdout.split()[-1], 0)}
