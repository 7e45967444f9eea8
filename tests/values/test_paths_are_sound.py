"""Every path that a program runs is in its split graph. PATH_SEEDS=first:last runs other seeds."""

import os
import random
import subprocess
import sys

from graphs import allows, function_of, split_of
from scalar_programs import Generator, Machine

from gcnasm_wait.values.paths import LIMITS, Limits
from gcnasm_wait.values.split_graph import with_feasible_paths

SEEDS = range(*map(int, os.environ.get("PATH_SEEDS", "0:80").split(":")))
IDLE = ["s_nop 1", "v_nop", "v_mov_b32 v7, v7", "s_mov_b64 vcc, vcc"]


def lowered(rng):
    limits = Limits()
    limits.narrowest = limits.widest = rng.choice([1, 2, 4])
    limits.rounds = rng.choice([1, 8])
    limits.widenings = rng.choice([0, 2, 8])
    limits.trips = limits.constant_trips = rng.choice([1, 2])
    limits.work = rng.choice([100, 500, 5000])
    limits.combined = rng.choice([20, 1000])
    limits.growth = limits.combined_growth = rng.choice([-10, 0, 1000])
    return limits


def wander(function, rng):
    """The lines of a path that takes no notice of any value."""
    block, lines = function.blocks[0], []
    while block and len(lines) < 80:
        lines += [function.statement(position).line for position in range(block.start, block.end)]
        block = rng.choice(block.successors or [None])
    return lines


def test_every_path_that_runs_is_kept_and_others_are_removed():
    narrowed = 0
    for seed in SEEDS:
        program, rng = Generator(seed), random.Random(seed)
        text = "\n".join(program.lines)
        function = function_of(text, program.mcpu)
        traces = {tuple(Machine(program, rng).run(rng.choice([60, 60, 400]))) for _ in range(16)}
        for limits in LIMITS, lowered(rng):
            split = with_feasible_paths(function, limits)
            assert all(allows(split, trace) for trace in traces), f"seed {seed}\n{text}"
            assert all(allows(function, wander(split, rng)) for _ in range(2)), f"seed {seed}\n{text}"
            narrowed += not all(allows(split, wander(function, rng)) for _ in range(4))
    assert narrowed > len(SEEDS)


def shape(function, is_added):
    """The graph of the blocks' other instructions, with each numbered as a search first meets it."""

    def onward(block, position):
        for at in range(position, block.end):
            if not is_added(at):
                return [(block, at)]
        return [each for successor in block.successors for each in onward(successor, successor.start)]

    nodes = [each for block in function.blocks if block.entry for each in onward(block, block.start)]
    numbers, edges = {node: number for number, node in enumerate(nodes)}, []
    for block, position in nodes:
        following = list(dict.fromkeys(onward(block, position + 1)))
        for node in following:
            if numbers.setdefault(node, len(nodes)) == len(nodes):
                nodes.append(node)
        edges.append((function.code[position].text, [numbers[node] for node in following]))
    return edges


def test_waits_and_nops_change_no_path():
    for seed in SEEDS[::2]:
        program, rng = Generator(seed), random.Random(seed)
        limits = rng.choice([LIMITS, lowered(rng), lowered(rng)])
        first = program.lines.index("k:")
        padded = program.lines[:first]
        wait = "s_wait_loadcnt 0" if program.mcpu.startswith("gfx12") else "s_waitcnt vmcnt(0)"
        for line in program.lines[first:]:
            falls_through = not line.startswith(("s_branch", "s_endpgm", "s_setpc"))
            padded += [line, f"{rng.choice([wait, *IDLE])} ; added"][
                : 1 + (falls_through and rng.random() < 0.4)
            ]
        plain, other = [split_of("\n".join(each), program.mcpu, limits) for each in (program.lines, padded)]
        added = {at for at in range(len(other.code)) if "added" in padded[other.statement(at).line]}
        assert shape(plain, lambda at: False) == shape(other, added.__contains__), f"seed {seed}"


PRINT_GRAPHS = """
from graphs import split_of
from scalar_programs import Generator
for program in map(Generator, range(12)):
    blocks = split_of("\\n".join(program.lines), program.mcpu).blocks
    print([(block.start, [each.index for each in block.successors]) for block in blocks])
"""


def test_the_hash_seed_changes_no_path():
    path = os.pathsep.join(sys.path)
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", PRINT_GRAPHS],
            env={**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": path},
        )
        for seed in "12"
    }
    assert len(outputs) == 1
