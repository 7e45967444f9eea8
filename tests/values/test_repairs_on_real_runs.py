"""`fix` on random programs whose branches agree. REPAIR_SEEDS=first:last runs other seeds.

The lines of a concrete run, written out one after another, are a program with one path. It must check clean
with no value followed, and the simulator, which shares no code with the package, must find no fault in it.
"""

import os
import random
import re
from types import SimpleNamespace

import core_simulator
import pytest
from core_hazard_programs import MODES, HazardWriter
from scalar_programs import Generator, Machine

from gcnasm_wait import check, fix
from gcnasm_wait.checker import analyse
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.options import Options
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read
from gcnasm_wait.values.paths import LIMITS

SEEDS = range(*map(int, os.environ.get("REPAIR_SEEDS", "0:28").split(":")))
KIN = {"gfx700": ["gfx600"], "gfx90a": ["gfx900", "gfx908"], "gfx942": ["gfx950"]}
KIN |= {"gfx1030": ["gfx1010"], "gfx1100": ["gfx1150"]}
MEMORY = ("buffer_", "global_", "flat_", "image_", "ds_", "exp ")


def case(seed):
    """A program of scalar tests, with memory operations, hazards, clauses and macro calls among them."""
    program, rng = Generator(seed), random.Random(seed)
    program.mcpu = rng.choice([program.mcpu, *KIN.get(program.mcpu, [])])
    writer = HazardWriter(rng, program.mcpu)
    writer.marks, writer.bursts = False, []
    if program.wave == 64 and writer.machine.generation >= 10:
        writer.templates = [each for each in writer.templates if not re.match("v_cmp_|v_cndmask", each)]
    load = "buffer_load_b32" if writer.machine.generation >= 11 else "buffer_load_dword"
    load += " {d}, v0, s[24:27], s3 offen"
    writer.templates += [load] * 3
    first = program.lines.index("k:") + 1
    calls = [["m"]] * (rng.random() < 0.3)
    lines = [".macro m", *writer.lines(3), ".endm"] * len(calls) + program.lines[:first]
    for line in program.lines[first:]:
        clause = [["s_clause 0x1", writer.fill(load), writer.fill(load)]] * (writer.machine.generation >= 10)
        if rng.random() < 0.3 and not lines[-1].startswith(("s_branch", "s_endpgm", "s_setpc")):
            lines += rng.choice([writer.lines(3), writer.lines(2), writer.lines(1), *calls, *clause])
        lines.append(line.replace("s[20:21]", "s[40:41]"))  # The buffers use s[20:23].
    flags = {name: value for name, (value, chance) in MODES.items() if rng.random() < chance}
    flags |= {"macros": "strongest"} if calls else {}
    return program, writer.machine, "\n".join(lines) + "\n", flags


class Runner(Machine):
    def is_opaque(self, name, operands):
        if name == "s_getreg_b32":
            self.forget(operands[0])
        is_scalar = re.fullmatch(r"s_(?!.etreg|wait)\w+_[biu](32|64)|s_trap|s_load\w+|v_(?!nop)\w+", name)
        return not is_scalar or super().is_opaque(name, operands)


def runs(program, text, seed):
    """The lines of some concrete runs, and those ahead of the code."""
    flat = Flat(read(text, "test.s", Options(mcpu=program.mcpu))).source.lines.text
    lines = [code for line in flat.splitlines() if (code := line.partition(";")[0].strip())]
    expanded, rng = SimpleNamespace(**{**vars(program), "lines": lines}), random.Random(seed)
    traces = sorted({tuple(Runner(expanded, rng).run(150)) for _ in range(4)})
    return lines[: lines.index("k:") + 1], [[lines[at] for at in trace] for trace in traces]


def in_a_row(head, run):
    lines = list(head)
    for number, line in enumerate(run):
        name = line.split()[0]
        if "branch" in name or name in ("s_call_b64", "s_setpc_b64"):
            lines += [f"{name if 'branch' in name else 's_branch'} N{number}", f"N{number}:"]
        else:
            lines.append(line)
    return "\n".join([*lines, "s_endpgm"])


def for_the_simulator(run):
    """It knows few ALU instructions, so the others become moves. Branches and calls only drain."""
    for number, line in enumerate(run):
        name, _, operands = line.partition(" ")
        if line.startswith((*MEMORY, "s_wait", "s_load", "s_barrier", "s_sendmsg", "s_swappc")):
            yield line
        elif re.match(r"s_c?branch|s_call|s_set(pc|reg)|s_getreg|s_trap", name):
            yield from (f"s_branch N{number}", f"N{number}:")
        elif re.match(r"v_(add_f32|mov_b32|rcp_f32)", name):
            yield f"v_mov_b32 {operands}"
    yield "s_endpgm"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_repair_is_clean_settled_and_safe_on_every_run(seed):
    program, machine, text, flags = case(seed)
    flags |= {"mcpu": program.mcpu, "all_paths": seed % 7 == 6, "flat": "generic"}
    common = {
        name: flags[name] for name in ("mcpu", "flat", "strict", "lds_dma", "all_paths") if name in flags
    }
    result = fix(text, **flags)
    assert not result.not_analysed
    assert "internal-error" not in [finding.code for finding in result.findings]
    assert fix(result.text, **flags).text == result.text
    assert check(result.text, **common).ok == result.ok
    was_clean = check(text, **common).ok
    assert was_clean <= check(text, **{**common, "all_paths": False}).ok
    options = Options(**common)
    explanation = Explanation(*analyse(read(text, "test.s", options), options), options)
    assert any(wait.status == "missing" for waits in explanation.lines() for wait in waits) != was_clean
    if not result.ok:
        notes = [note.message for finding in result.findings for note in finding.notes]
        assert any(note.startswith("not repaired") for note in notes)
        return
    head, found = runs(program, result.text, seed)
    for run in found:
        errors = check(in_a_row(head, run), **common | {"all_paths": True}).findings
        assert [each.message for each in errors if each.severity == "error"] == []
        assert core_simulator.faults("\n".join(for_the_simulator(run)), machine) == []


@pytest.mark.parametrize("seed", [81, 127])
def test_a_wait_on_an_edge_serves_every_copy_that_the_edge_falls_into(seed, monkeypatch):
    """With no room to grow, these seeds merge a block whose successor keeps two copies."""
    monkeypatch.setattr(LIMITS, "growth", 0)
    rng, lines = random.Random(seed), ["k:"]
    for block in range(8):
        work = [f"global_load_dword v{rng.randint(1, 4)}, v0, s[0:1]", f"v_mov_b32 v9, v{rng.randint(1, 4)}"]
        lines += [f"L{block}:", *rng.sample(work, rng.randint(1, 2)), *["v_mov_b32 v8, 0"] * 3]
        lines.append(f"s_cmp_lt_u32 s{rng.randint(4, 6)}, {rng.randint(1, 3)}")
        lines.append(f"s_cbranch_scc1 L{rng.randrange(8)}")
    result = fix("\n".join([*lines, "s_endpgm\n"]), mcpu="gfx900")
    assert result.findings == []
    assert check(result.text, mcpu="gfx900").ok


DEAD = """\
k:
  global_load_dword v1, v0, s[0:1]
  s_mov_b32 s8, 1
  s_cmp_eq_u32 s8, 1
  s_cbranch_scc1 out
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_waitcnt vmcnt(0)
  v_mov_b32 v3, v1
out:
  s_endpgm
"""


@pytest.mark.parametrize("mode", ["prune", "rebuild"])
def test_waits_stay_in_code_that_never_runs(mode):
    assert fix(DEAD, mcpu="gfx900", **{mode: True}).text == DEAD
    assert "lgkmcnt" not in fix(DEAD, mcpu="gfx900", all_paths=True, **{mode: True}).text
