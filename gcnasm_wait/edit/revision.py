"""Functions under repair, which take those proposed edits that their source can hold."""

from typing import TYPE_CHECKING, Final

from gcnasm_wait.edit.expansions import Expansions, Proposal
from gcnasm_wait.edit.scope import OUTSIDE
from gcnasm_wait.ir.function import Edit, Function

if TYPE_CHECKING:
    from gcnasm_wait.lds.verdict import Verdict

_EXPANSIONS_DIFFER: Final = (
    "the expansions of this line need different repairs; use --macros strongest or --expand"
)


class Revision:
    """A group of functions that must be repaired together, each known by its number in the group."""

    def __init__(self, expansions: Expansions, originals: list[Function]) -> None:
        self.expansions = expansions
        self.rewriter = expansions.rewriter
        self.origins = expansions.origins
        self.originals = originals
        #: The latest version of each.
        self.functions = list(originals)
        #: By statement: why the fault there was not repaired.
        self.reasons: dict[int, str] = {}
        #: The numbers of the functions in which a repair was not made.
        self.unfinished: set[int] = set()
        #: The numbers of those whose new waits are known to hide no register clash.
        self.without_clashes: set[int] = set()
        #: Whether an earlier version may be taken up again, so that an edit must leave its graph intact.
        self.may_go_back = not self.origins.is_literal
        #: Whether a search for hazards has found none in the latest versions.
        self.is_hazard_free = False
        #: By number: the latest verdict on races through LDS, or None where none is needed.
        self.lds: dict[int, Verdict | None] = {}

    def make(self, proposals: list[Proposal], may_strengthen: bool = False) -> None:
        """Apply what can be applied, and note why the rest cannot.

        With `may_strengthen`, `--macros strongest` may settle a difference between expansions.
        """
        if not proposals:
            return
        legal: list[Proposal] = []
        for proposal in proposals:
            function = self.functions[proposal.number]
            edits = self.rewriter.place_all(function, proposal.edits)
            reason = OUTSIDE if proposal.fault >= 0 and self.origins.is_outside(proposal.fault) else ""
            for edit in edits:
                reason = reason or self.expansions.obstacle(function, edit)
            if reason:
                self._give_up(proposal, reason)
            else:
                legal.append(proposal if edits is proposal.edits else proposal._replace(edits=edits))
        agreed = self.expansions.agree(self.functions, legal, may_strengthen)
        if agreed is not legal:
            kept = {id(proposal) for proposal in agreed}
            for proposal in legal:
                if id(proposal) not in kept:
                    self._give_up(proposal, self._why_no_call(proposal.fault))

        by_function: dict[int, list[Edit]] = {}
        for proposal in agreed:
            by_function.setdefault(proposal.number, []).extend(proposal.edits)
        for number, edits in by_function.items():
            self.apply(number, edits)

    def apply(self, number: int, edits: list[Edit]) -> None:
        """Make edits that are known to be legal."""
        self.functions[number] = self.rewriter.apply(self.functions[number], edits, not self.may_go_back)

    def undo(self, number: int, reason: str) -> None:
        original = self.functions[number] = self.originals[number]
        self.unfinished.add(number)
        self.lds.pop(number, None)
        self.reasons.update({original.index(position): reason for position in range(len(original.code))})

    def forget_refusals(self) -> None:
        self.reasons, self.unfinished = {}, set()

    def is_edited(self, number: int) -> bool:
        return self.functions[number] is not self.originals[number]

    def _why_no_call(self, fault: int) -> str:
        """Where expansions differ, the repair belongs at a call, whose file may only need naming."""
        call = None if fault < 0 else self.origins.statement(fault).frame.call
        if call is None or call.frame.source is self.origins.source or call.frame.source.is_named:
            return _EXPANSIONS_DIFFER
        return f"{_EXPANSIONS_DIFFER}, or name {call.frame.source.name} too, which holds the call"

    def _give_up(self, proposal: Proposal, reason: str) -> None:
        if proposal.fault >= 0:
            self.reasons[proposal.fault] = reason
            self.unfinished.add(proposal.number)
