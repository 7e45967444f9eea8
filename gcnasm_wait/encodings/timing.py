"""Issue times and latencies, in cycles, for the stall estimate. No verdict on safety depends on them.

Each family has a whole record. Few of these numbers have been published, so the list says which are assumed.

    issue      GCN and CDNA issue for a wave every 4 cycles (AMD's MI300 thread traces). RDNA issues
               every cycle, and runs a wave64 VALU instruction as two halves (AMD's RDNA guides).
    lds        69 for a dependent ds_read_b32 on gfx950 (facebookexperimental/triton pull 2507), and 50 to 70
               in docs/lds_throughput.md of ROCm/gfx950-gluon-tutorials. Assumed for the other families.
    memory     790 on gfx950, itself an estimate (the same pull), and assumed for gfx942. Elsewhere 320:
               WriteVMEM in LLVM 22's SISchedule.td, which is 80 issue slots on GCN and 320 cycles on RDNA.
    scalar     Assumed: between a hit in the scalar cache and a trip to L2.
    lds_bytes  Four bytes for each bank: 64 banks on gfx950 (lds_throughput.md) and 32 on gfx942 and RDNA
               (nod-ai/amd-shark-ai, lds_summary.md). Assumed for the other families.
    sharers    One wave on each SIMD of a compute unit. Four waves take 16 cycles for each ds_read_b128 on
               gfx950 (the Gluon tutorials' lds_throughput_validation).
    wmma       Assumed from the peak rates of a 16x16x16 product of f16.

An MFMA holds its pipeline for 4 cycles a pass: v_mfma_f32_16x16x32_f16, of 4 passes, measures 17 (pull 2507).
"""

from functools import cache
from typing import Final, NamedTuple

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target


class Timing(NamedTuple):
    #: From one instruction of a wave to its next, and the same for a VALU instruction in wave64.
    issue: int
    wave64_valu: int
    #: From the issue of an operation to its result, when nothing is queued ahead of it.
    lds: int
    memory: int
    scalar: int
    #: The bytes that LDS and the vector cache move in a cycle.
    lds_bytes: int
    memory_bytes: int
    #: How many waves are taken to share those two, all running the same code.
    sharers: int
    #: How long a 16x16x16 WMMA of 16-bit inputs holds its pipeline. 0 where there is none.
    wmma: int


# fmt: off
TIMINGS: Final = {
    #                 issue   latencies      bytes    sharers, WMMA
    "gfx6":    Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx7":    Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx8":    Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx9":    Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx908":  Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx90a":  Timing(4, 4,   64, 320, 160,  128, 64,  4,  0),
    "gfx942":  Timing(4, 4,   64, 790, 160,  128, 64,  4,  0),
    "gfx950":  Timing(4, 4,   64, 790, 160,  256, 64,  4,  0),
    "gfx10.1": Timing(1, 2,   64, 320, 160,  128, 128, 2,  0),
    "gfx10.3": Timing(1, 2,   64, 320, 160,  128, 128, 2,  0),
    "gfx11":   Timing(1, 2,   64, 320, 160,  128, 128, 2, 32),
    "gfx11.5": Timing(1, 2,   64, 320, 160,  128, 128, 2, 32),
    "gfx11.7": Timing(1, 2,   64, 320, 160,  128, 128, 2, 16),
    "gfx12":   Timing(1, 2,   64, 320, 160,  128, 128, 2, 16),
    "gfx12.5": Timing(1, 2,   64, 320, 160,  256, 128, 2,  4),
    "gfx13":   Timing(1, 2,   64, 320, 160,  128, 128, 2,  0),
}
# fmt: on

MFMA_PASS: Final = 4
#: The least difference in cycles that the estimate can tell. It is one issue on GCN and CDNA. On RDNA, it is
#: less than what is left out for one dependent VALU instruction, which takes 5 (LLVM 22's SISchedule.td).
RESOLUTION: Final = 4
#: The operations that may queue for LDS before the next one stalls at issue (lds_throughput.md).
#: The vector cache is assumed to be alike.
BACKLOG: Final = 8
#: A transcendental runs at a quarter of the rate (AMD's ISA guides).
QUARTER_RATE: Final = regex(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")

_WIDTH: Final = regex(r"_(?:dwordx(\d+)|[biuf](\d+)|format_(?:d16_)?(x?y?z?w?))")
_TWO_ADDRESSES: Final = regex(r"ds_\w*(?:read2|write2|2addr|wrxchg2)")


def timing_of(target: Target) -> Timing:
    return TIMINGS[target.family.name]


@cache
def lane_bytes(name: str) -> int:
    """What a memory instruction moves for each lane. Less than a dword takes as long as a dword."""
    width = _WIDTH.search(name)
    if width is None:
        return 16 if name.startswith("image_") else 4
    dwords = int(width[1]) if width[1] else int(width[2]) // 32 if width[2] else len(width[3])
    return 4 * max(dwords, 1) * (2 if _TWO_ADDRESSES.match(name) else 1)
