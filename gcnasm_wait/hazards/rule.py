"""One row of a rule table."""

from collections.abc import Callable
from enum import StrEnum
from typing import Final

from gcnasm_wait.hazards.roles import ALL, Side
from gcnasm_wait.ir.instruction import Instruction

# Kinds of cure. The first two are counted.
S_NOPS: Final = 0
V_NOPS: Final = 1
ALU_WAIT: Final = 2  # with the fields of `text` at zero
INSTRUCTION: Final = 3  # `text` itself
IDLE_VALU: Final = 4  # a VALU instruction that changes nothing, but is no v_nop
OWN_FIELD: Final = 5  # the consumer's wait field, named first in `text`; or the ALU wait named second

# Searches that are not for one producer at a distance. See `patterns`.
BY_DISTANCE: Final = 0
SOFT_CLAUSE: Final = 1
PARTIAL_FORWARDING: Final = 2
DIRECT_LOAD: Final = 3

#: As a rule's count: no distance is enough, so the hazard lasts until something ends it.
FOREVER: Final = 0
#: As a rule's clock: every instruction is one wait state, and `s_nop N` is N + 1.
WAIT_STATES: Final = "any"


class Cure:
    def __init__(self, kind: int, text: str = "") -> None:
        self.kind = kind
        self.text = text


S_NOP: Final = Cure(S_NOPS, "s_nop")
V_NOP: Final = Cure(V_NOPS, "v_nop")


class Rule:
    """`first` must not be followed by `then`, on a register of `on`, with fewer than `count` between.

    `count` may be a table by the producer's shape. It counts the instructions that match `clock`.
    One that matches `ended_by` removes the hazard, and so does the second that matches `ended_by_two`.
    With `ended_by_rewrite`, so does a SALU write of all the registers, except under `--strict`.
    With `via`, there is no hazard unless such an instruction lies between. `only_if` judges the pair.
    It applies to targets with `feature`, in the mode that it `needs`: `wave64`, or `xnack` not known off.
    """

    def __init__(
        self,
        name: str,
        feature: StrEnum,
        first: Side,
        then: Side,
        count: int | dict[str, int],
        *,
        source: str,
        on: int = ALL,
        cure: Cure = S_NOP,
        clock: str = WAIT_STATES,
        ended_by: str = "",
        ended_by_two: str = "",
        via: str = "",
        ended_by_rewrite: bool = False,
        only_if: Callable[[Instruction, Instruction], bool] | None = None,
        search: int = BY_DISTANCE,
        needs: str = "",
        strict: bool = False,
    ) -> None:
        self.name: str = name
        self.feature = feature
        self.first = first
        self.then = then
        self.counts: dict[str, int] = count if isinstance(count, dict) else {}
        #: The largest count.
        self.reach: int = max(count.values()) if isinstance(count, dict) else count
        self.source = source
        self.on = on
        self.cure = cure
        self.code = "missing-alu-wait" if cure.kind in (ALU_WAIT, OWN_FIELD) else "hazard"
        self.clock = "valu" if cure is V_NOP else clock
        self.ended_by = ended_by
        self.ended_by_two = ended_by_two
        self.via = via
        self.ended_by_rewrite = ended_by_rewrite
        self.only_if = only_if
        self.search = search
        self.needs = needs
        self.strict = strict

    def count_after(self, shape: str) -> int:
        return self.counts.get(shape, 0) if self.counts else self.reach
