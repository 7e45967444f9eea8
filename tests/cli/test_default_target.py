"""The fallback target, and xnack alone."""

import pytest
from cli_support import NO_TARGET, RACY, run, write
from support import llvm_mc, needs

import gcnasm_wait
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read

REPLAY = "k:\n\ts_load_dword s4, s[0:1], 0\n\ts_load_dwordx2 s[0:1], s[2:3], 0\n\ts_endpgm\n"


def naming(target):
    return f'.amdgcn_target "amdgcn-amd-amdhsa--{target}"\n' if target else ""


@pytest.mark.parametrize(
    ("own", "options", "target"),
    [
        ("", {"default_mcpu": "gfx90a"}, ("gfx90a", None)),
        ("gfx942", {"default_mcpu": "gfx90a"}, ("gfx942", None)),
        ("gfx942", {"default_mcpu": "gfx942:xnack-"}, ("gfx942", None)),
        ("gfx942:xnack+", {"default_mcpu": "gfx90a:xnack-"}, ("gfx942", True)),
        ("gfx942", {"default_mcpu": "gfx90a", "mcpu": "gfx950"}, ("gfx950", None)),
        ("gfx942", {"xnack": False}, ("gfx942", False)),
        ("gfx942:xnack+", {"xnack": False}, ("gfx942", True)),
        ("gfx942:xnack+", {"xnack": False, "mcpu": "gfx942"}, ("gfx942", True)),
        ("gfx942:xnack-", {"xnack": True}, ("gfx942", False)),
        ("", {"xnack": False, "default_mcpu": "gfx90a"}, ("gfx90a", False)),
        ("gfx1100", {"xnack": False}, ("gfx1100", None)),
    ],
)
def test_which_target_wins(own, options, target):
    assert read(naming(own) + "s_endpgm\n", "k.s", Options(**options)).target == Target(*target)


def test_a_condition_ahead_of_the_directive_sees_the_files_own_target():
    text = f".if .amdgcn.gfx_generation_number == 9\n{REPLAY}.endif\n{naming('gfx942')}"
    result = gcnasm_wait.check(text, default_mcpu="gfx1100")
    assert [each.rule for each in result.findings] == ["smem-replay-group"]


def test_the_default_does_not_stand_in_for_a_processor_that_is_unknown():
    with pytest.raises(gcnasm_wait.InputError, match="unknown processor 'gfx9999'"):
        gcnasm_wait.check(naming("gfx9999") + REPLAY, default_mcpu="gfx942")
    with pytest.raises(gcnasm_wait.InputError, match="--default-mcpu: unknown"):
        gcnasm_wait.check(naming("gfx942") + REPLAY, default_mcpu="gfx9999")


def test_as_settings_and_flags():
    write({"pyproject.toml": '[tool.gcnasm-wait]\ndefault-mcpu = "gfx90a"\nxnack = false\n'})
    write({"bare.s": NO_TARGET, "own.s": RACY, "replay.s": REPLAY})
    shown = run("check", ".").stdout
    assert (shown.count(b"error[missing-wait]"), shown.count(b"error["), shown.count(b"warning[")) == (
        2,
        2,
        0,
    )
    assert b"smem-replay-group" in run("check", "--xnack", "replay.s").stdout
    write({"pyproject.toml": '[tool.gcnasm-wait]\ndefault-mcpu = "gfx90"\n'})
    assert b"'default-mcpu' in [tool.gcnasm-wait]: unknown processor" in run("check", "own.s").stderr


@needs("llvm-mc", "llvm-objdump")
def test_a_code_object_keeps_its_processor_and_takes_xnack():
    data = llvm_mc(REPLAY, "gfx942", "-filetype=obj").stdout
    assert not check_bytes(data, "k.o", Options(default_mcpu="gfx1100")).ok
    assert check_bytes(data, "k.o", Options(default_mcpu="gfx1100", xnack=False)).ok
    assert gcnasm_wait.fix(naming("gfx942") + REPLAY, xnack=False, verify=True).changed is False
