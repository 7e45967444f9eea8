"""Random programs for the simulator: control-flow graphs, and macro programs.

Few registers are used, so that most instructions depend on something in flight.
"""

from core_simulator import Machine
from hypothesis import strategies as st

MACHINES = [
    Machine("gfx600", 6),
    Machine("gfx803", 8, "global"),
    Machine("gfx803", 8, "generic"),
    Machine("gfx900", 9),
    Machine("gfx1030", 10),
    Machine("gfx1100", 11),
    Machine("gfx1200", 12),
    Machine("gfx1250", 12.5),
]


def vocabulary(generation):
    """Lines by kind. `{d}` is a register to write, `{a}` and `{b}` are to read, `{s}` is scalar."""
    word, read, write = ("b32", "load", "store") if generation >= 11 else ("dword", "read", "write")
    buffer = "s[20:23], null offen" if generation >= 12 else "s[20:23], 0 offen"
    returning = "th:TH_ATOMIC_RETURN" if generation >= 12 else "glc"
    add = "buffer_atomic_add_u32" if generation >= 11 else "buffer_atomic_add"
    kinds = {
        "load": [f"buffer_load_{word} {{d}}, v0, {buffer}", f"buffer_load_{word} {{d}}, {{a}}, {buffer}"],
        "store": [f"buffer_store_{word} {{a}}, v0, {buffer}"],
        "lds": [f"ds_{read}_b32 {{d}}, v0", f"ds_{read}_b32 {{d}}, {{a}}", f"ds_{write}_b32 v0, {{a}}"],
        "scalar": [f"s_load_{word} {{s}}, s[0:1], 0x0", "v_mov_b32 {d}, {s}", "s_mov_b32 {s}, 0"],
        "order": [f"{add} {{a}}, v0, {buffer}", f"{add} {{d}}, v0, {buffer} {returning}"],
    }
    kinds["order"] += ["ds_add_u32 v0, {a}", "s_sendmsg sendmsg(MSG_INTERRUPT)"]
    kinds["order"] += ["s_barrier_signal -1", "s_barrier_wait -1"] if generation >= 12 else ["s_barrier"] * 2
    if generation >= 8:
        kinds["flat"] = [f"flat_load_{word} {{d}}, v[10:11]", f"flat_store_{word} v[10:11], {{a}}"]
    if generation >= 9:
        kinds["load"].append(f"global_load_{word} {{d}}, v0, s[2:3]")
    if generation <= 10:
        kinds["copy"] = [f"buffer_load_dword v0, {buffer} lds"]
        kinds["gds"] = ["ds_read_b32 {d}, {a} gds", "ds_write_b32 v0, {a} gds"]
    if generation == 12.5:
        kinds["copy"] = ["global_load_async_to_lds_b32 v12, v13, s[2:3]"]
        kinds["scalar"] += ["s_mov_b32 s0, 0", "s_mov_b32 s2, 0"]
        kinds["store"] += ["s_mov_b32 exec_lo, -1"]
    else:
        dim = " dim:SQ_RSRC_IMG_1D" if generation >= 10 else ""
        kinds["sample"] = [f"image_sample {{d}}, {{a}}, s[24:31], s[20:23] dmask:0x1{dim}"]
        targets = ["pos0", "mrt0", *(["param0"] if generation <= 10 else [])]
        kinds["export"] = [f"exp {target} {{a}}, {{b}}, off, off" for target in targets]
        kinds["export"].append("s_mov_b32 exec_lo, -1")
    return kinds


def wait_lines(machine, counts):
    if machine.generation >= 12:
        return [f"s_wait_{counter} {count:#x}" for counter, count in counts.items()]
    fields = " ".join(f"{counter}({count})" for counter, count in counts.items() if counter != "vscnt")
    stores = [f"s_waitcnt_vscnt null, {counts['vscnt']:#x}"] if "vscnt" in counts else []
    return [f"s_waitcnt {fields}"] * bool(fields) + stores


class Writer:
    def __init__(self, random, machine, kinds=None):
        self.random, self.machine = random, machine
        known = vocabulary(machine.generation)
        kinds = kinds or random.sample(sorted(known), random.randint(1, 4))
        self.marks = "copy" in kinds and machine.generation in (9, 10, 12.5) and random.random() < 0.7
        self.templates = [line for kind in kinds for line in known.get(kind, [])]
        self.registers = [f"v{n}" for n in range(1, random.randint(3, 8))]
        self.waiting = random.choice([0, 0.1, 0.3])
        self.bursts = random.choices([[], [6, 7], [14], [15], [62], [63]], [60, 4, 4, 4, 1, 1])[0]

    def fill(self, template):
        d, a, b = self.random.choices(self.registers, k=3)
        return template.format(d=d, a=a, b=b, s=self.random.choice(["s8", "s9"]))

    def wait(self):
        machine, random = self.machine, self.random
        counters = [machine.counter(what) for what in ("load", "load", "ds", "ds", "scalar", "store")]
        if machine.generation == 12.5:
            counters += ["xcnt", "asynccnt"]
        else:
            counters += ["expcnt", machine.counter("sample")]
        chosen = random.sample(counters, random.randint(1, 2))
        return wait_lines(machine, {counter: random.choice([0, 0, 0, 1, 1, 2, 3]) for counter in chosen})

    def step(self):
        random = self.random
        if random.random() < self.waiting:
            return self.wait()
        if self.marks and random.random() < 0.3:
            awaiting = [f"; wait_asyncmark({random.randint(0, 2)})", "v_mov_b32 v20, 0"]
            return random.choice([["; asyncmark"], ["; asyncmark"], awaiting])
        if random.random() < 0.3:
            return [self.fill(random.choice(["v_add_f32 {d}, {a}, {b}", "v_mov_b32 v20, {a}"]))]
        template = random.choice(self.templates)
        if self.bursts and random.random() < 0.15:  # about enough to fill a counter
            return [template.format(d="v21", a="v22", b="v22", s="s10")] * self.bursts.pop()
        return [self.fill(template)]

    def lines(self, most):
        return [line for _ in range(self.random.randint(0, most)) for line in self.step()]

    def graph(self, prefix, blocks, calls):
        """Any block may branch to any other, which gives joins and nested and irreducible loops."""
        random, lines = self.random, []
        targets = [random.randrange(blocks) if random.random() < 0.65 else None for _ in range(blocks - 1)]
        for block, target in enumerate([*targets, None]):
            lines += [f"{prefix}{block}:"] * (block in targets) + self.lines(5)
            if calls and random.random() < 0.4:
                lines += [random.choice(calls), *self.lines(2)]
            if target is not None:
                always = block + 1 in targets[:block] and target > block and random.random() < 0.7
                lines.append(f"{'s_branch' if always else 's_cbranch_scc1'} {prefix}{target}")
        return lines


def as_text(lines):
    return "".join(f"{line}\n" if line.endswith(":") else f"  {line}\n" for line in lines)


def program(random, machine, kinds=None):
    writer = Writer(random, machine, kinds)
    call, jump, swap = "s_call_b64", "s_setpc_b64", "s_swappc_b64"
    if machine.generation == 12.5:
        call, jump, swap = "s_call_i64", "s_set_pc_i64", "s_swap_pc_i64"
    calls, subroutines = [], []
    if machine.generation >= 9 and random.random() < 0.25:
        for name, link in [("inner", "s[14:15]"), ("outer", "s[16:17]")][: random.randint(1, 2)]:
            subroutines += [f"{name}:", *writer.graph(f".L{name}", random.randint(1, 2), calls)]
            subroutines.append(f"{jump} {link}")
            calls = [*calls, f"{call} {link}, {name}"]
    if random.random() < 0.15:
        calls.append(f"{swap} s[30:31], s[18:19]")
    body = writer.graph(".L", random.randint(1, 7), calls)
    body += [line for line in calls if line not in body]  # the simulator runs only what is reached
    if random.random() < 0.15:
        drain = wait_lines(machine, dict.fromkeys(machine.drained_by_a_call, 0)) * random.randint(0, 1)
        opening = [".type f,@function", "f:", *drain, "v_mov_b32 v20, 0"]
        return as_text([*opening, *body, f"{jump} s[30:31]", *subroutines])
    return as_text(["k:", *body, "s_endpgm", *subroutines])


def macro_program(random, machine):
    """Nested macros and repetitions, whose waits and registers may be arguments, in one or two kernels."""
    writer = Writer(random, machine, ["load", "lds", random.choice(["scalar", "store", "export"])])
    plain, names, lines = writer.registers, [], []

    def body(most, depth=0):
        found = []
        for _ in range(random.randint(1, most)):
            chance = random.random()
            if names and chance < 0.4:
                found.append(f"{random.choice(names)} {', '.join(random.choices(writer.registers, k=2))}")
            elif chance > 0.9 and not depth:
                found += [f".rept {random.randint(1, 3)}", *body(3, 1), ".endr"]
            else:
                found += writer.step()[:2]
        return found

    for number in range(random.randint(1, 3)):
        writer.registers = [r"\x", r"\y", r"\x", r"\y", plain[0]]
        inside = body(4)
        if random.random() < 0.2:
            inside = [r".Lagain\@:", *body(2, 1), r"s_cbranch_scc1 .Lagain\@"]
        lines += [f".macro m{number} x, y", *inside, ".endm"]
        names.append(f"m{number}")
    writer.registers = plain
    for kernel in ["k", "other"][: random.randint(1, 2)]:
        lines += [f".globl {kernel}", f"{kernel}:", *body(4)]
        if random.random() < 0.5:
            lines += [f".L{kernel}:", *body(4), f"s_cbranch_scc1 .L{kernel}"]
        lines += [*body(3), "s_endpgm"]
    return as_text(lines)


def drawn(generator, machine, *arguments):
    return st.randoms(use_true_random=True).map(lambda random: generator(random, machine, *arguments))
