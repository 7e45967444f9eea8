"""Run the corpus measures over fresh seeds, taking the ways of compiling in turn.

    sweep.py OUT_DIR [--first 101] [--seeds 20] [--functions 4]

Needs clang and llvm in versions 22 and 19. The corpora stay in OUT_DIR, one folder for each seed.
"""

import argparse
import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path

from make_corpus import VARIANTS, write_corpus

MEASURES = ("keep", "restore", "mutants", "hazards")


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
    environment = {"GCNASM_WAIT": "library", **os.environ}
    runs = [(name, "all variants", folders) for name in args.measures if name != "hazards"]
    if "hazards" in args.measures:
        # LLVM 22 places one wait of gfx11 in wave64 elsewhere, which would hide any other drift.
        wave64 = [folder for folder in folders if folder.name.endswith("wave64")]
        others = [folder for folder in folders if folder not in wave64]
        runs += [("hazards", "all but wave64", others), ("hazards", "wave64", wave64)]
    status = 0
    for name, title, chosen in runs:
        if chosen:
            print(f"== {name}, {title}", flush=True)
            status |= subprocess.call([*scoreboard, name, *map(str, chosen)], env=environment)
    return status


if __name__ == "__main__":
    sys.exit(main())
