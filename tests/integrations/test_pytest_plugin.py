"""The plug-in as a user's test suite meets it, and the views of assembly that it stores."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import llvm_mc, needs, tool

from gcnasm_wait.integrations.testing import assert_waits_safe, memory_and_waits, normalise

pytest_plugins = ["pytester"]

KERNEL = """\
\t.file "/home/me/k.cl"
k:   ; @k
.Lfunc_begin0:
\t.loc 1 2 3
\tglobal_load_dword v1,  v0, s[0:1]
.LBB7_3:
\ts_waitcnt vmcnt(0)
\tv_mov_b32 v2, v1
\t; asyncmark
\ts_cbranch_scc1 .LBB7_3
\ts_endpgm
\t.section .debug_str,"MS",@progbits,1
\t.asciz "clang 22"
\t.ident "clang 22"
"""
STORED = """\
k:
\tglobal_load_dword v1, v0, s[0:1]
.L0:
\ts_waitcnt vmcnt(0)
\tv_mov_b32 v2, v1
\t; asyncmark
\ts_cbranch_scc1 .L0
\ts_endpgm
"""
SUITE = """
from pathlib import Path

def test_kernel(asm_snapshot):
    assert Path("kernel.s") == asm_snapshot

def test_other():
    pass
"""


@pytest.fixture
def run_suite(pytester, monkeypatch):
    """Runs pytest in a new process with the named plug-ins, found by their entry points."""
    for name in "CI", "BUILD_NUMBER":  # Where these are set, pytest shows a message whole.
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_mine=SUITE)
    Path("kernel.s").write_text(KERNEL)
    return lambda *flags: pytester.runpytest_subprocess("-p", "gcnasm_wait", *flags)


def test_snapshot_is_written_kept_through_churn_and_broken_by_a_wait(run_suite):
    run_suite("-p", "syrupy", "--snapshot-update").assert_outcomes(passed=2)
    assert Path("__snapshots__/test_mine/test_kernel.s").read_text() == STORED
    Path("kernel.s").write_text(KERNEL.replace("22", "23").replace("BB7_3", "BB0_1").replace("/me", "/you"))
    run_suite("-p", "syrupy").assert_outcomes(passed=2)
    Path("kernel.s").write_text(KERNEL.replace("vmcnt(0)", "vmcnt(1)"))
    result = run_suite("-p", "syrupy")
    result.assert_outcomes(passed=1, failed=1)
    told = "*k: the loop's vmcnt(0) became vmcnt(1)"
    result.stdout.fnmatch_lines(
        [told, "*snapshot test_kernel*", "-\ts_waitcnt vmcnt(0)", "+\ts_waitcnt vmcnt(1)"]
    )


def test_without_syrupy_only_the_fixture_fails(run_suite, pytester):
    pytester.makeconftest("import sys; assert 'syrupy' not in sys.modules; sys.modules['syrupy'] = None")
    result = run_suite()
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*asm_snapshot needs the pytest plug-in syrupy*"])


def test_loading_the_plugin_imports_almost_nothing():
    program = (
        "import sys, pytest; before = set(sys.modules); import gcnasm_wait.integrations.pytest_plugin;"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    inner = {"", "_version", "results", "integrations", "integrations.pytest_plugin"}
    assert {name.removeprefix("gcnasm_wait").lstrip(".") for name in loaded} <= inner


def test_memory_view_leaves_out_arithmetic():
    assert memory_and_waits(KERNEL) == STORED.replace("\tv_mov_b32 v2, v1\n", "")


@needs("clang", "llvm-mc")
@pytest.mark.parametrize(
    ("flags", "head"),
    [
        (["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-xcl"], "kernel void k(global int *p)"),
        (
            ["--offload-arch=gfx942", "--cuda-device-only", "-nogpuinc", "-xhip"],
            "__attribute__((global)) void k(int *p)",
        ),
    ],
    ids=["OpenCL", "HIP"],
)
def test_debug_information_and_paths_leave_no_trace(flags, head):
    def build(name, *more):
        Path(name).write_text(head + "{ for (int i = 1; p[i]; i++) p[0] += p[i]; }")
        return subprocess.check_output([tool("clang"), *flags, "-nogpulib", "-O1", "-S", "-o-", *more, name])

    plain, debug = build("a.c"), build("b.c", "-g")
    assert b".debug_info" in debug
    assert normalise(debug) == normalise(plain) == normalise(normalise(plain))
    assert memory_and_waits(debug) == memory_and_waits(plain)
    assert llvm_mc(normalise(debug), "gfx942").returncode == 0


def test_assertion_fails_with_the_findings():
    Path("k.s").write_text(STORED)
    assert_waits_safe(Path("k.s"), mcpu="gfx942")
    Path("k.s").write_text(STORED.replace("vmcnt(0)", "vmcnt(1)"))
    with pytest.raises(AssertionError, match=r"k\.s:5: error\[missing-wait\]"):
        assert_waits_safe(Path("k.s"), mcpu="gfx942")


@pytest.mark.parametrize(
    ("text", "message"), [("k:\n\tv_no_such_thing\n", "unknown-mnemonic"), ("", "no code")]
)
def test_assertion_does_not_pass_what_it_did_not_analyse(text, message):
    with pytest.raises(AssertionError, match=message):
        assert_waits_safe(text, mcpu="gfx942")
