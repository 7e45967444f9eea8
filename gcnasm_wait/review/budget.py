"""`register-budget`: registers beyond the counts of a kernel's descriptor, which the assembler accepts.

Out of range, a read gives register 0 and a write is dropped. Sources: "Kernel Descriptor" in LLVM's
AMDGPUUsage, and `getNumExtraSGPRs` in its AMDGPUBaseInfo.cpp.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature, Gcn
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.kernel import Kernel

CODE: Final = "register-budget"
_INDEXED: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
_AGPRS: Final = r.span(r.AGPR_BASE, r.BANK_SIZE)


class _File:
    """A register file, of which the kernel may use the first `allowed`."""

    def __init__(self, noun: str, prefix: str, size: int, allowed: int, setting: str, start: int = 0) -> None:
        self.noun = noun
        self.prefix = prefix
        self.base = r.FILES[prefix][0]
        self.size = size
        self.allowed = allowed
        #: The setting that ends it, and the number that stands there for its first register.
        self.setting = setting
        self.start = start

    def beyond(self) -> int:
        return r.span(self.base + self.allowed, max(self.size - self.allowed, 0))


def for_function(function: Function, strict: bool) -> list[Fault]:
    kernel = function.kernel
    if kernel is None or kernel.name != function.name:
        return []
    if not function.decoder.banked and not function.traits & (_INDEXED | op.INDEX_ON):
        named = function.decoder.operands.named | r.VCC  # Mostly, all that the whole file names fits.
        if not _exceeded(function, kernel, named, strict) and not _unreserved(kernel, named):
            return []
    touched = 0
    for instruction in function.code:
        touched |= instruction.must_be_ready
        if instruction.loads:
            touched |= instruction.loads
    files = _exceeded(function, kernel, touched, strict)
    if not files and not _unreserved(kernel, touched):
        return []
    uses = _uses(function)
    if any(function.code[position].opcode.name == "s_alloc_vgpr" for position in uses):
        files = [each for each in files if each.prefix == "s"]  # The kernel sets its own count as it runs.
    used = 0
    for registers in uses.values():
        used |= registers
    files = [each for each in files if used & each.beyond()]
    faults = [_beyond(function, each, uses, used) for each in files]
    if all(each.prefix != "s" for each in files):
        faults += [_overlaid(function, name, uses) for name in _unreserved(kernel, used)[-1:]]
    return faults


def _exceeded(function: Function, kernel: Kernel, touched: int, strict: bool) -> list[_File]:
    # VGPRs from `accum_offset` up are the AGPRs. MIOpen and AITER use them so, in kernels that name no AGPR.
    is_split = strict or touched & _AGPRS != 0
    files: list[_File] = []
    sgprs, vgprs, split = _sgpr_count(kernel), kernel.next_free_vgpr, kernel.accum_offset
    shared = kernel.setting("shared_vgpr_count")
    if sgprs is not None:
        files.append(_File("SGPR", "s", r.SGPR_COUNT, sgprs, "next_free_sgpr"))
    size = r.VECTOR_COUNT if function.decoder.banked else r.BANK_SIZE
    is_unified = kernel.target.has(Feature.UNIFIED_VGPRS)
    if is_unified and is_split and split is not None and (vgprs is None or split < vgprs):
        files.append(_File("VGPR", "v", size, max(split, 0), "accum_offset"))
    elif vgprs is not None and shared is not None:
        files.append(_File("VGPR", "v", size, max(vgprs + 8 * shared, 0), "next_free_vgpr"))
    start = split if is_unified else 0
    if vgprs is not None and start is not None and not function.decoder.banked:
        files.append(_File("AGPR", "a", size, max(vgprs - start, 0), "next_free_vgpr", start))
    return [each for each in files if touched & each.beyond()]


def _sgpr_count(kernel: Kernel) -> int | None:
    """From gfx10 every wave has all the SGPRs, whatever the descriptor says."""
    count = kernel.next_free_sgpr
    return None if count is None or kernel.target.has(Feature.WAVE32) else max(count, 0)


def _unreserved(kernel: Kernel, used: int) -> list[str]:
    """The special registers in use that lie over numbered SGPRs, since the count leaves no room for them.

    Up to gfx9 they are the last of a wave's SGPRs, so reserving one reserves those after it too.
    """
    count, target = _sgpr_count(kernel), kernel.target
    if count is None or target.has(Gcn.CDNA3) or target.has(Gcn.CDNA4):  # These always reserve all three.
        return []
    # Each has its distance from the end, and whether it is reserved by default. gfx7 has no xnack_mask.
    specials = (
        ("vcc", 2, True),
        ("xnack_mask", 4, target.replays),
        ("flat_scratch", 6 if target.has(Feature.ADD_U32_NAMES) or target.has(Feature.GLOBAL) else 4, True),
    )
    reserved = [size for name, size, usual in specials if kernel.settings.get(f"reserve_{name}", usual) != 0]
    room = count + max([0, *reserved]) - (used & r.SGPRS).bit_length()
    return [name for name, size, _ in specials if used & r.NAMED[name] and size > room]


def _uses(function: Function) -> dict[int, int]:
    """The registers that the kernel is sure to touch, for each position that its own entry reaches."""
    entries = [block for block in function.blocks if block.entry]
    reached: list[Block] = sorted(entries, key=lambda block: block.start)[:1]
    seen = {block.index for block in reached}
    for block in reached:
        reached += [each for each in block.successors if each.index not in seen]
        seen.update([each.index for each in block.successors])
    positions = {position for block in reached for position in range(block.start, block.end)}
    return {position: _certain(function, function.code[position]) for position in sorted(positions)}


def _certain(function: Function, instruction: Instruction) -> int:
    """Under an unknown index or bank an operand stands for many registers, and only the lowest is taken."""
    registers = (instruction.hidden_reads | instruction.writes) & r.VCC
    for field in instruction.operand_registers:
        if field and instruction.traits & _INDEXED:
            field &= -field
        elif field & r.VECTORS and function.decoder.banked:
            field &= ~(field + (field & -field))
        registers |= field
    return registers


def _beyond(function: Function, file: _File, uses: dict[int, int], used: int) -> Fault:
    beyond = file.beyond()
    positions = [position for position, registers in uses.items() if registers & beyond]
    first, needed = positions[0], (used & beyond).bit_length() - file.base
    last = 1 << file.base + needed - 1
    name = _name(function, first, uses[first] & beyond)
    count = f"{file.allowed} {file.noun}{'s' * (file.allowed != 1)}"
    message = f"{name} lies beyond the {count} that the kernel descriptor allocates"
    if not file.allowed:
        message = f"{name} is used, but the kernel descriptor allocates no {file.noun}s"
    highest = next(position for position in positions if uses[position] & last)
    statement = function.statement(first)
    notes = []
    if highest != first:
        text = f"{_name(function, highest, last)} lies furthest beyond"
        notes.append(function.statement(highest).note(text))
    notes.append(statement.note(_advice(function, file, needed), "help"))
    return Fault(function.index(first), function.name, CODE, message, tuple(notes), severity="warning")


def _advice(function: Function, file: _File, needed: int) -> str:
    kernel = function.kernel
    if kernel is not None and kernel.setting("counts_are_granulated"):
        return f"raise the descriptor's count so that it covers {needed} {file.noun}s"
    if file.setting == "accum_offset":
        return f"raise .amdhsa_accum_offset to {needed + -needed % 4}, and .amdhsa_next_free_vgpr by as much"
    advice = f"raise .amdhsa_{file.setting} to {file.start + needed}"
    if file.start:
        return f"{advice}: it counts the AGPRs too, which begin at .amdhsa_accum_offset"
    split = None if kernel is None or file.prefix != "v" else kernel.accum_offset
    if split is not None and split < needed:
        return f"{advice}, and .amdhsa_accum_offset to {needed + -needed % 4}"
    return advice


def _overlaid(function: Function, special: str, uses: dict[int, int]) -> Fault:
    first = next(position for position, registers in uses.items() if registers & r.NAMED[special])
    message = f"{special} lies over other SGPRs, since the kernel descriptor leaves no room for it"
    is_granulated = function.kernel is not None and function.kernel.setting("counts_are_granulated")
    advice = (
        "raise the descriptor's count of SGPRs" if is_granulated else f"set .amdhsa_reserve_{special} to 1"
    )
    notes = (function.statement(first).note(advice, "help"),)
    return Fault(function.index(first), function.name, CODE, message, notes, severity="warning")


def _name(function: Function, position: int, registers: int) -> str:
    """The author's name, and the register's number too if that differs."""
    instruction = function.code[position]
    operand = next(field for field in instruction.operand_registers if field & registers)
    plain = r.name_of(
        operand & -operand if instruction.traits & _INDEXED else operand, function.decoder.banked
    )
    spelt = _spelling(function, position, operand) or plain
    return plain if spelt == plain else f"{spelt}, which is {plain},"


def _spelling(function: Function, position: int, operand: int) -> str | None:
    """In a further bank, `v[acc]` names a register of the first."""
    instruction, bank = function.code[position], max(r.lowest(operand) - r.VGPR_BASE, 0) // r.BANK_SIZE
    named = operand >> bank * r.BANK_SIZE if function.decoder.banked else operand
    if not instruction.symbolic:
        return None
    return function.decoder.operands.spelling(instruction.operand_text, function.index(position), named)
