"""Take a program's functions through some stages of repair, until the source can hold every edit."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from gcnasm_wait.cfg_from_asm import Graphs
from gcnasm_wait.edit import render, room
from gcnasm_wait.edit.editor import Editor
from gcnasm_wait.edit.expansions import Expansions
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.rewrite import Rewriter, Tie
from gcnasm_wait.options import Options
from gcnasm_wait.review.faults import functions_of
from gcnasm_wait.values import pins

Verdict = TypeVar("Verdict")


class Draft(Generic[Verdict]):
    """The edits to a program, and what the caller made of each repaired function."""

    def __init__(self, editor: Editor, ties: list[Tie], held: list[pins.Rigid]) -> None:
        self.editor = editor
        self.ties = ties
        #: The code that had no room for its edits, and so was held to its size.
        self.held = held
        self.changes: room.Changes = {}
        #: By statement: why the fault there was not repaired.
        self.reasons: dict[int, str] = {}
        self.verdicts: list[Verdict] = []


def draft_of(
    origins: Origins,
    graphs: Graphs,
    options: Options,
    stages: Callable[[Revision], None],
    judge: Callable[[Revision, int], Verdict],
) -> Draft[Verdict]:
    """Run `stages` on every function, and `judge` on what became of it. The functions are used up."""
    program = origins.program
    held: list[pins.Rigid] = []
    while True:
        rewriter = Rewriter(graphs.decoder, origins)
        expansions = Expansions(rewriter, options.macros == "strongest" or options.force_zero)
        draft: Draft[Verdict] = Draft(Editor(origins.source), rewriter.ties, held)
        for revision in _groups(expansions, graphs):
            _repeat(stages, revision, options)
            _write(revision, graphs.numbered, draft)
            draft.reasons.update(revision.reasons)
            draft.verdicts += [judge(revision, number) for number in range(len(revision.functions))]
            for function in revision.functions + revision.originals:
                function.release()

        # Code that overflows is held, and all is repaired anew. Each round holds more, so this ends.
        spans = room.overruns(program, draft.changes, options)
        if not spans or (everything := (-1, len(program.statements), spans[0][2])) in held:
            return draft
        held += [span for span in spans if span not in held] or [everything]
        graphs = functions_of(program, options, graphs.decoder)
        pins.hold(graphs.functions, held)


def _groups(expansions: Expansions, graphs: Graphs) -> Iterator[Revision]:
    """Functions go together if they may share a macro, or if their sizes move one another's branches.

    Otherwise each is finished while the processor's cache holds it, and its memory serves the next.
    """
    if expansions.origins.is_literal:
        for function in graphs.functions:
            yield Revision(expansions, [function])
    else:
        yield Revision(expansions, graphs.functions)


def _repeat(stages: Callable[[Revision], None], revision: Revision, options: Options) -> None:
    """Go round again where a repair at one call may have left the expansions of another line alike.

    A round follows only one that changed something and left a fault. Each repair strengthens the waits
    or padding of one gap, which cannot go on for ever.
    """
    while True:
        before = list(revision.functions)
        stages(revision)
        if revision.origins.is_flat or options.rebuild or not revision.unfinished:
            return
        if revision.functions == before:
            return
        revision.forget_refusals()


def _write(revision: Revision, numbered: dict[int, int], draft: Draft[Verdict]) -> None:
    """Add a group's edits to the draft. Functions whose edits the source cannot hold go back."""
    while True:
        edited = {n: function for n, function in enumerate(revision.functions) if revision.is_edited(n)}
        changes: room.Changes = {}
        for number, function in edited.items():
            render.collect(revision.originals[number], function, changes)
        try:
            draft.ties += render.write(draft.editor, revision.origins, changes, numbered)
        except render.Unwritable as error:
            extents = {number: function.extent() for number, function in edited.items()}
            involved = [n for n, (a, b) in extents.items() if a <= error.last and error.first <= b]
            for number in involved or list(edited):
                revision.undo(number, str(error))
        else:
            if draft.changes:
                draft.changes.update(changes)
            else:  # For one large function, a copy would cost much memory.
                draft.changes = changes
            return
