"""Seeded random programs: the front end against llvm-mc, and against mutations that break them."""

import contextlib
import io
import random
import re
import struct

import pytest
import support
from elftools.elf.elffile import ELFFile

from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read
from gcnasm_wait.source.symbols import ExpressionError

OPTIONS = Options("gfx942", defsym={"N": 2})
BINARY = ["*", "<<", ">>", "|", "&", "^", "!", "+", "-", "==", "!=", "<>", "<", "<=", ">", ">=", "&&", "||"]
LITERALS = ["0", "1", "2", "3", "7", "010", "0b101", "0x1F", "'a'", "9UL", "0x7fffffffffffffff"]


def text_bytes(text, *flags):
    result = support.llvm_mc(text, "gfx942", "-filetype=obj", *flags)
    assert result.returncode == 0, result.stderr.decode() + text
    return ELFFile(io.BytesIO(result.stdout)).get_section_by_name(".text").data()


def flat(text):
    return "".join(Flat(read(text, "k.s", OPTIONS)).source.lines)


def expression(generator, names, depth=3):
    def inner():
        return expression(generator, names, depth - 1)

    blank = generator.choice(["", " "])
    match generator.randrange(9) if depth else 0:
        case 0 | 1:
            return generator.choice([*LITERALS, *names, *names])
        case 2:
            return generator.choice("-+~!") + inner()
        case 3:
            return f"({inner()})"
        case 4:
            return f"{inner()}{generator.choice('/%')}{generator.choice(['3', '-2', '7'])}"
        case 5:
            return f"({generator.choice(['max', 'or'])}({inner()},{blank}{inner()}))"
    return f"{inner()}{blank}{generator.choice(BINARY)}{blank}{inner()}"


class Programs:
    """Writes valid programs that use every form of macro, repetition and condition."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.macros = []
        self.serial = 0
        self.alternate = seed % 3 == 0

    def program(self):
        lines = ["a = 1", ".set b, 2", ".equ .c, 3", *[".altmacro"] * self.alternate]
        for number in range(4):
            separator = self.random.choice([" ", ", ", ","])
            name = self.random.choice(["m", ".m", "s_sleep"][: 2 + (number == 0)])
            name += "" if name == "s_sleep" else str(number)
            rest = ["rest:vararg"] * (number % 2)
            lines.append(f".macro {name} " + separator.join(["p:req", "q=5", *rest]))
            parameters = ["\\p", "\\q", "\\@", "\\+", "\\q\\()", *["p", "q"] * self.alternate]
            lines += [f"L{number}_\\@: s_nop 0", *[".quad 1 \\rest"] * len(rest)]
            lines += [*self.block(parameters, 2), self.random.choice([".endm", ".endmacro"])]
            self.macros.append((name, bool(rest)))
        lines += self.block([], 3, 10)
        lines += [f".purgem {self.macros[0][0]}", "s_sleep 1", ".end", ".nonsense"]
        return self.random.choice(["\n", "\r\n"]).join([*lines, ""])

    def block(self, names, depth, size=3):
        return [line for _ in range(self.random.randint(1, size)) for line in self.statement(names, depth)]

    def value(self, names, depth=2):
        return expression(self.random, ["a", "b", ".c", "N", *names], depth)

    def argument(self, names):
        forms = ["{}", "{}", '"{}"', "({})", *["%{}", "<{}>"] * self.alternate]
        form = self.random.choice(forms)
        return form.format(self.random.choice(["a + 1", "b*2", "4 -1", "N", *names]))

    def statement(self, names, depth):
        pick = self.random.choice
        self.serial += 1
        variable = f"x{self.serial}"
        match self.random.randrange(11 if depth else 6):
            case 0:
                return [f"  .quad {self.value(names)} " + pick(["", "; c", "// c", "/* c */", "/* c\n */"])]
            case 1:
                return [pick(["{} = {}", ".set {}, {}", ".SET {},{}"]).format(pick("ab"), self.value(names))]
            case 2:
                return [f"1: v_mov_b32 v[({self.value(names)})&7], 0", "\ts_branch 1b"]
            case 3 | 4 | 5 if self.macros:
                name, has_rest = pick(self.macros)
                first, second = self.argument(names), self.argument(names)
                forms = [first, f"{first}, {second}", f"{first},"]
                if "p" not in names:  # under .altmacro the keyword itself would be replaced
                    forms += [f"p={first}", f"{first}, q={second}"]
                forms += [f"7 {pick(['8', 'a'])}", *[f"{first},,+ 2, 3"] * has_rest]
                return [f"{name} {pick(forms)}"]
            case 6:
                leave = [f".if {self.value(names, 1)}", ".exitm", ".endif"] * pick([0, 0, 1])
                body = self.block([*names, "\\+"], depth - 1)
                return [f".rept ({self.value(names)})&3", *body, *leave, ".endr"]
            case 7:
                head = pick([".irp {}, 1, a, 2+3", ".irp {},4 5", ".irpc {},120", ".irp {},"]).format(
                    variable
                )
                return [head, *self.block([*names, f"\\{variable}"], depth - 1), ".endr"]
            case 8 | 9:
                numeric = f"{pick(['.if', '.IF', '.ifeq', '.ifne', '.ifgt', '.ifge', '.iflt', '.ifle'])} "
                word = pick(["", "5", *names])
                heads = [numeric + self.value(names)] * 4
                heads += [f"{pick(['.ifdef', '.ifndef', '.ifnotdef'])} {pick(['a', 'N', 'absent'])}"]
                heads += [f"{pick(['.ifb', '.ifnb'])} {word}", f"{pick(['.ifc', '.ifnc'])} {word} , 5"]
                heads += [f'{pick([".ifeqs", ".ifnes"])} "{word}", "5"']
                lines = [pick(heads), *self.block(names, depth - 1)]
                for branch in pick([[], [".else"], [f".elseif {self.value(names)}", ".else"]]):
                    lines += [branch, *self.block(names, depth - 1)]
                return [*lines, ".endif"]
        return [f".quad {self.value(names)}"]


@support.needs("llvm-mc")
def test_expressions_have_the_assemblers_values():
    generator = random.Random(0)
    lines = ["a = 1", "b = late+1", "late = 3", "late = 4"]
    for _ in range(1200):
        text = expression(generator, ["a", "b", "late", ".amdgcn.gfx_generation_minor"])
        lines.append(generator.choice([".quad ", ".quad ", ".quad ", "a = "]) + text)
    program = read("\n".join(lines), "k.s", OPTIONS)
    quads = [(index, each.operands) for index, each in enumerate(program.statements) if each.name == ".quad"]
    expected = struct.unpack(f"<{len(quads)}q", text_bytes("\n".join([*lines, ""])))
    for (index, text), value in zip(quads, expected, strict=True):
        assert program.symbols.evaluate(text, index) == value, text


@support.needs("llvm-mc")
@pytest.mark.parametrize("seed", range(45))
def test_an_expanded_program_assembles_to_the_same_bytes(seed):
    text = Programs(seed).program()
    expanded = flat(text)
    assert not re.search(r"^\s*\.(macro|rept|irp|if)", expanded, re.MULTILINE | re.IGNORECASE)
    assert text_bytes(expanded) == text_bytes(text, "--defsym=N=2")
    assert flat(expanded) == expanded


@support.needs("llvm-mc")
@pytest.mark.parametrize(
    "text",
    [
        '.macro m a b c | .ascii "\\a/\\b/\\c" | .endm | m 1 + 2 3 | m (1, 2) [a,b] | m 1 ~ 2 | m x:4 a .b',
        '.altmacro | .macro m a b | .ascii "a&b/\\a&x/a_b/1a" | .endm | m %1+2, <x!>, y> | m %(4) 2',
        ".macro o n | .macro i\\n v | .long \\v+\\n | .endm | .endm | o 1 | o 2 | i1 5 | i2 5",
        ".macro m op n | \\op 3 | \\n=4 | .long \\n | .endm | m s_nop x | m .long y",
        ".macro open | .if 1 | .endm | open | .long 1 | .endif",
        "k: | s_endpgm | .rept (64 - (. - k) % 64) / 4 | s_nop 0 | .endr",
        ".irp x,1,,2, | .long 1\\x | .endr",
        "c = d | .ifdef c | .long 1 | .endif | d: | .ifdef c | .long 2 | .endif",
        "v_mov_b32 v7, s3 | .rept .amdgcn.next_free_vgpr + .amdgcn.next_free_sgpr | s_nop 0 | .endr",
        ".ifdef .option.machine_version_major | .long 1 | .endif | .long 2 | . = . + 8",
    ],
)
def test_corners(text):
    text = text.replace(" | ", "\n") + "\n"
    assert text_bytes(flat(text)) == text_bytes(text)


def test_any_input_gives_a_result_or_a_clean_error():
    generator = random.Random(0)
    junk = [
        *"\\\"'(),=:%<>&;#\r\n",
        "/*",
        "*/",
        "/*\n*/",
        "\\()",
        "é",
        "²",
        "\udc80",
        "\ufeff",
        "\x0c",
        "\n.endm\n",
    ]
    junk += [
        "\n.section ",
        "\n.include ",
        "\n.hsa_code_object_isa ",
        "\n.irpc ",
        "\n.exitm\n",
        "\n.subsection ",
    ]
    outcomes = {True: 0, False: 0}
    for seed in range(500):
        tokens = re.findall(r"\w+|\W", Programs(seed).program())
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(tokens))
            tokens[at : at + generator.randrange(2)] = [generator.choice(generator.choice([junk, tokens]))]
        try:
            program = read("".join(tokens), "k.s", OPTIONS)
            expanded = Flat(program)
        except InputError as error:
            assert error.file == "k.s" and error.line > 0
            outcomes[False] += 1
            continue
        outcomes[True] += 1
        for index, statement in enumerate(program.statements[:30]):
            assert statement.name.lower() in expanded.source.lines[expanded.statement(index).line].lower()
            with contextlib.suppress(ExpressionError):
                program.symbols.relative(statement.operands, index)
    assert min(outcomes.values()) > 100
