"""A decoder and an assembler, each behind one call."""

import re
from functools import cache

import support

import gcnasm_wait
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.source.symbols import Symbols

#: One processor of each family.
REPRESENTATIVES = (
    *("gfx600", "gfx700", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"),
    *("gfx1013", "gfx1030", "gfx1100", "gfx1150", "gfx1170", "gfx1200", "gfx1250", "gfx1310"),
)


@cache
def decoder(mcpu):
    target = Target(mcpu)
    return Decoder(target, not target.has(Feature.WAVE32), Assumptions(True, False, False, False), Symbols())


def decode(line, mcpu):
    name, _, operands = line.strip().partition(" ")
    return decoder(mcpu).decode(name, operands.strip(), 0)


def registers(names):
    """The set that `v1 s4 vcc` names."""
    found = 0
    for name in names.split():
        numbered = re.fullmatch(r"([vsa])(\d+)", name)
        found |= 1 << r.FILES[numbered[1]][0] + int(numbered[2]) if numbered else r.NAMED[name]
    return found


def missing_waits(lines, mcpu):
    """The lines that lack a counter wait. Everything must be analysed."""
    findings = gcnasm_wait.check("\n".join([*lines, "s_endpgm\n"]), mcpu=mcpu).findings
    assert {finding.code for finding in findings} <= {"missing-wait", "missing-alu-wait", "hazard"}
    return [lines[finding.line - 1] for finding in findings if finding.code == "missing-wait"]


def assemble(lines, mcpu):
    """The text that llvm-mc prints for each line, and the low 16 bits of its encoding."""
    result = support.llvm_mc("\n".join(lines) + "\n", mcpu, "-show-encoding")
    assert result.returncode == 0, result.stderr.decode()[:500]
    found = re.findall(r"\t(\S.*?) *; encoding: \[0x(..),0x(..)", result.stdout.decode())
    assert len(found) == len(lines)
    return [(text, int(high + low, 16)) for text, low, high in found]
