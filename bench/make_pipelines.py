"""Compile seeded random tilings of the Triton kernels in triton_kernels.py, for the measures of LDS races.

    make_pipelines.py OUT_DIR [--seed N] [--count N]

Needs Triton. Debug lines are left out. Triton's output is not always free of races: the referee decides.
"""

import argparse
import random
import re
from pathlib import Path

from triton_kernels import (
    ASYNC_TARGETS,
    TARGETS,
    Kernel,
    attention,
    matmul,
    matmul_tensor,
    ring_async,
    ring_tensor,
)


def choose(rng: random.Random) -> tuple[Kernel, str]:
    mcpu, kind = rng.choice(TARGETS + ("gfx942", "gfx950", "gfx950")), rng.random()
    options = {"num_warps": rng.choice((2, 4, 8, 8)), "num_stages": rng.choice((1, 2, 2, 3, 4))}
    sides = (32, 64, 128, 128, 256) if options["num_warps"] == 8 else (32, 64, 64, 128)
    tile = {"BM": rng.choice(sides), "BN": rng.choice(sides), "BK": rng.choice((16, 32, 64))}
    element = rng.choice(("*fp16 ", "*bf16 ", "*fp32 ")) if mcpu.startswith("gfx9") else "*fp16 "
    if kind < 0.15 and mcpu in ASYNC_TARGETS:
        depth = {"DEPTH": rng.randint(2, 5)}
        if mcpu == "gfx1250" and rng.random() < 0.5:
            return Kernel("ring_tensor", ring_tensor, "*fp32 *fp32 i32", depth), mcpu
        return Kernel(
            "ring_async", ring_async, "*fp32 *fp32 i32", depth | {"WAVE": 64 if mcpu == "gfx950" else 32}
        ), mcpu
    if kind < 0.5 and mcpu == "gfx1250":
        return Kernel("matmul_tensor", matmul_tensor, element * 3 + "i32 i32 i32", tile, options), mcpu
    if kind < 0.7:
        return Kernel(
            "matmul", matmul, element * 3 + "i32 i32", tile, options, buffers=rng.random() < 0.7
        ), mcpu
    heads = {"BM": rng.choice((64, 128)), "BN": rng.choice((32, 64)), "D": rng.choice((32, 64))}
    return Kernel(
        "attention", attention, "*fp16 " * 4 + "i32 fp32", heads, options | {"num_warps": rng.choice((4, 8))}
    ), mcpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for n in range(args.count):
        kernel, mcpu = choose(random.Random(f"{args.seed}/{n}"))
        text = re.sub(r"(?m)^(\t\.(loc|file|cfi_\w+)\b.*|\.Ltmp\d+:)\n", "", kernel.compile(mcpu))
        text = re.sub(
            r"(?s)\t\.section\t\.debug_.*?(?=\t\.section\t(?!\.debug)|\t\.amdgpu_metadata|\Z)", "", text
        )
        (args.folder / f"{kernel.name}{n}.{mcpu}.s").write_text(
            f"; {kernel.types} {kernel.constants} {kernel.options}\n{text}"
        )
