"""`--recount` and `--fold` on hand-written GEMMs. Prints the tables of docs/tuning.md.

    python bench/tuning.py [--mcpu TARGET] FILE...

The main loop is the innermost loop with the most multiplications.
"""

import argparse
import random
import re
from pathlib import Path
from typing import NamedTuple

from gcnasm_wait import fix
from gcnasm_wait.checker import analyse
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import replay
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.repair.rebuild import without_register_waits
from gcnasm_wait.source.reader import read
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.stalls import estimate_stalls
from gcnasm_wait.waits.variants import variant


class Kernel(NamedTuple):
    """`loop` has the positions of the main loop, and the estimates are for one trip."""

    function: Function
    loop: list[int]
    stall: int
    cycles: int

    @property
    def waits(self) -> int:
        return sum(bool(self.function.code[at].traits & op.COUNTER_WAIT) for at in self.loop)


def kernel_of(text: str, path: str, mcpu: str | None) -> Kernel:
    options = Options(mcpu=mcpu)
    found = []
    for function in analyse(read(text, path, options), options)[1].functions:
        loops = estimate_stalls(function).loops
        for each in loops:
            if not any(other.loop.outer is each.loop for other in loops):
                positions = sorted({at for block in each.loop.blocks for at in range(block.start, block.end)})
                found.append(Kernel(function, positions, each.time.stall, each.time.cycles))
    return max(
        found, key=lambda k: sum(bool(re.search("mfma|wmma|fma", k.function.code[at].text)) for at in k.loop)
    )


def numbered(text: str) -> str:
    """With a comment on each wait, by which it is known again after lines have moved."""
    return re.sub(r"(?m)^\s*s_wait.*", lambda wait: f"{wait[0]} ; wait #{wait.start()}", text)


def numbers_of(function: Function) -> dict[int, str]:
    """By position. A wait that was added has none."""
    lines, code = function.program.source.lines, function.code
    waits = {at: lines[function.statement(at).line] for at in range(len(code)) if code[at].counts is not None}
    return {at: line.rpartition("#")[2] for at, line in waits.items() if "; wait #" in line}


def counts_of(function: Function) -> dict[tuple[str, int], int]:
    """By the wait's number and its counter."""
    waits = numbers_of(function).items()
    return {(n, counter): count for at, n in waits for counter, count in function.code[at].counts.items()}


def changed(old: Function, new: Function) -> set[tuple[str, int]]:
    return {key for key, _ in counts_of(old).items() ^ counts_of(new).items()}


def moves(kernel: Kernel) -> list[tuple[int, int]]:
    """Each load, with a later wait on its counter behind which it can go; failing that, with a later load."""
    code, counter_of = kernel.function.code, kernel.function.decoder.counters.counter_of
    found, past_waits = [], []
    for at in kernel.loop:
        load = code[at]
        if load.event is None or not load.loads & r.VECTORS:
            continue
        for below in range(at + 1, kernel.loop[-1]):
            other = code[below]
            is_barred = other.traits & op.ORDERS or other.opcode.flow != op.NEXT
            is_barred |= other.event is not None and not other.loads and other.opcode.unit == load.opcode.unit
            written = other.writes | other.loads
            if is_barred or kernel.function.has_label_before(below) or written & (load.reads | load.loads):
                break
            if other.reads & load.loads:
                break
            if other.loads and other.event.queues == load.event.queues:
                found.append((at, below))
            elif counter_of[load.event.queues[0]] in (other.counts or {}):
                past_waits.append((at, below))
    return past_waits or found


def meeting(function: Function, line: int) -> set[tuple[str, int]]:
    """The counts ahead of which the load at a line may be in flight."""
    code = function.code
    at = next(at for at in range(len(code)) if function.statement(at).line == line)
    tagged = variant(function, {at: code[at].replace(loads=code[at].loads | r.FORMERLY_RETIRED)})
    waits = numbers_of(function)
    queues = code[at].event.queues
    counter = function.decoder.counters.counter_of[queues[0]]
    states = replay(tagged, Plan(tagged), waits)
    return {(waits[at], counter) for _, at, state in states if state.holds(queues, r.FORMERLY_RETIRED)}


def recount_row(text: str, path: str, mcpu: str | None, tries: int) -> list[object]:
    """The kernel is repaired first, since some have faults outside the main loop."""
    repaired = fix(text, filename=path, mcpu=mcpu)
    text = numbered(repaired.text)
    kernel = kernel_of(text, path, mcpu)
    function = kernel.function
    exact = kernel_of(fix(text, filename=path, mcpu=mcpu, recount=True).text, path, mcpu).function
    over_strong = changed(function, exact)
    possible = moves(kernel)
    chosen = random.Random(0).sample(possible, min(tries, len(possible)))
    dependent = others = added = 0
    for at, below in chosen:
        source, target = function.statement(at).line, function.statement(below).line
        lines = text.splitlines(keepends=True)
        lines.insert(target, lines.pop(source).rstrip() + " ; moved\n")
        result = fix("".join(lines), filename=path, mcpu=mcpu, recount=True)
        assert len(result.findings) <= len(repaired.findings), result.findings
        new = kernel_of(result.text, path, mcpu).function
        added += result.text.count("s_wait") - text.count("s_wait")
        target = next(n for n, line in enumerate(result.text.splitlines()) if line.endswith("; moved"))
        differing = changed(function, new) - over_strong
        near = meeting(function, source) | meeting(new, target)
        dependent += len(differing & near)
        others += len(differing - near)
    return [len(counts_of(function)), len(over_strong), len(chosen), dependent, others, added]


def fold_row(text: str, path: str, mcpu: str | None) -> list[object]:
    author = kernel_of(text, path, mcpu)
    function = author.function
    bare = without_register_waits(function, Rewriter(function.decoder, Origins(function.program)))
    gone = {bare.statement(at).line for at, each in enumerate(bare.code) if each.traits & op.REMOVED}
    stripped = "".join(line for n, line in enumerate(text.splitlines(keepends=True)) if n not in gone)
    plain, folded = (
        kernel_of(fix(stripped, filename=path, mcpu=mcpu, fold=fold).text, path, mcpu)
        for fold in (False, True)
    )
    ratio = f"{folded.waits / author.waits:.2f}"
    return [
        author.waits,
        plain.waits,
        folded.waits,
        ratio,
        author.stall,
        folded.stall,
        author.cycles,
        folded.cycles,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--mcpu")
    parser.add_argument("--moves", type=int, default=5, help="how many loads to move, one at a time")
    arguments = parser.parse_args()
    for path in arguments.files:
        text = Path(path).read_text()
        rows = {"fold": fold_row(text, path, arguments.mcpu)}
        if arguments.moves:
            rows["recount"] = recount_row(text, path, arguments.mcpu, arguments.moves)
        for name, row in rows.items():
            print(name, "|", Path(path).stem, "|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
