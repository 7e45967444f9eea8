"""Random programs that branch on scalars, and an interpreter that shares no code with the package."""

import operator
import random
import re

M32, M64 = (1 << 32) - 1, (1 << 64) - 1
TARGETS = [("gfx700", 64), ("gfx803", 64), ("gfx90a", 64), ("gfx942", 64), ("gfx1030", 32)]
TARGETS += [("gfx1030", 64), ("gfx1100", 32), ("gfx1100", 64), ("gfx1200", 32), ("gfx1250", 32)]
SMALL = [0, 0, 1, 1, 2, 3, 4, 5, 8, -1]
EDGES = [-2, -16, 31, 32, 33, 64, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFFFE, 0x7FFFFFFF, 0x80000000, 0x80000001]
RELATIONS = {"eq": operator.eq, "lg": operator.ne, "lt": operator.lt}
RELATIONS |= {"le": operator.le, "gt": operator.gt, "ge": operator.ge}
BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
BITWISE |= {"andn2": lambda a, b: a & ~b, "orn2": lambda a, b: a | ~b, "nand": lambda a, b: ~(a & b)}
BITWISE |= {"nor": lambda a, b: ~(a | b), "xnor": lambda a, b: ~(a ^ b)}
ARITHMETIC = ["add_u32", "sub_u32", "add_i32", "sub_i32", "addc_u32", "subb_u32", "mul_i32", "cselect_b32"]
ARITHMETIC += ["min_u32", "max_u32", "min_i32", "max_i32", "lshl_b32", "lshr_b32", "ashr_i32", "bfm_b32"]
ARITHMETIC += ["and_b32", "and_b32", "or_b32", "xor_b32", "andn2_b32"]


class Generator:
    """Few registers and few constants, so that many tests repeat or contradict one another."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.mcpu, self.wave = rng.choice(TARGETS)
        self.words = rng.sample(["s8", "s9", "s10", "s11", "s12", "m0", "vcc_lo", "s8"], rng.randint(2, 5))
        self.pairs = rng.sample(["s[8:9]", "s[10:11]", "s[12:13]", "s[14:15]"], 2)
        self.vcc, self.exec = ("vcc", "exec") if self.wave == 64 else ("vcc_lo", "exec_lo")
        self.masks = self.pairs if self.wave == 64 else ["s12", "s14"]
        self.constants = rng.sample(SMALL, 3) + rng.sample(EDGES, rng.randint(0, 2))
        self.labels = 0
        self.compares_registers = rng.random() < 0.25
        self.kinds = [self.word, self.word, *rng.sample([self.wide, self.flag, self.mask, self.hidden], 2)]
        self.tests = [self.test() for _ in range(4)]
        body = self.tangle() if rng.random() < 0.3 else self.body(2, 6)
        self.lines = [".amdhsa_kernel k", *self.descriptor(), ".end_amdhsa_kernel", "k:"]
        self.lines += [f"v_cmp_eq_u32 {self.vcc}, v0, v1", *body, "s_endpgm"]
        if any("helper" in line for line in body):
            self.lines += ["helper:", *self.word(), *self.word(), "s_setpc_b64 s[20:21]"]

    def descriptor(self):
        has_choice = self.mcpu.startswith("gfx1") and self.mcpu != "gfx1250"
        return [f".amdhsa_wavefront_size32 {int(self.wave == 32)}"] * has_choice

    def pick(self, *choices):
        return self.random.choice(choices)

    def label(self):
        self.labels += 1
        return f"L{self.labels}"

    def register(self):
        return self.pick(*self.words)

    def constant(self):
        return self.pick(*self.constants)

    def sources(self):
        register, constant = self.register(), self.constant()
        return self.pick(
            *[f"{register}, {constant}"] * 3, f"{constant}, {register}", f"{register}, {self.register()}"
        )

    def word(self):
        to, short = self.register(), self.constant() & 0xFFFF
        return [
            self.pick(
                *[f"s_{self.pick(*ARITHMETIC)} {to}, {self.sources()}"] * 4,
                f"s_{self.pick(*ARITHMETIC[:4])} {to}, {to}, {self.constant()}",
                f"s_{self.pick('mov', 'mov', 'cmov', 'not')}_b32 {to}, {self.sources().split(',')[0]}",
                f"s_{self.pick('movk', 'addk', 'mulk', 'cmovk')}_i32 {to}, {short:#x}",
                f"s_bitset{self.pick(0, 1)}_b32 {to}, {self.constant()}",
                f"s_abs_i32 {to}, {self.register()}",
                f"s_bfe_u32 {to}, {self.register()}, {self.pick(0x10000, 0x20001, 0x1001F):#x}",
            )
        ]

    def wide(self):
        to, one = self.pick(*self.pairs), self.pick(*self.pairs)
        other = self.pick(*self.pairs, 0, -1, 1, -2, 0x7FFFFFFF)
        low, step = int(to[2:].split(":")[0]), self.constant()
        return self.pick(
            [f"s_{self.pick(*BITWISE, 'cselect')}_b64 {to}, {one}, {other}"],
            [f"s_{self.pick('mov', 'not', 'cmov')}_b64 {to}, {other}"],
            [f"s_{self.pick('lshl', 'lshr')}_b64 {to}, {one}, {self.pick(1, 31, 32, 33)}"],
            [f"s_add_u32 s{low}, s{low}, {step}", f"s_addc_u32 s{low + 1}, s{low + 1}, {self.pick(0, -1)}"],
        )

    def flag(self):
        values = self.pick("1, 0", "0, 1", "-1, 0", self.sources())
        return [*self.compare(), f"s_cselect_b32 {self.register()}, {values}"]

    def mask(self):
        mask, size = self.pick(*self.masks), f"b{self.wave}"
        every = [*self.masks, self.vcc, self.exec]
        return self.pick(
            [*self.compare(), f"s_cselect_{size} {self.pick(mask, self.vcc)}, {self.pick('-1, 0', '0, -1')}"],
            [f"s_mov_{size} {self.pick(*every)}, {self.pick(0, -1, 1, *every)}"],
            [f"s_{self.pick(*BITWISE)}_{size} {self.pick(*every)}, {self.pick(*every)}, {self.pick(*every)}"],
            [f"s_{self.pick('and', *BITWISE)}_saveexec_{size} {mask}, {self.pick(*every, -1)}"],
            [f"s_mov_b32 {self.pick('exec_lo', 'exec_hi', 'vcc_lo', 'vcc_hi')}, {self.pick(0, -1)}"],
        )

    def hidden(self):
        """Writes that the scalar unit does not compute, or that the text does not name."""
        to, is_old = self.pick("s8", "s9", "s10"), not self.mcpu.startswith("gfx1")
        carry = (
            "v_add_i32" if self.mcpu == "gfx700" else "v_add_u32" if self.mcpu == "gfx803" else "v_add_co_u32"
        )
        return self.pick(
            [f"v_readfirstlane_b32 {to}, v0"],
            [f"s_load_dword {to}, s[0:1], 0x0"],
            [f"s_load_dwordx2 {self.pick(*self.pairs)}, s[0:1], 0x0"],
            [f"v_cmp_lt_u32 {self.pick(self.vcc, *self.masks)}, v0, v1"],
            [f"v_cmpx_lt_u32 {'vcc, ' * is_old}v0, v1"],
            [f"{carry} v2, {self.vcc}, v0, v1"],
            [f"s_mov_b32 m0, {self.pick(0, 1, 2)}", f"s_movreld_b32 s8, {self.constant()}"],
            [f"s_mov_b32 m0, {self.pick(0, 1, 2)}", f"s_movrels_b32 {to}, s8"],
            ["s_swappc_b64 s[30:31], s[4:5]"],
            ["s_call_b64 s[20:21], helper" if self.mcpu[3] in "91" else "s_trap 3"],
        )

    def compare(self):
        relation, sign, register = self.pick(*RELATIONS), self.pick("i", "u"), self.register()
        if self.compares_registers:
            return [f"s_cmp_{relation}_{sign}32 {', '.join(self.random.sample(self.words[:2], 2))}"]
        choices = [f"s_cmp_{relation}_{sign}32 {self.sources()}"] * 4
        choices += [f"s_bitcmp{self.pick(0, 1)}_b32 {register}, {self.constant()}"]
        if not self.mcpu.startswith("gfx12"):
            choices += [f"s_cmpk_{relation}_{sign}32 {register}, {self.constant() & 0xFFFF:#x}"]
        if self.wide in self.kinds and self.mcpu != "gfx700":
            other = self.pick(0, -1, *self.pairs)
            choices += [f"s_cmp_{self.pick('eq', 'lg')}_u64 {self.pick(*self.pairs)}, {other}"]
            choices += [f"s_bitcmp{self.pick(0, 1)}_b64 {self.pick(*self.pairs)}, {self.pick(0, 31, 32, 64)}"]
        return [self.pick(*choices)]

    def test(self):
        """Some instructions, and what a branch then tests."""
        choices = [(self.compare(), "scc"), (self.compare(), "scc"), (self.word(), "scc"), ([], "scc")]
        if self.mask in self.kinds:
            operands = f"{self.vcc}, {self.exec}, {self.pick(*self.masks)}"
            combine = f"s_{self.pick('and', 'andn2')}_b{self.wave} {operands}"
            choices += [([combine], "vcc"), ([combine], "scc"), ([], "vcc"), ([], "exec")]
        return self.pick(*choices)

    def branch(self, label):
        lines, tested = self.pick(*self.tests, self.test())
        return [*lines, f"s_cbranch_{tested}{self.pick(*('01' if tested == 'scc' else ('z', 'nz')))} {label}"]

    def plain(self):
        return [line for _ in range(self.pick(0, 1, 1, 2)) for line in self.pick(*self.kinds)()]

    def body(self, depth, most=2):
        lines = []
        for _ in range(self.random.randint(most // 2, most)):
            one, other = self.label(), self.label()
            inner = self.body(depth - 1) if depth and self.random.random() < 0.4 else self.plain()
            counter, step = self.register(), self.pick(1, 1, 2, 4, -1)
            count = [
                f"s_{self.pick('add_u32', 'add_i32', 'sub_u32', 'sub_i32')} {counter}, {counter}, {step}"
            ]
            count += self.pick(
                [],
                *[
                    [f"s_cmp_{each}_{self.pick(*'iu')}32 {counter}, {self.pick(0, 9, 80, self.register())}"]
                    for each in RELATIONS
                ],
            )
            start = self.pick([], [f"s_mov_b32 {counter}, {self.constant()}"])
            lines += self.plain() + self.pick(
                *[[*self.branch(one), *inner, f"{one}:"]] * 2,
                [*self.branch(one), *inner, f"s_branch {other}", f"{one}:", *self.plain(), f"{other}:"],
                [f"{one}:", *inner, *self.branch(one)],
                [*start, f"{one}:", *inner, *count, f"s_cbranch_scc{self.pick(0, 1)} {one}"],
            )
        return lines

    def tangle(self):
        labels = [self.label() for _ in range(self.random.randint(3, 7))]
        return [line for at in labels for line in (f"{at}:", *self.plain(), *self.branch(self.pick(*labels)))]


def signed(value, bits=32):
    return value - (value >> bits - 1 << bits)


class Machine:
    """Whatever the program does not compute is drawn from values near its constants."""

    def __init__(self, program, rng):
        self.program, self.random = program, rng
        self.near = [each + step & M32 for each in [*program.constants, 0, 9, 80] for step in (-1, 0, 0, 1)]
        self.registers = {}
        self.scc = rng.randrange(2)
        self.write(program.exec, rng.choice([1, M64, 1 << program.wave - 1]))

    def any(self):
        return self.random.choice(self.near) if self.random.random() < 0.9 else self.random.getrandbits(32)

    @staticmethod
    def halves(name):
        if name in ("vcc", "exec"):
            return [f"{name}_lo", f"{name}_hi"]
        return [f"s{number}" for number in name[2:-1].split(":")] if ":" in name else [name]

    def read(self, text, bits=32):
        if text[0] in "-0123456789":
            return int(text, 0) & (1 << bits) - 1
        return sum(
            self.registers.setdefault(each, self.any()) << 32 * n for n, each in enumerate(self.halves(text))
        )

    def write(self, name, value):
        for n, each in enumerate(self.halves(name)):
            self.registers[each] = value >> 32 * n & M32

    def forget(self, name):
        self.write(name, self.random.choice([0, self.any(), self.any() << 32 | self.any()]))

    def run(self, steps):
        """The numbers of the lines that run, counted from 0."""
        lines, trace, back = self.program.lines, [], 0
        at = lines.index("k:")
        while len(trace) < steps:
            name, *operands = lines[at].replace(",", " ").split()
            trace += [] if name.endswith(":") else [at]
            at += 1
            if name == "s_endpgm":
                break
            if name == "s_call_b64":
                back, at = at, lines.index("helper:")
            elif name == "s_setpc_b64":
                at = back
            elif "branch" in name:
                at = lines.index(operands[0] + ":") if self.is_taken(name) else at
            elif not name.endswith(":") and not self.is_opaque(name, operands):
                self.compute(name[2:], operands)
        return trace

    def is_taken(self, name):
        if "scc" in name:
            return self.scc == int(name[-1])
        mask = self.read(self.program.vcc if "vcc" in name else self.program.exec)
        return name == "s_branch" or bool(mask) == name.endswith("nz")

    def is_opaque(self, name, operands):
        if name in ("s_swappc_b64", "s_trap"):
            self.registers.clear()
            self.scc = self.random.randrange(2)
        elif name.startswith(("v_", "s_load")):
            self.forget(operands[1] if name.startswith("v_add") else operands[0])
            if "cmpx" in name:
                self.forget(self.program.exec)
        elif name == "s_movreld_b32":
            self.write(f"s{8 + self.read('m0')}", self.read(operands[1]))
        elif name == "s_movrels_b32":
            self.write(operands[0], self.read(f"s{8 + self.read('m0')}"))
        else:
            return False
        return True

    def compute(self, name, operands):
        kind, sign, bits = re.fullmatch(r"(\w+)_([biu])(32|64)", name).groups()
        bits, to = int(bits), operands[0]
        values = [self.read(each, bits) for each in operands]
        if kind.split("_")[0].endswith("k"):
            kind, values[1] = kind.replace("k", ""), signed(values[1], 16) & M32 if sign == "i" else values[1]
        if sign == "i":
            values = [signed(each) for each in values]
        a, b, top = values[-2], values[-1], bits - 1
        if kind.startswith("cmp"):
            self.scc = int(RELATIONS[kind[4:]](a, b))
        elif kind.startswith("bitcmp"):
            self.scc = int(a >> (b & top) & 1 == int(kind[-1]))
        elif kind.endswith("saveexec"):
            old = self.read(self.program.exec)
            self.write(self.program.exec, BITWISE[kind.split("_")[0]](b, old))
            self.write(to, old)
            self.scc = int(self.read(self.program.exec) != 0)
        elif kind in ("add", "addc", "sub", "subb"):
            exact = a + (b + self.scc * (len(kind) == 4)) * (1 if "add" in kind else -1)
            self.write(to, exact)
            self.scc = int(exact != (signed(exact & M32) if sign == "i" else exact & M32))
        elif kind in ("min", "max"):
            self.write(to, min(a, b) if kind == "min" else max(a, b))
            self.scc = int(a < b if kind == "min" else a > b or (a == b and self.random.random() < 0.5))
        else:
            quiet = {"mov": b, "cmov": b if self.scc else a, "cselect": a if self.scc else b, "mul": a * b}
            quiet |= {"bitset0": a & ~(1 << (b & top)), "bitset1": a | 1 << (b & top)}
            quiet |= {"bfm": (1 << (a & 31)) - 1 << (b & 31)}
            flagged = {"not": ~b, "abs": abs(b), "lshl": a << (b & top), "lshr": a >> (b & top)}
            flagged |= {"ashr": a >> (b & top), "bfe": a >> (b & 31) & (1 << (b >> 16 & 127)) - 1}
            self.write(to, BITWISE[kind](a, b) if kind in BITWISE else (quiet | flagged)[kind])
            self.scc = self.scc if kind in quiet else int(self.read(to) != 0)
