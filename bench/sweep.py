"""Run the corpus measures over fresh seeds, taking the ways of compiling in turn.

    sweep.py OUT_DIR [--first 101] [--seeds 20] [--functions 4]

Needs clang and llvm in versions 22 and 19. The corpora stay in OUT_DIR, one folder for each seed.
"""

import argparse
import subprocess
import sys
from itertools import cycle
from pathlib import Path

from make_corpus import VARIANTS, write_corpus

MEASURES = ("keep", "restore", "mutants")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--first", type=int, default=101)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--functions", type=int, default=4)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    args = parser.parse_args()

    folders = []
    for seed, variant in zip(range(args.first, args.first + args.seeds), cycle(VARIANTS)):
        folders.append(args.out / f"{seed}-{variant}")
        if not folders[-1].exists():
            write_corpus(folders[-1], seed, args.functions, variant=variant)
    scoreboard = [sys.executable, str(Path(__file__).with_name("scoreboard.py"))]
    status = 0
    for name in args.measures:
        # LLVM 19 lacks a wait before `flat_` that LLVM 22 inserts, so its output is not always clean.
        chosen = [str(folder) for folder in folders if name != "keep" or not folder.name.endswith("llvm19")]
        status |= subprocess.call([*scoreboard, name, *chosen])
    return status


if __name__ == "__main__":
    sys.exit(main())
