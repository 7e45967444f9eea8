"""Which of the registers that an image address may have it does have, as far as the code shows.

To count them all would flag most shaders: `image_sample v[2:5], v[0:1]` puts its result right behind its
coordinates. So a register counts if its value is there for nothing else: the last instruction to name it
wrote it, and the next does not read it. A finding that needs any other to count is only a doubt.
"""

import re
from typing import Final

from gcnasm_wait.binary.image_addresses import widened
from gcnasm_wait.lexer import INSTRUCTION, Statement

_VGPRS: Final = re.compile(r"\bv(?:(\d+)|\[(\d+):(\d+)\])")
_READS_FIRST_OPERAND: Final = re.compile(
    r"exp$|\w*(?:store|atomic|write|mac|dot\dc|swap)|ds_(?!read|\w*rtn|\w*permute)"
)


def count_coordinates(statements: list[Statement]) -> dict[int, Statement]:
    """Lengthen the addresses in place. Returns those statements with their longest addresses, by index."""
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
        for register in [] if reads_first else _numbers(first):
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
