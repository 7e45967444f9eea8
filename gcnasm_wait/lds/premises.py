"""A kernel's `assume` and `never-taken` comments, as expressions that are 1 in the runs that obey them."""

from functools import reduce
from typing import NamedTuple

from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.lds.bits import AND, LESS, OR, SUB, WORD
from gcnasm_wait.lds.effects import read
from gcnasm_wait.lds.expressions import Expression, node, nonzero
from gcnasm_wait.values.assumptions import Assumption, is_fork
from gcnasm_wait.values.followed import numbers_of
from gcnasm_wait.values.searches import believed


class Premises(NamedTuple):
    #: By the position ahead of which they hold.
    ahead: dict[int, Expression]
    #: By the indices of a block and of its successor.
    on_edges: dict[tuple[int, int], Expression]


def premises_of(function: Function, entry: Block) -> Premises:
    """Without those that the code contradicts, which `bad-pragma` says have no effect."""
    stated = believed(function)
    if not stated.blocks:
        return Premises({}, {})
    ahead = dict(stated.ahead)
    if stated.at_entry and entry.start == 0 and not entry.predecessors:
        ahead[0] = stated.at_entry + ahead.get(0, [])
    on_edges: dict[tuple[int, int], Expression] = {}
    for block in function.blocks:
        successors = [block.fall_through, block.taken] if is_fork(block) else list(block.successors)
        holding = {edge: _all(each) for edge, each in stated.on_edges.get(block.index, {}).items()}
        if block.index in stated.never_taken:
            holding[1] = 0
        for edge, holds in holding.items():
            if (successor := successors[edge]) is not None and successors.count(successor) == 1:
                on_edges[block.index, successor.index] = holds
    return Premises({position: _all(each) for position, each in ahead.items()}, on_edges)


def _all(assumptions: list[Assumption]) -> Expression:
    return reduce(lambda a, b: node(AND, a, b), map(_holds, assumptions))


def _holds(assumption: Assumption) -> Expression:
    words = tuple(map(read, numbers_of(assumption.registers)))
    value, bounds = words[0] if len(words) == 1 else nonzero(words), assumption.values.bounds
    holds: Expression = 0
    for first, end in zip(bounds[::2], bounds[1::2], strict=True):
        holds = 1 if end - first > WORD else node(OR, holds, node(LESS, node(SUB, value, first), end - first))
    return holds
