"""Rules about memory instructions that hold across generations."""

from typing import Final

from gcnasm_wait.encodings.features import Feature, Gcn
from gcnasm_wait.hazards.roles import runs
from gcnasm_wait.hazards.rule import SOFT_CLAUSE, Rule

# fmt: off
RULES: Final[tuple[Rule, ...]] = (
    # After a page fault, an unbroken run of memory instructions is replayed from its start.
    Rule("smem-replay-group", Feature.SMEM_REPLAY, runs("smem"), runs("smem"), 1,
         search=SOFT_CLAUSE, needs="xnack", source="checkSoftClauseHazards"),
    Rule("vmem-replay-group", Gcn.VMEM_REPLAY, runs("vmem"), runs("vmem"), 1,
         search=SOFT_CLAUSE, needs="xnack", source="checkSoftClauseHazards"),
    Rule("ordered-gds-then-endpgm", Feature.ORDERED_GDS, runs("ordered-gds"), runs("s_endpgm"), 1,
         clock="any -counter-wait", source="SIInsertWaitcnts"),
)
# fmt: on
