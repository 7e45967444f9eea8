"""A slow, obvious model of the wait counters. It shares no code with the product.

A wave is run down every path. Each memory operation joins a queue for each counter that it raises,
and a wait pops the queue from its old end. Whole queues would give a state for every history, so
the search follows one operation on one counter at a time: the others keep their places in line but lose their
names, and those ahead of the followed one are left out, since they cannot hold it up. That leaves
finitely many (position, state) pairs, all of which are visited, so the answers are exact.

Only the instructions that the generators write, and the padding that the product adds, are known.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Machine:
    mcpu: str
    generation: float
    flat: str | None = None

    @property
    def options(self):
        """The simulator lets each branch go either way, even one that repeats the test of the last."""
        return {"mcpu": self.mcpu, "flat": self.flat, "all_paths": True}

    def counter(self, what):
        """The counter for a load, store, sample, ds or scalar operation."""
        if self.generation >= 12:
            return "kmcnt" if what == "scalar" else f"{what}cnt"
        if what in ("ds", "scalar"):
            return "lgkmcnt"
        return "vscnt" if what == "store" and self.generation >= 10 else "vmcnt"

    def largest(self, counter):
        if counter == "vmcnt" and self.generation < 9:
            return 15
        if counter == "lgkmcnt" and self.generation < 10:
            return 15
        return {"expcnt": 7, "bvhcnt": 7, "kmcnt": 31}.get(counter, 63)

    @property
    def drained_by_a_call(self):
        if self.generation < 12:
            return ("vmcnt", "expcnt", "lgkmcnt")
        graphics = ("expcnt", "samplecnt", "bvhcnt") if self.generation == 12 else ()
        return ("loadcnt", "dscnt", "kmcnt", *graphics)


ANY_ORDER = ("scalar", "message", "caller")


@dataclass
class Op:
    """One line. `raises` maps each counter to the class of queue, `holds` to the registers held."""

    line: int
    text: str
    kind: str = "plain"
    reads: frozenset = frozenset()
    writes: frozenset = frozenset()
    loads: frozenset = frozenset()
    raises: dict = field(default_factory=dict)
    holds: dict = field(default_factory=dict)
    counts: dict = field(default_factory=dict)
    unit: str = ""
    target: str = ""
    copies: bool = False
    orders: bool = False
    drains_xcnt: bool = False


def registers(*operands):
    found = set()
    for operand in operands:
        for file, first, last, single in re.findall(r"\b([vs])(?:\[(\d+)(?::(\d+))?\]|(\d+)\b)", operand):
            found |= {f"{file}{n}" for n in range(int(first or single), int(last or first or single) + 1)}
        if re.match(r"exec", operand):
            found.add("exec")
    return frozenset(found)


def wait_counts(name, rest):
    if name == "s_waitcnt":
        counts = {counter: int(n) for counter, n in re.findall(r"(\w+)\((\d+)\)", rest)}
        assert counts, f"unknown wait operand: {rest}"
        return counts
    number = int(rest.split(",")[-1], 0)
    counters = name.split("_")[2:]
    if len(counters) == 2:
        return {counters[0]: number >> 8, counters[1]: number & 63}
    return {counters[0]: number}


def vector_memory(op, name, operands, machine):
    generic = name.startswith("flat_") and machine.flat != "global"
    sample = name.startswith("image_sample")
    op.unit = "flat" if generic else "sample" if sample else "vmem"
    op.copies = "_lds" in name or operands[-1].endswith(" lds")
    op.orders = "atomic" in name
    if "_async_" in name or name.startswith("tensor_"):
        op.unit, op.reads = "async", registers(*operands)
        op.raises = {"asynccnt" if "_async_" in name else "tensorcnt": "async"}
        return
    returns = op.orders and bool(re.search(r"\bglc\b|\bsc0\b|RETURN", operands[-1]))
    is_load = "_load" in name or sample or returns
    has_result = is_load and not op.copies
    op.loads = registers(operands[0]) if has_result else frozenset()
    result_is_data = returns and name.startswith("buffer_")
    op.reads = registers(*operands[has_result and not result_is_data :], "exec")
    op.raises = {machine.counter("sample" if sample else "load" if is_load else "store"): "vmem"}
    if generic:
        op.raises[machine.counter("ds")] = "ds"
    if machine.generation == 6 and (op.orders or not is_load):
        op.raises["expcnt"], op.holds["expcnt"] = "store", registers(operands[0])
    if machine.generation == 12.5:
        op.raises["xcnt"], op.holds["xcnt"] = "vmem", op.reads


def instruction(number, text, machine):
    name, rest = [*text.split(None, 1), ""][:2]
    operands = [operand.strip() for operand in rest.split(",")]
    op = Op(number, text)
    if name in ("s_wait_alu", "s_waitcnt_depctr", "s_nop", "v_nop", "s_clause", "s_delay_alu"):
        op.kind = "padding"
    elif name.startswith("s_wait"):
        op.kind, op.counts = "wait", wait_counts(name, rest)
    elif name.startswith(("s_branch", "s_cbranch", "s_call")):
        op.kind, op.target, op.drains_xcnt = name.split("_")[1], operands[-1], True
    elif name in ("s_setpc_b64", "s_set_pc_i64"):
        op.kind, op.drains_xcnt = "return" if rest == "s[30:31]" else "resume", True
    elif name in ("s_swappc_b64", "s_swap_pc_i64"):
        op.kind, op.writes, op.reads = "far call", registers(operands[0]), registers(operands[1])
        op.orders = op.drains_xcnt = True
    elif name == "s_endpgm":
        op.kind = "end"
    elif name.startswith("s_barrier"):
        op.orders = op.drains_xcnt = True
    elif name == "s_sendmsg":
        op.raises, op.orders, op.drains_xcnt = {machine.counter("scalar"): "message"}, True, True
    elif name.startswith("s_load"):
        op.unit, op.loads, op.reads = "scalar", registers(operands[0]), registers(*operands[1:])
        op.raises = {machine.counter("scalar"): "scalar"}
        if machine.generation == 12.5:
            op.raises["xcnt"], op.holds["xcnt"] = "scalar", op.reads
    elif name.startswith("ds_"):
        has_result = bool(re.search("read|load|rtn", name))
        op.loads = registers(operands[0]) if has_result else frozenset()
        op.reads, op.unit, op.orders = registers(*operands[has_result:]), "ds", "_add_" in name
        op.raises = {machine.counter("ds"): "ds"}
        if rest.endswith(" gds"):
            op.unit, op.raises = "gds", {"lgkmcnt": "gds", "expcnt": "gds"}
            op.holds = {"expcnt": op.reads | {"exec"}}
    elif name in ("exp", "export"):
        op.reads = registers(*operands)
        op.raises = {"expcnt": re.match("pos|param|", rest)[0] or "other"}
        op.holds = {"expcnt": op.reads | {"exec"}}
    elif name.startswith(("buffer_", "global_", "flat_", "image_", "tensor_")):
        vector_memory(op, name, operands, machine)
    else:
        assert re.match(r"[sv]_(mov|add|mul)_", name), f"unknown instruction: {text}"
        op.writes, op.reads = registers(operands[0]), registers(*operands[1:])
    return op


def parse(text, machine):
    ops = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip()
        if line == "; asyncmark":
            ops.append(Op(number, line, "mark"))
        elif found := re.fullmatch(r"; wait_asyncmark\((\d+)\)", line):
            ops.append(Op(number, line, "await", target=found[1]))
        line = line.partition(";")[0].strip()
        if found := re.match(r"([\w.]+):\s*(.*)", line):
            ops.append(Op(number, f"{found[1]}:", "label", target=found[1]))
            line = found[2]
        if line and not line.startswith("."):
            ops.append(instruction(number, line, machine))
    return ops


class State(NamedTuple):
    followed: int | None = None  # the index of the followed operation
    queues: tuple = ()  # (counter, class, entries), oldest entry first
    flats: frozenset = frozenset()  # the counters on which a gfx7-9 flat is pending
    marks: int = 0  # async marks since the followed operation
    due: bool = False  # it must have finished by the next instruction
    stack: tuple = ()


# ACCESS is the followed operation or a later one, on a counter that proves its address translated.
FOLLOWED, OTHER, ACCESS = "followed", "other", "access"
CALLER = -1  # stands for all that a caller left in flight
MOST_MARKS = 4  # more than any generated wait_asyncmark leaves in flight


class Simulation:
    """`faults` holds (consumer, producer) and `outstanding` (instruction, producer, counter), as indices."""

    def __init__(self, ops, machine, stop_at_a_fault=False):
        self.ops, self.machine = ops, machine
        self.labels = {op.target: i for i, op in enumerate(ops) if op.kind == "label"}
        self.faults, self.outstanding = set(), set()
        work = [(0, State())]
        if any(op.kind == "return" for op in ops):
            queues = tuple((counter, "caller", (FOLLOWED,)) for counter in machine.drained_by_a_call)
            work.append((0, State(CALLER, queues, due=True)))
        seen = set(work)
        while work and not (stop_at_a_fault and self.faults):
            for step in self.steps(*work.pop()):
                if step not in seen:
                    seen.add(step)
                    work.append(step)

    def steps(self, at, state):
        op = self.ops[at]
        if op.kind == "wait":
            states = [self.wait(state, op.counts)]
        elif op.kind == "mark":
            covered = state.followed not in (None, CALLER) and self.ops[state.followed].copies
            states = [state._replace(marks=min(state.marks + covered, MOST_MARKS))]
        elif op.kind == "await":
            states = [state._replace(due=state.due or state.marks > int(op.target))]
        elif op.kind in ("label", "padding"):
            states = [state]
        else:
            states = self.execute(at, op, state)
        for state in states:
            if state.followed is not None and not self.pending(state):
                continue  # the run that follows nothing covers the rest of this path
            if op.kind == "call":
                yield self.labels[op.target], state._replace(stack=(*state.stack, at + 1))
            elif op.kind == "resume":
                yield state.stack[-1], state._replace(stack=state.stack[:-1])
            if op.kind in ("branch", "cbranch"):
                yield self.labels[op.target], state
            if op.kind not in ("branch", "call", "resume", "return", "end"):
                yield at + 1, state

    @staticmethod
    def pending(state):
        return [counter for counter, _, entries in state.queues if FOLLOWED in entries]

    def wait(self, state, counts):
        queues, translated = [], False
        for counter, kind, entries in state.queues:
            count = counts.get(counter, self.machine.largest(counter))
            in_order = kind not in ANY_ORDER and counter not in state.flats
            left = () if count == 0 else entries[-count:] if in_order else entries
            if counter in counts and len(left) < len(entries):
                translated |= counter in ("loadcnt", "kmcnt") or (counter == "storecnt" and count == 0)
            if any(entry != OTHER for entry in left):
                queues.append((counter, kind, left))
            elif counter == "storecnt" and count:
                queues.append((counter, kind, (ACCESS,)))
        if translated:  # an access that has finished was translated, and so were all before it
            queues = [queue for queue in queues if queue[0] != "xcnt"]
        if not any(queue[0] == "xcnt" for queue in queues):
            queues = [queue for queue in queues if FOLLOWED in queue[2]]
        flats = frozenset(counter for counter in state.flats if counts.get(counter) != 0)
        return state._replace(queues=tuple(queues), flats=flats)

    def execute(self, at, op, state):
        if self.machine.generation == 12.5 and self.releases_sources(op, state):
            state = self.wait(state, {"xcnt": 0})
        for counter in self.pending(state):
            self.outstanding.add((at, state.followed, counter))
            if (state.due and counter != "xcnt") or self.conflicts(op, state, counter):
                self.faults.add((at, state.followed))
                if state.followed == CALLER:
                    return []
        state = state._replace(due=False)
        if op.kind == "far call":
            return [self.wait(state, dict.fromkeys(self.machine.drained_by_a_call, 0))]
        if op.unit == "flat" and self.machine.generation < 10:
            state = state._replace(flats=state.flats | set(op.raises))
        if state.followed is not None:
            return [self.issue_behind(op, state)]
        states = [state]
        for counter, kind in op.raises.items():
            queues = [(counter, kind, (FOLLOWED,))]
            if counter == "xcnt":
                queues += [(c, k, (ACCESS,)) for c, k in op.raises.items() if c not in ("xcnt", "dscnt")]
            states.append(state._replace(followed=at, queues=tuple(queues)))
        return states

    def releases_sources(self, op, state):
        held = [kind for counter, kind, _ in state.queues if counter == "xcnt"]
        group = op.raises.get("xcnt")
        if not held or op.drains_xcnt or (group and group != held[0]):
            return True
        return group == "vmem" and bool(op.loads & self.ops[state.followed].holds["xcnt"])

    def issue_behind(self, op, state):
        if not op.raises:
            return state
        queues = {(counter, kind): entries for counter, kind, entries in state.queues}
        for counter, kind in op.raises.items():
            if (counter, kind) in queues:
                queues[counter, kind] += (OTHER,) * (kind not in ANY_ORDER)
            elif ("xcnt", op.raises.get("xcnt")) in queues and counter in ("loadcnt", "storecnt"):
                queues[counter, kind] = (ACCESS,)
        for (counter, kind), entries in queues.items():
            if counter in state.flats:  # only zero will help, so the length says nothing
                queues[counter, kind] = entries[:1]
        # A full counter holds the instruction back until the oldest has left.
        full = any(len(entries) > self.machine.largest(counter) for (counter, _), entries in queues.items())
        state = state._replace(queues=tuple((*key, entries) for key, entries in queues.items()))
        return self.wait(state, {}) if full else state

    def conflicts(self, op, state, counter):
        producer = self.ops[state.followed]
        if op.kind == "return":
            return counter in self.machine.drained_by_a_call
        if counter in producer.holds:
            return bool((op.writes | op.loads) & producer.holds[counter])
        if (op.reads | op.writes) & producer.loads:
            return True
        return bool(op.loads & producer.loads) and not self.lands_in_order(op, producer, state, counter)

    def lands_in_order(self, op, producer, state, counter):
        if op.unit == producer.unit == "ds":
            return counter not in state.flats
        if counter != "vmcnt" or op.text.startswith("flat_"):
            return False
        # While a flat is pending, the product takes any load of the register to be the one in flight.
        firsts = (
            [each for each in self.ops if each.loads & op.loads] if counter in state.flats else [producer]
        )
        kinds = {"vmem" if each.unit == "flat" else each.unit for each in firsts if "vmcnt" in each.raises}
        return kinds == {op.unit}


def faults(text, machine):
    """The (consumer, producer) pairs of lines that race. A caller's operations are at line 0."""
    ops = parse(text, machine)
    found = Simulation(ops, machine).faults
    return sorted((ops[at].line, 0 if by == CALLER else ops[by].line) for at, by in found)
