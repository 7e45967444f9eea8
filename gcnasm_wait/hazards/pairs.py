"""An analysis of two sets of registers, for the hazards that keep such a state.

Paths join by OR, and the sets only grow, so the solver ends. A consumer that needs its cure is taken to
have it. A block's last visit, in its final state, gives its findings.
"""

from gcnasm_wait.flow.solver import Analysis
from gcnasm_wait.ir.function import Block

Pair = tuple[int, int]


class PairAnalysis(Analysis[Pair]):
    def initial(self, block: Block) -> Pair:
        return 0, 0

    def join(self, old: Pair, new: Pair) -> Pair:
        return old[0] | new[0], old[1] | new[1]
