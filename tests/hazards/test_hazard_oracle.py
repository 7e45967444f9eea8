"""The rule tables against llc 22's own passes."""

import itertools
import re

import pytest
from hazard_cases import CURED, SGPR_READS, VALU_SLOTS, WAIT_STATES, times, with_gap
from hazard_oracle import llvm_adds
from hazard_support import options, program
from support import llvm_mc, needs

import gcnasm_wait
from gcnasm_wait.encodings.immediates import Depctr
from gcnasm_wait.encodings.mnemonics import Mnemonics
from gcnasm_wait.encodings.targets import parse_target

pytestmark = needs("llc", "llvm-mc")


def by_target(cases):
    targets = sorted({case.target for case in cases if case.llvm})
    return [pytest.param(t, [c for c in cases if c.llvm and c.target == t], id=t) for t in targets]


@pytest.mark.parametrize(("target", "cases"), by_target(WAIT_STATES + VALU_SLOTS))
def test_counts_are_llvms(target, cases):
    theirs = llvm_adds([with_gap(case, "") for case in cases], target)
    for case, adds in zip(cases, theirs, strict=True):
        assert adds == ((0, case.needed, []) if case in VALU_SLOTS else (case.needed, 0, [])), case


def as_llvm_has_it(cure, target):
    name, _, operands = cure.partition(" ")
    if name == "s_nop":
        return int(operands) + 1, 0, []
    if "depctr" in cure:
        return (
            0,
            0,
            [f"S_WAITCNT_DEPCTR {Depctr(parse_target(target.partition('/')[0])).parse(operands, int)}"],
        )
    return 0, 0, [{"s_mov_b32": "S_MOV_B32 0", "v_mov_b32": "V_MOV_B32_e32"}.get(name, name.upper())]


@pytest.mark.parametrize(("target", "cases"), by_target(CURED))
def test_cures_and_what_ends_a_hazard_are_llvms(target, cases):
    trials = [(case, gap) for case in cases for gap in ("", *case.unsafe, *case.safe)]
    theirs = llvm_adds([with_gap(*trial) for trial in trials], target)
    for (case, gap), adds in zip(trials, theirs, strict=True):
        assert adds == ((0, 0, []) if gap in case.safe else as_llvm_has_it(case.cure, target)), (case, gap)


@pytest.mark.parametrize(("target", "cases"), by_target(SGPR_READS))
def test_sgpr_waits_are_llvms(target, cases):
    trials = [(case, gap) for case in cases for gap in ("", *case.unsafe, *case.safe)]
    # To this pass a function without IR is callable, so it is first made to forget its caller's reads.
    programs = [f"{times(8, 'ds_nop')}; {with_gap(*trial)}" for trial in trials]
    for (case, gap), adds in zip(
        trials, llvm_adds(programs, target, "amdgpu-wait-sgpr-hazards"), strict=True
    ):
        assert adds == ((0, 0, []) if gap in case.safe else as_llvm_has_it(case.cure, target)), (case, gap)


def we_add(programs, target, strict=False):
    text = "".join(program(code, f"f{number}") for number, code in enumerate(programs))
    result = gcnasm_wait.fix(text, **options(target, strict))
    assert result.ok, result.findings[:1]
    return [
        (sum(int(n) + 1 for n in re.findall(r"s_nop (\d+)", body)), body.count("v_nop"), [])
        for body in re.split(r"(?m)^f\d+:", result.text)[1:]
    ]


def registers(file, first, count):
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


class Matrix:
    """One matrix instruction, by the sizes of its operands."""

    def __init__(self, name, sizes, modifiers, file):
        self.name, self.modifiers, self.file = name, modifiers, file
        self.d, self.a, self.b = sizes

    def text(self, d=0, c=32, a="v100"):
        operands = [
            registers(self.file, d, self.d),
            registers(a[0], int(a[1:]), self.a),
            registers("v", 120, self.b),
        ]
        index = "v[140:141]" if re.match("v_swmmac.*x128", self.name) else "v140"
        operands.append(index if re.search("smfmac|swmmac", self.name) else registers(self.file, c, self.d))
        operands += ["v142", "v144"] if "_scale_" in self.name else []
        return f"{self.name} {', '.join(operands)} {self.modifiers}".strip()


def shapes(mcpu, pattern, file, formats):
    """Every form that the assembler takes, found by offering it all operand sizes."""
    sizes = [
        s
        for s in itertools.product((2, 4, 8, 16, 32), *[(1, 2, 4, 6, 8, 12, 16)] * 2)
        if s[1] <= 2 * s[2] <= 4 * s[1]
    ]
    offered = [
        Matrix(name, size, modifiers, file)
        for name in Mnemonics(parse_target(mcpu)).names()
        if re.fullmatch(pattern, name)
        for modifiers in (formats if name.endswith("f8f6f4") else [""])
        for size in sizes
    ]
    errors = llvm_mc("".join(f"{form.text()}\n" for form in offered), mcpu).stderr.decode()
    refused = {int(line) for line in re.findall(r"<stdin>:(\d+):", errors)}
    taken = [form for line, form in enumerate(offered, 1) if line not in refused]
    assert {form.name for form in taken} == {form.name for form in offered}
    return taken


def assert_same(programs, target, ours):
    differing = [
        each for each in zip(programs, ours, llvm_adds(programs, target), strict=True) if each[1] != each[2]
    ]
    assert not differing, (len(differing), differing[:: len(differing) // 5 + 1])


@pytest.mark.parametrize("mcpu", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_every_mfma_shape(mcpu):
    forms = shapes(mcpu, r"v_(mfma_(?!ld_)|smfmac_).*", "a", ["", "cbsz:2 blgp:4", "cbsz:4 blgp:1"])
    second = [
        f for f in forms if re.search(r"_(32x32x2_?f32|16x16x16_?f16|f64_4x4x4f64|16x16x4f64)$", f.name)
    ]
    plain = ["v_accvgpr_read_b32 v0, a1", "v_accvgpr_write_b32 a1, 0", "v_accvgpr_write_b32 a33, 0"]
    if mcpu != "gfx908":
        plain += ["ds_write_b32 v0, a1", "ds_read_b32 a1, v0", "ds_read_b32 a33, v0"]
    programs = []
    for form in forms:
        consumers = [*plain, form.text(64, 0), form.text(64, 96, a="a0")]
        programs += [f"{form.text()}; {consumer}" for consumer in consumers]
        programs += [f"{form.text(2, 2)}; {other.text(64, 0)}" for other in second]
    ours = we_add(programs, mcpu)
    assert len(forms) >= 20 and len(set(map(str, ours))) >= 10
    assert_same(programs, mcpu, ours)


def test_every_wmma_shape():
    formats = [
        f"matrix_a_fmt:MATRIX_FMT_{a} matrix_b_fmt:MATRIX_FMT_{b}"
        for a, b in [("FP6", "FP4"), ("FP4", "FP4"), ("FP4", "BF8")]
    ]
    forms = shapes("gfx1250", r"v_(wmma_(?!ld_|scale16|bf16f32)|swmmac_).*", "v", ["", *formats])
    programs = [
        f"{form.text()}; {consumer}"
        for form in forms
        for consumer in (
            "v_mov_b32 v200, v1",
            "v_mov_b32 v100, 0",
            "v_mov_b32 v33, 0",
            form.text(64, 64, a="v0"),
        )
    ]
    # --strict takes the greater of LLVM 22 and 24, which on gfx1250 is always that of 22.
    assert_same(programs, "gfx1250", we_add(programs, "gfx1250", strict=True))
