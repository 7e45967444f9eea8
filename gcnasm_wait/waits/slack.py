"""How much weaker each of a function's own waits could be, and what stops it.

The function is solved once, and what is unsafe as it stands is left out of account. No trial here
trusts a full counter to retire anything. A path is also dropped once nothing that it adds is live.
"""

from typing import Final

from gcnasm_wait.flow.solver import Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import RemovedWait
from gcnasm_wait.waits.liveness import Liveness
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.state import XCNT_QUEUES, State
from gcnasm_wait.waits.trials import Conflict, Trial, weakest_safe

#: A trial that ends within this many blocks is cheaper than finding what is live.
_SHORT_TRIAL: Final = 4
#: How many consumers a survey lists, and through how many blocks it looks for them.
_MOST_CONSUMERS: Final = 16
_SURVEY_BLOCKS: Final = 32
#: What is still live this many blocks on is taken to reach an ordering point, which errs towards keeping.
_ORDERING_BLOCKS: Final = 64


class Slack:
    """Answers questions about one count of one wait. `slack_of` makes one."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.solver = Solver(plan.function, plan)
        self.counters = plan.brackets.counters
        #: By a wait's position: the state ahead of it, in each block that holds it.
        self.ahead: dict[int, list[tuple[Block, int, State]]] = {}
        #: By a block's index and a wait's position: the state once the wait is over.
        self.behind: dict[tuple[int, int], State] = {}
        #: By position and queue: the registers that are in conflict as the function stands.
        self.standing: dict[tuple[int, int], int] = {}
        #: By queue: what is live at the start of each block, and behind each wait for zero.
        self._liveness: dict[int, tuple[list[int | None], dict[int, int]]] = {}
        self._overflowing: dict[int, bool] = {}

    def record(self, block: Block, state: State) -> None:
        """Note what a solved block's waits and consumers meet."""
        brackets = self.plan.brackets
        brackets.restore(state)
        for position in range(block.start, block.end):
            instruction = self.plan.code[position]
            if instruction.counts is not None:
                self.ahead.setdefault(position, []).append((block, position, brackets.save()))
                brackets.wait(instruction.counts)
                self.behind[block.index, position] = brackets.save()
            if brackets.conflicts(instruction):
                for queue in brackets.used.all:
                    blocking = brackets.blocking(instruction, queue)
                    for entry in brackets.queues[queue]:
                        if entry & blocking:
                            key = position, queue
                            self.standing[key] = self.standing.get(key, 0) | entry & blocking
            brackets.step(instruction)

    def acts(self, position: int, counter: int, count: int) -> bool:
        """Whether a count retires anything on any path."""
        brackets = self.plan.brackets
        for _, _, state in self.ahead[position]:
            brackets.restore(state)
            if brackets.retires_anything(counter, count):
                return True
        return False

    def limit(
        self, position: int, counter: int, loosest: int, tagged: bool = False
    ) -> tuple[int | None, Conflict | None]:
        """The weakest safe count up to `loosest`, or None if none is needed; and what the next runs into.

        With `tagged`, what the present count retires gets the tags that `--rebuild` would leave on it.
        The conflict's position is then -1 if it is too far away to be sure of.
        """
        safe, conflict = weakest_safe(
            (self.plan.code[position].counts or {})[counter],
            loosest,
            lambda count: _Weaker(self, position, counter, count, tagged).find(),
        )
        return None if safe == self.counters.largest[counter] else safe, conflict

    def survey(self, position: int, counter: int) -> tuple[list[Conflict], int]:
        """Without the count: the first consumers of each register, and a later wait that takes over."""
        trial = _Weaker(self, position, counter, self.counters.largest[counter], wanted=_MOST_CONSUMERS)
        return trial.find(), trial.cover

    def is_spare_if_full(self, position: int, counter: int) -> bool:
        """Whether a count is needed, but only for operations that a full counter would have retired."""
        if counter not in self._overflowing:
            self._overflowing[counter] = can_overflow(self.plan.function, counter)
        if not self._overflowing[counter]:
            return False
        trial = _PastOverflown(self, position, counter)
        return not trial.find() and trial.met_overflown

    def live(self, queue: int, block: Block, position: int) -> int:
        """What can still matter in a queue at a block's start, if the wait at a position is loosened."""
        # A flat may yet move what is in this queue into its own.
        flat = self.counters.disordering[queue]
        live = 0
        for each in (queue, flat) if flat in self.plan.brackets.used.all else (queue,):
            if each not in self._liveness:
                liveness = Liveness(self.plan.function, self.plan.brackets, each)
                solver = Solver(self.plan.function, liveness)
                solver.solve()
                self._liveness[each] = solver.after, liveness.behind_drain
            at_start, behind_drain = self._liveness[each]
            live |= (at_start[block.index] or 0) | behind_drain.get(position, 0)
        return live


def slack_of(function: Function) -> Slack:
    plan = Plan(function)
    plan.brackets.trusts_full = False
    slack = Slack(plan)
    for block, state in zip(function.blocks, slack.solver.solve(), strict=True):
        if state is not None:
            slack.record(block, state)
    return slack


def can_overflow(function: Function, counter: int) -> bool:
    """Whether every path between two points could pass enough operations to fill a counter."""
    counters = function.decoder.counters
    queues = counters.queues_of[counter]
    room = counters.largest[counter]
    for block in function.blocks:
        for position in range(block.start, block.end):
            event = function.code[position].event
            if event is not None and (event.hold_queue in queues or any(n in queues for n in event.queues)):
                room -= 1
    return room < 0


class _Weaker(Trial):
    """A trial of the wait at `position` with another count."""

    def __init__(
        self, slack: Slack, position: int, counter: int, count: int, tagged: bool = False, wanted: int = 1
    ) -> None:
        super().__init__(slack.plan, counter, wanted)
        self.slack = slack
        self.position = position
        wait = slack.plan.code[position]
        counts = wait.counts or {}
        self.counts = {**counts, counter: count}
        self.tagger = RemovedWait(wait.replace(counts={counter: counts[counter]})) if tagged else None
        #: The first later wait on the counter that leaves nothing of the difference, or -1.
        self.cover = -1
        self._visits = 0

    def find(self) -> list[Conflict]:
        slack = self.slack
        return self.run(slack.solver, slack.ahead[self.position], slack.plan.function.blocks, keep=False)

    def arrive(self, block: Block, position: int) -> bool:
        brackets, counts = self.plan.brackets, self.plan.code[position].counts
        if counts is None:
            return True
        if position == self.position and self.tagger is not None:
            brackets.advance(self.tagger)
        brackets.wait(self.counts if position == self.position else counts)
        if not self.is_covered_by(self.slack.behind[block.index, position]):
            return True
        if self.cover < 0 and position != self.position and self.counter in counts:
            self.cover = position
        return False

    def excused(self, position: int, queue: int) -> int:
        """A consumer whose findings are ignored is not excused, since it needs its wait all the same."""
        return self.slack.standing.get((position, queue), 0)

    def transfer(self, block: Block, state: State) -> State | None:
        self._visits += 1
        if len(self.conflicts) >= self.wanted or (self.wanted > 1 and self._visits > _SURVEY_BLOCKS):
            return None
        if self.tagger is not None and self._visits > _ORDERING_BLOCKS:
            self.conflicts.append(Conflict(-1, self.queues[0], 0, 0))
            return None
        return super().transfer(block, state)

    def along(self, block: Block, following: Block, state: State) -> State | None:
        """An edge is dead if it adds nothing that is live. The brackets are still at `state`."""
        solved = self.slack.solver.before[following.index]
        if solved is None:
            return None
        for queue in self.queues:
            added = self.beyond(solved, queue)
            if added and self._visits >= _SHORT_TRIAL and queue not in XCNT_QUEUES:
                added &= self.slack.live(queue, following, self.position)
            if added:
                return state
        return None


class _PastOverflown(_Weaker):
    """Lets the operations pass that a full counter would have retired."""

    def __init__(self, slack: Slack, position: int, counter: int) -> None:
        super().__init__(slack, position, counter, slack.counters.largest[counter])
        self.met_overflown = False

    def counts_against(self, conflict: Conflict) -> bool:
        if conflict.age != self.slack.counters.depth[conflict.queue]:
            return super().counts_against(conflict)
        self.met_overflown = True
        return False
