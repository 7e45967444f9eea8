"""Small kernels in, the lines of their findings out."""

import re
import subprocess

from support import fix, llvm_mc, tool

import gcnasm_wait

LOAD = "global_load_dword v1, v0, s[0:1]"
OTHER = "global_load_dword v2, v0, s[0:1]"
USE = "v_mov_b32 v9, v1"
DRAIN = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"


def lines(*parts):
    return "\n".join(parts) + "\n"


def expect(text, mcpu="gfx900", **options):
    """Hazards aside, the findings are those that `; !code` comments announce. `; !` is a missing wait."""
    result = gcnasm_wait.check(text, mcpu=mcpu, **options)
    marks = [(n, re.search(r"; !([\w-]*)", line)) for n, line in enumerate(text.splitlines(), 1)]
    wanted = [(n, mark.group(1) or "missing-wait") for n, mark in marks if mark]
    found = [(f.line, f.code) for f in result.findings if f.code not in ("hazard", "missing-alu-wait")]
    assert sorted(found) == wanted, result.findings
    return result


def repaired(text, mcpu="gfx900", **options):
    """The output of `fix`, which must check clean and stay as it is in a second run."""
    result = fix(text, mcpu=mcpu, **options)
    assert result.ok, result.findings
    assert gcnasm_wait.check(result.text, mcpu=mcpu).ok
    assert not gcnasm_wait.fix(result.text, mcpu=mcpu).changed
    return result.text


def disassembly(text, mcpu="gfx900"):
    """Each instruction's text, with that of its destination in place of a branch's number."""
    assembled = llvm_mc(text, mcpu, "-filetype=obj")
    assert assembled.returncode == 0, assembled.stderr
    command = [tool("llvm-objdump"), "-d", "-"]
    listing = subprocess.run(command, input=assembled.stdout, capture_output=True, check=True).stdout.decode()
    rows = re.findall(r"^\t(.*?) *// ([0-9A-F]{12}): ([0-9A-F]{8})", listing, re.M)
    code = {int(address, 16): instruction for instruction, address, _ in rows}
    shown = []
    for instruction, address, word in rows:
        if re.match(r"s_c?branch|s_call", instruction):
            target = int(address, 16) + 4 + 4 * ((int(word[4:], 16) ^ 0x8000) - 0x8000)
            while code[target].startswith("s_waitcnt"):
                target += 4
            instruction = f"{instruction.rpartition(' ')[0]} -> {code[target]}"
        shown.append(instruction)
    return shown
