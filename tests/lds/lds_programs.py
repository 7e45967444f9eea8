"""Random kernels of three waves, and a slow judge that runs their trees and shares nothing with the analysis.

A statement is a tuple. The arguments are a and b. `ring` cycles through three buffers, and each loop has a
counter that addresses may use the low bit of.
"""

from itertools import count, product

WAVES, BUFFER = 3, 1024
#: The byte that a work-item starts at: as assembly into v2, and as a function.
PATTERNS = {
    "own": ("v_lshlrev_b32 v2, 2, v0", lambda item: 4 * item),
    "other": ("v_xor_b32 v2, 64, v0|v_lshlrev_b32 v2, 2, v2", lambda item: 4 * (item ^ 64)),
    "first": ("v_mov_b32 v2, 0", lambda item: 0),
}
#: The buffer: as assembly into s20, and as a function of the variables.
BUFFERS = {
    **{n: (f"s_mov_b32 s20, {n}", lambda v, n=n: n) for n in range(4)},
    "ring": ("s_mov_b32 s20, s10", lambda v: v["ring"]),
    "trip": ("s_and_b32 s20, s11, 1", lambda v: v["trip"] & 1),
    "odd": ("s_bfe_u32 s20, s5, 0x10000", lambda v: v["b"] & 1),
}
#: What sets SCC, and when it does.
TESTS = {
    "a > 1": ("s_cmp_gt_i32 s4, 1", lambda v: v["a"] > 1),
    "a == 2": ("s_cmp_eq_u32 s4, 2", lambda v: v["a"] == 2),
    "a < b": ("s_cmp_lt_u32 s4, s5", lambda v: v["a"] < v["b"]),
    "b odd": ("s_bitcmp1_b32 s5, 0", lambda v: v["b"] & 1),
    "trip odd": ("s_and_b32 s21, s11, 1", lambda v: v["trip"] & 1),
    "first wave": ("s_cmp_eq_u32 s6, 0", lambda v: v["wave"] == 0),
    "wave < a": ("s_cmp_lt_u32 s6, s4", lambda v: v["wave"] < v["a"]),
}
#: What sets vcc, and for which work-items.
MASKS = {
    "low": ("v_cmp_gt_u32 vcc, 0x50, v0", lambda v, item: item < 80),
    "below a": ("s_mul_i32 s21, s4, 48|v_cmp_gt_u32 vcc, s21, v0", lambda v, item: item < 48 * v["a"]),
}
ARGUMENTS = list(product(range(6), range(4)))


def statements(rng, depth=0, is_masked=False):
    found = []
    for _ in range(rng.randint(1, 3) if depth else rng.randint(2, 5)):
        kind = rng.random()
        if kind < 0.45 or depth == 2:
            role = rng.choice(("read", "read", "write", "copy"))
            found.append((role, rng.choice(list(PATTERNS)), rng.choice(list(BUFFERS))))
        elif kind < 0.5:
            found.append(("turn",) if not is_masked else ("wait", 1, 1))
        elif kind < 0.7:
            found.append(
                ("if", rng.choice(list(TESTS)), *[statements(rng, depth + 1, is_masked) for _ in "ab"])
            )
        elif kind < 0.75:
            found.append(("leave", statements(rng, depth + 1, True)))
        elif kind < 0.83:
            found.append(("mask", rng.choice(list(MASKS)), *[statements(rng, depth + 1, True) for _ in "ab"]))
        else:
            body = statements(rng, depth + 1, is_masked) + [("turn",)] * (not is_masked)
            found.append(("loop", rng.choice(("a", "b", 3)), body))
        if rng.random() < 0.75:
            found.append(("wait", rng.choice((0, 0, 0, 0, 1)), rng.choice((0, 0, 0, 0, 1))))
        if rng.random() < 0.75 and not is_masked:
            found.append(("barrier",))
    return found


def assembly(tree):
    start = (
        "s_load_dwordx2 s[4:5], s[0:1], 0|v_readfirstlane_b32 s6, v0|s_lshr_b32 s6, s6, 6|s_mov_b32 s10, 0"
    )
    return "|".join([start, "s_mov_b32 s11, 0|s_waitcnt lgkmcnt(0)", *_lines(tree, 0, count())])


def _lines(tree, depth, labels):
    for kind, *parts in tree:
        label, saved = f".L{next(labels)}", f"s[{30 + 2 * depth}:{31 + 2 * depth}]"
        if kind in ("read", "write", "copy"):
            yield f"{BUFFERS[parts[1]][0]}|s_lshl_b32 s20, s20, 10"
            yield f"{PATTERNS[parts[0]][0]}|v_add_u32 v2, s20, v2"
            yield {
                "read": "ds_read_b32 v3, v2|v_add_f32 v4, v3, v4",
                "write": "ds_write_b32 v2, v4",
                "copy": "s_lshl_b32 s21, s6, 8|s_add_u32 m0, s20, s21|global_load_lds_dword v0, s[2:3]",
            }[kind]
        elif kind == "if":
            yield f"{TESTS[parts[0]][0]}|s_cbranch_scc0 {label}a"
            yield from _lines(parts[1], depth + 1, labels)
            yield f"s_branch {label}b|{label}a:"
            yield from _lines(parts[2], depth + 1, labels)
            yield f"{label}b:"
        elif kind == "mask":
            yield f"{MASKS[parts[0]][0]}|s_and_saveexec_b64 {saved}, vcc|s_xor_b64 {saved}, exec, {saved}"
            yield f"s_cbranch_execz {label}a"
            yield from _lines(parts[1], depth + 1, labels)
            yield f"{label}a:|s_andn2_saveexec_b64 {saved}, {saved}|s_cbranch_execz {label}b"
            yield from _lines(parts[2], depth + 1, labels)
            yield f"{label}b:|s_or_b64 exec, exec, {saved}"
        elif kind == "leave":
            left, index = saved, f"v{10 + depth}"
            yield f"s_mov_b64 {left}, 0|v_mov_b32 {index}, v0|{label}:"
            yield from _lines(parts[0], depth + 1, labels)
            yield f"v_add_u32 {index}, 64, {index}|s_mul_i32 s21, s4, 48|v_cmp_le_u32 vcc, s21, {index}"
            yield f"s_or_b64 {left}, vcc, {left}|s_andn2_b64 exec, exec, {left}|s_cbranch_execnz {label}"
            yield f"s_or_b64 exec, exec, {left}"
        elif kind == "loop":
            limit = {"a": "s4", "b": "s5"}.get(parts[0], parts[0])
            yield f"s_mov_b32 s{40 + depth}, s11|s_mov_b32 s11, 0|{label}:"
            yield from _lines(parts[1], depth + 1, labels)
            yield f"s_add_i32 s11, s11, 1|s_cmp_lt_i32 s11, {limit}|s_cbranch_scc1 {label}"
            yield f"s_mov_b32 s11, s{40 + depth}"
        elif kind == "wait":
            yield f"s_waitcnt vmcnt({parts[0]}) lgkmcnt({parts[1]})"
        else:
            turn = "s_add_i32 s10, s10, 1|s_cmp_lt_i32 s10, 3|s_cselect_b32 s10, s10, 0"
            yield "s_barrier" if kind == "barrier" else turn


def _trace(tree, variables, items):
    for kind, *parts in tree:
        if kind in ("read", "write", "copy"):
            pattern = PATTERNS["own" if kind == "copy" else parts[0]][1]
            yield kind, {BUFFER * BUFFERS[parts[1]][1](variables) + pattern(item) for item in items}
        elif kind == "if":
            yield from _trace(parts[1 if TESTS[parts[0]][1](variables) else 2], variables, items)
        elif kind == "mask":
            chosen = [item for item in items if MASKS[parts[0]][1](variables, item)]
            for body, some in ((parts[1], chosen), (parts[2], sorted(set(items) - set(chosen)))):
                yield from _trace(body, variables, some) if some else ()
        elif kind == "leave":
            staying, trips = items, 0
            while staying:
                yield from _trace(parts[0], variables, staying)
                trips += 1
                staying = [item for item in staying if item + 64 * trips < 48 * variables["a"]]
        elif kind == "loop":
            outer = variables["trip"]
            for trip in range(max(variables.get(parts[0], 3), 1)):
                variables["trip"] = trip
                yield from _trace(parts[1], variables, items)
            variables["trip"] = outer
        elif kind == "turn":
            variables["ring"] = (variables["ring"] + 1) % 3
        else:
            yield kind, parts


def races(tree, a, b):
    """The codes of the races of one run."""
    found, every = set(), []
    for wave in range(WAVES):
        variables = {"a": a, "b": b, "wave": wave, "ring": 0, "trip": 0}
        phase, copies, others = 0, [], []
        for kind, parts in _trace(tree, variables, range(64 * wave, 64 * wave + 64)):
            if kind == "barrier":
                phase += 1
            elif kind == "wait":
                copies, others = copies[len(copies) - parts[0] :], others[len(others) - parts[1] :]
            else:
                if any(each["bytes"] & parts for each in (others if kind == "copy" else copies)):
                    found.add("lds-race")
                every.append({"wave": wave, "reads": kind == "read", "bytes": parts, "first": phase})
                (copies if kind == "copy" else others).append(every[-1])
                copies, others = copies[-63:], others[-15:]
            for each in copies + others:
                each["last"] = phase
    for x, y in product(every, every):
        if x["wave"] != y["wave"] and x["first"] <= y["first"] <= x["last"] and x["bytes"] & y["bytes"]:
            if x["first"] < y["first"] and not (x["reads"] and y["reads"]):
                found.add("lds-race")
            elif x["reads"] != y["reads"]:
                found.add("missing-barrier")
    return found
