"""Judge the waits in macro-free assembly by walking seeded random paths with real queues.

    referee.py FILE.<mcpu>.s ...

It uses no dataflow, so it shares no method with the product. It reports only sure faults: a
register touched, or an async mark passed, while its load may be outstanding; a source overwritten
while an export or xcnt holds it. It counts stall cycles under fixed latencies. It is lenient where
sources disagree, and models neither memory ordering nor ALU hazards: passing it is necessary,
not sufficient. It learns gfx1250 register banks only from the compiler's `/*v256*/` comments.
"""

import random
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ISSUE = 4
LATENCY = {"vm": 300, "lds": 40, "smem": 80, "export": 16}
RENAMED = {"loadcnt": "vmcnt", "storecnt": "vscnt"}
SPLIT = ("vmcnt", "vscnt", "samplecnt", "bvhcnt", "dscnt", "kmcnt", "expcnt")
SURVIVE_CALLS = {"vscnt", "asynccnt", "tensorcnt"}
LABEL = re.compile(r"\s*([\w.$]+):")
REGISTER = re.compile(
    r"(?<![\w.$])(?:([vsa])(\d+)(\.[lh])?|([vsa])\[(\d+)(?::(\d+))?\]|(vcc)(_lo|_hi)?)(?![\w(])"
)
HIGH_BANK = re.compile(r"v(?:\d+|\[\d+:\d+\])(?:\.[lh])?\s*/\*(v.*?)\*/")
MARK = re.compile(r"\s*(?:;|//)\s*(asyncmark|wait_asyncmark\((\d+)\))\s*$")
VMEM = ("buffer_", "tbuffer_", "global_", "scratch_", "flat_", "image_", "cluster_", "tensor_")
NO_RESULT = re.compile(
    r"v_cmpx|s_(cmp|bitcmp|c?branch|set|send|barrier|denorm|round|prefetch|sleep|store|buffer_store)"
)
DRAINS_XCNT = re.compile(r"s_(c?branch|barrier|[gs]etreg|set_vgpr_msb|sendmsg|swap_pc|trap)")
CALLS, JUMPS = ("s_swappc_b64", "s_swap_pc_i64"), ("s_setpc_b64", "s_set_pc_i64")


def generation(mcpu: str) -> int:
    return int(mcpu.partition(":")[0][3:-2])


def target_of(path: Path) -> str:
    return path.name.split(".")[-2]


def split(line: str) -> tuple[str, str]:
    """The mnemonic and operands of an instruction line; two empty strings for any other line."""
    code = re.split(r";|//", line)[0].strip()
    if not code or LABEL.match(code) or not re.match(r"[a-z]\w*(\s|$)", code):
        return "", ""
    mnemonic, *rest = code.split(None, 1)
    return mnemonic, "".join(rest)


def limits(mcpu: str) -> dict[str, int]:
    """Each counter's largest value, which as an operand means "do not wait"."""
    gen = generation(mcpu)
    return {
        "vmcnt": 63 if gen >= 9 else 15,
        "lgkmcnt": 63 if gen >= 10 else 15,
        "expcnt": 7,
        "bvhcnt": 7,
        "kmcnt": 31,
    }


def wait_of(mnemonic: str, operands: str, mcpu: str) -> dict[str, int] | None:
    """The counts that a memory wait instruction waits for; None for any other instruction."""
    if mnemonic == "s_waitcnt":
        counts = {name: int(n, 0) for name, n in re.findall(r"(\w+cnt)\((\w+)\)", operands)}
        if not counts:
            n = int(operands, 0)
            if generation(mcpu) >= 11:
                counts = {"vmcnt": n >> 10 & 63, "expcnt": n & 7, "lgkmcnt": n >> 4 & 63}
            else:
                counts = {
                    "vmcnt": n & 15 | (n >> 14 & 3) << 4,
                    "expcnt": n >> 4 & 7,
                    "lgkmcnt": n >> 8 & limits(mcpu)["lgkmcnt"],
                }
    elif mnemonic == "s_wait_idle":
        counts = dict.fromkeys(SPLIT, 0)
    elif found := re.fullmatch(r"s_wait_(\w+cnt)_dscnt", mnemonic):
        counts = {found[1]: int(operands, 0) >> 8 & 63, "dscnt": int(operands, 0) & 63}
    elif found := re.fullmatch(r"s_wait(?:cnt)?_([a-z]+cnt)", mnemonic):
        counts = {found[1]: int(operands.split(",")[-1], 0)}
    else:
        return None
    counts = {RENAMED.get(name, name): n for name, n in counts.items()}
    return {name: n for name, n in counts.items() if n < limits(mcpu).get(name, 63)}


def registers(text: str) -> set[str]:
    """The 16-bit register halves that operand text names."""
    halves: set[str] = set()
    for one, n, half, many, low, high, vcc, part in REGISTER.findall(text):
        if vcc:
            names = [f"vcc{part}"] if part else ["vcc_lo", "vcc_hi"]
        else:
            names = [one + n] if one else [f"{many}{i}" for i in range(int(low), int(high or low) + 1)]
        halves.update(name + h for name in names for h in ([half] if half else [".l", ".h"]))
    return halves


@dataclass
class Step:
    line: int
    mnemonic: str
    operands: str
    wait: dict[str, int] | None = None
    reads: set[str] = field(default_factory=set)  # every register touched, but for `loads`
    loads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)  # an ALU result
    counters: tuple[str, ...] = ()
    queue: str = ""  # operations of one queue finish in order; "" finishes in any order
    unit: str = ""
    writer: str = ""  # loads by one writer overwrite a register in order
    is_async: bool = False


def decode(line: int, mnemonic: str, operands: str, mcpu: str) -> Step:
    gen, step = generation(mcpu), Step(line, mnemonic, operands, wait_of(mnemonic, operands, mcpu))
    words = set(re.split(r"[\s,]+", operands))
    lds, smem = ("dscnt", "kmcnt") if gen >= 12 else ("lgkmcnt", "lgkmcnt")
    returns = False
    if mnemonic.startswith(VMEM):
        step.unit = "vm"
        step.is_async = "lds" in words or "_lds" in mnemonic
        atomic = "atomic" in mnemonic and (
            bool(words & {"glc", "sc0"}) or "ATOMIC_RETURN" in operands or "ATOMIC_NT_RETURN" in operands
        )
        sampler = bool(re.match("image_(sample|gather|get_lod)", mnemonic))
        loading = atomic or sampler or bool(re.search("_load|_inv$|_get_|bvh", mnemonic))
        returns = loading and not step.is_async and not mnemonic.endswith("_inv")
        counter = "vmcnt" if loading or gen < 10 else "vscnt"
        if gen >= 12 and step.is_async:
            counter = "tensorcnt" if mnemonic.startswith("tensor_") else "asynccnt"
        elif gen >= 12 and (sampler or "bvh" in mnemonic):
            counter = "samplecnt" if sampler else "bvhcnt"
        step.counters, step.queue = (counter,), counter
        if "prefetch" in mnemonic or re.search("gl[01]_inv", mnemonic):
            step.counters = ()
        elif mnemonic.startswith("flat_") and gen >= 9:  # before gfx9, flat is how global memory is reached
            step.counters, step.queue = (counter, lds), counter if gen >= 10 else ""
        step.writer = "" if gen >= 12 else "sampler" if sampler and gen >= 10 else "vm"
    elif mnemonic.startswith("ds_") and mnemonic != "ds_nop" and "_async_" not in mnemonic:
        step.unit = step.queue = step.writer = "lds"
        step.counters, returns = (
            (lds,),
            bool(re.search("read|load|rtn|swizzle|permute|append|consume", mnemonic)),
        )
    elif re.match(r"s_(buffer_)?load_|s_mem(real)?time|s_sendmsg_rtn", mnemonic):
        step.unit, step.counters, returns = "smem", (smem,), True
    elif mnemonic in ("exp", "export"):
        step.unit, step.counters, step.queue = "export", ("expcnt",), re.sub(r"[\d ,].*", "", operands)
    first, _, rest = operands.partition(",")
    if mnemonic.startswith(("v_", "s_")) and not step.unit and not NO_RESULT.match(mnemonic):
        step.writes = registers(first)
    step.reads = registers(rest if returns else operands) if step.wait is None else set()
    if returns:
        step.loads = registers(first)
        if re.search("_d16", mnemonic) and "format" not in mnemonic and len(step.loads) == 2:
            step.loads = {r for r in step.loads if r.endswith(".h" if "d16_hi" in mnemonic else ".l")}
    if mnemonic.startswith(("s_cbranch_vcc", "v_div_fmas")):
        step.reads |= registers("vcc_lo")
    return step


@dataclass
class Program:
    mcpu: str
    steps: list[Step]
    labels: dict[str, int]
    functions: dict[str, bool]  # name -> whether code calls it, as opposed to hardware launching it


def code_lines(text: str) -> list[tuple[int, str]]:
    """Numbered lines, without metadata blocks."""
    lines, skipping = [], False
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r"\s*\.(end_)?(amdgpu_(pal_)?metadata|amd_kernel_code_t)\b", line):
            skipping = not line.strip().startswith(".end_")
        elif not skipping:
            lines.append((number, line))
    return lines


def parse(text: str, mcpu: str) -> Program:
    program = Program(mcpu, [], {}, {})
    declared, current = set(re.findall(r"\.type\s+([\w.$]+),\s*@function", text)), ""
    for number, line in code_lines(text):
        if mark := MARK.match(line):
            program.steps.append(Step(number, "wait_asyncmark" if mark[2] else "asyncmark", mark[2] or ""))
        elif label := LABEL.match(line):
            program.labels[label[1]] = len(program.steps)
            if label[1] in declared or not (declared or current):
                current = label[1]
                program.functions[current] = False
        elif (parts := split(HIGH_BANK.sub(r"\1", line)))[0]:
            program.steps.append(decode(number, *parts, mcpu))
            if parts in [(jump, "s[30:31]") for jump in JUMPS]:
                program.functions[current] = True
    return program


@dataclass
class Flight:
    step: Step
    ready: int  # the cycle at which it really finishes
    owed: set[str]  # the counters on which no wait has yet proved it finished


@dataclass
class Verdict:
    faults: dict[int, str] = field(default_factory=dict)
    stalls: int = 0


def retire(flights: list[Flight], counter: str, count: int) -> None:
    """Drop what is surely finished once at most `count` operations are outstanding."""
    younger: dict[str, int] = {}
    for flight in reversed(flights):
        if counter in flight.owed:
            queue = flight.step.queue
            if len(flight.step.counters) > 1 and queue and counter != queue:
                queue = "lds"
            if count <= (younger.get(queue, 0) if queue else 0):
                flight.owed.discard(counter)
            younger[queue] = younger.get(queue, 0) + 1
    flights[:] = [flight for flight in flights if flight.owed]


def walk(program: Program, name: str, rng: random.Random, verdict: Verdict, ideal: bool) -> None:
    """Follow one path. With `ideal`, ignore waits and stall as a perfect scoreboard would."""
    flights: list[Flight] = []
    marks: list[list[Flight]] = []
    due: list[Flight] = []
    replayable: list[Flight] = []  # what xcnt holds: one group, vector or scalar, oldest first
    unknown = (
        {"vmcnt", "dscnt" if generation(program.mcpu) >= 12 else "lgkmcnt"}
        if program.functions[name]
        else set()
    )
    at, now, executed, most = program.labels[name], 0, 0, limits(program.mcpu)

    def stall(until: int) -> None:
        nonlocal now
        verdict.stalls += max(0, until - now)
        now = max(now, until)

    while at < len(program.steps) and executed < 4000:
        step, at = program.steps[at], at + 1
        if step.wait is not None:
            for counter, count in ({} if ideal else step.wait).items():
                ready = sorted(f.ready for f in flights if counter in f.owed)
                stall(ready[-count - 1] if len(ready) > count else 0)
                retire(flights, counter, count)
                unknown -= {counter} if count == 0 else set()
                if counter == "xcnt" and replayable and (count == 0 or replayable[0].step.unit == "vm"):
                    del replayable[: max(0, len(replayable) - count)]
            continue
        if step.mnemonic == "asyncmark":
            marks.append([f for f in flights if f.step.is_async])
            continue
        if step.mnemonic == "wait_asyncmark":
            due += marks[-int(step.operands) - 1] if len(marks) > int(step.operands) else []
            continue
        if step.mnemonic in ("s_nop", "s_wait_alu", "s_waitcnt_depctr", "s_delay_alu", "s_clause"):
            continue
        executed, now = executed + 1, now + ISSUE
        for counter in step.counters:  # a full counter holds back issue until there is room
            retire(flights, counter, most.get(counter, 63) - 1)
        leaving = step.mnemonic in JUMPS and step.operands == "s[30:31]"
        for flight in flights:
            loads, in_order = flight.step.loads, step.writer and step.writer == flight.step.writer
            if (
                loads & step.reads
                or (loads & step.loads and not in_order)
                or (leaving and loads)
                or any(flight is f for f in due)
            ):
                if ideal:
                    stall(flight.ready + ISSUE)  # as after a wait, the instruction issues once it is over
                else:
                    verdict.faults.setdefault(
                        step.line, f"{step.mnemonic} does not wait for line {flight.step.line}"
                    )
        if ideal and leaving:  # callers rely on a drain, which up to gfx9 includes stores
            stall(max((f.ready + ISSUE for f in flights if f.owed - SURVIVE_CALLS), default=0))
        due = []
        done = [n for n, f in enumerate(replayable) if not f.owed and f.step.unit == "vm"]
        del replayable[: done[-1] + 1 if done else 0]
        for flight in [] if ideal else replayable + [f for f in flights if f.step.unit == "export"]:
            if flight.owed and flight.step.reads & step.writes:
                verdict.faults.setdefault(
                    step.line, f"{step.mnemonic} overwrites a source of line {flight.step.line}"
                )
        if unknown and not ideal and any(r[0] in "va" for r in step.reads | step.loads):
            verdict.faults.setdefault(step.line, f"{step.mnemonic} does not wait for the caller's loads")
        if ideal:
            flights[:] = [f for f in flights if f.ready > now]
        if step.counters:
            flights.append(Flight(step, now + LATENCY[step.unit], set(step.counters)))
        if DRAINS_XCNT.match(step.mnemonic):
            replayable = []
        elif program.mcpu.startswith("gfx125") and step.counters and step.unit in ("vm", "smem"):
            overwritten = [
                n + 1
                for n, f in enumerate(replayable)
                if f.step.unit != step.unit or f.step.reads & step.loads
            ]
            del replayable[: max(overwritten, default=0)]
            replayable += [] if step.is_async or not step.reads else flights[-1:]
        if step.mnemonic in CALLS:
            stall(max((f.ready for f in flights if f.step.loads), default=0))
            flights[:] = [f for f in flights if f.owed <= SURVIVE_CALLS]
        elif step.mnemonic.startswith("s_endpgm") or step.mnemonic in JUMPS:
            return
        elif step.mnemonic.startswith(("s_branch", "s_cbranch")):
            target = program.labels[step.operands]
            chance = 1 if step.mnemonic == "s_branch" else 0.75 if target < at else 0.35
            at = target if rng.random() < chance else at


def judge(text: str, mcpu: str, paths: int = 12, ideal: bool = False) -> Verdict:
    program, verdict = parse(text, mcpu), Verdict()
    for name in program.functions:
        for path in range(paths):
            walk(program, name, random.Random(f"{name}/{path}"), verdict, ideal)
    return verdict


if __name__ == "__main__":
    faulty = False
    for file in map(Path, sys.argv[1:]):
        result = judge(file.read_text(), target_of(file))
        for where, fault in sorted(result.faults.items()):
            print(f"{file}:{where}: {fault}")
        print(f"{file}: {len(result.faults)} faults, {result.stalls} stall cycles")
        faulty |= bool(result.faults)
    sys.exit(faulty)
