"""The weakest count is true: `check` passes with only that count loosened to it, and fails one further."""

import random
import re

import pytest
from explain_support import explain, waits_by_line

import gcnasm_wait

GFX9 = """
    global_load_dword v{a}, v0, s[0:1] | global_load_dword v{a}, v0, s[0:1]
    global_store_dword v0, v{a}, s[0:1]
    ds_read_b32 v{a}, v0 | ds_read_b32 v{a}, v0 | ds_write_b32 v0, v{a} | s_load_dword s{s}, s[0:1], 0x0
    v_add_f32 v{a}, v{b}, v{b} | v_mov_b32 v{a}, s{s} | s_barrier | s_mov_b32 s{s}, 0
"""
GFX12 = """
    global_load_b32 v{a}, v0, s[0:1] | global_load_b32 v{a}, v{b}, s[0:1] | global_store_b32 v0, v{a}, s[0:1]
    ds_load_b32 v{a}, v0 | flat_load_b32 v{a}, v[20:21] | s_load_b32 s{s}, s[0:1], 0x0 | s_mov_b32 s{s}, 0
    v_add_f32 v{a}, v{b}, v{b} | v_mov_b32 v{a}, s{s} | s_wait_loadcnt {n} | s_wait_dscnt {n} | s_wait_kmcnt 0
    s_wait_loadcnt_dscnt 0x{n}0{m}
"""
WAITS = "s_waitcnt vmcnt({n}) | s_waitcnt lgkmcnt({n}) | s_waitcnt vmcnt({n}) lgkmcnt({m})"
MIXES = {
    "gfx900": f"{GFX9} | {WAITS} | flat_load_dword v{{a}}, v[20:21] | exp param0 v{{a}}, off, off, off"
    " | s_waitcnt expcnt({n})",
    "gfx942": f"{GFX9} | {WAITS} | v_mfma_f32_4x4x1_16b_f32 v[4:7], v{{a}}, v{{b}}, v[4:7] | s_nop {{n}}",
    "gfx950": f"{GFX9} | {WAITS} | global_load_lds_dword v0, s[0:1] | global_load_lds_dword v0, s[0:1]"
    " | ; asyncmark | ; asyncmark | ; wait_asyncmark({m})",
    "gfx1010": f"{GFX9} | {WAITS} | s_waitcnt_vscnt null, {{n}} | v_readfirstlane_b32 s1, v{{a}}",
    "gfx1201": f"{GFX12} | v_readfirstlane_b32 s{{s}}, v{{a}} | s_wait_alu depctr_sa_sdst(0)",
    "gfx1250": f"{GFX12} | s_wait_xcnt {{n}}",
}


def random_kernel(mcpu, seed):
    """Repaired, with branches in both directions and, in some, a subroutine with several callers."""
    chance = random.Random(f"{mcpu} {seed}")
    forms = [form.strip() for form in re.split(r"[|\n]", MIXES[mcpu]) if form.strip()]

    def work():
        a, b, s = chance.randint(1, 7), chance.randint(1, 7), chance.randint(4, 7)
        return chance.choice(forms).format(
            a=a, b=b, s=s, n=chance.choice([0, 0, 1, 2, 3]), m=chance.randint(0, 2)
        )

    labels = chance.choice([0, 1, 3, 9])
    body = [work() for _ in range(36)]
    extra = [f".L{number}:" for number in range(labels)]
    extra += [f"s_cbranch_scc1 .L{number}" for number in range(labels)]
    subroutine = []
    if seed % 3 == 0:
        wide = "i64" if mcpu == "gfx1250" else "b64"
        extra += [f"s_call_{wide} s[20:21], .Lsub"] * 2
        back = "s_set_pc_i64" if mcpu == "gfx1250" else "s_setpc_b64"
        subroutine = [".Lsub:", *(work() for _ in range(6)), f"{back} s[20:21]"]
    for line in extra:
        body.insert(chance.randint(0, len(body)), line)
    result = gcnasm_wait.fix("\n".join(["k:", *body, "s_endpgm", *subroutine, ""]), mcpu=mcpu)
    assert result.ok, result.findings
    return result.text


def with_count(explanation, wait, field, count):
    """The wait's line with one count changed, or with None, taken away."""
    function, position = explanation.spots[wait.at]
    instruction, decoder = function.code[position], function.decoder
    name = instruction.opcode.name
    if name == "s_nop":
        return "" if count is None else f"s_nop {count}"
    if name in ("s_wait_alu", "s_waitcnt_depctr"):
        counts = {**decoder.depctr.decode(instruction.value), field.name: count}
        return f"{name} {decoder.depctr.text({key: n for key, n in counts.items() if n is not None})}"
    if not field.form.endswith(")"):
        absent = {"wait_exp": 7, "wait_vm_vsrc": 1}.get(field.name, 15)
        return f"{name} {instruction.with_modifier(field.name, absent if count is None else count)}"
    counters = decoder.counters
    counts = {c: instruction.counts.get(c, counters.largest[c]) for c in decoder.waits.fields(name)}
    counter = counters.names.index(field.name)
    counts[counter] = counters.largest[counter] if count is None else count
    [(_, operands)] = decoder.waits.encode(counts)
    return f"{name} {operands}"


def assert_weakest_counts_are_true(text, mcpu):
    """Returns the statuses that were seen."""
    explanation = explain(text, mcpu)
    lines = text.splitlines()
    seen = set()
    for line, wait in waits_by_line(explanation).items():
        for field in wait.fields:
            seen.add(field.status)
            trials = [(field.weakest, True)]
            if field.weakest is not None:
                one_weaker = field.weakest + 1 if field.name != "s_nop" else field.weakest - 1
                trials.append((one_weaker if one_weaker >= 0 else None, False))
            for count, is_safe in trials:
                changed = [*lines[: line - 1], with_count(explanation, wait, field, count), *lines[line:]]
                result = gcnasm_wait.check("\n".join(changed), mcpu=mcpu)
                assert result.exit_code == (0 if is_safe else 1), (
                    f"line {line} as {changed[line - 1]}\n{text}"
                )
    return seen


@pytest.mark.parametrize("mcpu", MIXES)
def test_weakest_count_is_safe_and_the_next_is_not(mcpu):
    seen = set()
    for seed in range(7):
        seen |= assert_weakest_counts_are_true(random_kernel(mcpu, seed), mcpu)
    assert seen == {"exact", "over-strong", "idle"}


@pytest.mark.parametrize("mcpu", MIXES)
def test_missing_waits_are_where_the_edits_of_check_put_them(mcpu):
    for seed in range(3):
        lines = random_kernel(mcpu, seed).splitlines()
        text = "\n".join(line for line in lines if not line.startswith(("s_wait", "s_nop")))
        errors = [each for each in gcnasm_wait.check(text, mcpu=mcpu).findings if each.severity == "error"]
        edits = [edit for each in errors if each.code == "missing-wait" for edit in each.edits]
        written = {edit.line + edit.text.partition("s_wait")[0].count("\n") for edit in edits}
        waits = waits_by_line(explain(text, mcpu)).items()
        fields = [(line, each) for line, wait in waits for each in wait.fields]
        assert written
        assert {line + each.is_after for line, each in fields if each.status == "missing"} == written
        hazards = {each.line for each in errors if each.code != "missing-wait"}
        assert {line for line, wait in waits if wait.uncured} == hazards


def test_a_wait_that_fix_hoists_is_missing_ahead_of_the_loop():
    text = "k:\nglobal_load_dword v1, v[2:3], off\nL:\nv_add_f32 v4, v1, v4\ns_cbranch_scc0 L\ns_endpgm\n"
    [(line, wait)] = waits_by_line(explain(text, "gfx942")).items()
    assert (line, wait.status, wait.fields[0].is_after) == (2, "missing", True)


def test_far_consumer_is_found_past_many_blocks():
    diamonds = "".join(f"s_cbranch_scc1 .L{n}\nglobal_load_dword v2, v0, s[0:1]\n.L{n}:\n" for n in range(60))
    load = "global_load_dword v{}, v0, s[0:1]\n"
    text = f"k:\n{load.format(1)}{load.format(3)}s_waitcnt vmcnt(0)\n{diamonds}v_mov_b32 v4, v1\ns_endpgm\n"
    assert assert_weakest_counts_are_true(text, "gfx942") == {"over-strong"}
