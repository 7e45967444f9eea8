"""What the hazard rules add to an explanation: ALU waits, nops, and counter waits that cure or space."""

from collections.abc import Iterator
from functools import partial
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.explain.cures import cure_of
from gcnasm_wait.explain.model import Field, Need, Reason, Wait
from gcnasm_wait.findings import help_for
from gcnasm_wait.hazards.blame import NOTHING, Probe, Prober
from gcnasm_wait.hazards.cures import literal_field
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import AT, Function
from gcnasm_wait.ir.instruction import Instruction

# The wait fields of an LDS-direct load: feature, name, and the value that does not wait.
_DIRECT_FIELDS: Final = (
    (Rdna.DIRECT_VDST, "wait_vdst", 15),
    (Rdna.DIRECT_VSRC, "wait_va_vdst", 15),
    (Rdna.DIRECT_VSRC, "wait_vm_vsrc", 1),
)

_Search = tuple[Field, Probe]


def add_hazard_waits(function: Function, waits: dict[int, Wait], strict: bool) -> None:
    """Extend the waits of a function, which are by position."""
    prober = Prober(function, strict)
    searches = [search for position, wait in waits.items() for search in _counters(function, position, wait)]
    for position in sorted({at for block in function.blocks for at in range(block.start, block.end)}):
        instruction = function.code[position]
        if instruction.traits & (op.ALU_WAIT | op.NOP) or instruction.opcode.unit == op.LDS_DIRECT:
            own = list(_own_fields(function, position))
            if own or instruction.traits & op.ALU_WAIT:
                wait = waits.setdefault(position, Wait(function.index(position), True))
                wait.fields += [field for field, _ in own]
                searches += own
    prober.settle([probe for _, probe in searches])
    for field, probe in searches:
        _record(function, field, probe)

    _keep_spare(prober, waits, "it is a wait state that a hazard needs before")
    if not strict and any(_is_spare(function, position, wait) for position, wait in waits.items()):
        _keep_spare(Prober(function, True), waits, "--strict asks for it before", "strict")
    for hazard in prober.hazards:
        edit = hazard.edits[0] if hazard.edits else None
        position = edit.position if edit is not None and edit.where == AT else hazard.consumer
        wait = waits.setdefault(position, Wait(function.index(position), False))
        cure = ", and ".join(note.message for note in help_for(function, hazard.edits))
        wait.uncured.append((_need(function, hazard), cure))
        wait.cures += [cure_of(function, each) for each in hazard.edits]


def _counters(function: Function, position: int, wait: Wait) -> Iterator[_Search]:
    instruction, counters = function.code[position], function.decoder.counters
    if not instruction.traits & op.COUNTER_WAIT:
        return
    for field in wait.fields:
        if field.written is not None and (field.weakest is None or field.weakest > field.written):
            counter = counters.names.index(field.name)
            absent = counters.largest[counter]
            make = partial(_with_count, instruction, counter, absent)
            loosest = absent if field.weakest is None else field.weakest
            yield field, Probe(position, field.written, loosest, make)


def _with_count(instruction: Instruction, counter: int, absent: int, count: int) -> Instruction:
    counts = {**(instruction.counts or {}), counter: count}
    if count == absent:
        del counts[counter]
    return instruction.replace(counts=counts)


def _own_fields(function: Function, position: int) -> Iterator[_Search]:
    instruction, decoder = function.code[position], function.decoder
    name = instruction.opcode.name
    if instruction.traits & op.NOP:
        # A step takes one wait state away, so steps are the negated operand, up to 1 for no nop.
        value = instruction.value & decoder.target.family.longest_nop
        probe = Probe(
            position, -value, 1, lambda step: decoder.make(name, str(-step)) if step < 1 else NOTHING
        )
        yield Field(name, value, form="{} {}"), probe
    elif instruction.traits & op.ALU_WAIT:
        counts = decoder.depctr.decode(instruction.value)
        for field, count in counts.items():
            absent = decoder.depctr.fields[field][1]
            make = partial(_with_alu_count, function, name, counts, field)
            yield Field(field, count), Probe(position, count, absent, make)
    else:
        for feature, field, absent in _DIRECT_FIELDS:
            written = literal_field(instruction, field)
            if decoder.target.has(feature) and written is not None and written < absent:
                probe = Probe(position, written, absent, partial(_with_field, instruction, field))
                yield Field(field, written, form="{}:{}"), probe


def _with_alu_count(
    function: Function, name: str, counts: dict[str, int], field: str, count: int
) -> Instruction:
    return function.decoder.make(name, function.decoder.depctr.text({**counts, field: count}))


def _with_field(instruction: Instruction, field: str, count: int) -> Instruction:
    return instruction.replace(operand_text=instruction.with_modifier(field, count))


def _record(function: Function, field: Field, probe: Probe) -> None:
    if probe.hazard is not None:
        field.weakest = abs(probe.safe)
        if not field.acts or field.advised is None or field.advised > field.weakest:
            field.advised = field.weakest
        field.acts = True
        field.needs.insert(0, _need(function, probe.hazard))
        field.cover = -1


def _is_spare(function: Function, position: int, wait: Wait) -> bool:
    if not function.code[position].traits & op.FILLER or wait.kept:
        return False
    return all(field.advised is None for field in wait.fields)


def _keep_spare(prober: Prober, waits: dict[int, Wait], text: str, subject: str = "") -> None:
    """Try deleting the instructions of which no count is needed."""
    function = prober.function
    spare = {position: NOTHING for position, wait in waits.items() if _is_spare(function, position, wait)}
    for position, hazard in prober.uncovered(spare).items():
        waits[position].kept.append(Reason(subject or hazard.rule, text, function.index(hazard.consumer)))


def _need(function: Function, hazard: Hazard) -> Need:
    producer = function.index(hazard.producer) if hazard.producer >= 0 else -1
    return Need(function.index(hazard.consumer), hazard.rule, hazard.reason.words()[0], producer, True)
