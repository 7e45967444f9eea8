"""Neighbouring instructions that no wait may come between.

Sources: AMD's RDNA3 and RDNA4 guides for clauses and delays; GCNHazardRecognizer.cpp,
AMDGPUWaitSGPRHazards.cpp and SIInsertWaitcnts.cpp in LLVM for the rest.
"""

import re
from typing import Final

from gcnasm_wait.encodings.targets import Target

#: Bits of the operand of `s_clause`: its length less one, and the span after which it may break.
CLAUSE_LENGTH: Final = 0x3F
CLAUSE_BREAK: Final = 0xF00

#: These mishandle a branch of just this many words. For a label, the assembler avoids it.
HAS_FAULTY_BRANCH_OFFSET: Final = "gfx10.1"
FAULTY_BRANCH_OFFSET: Final = 0x3F
#: How many bytes a branch reaches, either way.
BRANCH_REACH: Final = 4 * 0x7FFF

# Families, then the text of the first and of the second instruction.
_PAIRS: Final = (
    ("gfx10.1-", r"s_clause .*|s_delay_alu .*", r".*"),
    ("gfx11-gfx12", r"s_nop .*", r"s_sendmsg .*MSG_DEALLOC_VGPRS.*"),
    ("gfx11.5", r"exp .*", r"s_setprio .*"),
    ("gfx11.5", r"s_setprio .*|s_waitcnt_expcnt .*|s_nop .*", r"s_waitcnt_expcnt .*|s_nop .*|s_setprio .*"),
    ("gfx12", r"ds_nop", r"ds_nop"),
    ("gfx12.5", r"v_nop", r"v_nop|s_setreg.*|global_prefetch_b8 .*"),
    ("gfx12.5", r"s_setreg_imm32_b32 hwreg\(\w*MODE, *25.*", r"s_mov_b64 .*|v_nop|global_prefetch_b8 .*"),
    ("gfx12.5", r"s_mov_b64 .*", r"v_nop"),
    ("gfx12.5", r"s_wait_alu .*|s_waitcnt_depctr .*", r"ds_atomic_async_barrier_arrive_b64 .*"),
    ("gfx12.5", r"ds_atomic_async_barrier_arrive_b64 .*", r"s_wait_alu .*|s_waitcnt_depctr .*"),
    ("gfx12.5", r"v_perm_pk16_.*", r".*"),
)


class Sequences:
    __slots__ = ("pairs",)

    def __init__(self, target: Target) -> None:
        self.pairs = [(re.compile(a), re.compile(b)) for among, a, b in _PAIRS if target.among(among)]

    def binds(self, first: str, second: str) -> bool:
        return any(a.fullmatch(first) and b.fullmatch(second) for a, b in self.pairs)
