"""Which registers `movrel` and `s_set_gpr_idx_on` can reach."""

import random

import pytest

import gcnasm_wait

DESCRIPTOR = ".rodata\n.amdhsa_kernel k\n.end_amdhsa_kernel\n"
METADATA = ".amdgpu_metadata\namdhsa.kernels:\n  - .name: k\n    {}\n.end_amdgpu_metadata\n"
WAVE = "v_and_b32 v0, 0x3ff, v0; v_lshrrev_b32 v3, 6, v0"


def is_reached(code, index, mcpu="gfx803", tail=""):
    """Whether the instruction that names v10 may read v(10 + index), which is loaded at `LOAD`."""
    text = code.replace("READ", "LOAD; v_movrels_b32 v1, v10").replace("; ", "\n")
    text = text.replace("LOAD", f"buffer_load_dword v{10 + index}, off, s[40:43], 0")
    result = gcnasm_wait.check(f"k:\n{text}\ns_endpgm\n{tail}", mcpu=mcpu)
    assert result.analysed
    return any(each.code == "missing-wait" for each in result.findings)


def reach(code, among=range(18), **keywords):
    return [index for index in among if is_reached(code, index, **keywords)]


def indexed(operand, slots="gpr_idx(SRC0)"):
    return f"LOAD; s_set_gpr_idx_on {operand}, {slots}; v_mov_b32 v1, v10; s_set_gpr_idx_off"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("s_mov_b32 m0, 3; READ", [3]),
        ("s_and_b32 m0, s0, 12; READ", [0, 4, 8, 12]),
        ("s_bfe_u32 m0, s0, 0x20008; READ", range(4)),
        ("s_and_b32 s1, s0, 3; " + "v_nop; " * 250 + "s_add_u32 m0, s1, 2; READ", range(2, 6)),
        ("s_mov_b32 m0, 1; s_cbranch_vccz a; s_mov_b32 m0, 5; a:; READ", [1, 5]),
        ("s_mov_b32 m0, 1; s_cbranch_vccz a; s_mov_b32 m0, s0; a:; READ", range(18)),
        ("s_mov_b32 m0, s0; s_cmp_lt_u32 s0, 4; s_cbranch_scc0 a; READ; a:", range(4)),
        ("s_mov_b32 m0, s0; s_cmp_lt_i32 s0, 4; s_cbranch_scc0 a; READ; a:", range(18)),
        ("s_mov_b32 m0, 0; a:; READ; s_add_u32 m0, m0, 1; s_cmp_lg_u32 m0, 6; s_cbranch_scc1 a", range(6)),
        ("s_mov_b32 m0, 0; a:; READ; s_add_u32 m0, m0, 1; s_cmp_lg_u32 m0, s0; s_cbranch_scc1 a", range(18)),
        (
            "s_mov_b32 m0, 0; s_mov_b32 s0, 3; a:; READ; s_add_u32 m0, m0, 4; s_sub_u32 s0, s0, 1; "
            "s_cmp_lg_u32 s0, 0; s_cbranch_scc1 a",
            [0, 4, 8],
        ),
        ("s_mov_b32 m0, 2; s_movreld_b32 s4, s0; READ", [2]),
        ("s_mov_b32 m0, 2; s_swappc_b64 s[30:31], s[4:5]; READ", range(18)),
        ("// gcnasm-wait: assume s0 <u 4; s_mov_b32 m0, s0; READ", range(4)),
        ("s_mov_b32 m0, s0; // gcnasm-wait: assume m0 <u 4; a:; READ; s_cbranch_vccz a", range(4)),
        ("s_mov_b32 m0, 5; // gcnasm-wait: assume m0 <u 4; READ", [5]),
        (indexed(3), [3]),
        (indexed(0x103), [3]),
        (indexed(3, "gpr_idx(DST)"), [0]),
        (indexed(3).replace("v_mov", "s_set_gpr_idx_idx 5; v_mov"), [5]),
        (
            indexed(3)
            .replace("s_set_gpr_idx_on", "s_cbranch_vccz a; s_set_gpr_idx_on")
            .replace("v_mov", "a:; v_mov"),
            range(18),
        ),
        ("s_mov_b32 m0, 3; LOAD; s_set_gpr_idx_mode gpr_idx(SRC0); v_mov_b32 v1, v10", [0, 3]),
        (indexed(3).replace("v_mov", "s_mov_b32 m0, 5; v_mov"), [0, 5]),
        (f"{WAVE}; v_readfirstlane_b32 s7, v3; {indexed('s7')}", range(16)),
        ("v_bfe_u32 v3, v0, 6, 2; v_readfirstlane_b32 m0, v3; READ", range(4)),
        # The lane that is read may have been off when v3 was written.
        (f"s_mov_b64 exec, s[0:1]; {WAVE}; v_readfirstlane_b32 m0, v3; READ", range(18)),
        (f"{WAVE}; s_not_b64 exec, exec; v_readfirstlane_b32 m0, v3; READ", range(18)),
        ("v_mov_b32 v3, 1; v_mov_b32 v3, v3 row_shr:1; v_readfirstlane_b32 m0, v3; READ", range(18)),
    ],
    ids=lambda value: value[:60] if isinstance(value, str) else "",
)
def test_reach(code, expected):
    among = sorted(
        {0, 1, 17, *[n + step for n in (expected[0], expected[-1]) for step in (-1, 0, 1)]} & {*range(18)}
    )
    assert reach(code, among) == [index for index in among if index in expected]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942"])
@pytest.mark.parametrize("size", [".max_flat_workgroup_size: 256", ".reqd_workgroup_size: [256, 2, 1]"])
def test_the_workgroup_bounds_the_number_of_the_wave(mcpu, size):
    code = f"{WAVE}; v_readfirstlane_b32 s7, v3; s_mul_i32 s7, s7, 4; {indexed('s7')}"
    assert reach(code, (0, 1, 12, 16), mcpu=mcpu, tail=DESCRIPTOR + METADATA.format(size)) == [0, 12]


def test_a_comment_gives_the_size_of_the_workgroup():
    code = f"// gcnasm-wait: workgroup-size 128; {WAVE}; v_readfirstlane_b32 m0, v3; READ"
    assert reach(code, range(4)) == [0, 1]


def test_every_index_of_a_real_run_is_reached():
    steps = {
        "s_add_u32": lambda a, b: a + b,
        "s_sub_u32": lambda a, b: a - b,
        "s_and_b32": lambda a, b: a & b,
        "s_xor_b32": lambda a, b: a ^ b,
        "s_min_u32": min,
        "s_lshr_b32": lambda a, b: a >> (b & 31),
    }
    rng, seen = random.Random(15), 0
    for _ in range(60):
        rows = [
            (rng.choice([*steps]), rng.randrange(2), rng.randrange(2), rng.randrange(8), rng.randrange(-9, 6))
            for _ in range(5)
        ]
        values, at, lines = [rng.choice([0, 2, 7, 0xFFFFFFFF]) for _ in range(2)], 0, []
        for number, (name, result, source, constant, label) in enumerate(rows):
            lines += [f"l{number}:", f"{name} s{result}, s{source}, {constant}"]
            lines += [f"s_cmp_lt_u32 s{result}, {constant + 2}", f"s_cbranch_scc1 l{label}"] * (label >= 0)
        for _ in range(50):
            if at < 5:
                name, result, source, constant, label = rows[at]
                values[result] = steps[name](values[source], constant) & 0xFFFFFFFF
                at = label if label >= 0 and values[result] < constant + 2 else at + 1
        if at == 5 and values[0] < 200:
            seen += 1
            assert is_reached("; ".join([*lines, "l5:", "s_mov_b32 m0, s0", "READ"]), values[0]), lines
    assert seen > 15
