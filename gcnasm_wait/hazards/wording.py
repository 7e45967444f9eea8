"""What a finding says about a row of a rule table."""

from gcnasm_wait.hazards.hazard import Reason
from gcnasm_wait.hazards.rule import (
    DIRECT_LOAD,
    FOREVER,
    PARTIAL_FORWARDING,
    S_NOPS,
    SOFT_CLAUSE,
    Rule,
)
from gcnasm_wait.hazards.scan import register_name
from gcnasm_wait.hazards.search import Found
from gcnasm_wait.ir.function import Function


class RuleReason(Reason):
    """Most hazards are cured and never reported, so the words are found only when they are asked for."""

    __slots__ = ("_found", "_function", "_position")

    def __init__(self, function: Function, position: int, found: Found) -> None:
        super().__init__(found.entry.rule.name, found.producer)
        self._function = function
        self._position = position
        self._found = found

    def words(self) -> tuple[str, str]:
        return _words(self._function, self._position, self._found)


def counted(count: int, unit: str) -> str:
    return f"{count} {unit}" if count == 1 else f"{count} {unit}s"


def _words(function: Function, position: int, found: Found) -> tuple[str, str]:
    rule = found.entry.rule
    consumer = function.code[position].opcode.name
    producer = function.code[found.producer].opcode.name if found.producer >= 0 else "an earlier instruction"
    first, then = rule.first.role, rule.then.role
    named = first.names_registers or then.names_registers or (rule.search == SOFT_CLAUSE and found.registers)
    register = register_name(function, position, found.registers) if named else ""
    note = f"{producer} {first.verb.format(register)} here"

    if rule.search == SOFT_CLAUSE:
        fault = f"both reads and writes {register}" if register else "would hold both a load and this store"
        message = (
            f"{consumer} joins a group of memory instructions that xnack may replay, and that {fault}: "
            "0 wait states before it, 1 needed"
        )
        return message, "the group has this load; a target with :xnack- has no such groups"
    if rule.search == PARTIAL_FORWARDING:
        message = (
            f"{consumer} reads {register} and another VGPR just written on either side of a write of exec"
        )
        return message, note

    cause = f"{producer} {first.verb.format('it' if then.names_registers else register)}"
    effect = f"{consumer} {then.verb.format(register)}"
    if rule.search == DIRECT_LOAD:
        allowed = counted(found.needed, "VALU result")
        message = (
            f"{effect} after {cause}, but lets {allowed} be outstanding where at most {found.distance} may"
        )
    elif rule.reach == FOREVER:
        between = "a branch but nothing that ends the hazard" if rule.via else "nothing that ends the hazard"
        message = f"{effect} after {cause}, with {between} between them"
    else:
        there = counted(found.distance, _unit(rule))
        message = f"{effect} too soon after {cause}: {there} between them, {found.needed} needed"
    return message, note


def _unit(rule: Rule) -> str:
    if rule.cure.kind == S_NOPS:
        return "wait state"
    return "VALU instruction" if rule.clock.startswith("valu") else "scalar write"
