"""Stages of async marks, and the barriers that hand copies over. The expected values are model-labelled."""

import pytest
from core_support import repairs, report

from gcnasm_wait import check

COPY = "  buffer_load_dword v0, s[4:7], 0 offen lds"
READ = "  ds_read_b32 v2, v1"
TENSOR = "  tensor_load_to_lds s[0:3], s[4:11]"
STAGES = {
    "TENSOR": (TENSOR, "s_wait_tensorcnt"),
    "GLOBAL_LOAD_ASYNC_TO_LDS": ("  global_load_async_to_lds_b32 v1, v0, s[2:3]", "s_wait_asynccnt"),
    "GLOBAL_LOAD_ASYNC_TO_LDS_MCAST": ("  cluster_load_async_to_lds_b32 v1, v0, s[2:3]", "s_wait_asynccnt"),
    "GLOBAL_STORE_ASYNC_FROM_LDS": ("  global_store_async_from_lds_b32 v0, v1, s[2:3]", "s_wait_asynccnt"),
}
LOAD, CLUSTER = STAGES["GLOBAL_LOAD_ASYNC_TO_LDS"][0], STAGES["GLOBAL_LOAD_ASYNC_TO_LDS_MCAST"][0]
SIGNAL, WAIT, BARRIER = "  s_barrier_signal -1", "  s_barrier_wait -1", "  s_barrier"


def kernel(*lines):
    return "\n".join(["k:", *lines, "  s_endpgm\n"])


def mark(stages):
    return f"  ; asyncmark(stages={stages})"


def wait(count, stages):
    return f"  ; wait_asyncmark({count}, stages={stages})"


def codes(mcpu, *lines, **flags):
    return {finding.code for finding in check(kernel(*lines), mcpu=mcpu, **flags).findings}


@pytest.mark.parametrize("own", STAGES)
@pytest.mark.parametrize("named", [*STAGES, "BUFFER_GLOBAL_LOAD", "RESERVED_4", "RESERVED_10", "all"])
def test_a_mark_and_a_wait_reach_only_the_stages_that_they_name(own, named):
    copy, cure = STAGES[own]
    added = [f"+ {cure} 0x0"] * (named in (own, "all"))
    repairs("gfx1250", kernel(copy, mark(named), wait(0, "all"), *added, "  v_mov_b32 v9, 0"))
    repairs("gfx1250", kernel(copy, mark("all"), wait(0, named), *added, "  v_mov_b32 v9, 0"))


def test_marks_of_another_stage_do_not_age_a_copy():
    own = "BUFFER_GLOBAL_LOAD"
    repairs("gfx950", kernel(COPY, mark(own), mark("TENSOR"), mark("TENSOR"), wait(1, "all"), READ))
    both = f"TENSOR|{own}"
    repairs("gfx950", kernel(COPY, mark(own), COPY, mark(both), wait(1, own), "+ s_waitcnt vmcnt(1)", READ))


def test_stages_that_share_a_counter_still_count_each_other():
    lines = LOAD, mark("all"), CLUSTER, CLUSTER, mark("GLOBAL_LOAD_ASYNC_TO_LDS_MCAST")
    awaited = wait(0, "GLOBAL_LOAD_ASYNC_TO_LDS")
    repairs("gfx1250", kernel(*lines, awaited, "+ s_wait_asynccnt 0x2", "  ds_load_b32 v2, v1"))


def test_a_wait_for_another_stage_leaves_the_warning():
    assert codes("gfx950", COPY, mark("all"), wait(0, "TENSOR"), READ) == {"unchecked-lds-copy"}


@pytest.mark.parametrize(
    "lines",
    [
        (COPY, "+ s_waitcnt vmcnt(0)", BARRIER, READ),
        (COPY, "+ s_waitcnt vmcnt(0)", BARRIER, "  s_waitcnt vmcnt(0)", READ),
        (COPY, "+ s_waitcnt vmcnt(0)", BARRIER, "  ds_write_b32 v1, v2"),
        (COPY, BARRIER, "+ s_waitcnt vmcnt(0)", BARRIER, READ),
        (COPY, BARRIER, "  ds_swizzle_b32 v2, v1 offset:0"),
        (BARRIER, COPY, "+ s_waitcnt vmcnt(0)", READ),
        (COPY, "  global_load_dword v4, v1, s[0:1]", "+ s_waitcnt vmcnt(1)", BARRIER, READ),
        (".L:", "+ s_waitcnt vmcnt(0)", BARRIER, READ, COPY, "  s_cbranch_scc1 .L"),
        (".L:", READ, COPY, "+ s_waitcnt vmcnt(0)", BARRIER, "  s_cbranch_scc1 .L"),
        (COPY, "+ s_waitcnt vmcnt(0)", BARRIER, "  s_cbranch_scc1 .L", BARRIER, ".L:", READ),
    ],
)
def test_the_wait_goes_ahead_of_the_last_barrier_before_the_access(lines):
    repairs("gfx950", kernel(*lines), lds_dma="wait")


@pytest.mark.parametrize(("copy", "cure"), STAGES.values())
def test_the_wait_goes_ahead_of_the_signal_of_a_split_barrier(copy, cure):
    access = "  ds_store_b32 v1, v2"
    repairs("gfx1250", kernel(copy, f"+ {cure} 0x0", SIGNAL, f"  {cure} 0x0", WAIT, access), lds_dma="wait")
    repairs("gfx1250", kernel(copy, f"+ {cure} 0x0", SIGNAL, WAIT, SIGNAL, access, WAIT), lds_dma="wait")
    repairs("gfx1250", kernel(copy, SIGNAL, WAIT, f"+ {cure} 0x0", SIGNAL, WAIT, access), lds_dma="wait")


def test_a_read_that_no_wait_feeds_is_an_error_by_default():
    text = kernel(COPY, BARRIER, READ)
    assert "k.s:3: error[missing-wait]: this barrier hands LDS over" in "\n".join(report("gfx950", text))
    assert report("gfx950", text, lds_dma="trust") == []
    repairs("gfx950", kernel(COPY, "+ s_waitcnt vmcnt(0)", BARRIER, READ))
    repairs("gfx950", kernel("  ds_write_b32 v1, v3", COPY, "+ s_waitcnt vmcnt(0)", BARRIER, READ))
    repairs("gfx950", kernel(COPY, "+ s_waitcnt vmcnt(0)", BARRIER, READ, "  s_waitcnt vmcnt(0)", READ))
    repairs("gfx1250", kernel(TENSOR, "+ s_wait_tensorcnt 0x0", SIGNAL, WAIT, "  ds_load_b32 v2, v1"))


@pytest.mark.parametrize(
    "lines",
    [
        (COPY, COPY, "  s_waitcnt vmcnt(1)", BARRIER, READ),
        (COPY, "  s_waitcnt vmcnt(0)", COPY, BARRIER, READ),
        ("  ds_write_b32 v1, v3", "  s_waitcnt 0", COPY, BARRIER, READ, "  s_waitcnt 0", BARRIER, READ),
        (".L:", COPY, BARRIER, "  s_cbranch_scc1 .M", READ, ".M:", "  s_waitcnt 0", "  s_cbranch_vccz .L"),
        (COPY, BARRIER),
    ],
)
def test_a_kernel_that_may_read_another_buffer_gets_only_the_warning(lines):
    assert codes("gfx950", *lines) == {"unchecked-lds-copy"}


def test_a_tensor_copy_may_be_awaited_by_polling():
    lines = "  ds_store_b32 v1, v3", "  s_wait_dscnt 0", TENSOR, SIGNAL, WAIT, "  ds_load_b32 v2, v1"
    assert codes("gfx1250", *lines) == {"unchecked-lds-copy"}
