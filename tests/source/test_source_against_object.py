"""Seeded random kernels in odd spellings: the source and its assembled object have the same faults.

The object has been through llvm-mc and llvm-objdump, so none of the spelling is left in it. For more
seeds than the suite runs, set GCNASM_WAIT_SEEDS to a range such as `100:2000`.
"""

import os
import random
from collections import Counter

import support

from gcnasm_wait import fix
from gcnasm_wait.binary.load import read_code
from gcnasm_wait.checker import analyse
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.review.faults import faults_of
from gcnasm_wait.source.reader import read

SEEDS = range(*map(int, os.environ.get("GCNASM_WAIT_SEEDS", "0:30").split(":")))
MODES = (
    {},
    {"prune": True},
    {"rebuild": True},
    {"force_zero": True},
    {"macros": "strongest"},
    {"expand": True},
)
#: Each stands for 4, and is named like a register file, a register, a modifier or a counter.
FOURS = ("s", "v", "a", "acc", "high", "done", "vmcnt", "offset", "s9", ".four", "$four")


class Kernel:
    """Writes a valid kernel. Each statement is chosen first, and then wrapped and spelt at random."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.mcpu = self.pick("gfx900", "gfx90a", "gfx1030")
        self.serial = 0
        self.alternate = self.random.random() < 0.3
        self.shadowed = self.random.sample(["s_waitcnt", "s_nop", "v_mov_b32"], self.pick(0, 0, 1, 2))

    def pick(self, *choices):
        return self.random.choice(choices)

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def number(self, value):
        four = self.pick(*FOURS)
        odd = (f"{value:#x}", f"0{value:o}", f"{value:#b}", f"{value}UL", f"({value})", f"{value}+[0]")
        more = (f"{value + 4} - ({four})", f"{value} + 0 * {four}", f"{value}+';'-59", f"{value} + ',' - 44")
        return self.pick(*[str(value)] * 8, *odd, *more)

    def register(self, file, first=None, size=1):
        first = self.random.randrange(1, 5) if first is None else first
        low, high = self.number(first), self.number(first + size - 1)
        listed = "[" + ",".join(f"{file}{first + each}" for each in range(size)) + "]"
        ranges = (f"{file}[{low}:{high}]", f"{file} [ {low} : {high} ]", listed)
        single = (f"{file}{first}", f"{file}{first}", f"{file}0{first}", f"{file}[{low}]")
        return self.pick(*ranges, *(single if size == 1 else ()))

    def spell(self, name, *operands, modifiers=""):
        if name in self.shadowed or self.random.random() < 0.15:
            name = name.upper()
        text = name + self.pick(" ", " ", "\t", " /* , */ ")
        for count, operand in enumerate(operands):
            may_be_blank = operand[0].isalpha() or (operand[0].isdigit() and text[-1] == "]")
            text += self.pick(", ", ",", " , ", " " if may_be_blank else ", ") if count else ""
            text += operand
        return (
            text
            + modifiers
            + self.pick("", "", "", " ; s_waitcnt 0", ' // "', " /* ' */", " /*\ns_endpgm */")
        )

    def instruction(self):
        v, s, pick = (lambda: self.register("v")), (lambda: self.register("s")), self.pick
        offset = f" offset:{self.number(4)}"
        match self.random.randrange(12):
            case 0 | 1:
                return self.spell("global_load_dword", v(), "v0", self.register("s", 8, 2), modifiers=offset)
            case 2:
                return self.spell("ds_read_b32", v(), v(), modifiers=pick("", offset))
            case 3:
                return self.spell("s_load_dword", s(), self.register("s", 8, 2), pick("0", "done", "0+s"))
            case 4:
                glc = pick("", f"{offset} glc", " offset:4glc", " offset:(4)glc", f"{offset}, glc")
                resource = self.register("s", 8, 4)
                return self.spell("buffer_atomic_add", v(), "off", resource, "0", modifiers=glc)
            case 5 | 6:
                name, count = pick("vmcnt", "lgkmcnt"), self.number(pick(0, 0, 1))
                return self.spell("s_waitcnt", pick(f"{name}({count})", f"{name} ({count}) & expcnt(7)", "0"))
            case 7:
                return self.spell(
                    "v_add_f32_e64", v(), pick("-{}", "|{}|", "abs({})", "neg( {} )").format(v()), v()
                )
            case 8:
                return self.spell(
                    "v_add_f32_e64", v(), pick("1v2", "v1-v2", "1.0 -v3", "high, v1", "(v1), v4")
                )
            case 9:
                return self.spell("v_readfirstlane_b32", self.register("s", 8), v())
        return self.spell("v_mov_b32", v(), pick(v(), v(), s(), self.number(1)))

    def block(self, depth, stored=False):
        """`stored` is for a body, which may be assembled twice and so defines no name."""
        return "\n".join(self.statement(depth, stored) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth, stored):
        if not depth or self.random.random() < 0.45:
            return self.pick("", "\t", "  ", "7: ") + self.instruction()
        inner, dead = self.block(depth - 1, stored), self.block(0)
        label = "" if stored else self.pick("", "8: ")
        forms = (
            f"{label}.if {self.number(1)}\n{inner}\n.else\n{dead}\n.endif",
            f".IF 0\n{dead}\n9: .else\n{dead}\n9: .if 1\n.else\n{inner}\n{label}.endif",
            f".ifdef .text\n{inner}\n.endif",
            f"{label}.rept {self.pick(0, 1, 2)}\n{self.block(depth - 1, True)}\n.endr",
            f".irp lgkmcnt, 1, 2\nV_MOV_B32 v0, v\\lgkmcnt\n{self.fill()}\n.endr",
            f"{depth}:\n{inner}\ns_cbranch_scc0 {depth}b",
            f"s_cbranch_scc1 1{depth}f\n{inner}\n1{depth}:",
            f'.pushsection .rodata\n.asciz "; \\" /*"\n.popsection\n{inner}',
            f".data\n.long 0xbf8c0000\n{self.pick('.previous', '.text', '.section .text')}\n{inner}",
            f".p2align 2\n# {self.instruction().split('/*')[0]}\n{inner}",
        )
        return self.pick(*forms) if stored or self.random.random() < 0.5 else self.named(depth, inner)

    def fill(self):
        """An instruction that no `.altmacro` parameter can change."""
        return self.pick("global_load_dword v2, v0, s[8:9]", "ds_read_b32 v1, v2", "v_not_b32 v3, v1")

    def named(self, depth, inner):
        name = self.fresh(self.pick("m", ".m", "M$"))
        label = self.pick(name + "_l", f'"{name} l"', f".L{name}")
        body = self.block(depth - 1, True)
        parameter = self.pick("reg", "expcnt", "vmcnt", "s_waitcnt", "s_nop")
        calls = "\n".join(f"{self.pick('', '6: ')}{name} {n}" for n in range(1, self.pick(2, 2, 3)))
        rare = (f'.ident "\n{self.fill()}\n;"', f".data\n.previous {self.fill()}")
        return self.pick(
            f".macro {name} p\n{body}\nv_not_b32 v0, v\\p\n.endm\n{calls}",
            f".macro {name} {parameter}\n.L\\@: {self.fill()}\n{self.fill()}\n"
            f"s_cbranch_scc0 .L\\@\n.endm\n{calls}",
            f".macro {name} l, op:vararg\n\\l\\()_x: \\op\n.endm\n{name} {name}, {self.fill()}",
            f'.macro {name} p\n\\p {self.fill()}\n.endm\n{name} "5:"\ns_cbranch_scc0 5b',
            f"{label}: {inner}\ns_cbranch_scc0 {label}",
            f"s_cbranch_scc1 {label}\n{inner}\n{label} :",
            f".lcomm {name}, 4\n.ifndef {name}\n{self.block(0)}\n.else\n{inner}\n.endif",
            f".macro v_nop\nS_WAITCNT 0\n.endm\n.macros_off\nv_nop\n.macros_on\n{inner}\n.purgem v_nop"
            if depth == 3
            else inner,
            f".subsection 1\n{self.block(0)}\n.subsection 0\n{inner}" if depth == 3 else inner,
            self.pick(*rare) if self.random.random() < 0.1 else inner,
        )

    def text(self):
        lines = [self.pick(".set {}, 4", "{} = 4", ".equ {},4").format(name) for name in (*FOURS, "v1")]
        lines += [f".macro {name} all:vararg\nv_not_b32 v9, 0\n.endm" for name in self.shadowed]
        lines += [".altmacro"] * self.alternate + [".text", ".globl k", "k:"]
        lines += [self.statement(3, False) for _ in range(self.random.randint(2, 6))]
        lines += [".subsection 2", self.fill(), "s_endpgm", ""]
        return "\n".join(lines).replace("\n", self.pick("\n", "\n", "\r\n"))


def faults(program, options):
    """Each fault's code, cure and instruction, known by its registers and its rank among its twins."""
    program, graphs = analyse(program, options)
    if graphs.unanalysed:
        return None
    found = []
    for function in graphs.functions:
        seen, names = Counter(), {}
        for position, instruction in enumerate(function.code):
            name = instruction.opcode.name, instruction.must_be_ready, instruction.loads
            seen[name] += 1
            names[function.index(position)] = name, seen[name]
        found += [(each.code, each.need, *names[each.at]) for each in faults_of(function, options)]
    return sorted(found)


def object_faults(text, options):
    assembled = support.llvm_mc(text, options.mcpu, "-filetype=obj")
    assert assembled.returncode == 0, assembled.stderr.decode()
    [code] = read_code(assembled.stdout, "k.o", options)
    return faults(code.program, options)


def compare(seed):
    """Returns the faults, or None if the source is refused."""
    kernel = Kernel(seed)
    text, options = kernel.text(), Options(kernel.mcpu)
    try:
        found = faults(read(text, "k.s", options), options)
    except InputError:
        return None
    if found is not None:
        assert found == object_faults(text, options), f"seed {seed}\n{text}"
        mode = MODES[seed % len(MODES)]
        result = fix(text, mcpu=kernel.mcpu, **mode)
        assert "internal-error" not in [each.code for each in result.findings], f"seed {seed}\n{text}"
        assert fix(result.text, mcpu=kernel.mcpu, **mode).text == result.text, f"seed {seed}\n{text}"
        assert (object_faults(result.text, options) == []) == (result.exit_code == 0), f"seed {seed}\n{text}"
    return found


@support.needs("llvm-mc", "llvm-objdump")
def test_source_and_object_have_the_same_faults_and_repairs_hold_in_the_object():
    outcomes = [compare(seed) for seed in SEEDS]
    assert outcomes.count(None) <= len(SEEDS) // 10
    assert sum(map(bool, outcomes)) >= len(SEEDS) // 2
