"""Instructions that must have certain others beside them, whatever came before.

Instructions that do no work may lie between. Sources are functions of LLVM's GCNHazardRecognizer.
"""

from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.immediates import HWREG_MODE, MESSAGE_DEALLOC_VGPRS
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.hazards.cures import Cures
from gcnasm_wait.hazards.hazard import Hazard, Reason
from gcnasm_wait.hazards.padding import with_s_nop, with_v_nops
from gcnasm_wait.hazards.scan import Scan, idle_before, is_idle, next_work, sites_of
from gcnasm_wait.hazards.wording import counted
from gcnasm_wait.ir.function import AFTER, BEFORE, LAUNCHED, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant

#: STATUS, STATE_PRIV, EXCP_FLAG_PRIV and EXCP_FLAG_USER, which unfinished ALU work may yet change.
_UNSETTLED_HWREGS: Final = (2, 4, 17, 18)
_V_NOPS_BEFORE_MODE: Final = 2
_NOPS_AFTER_EXPORT: Final = 2
_NORMAL_PRIORITY: Final = 2
#: An insertion goes above these, so they cannot be said to separate it from its instruction.
_HINTS: Final = op.DELAY | op.CLAUSE | op.SET_BANKS
#: The VALU instructions of gfx12.5 that take several cycles to issue, DPP forms aside. Vector
#: transcendentals of up to 32 bits take two, but serve after `v_perm_pk16` all the same.
_SLOW_VALU: Final = (
    r"\w+_[bfiu]64(_\w+)?|v_(mul_(lo|hi)|mad)_[iu]32|v_(s|swap|swaprel|perm_pk16|m?qsad)_\w+"
    r"|v_permlane\d+_swap_b32|v_cvt_scale\w*_pk\d+_\w+"
)


def _directly_before(function: Function, block: Block, position: int, name: str) -> int:
    """How many instructions of a name."""

    def may_lie_between(each: Instruction) -> bool:
        return each.opcode.name == name or each.traits & _HINTS != 0 or is_idle(each)

    run = fillers(function.code, position - 1, block.start - 1, may_lie_between)
    return sum([function.code[at].opcode.name == name for at in run])


def missing_neighbouring_nops(scan: Scan) -> list[Hazard]:
    function, has = scan.function, scan.book.target.has
    hazards: list[Hazard] = []
    if has(Rdna.DEALLOC_NOP):  # SIInsertWaitcnts
        for position, block in sites_of(function, op.MESSAGE).items():
            releases = function.code[position].value == MESSAGE_DEALLOC_VGPRS
            if releases and not _directly_before(function, block, position, "s_nop"):
                message = "s_sendmsg releases the VGPRs with no s_nop before it: 0 wait states, 1 needed"
                hazards.append(
                    with_s_nop(scan, block, position, 1, Reason("nop-before-dealloc", -1, message))
                )
    if has(Rdna.MODE_NOPS):  # fixSetRegMode, which matches only hwreg(MODE, 0, 1)
        for position, block in sites_of(function, op.SET_HWREG).items():
            there = _directly_before(function, block, position, "v_nop")
            if function.code[position].value & 0xFFFF == HWREG_MODE and there < _V_NOPS_BEFORE_MODE:
                message = (
                    f"MODE is set with {counted(there, 'v_nop')} before it, {_V_NOPS_BEFORE_MODE} needed"
                )
                reason = Reason("nops-before-setreg-mode", -1, message)
                hazards.append(with_v_nops(function, block, position, _V_NOPS_BEFORE_MODE - there, reason))
    if has(Rdna.PERM_PK16):
        for position in sites_of(function, op.NEEDS_FOLLOWER):
            hazards += _follower(function, position)
    selected = scan.book.strict or "nop-before-first-prefetch" in scan.book.selected
    if selected and function.kernel is not None and has(Rdna.FIRST_PREFETCH):
        hazards += _opening_prefetch(function)
    return hazards


def _follower(function: Function, position: int) -> list[Hazard]:
    """`v_perm_pk16_*` must be followed at once by a short VALU instruction. Source: fixVPermPk16Hazard."""
    code = function.code
    at = fillers(code, position + 1, len(code), _is_marker).stop
    if at == len(code) or code[at].opcode.unit == op.PSEUDO:
        at = -1
    elif code[at].opcode.unit == op.VALU and not code[at].traits & op.DPP:
        if not matches(_SLOW_VALU, code[at].opcode.name):
            return []
    message = f"{code[position].opcode.name} must be followed at once by a short VALU instruction or a v_nop"
    reason = Reason("valu-after-perm-pk16", at, message, "this follows it")
    edit = Edit(position, AFTER, (function.decoder.make("v_nop"),))
    return [Hazard(position, "hazard", reason, (edit,))]


def _is_marker(instruction: Instruction) -> bool:
    return instruction.opcode.unit == op.PSEUDO and not instruction.traits & op.RETURNS


def _opening_prefetch(function: Function) -> list[Hazard]:
    """LLVM 24 opens a kernel with a prefetch that must be in no clause, and has a `v_nop` before it."""
    code, block = function.code, function.blocks[0]
    first = fillers(code, block.start, block.end, lambda each: each.opcode.unit in (op.SALU, op.PSEUDO)).stop
    if first == block.end or code[first].opcode.name != "global_prefetch_b8":
        return []
    message = "the prefetch that opens the kernel has 0 VALU instructions before it, 1 needed"
    return [with_v_nops(function, block, first, 1, Reason("nop-before-first-prefetch", -1, message))]


def cure_neighbouring_waits(scan: Scan, cures: Cures) -> None:
    function, has = scan.function, scan.book.target.has
    for position, block in sites_of(function, op.GET_HWREG | op.ORDERS).items():
        instruction = function.code[position]
        name = instruction.opcode.name
        before = idle_before(function, block, position)
        if instruction.traits & op.GET_HWREG and has(Rdna.GETREG_IDLE):
            fields = dict.fromkeys(function.decoder.depctr.fields, 0)  # fixGetRegWaitIdle
            if instruction.value & 63 in _UNSETTLED_HWREGS and not _waits_for(function, before, fields):
                message = f"{name} reads a status register while ALU work may be unfinished"
                cures.wait(block, position, fields, Reason("idle-before-getreg", -1, message))
        elif name == "ds_atomic_async_barrier_arrive_b64" and has(Rdna.ASYNC_ARRIVE):
            fields = {"vm_vsrc": 0}  # fixDsAtomicAsyncBarrierArriveB64
            if not _waits_for(function, before, fields):
                message = f"{name} needs earlier memory instructions to have read their sources"
                cures.wait(block, position, fields, Reason("wait-before-async-arrive", -1, message))
            following = next_work(function, block, position + 1)
            if not _waits_for(function, range(position + 1, following), fields):
                message = f"{name} must have read its sources before the next instruction"
                if following < block.end:
                    cures.wait(block, following, fields, Reason("wait-after-async-arrive", position, message))
                else:
                    wait = cures.alu_wait(fields)
                    reason = Reason("wait-after-async-arrive", -1, message)
                    edit = Edit(position, AFTER, (wait,))
                    cures.edit(position, edit, reason, "missing-alu-wait")


def _waits_for(function: Function, positions: range, fields: dict[str, int]) -> bool:
    depctr = function.decoder.depctr
    there: dict[str, int] = {}
    for position in positions:
        if function.code[position].traits & op.ALU_WAIT:
            there = depctr.strongest(there, depctr.decode(function.code[position].value))
    return depctr.strongest(there, fields) == there


def cure_export_priority(scan: Scan, cures: Cures) -> None:
    """On gfx11.5 a shader runs at priority 2, and drops to 0 after each run of exports until it is done.

    Source: fixRequiredExportPriority.
    """
    function = scan.function
    exports = {
        position: block
        for block in function.blocks
        for position in range(block.start, block.end)
        if function.code[position].opcode.unit == op.EXPORT
    }
    if not exports:
        return
    for position, block in exports.items():
        _lower_priority(scan, cures, block, position)
    for block in function.blocks:
        first = next_work(function, block, block.start)
        if block.entry == LAUNCHED and block.start < block.end:
            if first == block.end or _priority(function, first) < _NORMAL_PRIORITY:
                message = f"a shader that exports must begin at priority {_NORMAL_PRIORITY}"
                raised = function.decoder.make("s_setprio", str(_NORMAL_PRIORITY))
                cures.insert(block.start, raised, Reason("priority-at-entry", -1, message))


def _priority(function: Function, position: int) -> int:
    """What an `s_setprio` sets, or -1."""
    if position >= len(function.code) or function.code[position].opcode.name != "s_setprio":
        return -1
    operands = function.code[position].operands.positional
    return operands[0].value & 3 if operands and isinstance(operands[0], Constant) else -1


def _lower_priority(scan: Scan, cures: Cures, block: Block, export: int) -> None:
    function, code = scan.function, scan.function.code
    following = next_work(function, block, export + 1)
    if following < block.end and code[following].opcode.unit == op.EXPORT:
        # To LLVM, even a wait ends the run.
        if not scan.book.strict or not any(scan.wait_states(at) for at in range(export + 1, following)):
            return
    lowered = following < block.end and _priority(function, following) == 0
    last, waited, nops = export, False, 0
    if lowered:
        start, following = following + 1, next_work(function, block, following + 1)
        last = following - 1
    ends = following < len(code) and code[following].opcode.flow == op.END
    if lowered:
        for at in range(start, following):
            counts = code[at].counts
            if not (waited or ends) and counts is not None and counts.get(q.EXP) == 0:
                waited, nops = True, 0
            elif code[at].traits & op.NOP:
                nops += scan.wait_states(at)

    make = function.decoder.make
    lacking = [] if lowered else [make("s_setprio", "0")]
    if not ends and not waited:
        lacking.append(make("s_waitcnt_expcnt", "null, 0x0"))
        nops = 0
    lacking += [make("s_nop", "0")] * (_NOPS_AFTER_EXPORT - nops)
    if not ends and (not lowered or _priority(function, following) < _NORMAL_PRIORITY):
        lacking.append(make("s_setprio", str(_NORMAL_PRIORITY)))
    if lacking:
        message = "the last of a run of exports must be followed by a pause at priority 0"
        beside = lowered and following < block.end
        edit = Edit(following, BEFORE, tuple(lacking)) if beside else Edit(last, AFTER, tuple(lacking))
        cures.edit(export, edit, Reason("priority-after-export", -1, message))
