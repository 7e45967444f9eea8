"""The product against the simulator, on seeded random programs."""

import re
from dataclasses import replace

import pytest
import support
from core_programs import MACHINES, drawn, macro_program, program
from core_simulator import CALLER, Simulation, faults, parse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gcnasm_wait import check, fix

ORDERING_KINDS = ["load", "store", "lds", "order", "copy", "scalar"]

on_every_machine = pytest.mark.parametrize("machine", MACHINES, ids=lambda m: f"{m.mcpu}-{m.flat or 'usual'}")


def examples(count):
    def decorate(test):
        fixed = settings(
            max_examples=count,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        return on_every_machine(fixed(given(data=st.data())(test)))

    return decorate


def is_work(op):
    return op.kind not in ("wait", "padding", "mark", "await")


def work(text, machine):
    return [op.text for op in parse(text, machine) if op.kind not in ("wait", "padding")]


def gaps(ops):
    """For each instruction or label, the indices of the waits directly ahead of it."""
    found = [[]]
    for at, op in enumerate(ops):
        if is_work(op):
            found.append([])
        elif op.kind == "wait":
            found[-1].append(at)
    return found


def least(ops, gap, counter):
    return min((ops[at].counts.get(counter, 99) for at in gap), default=99)


def outstanding(text, machine):
    """(instruction, producer, counter), numbered so that waits and padding do not count."""
    ops = parse(text, machine)
    number = {at: n for n, at in enumerate(at for at, op in enumerate(ops) if is_work(op))} | {CALLER: CALLER}
    return {(number[at], number[by], counter) for at, by, counter in Simulation(ops, machine).outstanding}


def repaired(text, machine, **flags):
    """The output, once it has been held to the promises that every mode makes."""
    result = fix(text, **machine.options, **flags)
    assert result.ok, result.findings
    assert faults(result.text, machine) == []
    assert work(result.text, machine) == work(text, machine)
    assert check(result.text, **machine.options).ok
    assert fix(result.text, **machine.options, **flags).text == result.text
    return result.text


def check_agrees(text, machine):
    """Each line that is reported has a fault, and with a drain at those lines no other has."""
    result = check(text, lds_dma="trust", **machine.options)  # The simulator knows no barriers.
    assert not result.not_analysed
    reported = {finding.line for finding in result.findings if finding.code == "missing-wait"}
    ops = parse(text, machine)
    assert reported <= {ops[at].line for at, _ in Simulation(ops, machine).faults}
    drain = dict.fromkeys([*machine.drained_by_a_call, *(counter for op in ops for counter in op.raises)], 0)
    drained = []
    for op in ops:
        drained += [replace(op, kind="wait", counts=drain), op] if op.line in reported else [op]
    assert not Simulation(drained, machine, True).faults


def fix_is_exact(text, machine):
    before, after = parse(text, machine), parse(repaired(text, machine), machine)
    for old, new in zip(gaps(before), gaps(after), strict=True):
        for counter in {counter for at in old for counter in before[at].counts}:
            assert least(after, new, counter) <= least(before, old, counter), "a wait was loosened"
        for counter in {counter for at in new for counter in after[at].counts}:
            count = least(after, new, counter)
            if count < least(before, old, counter):
                looser = list(after)
                for at in new:
                    if after[at].counts.get(counter) == count:
                        looser[at] = replace(after[at], counts={**after[at].counts, counter: count + 1})
                assert Simulation(looser, machine, True).faults, (
                    f"{counter} near line {after[new[0]].line} is too strong"
                )


def prune_keeps_what_is_outstanding(text, machine):
    safe = fix(text, **machine.options).text
    assert outstanding(repaired(safe, machine, prune=True), machine) == outstanding(safe, machine)
    repaired(text, machine, prune=True)


def rebuild_keeps_order(text, machine):
    ops = [op for op in parse(text, machine) if is_work(op)]
    gained = outstanding(repaired(text, machine, rebuild=True), machine) - outstanding(text, machine)
    for at, by, counter in gained:
        assert not ops[at].orders, f"{ops[by].text} is on {counter} at {ops[at].text}"
        if "; asyncmark" not in text and ops[by].copies:
            assert ops[at].unit not in ("ds", "flat"), f"{ops[by].text} is on {counter} at {ops[at].text}"


def force_zero_drains(text, machine):
    output = repaired(text, machine, force_zero=True)
    ops = [op for op in parse(output, machine) if is_work(op)]
    for at, _, counter in outstanding(output, machine):
        assert counter not in machine.drained_by_a_call, ops[at].text
    return output


def macro_repairs_are_safe(text, machine):
    for flags in (
        {"macros": "strongest"},
        {"expand": True},
        {},
        {"prune": True},
        {"rebuild": True},
        {"force_zero": True},
    ):
        result = fix(text, **machine.options, **flags)
        assert result.exit_code < 2, (flags, result.findings)
        assert result.ok or not ("macros" in flags or "expand" in flags), (flags, result.findings)
        assert check(result.text, **machine.options).ok == result.ok, flags
        assert fix(result.text, **machine.options, **flags).text == result.text, flags
        if result.ok:
            expansion = fix(result.text, **machine.options, expand=True).text
            assert work(expansion, machine) == work(fix(text, **machine.options, expand=True).text, machine)


def kernels(text):
    return re.split(r"(?m)^(?=other:)", text)


@examples(25)
def test_check_reports_the_lines_that_have_faults(machine, data):
    text = data.draw(drawn(program, machine))
    check_agrees(text, machine)
    lines = fix(text, **machine.options).text.splitlines(keepends=True)
    for at in [at for at, line in enumerate(lines) if "s_wait" in line][:3]:
        check_agrees("".join(lines[:at] + lines[at + 1 :]), machine)


@examples(25)
def test_fix_is_safe_and_no_added_wait_can_be_loosened(machine, data):
    fix_is_exact(data.draw(drawn(program, machine)), machine)


@examples(12)
def test_prune_leaves_what_is_outstanding_unchanged(machine, data):
    prune_keeps_what_is_outstanding(data.draw(drawn(program, machine)), machine)


@examples(16)
def test_rebuild_retires_at_each_ordering_point_what_the_input_had(machine, data):
    kinds = data.draw(st.sampled_from([None, ORDERING_KINDS]))
    rebuild_keeps_order(data.draw(drawn(program, machine, kinds)), machine)


@examples(5)
def test_force_zero_leaves_no_load_in_flight(machine, data):
    force_zero_drains(data.draw(drawn(program, machine)), machine)


@support.needs("llvm-mc")
@examples(3)
def test_force_zero_output_assembles(machine, data):
    output = fix(data.draw(drawn(program, machine)), **machine.options, force_zero=True).text
    assert support.llvm_mc(output, machine.mcpu).stderr == b""


@examples(5)
def test_macro_repairs_check_clean_and_settle_in_one_run(machine, data):
    macro_repairs_are_safe(data.draw(drawn(macro_program, machine)), machine)


@examples(8)
def test_expanded_macro_programs_are_safe(machine, data):
    output = fix(data.draw(drawn(macro_program, machine)), **machine.options, expand=True).text
    assert not any(faults(kernel, machine) for kernel in kernels(output))


@support.needs("llvm-mc")
@examples(5)
def test_strongest_macro_repairs_are_safe_as_the_assembler_expands_them(machine, data):
    output = fix(data.draw(drawn(macro_program, machine)), **machine.options, macros="strongest").text
    assembled = support.llvm_mc(output, machine.mcpu)
    assert assembled.stderr == b""
    assert not any(faults(kernel, machine) for kernel in kernels(assembled.stdout.decode()))
