"""`--lines`: a fault outside the chosen part stays, and no plan may count on its repair.

The planner takes every wait that it finds lacking to be made, so one outside would hide the need for
one inside. Such a consumer is therefore exempt while the stages run, as if a comment had silenced it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.scope import OUTSIDE
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.function import AT, Edit
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.repair.serving import unserved
from gcnasm_wait.values.splitting import on_feasible_paths


@contextmanager
def confined(revision: Revision) -> Iterator[None]:
    """Hide the missing waits outside the scope from the stages that run within this."""
    scope = revision.origins.scope
    assert scope is not None
    before = list(revision.functions)
    hidden: list[dict[int, Instruction]] = []
    for number, function in enumerate(before):
        code = function.code
        lacking = on_feasible_paths(function, unserved).values()
        faulty = {at for each in lacking for at in each if function.index(at) not in scope.inside}
        hidden.append({function.places[at]: code[at] for at in faulty})
        revision.apply(
            number, [Edit(at, AT, (code[at].replace(traits=code[at].traits | op.EXEMPT),)) for at in faulty]
        )
    exempted = list(revision.functions)
    yield
    for number, function in enumerate(revision.functions):
        if not hidden[number]:
            continue
        own = [
            (at, hidden[number][place]) for at, place in enumerate(function.places) if place in hidden[number]
        ]
        revision.unfinished.add(number)
        revision.reasons.update({function.index(at): OUTSIDE for at, _ in own})
        if function is exempted[number]:
            revision.functions[number] = before[number]
        else:
            revision.apply(number, [Edit(at, AT, (instruction,)) for at, instruction in own])
