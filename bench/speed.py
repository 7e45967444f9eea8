"""Time the whole `gcnasm-wait fix` process beside `llvm-mc -filetype=obj`, on the same file.

    speed.py OUT_DIR [--runs 9] [--only REGEX]

Measures the installed command, which should be a compiled build (`pip install .`). The two programs
take turns, and each ratio is the median over the turns. In a turn of growth, a run at 1,000,000 is set
against the mean of ten at 100,000 around it, since a short run can dodge a busy machine and a long one
cannot. Each large input is also timed *plain*: on all paths, and without the codes for LDS.
Beside `-j 2` stands what two unrelated processes gain, which is all that the machine has to give.
Prints a table, and exits 1 if a goal is missed.
Inputs are made once and kept in OUT_DIR. Needs clang-22 and llvm-22.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from make_corpus import jobs
from repeats import LINEAR, text_of
from stress import SHAPES, generate

LINES = 100_000
FAST_SHAPES = ("straight", "gemm", "kernels")
COMPILER_TARGETS = ("gfx942", "gfx1100", "gfx1201")
MOST_MEGABYTES = 700
MOST_GROWTH = 12
PLAIN = ("--all-paths", "--ignore=lds-race,missing-barrier,unchecked-lds-access")
#: With values followed and LDS proved, the goal is this many times that of the plain run.
MOST_FOR_VALUES = 2
#: The counts at which the shapes of repeats.py are set against each other, and the depth of `doubling`.
FEW, MANY, DEPTH = 300, 3000, 25
MOST_SECONDS_AT_DEPTH = 5
FOLDER_FILES = 16
#: Instructions in each file, and the least gain. The small folder shows what start-up takes from it.
FOLDERS = ((25_000, 1.7), (2_500, None))


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Row(NamedTuple):
    name: str
    figures: str
    goal: str
    holds: bool | None


def cost(command: list[str], worst_status: int = 0) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if not 0 <= process.returncode <= worst_status:
        sys.exit(f"{shlex.join(command)} exited {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def twice_at_once(command: list[str]) -> Cost:
    with ThreadPoolExecutor(2) as pair:
        return max(pair.map(cost, [command, command]))


def in_turns(runs: int, *steps: Callable[[], Cost]) -> list[tuple[float, ...]]:
    """For each step, its seconds in every turn."""
    turns = [[step().seconds for step in steps] for _ in range(runs)]
    return list(zip(*turns, strict=True))


def median_ratio(first: Sequence[float], second: Sequence[float]) -> float:
    return median(a / b for a, b in zip(first, second, strict=True))


def product(*words: str) -> list[str]:
    return [*shlex.split(os.environ.get("GCNASM_WAIT", "gcnasm-wait")), *words]


def fix(path: Path) -> list[str]:
    return product("fix", str(path), *(["--expand"] if path.name.startswith("macros") else []))


def assemble(path: Path, mcpu: str) -> list[str]:
    return [
        "llvm-mc-22",
        "-triple=amdgcn-amd-amdhsa",
        f"-mcpu={mcpu}",
        "-filetype=obj",
        "-o",
        os.devnull,
        str(path),
    ]


def shape_file(out: Path, shape: str, size: int) -> Path:
    path = out / f"{shape}-{size}.s"
    if not path.exists():
        with path.open("w") as file:
            generate(shape, size, file)
    return path


def compiler_file(out: Path, mcpu: str, lines: int) -> Path:
    """Optimised output of about that many lines."""
    path = out / f"compiler-{mcpu}-{lines}.s"
    functions, text = max(1, lines // 700), ""
    while not path.exists():
        command, source = jobs(1, functions, mcpu, "default")["plain"]
        text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
        if text.count("\n") >= lines:
            path.write_text(text)
        functions = max(functions + 1, int(functions * 1.02 * lines / text.count("\n")))
    return path


def compared(name: str, ours: Sequence[float], theirs: Sequence[float], goal: float | None) -> Row:
    ratio = median_ratio(ours, theirs)
    figures = f"{median(ours):.2f} s against {median(theirs):.2f} s: {ratio:.2f}x"
    return Row(name, figures, f"{goal:g}x" if goal else "", ratio <= goal if goal else None)


def small_input(path: Path, runs: int) -> Row:
    ours, theirs = in_turns(runs, lambda: cost(fix(path)), lambda: cost(assemble(path, "gfx942")))
    return compared(path.stem, ours, theirs, 6)


def large_input(path: Path, mcpu: str, plain_goal: float, runs: int) -> Iterator[Row]:
    ours, plain, theirs = in_turns(
        runs, lambda: cost(fix(path)), lambda: cost([*fix(path), *PLAIN]), lambda: cost(assemble(path, mcpu))
    )
    yield compared(f"{path.stem}, plain", plain, theirs, plain_goal)
    yield compared(path.stem, ours, theirs, MOST_FOR_VALUES * plain_goal)
    yield compared(f"{path.stem}, against plain", ours, plain, None)


def growth(small: Path, large: Path, runs: int) -> Row:
    costs, ratios = [], []
    for _ in range(runs):
        around = [cost(fix(small)).seconds for _ in range(5)]
        costs.append(cost(fix(large)))
        around += [cost(fix(small)).seconds for _ in range(5)]
        ratios.append(costs[-1].seconds / mean(around))
    seconds, megabytes = median(each.seconds for each in costs), max(each.megabytes for each in costs)
    plain = cost([*fix(large), *PLAIN]).megabytes
    figures = f"{seconds:.1f} s: {median(ratios):.1f}x its own; {megabytes:.0f} MB, plain {plain:.0f} MB"
    holds = median(ratios) <= MOST_GROWTH and plain < MOST_MEGABYTES
    return Row(large.stem, figures, f"{MOST_GROWTH}x; plain {MOST_MEGABYTES} MB", holds)


def repeated(out: Path, command: str, shape: str, count: int) -> Callable[[], Cost]:
    path = out / f"{shape}-{count}.s"
    path.write_text(text_of(shape, count))
    worst_status = 2 if shape in ("misspelt", "doubling") else int(command == "check")
    return lambda: cost(product(command, str(path)), worst_status)


def linearity(out: Path, command: str, shape: str, runs: int) -> Row:
    """Start-up is most of a short run and would hide a square, so a run at a count of 1 is taken off both."""
    steps = [repeated(out, command, shape, count) for count in (1, FEW, MANY)]
    start_up, few, many = map(min, in_turns(runs, *steps))
    # Under a hundredth of a second, the difference is noise.
    ratio = (many - start_up) / max(few - start_up, 0.01)
    figures = f"{many:.2f} s against {few:.2f} s at {FEW}: {ratio:.1f}x without start-up"
    return Row(f"{command} {shape}-{MANY}", figures, f"{2 * MANY // FEW}x", ratio <= 2 * MANY / FEW)


def depth(out: Path, command: str) -> Row:
    seconds, megabytes = repeated(out, command, "doubling", DEPTH)()
    holds = seconds <= MOST_SECONDS_AT_DEPTH and megabytes < MOST_MEGABYTES
    goal = f"{MOST_SECONDS_AT_DEPTH} s; {MOST_MEGABYTES} MB"
    return Row(f"{command} doubling-{DEPTH}", f"{seconds:.2f} s; {megabytes:.0f} MB", goal, holds)


def rows(out: Path, runs: int, only: str) -> Iterator[Row]:
    for mcpu in COMPILER_TARGETS:
        if re.search(only, f"compiler-{mcpu}-{LINES}"):
            yield from large_input(compiler_file(out, mcpu, LINES), mcpu, 1, runs)
    if re.search(only, "compiler-gfx942-1000"):
        yield small_input(compiler_file(out, "gfx942", 1000), 4 * runs)
    if re.search(only, "gemm-1000"):
        yield small_input(shape_file(out, "gemm", 1000), 4 * runs)
    for shape in SHAPES:
        if re.search(only, f"{shape}-{LINES}"):
            goal = 1 if shape in FAST_SHAPES else 3
            yield from large_input(shape_file(out, shape, LINES), "gfx942", goal, runs)
        if re.search(only, f"{shape}-{10 * LINES}"):
            yield growth(shape_file(out, shape, LINES), shape_file(out, shape, 10 * LINES), 1 + runs // 2)
    for command in ("check", "fix"):
        for shape in LINEAR:
            if re.search(only, f"{command} {shape}-{MANY}"):
                yield linearity(out, command, shape, runs)
        if re.search(only, f"{command} doubling-{DEPTH}"):
            yield depth(out, command)
    for size, goal in FOLDERS:
        if re.search(only, f"folder-{size}"):
            yield parallel(out, size, goal, 3 * runs)


def parallel(out: Path, size: int, goal: float | None, runs: int) -> Row:
    folder = out / f"folder-{size}"
    folder.mkdir(exist_ok=True)
    for seed in range(FOLDER_FILES):
        with (folder / f"{seed}.s").open("w") as file:
            generate("kernels", size, file, seed)
    serial, shared = (product("fix", "--diff", "-j", jobs, str(folder)) for jobs in "12")
    two, one, both = in_turns(runs, lambda: cost(shared), lambda: cost(serial), lambda: twice_at_once(serial))
    gain, ceiling = median_ratio(one, two), 2 * median_ratio(one, both)
    times = f"{median(two):.2f} s against {median(one):.2f} s with -j 1"
    figures = f"{times}: {gain:.2f}x as fast; the machine {ceiling:.2f}x"
    return Row(
        f"{folder.name} with -j 2", figures, f"{goal}x" if goal else "", gain >= goal if goal else None
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="time only the inputs whose names match")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    print("| Input | Measured | Goal | |\n|---|---|---|---|")
    missed = False
    for row in rows(args.out, args.runs, args.only):
        verdict = {True: "holds", False: "missed", None: ""}[row.holds]
        print(f"| {row.name} | {row.figures} | {row.goal} | {verdict} |", flush=True)
        missed = missed or row.holds is False
    return missed


if __name__ == "__main__":
    sys.exit(main())
