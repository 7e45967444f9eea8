"""Whether the result of an LDS read is used. One that is not, like a prefetch past the last trip, is no race.

The result is followed forwards through the graph of stretches, and beyond it through the function's blocks.
A write ends it only while exec is as it was at the read, since otherwise some lanes may keep it.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.roles import Role
from gcnasm_wait.lds.stretches import Stretch

_PARTIAL: Final = op.LOW_HALF | op.HIGH_HALF | op.SDWA | op.DPP | op.INDEXED_SOURCE | op.INDEXED_RESULT


class _Result(NamedTuple):
    #: The registers that may still hold it.
    registers: int
    is_used: bool = False
    exec_has_changed: bool = False


_USED: Final = _Result(0, True)


class Usage:
    """If `doubts`, a result is used if it may be; otherwise only if it plainly is."""

    def __init__(self, function: Function, doubts: bool) -> None:
        self.code = function.code
        self.doubts = doubts
        self._known: dict[tuple[int, int, _Result], _Result] = {}
        self._tails: dict[tuple[int, _Result], bool] = {}

    def matters(
        self, start: Stretch, access: Access, through: Callable[[Stretch], bool] | None = None
    ) -> bool:
        """Whether some path uses it; or some path that has a stretch of the same phase which is `through`."""
        registers = r.whole(self.code[access.position].loads)
        if access.role is not Role.READ or not registers:
            return True
        first = self._across(access.position + 1, start.end, _Result(registers))
        if first.is_used and through is None:
            return True
        # Waves that are together here may part later, so each is followed.
        return any(self._follow(start, first, wave, through) for wave in start.waves)

    def _follow(
        self, start: Stretch, first: _Result, wave: int, through: Callable[[Stretch], bool] | None
    ) -> bool:
        work = [(start, first, through is None or through(start), False)]
        seen = set(work)
        while work:
            stretch, result, has_passed, has_left = work.pop()
            tails = [block for waves, block in stretch.leaving if wave in waves]
            left = has_left or any(self._tail_uses(block, result) for block in tails)
            if has_passed and (result.is_used or left):
                return True
            if (result.is_used or result.registers or left) and (has_passed or not stretch.releases):
                for each in stretch.successors:
                    after = self._across(each.start, each.end, result) if wave in each.waves else result
                    step = each, after, has_passed or through is None or through(each), left
                    if step not in seen:
                        seen.add(step)
                        work.append(step)
        return False

    def _tail_uses(self, block: Block, result: _Result) -> bool:
        key = block.index, result
        if key not in self._tails:
            work, seen = [(block, result)], {key}
            while work and not result.is_used:
                block, result = work.pop()
                result = self._across(block.start, block.end, result)
                fresh = [
                    each for each in block.successors if result.registers and (each.index, result) not in seen
                ]
                seen.update((each.index, result) for each in fresh)
                work += [(each, result) for each in fresh]
            self._tails[key] = result.is_used
        return self._tails[key]

    def _across(self, start: int, end: int, result: _Result) -> _Result:
        key = start, end, result
        if result.registers and key not in self._known:
            registers, _, has_changed = result
            for position in range(start, end):
                instruction = self.code[position]
                if instruction.must_be_ready & registers and instruction.reads & registers:
                    self._known[key] = _USED
                    return _USED
                has_changed = has_changed or (self.doubts and bool(instruction.writes & r.EXEC))
                written = (instruction.writes | instruction.loads) & registers
                if (
                    written
                    and not has_changed
                    and not (self.doubts and _is_partial(instruction.traits, instruction.opcode.name))
                ):
                    registers ^= written
                    if not registers:
                        break
            self._known[key] = _Result(registers, False, has_changed)
        return self._known.get(key, result)


def _is_partial(traits: int, name: str) -> bool:
    """A 16-bit result may leave half of its register."""
    return bool(traits & _PARTIAL) or ("16" in name and "mfma" not in name and "mma" not in name)
