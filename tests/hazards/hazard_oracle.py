"""What llc's own passes add to a piece of assembly.

llc reads MIR, not assembly. So llvm-mc lists each instruction's opcode and operands, and these are
renamed to the pseudo-instructions that the passes know, with the implicit operands that MIR requires.
"""

import re
import subprocess

from hazard_support import lines_of
from support import llvm_mc, tool

_ENCODING = re.compile(r"_(vi|si|gfx\d+a?|gfx6_gfx7(_gfx10)?|gfx10_gfx11)(?=$|_[av]cd$)")
_RENAMED = [
    (r"(V_MFMA.*)_vcd", r"\1_vgprcd_e64"),
    (r"(V_S?MFMA.*?)(_acd)?(?<!_e64)", r"\1_e64"),
    (r"V_(DIV_FMAS_F32|FMA_F64|ADD_I16|CVT_SR_FP8_F32|PERMLANE16_B32|ACCVGPR_\w+_B32)", r"V_\1_e64"),
    (r"(V_WMMA.*?)(_f\d_f\d)?_w32(_twoaddr)?", r"\1\2_w32_threeaddr"),
    (r"(V_CMPX_EQ_U32)_e32@gfx10", r"\1_nosdst_e32"),
    (r"DS_STORE_B32", "DS_WRITE_B32"),
    (r"(S_LOAD|BUFFER_STORE|GLOBAL_STORE)_B32(.*)", r"\1_DWORD\2"),
    (r"S_WAIT_ALU", "S_WAITCNT_DEPCTR"),
]
_IMPLICIT = [
    (r"(?!V_(READ|WRITE)LANE)(V|L?DS|BUFFER|GLOBAL|FLAT)_.*", "implicit $exec"),
    (r"V_.*|S_(SETREG|GETREG|DENORM).*", "implicit $mode"),
    (r"S_(SETREG|DENORM).*", "implicit-def $mode"),
    (r"FLAT_.*", "implicit $flat_scr"),
    (r"V_CMPX_EQ_U32_e32|V_CMP_.*_e32", "implicit-def $vcc"),
    (r"V_CMPX_.*", "implicit-def $exec"),
    (r"S_SENDMSG", "implicit $exec"),
    (r"V_CNDMASK.*_e32|V_DIV_FMAS.*", "implicit $vcc"),
    (r"S_(SENDMSG|MOVRELS).*|L?DS_.*|.*_LDS.*", "implicit $m0"),
    (r"S_CBRANCH_SCC.*", "implicit $scc"),
]
_NO_RESULT = (
    r"S_(NOP|WAITCNT|SETREG|SENDMSG|DENORM|RFE|ENDPGM|CBRANCH).*"
    r"|(V|DS)_NOP.*|.*(STORE|DS_WRITE|ATOMIC|_LDS_).*"
)


def _instruction(name, operands, mcpu):
    name = _ENCODING.sub("", name)
    for pattern, new in _RENAMED:
        pattern, _, generation = pattern.partition("@")
        if mcpu.startswith(generation) and re.fullmatch(pattern, name):
            name = re.fullmatch(pattern, name).expand(new)
    operands = [_operand(kind, value) for kind, value in operands]
    implicit = [operand for pattern, operand in _IMPLICIT if re.fullmatch(pattern, name)]
    results = 2 if "_SWAP_" in name else 0 if re.fullmatch(rf"{_NO_RESULT}|V_CMP.*_e32", name) else 1
    written = f"{', '.join(operands[:results])} = " if results else ""
    return f"{written}{name} {', '.join(operands[results:] + implicit)}"


def _operand(kind, value):
    if kind == "Reg":
        return "$" + re.sub(r"_(vi|gfx\w+)$", "", value).lower()
    return "%bb.1" if kind == "Expr" else value


def _functions(programs, mcpu, features):
    unique = sorted({line for code in programs for line in lines_of(code) if not line.endswith(":")})
    done = llvm_mc("\n".join(unique) + "\n", mcpu, "-show-inst", features)
    assert not done.returncode, done.stderr.decode()[:500]
    listed = done.stdout.decode().split("<MCInst #")[1:]
    mir = {
        line: _instruction(
            re.match(r"\d+ (\w+)", each)[1], re.findall(r"<MCOperand (\w+):([^>]*)>", each), mcpu
        )
        for line, each in zip(unique, listed, strict=True)
    }
    return [[mir.get(line, "bb.1:") for line in lines_of(code)] for code in programs]


def llvm_adds(programs, target, run_pass="post-RA-hazard-rec"):
    """For each program: the wait states, the `v_nop`s, and the other instructions that the pass adds."""
    name, _, wave = target.partition("/")
    mcpu, _, xnack = name.partition(":xnack")
    features = "-mattr=" + ",".join(["+wavefrontsize64"] * bool(wave) + [f"{xnack}xnack"] * bool(xnack))
    functions = _functions(programs, mcpu, features)
    text = "".join(
        f"---\nname: f{number}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n"
        + "".join(f"    {line}\n" for line in lines)
        + "...\n"
        for number, lines in enumerate(functions)
    )
    command = [tool("llc"), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", features, "-x=mir", "-o", "-"]
    done = subprocess.run([*command, f"-run-pass={run_pass}"], input=text, capture_output=True, text=True)
    assert not done.returncode, done.stderr.partition("PLEASE submit")[0][-900:]
    bodies = re.findall(r"^body: +\|\n(.*?)^\.\.\.", done.stdout, re.M | re.S)
    return [_difference(lines, body.splitlines()) for lines, body in zip(functions, bodies, strict=True)]


def _difference(given, lines):
    def opcodes(code):
        return [found[1] for line in code if (found := re.search(r"\b([A-Z]+_[A-Z]\w*(?: -?\d+)?)", line))]

    new = opcodes(lines)
    for opcode in opcodes(given):
        new.remove(opcode)
    states = sum(int(opcode.split()[1]) + 1 for opcode in new if opcode.startswith("S_NOP"))
    others = [opcode for opcode in new if not opcode.startswith(("S_NOP", "V_NOP"))]
    return states, sum(opcode.startswith("V_NOP") for opcode in new), others
