"""The stages of `fix`, in their order, over functions that must be repaired together.

Counter waits come first, then ALU waits, merges and padding. Each later stage counts what the earlier
ones left: a new wait is a wait state, and a merge takes one away.
"""

from collections.abc import Callable

from gcnasm_wait import peephole
from gcnasm_wait.edit import rebuild
from gcnasm_wait.edit.expansions import Expansions, Proposal, beside
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.edit.safe_deletions import safe_deletions
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.insert import Inserter
from gcnasm_wait.ir.function import AT, BEFORE, Edit, Function
from gcnasm_wait.options import Options
from gcnasm_wait.waits.placement import PlacedPlan
from gcnasm_wait.waits.planner import Plan

_EXPANSIONS_DIFFER = "the expansions of this line need different repairs; use --macros strongest or --expand"


class Repair:
    """`functions` holds the latest version of each."""

    def __init__(self, rewriter: Rewriter, options: Options) -> None:
        self.functions: list[Function] = []
        self.rewriter = rewriter
        self.origins = rewriter.origins
        self.options = options
        self.inserter = Inserter(rewriter)
        self.expansions = Expansions(rewriter, options.macros == "strongest" or options.force_zero)
        #: By statement: why the fault there was not repaired.
        self.reasons: dict[int, str] = {}
        #: The numbers of the functions in which a repair was not made.
        self.unfinished: set[int] = set()
        #: Whether both searches for hazards found nothing in the very functions that `functions` holds.
        self.is_hazard_free = False

    def run(self, functions: list[Function]) -> None:
        """A repair at one call may leave the expansions of another line alike, so that it can follow.

        A round follows only one that changed something and left a fault. Each repair strengthens
        the waits or padding of one gap, which cannot go on for ever.
        """
        self.functions = list(functions)
        while True:
            self.reasons, self.unfinished = {}, set()
            before = list(self.functions)
            self._round()
            if self.origins.is_flat or not self.unfinished or self.options.rebuild:
                return
            if self.functions == before:
                return

    def _round(self) -> None:
        if self.options.force_zero or self.options.drain_before:
            self._force_zero()
        if self.options.rebuild and not self.options.force_zero:
            self._rebuild()
        else:
            self._counter_waits()
        if self.options.force_zero and not self.origins.is_flat:  # a new wait at a call can take a drain
            self._force_zero()
        searched = list(self.functions)
        found = self._cure(stages.missing_waits)
        if self.options.prune and not self.options.force_zero:
            self._tidy(peephole.idle_waits)
        withheld = self._tidy(peephole.merges)
        padded = self._cure(stages.missing_padding)
        if padded and withheld:  # the padding may have freed a wait
            self._tidy(peephole.merges)
        self.is_hazard_free = not found and not padded and self.functions == searched

    def undo(self, number: int, original: Function, reason: str) -> None:
        self.functions[number] = original
        self.unfinished.add(number)
        self.reasons.update({original.index(position): reason for position in range(len(original.code))})

    def _force_zero(self) -> None:
        proposals: list[Proposal] = []
        for number, function in enumerate(self.functions):
            drains = self.inserter.drains(function)
            if chosen := self.options.drain_before:
                drains = {at: counts for at, counts in drains.items() if function.index(at) in chosen}
            edits = self.inserter.before(function, drains)
            for site in self.expansions.calls_into_includes(function, list(drains)):
                missing = self.inserter.lacking_from_a_drain(function, site.position)
                edits += self.inserter.at_call(function, site, missing)
            proposals += [Proposal(number, [edit], -1) for edit in edits]
        self._make(proposals, True)

    def _rebuild(self) -> None:
        """A function in which some wait cannot be put back keeps those that it had."""
        originals = list(self.functions)
        spared: set[int] = set()
        while True:
            self.functions = [
                function if number in spared else rebuild.without_register_waits(function, self.rewriter)
                for number, function in enumerate(originals)
            ]
            self.reasons, self.unfinished = {}, set()
            self._counter_waits()
            if self.unfinished <= spared:
                break
            spared |= self.unfinished
        self.functions = [rebuild.cleared(function, self.rewriter) for function in self.functions]

    def _counter_waits(self) -> None:
        if not self.origins.is_flat:
            self._waits_on_edges()
            plans = [Plan(function).run() for function in self.functions]
            self._waits_at_calls(plans)
            self._waits_on_shared_lines(plans)
        for number, function in enumerate(self.functions):
            edits = self.inserter.edits(PlacedPlan(function, self.rewriter).run())
            if self.origins.is_flat and not function.fixed_size_ranges and not function.traits & op.CLAUSE:
                self._apply(number, self.rewriter.place_all(function, edits))
            elif edits:
                self._make([Proposal(number, [edit], function.index(edit.position)) for edit in edits], False)

    def _waits_on_edges(self) -> None:
        """A wait that belongs before a loop goes there, and not at a call inside it."""
        proposals: list[Proposal] = []
        for number, function in enumerate(self.functions):
            if len(function.blocks) > 1:
                plan = PlacedPlan(function, self.rewriter).run()
                plan.sites = []
                proposals += [Proposal(number, [edit], -1) for edit in self.inserter.edits(plan)]
        self._make(proposals, False)

    def _waits_at_calls(self, plans: list[Plan]) -> None:
        proposals: list[Proposal] = []
        for number, waits in enumerate(self.expansions.waits_at_calls(plans)):
            function = self.functions[number]
            for site, counts in waits.items():
                proposals += [
                    Proposal(number, [edit], -1) for edit in self.inserter.at_call(function, site, counts)
                ]
        self._make(proposals, False)

    def _waits_on_shared_lines(self, earlier: list[Plan]) -> None:
        proposals: list[Proposal] = []
        for number, function in enumerate(self.functions):
            plan = earlier[number] if earlier[number].function is function else Plan(function).run()
            shared = [at for at in plan.sites if len(self.origins.copies(function.index(at))) > 1]
            for position in shared:
                counts = plan.added[position] or {}
                edit = Edit(position, BEFORE, function.decoder.make_waits(counts))
                proposals.append(Proposal(number, [edit], -1))
        self._make(proposals, True)

    def _cure(self, search: Callable[[Function, bool], list[Hazard]]) -> bool:
        """Whether anything was found."""
        strict = self.options.strict
        found = [search(function, strict) for function in self.functions]
        if not any(found):
            return False
        if not self.origins.is_flat:
            before = list(self.functions)
            self._make(
                [p._replace(fault=-1) for p in self.expansions.cures_at_calls(self.functions, found)], False
            )
            found = [
                hazards if function is old else search(function, strict)
                for function, old, hazards in zip(self.functions, before, found, strict=True)
            ]
        proposals: list[Proposal] = []
        for number, function in enumerate(self.functions):
            for hazard in found[number]:
                edits = [self._writable(function, edit) for edit in hazard.edits]
                proposals.append(Proposal(number, edits, function.index(hazard.consumer)))
        self._make(proposals, True)
        return True

    def _writable(self, function: Function, edit: Edit) -> Edit:
        if edit.where == AT and not self.origins.can_change(function, edit.position):
            return beside(function, edit)
        return edit

    def _tidy(self, find: Callable[[Function, Rewriter], list[peephole.Change]]) -> bool:
        """Make the changes that are legal, agreed and harmless. Returns whether any was withheld."""
        proposals: list[Proposal] = []
        wanted = 0
        for number, function in enumerate(self.functions):
            changes = find(function, self.rewriter)
            if not changes:
                continue
            changes = [c for c in changes if not any(self.rewriter.obstacle(function, edit) for edit in c)]
            wanted += len(changes)
            proposals += [
                Proposal(number, change, -1) for change in safe_deletions(function, self.rewriter, changes)
            ]
        if proposals:
            self._make(proposals, False)
        return len(proposals) < wanted

    def _make(self, proposals: list[Proposal], may_strengthen: bool) -> None:
        """Apply what can be applied, and note why the rest cannot."""
        rewriter = self.rewriter
        legal: list[Proposal] = []
        for proposal in proposals:
            function = self.functions[proposal.number]
            edits = rewriter.place_all(function, proposal.edits)
            reason = ""
            for edit in edits:
                reason = reason or self.expansions.obstacle(function, edit)
            if reason:
                self._give_up(proposal, reason)
            else:
                legal.append(proposal if edits is proposal.edits else proposal._replace(edits=edits))
        if not self.origins.is_flat:
            agreed = self.expansions.agree(self.functions, legal, may_strengthen)
            kept = {id(proposal) for proposal in agreed}
            for proposal in legal:
                if id(proposal) not in kept:
                    self._give_up(proposal, _EXPANSIONS_DIFFER)
            legal = agreed

        by_function: dict[int, list[Edit]] = {}
        for proposal in legal:
            by_function.setdefault(proposal.number, []).extend(proposal.edits)
        for number, edits in by_function.items():
            self._apply(number, edits)

    def _apply(self, number: int, edits: list[Edit]) -> None:
        final = self.origins.is_literal and not self.options.rebuild  # nothing goes back to the old version
        self.functions[number] = self.rewriter.apply(self.functions[number], edits, final)

    def _give_up(self, proposal: Proposal, reason: str) -> None:
        if proposal.fault >= 0:
            self.reasons[proposal.fault] = reason
            self.unfinished.add(proposal.number)
