"""Copies of a function with some instructions replaced. Positions and blocks stay as they are."""

from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction


def variant(function: Function, replaced: dict[int, Instruction]) -> Function:
    if not replaced:
        return function
    twin = function.like()
    twin.code, twin.places = function.code.copy(), function.places
    twin.blocks, twin.regions = function.blocks, function.regions
    for position, instruction in replaced.items():
        twin.code[position] = instruction
    twin.may_split, split = function.may_split, function.split
    if split is not None:
        twin.split = split.like()
        twin.split.code, twin.split.places = twin.code, twin.places
        twin.split.blocks, twin.split.regions = split.blocks, split.regions
    return twin
