"""One forward pass that finds the few consumers worth a search.

For each group of producers it keeps a window: the registers that they wrote lately, and the time until
which those matter. A consumer that meets an open window is a candidate for the exact search.

A window may hold too much, but never too little. It ignores whatever ends a hazard, and paths join by
union and latest time. A back edge comes from a block that has not been visited yet, so any register may
be pending there, unless that block alone is long enough to rule it out. So each block is visited once.
"""

from mypy_extensions import mypyc_attr

from gcnasm_wait.hazards.roles import ALL
from gcnasm_wait.hazards.rulebook import STATES, VALUS, Entry, ProducerGroup, Profile
from gcnasm_wait.hazards.scan import Scan
from gcnasm_wait.ir.function import Block
from gcnasm_wait.ir.instruction import Instruction


@mypyc_attr(acyclic=True)
class Candidate:
    __slots__ = ("block", "entry", "position")

    def __init__(self, block: Block, position: int, entry: Entry) -> None:
        self.block = block
        self.position = position
        self.entry = entry


@mypyc_attr(acyclic=True)
class _Window:
    """Two generations of producers, so that a steady stream of them does not fill it for good."""

    __slots__ = ("group", "older", "older_until", "recent", "until")

    def __init__(self, group: ProducerGroup) -> None:
        self.group = group
        self.recent = self.older = 0
        self.until = self.older_until = 0

    def add(self, registers: int, now: int, reach: int) -> None:
        if self.older_until <= now:
            self.older, self.older_until = self.recent, self.until
            self.recent = registers
        else:
            self.recent |= registers
        if now + reach > self.until:
            self.until = now + reach

    def holds(self, registers: int, now: int) -> bool:
        return self.recent & registers != 0 or (self.older_until > now and self.older & registers != 0)


#: A window as a block leaves it: its registers, and for how long they still matter.
_Leftover = tuple[_Window, int, int]


class _Filter:
    def __init__(self, scan: Scan, wanted: int) -> None:
        self.scan = scan
        self.wanted = wanted
        unused = _Window(scan.book.groups[0])
        self.windows = [_Window(each) if each.bit & wanted else unused for each in scan.book.groups]
        self.in_use = [window for window in self.windows if window is not unused]
        #: The groups whose windows may be open.
        self.open = 0
        self.states = 0
        self.valus = 0
        self.candidates: list[Candidate] = []

    def run(self) -> None:
        scan, wanted = self.scan, self.wanted
        code, profiles = scan.code, scan.profiles
        left: dict[int, list[_Leftover]] = {}
        for block in scan.function.blocks:
            predecessors = block.predecessors
            if len(predecessors) != 1 or predecessors[0].index != block.index - 1:
                self._enter(block, left)
            for position in range(block.start, block.end):
                profile = profiles[position]
                if profile.consumes & self.open:
                    self._consume(block, position, profile, code[position])
                self.states += scan.wait_states(position) if profile.is_nop else profile.wait_states
                self.valus += profile.valus
                if profile.produces & wanted:
                    self._produce(profile, code[position], 0)
            if self.open and block.successors:
                self._leave(block, left)

    def _now(self, group: ProducerGroup) -> int:
        return self.states if group.clock == STATES else self.valus if group.clock == VALUS else 0

    def _produce(self, profile: Profile, instruction: Instruction, ago: int) -> None:
        for group, reach in profile.outputs:
            if group.bit & self.wanted and reach > ago:
                registers = group.role.pick(instruction)
                if registers != 0 and (group.on == ALL or registers & group.on != 0):
                    self.windows[group.number].add(registers, self._now(group), reach - ago)
                    self.open |= group.bit

    def _consume(self, block: Block, position: int, profile: Profile, instruction: Instruction) -> None:
        for group, entries in profile.inputs:
            if not group.bit & self.open:
                continue
            window, now = self.windows[group.number], self._now(group)
            if window.until <= now:
                self.open &= ~group.bit
            elif (
                not group.names_registers
                or window.holds(instruction.must_be_ready, now)
                or (instruction.loads != 0 and window.holds(instruction.loads, now))
            ):
                for entry in entries:
                    possible = entry.bit & self.scan.starts
                    if possible and window.holds(entry.rule.then.role.pick(instruction), now):
                        self.candidates.append(Candidate(block, position, entry))

    def _leave(self, block: Block, left: dict[int, list[_Leftover]]) -> None:
        leftovers: list[_Leftover] = []
        for window in self.in_use:
            now = self._now(window.group)
            if window.until > now:
                registers = window.recent | window.older if window.older_until > now else window.recent
                leftovers.append((window, registers, window.until - now))
        if leftovers:
            left[block.index] = leftovers

    def _enter(self, block: Block, left: dict[int, list[_Leftover]]) -> None:
        self.open = 0
        for window in self.in_use:
            window.until = window.older_until = 0
        for predecessor in block.predecessors:
            if predecessor.index >= block.index:
                self._come_round(predecessor)
                continue
            leftovers = left.get(predecessor.index)
            if leftovers is not None:
                for window, registers, reach in leftovers:
                    window.add(registers, self._now(window.group), reach)
                    self.open |= window.group.bit

    def _come_round(self, latch: Block) -> None:
        """Add the producers at the end of a block that is yet to be visited, and anything from before it."""
        scan = self.scan
        position, states = latch.end, 0
        while position > latch.start and states < scan.reach:
            position -= 1
            profile = scan.profiles[position]
            if profile.produces & self.wanted:
                self._produce(profile, scan.code[position], states)
            states += scan.wait_states(position)
        for window in self.in_use:
            group = window.group
            reach = min(group.reach, scan.reach) - (states if group.clock == STATES else 0)
            if reach > 0:
                window.add(group.on, self._now(group), reach)
                self.open |= group.bit


def prefilter(scan: Scan, groups: int) -> list[Candidate]:
    """In the order of the blocks."""
    wanted = groups & scan.produces & scan.consumes
    if not wanted:
        return []
    sieve = _Filter(scan, wanted)
    sieve.run()
    return sieve.candidates
