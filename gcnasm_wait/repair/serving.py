"""The existing waits that could serve a consumer: the nearest one on each path that leads to it.

If any wait on a path lies behind the producer, the nearest does, and it is the one that stalls least.
"""

from collections.abc import Collection

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.hazards.blame import blocks_at
from gcnasm_wait.ir.function import Function
from gcnasm_wait.waits.brackets import conflicts
from gcnasm_wait.waits.plan import Plan


def unserved(function: Function) -> dict[int, list[int]]:
    """By counter, every position that meets a pending register as the code stands, not only the first."""
    plan, code = Plan(function, every_age=function.traits & op.REMOVED != 0), function.code
    found: dict[int, dict[int, None]] = {}
    for _, position in plan.replay([at for at, each in enumerate(code) if not each.traits & op.EXEMPT]):
        if plan.brackets.conflicts(code[position]):
            for counter in conflicts(plan.brackets, code[position]):
                found.setdefault(counter, {})[position] = None
    return {counter: list(positions) for counter, positions in found.items()}


def nearest_waits(function: Function, consumers: list[int], waits: Collection[int]) -> set[int]:
    """Those of some waits that are the last before a consumer on some path."""
    found: set[int] = set()
    # Paths that several consumers share lead to the same waits, so each stretch is walked once.
    passed: set[tuple[int, int]] = set()
    for consumer, blocks in blocks_at(function, consumers).items():
        walk = Walk(blocks, consumer, None)
        while walk.advance():
            for position in walk.positions():
                if position in waits:
                    found.add(position)
                if position in waits or (walk.block.index, position) in passed:
                    break
                passed.add((walk.block.index, position))
            else:
                walk.go_on(None)
    return found
