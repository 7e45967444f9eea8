"""Known hardware faults that no wait or nop cures. They are reported, and the code is left alone."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Gcn, Rdna
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.hazards.hazard import Hazard, Reason
from gcnasm_wait.hazards.roles import dual_sources
from gcnasm_wait.hazards.scan import register_name, sites_of
from gcnasm_wait.ir.function import Block, Function

#: How many VGPRs are allocated at a time, on the processors that have each fault.
_SHIFT_BLOCK: Final = 8
_DUAL_BLOCK: Final = 16
_AGPRS: Final = r.span(r.AGPR_BASE, r.BANK_SIZE)
_MORE_VGPRS: Final = "use another VGPR, or allocate one more"
_WRITTEN_BACK: Final = -1


def errata(function: Function) -> list[Hazard]:
    """By position."""
    if not function.traits & op.MAY_MISBEHAVE:
        return []
    has = function.decoder.target.has
    found: list[Hazard] = []
    stores = False
    last = 0
    for position in sites_of(function, op.MAY_MISBEHAVE):
        opcode = function.code[position].opcode
        if opcode.unit == op.SMEM:
            stores = True
        elif opcode.traits & op.DUAL:
            found += _wide_dual(function, position) if has(Rdna.LAST_VGPR_DUAL) else []
        elif opcode.name.startswith("v_pk_"):
            found += _packed(function, position) if has(Gcn.PACKED_OP_SEL) else []
        elif has(Gcn.LAST_VGPR_SHIFT):
            last = last or _last_before_agprs(function) | _last_vgpr(function, _SHIFT_BLOCK, r.BANK_SIZE)
            found += _wide_shift(function, position, last)
    return sorted(found + (_unwritten_stores(function) if stores else []), key=lambda each: each.consumer)


def _erratum(position: int, reason: Reason, advice: str) -> Hazard:
    return Hazard(position, "erratum", reason, (), advice=advice)


def _last_vgpr(function: Function, block: int, most: int) -> int:
    """Without a kernel descriptor, only the last VGPR that there is can be known to be the wave's last."""
    count = function.kernel.next_free_vgpr if function.kernel else None
    allocated = most if count is None else min((max(count, 1) + block - 1) // block * block, most)
    return r.span(r.VGPR_BASE + allocated - 1, 1)


def _last_before_agprs(function: Function) -> int:
    """In a kernel that uses AGPRs, the VGPRs end where those begin."""
    count = function.kernel.accum_offset if function.kernel else None
    if not count or count % _SHIFT_BLOCK or count > r.BANK_SIZE:
        return 0
    uses_agprs = any((each.must_be_ready | each.loads) & _AGPRS != 0 for each in function.code)
    return r.span(r.VGPR_BASE + count - 1, 1) if uses_agprs else 0


def _wide_shift(function: Function, position: int, last: int) -> list[Hazard]:
    """Source: fixShift64HighRegBug in LLVM, which pull request 183839 extends to gfx942 and gfx950."""
    shift = function.code[position]
    amount = sum(shift.operand_registers[1:2]) & last
    if amount == 0:
        return []
    name = register_name(function, position, amount)
    message = f"{shift.opcode.name} can shift wrongly, since its amount is in {name}, the wave's last VGPR"
    return [_erratum(position, Reason("shift-by-last-vgpr", -1, message), _MORE_VGPRS)]


def _wide_dual(function: Function, position: int) -> list[Hazard]:
    """Source: LLVM pull request 224741."""
    pair = function.code[position]
    second = pair.operands.second
    read = pair.operand_registers[1] if second and second[0].startswith("v_dual_fmac_") else 0
    for source in dual_sources(pair)[1]:
        read |= source
    read &= _last_vgpr(function, _DUAL_BLOCK, r.VECTOR_COUNT)
    if read == 0:
        return []
    name = register_name(function, position, read)
    message = (
        f"beside {pair.opcode.name}, the second half reads a wrong value from {name}, the wave's last VGPR"
    )
    return [_erratum(position, Reason("dual-reads-last-vgpr", -1, message), f"split the pair, {_MORE_VGPRS}")]


def _packed(function: Function, position: int) -> list[Hazard]:
    """Source: hasPkF32InvalidOpSel in LLVM; ROCm/rocMLIR pull request 2459 has the wrong results."""
    packed = function.code[position]
    selects = packed.modifier_value("op_sel")
    # A selection whose value is unknown stays text, and may be the faulty one.
    if not (selects[:2] == (0, 1) if isinstance(selects, tuple) else isinstance(selects, str)):
        return []
    message = f"{packed.opcode.name} can compute its low half wrongly when op_sel begins with 0,1"
    advice = "swap the first two sources, with their op_sel, op_sel_hi, neg_lo and neg_hi bits"
    return [_erratum(position, Reason("packed-f32-op-sel", -1, message), advice)]


class _Stores(Analysis[int]):
    """The state is the position of a scalar store that may still be in the cache. Paths join by maximum."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        #: For each end of the program: such a store.
        self.found: dict[int, int] = {}

    def initial(self, block: Block) -> int:
        return _WRITTEN_BACK

    def join(self, old: int, new: int) -> int:
        return new if new > old else old

    def transfer(self, block: Block, state: int) -> int:
        for position in range(block.start, block.end):
            opcode = self.code[position].opcode
            if opcode.unit == op.SMEM and opcode.traits & op.MAY_MISBEHAVE:
                state = position
            elif opcode.name == "s_dcache_wb":
                state = _WRITTEN_BACK
            elif state != _WRITTEN_BACK:
                if opcode.name.startswith("s_endpgm") or (
                    opcode.unit == op.PSEUDO and opcode.traits & op.RETURNS
                ):
                    self.found[position] = state
        return state


def _unwritten_stores(function: Function) -> list[Hazard]:
    """Nothing writes the scalar cache back when a wave ends. Source: SIInsertWaitcnts.cpp in LLVM."""
    analysis = _Stores(function)
    Solver(function, analysis).solve()
    message = "the program ends while a scalar store may still be in the scalar cache"
    return [
        _erratum(
            position,
            Reason("scalar-store-then-endpgm", store, message, "stored here"),
            "insert s_dcache_wb before it",
        )
        for position, store in analysis.found.items()
    ]
