"""The address registers that the disassembler leaves out of an image instruction.

Before gfx10 the encoding names only the first of them. How many follow depends on the type of the image,
which is in its resource descriptor at run time, so LLVM prints the fewest that the opcode can have: `v0`
for a load that was written with `v[0:1]`. `widened` gives the longest range that it can be, so that no
RAW is missed. Sources: AMDGPUDisassembler::convertMIMGInst, and the dimensions in IntrinsicsAMDGPU.td.
"""

import re
from typing import Final

from gcnasm_wait.lexer import INSTRUCTION, Statement

_IMAGE: Final = re.compile(r"(image_(\w+) +[^,]+, )v(?:(\d+)|\[(\d+):(\d+)\])(,.*)")
_DATA: Final = re.compile(r"image_\w+ +[va]\[?(\d+)(?::(\d+))?.* dmask:(\w+)")
_LAST_VGPR: Final = 255
_VGPRS: Final = re.compile(r"\bv(?:(\d+)|\[(\d+):(\d+)\])")
_READS_FIRST_OPERAND: Final = re.compile(
    r"exp$|\w*(?:store|atomic|write|mac|dot\dc|swap)|ds_(?!read|\w*rtn|\w*permute)"
)


def is_cut_short(code: str) -> bool:
    """Whether LLVM had no form with the right ranges, on any target, and printed those of its smallest."""
    match = _DATA.match(code)
    if match is None:
        return False
    low, high, mask = match.groups()
    modifiers, channels = code.split(), int(mask, 16).bit_count()
    least = ((channels + 1) // 2 if "d16" in modifiers else channels) + ("tfe" in modifiers)
    samples_msaa = "_MSAA" in code and code.startswith(("image_sample", "image_gather"))
    return samples_msaa or int(high or low) - int(low) + 1 < least


def widened(code: str) -> str:
    match = _IMAGE.fullmatch(code)
    if match is None:
        return code
    head, name, only, low, high, tail = match.groups()
    first = int(only or low)
    last = min(first + _most_addresses(name.split("_"), tail.split()) - 1, _LAST_VGPR)
    return f"{head}v[{first}:{last}]{tail}" if last > int(only or high) else code


def _most_addresses(parts: list[str], modifiers: list[str]) -> int:
    if "resinfo" in parts:
        return 1
    is_array, is_gather = "da" in modifiers, parts[0].startswith("gather")
    is_sampled = is_gather or parts[0] in ("sample", "get")
    # A gather is from two dimensions. Only a plain access can be to an array with several samples a pixel.
    coordinates = 2 if is_gather and not is_array else 3
    coordinates += is_array and not is_sampled and "mip" not in parts
    coordinates += any(part in parts for part in ("mip", "l", "cl"))
    # There are two gradients for each dimension, and an array has at most two dimensions.
    gradients = (2 if is_array else 3) if "d" in parts or "cd" in parts else 0
    if "a16" in modifiers:
        coordinates, gradients = (coordinates + 1) // 2, (gradients + 1) // 2
    return sum(part in parts for part in ("o", "b", "c")) + 2 * gradients + coordinates


def count_coordinates(statements: list[Statement]) -> dict[int, Statement]:
    """Lengthen the addresses in place. Returns those statements with their longest addresses, by index.

    To count every register would flag most shaders: `image_sample v[2:5], v[0:1]` puts its result right
    behind its coordinates. So a register counts if its value is there for nothing else: the last instruction
    to name it wrote it, and the next does not read it. A finding that needs any other is only a doubt.
    """
    longest: dict[int, Statement] = {}
    if not any(each.name.startswith("image_") for each in statements):
        return longest
    #: Each VGPR that nothing has read since it was written, and the image instructions that may have.
    unread: dict[int, list[int]] = {}
    counted: list[tuple[int, list[int]]] = []
    for index, statement in enumerate(statements):
        if statement.kind != INSTRUCTION:
            continue
        name, code = statement.name, f"{statement.name} {statement.operands}"
        first, _, rest = statement.operands.partition(",")
        reads_first = _READS_FIRST_OPERAND.match(name)
        for register in _numbers(statement.operands if reads_first else rest):
            unread.pop(register, None)
        if name.startswith("image_") and (wide := widened(code)) != code:
            longest[index] = _with_operands(statement, wide.partition(" ")[2])
            for register in _numbers(wide.split(", ")[1]):
                unread.get(register, []).append(index)
        if not reads_first:
            for register in _numbers(first):
                counted.append((register, unread.get(register, [])))
                unread[register] = []
    for register, users in counted + list(unread.items()):
        for index in users:
            data, address, rest = statements[index].operands.split(", ", 2)
            listed = address[1:-1] if address.startswith("[") else address
            statements[index] = _with_operands(statements[index], f"{data}, [{listed},v{register}], {rest}")
    return longest


def _numbers(text: str) -> list[int]:
    return [
        n for only, low, high in _VGPRS.findall(text) for n in range(int(only or low), int(only or high) + 1)
    ]


def _with_operands(old: Statement, operands: str) -> Statement:
    return Statement(old.kind, old.name, operands.strip(), old.frame, old.line)
