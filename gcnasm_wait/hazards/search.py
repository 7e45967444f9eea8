"""The backward search from one consumer for the producer that leaves it furthest short.

It follows every path, around loops too, until the rule's largest count has passed or the hazard is
ended. A nearer producer does not hide an older one, which may take longer. A block is entered again
only at a shorter distance, so the search ends, and the distance that it finds is the shortest.
Nothing is known about the code beyond a function's entry, or inside a function that it calls.
"""

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings.opcodes import SALU
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.hazards.rulebook import Entry
from gcnasm_wait.hazards.scan import Scan
from gcnasm_wait.ir.function import Block


@mypyc_attr(acyclic=True)
class Found:
    """`distance` is what lies between the two, in the rule's own unit, and `needed` what must."""

    __slots__ = ("distance", "entry", "needed", "producer", "registers")

    def __init__(self, entry: Entry, producer: int, registers: int, distance: int, needed: int) -> None:
        self.entry = entry
        self.producer = producer
        self.registers = registers
        self.distance = distance
        self.needed = needed

    @property
    def shortfall(self) -> int:
        return self.needed - self.distance


class AssumedCures:
    """The cures that a search takes as made, by the position that they precede."""

    def __init__(self, ends: dict[int, int]) -> None:
        #: How many ticks of the rule's clock are added.
        self.nops: dict[int, int] = {}
        #: The rules that are ended.
        self.ends = ends


def by_distance(scan: Scan, entry: Entry, block: Block, position: int, assumed: AssumedCures) -> Found | None:
    """Cures that stand directly before the consumer are not counted."""
    rule, bit, code, profiles = entry.rule, entry.bit, scan.code, scan.profiles
    consumer = code[position]
    used = rule.then.role.pick(consumer) & rule.on
    if not used:
        return None
    cured = len(assumed.nops) + len(assumed.ends) > 0
    rewrites_end = rule.ended_by_rewrite and not scan.book.strict
    worst: Found | None = None
    reach = limit = min(rule.reach, scan.reach)
    # `marks` counts the instructions passed that match the rule's `via` or `ended_by_two`.
    least_marks = 1 if rule.via else 0
    walk: Walk[int] | None = None  # Most searches end in their first block, and need none.
    at, distance, marks = position, 0, 0
    while True:
        while at > block.start and distance < limit:
            at -= 1
            profile = profiles[at]
            if profile.starts & bit and marks >= least_marks:
                needed = rule.count_after(profile.shape)
                if needed - distance > reach - limit:
                    registers = rule.first.role.pick(code[at]) & used
                    if registers != 0 and (rule.only_if is None or rule.only_if(code[at], consumer)):
                        worst = Found(entry, at, registers, distance, needed)
                        limit = reach - worst.shortfall
            if profile.ticks & bit:
                distance += scan.wait_states(at) if profile.is_nop else 1
            if profile.marks & bit:
                if marks and not least_marks:
                    distance = limit
                marks = 1
            if profile.ends & bit:
                distance = limit
            if rewrites_end and code[at].opcode.unit == SALU and code[at].writes & used == used:
                distance = limit
            if cured:
                distance += limit if assumed.ends.get(at, 0) & bit else assumed.nops.get(at, 0)
        if distance < limit:
            if walk is None:
                walk = Walk([block], position, 0, depth_first=True)
                walk.advance()
            walk.go_on(marks, distance)
        if walk is None or not walk.advance():
            return worst
        block, at, distance, marks = walk.block, walk.end, walk.cost, walk.state
