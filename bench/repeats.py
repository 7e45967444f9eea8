"""Print gfx942 assembly in shapes where a careless pass takes time that grows faster than the input.

    repeats.py SHAPE COUNT

COUNT is how often the shape's part is repeated; for `doubling` it is the depth.
"""

import argparse
from collections.abc import Callable, Iterator

LOAD = "global_load_dword v1, v0, s[0:1]"
USE = "v_mov_b32 v2, v1"


def relocations(count: int) -> Iterator[str]:
    """@rel32 sequences, each with a wait missing inside, in a file with a macro"""
    yield from (".macro use", USE, ".endm", "k:", "use")
    for _ in range(count):
        yield from ("s_load_dword s6, s[0:1], 0", "s_getpc_b64 s[4:5]", "s_add_u32 s7, s6, 1")
        yield from ("s_add_u32 s4, s4, table@rel32@lo+8", "s_addc_u32 s5, s5, table@rel32@hi+16")
    yield "s_endpgm"


def globals_(count: int) -> Iterator[str]:
    """.globl labels that fall into each other"""
    for n in range(count):
        yield from (f".globl k{n}", f"k{n}:", USE, LOAD)
    yield "s_endpgm"


def users(count: int) -> Iterator[str]:
    """conditional users of one load"""
    yield from ("k:", LOAD)
    for n in range(count):
        yield from (f"s_cmp_eq_u32 s2, {n}", f"s_cbranch_scc0 .Lskip{n}", USE, f".Lskip{n}:")
    yield "s_endpgm"


def switch(count: int) -> Iterator[str]:
    """arms of a compare-and-branch switch"""
    yield from ("k:", LOAD)
    for n in range(count):
        yield from (f"s_cmp_eq_u32 s2, {n}", f"s_cbranch_scc1 .Larm{n}")
    yield "s_branch .Lend"
    for n in range(count):
        yield from (f".Larm{n}:", USE, "ds_read_b32 v3, v0", "s_branch .Lend")
    yield from (".Lend:", "v_mov_b32 v4, v3", "s_endpgm")


def tail_calls(count: int) -> Iterator[str]:
    """functions that each end in a tail call of the next"""
    for n in range(count + 1):
        yield from (f".type f{n},@function", f"f{n}:", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", LOAD, USE)
        if n < count:
            yield from ("s_getpc_b64 s[4:5]", f"s_add_u32 s4, s4, f{n + 1}@rel32@lo+4")
            yield f"s_addc_u32 s5, s5, f{n + 1}@rel32@hi+12"
        yield from ("s_setpc_b64 s[4:5]" if n < count else "s_setpc_b64 s[30:31]", f".size f{n}, .-f{n}")


def misspelt(count: int) -> Iterator[str]:
    """different misspelt mnemonics, so the exit status is 2"""
    yield "k:"
    yield from (f"global_laod_dword{n} v1, v0, s[0:1]" for n in range(count))
    yield "s_endpgm"


def doubling(depth: int) -> Iterator[str]:
    """subroutines that each call the next twice, which may be refused"""
    yield from ("k:", LOAD, "s_call_b64 s[4:5], sub0", USE, "s_endpgm")
    for n in range(depth):
        calls = [f"s_call_b64 s[{6 + 2 * n}:{7 + 2 * n}], sub{n + 1}"] * 2 if n + 1 < depth else []
        yield from (f"sub{n}:", *calls, f"s_setpc_b64 s[{4 + 2 * n}:{5 + 2 * n}]")


#: Those whose time must be linear in the count.
LINEAR: dict[str, Callable[[int], Iterator[str]]] = {
    shape.__name__.rstrip("_"): shape
    for shape in (relocations, globals_, users, switch, tail_calls, misspelt)
}
SHAPES = {**LINEAR, "doubling": doubling}


def text_of(shape: str, count: int) -> str:
    lines = ['.amdgcn_target "amdgcn-amd-amdhsa--gfx942"', *SHAPES[shape](count)]
    return "".join(f"{line}\n" if line.endswith(":") else f"\t{line}\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:12} {shape.__doc__}" for name, shape in SHAPES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("shape", choices=SHAPES, metavar="SHAPE")
    parser.add_argument("count", type=int, metavar="COUNT")
    arguments = parser.parse_args()
    print(text_of(arguments.shape, arguments.count), end="")


if __name__ == "__main__":
    main()
