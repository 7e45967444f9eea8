"""Random programs that have ALU hazards as well as missing and spare waits, for every family."""

from core_programs import Writer, as_text
from core_simulator import Machine

GENERATIONS = {
    "gfx600": 6,
    "gfx700": 7,
    "gfx803": 8,
    **dict.fromkeys(["gfx900", "gfx908", "gfx90a", "gfx942", "gfx950"], 9),
    "gfx1010": 10,
    "gfx1030": 10,
    "gfx1100": 11,
    "gfx1150": 11,
    "gfx1200": 12,
    "gfx1250": 12.5,
}
MODES = {
    **dict.fromkeys(["prune", "rebuild", "strict"], (True, 0.4)),
    **dict.fromkeys(["force_zero", "expand", "annotate"], (True, 0.2)),
    "macros": ("strongest", 0.2),
    "lds_dma": ("wait", 0.2),
}


def hazardous(mcpu):
    """Lines that are the producer or the consumer of some hazard rule, and cures that may be spare."""
    generation = GENERATIONS[mcpu]
    mask, vcc = ("s8", "vcc_lo") if generation >= 10 else ("s[8:9]", "vcc")
    lines = [
        *("v_rcp_f32 {d}, {a}", "v_add_f32 {d}, {s}, {a}", "v_readfirstlane_b32 {s}, {a}"),
        *(f"v_cmp_lt_f32_e64 {mask}, {{a}}, {{b}}", f"v_cndmask_b32_e64 {{d}}, {{a}}, {{b}}, {mask}"),
        *(f"v_cmp_lt_f32 {vcc}, {{a}}, {{b}}", "v_div_fmas_f32 {d}, {a}, {b}, {b}", "s_add_u32 {s}, {s}, 1"),
        *("v_readlane_b32 s20, {a}, {s}", "s_mov_b32 m0, {s}", "s_nop 0", "s_nop 1", "v_nop"),
        *("s_setreg_b32 hwreg(HW_REG_MODE, 0, 1), s2", "s_getreg_b32 {s}, hwreg(HW_REG_MODE)"),
    ]
    if generation >= 8:
        lines.append("v_mov_b32_dpp {d}, {a} quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf")
    if mcpu in ("gfx908", "gfx90a", "gfx942", "gfx950"):
        name = "v_mfma_f32_4x4x1f32" if mcpu in ("gfx908", "gfx90a") else "v_mfma_f32_4x4x1_16b_f32"
        lines += [f"{name} a[0:3], {{a}}, {{b}}, a[0:3]", "v_accvgpr_read_b32 {d}, a0"]
    if generation >= 10:
        wait = "s_wait_alu" if generation >= 12 else "s_waitcnt_depctr"
        lines += ["v_cmpx_lt_f32 {a}, {b}", "v_permlane16_b32 {d}, {a}, s2, s3"]
        lines += [f"{wait} 0xffe3", f"{wait} 0xfffe"]
    if generation >= 11:
        lines.append("s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)")
    return lines


class HazardWriter(Writer):
    def __init__(self, random, mcpu):
        super().__init__(random, Machine(mcpu, GENERATIONS[mcpu]))
        if mcpu in ("gfx90a", "gfx942", "gfx950"):
            self.templates = [
                t for t in self.templates if not t.startswith(("exp", "image")) and "gds" not in t
            ]
        lines = hazardous(mcpu)
        first = random.randrange(len(lines))  # neighbours in the list make hazards together
        self.templates += ((lines * 2)[first : first + 3] + random.sample(lines, 3)) * random.choice(
            [1, 3, 9]
        )
        self.templates += lines[:1]
        self.registers = self.registers[:3]
        self.waiting = random.choice([0.1, 0.3, 0.5])
        self.bursts = [count for count in self.bursts if count < 20]

    def wait(self):
        return [line + " ; gcnasm-wait: keep" * (self.random.random() < 0.1) for line in super().wait()]


def case(random, mcpu=None):
    """A processor, a program, and some flags for `fix`."""
    mcpu = mcpu or random.choice(list(GENERATIONS))
    writer = HazardWriter(random, mcpu)
    macro, calls = [], []
    if random.random() < 0.3:
        macro, calls = [".macro m", *writer.lines(4), ".endm"], ["m"]
    call, jump = ("s_call_i64", "s_set_pc_i64") if mcpu == "gfx1250" else ("s_call_b64", "s_setpc_b64")
    # A kernel, one that looks like a function, a callable function, and a shader that has an epilog.
    typed = [".type k,@function"]
    kinds = [
        ([], ["s_endpgm"]),
        (typed, ["s_endpgm"]),
        (typed, [f"{jump} s[30:31]"]),
        ([], ["v_mov_b32 v0, 0"]),
    ]
    head, tail = random.choice(kinds)
    if tail != ["v_mov_b32 v0, 0"] and GENERATIONS[mcpu] >= 9 and random.random() < 0.2:
        tail = [f"{call} s[14:15], sub", *tail, "sub:", *writer.lines(4), f"{jump} s[14:15]"]
        calls = [*calls, tail[0]]
    body = writer.graph(".L", random.randint(1, 5), calls)
    flags = {name: value for name, (value, chance) in MODES.items() if random.random() < chance}
    return mcpu, as_text([*macro, *head, "k:", *body, *tail]), flags
