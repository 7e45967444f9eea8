"""Neighbouring instructions that no wait may come between.

Sources: AMD's RDNA3 and RDNA4 guides for clauses and delays; GCNHazardRecognizer.cpp,
AMDGPUWaitSGPRHazards.cpp and SIInsertWaitcnts.cpp in LLVM for the rest.
"""

import re
from typing import Final

from gcnasm_wait.encodings.features import Feature, Rdna
from gcnasm_wait.encodings.targets import Target

#: Bits of the operand of `s_clause`: its length less one, and the span after which it may break.
CLAUSE_LENGTH: Final = 0x3F
CLAUSE_BREAK: Final = 0xF00

#: The offset, in words, that `Rdna.BRANCH_OFFSET` is about.
FAULTY_BRANCH_OFFSET: Final = 0x3F
#: How many bytes a branch reaches, either way.
BRANCH_REACH: Final = 4 * 0x7FFF

# A feature, then the text of the first and of the second instruction.
_PAIRS: Final = (
    (Feature.CLAUSES, r"s_clause .*|s_delay_alu .*", r".*"),
    (Rdna.DEALLOC_NOP, r"s_nop .*", r"s_sendmsg .*MSG_DEALLOC_VGPRS.*"),
    (Rdna.EXPORT_PRIORITY, r"exp .*", r"s_setprio .*"),
    (
        Rdna.EXPORT_PRIORITY,
        r"s_setprio .*|s_waitcnt_expcnt .*|s_nop .*",
        r"s_waitcnt_expcnt .*|s_nop .*|s_setprio .*",
    ),
    (Rdna.SGPR_READ, r"ds_nop", r"ds_nop"),
    (Rdna.MODE_NOPS, r"v_nop", r"v_nop|s_setreg.*|global_prefetch_b8 .*"),
    (
        Rdna.FIRST_PREFETCH,
        r"s_setreg_imm32_b32 hwreg\(\w*MODE, *25.*",
        r"s_mov_b64 .*|v_nop|global_prefetch_b8 .*",
    ),
    (Rdna.FIRST_PREFETCH, r"s_mov_b64 .*", r"v_nop"),
    (Rdna.ASYNC_ARRIVE, r"s_wait_alu .*|s_waitcnt_depctr .*", r"ds_atomic_async_barrier_arrive_b64 .*"),
    (Rdna.ASYNC_ARRIVE, r"ds_atomic_async_barrier_arrive_b64 .*", r"s_wait_alu .*|s_waitcnt_depctr .*"),
    (Rdna.PERM_PK16, r"v_perm_pk16_.*", r".*"),
)


class Sequences:
    def __init__(self, target: Target) -> None:
        self.pairs = [(re.compile(a), re.compile(b)) for feature, a, b in _PAIRS if target.has(feature)]

    def binds(self, first: str, second: str) -> bool:
        return any(a.fullmatch(first) and b.fullmatch(second) for a, b in self.pairs)
