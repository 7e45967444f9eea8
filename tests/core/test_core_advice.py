"""Register clashes, and options that would clear a finding. The expected values are model-labelled."""

import pytest
from core_support import report

from gcnasm_wait import fix


def kernel(lines):
    return "k:\n" + lines.replace(" | ", "\n") + "\ns_endpgm\n"


def said(mcpu, lines, **options):
    return "\n".join(report(mcpu, kernel(lines), **options))


@pytest.mark.parametrize("mode", [{}, {"rebuild": True}, {"force_zero": True}, {"annotate": True}])
@pytest.mark.parametrize(
    "lines",
    [
        "v_lshlrev_b32 v2, 3, v0 | ds_read_b64 v[2:3], v2 | ds_read_b64 v[4:5], v2 offset:512",
        "v_lshlrev_b32 v2, 3, v0 | ds_read_b64 v[2:3], v6 | ds_write_b32 v2, v7",
        "global_load_dwordx4 v[0:3], v[0:1], off | global_load_dword v4, v[0:1], off offset:16",
        "buffer_load_dword v1, v1, s[0:3], 0 offen | buffer_store_dword v2, v1, s[0:3], 0 offen",
        "s_load_dwordx4 s[0:3], s[0:1], 0 | s_load_dword s4, s[0:1], 16",
        "L: ds_read_b32 v4, v2 | ds_read_b64 v[2:3], v6 | s_cbranch_scc1 L",
        "A: ds_read_b32 v4, v2 | B: s_cbranch_scc0 A | ds_read_b64 v[2:3], v6 | s_cbranch_scc1 B",
        ".macro m d | ds_read_b32 \\d, v2 | .endm | m v2 | m v3",
        "ds_read_b32 v2, v2 | s_cbranch_scc1 L | s_waitcnt 0 | v_mov_b32 v9, v2 | ds_read_b32 v2, v5"
        " | s_endpgm | L: ds_read_b32 v4, v2 offset:4",
    ],
)
def test_load_over_an_address_may_be_a_clash(lines, mode):
    assert "may be a register clash" in said("gfx950", lines)
    fixed = fix(kernel(lines), mcpu="gfx950", **mode)
    assert (fixed.ok, fixed.changed, [each.code for each in fixed.findings]) == (
        True,
        True,
        ["register-clash"],
    )
    assert fix(kernel(lines), mcpu="gfx950", ignore=["register-clash"], **mode).findings == []


@pytest.mark.parametrize(
    "lines",
    [
        "s_load_dwordx2 s[0:1], s[0:1], 0 | global_load_dword v1, v0, s[0:1]",
        "ds_read_b32 v2, v2 | ds_write_b32 v0, v2",
        "global_load_dword v2, v[2:3], off | global_store_dword v[0:1], v2, off",
        "ds_read_b32 v2, v2 | ds_swizzle_b32 v3, v2 offset:1",
    ],
)
def test_loaded_data_or_argument_is_no_clash(lines):
    assert "missing-wait" in said("gfx950", lines)
    assert "clash" not in said("gfx950", lines)
    assert fix(kernel(lines), mcpu="gfx950").findings == []


def test_plain_pointer_chasing_is_repaired_in_silence():
    lines = "global_load_dwordx2 v[0:1], v0, s[0:1] | global_load_dword v0, v[0:1], off"
    fixed = fix(kernel(lines), mcpu="gfx950")
    assert (fixed.changed, fixed.findings) == (True, [])


FLAT = "flat_load_dword v1, v[2:3]"
LOADS = "global_load_dword v1, v[2:3], off | global_load_dword v2, v[4:5], off"
HELD = "global_store_b32 v0, v1, s[0:1] | v_mov_b32 v1, 0"


@pytest.mark.parametrize(
    ("mcpu", "lines", "option", "clears"),
    [
        ("gfx950", f"{FLAT} | s_waitcnt vmcnt(0) | v_mov_b32 v4, v1", "--flat global", True),
        ("gfx1100", f"{FLAT} | s_waitcnt vmcnt(0) | v_mov_b32 v4, v1", "--flat global", True),
        ("gfx950", f"{FLAT} | s_waitcnt lgkmcnt(0) | v_mov_b32 v4, v1", "--flat global", False),
        ("gfx950", f"{FLAT} | v_mov_b32 v4, v1", "--flat global", False),
        ("gfx942", LOADS, "gfx942:xnack-", True),
        ("gfx1250", HELD, "gfx1250:xnack-", True),
        ("gfx942", "v_mov_b32 v1, v0 | v_mov_b32_dpp v2, v1 row_shr:1", "xnack-", False),
    ],
)
def test_finding_names_the_option_that_clears_it(mcpu, lines, option, clears):
    assert "error" in said(mcpu, lines)
    assert (option in said(mcpu, lines)) == clears
    if clears:
        assert (said(mcpu, lines, flat="global") if "flat" in option else said(option, lines)) == ""
