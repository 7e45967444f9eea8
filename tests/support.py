"""What many tests share: outside tools, and the marks that skip a test when one is missing."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
