"""Write seeded programs whose waits are right only because their branches agree with one another.

    make_paths.py OUT_DIR [--seed N] [--count N]

The inputs are s8, s9 and s10. They meet only unsigned tests against small constants, so the runs
in INPUTS take every kind of path that any input can. Each wait is the weakest that those runs allow,
and a program is kept only if some path that no input takes would need more.
"""

import argparse
import itertools
import random
from collections.abc import Iterator
from pathlib import Path

import lanes
from referee import Program, Step, Verdict, judge, parse, walk

MCPU = "gfx90a"
INPUTS = list(itertools.product(range(9), range(6), range(2)))
OPPOSITE = {"eq": "lg", "lg": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


def real_paths(text: str) -> list[list[Step]]:
    program, found = parse(text, MCPU), {}
    for inputs in INPUTS:
        wave = lanes.Wave(
            program, lanes.Launch((64, 1, 1), 64, dict(zip((8, 9, 10), inputs, strict=False)), {}), 0, 0
        )
        wave.run("k")
        assert wave.sure is None, "a branch on an unknown"
        found[tuple(step.line for step in wave.path)] = wave.path
    return list(found.values())


def faults_on(paths: list[list[Step]]) -> list[int]:
    verdict = Verdict()
    for path in paths:
        walk(Program(MCPU, path, {"k": 0}, {"k": False}), "k", random.Random(), verdict, False)
    return sorted(verdict.faults)


def faults(text: str) -> list[int]:
    """The lines that use a register too early on some real run."""
    return faults_on(real_paths(text))


class Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.labels = rng, itertools.count()
        self.tests = [
            (register, rng.choice(list(OPPOSITE)), rng.randint(1, 3)) for register in ("s8", "s8", "s9")
        ]

    def work(self) -> Iterator[str]:
        for _ in range(self.rng.randint(1, 3)):
            n = self.rng.randint(1, 5)
            load = f"global_load_dword v{n}, v0, s[0:1] offset:{4 * self.rng.randrange(64)}"
            yield from (
                [load] if self.rng.random() < 0.6 else ["s_waitcnt vmcnt(63)", f"v_add_f32 v9, v{n}, v9"]
            )

    def skip_unless(self, label: str) -> Iterator[str]:
        """One of the spellings that compilers and generators use."""
        register, test, n = self.rng.choice(self.tests)
        match self.rng.randrange(8):
            case 0 | 1:
                yield from (f"s_cmp_{test}_u32 {register}, {n}", f"s_cbranch_scc0 {label}")
            case 2:
                yield from (f"s_cmpk_{OPPOSITE[test]}_u32 {register}, {n}", f"s_cbranch_scc1 {label}")
            case 3:
                yield from (
                    f"s_mov_b32 s12, {register}",
                    f"s_cmp_{test}_u32 s12, {n}",
                    f"s_cbranch_scc0 {label}",
                )
            case 4:
                yield from ("s_cmp_eq_u32 s11, 0", f"s_cbranch_scc{self.rng.randrange(2)} {label}")
            case 5:
                yield from (
                    f"s_{self.rng.choice(['and', 'andn2'])}_b64 vcc, exec, s[14:15]",
                    f"s_cbranch_vccnz {label}",
                )
            case 6:
                yield from ("s_bitcmp1_b32 s10, 0", f"s_cbranch_scc{self.rng.randrange(2)} {label}")
            case 7:
                yield from ("s_and_b32 s12, s10, 1", f"s_cbranch_scc{self.rng.randrange(2)} {label}")

    def part(self, depth: int) -> Iterator[str]:
        top, end = f".L{next(self.labels)}", f".L{next(self.labels)}"
        kind = self.rng.random()
        if kind < 0.2 or depth > 1:
            yield from self.work()
        elif kind < 0.8 or depth:
            yield from (
                *self.skip_unless(end),
                *self.work(),
                *(self.part(depth + 1) if self.rng.random() < 0.3 else ()),
            )
            yield from [f"s_mov_b32 s11, {self.rng.randrange(2)}"] * (self.rng.random() < 0.2)
            yield f"{end}:"
        elif kind < 0.87:
            yield from ("s_mov_b32 s13, 0", f"{top}:", *self.work(), "s_add_u32 s13, s13, 1")
            yield from (f"s_cmp_lt_u32 s13, {self.rng.randint(2, 3)}", f"s_cbranch_scc1 {top}")
        else:
            last = self.rng.randint(0, 2)
            yield from (
                f"s_cmp_le_u32 s8, {last}",
                f"s_cbranch_scc1 {end}",
                f"{top}:",
                *self.work(),
                *self.part(1),
            )
            yield from (
                "s_sub_u32 s8, s8, 1",
                f"s_cmp_{self.rng.choice(['lg', 'gt'])}_u32 s8, {last}",
                f"s_cbranch_scc1 {top}",
                f"{end}:",
            )

    def program(self) -> list[str]:
        (one, test, n), (other, second, m) = self.rng.sample(self.tests, 2)
        flags = [
            f"s_cmp_{test}_u32 {one}, {n}",
            "s_cselect_b32 s11, 1, 0",
            f"s_cmp_{second}_u32 {other}, {m}",
            "s_cselect_b64 s[14:15], -1, 0",
        ]
        body = [line for _ in range(self.rng.randint(5, 9)) for line in self.part(0)]
        return [f"; mcpu: {MCPU}:xnack-", "k:", *flags, *self.work(), *body, "s_endpgm"]


def with_waits(lines: list[str]) -> str:
    paths = real_paths("\n".join(lines))
    waits = {step.line: step for path in paths for step in path if step.wait is not None}
    while early := faults_on(paths):
        wait = waits[early[0] - 1]
        wait.wait = {"vmcnt": wait.wait.get("vmcnt", 24) - 1}
        lines[wait.line - 1] = f"s_waitcnt vmcnt({wait.wait['vmcnt']})"
    return "".join(
        "\t" * (line[-1] != ":" and line[0] != ";") + line + "\n" for line in lines if "vmcnt(63)" not in line
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=60)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    texts = (with_waits(Writer(random.Random(f"{args.seed}/{n}")).program()) for n in itertools.count())
    for n, text in zip(
        range(args.count), (text for text in texts if judge(text, MCPU, paths=60).faults), strict=False
    ):
        (args.folder / f"paths{n}.s").write_text(text)
