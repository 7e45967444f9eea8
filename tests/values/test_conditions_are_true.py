"""What is said of a turn holds on every run that takes it. CONDITION_SEEDS=first:last runs other seeds."""

import operator
import os
import random
import re

from graphs import function_of
from scalar_programs import Generator, Machine, signed

from gcnasm_wait.values.conditions import conditions_of

SEEDS = range(*map(int, os.environ.get("CONDITION_SEEDS", "0:60").split(":")))
RELATIONS = {"": operator.eq, "not ": operator.ne, "less than ": operator.lt, "at most ": operator.le}
RELATIONS |= {"greater than ": operator.gt, "at least ": operator.ge}


def holds(words, machine):
    """None for what speaks of vector registers, which the machine does not have."""
    lanes = machine.read(machine.program.exec)
    if words.endswith(", or no lane is active"):
        return holds(words.rpartition(", ")[0], machine) or not lanes
    if found := re.fullmatch(r"(some|no) lane is active", words):
        return bool(lanes) == (found[1] == "some")
    if found := re.fullmatch(r"(\S+) is (set|clear) in (some|no) active lane", words):
        mask = machine.read(found[1])
        return bool(lanes & (mask if found[2] == "set" else ~mask)) == (found[3] == "some")
    if "lane" in words:
        return None
    if found := re.fullmatch(r"bit (\S+) of (\S+) is (set|clear)", words):
        return machine.read(found[2]) >> machine.read(found[1]) & 1 == (found[3] == "set")
    found = re.fullmatch(rf"(\S+)(?: & (\S+))? is ({'|'.join(RELATIONS)})(\S+)( \(signed\))?", words)
    bits = 32 * len(machine.halves(found[1]))
    left, right = machine.read(found[1]) & machine.read(found[2] or "-1", bits), machine.read(found[4], bits)
    return RELATIONS[found[3]](*([signed(left), signed(right)] if found[5] else [left, right]))


class WatchedLines(list):
    """Evaluates, as the machine fetches a line, whatever is said to hold ahead of it."""

    def __getitem__(self, at):
        for words in self.said.get(at, ()):
            self.truth[at, words] = holds(words, self.machine)
        line = super().__getitem__(at)
        if line.startswith("s_cbranch"):
            claim = self.claims.get((at, self.machine.is_taken(line.split()[0])))
            self.verdicts += [(claim, self.truth[claim])] if claim else []
        return line


def test_a_condition_holds_on_every_run_that_takes_its_turn():
    verdicts = 0
    for seed in SEEDS:
        program, rng = Generator(seed), random.Random(seed)
        function = function_of("\n".join(program.lines), program.mcpu)
        conditions = conditions_of(function)
        lines = program.lines = WatchedLines(program.lines)
        lines.said, lines.claims = {}, {}
        for turn in conditions.turns.edges:
            for told in conditions.told([turn]):
                at = function.statement(told.position).line
                lines.said.setdefault(at, []).append(told.words)
                lines.claims[function.statement(turn.position).line, turn.is_taken] = at, told.words
        for _ in range(6):
            lines.machine, lines.truth, lines.verdicts = Machine(program, rng), {}, []
            lines.machine.run(80)
            assert [claim for claim, truth in lines.verdicts if truth is False] == [], f"seed {seed}"
            verdicts += len(lines.verdicts)
    assert verdicts > 10 * len(SEEDS)
