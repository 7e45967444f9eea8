"""Run one wave of a kernel on integers, with made-up arguments, to learn which LDS bytes it touches.

Loaded data and most floating point are unknown (None), as is all that depends on them. A branch on
an unknown goes the same seeded way in every wave. Input is macro-free text as LLVM prints it.
"""

import random
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from referee import JUMPS, Program, Step, generation, registers

Lanes = tuple[int | None, ...]
M, KERNARG, STEPS, BARRIERS = 0xFFFFFFFF, 0x7000_0000_0000, 30_000, 80
NAMED = {
    "vcc": (106, 2),
    "vcc_lo": (106, 1),
    "vcc_hi": (107, 1),
    "m0": (124, 1),
    "exec": (126, 2),
    "exec_lo": (126, 1),
    "exec_hi": (127, 1),
}
USER_SGPRS = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
RESPELT = {
    "add_nc": "add",
    "sub_nc": "sub",
    "subrev_nc": "subrev",
    "add_co_ci": "addc",
    "sub_co_ci": "subb",
    "addc_co": "addc",
    "subb_co": "subb",
    "mad_co": "mad",
    "addk_co": "addk",
    "and_not1": "andn2",
    "or_not1": "orn2",
    "accvgpr_read": "mov",
    "accvgpr_write": "mov",
    "accvgpr_mov": "mov",
    "ctz": "ff1",
}


def signed(x: int, bits: int = 32) -> int:
    return (x & (1 << bits) - 1) - ((x >> bits - 1 & 1) << bits)


def real(x: int) -> float:
    return struct.unpack("<f", struct.pack("<I", x & M))[0]


def word(x: float) -> int:
    return struct.unpack("<I", struct.pack("<f", max(-3e38, min(3e38, x))))[0]


def field_of(x: int, start: int, width: int, sign: bool) -> int:
    return 0 if not width else signed(x >> start, width) if sign else x >> start & (1 << width) - 1


def bitop(table: int, a: int, b: int, c: int) -> int:
    return sum(
        (a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c) & M
        for n in range(8)
        if table >> n & 1
    )


OPS: dict[str, Callable[..., int]] = {
    "mov": lambda a: a,
    "movk": lambda a: signed(a, 16),
    "not": lambda a: ~a,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "xnor": lambda a, b: ~(a ^ b),
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "subrev": lambda a, b: b - a,
    "mul": lambda a, b: a * b,
    "mul_lo": lambda a, b: a * b,
    "mul_hi_u32": lambda a, b: a * b >> 32,
    "mul_hi_i32": lambda a, b: signed(a) * signed(b) >> 32,
    "mul_u32_u24": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "mul_i32_i24": lambda a, b: signed(a, 24) * signed(b, 24),
    "mad_u32_u24": lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF) + c,
    "mad_i32_i24": lambda a, b, c: signed(a, 24) * signed(b, 24) + c,
    "mad_u32": lambda a, b, c: a * b + c,
    "mad_u64_u32": lambda a, b, c: (a & M) * (b & M) + c,
    "mad_i64_i32": lambda a, b, c: signed(a) * signed(b) + c,
    "add3": lambda a, b, c: a + b + c,
    "or3": lambda a, b, c: a | b | c,
    "xor3": lambda a, b, c: a ^ b ^ c,
    "xad": lambda a, b, c: (a ^ b) + c,
    "and_or": lambda a, b, c: a & b | c,
    "lshl_or": lambda a, b, c: a << (b & 31) | c,
    "lshl_add": lambda a, b, c: (a << (b & 31)) + c,
    "add_lshl": lambda a, b, c: a + b << (c & 31),
    "bfi": lambda a, b, c: a & b | ~a & c,
    "lshl_b32": lambda a, b: a << (b & 31),
    "lshr_b32": lambda a, b: a >> (b & 31),
    "ashr_i32": lambda a, b: signed(a) >> (b & 31),
    "lshl_b64": lambda a, b: a << (b & 63),
    "lshr_b64": lambda a, b: a >> (b & 63),
    "ashr_i64": lambda a, b: signed(a, 64) >> (b & 63),
    "v_bfe_u32": lambda a, b, c: field_of(a, b & 31, c & 31, False),
    "v_bfe_i32": lambda a, b, c: field_of(a, b & 31, c & 31, True),
    "s_bfe_u32": lambda a, b: field_of(a, b & 31, b >> 16 & 127, False),
    "s_bfe_i32": lambda a, b: field_of(a, b & 31, b >> 16 & 127, True),
    "min_u32": min,
    "max_u32": max,
    "min_i32": lambda a, b: min(signed(a), signed(b)),
    "max_i32": lambda a, b: max(signed(a), signed(b)),
    "abs_i32": lambda a: abs(signed(a)),
    "sext_i32_i16": lambda a: signed(a, 16),
    "bfrev_b32": lambda a: int(f"{a:032b}"[::-1], 2),
    "brev_b32": lambda a: int(f"{a:032b}"[::-1], 2),
    "alignbit": lambda a, b, c: (a << 32 | b) >> (c & 31),
    "bcnt1_i32_b32": int.bit_count,
    "bcnt1_i32_b64": int.bit_count,
    "ff1_i32_b32": lambda a: (a & -a).bit_length() - 1,
    "cvt_f32_u32": lambda a: word(a),
    "cvt_f32_i32": lambda a: word(signed(a)),
    "cvt_u32_f32": lambda a: int(max(0, min(M, real(a)))),
    "rcp_f32": lambda a: word(1 / real(a)),
    "rcp_iflag_f32": lambda a: word(1 / real(a)),
    "s_rcp_f32": lambda a: word(1 / real(a)),
    "mul_f32": lambda a, b: word(real(a) * real(b)),
    **{f"lshl{n}_add": (lambda a, b, n=n: (a << n) + b) for n in range(1, 5)},
    **{
        f"{name}rev_{kind}": (lambda a, b, name=f"{name}_{kind}": OPS[name](b, a))
        for name, kinds in {"lshl": ("b32", "b64"), "lshr": ("b32", "b64"), "ashr": ("i32", "i64")}.items()
        for kind in kinds
    },
}
TESTS: dict[str, Callable[[int, int], bool]] = {
    "eq": int.__eq__,
    "ne": int.__ne__,
    "lg": int.__ne__,
    "lt": int.__lt__,
    "le": int.__le__,
    "gt": int.__gt__,
    "ge": int.__ge__,
}
SETS_SCC = re.compile(
    r"s_(and|or|xor|not|nand|nor|xnor|lsh|ashr|bfe|abs|bcnt|add(?!_u64)|sub(?!_u64)|min|max|wqm|bitcmp|cmp|quadmask)"
)


@dataclass
class Launch:
    """What the dispatcher would give a workgroup. Only x counts unless the metadata says more."""

    shape: tuple[int, int, int]
    width: int
    sgprs: dict[int, int | None]
    arguments: dict[int, int]  # by byte offset

    @property
    def waves(self) -> int:
        return -(-self.shape[0] * self.shape[1] * self.shape[2] // self.width)


def launch(text: str, name: str, mcpu: str, seed: int) -> Launch | None:
    rng, quoted = random.Random(seed), re.escape(name)
    descriptor = re.search(rf"(?s)\.amdhsa_kernel\s+{quoted}\s(.*?)\.end_amdhsa_kernel", text)
    entries = re.split(r"(?m)^  - ", text.partition("amdhsa.kernels:")[2])
    entry = next((e for e in entries if re.search(rf"\.symbol:\s+'?{quoted}\.kd", e)), None)
    if not descriptor or not entry:
        return None
    flags = {key: int(n, 0) for key, n in re.findall(r"\.amdhsa_(\w+)\s+(0x\w+|\d+)\s", descriptor[1])}
    wanted = re.search(r"\.reqd_workgroup_size:\D+(\d+)\D+(\d+)\D+(\d+)", entry)
    x, y, z = (
        map(int, wanted.groups())
        if wanted
        else (int(re.findall(r"\.max_flat_workgroup_size:\s+(\d+)", entry)[0]), 1, 1)
    )
    arguments = {}
    for argument in re.split(r"(?m)^\s+- (?=\.)", entry):
        found = dict(re.findall(r"\.(offset|size|value_kind):\s+(\w+)", argument))
        if len(found) == 3:
            at, kind = int(found["offset"]), found["value_kind"]
            for part in range(at, at + int(found["size"]), 4):
                if kind == "by_value":
                    arguments[part] = (
                        0
                        if found["size"] == "8" and part > at
                        else rng.choice((3, 6, 64, 128, 192, 256, 320, 512))
                    )
                elif kind == "global_buffer":
                    arguments[part] = 0x100 + at if part > at else 0
            if kind == "hidden_group_size_x":
                arguments |= {at: x | y << 16, at + 4: z}
    sgprs: dict[int, int | None] = {}
    at = 0
    for part, size in USER_SGPRS.items():
        if flags.get(f"user_sgpr_{part}"):
            sgprs |= {at: KERNARG & M, at + 1: KERNARG >> 32} if part == "kernarg_segment_ptr" else {}
            at += size
    for n in range(flags.get("user_sgpr_kernarg_preload_length", 0)):
        sgprs[at], at = arguments.get(4 * (n + flags.get("user_sgpr_kernarg_preload_offset", 0))), at + 1
    group = rng.randrange(2) if seed < 3 else seed  # A causal kernel's trips grow with its workgroup's id.
    if generation(mcpu) >= 12:
        sgprs |= {108 + 9: group, 108 + 7: 0, 108 + 6: 0}
    else:
        at = flags.get("user_sgpr_count") or at
        for axis in "xyz":
            if flags.get(f"system_sgpr_workgroup_id_{axis}", axis == "x"):
                sgprs[at], at = group if axis == "x" else 0, at + 1
    wide = generation(mcpu) < 10 or (not flags.get("wavefront_size32", 1) and not mcpu.startswith("gfx125"))
    return Launch((x, y, z), 64 if wide else 32, sgprs, arguments)


@dataclass
class Touch:
    """One executed instruction that waits, counts or synchronises. A byte set is an integer, or None."""

    step: Step
    reads: int | None = 0
    writes: int | None = 0
    used: bool = False  # whether a later instruction read what it loaded


@dataclass
class Wave:
    program: Program
    given: Launch
    number: int
    seed: int
    s: dict[int, int | None] = field(default_factory=dict)
    v: dict[int, Lanes | None] = field(default_factory=dict)
    scc: int | None = None
    path: list[Step] = field(default_factory=list)  # what has run, less the branches
    sure: int | None = None  # how much of that came before a branch on an unknown

    def __post_init__(self) -> None:
        (x, y, z), self.width, mcpu = self.given.shape, self.given.width, self.program.mcpu
        ids = [self.number * self.width + lane for lane in range(self.width)]
        axes = [tuple(n % x for n in ids), tuple(n // x % y for n in ids), tuple(n // (x * y) for n in ids)]
        packed = generation(mcpu) >= 11 or mcpu.startswith(("gfx90a", "gfx942", "gfx950"))
        self.v = (
            {0: tuple(a | b << 10 | c << 20 for a, b, c in zip(*axes, strict=False))}
            if packed
            else dict(enumerate(axes))
        )
        self.s = dict(self.given.sgprs) | ({108 + 8: self.number << 25} if generation(mcpu) >= 12 else {})
        self.vcc, self.exec = ("vcc", "exec") if self.width == 64 else ("vcc_lo", "exec_lo")
        self.put(self.exec, sum(1 << lane for lane, n in enumerate(ids) if n < x * y * z))

    @staticmethod
    def place(name: str) -> tuple[str, int, int] | None:
        if name in NAMED:
            return ("s", *NAMED[name])
        found = re.fullmatch(r"(s|v|a|ttmp)(?:(\d+)(\.[lh])?|\[(\d+)(?::(\d+))?\])", name)
        if not found:
            return None
        first = int(found[2] or found[4])
        base = {"a": 2000, "ttmp": 108}.get(found[1], 0)
        return (
            "v" if found[1] in "va" else "s",
            base + first,
            0 if found[3] else int(found[5] or first) - first + 1,
        )

    def scalar(self, name: str, bits: int = 32) -> int | None:
        if (place := self.place(name)) is None:
            number = re.fullmatch(r"(?:lit(?:64)?\()?(-?(?:0x[\da-fA-F]+|\d+))\)?", name)
            return int(number[1], 0) & (1 << bits) - 1 if number else 0 if name in ("null", "off") else None
        words = [self.s.get(place[1] + n) for n in range(place[2])]
        return None if place[0] == "v" or None in words else sum(w << 32 * n for n, w in enumerate(words))

    def lanes(self, name: str, bits: int = 32) -> Lanes | None:
        place = self.place(name)
        if place is None or place[0] == "s":
            value = self.scalar(name, bits)
            return None if value is None else (value,) * self.width
        words = [self.v.get(place[1] + n) for n in range(place[2])]
        if None in words or not words:
            return None
        return (
            words[0]
            if len(words) == 1
            else tuple(
                None if None in w else sum(x << 32 * n for n, x in enumerate(w))
                for w in zip(*words, strict=False)
            )
        )

    def put(self, name: str, value: int | Lanes | None) -> None:
        if (place := self.place(name)) is None:
            return
        active = self.scalar(self.exec) if place[0] == "v" else 0
        for n in range(place[2] or 1):
            at = place[1] + n
            if place[0] == "s":
                self.s[at] = value >> 32 * n & M if isinstance(value, int) else None
            elif active is None or not place[2] or (value is None and active == (1 << self.width) - 1):
                self.v[at] = None
            else:
                old, new = self.v.get(at) or (None,) * self.width, value or (None,) * self.width
                self.v[at] = tuple(
                    (None if x is None else x >> 32 * n & M) if active >> lane & 1 else old[lane]
                    for lane, x in enumerate(new)
                )

    def mask(self, bits: Lanes | None) -> int | None:
        active = self.scalar(self.exec)
        on = [(lane, bit) for lane, bit in enumerate(bits or ()) if active and active >> lane & 1]
        return (
            None
            if bits is None or active is None or any(bit is None for _, bit in on)
            else sum((bit & 1) << lane for lane, bit in on)
        )

    def spread(self, name: str) -> Lanes | None:
        value = self.scalar(name, self.width)
        return None if value is None else tuple(value >> lane & 1 for lane in range(self.width))

    def vector(self, name: str, args: list[str], extra: str) -> list[tuple[str, int | Lanes | None]]:
        """The results of a VALU instruction, not yet written, since a dual pair reads first."""

        def each(function: Callable[..., int] | None, *sources: Lanes | None) -> Lanes | None:
            if function is None or None in sources:
                return None
            try:
                return tuple(None if None in xs else function(*xs) for xs in zip(*sources, strict=False))
            except (ArithmeticError, TypeError, ValueError):
                return None

        stem, bits = re.sub(r"_[biu](32|64)$", "", name[2:]), 64 if name.endswith("64") else 32
        carries = bool(re.match(r"(addc|subb|subbrev|div_scale|mad_[ui]64|\w+_co$)", stem)) or (
            stem in ("add", "sub", "subrev") and len(args) == 4
        )
        if name.startswith("v_cmp"):
            test, cmpx = re.fullmatch(r"v_cmpx?_(\w\w)_([iu])(32|64)", name), name.startswith("v_cmpx")
            read = (lambda x: signed(x, bits)) if test and test[2] == "i" else int
            compare = (
                (lambda a, b: int(TESTS[test[1]](read(a), read(b))))
                if test and test[1] in TESTS and not extra
                else None
            )
            result = self.mask(each(compare, *(self.lanes(a, bits) for a in args[-2:])))
            return [(a, result) for a in args[:-2] + [self.exec] * cmpx]
        if "swap" in name:
            return [(a, None) for a in args[:2]]
        if stem in ("readfirstlane", "readlane"):
            active, source = self.scalar(self.exec), self.lanes(args[1])
            lane = (
                self.scalar(args[2])
                if args[2:]
                else None
                if active is None
                else max(0, (active & -active).bit_length() - 1)
            )
            return [(args[0], None if source is None or lane is None else source[lane % self.width])]
        if stem == "writelane":
            at, lane = self.place(args[0])[1], self.scalar(args[2])
            old = self.v.get(at) or (None,) * self.width
            self.v[at] = None if lane is None else (*old[:lane], self.scalar(args[1]), *old[lane + 1 :])
            return []
        function = OPS.get(name) or OPS.get(name[2:]) or OPS.get(stem.removesuffix("_co"))
        sources = [self.lanes(a, bits) for a in args[1 + carries :]]
        if stem in ("bitop3", "bitop2") and (table := re.fullmatch(r"(?:bitop3:(\w+))?", extra)):
            function, extra = (lambda a, b, c=0: bitop(int(table[1] or "0", 0), a, b, c)), ""
        elif stem == "cndmask":
            choice, sources = (
                self.spread(args[3] if args[3:] else self.vcc),
                [s or (None,) * self.width for s in sources[:2]],
            )
            return [
                (
                    args[0],
                    None
                    if extra or choice is None
                    else tuple(pair[c] for c, pair in zip(choice, zip(*sources, strict=False), strict=False)),
                )
            ]
        elif stem in ("addc", "subb"):
            function, sources[2:] = (
                (lambda a, b, c: a + b + c if stem == "addc" else a - b - c),
                [self.spread(args[4])],
            )
        elif name.startswith("v_mbcnt"):
            shift = 32 * ("_hi_" in name)
            function, sources = (
                (lambda a, b, lane: (a << shift & (1 << lane) - 1).bit_count() + b),
                [*sources, tuple(range(self.width))],
            )
        result = each(None if extra else function, *sources)
        carry = (
            [(args[1], None if "64" in stem else self.mask(each(lambda x: x >> 32, result)))]
            if carries
            else []
        )
        return [(args[0], result), *carry] if args else []

    def salu(self, name: str, args: list[str]) -> None:
        stem, bits = re.sub(r"_[biu](32|64)$", "", name[2:]), 64 if name.endswith("64") else 32
        stem = stem.removesuffix("_co")
        values = [self.scalar(a, bits) for a in args]
        if test := re.fullmatch(r"s_cmp(k?)_(\w\w)_([iu])(32|64)", name):
            read = (lambda x, n: signed(x, n)) if test[3] == "i" else (lambda x, n: x & (1 << n) - 1)
            self.scc = (
                None
                if None in values
                else int(TESTS[test[2]](read(values[0], bits), read(values[1], 16 if test[1] else bits)))
            )
            return
        if name.startswith(("s_cmp", "s_bitcmp")):
            self.scc = (
                None
                if None in values or "bit" not in name
                else int(values[0] >> values[1] % bits & 1 == int(stem[-1]))
            )
            return
        function, sources, target = OPS.get(name) or OPS.get(name[2:]) or OPS.get(stem), values[1:], args[0]
        if stem in ("cselect", "cmov"):
            pair = values[1:] if stem == "cselect" else [values[1], values[0]]
            self.put(target, None if self.scc is None else pair[1 - self.scc])
            return
        if stem.endswith("_saveexec"):
            function, sources, target = OPS.get(stem[:-9]), [values[1], self.scalar(self.exec)], self.exec
            self.put(args[0], sources[1])
        elif stem in ("addk", "mulk"):
            function, sources = (lambda a, b: OPS[stem[:3]](a, signed(b, 16))), values
        elif stem in ("bitset0", "bitset1"):
            function, sources = (lambda a, b: a & ~(1 << b % bits) | int(stem[-1]) << b % bits), values
        elif stem in ("addc", "subb"):
            function, sources = (
                (lambda a, b, c: a + b + c if stem == "addc" else a - b - c),
                [*sources, self.scc],
            )
        try:
            result = None if function is None or None in sources else function(*sources)
        except (ArithmeticError, TypeError, ValueError):
            result = None
        self.put(target, result)
        if SETS_SCC.match(name) and not name.endswith(("f32", "f16")):
            if (
                result is None
                or stem.startswith(("min", "max", "addk"))
                or (stem in ("add", "sub") and name.endswith("i32"))
            ):
                self.scc = None
            else:
                self.scc = int(
                    result >> 32 != 0 if re.match(r"add|sub|lshl\d", stem) else result & (1 << bits) - 1 != 0
                )

    def span(self, addresses: Lanes | None, offsets: list[int], size: int) -> int | None:
        active = self.scalar(self.exec)
        used = {
            a
            for lane, a in enumerate(addresses or (None,) * self.width)
            if active is None or active >> lane & 1
        }
        if active is None or None in used:
            return None
        found = 0
        for start in {a + offset & M for a in used for offset in offsets}:
            found |= (1 << size) - 1 << start if start < 1 << 19 else 0
        return found

    def tile(self, args: list[str], padded: bool) -> int | None:
        """The LDS bytes of a tensor copy of one or two dimensions, which ignore the tensor's own size."""
        first, second = (self.place(a)[1] for a in args[:2])
        words = [self.s.get(n) for n in (first, first + 1, second, second + 3, second + 4)]
        if self.s.get(first) is not None and not self.s[first] & 3:
            return 0
        if None in words or args[2:] or words[0] >> 31 or words[2] >> 19 & 1:
            return None
        _, start, flags, columns, rows = words
        size = (columns >> 16) * max(1, rows & 0xFFFF) << (flags >> 16 & 3)
        run, gap = (
            (8 << (flags >> 22 & 7), 4 + 4 * (flags >> 25)) if padded and flags >> 20 & 1 else (size or 1, 0)
        )
        if start + size > 1 << 19:
            return None
        return sum(
            (1 << min(run, size - at)) - 1 << start + at + at // run * gap for at in range(0, size, run)
        )

    def memory(self, step: Step, args: list[str], extra: str) -> Touch:
        name, touch = step.mnemonic, Touch(step)
        modifiers = {key: int(n, 0) for key, n in re.findall(r"(offset\d?):(-?\w+)", extra)}
        offset, m0 = modifiers.get("offset", 0), self.scalar("m0")
        if (
            name.startswith("ds_")
            and not re.search("permute|swizzle|nop|gws|append|consume|barrier", name)
            and "gds" not in extra
        ):
            size = int(re.findall(r"_[buif](\d+)", name)[0]) // 8
            stride = size * (64 if re.search("st64|stride64", name) else 1)
            offsets = (
                [modifiers.get(f"offset{n}", 0) * stride for n in (0, 1)]
                if re.search("(read|write|xchg)2|2addr", name)
                else [offset]
            )
            if "addtid" in name:
                addresses = (
                    None if m0 is None else tuple((m0 & 0xFFFF) + 4 * lane for lane in range(self.width))
                )
            else:
                addresses = self.lanes(args[1 if step.loads else 0])
            found = self.span(addresses, offsets, size)
            touch.reads, touch.writes = (found, 0) if re.match("ds_(read|load)", name) else (0, found)
        elif name.startswith("tensor_"):
            found = self.tile(args, "load" in name)
            touch.reads, touch.writes = (0, found) if "load" in name else (found, 0)
        elif step.is_async and "_async_" in name:
            found = self.span(
                self.lanes(args[0 if "load" in name else 1]),
                [offset],
                int(re.findall(r"_b(\d+)", name)[0]) // 8,
            )
            touch.reads, touch.writes = (0, found) if "load" in name else (found, 0)
        elif step.is_async:
            size = 4 * int((re.findall(r"dwordx(\d)", name) or [1])[0])
            addresses = (
                None
                if m0 is None
                else tuple((m0 & 0x3FFFF) + (16 if size > 4 else 4) * lane for lane in range(self.width))
            )
            touch.writes = self.span(addresses, [offset], size)  # narrower copies fill a dword too
        elif name.startswith("s_load"):
            parts = [self.scalar(a) for a in args[1:]]
            first, count = self.place(args[0])[1:]
            for n in range(count):
                self.s[first + n] = (
                    None if None in parts else self.given.arguments.get(sum(parts) + offset - KERNARG + 4 * n)
                )
            return touch
        if step.loads:
            self.put(args[0], None)
        return touch

    def run(self, name: str) -> list[Touch]:
        steps, at, trace, visits, barriers = self.program.steps, self.program.labels[name], [], {}, 0
        unread: dict[str, Touch] = {}
        for _ in range(STEPS):
            if at >= len(steps) or barriers > BARRIERS:
                break
            step, at = steps[at], at + 1
            mnemonic = step.mnemonic
            if mnemonic.startswith(("s_endpgm", "s_swap", "s_call")) or mnemonic in JUMPS:
                break
            self.path += [] if "branch" in mnemonic else [step]
            for register in (
                registers(step.operands.partition(",")[2]) if step.writes else step.reads
            ) & unread.keys():
                unread.pop(register).used = True
            for register in step.writes | step.loads:
                unread.pop(register, None)
            if step.wait is not None or mnemonic.startswith("s_barrier"):
                trace.append(Touch(step))
                barriers += mnemonic in ("s_barrier", "s_barrier_wait")
            elif mnemonic.startswith(("s_branch", "s_cbranch")):
                kind, visits[at] = mnemonic.rpartition("_")[2], visits.get(at, 0) + 1
                value = (
                    1
                    if kind == "branch"
                    else self.scc
                    if "scc" in kind
                    else self.scalar(self.vcc if "vcc" in kind else self.exec)
                )
                self.sure = len(self.path) if value is None and self.sure is None else self.sure
                taken = (
                    random.Random(f"{self.seed}/{step.operands}/{visits[at]}").random() < 0.5
                    if value is None
                    else (bool(value) == (kind == "branch" or kind.endswith(("1", "nz"))))
                )
                at = self.program.labels[step.operands] if taken else at
            elif step.unit:
                trace.append(self.memory(step, *operands(step.operands)))
                unread |= dict.fromkeys(step.loads if step.unit == "lds" else (), trace[-1])
            elif mnemonic.startswith("v_"):
                halves = [half.strip().partition(" ") for half in f"{mnemonic} {step.operands}".split("::")]
                for target, value in [
                    r for half, _, rest in halves for r in self.vector(plain(half), *operands(rest))
                ]:
                    self.put(target, value)
            elif (
                step.writes or re.match(r"s_(bit)?cmp", mnemonic) or re.match(r"m0|exec|ttmp", step.operands)
            ):
                self.salu(plain(mnemonic), operands(step.operands)[0])
        return trace


def plain(mnemonic: str) -> str:
    mnemonic = re.sub(r"_e(32|64)$|(?<=^v)_dual", "", mnemonic)
    return re.sub("(?<=^._)(" + "|".join(RESPELT) + ")(?=_)", lambda found: RESPELT[found[1]], mnemonic)


def operands(text: str) -> tuple[list[str], str]:
    """The operands, and the modifiers after them."""
    args = [a.strip() for a in re.split(r",(?![^\[(]*[\])])", text)] if text else []
    last, _, extra = args[-1].partition(" ") if args else ("", "", "")
    return ([*args[:-1], last] if args else []), extra.strip()
