"""Where an edit may go.

Finished code counts its own instructions and bytes, and some neighbours must stay together. `place`
moves an insertion out of such a pair, and `obstacle` says why an edit cannot be made at all.
"""

from bisect import bisect_left
from typing import Final

from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.sequences import CLAUSE_LENGTH, Sequences
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Edit, Function, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.pins import Rigid, relocated
from gcnasm_wait.waits.clauses import clause_end

_LONGEST_CLAUSE: Final = CLAUSE_LENGTH + 1


class Legality:
    def __init__(self, decoder: Decoder, origins: Origins) -> None:
        self.decoder = decoder
        self.origins = origins
        self.sequences = Sequences(decoder.target)
        self._starts_of: Function | None = None
        self._starts: set[int] = set()
        self._users_of: Function | None = None
        self._users: dict[int, list[int]] = {}
        self._rigid_of: list[Rigid] = []
        #: The spans in order, without those that lie within another.
        self._rigid: list[Rigid] = []

    def _pinned(self, function: Function, place: int) -> str:
        """What holds a place, if that must keep its size."""
        if function.fixed_size_ranges is not self._rigid_of:
            self._rigid_of, self._rigid = function.fixed_size_ranges, []
            for span in sorted(function.fixed_size_ranges):
                if not self._rigid or span[1] > self._rigid[-1][1]:
                    self._rigid.append(span)
        at = bisect_left(self._rigid, (index_of(place) + (side_of(place) > AT), -1, "")) - 1
        return self._rigid[at][2] if at >= 0 and place < place_of(self._rigid[at][1], AT) else ""

    def starts_block(self, function: Function, position: int) -> bool:
        if function is not self._starts_of:
            self._starts_of, self._starts = function, {block.start for block in function.blocks}
        return position in self._starts or position == 0

    def is_bound(self, function: Function, position: int) -> bool:
        """Whether nothing may come between an instruction and the one before it."""
        code = function.code
        if not self.sequences.pairs or self.starts_block(function, position):
            return False
        return self.sequences.binds(code[position - 1].text, code[position].text)

    def is_closed(self, function: Function, position: int) -> bool:
        """Whether a pair or a count of bytes forbids an insertion before an instruction."""
        if self.is_bound(function, position):
            return True
        return bool(function.fixed_size_ranges and self._pinned(function, function.places[position] - 1))

    def lift(self, function: Function, position: int, is_counter_wait: bool) -> int:
        """The nearest position, at or above this one, before which an insertion does the same and is legal.

        A counter wait does the same anywhere above, up to the previous memory operation.
        """
        at = position
        while self.is_closed(function, at):
            if self.starts_block(function, at):
                return position
            above = function.code[at - 1]
            passable = above.event is None and not above.traits & op.CALLS if is_counter_wait else False
            if not (passable or above.traits & op.FILLER or above.opcode.name == "v_nop"):
                return position
            at -= 1
        return at

    def place(self, function: Function, edit: Edit) -> Edit:
        """The edit at a position where it is legal, if there is one."""
        position, where = edit.position, edit.where
        if (
            where == AFTER
            and not self.starts_block(function, position + 1)
            and position + 1 < len(function.code)
        ):
            if function.code[position].traits & op.GET_PC:
                position, where = position + 1, BEFORE  # A getpc's label must follow it directly.
        if where == BEFORE and edit.call < 0:
            position = self.lift(function, position, all(each.traits & op.COUNTER_WAIT for each in edit.code))
        return edit if position == edit.position else Edit(position, where, edit.code, edit.call)

    def place_all(self, function: Function, edits: list[Edit]) -> list[Edit]:
        if not self.sequences.pairs and not function.fixed_size_ranges and not function.traits & op.GET_PC:
            return edits
        return [self.place(function, edit) for edit in edits]

    def can_insert(self, function: Function, edit: Edit) -> bool:
        """Whether a new line can be written beside an instruction that has a line of its own."""
        is_plain = self.origins.is_plain(function.index(edit.position))
        return is_plain and not function.is_inserted(edit.position) and not self.obstacle(function, edit)

    def obstacle(self, function: Function, edit: Edit) -> str:
        """Why a placed edit cannot be made; empty if it can."""
        origins, position = self.origins, edit.position
        index = edit.call if edit.call >= 0 else function.index(position)
        if edit.where == AT and len(edit.code) == 1 and edit.code[0].opcode.name == "s_waitcnt":
            if origins.is_wait_word(index):
                return ""
        if edit.where == AT and not function.is_inserted(position) and not origins.can_rewrite(index):
            return origins.out_of_bounds(index) or "this line cannot be rewritten in its source; use --expand"
        if edit.where == AT and len(edit.code) == 1:
            return ""
        reason = "" if origins.is_flat else origins.obstacle(index)
        if not reason and edit.where == AFTER and edit.call < 0 and origins.is_encoded(index):
            reason = "this instruction is written as data words; use --expand"
        if not reason and function.fixed_size_ranges:
            within = self._pinned(function, place_of(index, BEFORE if edit.call >= 0 else edit.where))
            reason = f"no instruction can be added to {within}" if within else ""
        if not reason and function.traits & op.GET_PC and _parts_label(function, edit):
            reason = "nothing can come between a getpc and the label after it"
        if not reason and function.traits & (op.CLAUSE | op.GET_PC):
            for counter in self._counting(function, position + (edit.where != BEFORE)):
                if not self._can_mend(function, counter, index):
                    name = function.code[counter].opcode.name
                    reason = f"the {name} that counts this instruction cannot be rewritten; use --expand"
        return reason

    def _counting(self, function: Function, gap: int) -> list[int]:
        """The instructions that must change with the size of the gap before a position."""
        code, found = function.code, []
        if function.traits & op.CLAUSE:
            for position in range(gap - 1, max(gap - _LONGEST_CLAUSE - 1, -1), -1):
                if code[position].traits & op.CLAUSE:
                    found += [position] if gap < clause_end(code, position) else []
                    break
        if function.traits & op.GET_PC and not self.origins.is_flat:
            if function is not self._users_of:
                self._users_of, self._users = function, {}
                for user, getpc in relocated(code, 0, len(code)).items():
                    for inside in range(getpc + 1, user + 1 if getpc >= 0 else 0):
                        self._users.setdefault(inside, []).append(user)
            found += self._users.get(gap, [])
        return found

    def _can_mend(self, function: Function, position: int, edited: int) -> bool:
        if function.is_inserted(position):
            return True
        origins, index = self.origins, function.index(position)
        same_copies = len(origins.copies(index)) == len(origins.copies(edited))
        is_number = not (function.code[position].symbolic and function.code[position].traits & op.CLAUSE)
        return origins.can_rewrite(index) and same_copies and is_number


def _parts_label(function: Function, edit: Edit) -> bool:
    """Whether an insertion would land below a getpc but above its label."""
    code, below = function.code, edit.position + (edit.where == AFTER)
    if edit.where == AT or not 0 < below < len(code) or not code[below - 1].traits & op.GET_PC:
        return False
    above = edit.call if edit.call >= 0 else function.index(edit.position)
    return function.has_label_between(above, function.index(below))


def is_real(instruction: Instruction) -> bool:
    return instruction.opcode.unit != op.PSEUDO
