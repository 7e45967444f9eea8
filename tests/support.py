"""What many tests share: outside tools, and the marks that skip a test when one is missing."""

import os
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

import gcnasm_wait

ROOT = Path(__file__).parent.parent
_BEYOND_LLVM = re.compile("LLVM does not assemble the input|LLVM cannot disassemble|use a newer LLVM")
_verified = set()


def tool(name):
    """The path of an LLVM 22 tool such as `llvm-mc`, or None."""
    return shutil.which(f"{name}-22")


def needs(*names):
    missing = [f"{name}-22" for name in names if tool(name) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs LLVM 22: {', '.join(missing)} not on PATH")


def llvm_mc(text, mcpu, *flags):
    """Run the assembler. The result's output is bytes."""
    command = [tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", *flags]
    return subprocess.run(command, input=text.encode("utf-8", "surrogateescape"), capture_output=True)


def fix(text, one_in=1, **keywords):
    """`gcnasm_wait.fix`, with `verify` wherever LLVM is installed and can judge the input.

    That takes about 0.1 s, so a helper that sees many programs has only `one_in` so many verified. The text
    decides which, so every run picks the same. VERIFY_ALL=1 in the environment picks all.
    """
    key = repr((text, sorted(keywords.items())))
    chosen = zlib.crc32(text.encode("utf-8", "replace")) % one_in == 0 or os.environ.get("VERIFY_ALL")
    if chosen and key not in _verified and tool("llvm-mc") and tool("llvm-objdump"):
        _verified.add(key)
        try:
            return gcnasm_wait.fix(text, verify=True, **keywords)
        except gcnasm_wait.InputError as error:
            if not _BEYOND_LLVM.search(error.message):
                raise
    return gcnasm_wait.fix(text, **keywords)
