"""The flags: their help, their errors and their values."""

import pytest
from cli_support import run
from support import llvm_mc, needs

from gcnasm_wait import __version__
from gcnasm_wait.cli.common import parse_defsyms
from gcnasm_wait.cli.console import CommandError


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
