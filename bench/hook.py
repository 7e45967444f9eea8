"""Time the Triton hook beside Triton itself, on the kernels that make_pipelines.py compiles.

    hook.py [--seeds 1 2 3] [--count 40]

Both are CPU time within one run, with an empty cache. Exits 1 if the hook adds more than a quarter.
"""

import argparse
import os
import random
import sys
import tempfile
from typing import Any
from unittest.mock import patch

from make_pipelines import choose

from gcnasm_wait.integrations import triton as hook

MOST_ADDED = 0.25


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    spent, untimed = [], hook._Compile.filter

    def timed(*arguments: Any) -> Any:
        start = cpu_seconds()
        result = untimed(*arguments)
        spent.append(cpu_seconds() - start)
        return result

    with tempfile.TemporaryDirectory() as cache, patch.object(hook._Compile, "filter", timed):
        os.environ["TRITON_CACHE_DIR"] = cache
        hook.install(warn_only=True)
        start = cpu_seconds()
        for seed in args.seeds:
            for number in range(args.count):
                kernel, mcpu = choose(random.Random(f"{seed}/{number}"))
                kernel.compile(mcpu)
        ours = sum(spent)
        theirs = cpu_seconds() - start - ours
    print(
        f"{len(spent)} kernels: the hook takes {ours:.1f} s and Triton {theirs:.1f} s: +{ours / theirs:.0%}"
    )
    return not spent or ours > MOST_ADDED * theirs


if __name__ == "__main__":
    sys.exit(main())
