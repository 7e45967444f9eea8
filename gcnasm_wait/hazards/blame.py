"""Which waits and nops the hazard rules need, found by weakening them and searching again.

A search covers a whole function, so many changes are tried in one. Weakening never ends a hazard, so
changes that are harmless together are harmless alone. A new hazard is blamed on the nearest change
above it. That is certain when no other change lies between producer and consumer; the doubtful ones
are tried again apart, each alone in a small function, and in a few interleaved groups in a large one.
The error that this leaves is to call a wait needed, never to call it spare.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from typing import Final, TypeVar

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.variants import variant

#: Takes the place of a deleted instruction, and is no wait state.
NOTHING: Final = Instruction(Opcode("nothing", op.PSEUDO), "")

#: Doubtful changes are tried in as many groups as lets the searches cover about this many instructions.
_BUDGET: Final = 4000
_FEWEST_GROUPS: Final = 3

Changes = dict[int, Instruction]
Key = TypeVar("Key")


class Probe:
    """A search for how far one instruction can be weakened. `make` gives it at each step from `safe` on."""

    def __init__(self, position: int, safe: int, loosest: int, make: Callable[[int], Instruction]) -> None:
        self.position = position
        self.make = make
        self.first = self.safe = safe
        self.unsafe = loosest + 1
        #: What the step after `safe` uncovers.
        self.hazard: Hazard | None = None

    def next_step(self) -> int:
        """Most waits are either spare or exact, so both ends come before any midpoint."""
        if self.hazard is None:
            return self.unsafe - 1
        return self.safe + 1 if self.safe == self.first else (self.safe + self.unsafe) // 2


class Prober:
    def __init__(self, function: Function, strict: bool) -> None:
        self.function = function
        self.strict = strict
        #: Those that the function has as it stands.
        self.hazards = self._search(function)
        self._known = {(hazard.consumer, hazard.rule): hazard.shortfall for hazard in self.hazards}

    def settle(self, probes: list[Probe]) -> None:
        """Narrow each probe to the last step that is safe."""
        while probes := [probe for probe in probes if probe.unsafe - probe.safe > 1]:
            batch = {probe.position: probe for probe in probes}
            steps = {position: probe.next_step() for position, probe in batch.items()}
            blamed = self.uncovered({at: batch[at].make(step) for at, step in steps.items()})
            for position, probe in batch.items():
                if position in blamed:
                    probe.unsafe, probe.hazard = steps[position], blamed[position]
                else:
                    probe.safe = steps[position]

    def uncovered(self, changes: Changes) -> dict[int, Hazard]:
        """For each change that uncovers a hazard by itself, that hazard."""
        blamed, doubtful = self._blame(changes)
        groups = max(_FEWEST_GROUPS, _BUDGET // max(len(self.function.code), 1))
        for position in doubtful:
            del blamed[position]
        for first in range(min(groups, len(doubtful))):
            blamed.update(self._blame({at: changes[at] for at in doubtful[first::groups]})[0])
        return blamed

    def _search(self, function: Function) -> list[Hazard]:
        return stages.all_missing(function, self.strict)

    def _blame(self, changes: Changes) -> tuple[dict[int, Hazard], list[int]]:
        """The hazard that is blamed on each harmful change, and those of them for which that is in doubt."""

        def search(left: Collection[int]) -> dict[Hazard, tuple[int, int]]:
            return {
                hazard: (hazard.consumer, hazard.producer)
                for hazard in self._search(variant(self.function, {at: changes[at] for at in left}))
                if hazard.shortfall > self._known.get((hazard.consumer, hazard.rule), 0)
            }

        first: dict[int, Hazard] = {}
        certain: dict[int, Hazard] = {}
        for blamed in take_back(self.function, {at: at for at in changes}, search):
            for hazard, (position, is_certain) in blamed.items():
                first.setdefault(position, hazard)
                if is_certain:
                    certain.setdefault(position, hazard)
        return first | certain, sorted(first.keys() - certain.keys())


def take_back(
    function: Function,
    owners: dict[int, int],
    search: Callable[[Collection[int]], dict[Key, tuple[int, int]]],
) -> list[dict[Key, tuple[int, bool]]]:
    """Take changes back until the rest are harmless. Each round takes back at least one, so the rounds end.

    `owners` has the number of the change at each changed position. `search` tries some of them, and gives
    each new hazard's consumer and producer. The result has, for each round and each such hazard, the
    change that is blamed and whether that is certain.
    """
    rounds: list[dict[Key, tuple[int, bool]]] = []
    while owners and (found := search(dict.fromkeys(owners.values()))):
        blocks = blocks_at(function, [consumer for consumer, _ in found.values()])
        blamed: dict[Key, tuple[int, bool]] = {}
        for key, (consumer, producer) in found.items():
            position = _nearest_change(blocks[consumer], consumer, owners, producer)
            is_alone = any(each.start <= producer < position <= consumer for each in blocks[consumer][:1])
            is_alone = is_alone and not any(at in owners for at in range(producer, position))
            blamed[key] = owners[position], is_alone or len(owners) == 1
        rounds.append(blamed)
        harmful = {number for number, _ in blamed.values()}
        owners = {at: number for at, number in owners.items() if number not in harmful}
    return rounds


def blocks_at(function: Function, positions: Iterable[int]) -> dict[int, list[Block]]:
    """The blocks that hold each position. A subroutine's code is in several."""
    wanted = sorted(set(positions))
    found: dict[int, list[Block]] = {position: [] for position in wanted}
    for block in function.blocks:
        for position in wanted[bisect_left(wanted, block.start) : bisect_left(wanted, block.end)]:
            found[position].append(block)
    return found


def _nearest_change(blocks: list[Block], consumer: int, changed: Collection[int], producer: int) -> int:
    """The changed position to blame for a hazard: the last that control passes on its way to the consumer."""
    if blocks:
        walk = Walk(blocks, consumer + 1, 0)
        while walk.advance():
            for at in walk.positions():
                if at in changed:
                    return at
                if at == producer and at != consumer:
                    break
            else:
                walk.go_on(0)
    # Some rules ask for a wait after the instruction that they report.
    return min(changed, key=lambda at: (abs(at - consumer), -at))
