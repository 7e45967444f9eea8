"""`--recount`, `--fold` and `--lines` against the simulator, which takes every path, on seeded programs."""

from dataclasses import replace

from core_programs import drawn, macro_program, program
from core_simulator import Simulation, faults, parse
from hypothesis import strategies as st
from test_core_properties import ORDERING_KINDS, examples, is_work, kernels, outstanding, repaired

from gcnasm_wait import InputError, check, fix

MODES = [{}, {"recount": True}, {"rebuild": True}, {"prune": True}, {"fold": True}, {"force_zero": True}]


def recount_keeps_lines_and_order(text, machine):
    output = repaired(text, machine, recount=True)
    names = iter(line.split()[:1] for line in output.splitlines())
    assert all(line.split()[:1] in names for line in text.splitlines()), "a line is gone"
    if check(text, **machine.options).ok:
        assert output.count("\n") == text.count("\n")
    ops = [op for op in parse(text, machine) if is_work(op)]
    for at, by, _ in outstanding(output, machine) - outstanding(text, machine):
        assert not ops[at].orders or ("; asyncmark" in text and ops[by].copies), ops[at].text


def recount_leaves_exact_counts(text, machine):
    safe = fix(text, **machine.options).text
    before, after = (
        parse(safe, machine),
        parse(fix(safe, **machine.options, recount=True).text, machine),
    )
    for at, (old, new) in enumerate(zip(before, after, strict=True)):
        for counter, count in old.counts.items() if old.kind == "wait" else ():
            if new.counts.get(counter) != count:
                looser = [
                    *before[:at],
                    replace(old, counts={**old.counts, counter: count + 1}),
                    *before[at + 1 :],
                ]
                assert not Simulation(looser, machine, True).faults, old.text


def fold_leaves_no_more_in_flight(text, machine):
    assert outstanding(repaired(text, machine, fold=True), machine) <= outstanding(
        fix(text, **machine.options).text, machine
    )


def faulty_work(text, machine):
    ops = parse(text, machine)
    number = {at: n for n, at in enumerate(at for at, op in enumerate(ops) if is_work(op))}
    return {number[at] for at, _ in Simulation(ops, machine).faults}


def lines_confines(text, machine, first, last, mode):
    try:
        result = fix(text, **machine.options, lines=f"{first}-{last}", **mode)
    except InputError as error:
        assert "no instruction is assembled" in error.message
        return
    lines = text.splitlines(keepends=True)
    assert result.text.startswith("".join(lines[: first - 1]))
    assert result.text.endswith("".join(lines[last:]))
    assert result.exit_code == check(result.text, **machine.options).exit_code < 2, result.findings
    left = faulty_work(result.text, machine)
    assert left <= faulty_work(text, machine), "the repair made a fault"
    assert all(not first <= each.line <= last for each in result.findings if each.code == "missing-wait")


def macros_are_tuned_safely(text, machine):
    for flags in {"recount": True}, {"fold": True}:
        result = fix(text, **machine.options, macros="strongest", **flags)
        assert result.ok, (flags, result.findings)
        assert fix(result.text, **machine.options, macros="strongest", **flags).text == result.text
        expansion = fix(
            result.text,
            **machine.options,
            expand=True,
            lds_dma="trust",
            ignore="missing-wait",
        ).text
        assert not any(faults(kernel, machine) for kernel in kernels(expansion))


@examples(5)
def test_recount_is_safe_and_keeps_every_line_and_the_order_of_memory(machine, data):
    kinds = data.draw(st.sampled_from([None, ORDERING_KINDS]))
    recount_keeps_lines_and_order(data.draw(drawn(program, machine, kinds)), machine)


@examples(3)
def test_recount_changes_no_count_that_was_exact(machine, data):
    recount_leaves_exact_counts(data.draw(drawn(program, machine)), machine)


@examples(3)
def test_a_fold_leaves_nothing_more_in_flight(machine, data):
    fold_leaves_no_more_in_flight(data.draw(drawn(program, machine)), machine)


@examples(5)
def test_lines_confines_every_mode_and_makes_no_fault_elsewhere(machine, data):
    text = data.draw(drawn(program, machine))
    first, last = sorted(data.draw(st.integers(1, text.count("\n"))) for _ in range(2))
    lines_confines(text, machine, first, last, data.draw(st.sampled_from(MODES)))


@examples(3)
def test_macro_programs_are_recounted_and_folded_safely(machine, data):
    macros_are_tuned_safely(data.draw(drawn(macro_program, machine)), machine)
