"""Every value of every wait, there and back through llvm-mc."""

from itertools import product

import pytest
import support
from encodings_support import assemble, decode, decoder

import gcnasm_wait
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import immediates

assembler = support.needs("llvm-mc")


def every_count(mcpu, *counters):
    largest = decoder(mcpu).counters.largest
    for values in product(*(range(largest[counter] + 1) for counter in counters)):
        if counts := {c: n for c, n in zip(counters, values, strict=True) if n < largest[c]}:
            yield counts


def written(counts, mcpu):
    ((name, operands),) = decoder(mcpu).waits.encode(counts)
    return f"{name} {operands}"


@assembler
@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx1010", "gfx1100"])
def test_waitcnt_fields_lie_where_llvm_puts_them(mcpu):
    wanted = list(every_count(mcpu, q.LOAD, q.EXP, q.LDS))
    lines = [written(counts, mcpu) for counts in wanted]
    for counts, line, (printed, value) in zip(wanted, lines, assemble(lines, mcpu), strict=True):
        assert printed == line
        assert decode(printed, mcpu).counts == decode(f"s_waitcnt {value}", mcpu).counts == counts


@assembler
@pytest.mark.parametrize("mcpu", ["gfx600", "gfx803", "gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1150"])
def test_counter_widths_are_those_of_llvm(mcpu):
    counters = decoder(mcpu).counters
    ((printed, _),) = assemble(["s_waitcnt -1"], mcpu)
    assert printed == "s_waitcnt " + counters.describe(
        {c: counters.largest[c] for c in (q.LOAD, q.EXP, q.LDS)}
    )


@assembler
@pytest.mark.parametrize("mcpu", ["gfx1010", "gfx1100", "gfx1200", "gfx1250"])
def test_each_counter_has_the_wait_of_its_name(mcpu):
    counters = decoder(mcpu).counters
    wanted = [counts for counter in range(q.COUNTER_COUNT) for counts in every_count(mcpu, counter)]
    assembled = assemble([written(counts, mcpu) for counts in wanted], mcpu)
    for counts, (printed, value) in zip(wanted, assembled, strict=True):
        ((counter, count),) = counts.items()
        assert counters.names[counter] in printed
        assert value == count or printed.startswith("s_waitcnt ")
        assert decode(printed, mcpu).counts == counts


@assembler
@pytest.mark.parametrize("mcpu", ["gfx1200", "gfx1250"])
@pytest.mark.parametrize("high", [q.LOAD, q.STORE])
def test_paired_waits(mcpu, high):
    wanted = [counts for counts in every_count(mcpu, high, q.LDS) if len(counts) == 2]
    assembled = assemble([written(counts, mcpu) for counts in wanted], mcpu)
    for counts, (printed, value) in zip(wanted, assembled, strict=True):
        assert divmod(value, 256) == (counts[high], counts[q.LDS])
        assert decode(printed, mcpu).counts == counts


@assembler
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_other_spellings_mean_what_llvm_encodes(mcpu):
    operands = (
        *("vmcnt(0)lgkmcnt(0)", "vmcnt(1) & expcnt(2)", "lgkmcnt(3), vmcnt(4)", "vmcnt (1 + (2))"),
        *("vmcnt(1) vmcnt(5)", "vmcnt_sat(99) lgkmcnt_sat(2)", "expcnt_sat(-1)", "0xc07f", "-1", "0x10000"),
    )
    lines = [f"s_waitcnt {text}" for text in operands]
    for line, (printed, _) in zip(lines, assemble(lines, mcpu), strict=True):
        assert decode(line, mcpu).counts == decode(printed, mcpu).counts, line


@assembler
@pytest.mark.parametrize("mcpu", ["gfx1010", "gfx1030", "gfx1200"])
def test_every_depctr_value(mcpu):
    depctr = decoder(mcpu).depctr
    values = [value for value in range(0x10000) if not value & ~depctr.idle]
    lines = [f"{depctr.mnemonic} {depctr.text(depctr.decode(value))}" for value in values]
    for value, line, (printed, encoded) in zip(values, lines, assemble(lines, mcpu), strict=True):
        assert encoded == value == decode(printed, mcpu).value
        assert printed == line or value == depctr.idle


@assembler
@pytest.mark.parametrize("mcpu", ["gfx1100", "gfx1200", "gfx1250"])
def test_every_delay_value(mcpu):
    values = range(0x800)
    lines = [f"s_delay_alu {immediates.delay_text(value, value >> 4 & 7)}" for value in values]
    for value, line, (printed, encoded) in zip(values, lines, assemble(lines, mcpu), strict=True):
        assert encoded == value == decode(line, mcpu).value
        assert printed == line or "invalid" in printed


@assembler
@pytest.mark.parametrize(
    ("mcpu", "operand"),
    [
        *product(["gfx900", "gfx1200"], ["hwreg(HW_REG_MODE)", "hwreg(1, 4, 2)", "0x1801", "hwreg(2)"]),
        *product(["gfx900", "gfx1200"], ["{id: 1, offset: 3, size: 5}", "{size: 2, id: 1}"]),
        ("gfx900", "hwreg(HW_REG_TRAPSTS, 1 + 1, 3)"),
        ("gfx1200", "hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2)"),
        ("gfx1250", "hwreg(HW_REG_WAVE_MODE, 25, 1)"),
    ],
)
def test_hwreg_forms(mcpu, operand):
    lines = [f"s_getreg_b32 s0, {operand}", f"s_setreg_b32 {operand}, s0", f"s_setreg_b32 {operand} s0"]
    assert [decode(line, mcpu).value for line in lines] == [value for _, value in assemble(lines, mcpu)]


@pytest.mark.parametrize(
    ("operand", "waits"),
    [
        *product(["sendmsg(MSG_GS_DONE, GS_OP_NOP)", "sendmsg(3, 0)", "3", "0x23", "1 + 2"], [True]),
        *product(["sendmsg(MSG_GS, GS_OP_EMIT, 1)", "sendmsg(MSG_INTERRUPT)", "0x22"], [False]),
    ],
)
def test_only_gs_done_waits_for_vector_memory(operand, waits):
    text = f"buffer_store_dword v0, off, s[0:3], 0\ns_sendmsg {operand}\ns_endpgm\n"
    assert ("vmcnt(0)" in gcnasm_wait.fix(text, mcpu="gfx900").text) == waits


def test_a_wait_may_end_in_a_comma():
    assert decode("s_wait_kmcnt 0x1,", "gfx1200").counts == {q.KM: 1}


@pytest.mark.parametrize(
    ("mcpu", "line", "message"),
    [
        ("gfx942", "s_wait_loadcnt 0", "wait of newer targets"),
        ("gfx1100", "s_wait_dscnt 0", "wait of newer targets"),
        ("gfx1100", "s_wait_alu 0", "wait of newer targets"),
        ("gfx1200", "s_waitcnt vmcnt(0)", "wait of older targets"),
        ("gfx1250", "s_waitcnt_vscnt null, 0", "wait of older targets"),
        ("gfx1200", "s_wait_xcnt 0", "gfx1200 has no instruction"),
        ("gfx803", "s_waitcnt vmcnt(16)", "0 to 15"),
    ],
)
def test_the_wait_of_another_target_is_an_error(mcpu, line, message):
    (finding,) = gcnasm_wait.check(f"{line}\ns_endpgm\n", mcpu=mcpu).findings
    assert finding.line == 1
    assert message in finding.message
