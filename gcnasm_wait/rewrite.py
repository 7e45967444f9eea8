"""The one place that applies edits to a function, and keeps them legal.

Finished code counts its own instructions and bytes. `Rewriter.place` moves an insertion out of a pair
that must stay together, or says why it cannot be made. `Rewriter.apply` then mends what counts:
`s_clause` lengths, `s_delay_alu` skips and the addends of `s_getpc` sequences.
"""

import re
from bisect import bisect_left
from typing import Final

from gcnasm_wait.dataflow import order_blocks
from gcnasm_wait.decode import Decoder
from gcnasm_wait.encodings import immediates
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.sequences import CLAUSE_BREAK, CLAUSE_LENGTH, Sequences
from gcnasm_wait.function import AFTER, AT, BEFORE, Block, Edit, Function
from gcnasm_wait.instruction import Instruction
from gcnasm_wait.origins import Origins

#: Every instruction that is ever inserted or deleted has this size.
EDIT_BYTES: Final = 4

_RELOCATION: Final = re.compile(
    r"(@(?:(?:rel|gotpcrel)32@(?:lo|hi)|rel64|rel32|gotpcrel)\b)(\s*[-+]\s*\w+\s*$)?"
)
_LONGEST_CLAUSE: Final = CLAUSE_LENGTH + 1


class Rewriter:
    def __init__(self, decoder: Decoder, origins: Origins) -> None:
        self.decoder = decoder
        self.origins = origins
        self.sequences = Sequences(decoder.target)
        self._starts_of: Function | None = None
        self._starts: set[int] = set()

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
        return bool(function.rigid and _rigid(function, function.places[position] - 1))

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
                position, where = position + 1, BEFORE  # a getpc's label must follow it directly
        if where == BEFORE and edit.call < 0:
            position = self.lift(function, position, all(each.traits & op.COUNTER_WAIT for each in edit.code))
        return edit if position == edit.position else Edit(position, where, edit.code, edit.call)

    def place_all(self, function: Function, edits: list[Edit]) -> list[Edit]:
        if not self.sequences.pairs and not function.rigid and not function.traits & op.GET_PC:
            return edits
        return [self.place(function, edit) for edit in edits]

    def obstacle(self, function: Function, edit: Edit) -> str:
        """Why a placed edit cannot be made; empty if it can."""
        origins, position = self.origins, edit.position
        index = edit.call if edit.call >= 0 else function.index(position)
        if edit.where == AT and not function.is_inserted(position) and not origins.can_rewrite(index):
            return "this line cannot be rewritten in its source; use --expand"
        if edit.where == AT and len(edit.code) == 1:
            return ""
        reason = "" if origins.is_flat else origins.obstacle(index)
        if not reason and edit.where == AFTER and edit.call < 0 and not origins.is_flat:
            layout = origins.program.layout
            if layout is not None and index in layout.encoded:
                reason = "this instruction is written as data words; use --expand"
        if not reason and function.rigid:
            within = _rigid(function, index * 4 + (BEFORE if edit.call >= 0 else edit.where))
            reason = f"no instruction can be added to {within}" if within else ""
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
            found += [user for getpc, user in _relocated(code) if getpc < gap <= user]
        return found

    def _can_mend(self, function: Function, position: int, edited: int) -> bool:
        if function.is_inserted(position):
            return True
        origins, index = self.origins, function.index(position)
        same_copies = len(origins.copies(index)) == len(origins.copies(edited))
        is_number = not (function.code[position].symbolic and function.code[position].traits & op.CLAUSE)
        return origins.can_rewrite(index) and same_copies and is_number

    def apply(self, function: Function, edits: list[Edit]) -> Function:
        """A new function. Its edits must have been placed, and have no obstacle."""
        if not edits:
            return function
        edited, moves = _splice(function, edits)
        moved = moves.all(len(function.code)) if function.traits & (op.CLAUSE | op.GET_PC | op.DELAY) else []
        if function.traits & (op.CLAUSE | op.GET_PC):
            mends = self._clauses(function, edited, moved) + self._addends(function, edited, moved)
            if mends:
                count = len(edited.code)
                edited, moves = _splice(edited, mends)
                moved_again = moves.all(count)
                moved = [-1 if position < 0 else moved_again[position] for position in moved]
        if function.traits & op.DELAY:
            for position, instruction in self._delays(function, edited, moved):
                edited.code[position] = instruction
        return edited

    def _clauses(self, old: Function, new: Function, moved: list[int]) -> list[Edit]:
        """Split each clause at what was inserted into it, and shorten it by what was deleted."""
        edits: list[Edit] = []
        for position in range(len(old.code)) if old.traits & op.CLAUSE else []:
            clause = old.code[position]
            if not clause.traits & op.CLAUSE or moved[position] < 0:
                continue
            members = [
                moved[at]
                for at in range(position + 1, clause_end(old.code, position))
                if _is_real(old.code[at])
            ]
            runs: list[list[int]] = [[]]
            previous = moved[position]
            for member in members:
                if member >= 0:
                    if _real_between(new.code, previous, member):
                        runs.append([])
                    if runs[-1] or new.code[member].event is not None or member == members[0]:
                        runs[-1].append(member)
                    previous = member
            if len(runs) == 1 and len(runs[0]) == len(members):
                continue
            for number, run in enumerate(runs):
                worthwhile = len(run) >= 2 and not clause.value & CLAUSE_BREAK
                code = (self.decoder.make("s_clause", f"{len(run) - 1:#x}"),) if worthwhile else ()
                if number == 0:
                    edits.append(Edit(moved[position], AT, code))
                elif code and self._is_own_line(new, run[0]):
                    edits.append(Edit(run[0], BEFORE, code))
        return edits

    def _is_own_line(self, function: Function, position: int) -> bool:
        return self.origins.is_plain(function.index(position))

    def _addends(self, old: Function, new: Function, moved: list[int]) -> list[Edit]:
        """An addend holds the distance from the getpc, and the symbol's own offset: adjust, never recompute."""
        edits: list[Edit] = []
        for getpc, user in _relocated(old.code) if old.traits & op.GET_PC else []:
            growth = _real_between(new.code, moved[getpc], moved[user]) - _real_between(old.code, getpc, user)
            if growth:
                mended = old.code[user].copy()
                mended.operands = _with_addend(mended.operands, growth * EDIT_BYTES)
                edits.append(Edit(moved[user], AT, (mended,)))
        return edits

    def _delays(self, old: Function, new: Function, moved: list[int]) -> list[tuple[int, Instruction]]:
        """A delay is a hint, so one whose line cannot be changed is left as it is."""
        changes: list[tuple[int, Instruction]] = []
        for position in range(len(old.code)):
            delay = old.code[position]
            skip = immediates.delay_skip(delay.value) if delay.traits & op.DELAY else 0
            if not skip or moved[position] < 0:
                continue
            targets = [
                at for at in range(position + 1, min(position + 24, len(old.code))) if _is_real(old.code[at])
            ]
            if len(targets) <= skip or moved[targets[skip]] < 0:
                continue
            now = _real_between(new.code, moved[position], moved[targets[skip]])
            if now != skip and self._is_own_line(old, position) and self.origins.can_change(old, position):
                text = immediates.delay_text(
                    delay.value, now if now <= immediates.LONGEST_DELAY_SKIP else None
                )
                changes.append((moved[position], self.decoder.make("s_delay_alu", text)))
        return changes


def clause_end(code: list[Instruction], position: int) -> int:
    """The position after the last member of the clause that opens at `position`."""
    left = (code[position].value & CLAUSE_LENGTH) + 1
    end = position + 1
    while left and end < len(code):
        left -= _is_real(code[end])
        end += 1
    return end


def _is_real(instruction: Instruction) -> bool:
    return instruction.opcode.unit != op.PSEUDO


def _real_between(code: list[Instruction], first: int, last: int) -> int:
    count = 0
    for position in range(first + 1, last):
        count += _is_real(code[position])
    return count


def _rigid(function: Function, place: int) -> str:
    return next((why for first, last, why in function.rigid if first * 4 + AT < place < last * 4 + AT), "")


def _relocated(code: list[Instruction]) -> list[tuple[int, int]]:
    """Each instruction with a PC-relative relocation, after the getpc whose result it adds to."""
    pairs: list[tuple[int, int]] = []
    getpcs: list[int] = []
    for position in range(len(code)):
        instruction = code[position]
        if instruction.traits & op.GET_PC:
            getpcs.append(position)
        elif getpcs and "@" in instruction.operands and _RELOCATION.search(instruction.operands):
            feeding = (at for at in reversed(getpcs) if code[at].writes & instruction.reads)
            pairs.append((next(feeding, getpcs[-1]), position))
    return pairs


def _with_addend(operands: str, growth: int) -> str:
    def adjusted(match: re.Match[str]) -> str:
        written = (match.group(2) or "").replace(" ", "")
        if re.fullmatch(r"[-+](0|[1-9]\d*|0x[0-9a-f]+)", written):
            return f"{match.group(1)}{int(written, 0) + growth:+d}"
        return f"{match.group(1)}{growth:+d}{match.group(2) or ''}"

    return _RELOCATION.sub(adjusted, operands)


def _order(edit: Edit) -> int:
    return edit.position * 4 + edit.where


class _Moves:
    """Where the positions of a function are once it has been edited."""

    def __init__(self) -> None:
        #: For each edit, in order: four times its position plus its `where`.
        self.keys: list[int] = []
        #: How much the code has grown after that many edits.
        self.growth = [0]
        self.deleted: set[int] = set()

    def gap(self, position: int) -> int:
        """Where the gap between a position and the one before it is, amid what was inserted there."""
        return position + self.growth[bisect_left(self.keys, position * 4)]

    def all(self, count: int) -> list[int]:
        """The new position of each old one, or -1 if it was deleted."""
        moved: list[int] = []
        done = 0
        for position in range(count):
            while done < len(self.keys) and self.keys[done] < position * 4 + AT:
                done += 1
            moved.append(position + self.growth[done])
        for position in self.deleted:
            moved[position] = -1
        return moved


def _splice(function: Function, edits: list[Edit]) -> tuple[Function, _Moves]:
    old_code, old_places = function.code, function.places
    edited = Function(function.name, function.program, function.decoder, [], [])
    edited.shares_code, edited.is_kernel = function.shares_code, function.is_kernel
    edited.traits, edited.rigid = function.traits, function.rigid
    code, places = edited.code, edited.places
    moves = _Moves()
    on_edges: dict[int, int] = {}
    done = 0
    for edit in sorted(edits, key=_order):
        position, where = edit.position, edit.where
        end = position + 1 if where == AFTER else position
        if end > done:
            code += old_code[done:end]
            places += old_places[done:end]
            done = end
        own = old_places[position]
        beside = own if own & 3 != AT else own - AT + (AFTER if where == AT else where)
        if edit.call >= 0:
            beside = edit.call * 4 + BEFORE
        place = beside
        if where == AT:
            done, place = position + 1, own
            if not edit.code:
                moves.deleted.add(position)
        elif where == AFTER and old_code[position].opcode.flow != op.NEXT:
            on_edges[position + 1] = on_edges.get(position + 1, 0) + len(edit.code)
        for instruction in edit.code:
            code.append(instruction)
            places.append(place)
            edited.traits |= instruction.traits
            place = beside
        moves.keys.append(position * 4 + where)
        moves.growth.append(len(code) - done)
    code += old_code[done:]
    places += old_places[done:]
    _copy_blocks(function, edited, moves, on_edges)
    return edited, moves


def _copy_blocks(old: Function, new: Function, moves: _Moves, on_edges: dict[int, int]) -> None:
    blocks: list[Block] = []
    for block in old.blocks:
        copy = Block(moves.gap(block.start), moves.gap(block.end))
        copy.index, copy.entry = block.index, block.entry
        blocks.append(copy)
    for block in old.blocks:
        source = blocks[block.index]
        length = on_edges.get(block.end, 0) if on_edges and block.end > block.start else 0
        source.end -= length
        for successor in block.successors:
            target = blocks[successor.index]
            if length and successor is block.successors[0]:
                between = Block(source.end, source.end + length)
                blocks.append(between)
                between.successors.append(target)
                target.predecessors.append(between)
                target = between
            source.successors.append(target)
            target.predecessors.append(source)
    if len(blocks) > len(old.blocks):
        new.regions = order_blocks(blocks)
        new.blocks = [block for region in new.regions for block in region]
    else:
        new.regions = [blocks[region[0].index : region[-1].index + 1] for region in old.regions]
        new.blocks = blocks
