"""The bytes that each form of access touches. Expected values are model-labelled, from AMD's guides."""

import pytest
from lds_support import judged, kernel

from gcnasm_wait.lds.handovers import phase_map

#: Two lanes, whose v1 is 1000 and 1100.
START = "s_mov_b32 m0, 0x200|v_mul_u32_u24 v1, 0x64, v0|s_movk_i32 s9, 1000|{add}"
ADD = {"gfx803": "v_add_u32 v1, vcc, s9, v1"}


def touched(code, mcpu):
    start = START.format(add=ADD.get(mcpu, "v_add_u32 v1, s9, v1"))
    function, verdict = judged(kernel(f"{start}|{code}|s_mov_b32 m0, -1|ds_write_b32 v0, v0", 2), mcpu)
    uses = [
        use for _, each in phase_map(verdict.graph) for use in each if use.position < len(function.code) - 2
    ]
    assert all(use.is_sure for use in uses)
    return [(use.role.name, *[(run.start, len(run)) for run in use.addresses]) for use in uses]


def tensor(second, *, name="tensor_load_to_lds", tile=(8, 2)):
    words = {12: 1, 13: 64, 14: 0, 15: 0, 16: second, 17: 0, 18: 0, 19: tile[0] << 16, 20: tile[1]}
    return "|".join(f"s_mov_b32 s{n}, {v}" for n, v in words.items()) + f"|{name} s[12:15], s[16:23]"


@pytest.mark.parametrize(
    ("mcpu", "code", "expected"),
    [
        ("gfx942", "ds_read_u8 v3, v1 offset:3", ("READ", (1003, 1), (1103, 1))),
        ("gfx942", "ds_write_b16_d16_hi v1, v3", ("WRITE", (1000, 2), (1100, 2))),
        ("gfx942", "ds_read_b96 v[4:6], v1", ("READ", (1000, 12), (1100, 12))),
        ("gfx942", "ds_read2_b64 v[4:7], v1 offset0:2 offset1:1", ("READ", (1008, 16), (1108, 16))),
        (
            "gfx942",
            "ds_write2st64_b32 v1, v3, v3 offset1:2",
            ("WRITE", (1000, 4), (1100, 4), (1512, 4), (1612, 4)),
        ),
        ("gfx942", "ds_add_rtn_u64 v[4:5], v1, v[4:5]", ("ATOMIC", (1000, 8), (1100, 8))),
        ("gfx942", "ds_pk_add_f16 v1, v3", ("ATOMIC", (1000, 4), (1100, 4))),
        ("gfx942", "ds_write_addtid_b32 v3 offset:8", ("WRITE", (520, 8))),
        ("gfx942", "v_sub_u32 v1, 0, v1|ds_read_b32 v3, v1 offset:1040", ("READ", (40, 4))),
        ("gfx942", "s_mov_b64 exec, 2|ds_read_b32 v3, v1", ("READ", (1100, 4))),
        ("gfx942", "buffer_load_ubyte v0, s[4:7], 0 offen offset:4 lds", ("WRITE", (516, 8))),
        ("gfx950", "global_load_lds_dwordx3 v0, s[4:5] offset:-16", ("WRITE", (496, 12), (512, 12))),
        ("gfx950", "ds_read_b64_tr_b16 v[4:5], v1", ("READ", (1000, 8), (1100, 8))),
        ("gfx803", "s_movk_i32 m0, 1050|ds_read_b32 v3, v1", ("READ", (1000, 4))),
        ("gfx1100", "ds_store_2addr_b32 v1, v3, v3 offset1:1", ("WRITE", (1000, 8), (1100, 8))),
        ("gfx1100", "ds_storexchg_rtn_b32 v3, v1, v3", ("ATOMIC", (1000, 4), (1100, 4))),
        ("gfx1250", "ds_load_tr16_b128 v[4:7], v1", ("READ", (1000, 16), (1100, 16))),
        ("gfx1250", "global_load_async_to_lds_b64 v1, v0, s[4:5] offset:8", ("WRITE", (1008, 8), (1108, 8))),
        ("gfx1250", "global_store_async_from_lds_b8 v0, v1, s[4:5]", ("READ", (1000, 1), (1100, 1))),
        ("gfx1250", tensor(1 << 16), ("WRITE", (64, 32))),
        ("gfx1250", tensor(1 << 16 | 1 << 20 | 1 << 22), ("WRITE", (64, 16), (84, 16))),
        ("gfx1250", tensor(1 << 16 | 1 << 20, name="tensor_store_from_lds"), ("READ", (64, 32))),
    ],
)
def test_bytes(mcpu, code, expected):
    assert touched(code, mcpu) == [expected]


@pytest.mark.parametrize(
    ("mcpu", "code", "addresses"),
    [
        ("gfx942", "v_lshlrev_b16 v1, 6, v1", (4864, 64000)),
        ("gfx942", "v_add_u32_sdwa v1, v1, v0 dst_sel:DWORD src0_sel:BYTE_1 src1_sel:DWORD", (3, 5)),
        ("gfx942", "v_cmp_eq_u32 vcc, 1, v0|v_cndmask_b32 v1, 8, v1, vcc", (8, 1100)),
        ("gfx942", "v_readlane_b32 s4, v1, 1|v_writelane_b32 v1, 4, 1|v_add_u32 v1, s4, v1", (1104, 2100)),
        ("gfx942", "v_mbcnt_lo_u32_b32 v1, -1, 7", (7, 8)),
        (
            "gfx942",
            "v_cmp_eq_u32 vcc, 1, v0|s_and_saveexec_b64 s[4:5], vcc|"
            "v_mov_b32 v1, 0|s_or_b64 exec, exec, s[4:5]",
            (0, 1000),
        ),
        (
            "gfx1100",
            "v_dual_mov_b32 v1, v0 :: v_dual_add_nc_u32 v2, 2, v1|v_add_u32 v1, v1, v2",
            (1002, 1103),
        ),
        ("gfx1100", "v_add_nc_u16 v1.h, v1.l, 1|v_lshrrev_b32 v1, 16, v1", (1001, 1101)),
    ],
)
def test_addresses(mcpu, code, addresses):
    [(_, *found)] = touched(f"{code}|ds_read_u8 v3, v1", mcpu)
    assert tuple(start + n for start, length in found for n in range(length)) == addresses


def test_permutes_touch_nothing():
    assert judged(kernel("ds_bpermute_b32 v1, v0, v0|ds_swizzle_b32 v1, v0"))[1] is None
