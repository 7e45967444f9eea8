"""Raise the counts of a function's own waits one after another, each on top of those already raised.

A weaker count only adds to the state, so a safe trial's states are kept and the next trial starts from
them. What a raised count lets pass is tagged, as under `--rebuild`, so an ordering point can refuse it.
The tag also tells a new conflict from one that the function had anyway, which is left out of account.
No trial trusts a full counter to retire anything.
"""

from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import RemovedWait
from gcnasm_wait.waits.slack import Slack, slack_of
from gcnasm_wait.waits.state import State
from gcnasm_wait.waits.trials import Conflict, Trial
from gcnasm_wait.waits.variants import variant


class Loosening:
    """`loosening_of` makes one."""

    def __init__(self, slack: Slack) -> None:
        self.slack = slack
        #: By position: the counts of each wait that has been raised.
        self.counts: dict[int, Counts] = {}
        #: By position: a count whose operations must still have finished at an ordering point.
        self.ordered: dict[int, RemovedWait] = {}

    def count(self, position: int, counter: int) -> int:
        counts = self.counts.get(position, self.slack.plan.code[position].counts or {})
        return counts.get(counter, self.slack.counters.largest[counter])

    def keep_order(self, position: int, counts: Counts) -> None:
        self.ordered[position] = RemovedWait(self.slack.plan.code[position].replace(counts=counts))

    def attempt(self, positions: list[int], counter: int, count: int, keep: bool) -> list[Conflict]:
        """What some waits would run into with a weaker count. With `keep`, they get it if that is nothing."""
        slack = self.slack
        trial = _Raised(self, counter)
        starts: list[tuple[Block, int, State]] = []
        for position in positions:
            counts = self.counts.get(position, slack.plan.code[position].counts or {})
            trial.raised[position] = {**counts, counter: count}
            starts += slack.ahead.get(position, [])
        conflicts = trial.run(slack.solver, starts, slack.plan.function.blocks, keep)
        if keep and not conflicts:
            self.counts.update(trial.raised)
            slack.behind.update(trial.behind)
            for (index, position), state in trial.ahead.items():
                slack.ahead[position] = [
                    (block, position, slack.plan.join(old, state) if block.index == index else old)
                    for block, _, old in slack.ahead[position]
                ]
        return conflicts


def loosening_of(function: Function, guards: dict[int, int]) -> Loosening:
    """`guards` gives the tags that each ordering point must not find pending."""
    code = function.code
    guarded = {
        at: code[at].replace(must_be_ready=code[at].must_be_ready | tags) for at, tags in guards.items()
    }
    return Loosening(slack_of(variant(function, guarded)))


class _Raised(Trial):
    def __init__(self, loosening: Loosening, counter: int) -> None:
        super().__init__(loosening.slack.plan, counter)
        self.loosening = loosening
        #: By position: the counts that are on trial.
        self.raised: dict[int, Counts] = {}
        #: By a block's index and a wait's position: the states that the trial has added to the solved ones.
        self.ahead: dict[tuple[int, int], State] = {}
        self.behind: dict[tuple[int, int], State] = {}

    def arrive(self, block: Block, position: int) -> bool:
        plan, loosening = self.plan, self.loosening
        brackets, written = plan.brackets, plan.code[position].counts
        if written is None:
            return True
        key, state = (block.index, position), brackets.save()
        self.ahead[key] = plan.join(self.ahead[key], state) if key in self.ahead else state
        counts = self.raised.get(position, loosening.counts.get(position))
        if counts is not None and position in loosening.ordered:
            brackets.advance(loosening.ordered[position])
        brackets.wait(written if counts is None else counts)
        solved = self.behind.get(key, loosening.slack.behind[key])
        if self.is_covered_by(solved):
            return False
        self.behind[key] = plan.join(solved, brackets.save())
        return True

    def excused(self, position: int, queue: int) -> int:
        standing = self.loosening.slack.standing.get((position, queue), 0)
        if standing:
            for entry in self.plan.brackets.queues[queue]:
                if entry & r.FORMERLY_RETIRED:
                    standing &= ~entry
        return standing
