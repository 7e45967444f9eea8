"""The rules that no distance cures: the hazard lasts until some instruction ends it.

The state has two register sets for each rule: those of its producers so far, and those of producers
that its `via` has followed.
"""

from gcnasm_wait.flow.solver import Solver
from gcnasm_wait.hazards.cures import Cures
from gcnasm_wait.hazards.pairs import Pair, PairAnalysis
from gcnasm_wait.hazards.rulebook import Entry
from gcnasm_wait.hazards.scan import Scan, last_before
from gcnasm_wait.hazards.search import Found
from gcnasm_wait.ir.function import Block


class _UntilCleared(PairAnalysis):
    def __init__(self, scan: Scan, entry: Entry, ends: dict[int, int]) -> None:
        self.scan = scan
        self.entry = entry
        self.ends = ends
        #: For each block: its consumers' positions and registers.
        self.found: dict[Block, list[tuple[int, int]]] = {}

    def transfer(self, block: Block, state: Pair) -> Pair:
        rule, bit = self.entry.rule, self.entry.bit
        code, profiles = self.scan.code, self.scan.profiles
        produced, followed = state
        found: list[tuple[int, int]] = []
        for position in range(block.start, block.end):
            profile = profiles[position]
            if produced != 0:
                ended = len(self.ends) > 0 and self.ends.get(position, 0) & bit != 0
                if profile.meets & bit and not ended:
                    registers = (followed if rule.via else produced) & rule.then.role.pick(code[position])
                    if registers != 0 and self.scan.policy.applies(rule.name, position, rule.code):
                        found.append((position, registers))
                        ended = True
                if ended or profile.ends & bit:
                    produced = followed = 0
                elif profile.marks & bit:
                    followed = produced
            if profile.starts & bit:
                produced |= rule.first.role.pick(code[position]) & rule.on
        self.found[block] = found
        return produced, followed


def cure_until_cleared(scan: Scan, cures: Cures) -> None:
    for entry in scan.book.until_cleared:
        if entry.bit & scan.starts & scan.meets:
            analysis = _UntilCleared(scan, entry, cures.ends)
            Solver(scan.function, analysis).solve()
            for block, found in analysis.found.items():
                for position, registers in found:
                    producer = _producer(scan, entry, block, position, registers)
                    cures.apply(block, position, Found(entry, producer, registers, 0, 1))


def _producer(scan: Scan, entry: Entry, block: Block, position: int, registers: int) -> int:
    def produces(at: int) -> bool:
        return bool(
            scan.profiles[at].starts & entry.bit and entry.rule.first.role.pick(scan.code[at]) & registers
        )

    return last_before(block, position, produces)
