"""Barriers where no address decides, and LDS addresses beyond the descriptor's size."""

import pytest

import gcnasm_wait

STORES = {"select": ["default", "store-at-barrier"]}
STALE = "ds_write_b32 v0, v1\nds_read_b32 v2, v0\ns_waitcnt lgkmcnt({})\ns_barrier\nds_read_b32 v3, v4\n"


def codes(body, mcpu="gfx942", **options):
    return [each.code for each in gcnasm_wait.check(f"k:\n{body}s_endpgm\n", mcpu=mcpu, **options).findings]


def test_a_stale_count_is_warned_of_by_check_and_by_rebuild():
    assert codes(STALE.format(2)) == ["unchecked-lds-access"]
    assert codes(STALE.format(1)) == []
    (finding,) = gcnasm_wait.fix(f"k:\n{STALE.format(2)}s_endpgm\n", mcpu="gfx942", rebuild=True).findings
    assert finding.severity == "warning"
    assert "lgkmcnt(1)" in finding.notes[-1].message


def test_a_write_may_cross_a_barrier_that_no_read_follows():
    assert (
        codes("ds_write_b32 v0, v1\ns_barrier\ns_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v2, v3\n") == []
    )


@pytest.mark.parametrize(
    ("mcpu", "store", "barrier", "wait"),
    [
        ("gfx942:xnack-", "global_store_dword", "s_barrier", "s_waitcnt vmcnt(0)"),
        ("gfx1100", "global_store_b32", "s_barrier", "s_waitcnt_vscnt null, 0"),
        ("gfx1200", "global_store_b32", "s_barrier_signal -1\ns_barrier_wait -1", "s_wait_storecnt 0"),
    ],
)
def test_a_store_at_a_barrier_is_found_and_cured_only_on_request(mcpu, store, barrier, wait):
    body = f"{store} v0, v1, s[0:1]\n{barrier}\n"
    assert codes(body, mcpu) == codes(body, mcpu, select=["default"]) == []
    assert codes(body, mcpu, **STORES) == ["store-at-barrier"]
    fixed = gcnasm_wait.fix(f"k:\n{body}s_endpgm\n", mcpu=mcpu, **STORES)
    assert fixed.findings == []
    assert wait in fixed.text.replace("0x0", "0")


def test_loads_scratch_and_ignored_barriers_need_no_wait():
    assert (
        codes(
            "global_load_b32 v2, v0, s[0:1]\nscratch_store_b32 off, v1, s2\ns_barrier\n", "gfx1100", **STORES
        )
        == []
    )
    ignored = "global_store_b32 v0, v1, s[0:1]\ns_barrier ; gcnasm-wait: ignore[store-at-barrier]\n"
    assert codes(ignored, "gfx1100", **STORES) == codes(ignored, "gfx1100") == []


@pytest.mark.parametrize(("size", "expected"), [(0, []), (256, ["register-budget"]), (512, [])])
def test_lds_addresses_are_held_against_a_fixed_size(size, expected):
    text = (
        "k:\nv_lshlrev_b32 v1, 2, v0\nds_write_b32 v1, v0\ns_endpgm\n"
        f".amdhsa_kernel k\n.amdhsa_group_segment_fixed_size {size}\n.end_amdhsa_kernel\n"
    )
    result = gcnasm_wait.check(text, mcpu="gfx942", workgroup_size="128")
    assert [each.code for each in result.findings] == expected
