"""Which row of a trace is which instruction of a program.

A trace has a disassembler's spellings, numbers for branch targets, and gaps where code did not run. So
two instructions are alike if they have the same unit, registers and verb, and rows are paired with
instructions in order. After a gap or a difference, pairing resumes where the longest run of rows agrees.
Unrolled code has many such places, and of those it takes the one that the addresses point to.
"""

import re
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.timing import timing_of
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Measured
from gcnasm_wait.explain.trace_file import Row, Trace, TracedKernel
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.sizes import LONGEST_INSTRUCTION, instruction_size

#: The share of a kernel's executed rows that must find their instruction, for it to be the same kernel.
_ENOUGH: Final = 0.8
#: How many places on each side are tried where pairing resumes, and how many rows are compared at each.
_PLACES: Final = 32
_LONGEST_RUN: Final = 64
#: A shorter run than this is trusted only within a few instructions of the last pair.
_SHORTEST_RUN: Final = 3
_NEAR: Final = 4

# The verbs that the assembler takes under an old name and the disassembler prints under a new one.
_RENAMED: Final = re.compile(r"(read)|(write)|ffb[hl]|ff1|flbit|cl[sz]|ctz")

_BARRIERS: Final = ("s_barrier", "s_barrier_wait")

_Key = tuple[object, ...]


class Difference(NamedTuple):
    """A row that the program lacks or has otherwise, or one that the program has more code ahead of."""

    row: Row
    #: The statement that stands in its place, or the nearest.
    at: int


@dataclass
class Match:
    kernel: TracedKernel
    #: By statement.
    pairs: dict[int, Row] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)
    #: The waits among `pairs` whose counts are not those of the trace.
    recounted: set[int] = field(default_factory=set)
    #: Whether the program has a function of the kernel's name.
    is_named: bool = False

    @property
    def executed(self) -> int:
        return sum(row.hits > 0 for row in self.kernel.rows)

    @property
    def found(self) -> int:
        return sum(row.hits > 0 for row in self.pairs.values())

    @property
    def is_same_kernel(self) -> bool:
        return self.found >= _ENOUGH * self.executed


def attach_trace(explanation: Explanation, trace: Trace) -> list[Match]:
    """Give the explanation what was measured. Returns a match for each traced kernel.

    Where several kernels fit the same code, the one of its name has it, or else the one that fits best.
    """
    if not explanation.functions:
        return [Match(kernel) for kernel in trace.kernels]
    code = _Code(explanation)
    matches = [code.match(kernel) for kernel in trace.kernels]
    owners: dict[int, str] = {}
    for match in sorted(matches, key=lambda each: (not each.is_named, len(each.differences), -each.found)):
        name = match.kernel.name
        rivals = sum(owners.get(index, name) != name for index in match.pairs)
        if rivals * 2 > len(match.pairs):
            match.pairs = {}
        if match.is_same_kernel:
            owners.update(dict.fromkeys(match.pairs, name))
    measured: dict[int, Measured] = {}
    for name in dict.fromkeys(owners.values()):
        own = [each for each in matches if each.is_same_kernel and each.kernel.name == name]
        _record(explanation, own, measured)
    explanation.set_measured(measured)
    return matches


def _record(explanation: Explanation, matches: list[Match], measured: dict[int, Measured]) -> None:
    """A kernel is in a trace more than once if its code object was loaded again."""
    total = sum(row.latency + row.idle for match in matches for row in match.kernel.rows)
    issue = timing_of(explanation.program.target).issue
    for match in matches:
        barriers = _barriers(match.kernel.rows, issue)
        for index, paired in match.pairs.items():
            row = barriers.get(paired, paired)
            function, position = explanation.spots[index]
            is_wait = function.code[position].traits & op.COUNTER_WAIT
            old = measured.get(index, Measured(0, 0, 0, 0.0, ""))
            # Where no stall is listed, all the time of a wait is one.
            stall = row.stall if row.stall is not None else row.latency if is_wait else 0
            measured[index] = Measured(
                old.hits + row.hits,
                old.stall + stall,
                old.cycles + row.latency + row.idle,
                old.share + stall / max(total, 1),
                row.text if index in match.recounted else "",
            )


def _barriers(rows: list[Row], issue: int) -> dict[Row, Row]:
    """The rows of barriers, each with one hit for an execution and with all but its issue as stall.

    In AMD's traces, a barrier has two hits for each execution on CDNA. On RDNA, the time for which it holds
    the wave is in its latency, and mostly not in its stall.
    """
    found: dict[Row, Row] = {}
    following = 0
    for row in reversed(rows):
        if row.text.partition(" ")[0] in _BARRIERS:
            hits = following if row.hits == 2 * following else row.hits
            found[row] = row._replace(hits=hits, stall=max(row.stall or 0, row.latency - issue * hits))
        elif row.hits:
            following = row.hits
    return found


class _Code:
    """A program's instructions in the order of the text. A *number* is an index into these lists."""

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation
        self.decoder = explanation.functions[0].decoder
        self.indices: list[int] = []
        self.instructions: list[Instruction] = []
        self.keys: list[_Key] = []
        self.numbers: dict[_Key, list[int]] = {}
        #: The least and the most bytes that each may take, and the sums of the least.
        self.sizes: list[tuple[int, int]] = []
        self.offsets: list[int] = []
        self.starts: dict[str, int] = {}

    def _index(self) -> None:
        program = self.explanation.program
        for index, (function, position) in sorted(self.explanation.spots.items()):
            instruction, statement = function.code[position], program.statements[index]
            if instruction.opcode.unit == op.PSEUDO:
                continue
            # Decoded again, it has the registers that it names, whatever bank or index mode holds.
            key = _key(self._decode(f"{statement.name} {statement.operands}", index) or instruction)
            self.starts.setdefault(function.name, len(self.keys))
            self.numbers.setdefault(key, []).append(len(self.keys))
            self.indices.append(index)
            self.instructions.append(instruction)
            self.keys.append(key)
            self.sizes.append(instruction_size(program, statement.name, statement.operands, index))
        self.offsets = list(accumulate([least for least, _ in self.sizes], initial=0))

    def _decode(self, text: str, index: int) -> Instruction | None:
        name, _, operands = text.partition(" ")
        try:
            return self.decoder.decode(name, operands.strip(), index)
        except ValueError:
            return None

    def match(self, kernel: TracedKernel) -> Match:
        if not self.offsets:
            self._index()
        decoded = [self._decode(re.split("//|;|/\\*", row.text)[0], 0) for row in kernel.rows]
        keys = [() if each is None else _key(each) for each in decoded]
        starts = [self.starts[kernel.name]] if kernel.name in self.starts else self._likely_starts(keys)
        tried = [self._pair(kernel, decoded, keys, start) for start in starts]
        best = min(tried, key=lambda each: (-each.found, len(each.differences)), default=Match(kernel))
        best.is_named = kernel.name in self.starts
        return best

    def _likely_starts(self, keys: list[_Key]) -> list[int]:
        """The beginnings of the few functions that have most in common with some rows."""
        starts, wanted = sorted(self.starts.values()), Counter(keys)
        ends = [*starts[1:], len(self.keys)]
        shared = {
            start: ((Counter(self.keys[start:end]) & wanted).total(), start - end)
            for start, end in zip(starts, ends[: len(starts)], strict=True)
        }
        return sorted(starts, key=shared.__getitem__, reverse=True)[:_NEAR]

    def _pair(
        self, kernel: TracedKernel, decoded: list[Instruction | None], keys: list[_Key], start: int
    ) -> Match:
        match, rows = Match(kernel), kernel.rows
        # The number that is expected next, and the address at which the last pair ends at the least and most.
        expected, least, most = start, rows[0].address, rows[0].address
        for place, row in enumerate(rows):
            follows = row.address <= most
            number = expected
            if not follows or expected >= len(self.keys) or self.keys[expected] != keys[place]:
                # A row that never ran would take the place of its twin that did, if its own code has changed.
                gap = 0 if follows else row.address - least
                number = self._resume(match, keys, place, expected, gap) if row.hits else -1
            if number < 0 or self.indices[number] in match.pairs:
                if row.hits:
                    match.differences.append(Difference(row, self.indices[min(expected, len(self.keys) - 1)]))
                if follows:
                    least, most = row.address + 4, row.address + LONGEST_INSTRUCTION
                continue
            index, traced = self.indices[number], decoded[place]
            if traced is not None and traced.counts != self.instructions[number].counts:
                match.recounted.add(index)
                match.differences.append(Difference(row, index))
            elif number != expected and follows and place and not self._skips(rows, place, expected, number):
                if not match.differences or match.differences[-1].row is not rows[place - 1]:
                    match.differences.append(Difference(row, self.indices[min(expected, number)]))
            match.pairs[index] = row
            expected = number + 1
            least, most = row.address + self.sizes[number][0], row.address + self.sizes[number][1]
        return match

    def _skips(self, rows: list[Row], place: int, expected: int, number: int) -> bool:
        """Whether the addresses leave room for the instructions that lie between two pairs."""
        room = rows[place].address - rows[place - 1].address
        return 0 < expected < number and self.offsets[number] - self.offsets[expected - 1] <= room

    def _resume(self, match: Match, keys: list[_Key], place: int, expected: int, gap: int) -> int:
        """The instruction of a row that lies about `gap` bytes past the one expected; or -1."""
        rows, candidates = match.kernel.rows, self.numbers.get(keys[place], [])
        offset = self.offsets[min(expected, len(self.keys))] + gap
        middle = bisect_left(candidates, bisect_left(self.offsets, offset))
        best, chosen = (0, False, 0), -1
        for number in candidates[max(middle - _PLACES, 0) : middle + _PLACES]:
            run = 1
            while (
                run < min(_LONGEST_RUN, len(rows) - place, len(self.keys) - number)
                and keys[place + run] == self.keys[number + run]
            ):
                run += 1
            is_near = 0 <= number - expected <= _NEAR or (
                gap > 0 and abs(self.offsets[number] - offset) <= 16
            )
            score = (run, number >= expected, -abs(self.offsets[number] - offset))
            if (run >= _SHORTEST_RUN or is_near) and score > best and self.indices[number] not in match.pairs:
                best, chosen = score, number
        return chosen


def _key(instruction: Instruction) -> _Key:
    """Constants are left out, and so is vcc, which short forms need not name."""
    if instruction.traits & op.COUNTER_WAIT:
        return ("wait",)
    verb = instruction.opcode.name.partition("_")[2]
    if renamed := _RENAMED.match(verb):
        verb = "load" if renamed[1] else "store" if renamed[2] else "count"
    registers = [each & ~r.VCC for each in instruction.operand_registers]
    return (instruction.opcode.unit, verb[:2], *filter(None, registers))
