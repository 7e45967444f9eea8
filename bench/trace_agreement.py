"""How well the stall estimate ranks the waits of a thread trace.

    python bench/trace_agreement.py stats.csv --mcpu gfx942

The kernel is rebuilt from the rows that ran, with `s_endpgm` in place of all other code. The estimate sees
that code, and none of the trace's numbers. Public traces, under the MIT licence, are in ROCm/rocm-systems at
projects/rocprof-trace-decoder/test/control/.
"""

import argparse
import re
from pathlib import Path
from statistics import StatisticsError, correlation

from gcnasm_wait.checker import analyse
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.timing_wording import loop_sentence
from gcnasm_wait.explain.trace_file import Trace, TracedKernel, read_trace
from gcnasm_wait.explain.trace_match import attach_trace
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.reader import read

BRANCH = re.compile(r"(s_c?branch\w*) (\d+)")


def source_of(kernel: TracedKernel) -> str:
    ran = {row.address for row in kernel.rows if row.hits or row.text.startswith("s_delay_alu")}
    lines = ["kernel:"]
    for row in kernel.rows:
        text = row.text if row.address in ran else "s_endpgm"
        if branch := BRANCH.fullmatch(text):
            target = row.address + 4 + 4 * ((int(branch[2]) ^ 0x8000) - 0x8000)
            text = f"{branch[1]} .L{target if target in ran else 'never'}"
        lines.append(f".L{row.address}: {text}")
    return "\n".join([*lines, ".Lnever: s_endpgm", ""])


def ranks(values: list[float]) -> list[float]:
    """Ties share the mean of their ranks."""
    places: dict[float, list[int]] = {}
    for place, value in enumerate(sorted(values)):
        places.setdefault(value, []).append(place)
    return [sum(places[value]) / len(places[value]) for value in values]


def spearman(pairs: list[tuple[float, float]]) -> str:
    try:
        return f"{correlation(ranks([a for a, _ in pairs]), ranks([b for _, b in pairs])):.2f}"
    except StatisticsError:
        return "undefined"


def compare(kernel: TracedKernel, options: Options) -> None:
    explanation = Explanation(*analyse(read(source_of(kernel), "kernel", options), options), options)
    for problem in explanation.problems:
        print(f"not analysed: {problem.message}")
    attach_trace(explanation, Trace("", [kernel]))
    waits = [w for line in explanation.lines() for w in line if w.stall and w.measured and w.measured.hits]
    print(f"{kernel.name[:60]}: {len(waits)} waits ran")
    if not waits:
        return
    print("Spearman, by share of the kernel:", spearman([(w.stall.share, w.measured.stall) for w in waits]))
    print(
        "  for comparison, being in a loop:", spearman([(w.stall.in_loop, w.measured.stall) for w in waits])
    )
    each = [(w.stall.cycles, w.measured.stall / w.measured.hits) for w in waits]
    print("Spearman, by cycles for each hit:", spearman(each))
    estimated = sorted(waits, key=lambda wait: -wait.stall.share)
    measured = sorted(waits, key=lambda wait: -wait.measured.stall)
    for top in (5, 10):
        common = {wait.at for wait in estimated[:top]} & {wait.at for wait in measured[:top]}
        held, best = (sum(wait.measured.stall for wait in order[:top]) for order in (estimated, measured))
        print(f"top {top}: {len(common)} in common, with {held / best:.0%} of the stall of the measured top")
    print("measured rank, cycles a hit; estimated rank, cycles")
    for rank, wait in enumerate(measured[:10], 1):
        numbers = f"{rank:4} {wait.measured.each:6} {wait.stall.rank or '-':>4} {wait.stall.cycles:6}"
        print(f"{numbers}  {explanation.text(wait.at)}{', in a loop' * wait.stall.in_loop}")
    for function in explanation.functions:
        for loop in explanation.loops_of(function):
            print("loop:", loop_sentence(explanation, loop))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("csv", type=Path)
    parser.add_argument("--mcpu", required=True)
    arguments = parser.parse_args()
    try:
        for kernel in read_trace(arguments.csv.read_bytes(), str(arguments.csv)).kernels:
            compare(kernel, Options(arguments.mcpu))
    except (InputError, OSError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
