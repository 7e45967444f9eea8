"""The instructions beside a position that do no work, such as waits and nops."""

from collections.abc import Callable

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.instruction import Instruction


def is_filler(instruction: Instruction) -> bool:
    return instruction.traits & op.FILLER != 0


def fillers(
    code: list[Instruction], first: int, stop: int, is_idle: Callable[[Instruction], bool] = is_filler
) -> range:
    """The unbroken run of fillers from `first` towards `stop`, which is left out as in `range`.

    Those ahead of a position in its block, nearest first, are `fillers(code, position - 1, block.start - 1)`.
    The result's own `stop` is the first position that does work, if there is one on the way.
    """
    step = 1 if stop >= first else -1
    position = first
    while position != stop and is_idle(code[position]):
        position += step
    return range(first, position, step)
