"""Repair in the source, where one line may be assembled many times.

A repair inside a macro goes at the call site if its producer precedes the call; else in the body, if
every expansion needs the same; else nowhere, unless the strongest of them is wanted for all. Since a
macro may serve several functions, edits are agreed for the whole program before any is applied.
"""

from bisect import bisect_right
from typing import NamedTuple

from gcnasm_wait import lexer
from gcnasm_wait.edit.rewrite import Rewriter, as_one
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Edit, Function, Place, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Code
from gcnasm_wait.waits.brackets import conflicts
from gcnasm_wait.waits.plan import Plan


class Site(NamedTuple):
    """The gap ahead of a call: the call's statement, and the first position of its expansion."""

    call: int
    position: int
    #: `AFTER` the previous position if the expansion opens with a branch target; else `BEFORE`.
    where: int

    def edit(self, code: Code) -> Edit:
        return Edit(self.position - (self.where == AFTER), self.where, code, self.call)


class Proposal(NamedTuple):
    """Edits to the function with this number, to be made together."""

    number: int
    edits: list[Edit]
    #: The statement whose fault remains if they cannot be made; -1 if a later stage gets another try.
    fault: int = -1


class Expansions:
    def __init__(self, rewriter: Rewriter, strongest_of_all: bool) -> None:
        self.rewriter = rewriter
        self.origins = rewriter.origins
        self.decoder = rewriter.decoder
        self.strongest_of_all = strongest_of_all
        statements = [] if self.origins.is_flat else self.origins.program.statements
        self._call_indices = {each: index for index, each in enumerate(statements) if each.kind == lexer.CALL}
        self._span_starts = [span.start for span in self.origins.program.spans]

    def obstacle(self, function: Function, edit: Edit) -> str:
        """Why an edit cannot be made, or would not mean the same in a body; empty if it can."""
        reason = self.rewriter.obstacle(function, edit)
        if reason or self.origins.is_flat:
            return reason
        statement = self.origins.statement(index_of(edited_place(function, edit)))
        source, line = statement.frame.source, statement.line
        if line in source.reshaped:
            return "an argument adds a label to this line, or makes it no instruction; use --expand"
        if any(each.spelling(source, line) is None for each in edit.code):
            return "an .altmacro parameter is named like a register of the repair; use --expand"
        return ""

    def call_sites(self, function: Function, position: int) -> list[Site]:
        """The calls around an instruction before which a line can be put, innermost first."""
        sites: list[Site] = []
        call = self.origins.statement(function.index(position)).frame.call
        while call is not None:
            index = self._call_indices.get(call, -1)
            call = call.frame.call
            if index < 0 or self.origins.obstacle(index):
                continue
            starts = self._span_starts
            if bisect_right(starts, index) != bisect_right(starts, function.index(position)):
                break  # The expansion switches sections, so a line ahead of the call is in other code.
            while position and index < function.index(position - 1) <= function.index(position):
                position -= 1
            if not function.has_label_between(index, function.index(position)):
                sites.append(Site(index, position, BEFORE))
            elif position and not function.has_label_between(function.index(position - 1), index):
                if function.code[position - 1].opcode.flow in (op.NEXT, op.CONDITIONAL):
                    sites.append(Site(index, position, AFTER))
        return sites

    def calls_into_includes(self, function: Function, positions: list[int]) -> list[Site]:
        """For those of some positions that cannot be edited, the nearest calls that can."""
        sites: set[Site] = set()
        for position in positions:
            if self.origins.obstacle(function.index(position)):
                sites.update(
                    [site for site in self.call_sites(function, position) if site.where == BEFORE][:1]
                )
        return sorted(sites)

    def waits_at_calls(self, plans: list[Plan]) -> list[dict[Site, Counts]]:
        """For each function, the waits that can be had at call sites in place of planned ones."""
        options = [
            (number, position, choices)
            for number, plan in enumerate(plans)
            for position, choices in self.hoistable(plan).items()
        ]
        # A line that needs the same everywhere is better served in the body than at only some calls.
        planned = {plan.function.index(at): plan.added[at] for plan in plans for at in plan.sites}
        hoistable = {plans[number].function.index(position) for number, position, _ in options}
        uniform: dict[int, bool] = {}
        pending: list[tuple[int, list[tuple[Site, Counts]]]] = []
        for number, position, choices in options:
            copies = self.origins.copies(plans[number].function.index(position))
            if copies[0] not in uniform:
                alike = all(planned.get(index) == planned.get(copies[0]) for index in copies)
                uniform[copies[0]] = alike and not hoistable.issuperset(copies)
            if not uniform[copies[0]] or self.origins.obstacle(copies[0]):
                pending.append((number, choices))

        accepted: list[dict[Site, Counts]] = [{} for _ in plans]
        while pending:
            wanted: dict[int, Counts] = {}
            for _, choices in pending:
                site, counts = choices[0]
                wanted[site.call] = strongest(wanted.get(site.call, {}), counts)
            agreed: dict[int, bool] = {}
            further: list[tuple[int, list[tuple[Site, Counts]]]] = []
            for number, choices in pending:
                site, counts = choices[0]
                copies = self.origins.copies(site.call)
                if copies[0] not in agreed:
                    agreed[copies[0]] = all(wanted.get(index) == wanted[site.call] for index in copies)
                if agreed[copies[0]]:
                    accepted[number][site] = strongest(accepted[number].get(site, {}), counts)
                elif len(choices) > 1:
                    further.append((number, choices[1:]))
            pending = further
        return accepted

    def hoistable(self, plan: Plan) -> dict[int, list[tuple[Site, Counts]]]:
        """By a consumer's position: the calls at which its need can be met, innermost first, and how."""
        function, brackets = plan.function, plan.brackets
        sites = {position: self.call_sites(function, position) for position in plan.sites}
        consumers: dict[int, list[tuple[int, Site]]] = {}
        for position, around in sites.items():
            for site in around:
                consumers.setdefault(site.position - (site.where == AFTER), []).append((position, site))

        needs: dict[tuple[int, Site], Counts] = {}
        for _, at in plan.replay(set(consumers)) if consumers else []:
            state = brackets.save()
            for position, site in consumers[at]:
                brackets.restore(state)
                if site.where == AFTER:
                    brackets.wait(plan.added[at] or {})
                    brackets.step(plan.code[at])
                inside = _produced(function, site.position, position)
                consumer, planned = plan.code[position], plan.added[position] or {}
                for counter, (_, age, registers) in conflicts(brackets, consumer).items():
                    stakes = registers | (consumer.must_be_ready | consumer.waw_registers) & ~r.EXEC
                    if counter in planned and not inside & stakes:
                        needs[position, site] = strongest(needs.get((position, site), {}), {counter: age})
        choices = {
            at: [(site, needs[at, site]) for site in around if (at, site) in needs]
            for at, around in sites.items()
        }
        return {position: listed for position, listed in choices.items() if listed}

    def cures_at_calls(self, functions: list[Function], hazards: list[list[Hazard]]) -> list[Proposal]:
        """Padding and ALU waits for hazards whose producer precedes a call, at the innermost such call."""
        if not self._call_indices:
            return []
        cures: dict[tuple[int, Site], Code] = {}
        for number, function in enumerate(functions):
            for hazard in hazards[number]:
                code = _insertion(function, hazard)
                if not code:
                    continue
                for site in self.call_sites(function, hazard.consumer):
                    between = range(site.position + 1, hazard.consumer + 1)
                    straight = not any(self.rewriter.starts_block(function, at) for at in between)
                    if straight and site.where == BEFORE and 0 <= hazard.producer < site.position:
                        cures[number, site] = self._joined(cures.get((number, site), ()) + code)
                        break
        return [Proposal(number, [site.edit(code)]) for (number, site), code in cures.items()]

    def _joined(self, code: Code) -> Code:
        states = sum(each.value + 1 for each in code)
        if all(each.traits & op.NOP for each in code) and states <= 8:  # what s_nop holds on every target
            return (self.decoder.make("s_nop", str(states - 1)),)
        return code

    def agree(
        self, functions: list[Function], proposals: list[Proposal], may_strengthen: bool
    ) -> list[Proposal]:
        """The proposals on whose lines all expansions get the same, with any that make them do so."""
        if self.origins.is_flat:
            return proposals
        extra: list[Proposal] = []
        while True:
            codes: dict[Place, Code] = {}
            for proposal in proposals:
                for edit in proposal.edits:
                    place = edited_place(functions[proposal.number], edit)
                    codes[place] = codes.get(place, ()) + edit.code
            differing = set(self.origins.disagreeing(codes))
            if may_strengthen and self.strongest_of_all and differing:
                extra, may_strengthen = self._strengthened(functions, codes, differing), False
            kept = [
                proposal
                for proposal in proposals
                if not any(
                    edited_place(functions[proposal.number], edit) in differing for edit in proposal.edits
                )
            ]
            if len(kept) == len(proposals):
                return kept + extra
            proposals = kept

    def _strengthened(
        self, functions: list[Function], codes: dict[Place, Code], places: set[Place]
    ) -> list[Proposal]:
        positions = {
            function.index(position): (number, position)
            for number, function in enumerate(functions)
            for position in range(len(function.code))
            if not function.is_inserted(position)
        }
        proposals: list[Proposal] = []
        for place in sorted(places):
            copies, where = self.origins.copies(index_of(place)), side_of(place)
            if index_of(place) != copies[0] or any(index not in positions for index in copies):
                continue
            code = self._strongest([codes[twin] for twin in self.origins.twins(place) if twin in codes])
            line = [Proposal(positions[at][0], [Edit(positions[at][1], where, code)], at) for at in copies]
            if not any(self.obstacle(functions[each.number], each.edits[0]) for each in line):
                proposals += line
        return proposals

    def _strongest(self, codes: list[Code]) -> Code:
        every = [instruction for code in codes for instruction in code]
        if any(all(each.traits & kind for each in every) for kind in (op.COUNTER_WAIT, op.ALU_WAIT)):
            return as_one(self.decoder, every)
        return max(codes, key=lambda code: sum(1 + each.value * bool(each.traits & op.NOP) for each in code))


def _produced(function: Function, start: int, end: int) -> int:
    """All that the instructions in a range leave pending."""
    produced = 0
    for position in range(start, end):
        instruction = function.code[position]
        if instruction.event is not None:
            produced |= instruction.loads | instruction.war_registers | instruction.event.tag
        elif instruction.traits & op.ASYNC_WAIT:
            produced |= r.DUE
    return produced


def _insertion(function: Function, hazard: Hazard) -> Code:
    """The cure as instructions that work anywhere between producer and consumer; empty if it has none."""
    if len(hazard.edits) != 1:
        return ()
    edit = hazard.edits[0]
    if edit.where == BEFORE and all(
        each.traits & (op.NOP | op.ALU_WAIT) or each.text == "v_nop" for each in edit.code
    ):
        return edit.code
    strengthens = edit.where == AT and function.code[edit.position].traits & op.FILLER
    return beside(function, edit).code if strengthens else ()


def beside(function: Function, edit: Edit) -> Edit:
    """An edit that strengthens a nop or an ALU wait, as an insertion that leaves it alone."""
    old = function.code[edit.position]
    if edit.where != AT or not old.traits & (op.NOP | op.ALU_WAIT):
        return edit
    code = edit.code
    if old.traits & op.NOP and code[0].traits & op.NOP:
        more = code[0].value - old.value
        code = ((function.decoder.make("s_nop", str(more - 1)),) if more > 0 else ()) + code[1:]
    return Edit(edit.position, BEFORE, code)


def edited_place(function: Function, edit: Edit) -> Place:
    """Where an edit is written in the source."""
    if edit.call >= 0:
        return place_of(edit.call, BEFORE)
    if function.is_inserted(edit.position):
        return Place(function.places[edit.position])
    return place_of(function.index(edit.position), edit.where)
