"""Judge races through LDS by running every wave of one workgroup on made-up arguments.

    lds_referee.py FILE.<mcpu>.s ...

Two accesses to one byte, not both reads, race unless they are ordered. Between waves, the first must be
retired by a wait before its wave signals a barrier that the second's wave has then passed. Within a wave,
`ds_` instructions keep their order, and a copy into LDS must be retired first. Two writes never count, since
layouts repeat data on purpose, nor does a read whose result goes unused.
It sees only the paths and addresses of its runs, and no gather copy, named barrier, call or `flat_` access:
a race that it reports is real under this model, and its silence proves nothing.
"""

import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import lanes
from lanes import Touch
from referee import Flight, Program, Step, Verdict, limits, parse, retire, target_of, walk

Run = list[list[Touch]]  # a trace for each wave
Waits = dict[
    int, dict[str, int] | None
]  # by line: other counts for a wait, or None to skip a wait or barrier


@dataclass(frozen=True, order=True)
class Race:
    kind: str  # as "copy/read": what came first, then what touched its bytes
    cause: str  # "no wait" where a wait would cure it, else "no barrier"
    first: int
    second: int


@dataclass
class Access:
    touch: Touch
    passed: int  # barriers that its wave had passed when it was issued
    signalled: int  # barriers that its wave had signalled by then
    released: int = -1  # barriers that its wave had signalled when a wait retired it


def runs(text: str, mcpu: str, seeds: range = range(3)) -> Iterator[Run]:
    program = parse(text, mcpu)
    for name in program.functions:
        for seed in seeds:
            if given := lanes.launch(text, name, mcpu, seed):
                yield [lanes.Wave(program, given, number, seed).run(name) for number in range(given.waves)]


def along_runs(text: str, mcpu: str, seeds: range = range(3)) -> Verdict:
    """The register faults and stalls of the first wave, on the paths that it really takes."""
    program, verdict = parse(text, mcpu), Verdict()
    for name in program.functions:
        for seed in seeds:
            if given := lanes.launch(text, name, mcpu, seed):
                wave = lanes.Wave(program, given, 0, seed)
                wave.run(name)
                walk(
                    Program(mcpu, wave.path[: wave.sure], {name: 0}, {name: False}),
                    name,
                    random.Random(),
                    verdict,
                    False,
                )
    return verdict


def role(touch: Touch) -> str:
    return "read" if touch.reads else "copy" if touch.step.is_async else "write"


def accesses(trace: list[Touch], mcpu: str, changed: Waits, found: set[Race]) -> list[Access]:
    """One wave's known accesses. Races within the wave are added to `found`."""
    flights: list[Flight] = []
    pending: list[tuple[Flight, Access]] = []
    every, passed, signalled, most = [], 0, 0, limits(mcpu)
    for touch in trace:
        step: Step = touch.step
        if changed.get(step.line, {}) is None:
            continue
        full = {counter: most.get(counter, 63) - 1 for counter in step.counters}
        for counter, count in (full or changed.get(step.line, step.wait) or {}).items():
            retire(flights, counter, count)
        matters = touch.writes or (touch.reads and (touch.used or step.is_async))
        for flight, access in pending:
            if not flight.owed:
                access.released = signalled
            elif matters and flight.step.is_async and (access.touch.writes or 0) & (touch.reads or 0):
                found.add(Race("copy/read", "no wait", flight.step.line, step.line))
        pending = [pair for pair in pending if pair[0].owed]
        signalled += step.mnemonic == "s_barrier" or step.mnemonic.startswith("s_barrier_signal")
        passed += step.mnemonic in ("s_barrier", "s_barrier_wait")
        if step.counters:
            flights.append(Flight(step, 0, set(step.counters)))
            if matters:
                every.append(Access(touch, passed, signalled))
                pending.append((flights[-1], every[-1]))
    for _, access in pending:
        access.released = signalled
    return every


def races(run: Run, mcpu: str, changed: Waits | None = None) -> set[Race]:
    found: set[Race] = set()
    waves = [accesses(trace, mcpu, changed or {}, found) for trace in run]
    for number, wave in enumerate(waves):
        reads: dict[int, dict[int, int]] = {}  # of the other waves: by barriers passed, then by line
        writes: dict[int, dict[int, int]] = {}
        roles = {}
        for other in (access for n, each in enumerate(waves) if n != number for access in each):
            row, line = (
                (reads if other.touch.reads else writes).setdefault(other.passed, {}),
                other.touch.step.line,
            )
            row[line], roles[line] = (
                row.get(line, 0) | (other.touch.reads or other.touch.writes),
                role(other.touch),
            )
        for access in wave:
            touched, rivals = (
                (access.touch.reads, writes) if access.touch.reads else (access.touch.writes, reads)
            )
            for passed in range(access.passed, access.released + 1):
                for line, others in rivals.get(passed, {}).items():
                    if touched & others:
                        cause = "no wait" if passed > access.signalled else "no barrier"
                        found.add(
                            Race(f"{role(access.touch)}/{roles[line]}", cause, access.touch.step.line, line)
                        )
    return found


def coverage(every: list[Run]) -> tuple[int, int]:
    """How many of the LDS instructions that ran always had known addresses, and how many ran."""
    touches = [t for run in every for trace in run for t in trace if (t.reads, t.writes) != (0, 0)]
    lines = {t.step.line for t in touches}
    return len(lines - {t.step.line for t in touches if None in (t.reads, t.writes)}), len(lines)


if __name__ == "__main__":
    racy = False
    for file in map(Path, sys.argv[1:]):
        every = list(runs(file.read_text(), target_of(file)))
        found = sorted({race for run in every for race in races(run, target_of(file))})
        for race in found[:5]:
            print(f"{file}:{race.second}: {race.kind} race with line {race.first}, {race.cause}")
        known, total = coverage(every)
        print(f"{file}: {len(found)} races; addresses known for {known} of {total} LDS instructions")
        racy |= bool(found)
    sys.exit(racy)
