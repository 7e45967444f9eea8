"""The one place that applies edits to a function, and keeps them legal.

It mends all that counts instructions or bytes: `s_clause` lengths, `s_delay_alu` skips and the addends
of `s_getpc` sequences.
"""

import re
from typing import Final

from gcnasm_wait.edit.legality import Legality, is_real
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings import immediates
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.encodings.sequences import CLAUSE_BREAK
from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Block, Edit, Function, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.pins import RELOCATION, relocated
from gcnasm_wait.waits.clauses import clause_end

#: Every instruction that is ever inserted or deleted has this size.
EDIT_BYTES: Final = 4

#: The first and last statements of a span whose edits are right only together, as in a clause or a merge.
Tie = tuple[int, int]


class Rewriter(Legality):
    def __init__(self, decoder: Decoder, origins: Origins) -> None:
        super().__init__(decoder, origins)
        self.ties: list[Tie] = []

    def apply(self, function: Function, edits: list[Edit], reuse: bool = False) -> Function:
        """The function after some edits, which must have been placed and have no obstacle.

        With `reuse` it takes over the blocks of the old one, which can then no longer be analysed.
        """
        if not edits:
            return function
        edits = sorted(edits, key=_order)
        edited = _splice(function, edits, reuse)
        if not function.traits & (op.CLAUSE | op.GET_PC | op.DELAY):
            return edited
        moved = _moved(len(function.code), edits)
        mends = self._clauses(function, edited, moved) if function.traits & op.CLAUSE else []
        if function.traits & op.GET_PC:
            mends += self._addends(function, edited, moved)
        if mends:
            mends.sort(key=_order)
            moved_again = _moved(len(edited.code), mends)
            edited = _splice(edited, mends, True)
            moved = [-1 if position < 0 else moved_again[position] for position in moved]
        if function.traits & op.DELAY:
            for position, instruction in self._delays(function, edited, moved):
                edited.code[position] = instruction
        return edited

    def _clauses(self, old: Function, new: Function, moved: list[int]) -> list[Edit]:
        """Split each clause at what was inserted into it, and shorten it by what was deleted."""
        edits: list[Edit] = []
        for position, clause in enumerate(old.code):
            if not clause.traits & op.CLAUSE or moved[position] < 0:
                continue
            end = clause_end(old.code, position)
            members = [moved[at] for at in range(position + 1, end) if is_real(old.code[at])]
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
            self.ties.append((old.index(position), old.index(end - 1)))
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
        """An addend holds the symbol's own offset too, so it is adjusted and never recomputed."""
        edits: list[Edit] = []
        for user, getpc in relocated(old.code, 0, len(old.code)).items():
            if getpc < 0:
                continue
            growth = _real_between(new.code, moved[getpc], moved[user]) - _real_between(old.code, getpc, user)
            if growth:
                self.ties.append((old.index(getpc), old.index(user)))
                operands = _with_addend(old.code[user].operand_text, growth * EDIT_BYTES)
                mended = old.code[user].replace(operand_text=operands)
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
                at for at in range(position + 1, min(position + 24, len(old.code))) if is_real(old.code[at])
            ]
            if len(targets) <= skip or moved[targets[skip]] < 0:
                continue
            now = _real_between(new.code, moved[position], moved[targets[skip]])
            if now != skip and self._is_own_line(old, position) and self.origins.can_change(old, position):
                text = immediates.delay_text(
                    delay.value, now if now <= immediates.LONGEST_DELAY_SKIP else None
                )
                self.ties.append((old.index(position), old.index(targets[skip])))
                changes.append((moved[position], self.decoder.make("s_delay_alu", text)))
        return changes


def as_one(decoder: Decoder, waits: list[Instruction]) -> tuple[Instruction, ...]:
    """The fewest instructions that do what some counter waits, or some ALU waits, do together.

    One that already says the right thing keeps its spelling.
    """
    first = waits[0]
    if first.traits & op.ALU_WAIT:
        depctr = decoder.depctr
        fields: dict[str, int] = {}
        for wait in waits:
            fields = depctr.strongest(fields, depctr.decode(wait.value))
        same = depctr.decode(first.value) == fields
        return (first if same else decoder.make(first.opcode.name, depctr.text(fields)),)
    counts: Counts = {}
    for wait in waits:
        counts = strongest(counts, wait.counts or {})
    return tuple(
        [next((old for old in waits if old.counts == new.counts), new) for new in decoder.make_waits(counts)]
    )


def _real_between(code: list[Instruction], first: int, last: int) -> int:
    count = 0
    for position in range(first + 1, last):
        count += is_real(code[position])
    return count


def _with_addend(operands: str, growth: int) -> str:
    def adjusted(match: re.Match[str]) -> str:
        written = (match.group(2) or "").replace(" ", "")
        if re.fullmatch(r"[-+](0|[1-9]\d*|0x[0-9a-f]+)", written):
            return f"{match.group(1)}{int(written, 0) + growth:+d}"
        return f"{match.group(1)}{growth:+d}{match.group(2) or ''}"

    return RELOCATION.sub(adjusted, operands)


def _order(edit: Edit) -> int:
    return place_of(edit.position, edit.where)


def _growths(count: int, edits: list[Edit], where: int) -> list[int]:
    """How much sorted edits add ahead of the same point beside each position, and beside the end."""
    growths: list[int] = []
    growth, replaced = 0, -1
    for edit in edits:
        growths += [growth] * (edit.position + (edit.where >= where) - len(growths))
        growth += len(edit.code)
        if edit.where == AT and edit.position != replaced:
            growth, replaced = growth - 1, edit.position
    growths += [growth] * (count + 1 - len(growths))
    return growths


def _moved(count: int, edits: list[Edit]) -> list[int]:
    """The new position of each old one, or -1 if it was deleted."""
    growths = _growths(count, edits, AT)
    moved = [position + growths[position] for position in range(count)]
    for edit in edits:
        if edit.where == AT and not edit.code:
            moved[edit.position] = -1
    return moved


def _splice(function: Function, edits: list[Edit], reuse: bool) -> Function:
    """The function with sorted edits made in its code, and its blocks moved to match."""
    old_code, old_places = function.code, function.places
    edited = function.like()
    code, places = edited.code, edited.places
    on_edges: dict[int, int] = {}
    done = 0
    for edit in edits:
        position, where = edit.position, edit.where
        end = position + 1 if where == AFTER else position
        if end > done:
            code += old_code[done:end]
            places += old_places[done:end]
            done = end
        own = old_places[position]
        beside = own if side_of(own) != AT else place_of(index_of(own), AFTER if where == AT else where)
        if edit.call >= 0:
            beside = place_of(edit.call, BEFORE)
        place = beside
        if where == AT:
            done, place = position + 1, own
        elif where == AFTER and old_code[position].opcode.flow != op.NEXT:
            on_edges[position + 1] = on_edges.get(position + 1, 0) + len(edit.code)
        for instruction in edit.code:
            code.append(instruction)
            places.append(place)
            edited.traits |= instruction.traits
            place = beside
    code += old_code[done:]
    places += old_places[done:]
    growths = _growths(len(old_code), edits, BEFORE)
    edited.may_split, split = function.may_split, function.split
    if split is not None and on_edges and any(_is_ambiguous(block, on_edges) for block in function.blocks):
        edited.may_split = True
    elif split is not None:
        edited.split = moved = split.like()
        moved.code, moved.places, moved.traits = code, places, edited.traits
        _take_graph(moved, split, reuse)
        _move_blocks(moved, growths, on_edges, True)
    _take_graph(edited, function, reuse)
    _move_blocks(edited, growths, on_edges, False)
    return edited


def _is_ambiguous(block: Block, on_edges: dict[int, int]) -> bool:
    """Whether several edges lead to the line after an insertion, so that a split graph must be made anew."""
    if block.end not in on_edges:
        return False
    return (
        sum([each.start == block.end for each in block.successors]) + (block.taken is block.fall_through) > 1
    )


def _take_graph(new: Function, old: Function, reuse: bool) -> None:
    if reuse:
        new.blocks, new.regions = old.blocks, old.regions
        old.blocks, old.regions = [], []
    else:
        new.copy_graph(old)


def _move_blocks(function: Function, growths: list[int], on_edges: dict[int, int], is_split: bool) -> None:
    """`on_edges` gives, by the end of a block, how many instructions go on its edge that falls through.

    In a split graph a block may fall into several copies of the next, and each of those edges gets them.
    """
    blocks = function.blocks
    leaving = (
        [(b, on_edges[b.end]) for b in blocks if b.end in on_edges and b.end > b.start] if on_edges else []
    )
    for block in blocks:
        block.start += growths[block.start]
        block.end += growths[block.end]
    added: list[Block] = []
    for block, length in leaving:
        following = [] if block.fall_through is None else [block.fall_through]
        if is_split and following:
            following = [each for each in block.successors if each.start == block.end]
        block.end -= length
        for target in following:
            block.fall_through = target
            added.append(Block(block.end, block.end + length))
            block.split_fall_through(added[-1])
    if added:
        function.set_regions(order_blocks(function.blocks + added))
