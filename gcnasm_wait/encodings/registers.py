"""One number line for all registers. A set of registers is an integer with one bit for each.

Conditions that a wait can end, but that are no register, have *pseudo-registers* on the same line.
An operation leaves one pending, and whatever must not run before then touches it, so the analysis
needs no second mechanism for them.
"""

from functools import cache
from typing import Final


def span(first: int, count: int) -> int:
    return ((1 << count) - 1) << first


SGPR_COUNT: Final = 106
TTMP_BASE: Final = 108
TTMP_COUNT: Final = 16
VGPR_BASE: Final = 160
BANK_SIZE: Final = 256
BANK_COUNT: Final = 4
#: No processor has both AGPRs and further banks of VGPRs, so they share numbers.
AGPR_BASE: Final = VGPR_BASE + BANK_SIZE
VECTOR_COUNT: Final = BANK_SIZE * BANK_COUNT

SGPRS: Final = span(0, SGPR_COUNT)
VCC_LO: Final = span(106, 1)
VCC_HI: Final = span(107, 1)
VCC: Final = VCC_LO | VCC_HI
TTMPS: Final = span(TTMP_BASE, TTMP_COUNT)
M0: Final = span(124, 1)
EXEC_LO: Final = span(126, 1)
EXEC_HI: Final = span(127, 1)
EXEC: Final = EXEC_LO | EXEC_HI
FLAT_SCRATCH: Final = span(128, 2)
SCC: Final = span(136, 1)
#: All that the scalar unit can write, but for SCC.
SCALARS: Final = span(0, 136)
VECTORS: Final = span(VGPR_BASE, VECTOR_COUNT)
REGISTERS: Final = SCALARS | SCC | VECTORS
RETURN_ADDRESS: Final = span(30, 2)

#: Left by every counted operation, and touched by nothing: shows whether a wait has any effect.
OUTSTANDING: Final = span(137, 1)
#: Left by what must finish before a function returns.
RETURN: Final = span(138, 1)
#: Pending on entry to a callable function: whatever its caller left in flight.
ENTRY: Final = span(139, 1)
#: Must finish before the next instruction that does any work.
DUE: Final = span(140, 1)
#: The memory that a copy into LDS writes.
LDS_DATA: Final = span(141, 1)
#: Left by GDS operations, which the ordered ones must follow.
GDS_ORDER: Final = span(142, 1)
#: Left by scalar loads where they can corrupt the vccz bit.
VCCZ: Final = span(143, 1)
#: Left by everything on vmcnt or loadcnt.
VECTOR_MEMORY: Final = span(144, 1)
#: Left by everything that a barrier which cannot back off must follow.
BARRIER: Final = span(145, 1)
#: On xcnt, these tell loads from stores, since their completion ends a hold as well.
LOADING: Final = span(146, 1)
STORING: Final = span(147, 1)
#: Under `--rebuild`: left on what a removed wait had retired, and on the copies among that.
FORMERLY_RETIRED: Final = span(148, 1)
COPY_FORMERLY_RETIRED: Final = span(149, 1)
#: Left by a copy to or from LDS, and touched by a barrier that hands its data over to other waves.
HANDOVER: Final = span(150, 1)
CONDITIONS: Final = span(137, 14)

_LATE_SCC_BASE: Final = 152
#: SCC as written by `s_barrier_signal_isfirst`: one for each barrier from -4 to 2, and one for the rest.
LATE_SCC: Final = span(_LATE_SCC_BASE, 8)
UNNAMED_BARRIER_SCC: Final = span(_LATE_SCC_BASE + 7, 1)

#: A copy of stage s holds bit `MARK_BASE + n * STAGE_COUNT + s` once n marks of its stage have followed it.
MARK_BASE: Final = VGPR_BASE + VECTOR_COUNT
MARK_COUNT: Final = 256
#: The stages above these have no operations.
STAGE_COUNT: Final = 6
UNMARKED: Final = span(MARK_BASE, STAGE_COUNT)
MARKS: Final = span(MARK_BASE, MARK_COUNT * STAGE_COUNT)
_MARKS_OF_FIRST_STAGE: Final = MARKS // span(0, STAGE_COUNT)

#: Where a 16-bit load leaves just one half of a VGPR pending: add these to the VGPR's number.
LOW_HALF_SHIFT: Final = VECTOR_COUNT + MARK_COUNT * STAGE_COUNT
HIGH_HALF_SHIFT: Final = LOW_HALF_SHIFT + VECTOR_COUNT
HALVES: Final = VECTORS << LOW_HALF_SHIFT | VECTORS << HIGH_HALF_SHIFT
#: Added to the other registers of the loads that an ignored instruction uses. Nothing leaves these pending.
COVERED_SHIFT: Final = VGPR_BASE + VECTOR_COUNT + HIGH_HALF_SHIFT

#: Prefix: first bit and number of registers.
FILES: Final = {
    "s": (0, SGPR_COUNT),
    "ttmp": (TTMP_BASE, TTMP_COUNT),
    "v": (VGPR_BASE, BANK_SIZE),
    "a": (AGPR_BASE, BANK_SIZE),
    "acc": (AGPR_BASE, BANK_SIZE),
}

_PAIRS: Final = {"vcc": 106, "exec": 126, "flat_scratch": 128, "xnack_mask": 130, "tba": 132, "tma": 134}
NAMED: Final = {
    **{name: span(first, 2) for name, first in _PAIRS.items()},
    **{f"{name}_lo": span(first, 1) for name, first in _PAIRS.items()},
    **{f"{name}_hi": span(first + 1, 1) for name, first in _PAIRS.items()},
    "m0": M0,
    "scc": SCC,
    "src_scc": SCC,
    "vccz": VCC,
    "src_vccz": VCC,
    "execz": EXEC,
    "src_execz": EXEC,
}


def either(first: int, second: int) -> int:
    """The union. Unlike `|`, it makes no copy of one set where the other is empty."""
    return first | second if first and second else first or second


@cache
def marks_of(stages: int, fewest: int) -> int:
    """What the copies of a mask of stages hold once at least so many marks have followed them."""
    first = MARK_BASE + fewest * STAGE_COUNT
    return (_MARKS_OF_FIRST_STAGE >> first << first) * (stages & span(0, STAGE_COUNT))


def late_scc(barrier: int) -> int:
    return span(_LATE_SCC_BASE + barrier + 4, 1) if -4 <= barrier <= 2 else UNNAMED_BARRIER_SCC


def lowest(registers: int) -> int:
    """The number of the first register of a set that is not empty."""
    return (registers & -registers).bit_length() - 1


def whole(registers: int) -> int:
    """The real registers of a set, with a pending half standing for its VGPR."""
    found = registers & REGISTERS
    if not 0 <= registers <= VECTORS:
        found |= (registers >> LOW_HALF_SHIFT | registers >> HIGH_HALF_SHIFT) & VECTORS
    return found | SCC if registers & LATE_SCC else found


def name_of(registers: int, banked: bool = False) -> str:
    """The first run of a set, as the assembler would write it."""
    first = lowest(registers)
    count = lowest(~(registers >> first))
    for name, mask in NAMED.items():
        if lowest(mask) == first and mask & registers == mask:
            return name
    for prefix in ("v", "ttmp", "s") if banked else ("a", "v", "ttmp", "s"):
        number = first - FILES[prefix][0]
        if number >= 0:
            break
    return f"{prefix}{number}" if count == 1 else f"{prefix}[{number}:{number + count - 1}]"
