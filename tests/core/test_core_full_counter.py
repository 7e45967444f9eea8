"""A full counter retires its oldest, but no wait is given up for that. The values are model-labelled."""

from random import Random

import pytest
from core_programs import MACHINES, Writer, as_text
from core_support import repairs, report

from gcnasm_wait import check, fix

USE = "  v_mov_b32 v2, v1"
on_each_counter = pytest.mark.parametrize(
    ("mcpu", "load", "largest", "spelling"),
    [
        ("gfx950", "  ds_read_b32 v{}, v0", 15, "s_waitcnt lgkmcnt({})"),
        ("gfx803", "  buffer_load_dword v{}, v0, s[0:3], 0 offen", 15, "s_waitcnt vmcnt({})"),
        ("gfx1030", "  global_load_dword v{}, v0, s[0:1]", 63, "s_waitcnt vmcnt({})"),
        ("gfx1200", "  ds_load_b32 v{}, v0", 63, "s_wait_dscnt {:#x}"),
    ],
)


def kernel(*lines):
    return "\n".join(["k:", *lines, "  s_endpgm\n"])


def loads(load, first, count):
    return [load.format(first + n) for n in range(count)]


@on_each_counter
@pytest.mark.parametrize("beyond", [0, 1, 9])
def test_only_strict_demands_the_wait(mcpu, load, largest, spelling, beyond):
    lines = [load.format(1), *loads(load, 10, largest + beyond)]
    repairs(mcpu, kernel(*lines, USE))
    repairs(mcpu, kernel(*lines, f"+ {spelling.format(largest - 1)}", USE), strict=True)
    note = report(mcpu, kernel(*lines, USE), strict=True)[1]
    assert note.startswith(f"k.s:2: note: loaded here, with {largest + beyond} ")


@on_each_counter
@pytest.mark.parametrize("mode", ["prune", "rebuild"])
@pytest.mark.parametrize(("ahead", "count"), [(4, 4), (4, 0), (70, 0), (70, 14)])
def test_the_wait_stays_as_written(mcpu, load, largest, spelling, mode, ahead, count):
    wait = f"  {spelling.format(count)}"
    text = kernel(load.format(1), *loads(load, 10, ahead), wait, *loads(load, 100, largest), USE)
    repairs(mcpu, text, **{mode: True})
    assert "kept: full counter" in (notes := fix(text, mcpu=mcpu, annotate=True).text) or count in (ahead, 14)
    assert "over-strong" not in notes


def test_rebuild_leaves_one_of_two_waits_that_cover_each_other():
    read, wait = "  ds_read_b32 v{}, v0", "  s_waitcnt lgkmcnt(0)"
    text = kernel(read.format(1), wait, "  v_mov_b32 v3, 0", wait, *loads(read, 10, 16), USE)
    assert report("gfx950", fix(text, mcpu="gfx950", rebuild=True).text, strict=True) == []


def test_a_use_that_relies_on_a_full_counter_does_not_make_another_wait_needed():
    read = "  ds_read_b32 v{}, v0"
    lines = read.format(5), "  s_waitcnt lgkmcnt(0)", read.format(1), *loads(read, 10, 16), USE
    assert "for v1" not in fix(kernel(*lines), mcpu="gfx950", annotate=True).text


@pytest.mark.parametrize("access", ["  global_load_b32 v1, v0, s[0:1]", "  s_load_b32 s4, s[0:1], 0x0"])
def test_nothing_is_held_for_replay_with_xnack_off(access):
    repairs("gfx1250:xnack-", kernel(access, "  s_mov_b32 s0, 0"))
    repairs("gfx1250", kernel(access, "+ s_wait_xcnt 0x0", "  s_mov_b32 s0, 0"))


@pytest.mark.parametrize("machine", MACHINES[:4], ids=lambda machine: f"{machine.mcpu}-{machine.flat}")
def test_no_mode_comes_to_rely_on_a_full_counter(machine):
    for seed in range(15):
        writer = Writer(Random(seed), machine, ["load", "lds"])
        writer.bursts = [15, 16, 14]
        text = as_text(["k:", *writer.graph(".L", 4, []), "s_endpgm"])
        safe = fix(text, **machine.options, strict=True).text
        for mode in "prune", "rebuild":
            findings = check(
                fix(safe, **machine.options, **{mode: True}).text, **machine.options, strict=True
            ).findings
            assert "missing-wait" not in [finding.code for finding in findings], (mode, safe)
