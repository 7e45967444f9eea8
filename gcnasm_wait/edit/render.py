"""Edited functions to text: what differs, where it goes in the source, and the branches that it moves."""

from typing import Final

from gcnasm_wait.edit.editor import Editor
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.rewrite import Tie
from gcnasm_wait.edit.room import Changes, Ruler
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.opcodes import FILLER, PSEUDO
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.sequences import FAULTY_BRANCH_OFFSET
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Function, Place, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Code
from gcnasm_wait.lexer import Source
from gcnasm_wait.source.program import Layout, Program

_NUMBER: Final = regex(r"\b(?:0[xX][0-9a-fA-F]+|[1-9]\d*)\b")
_FINAL_NUMBER: Final = regex(r"(?<=[\s,])(?<![-+*/%&|^~<>] )-?(?:0[xX][0-9a-fA-F]+|\d+)$")

#: The new code of some lines.
_Codes = dict[tuple[Source, int], str]


class Unwritable(Exception):
    """The edits among the statements from `first` to `last` cannot be put into the source."""

    def __init__(self, first: int, last: int, reason: str) -> None:
        super().__init__(reason)
        self.first = min(first, last)
        self.last = max(first, last)


def collect(original: Function, edited: Function, changes: Changes) -> None:
    """Add the net effect of all the edits to a function, which the places of its instructions record."""
    old, old_places = 0, original.places
    shared: dict[Code, Code] = {}  # Most edits add one of a few waits.
    for instruction, number in zip(edited.code, edited.places):  # noqa: B905  (mypyc inlines only a plain zip)
        place = Place(number)
        if side_of(place) != AT:
            if instruction.opcode.unit == PSEUDO:  # the end of a function, which has no line
                continue
            code = (*changes[place], instruction) if place in changes else (instruction,)
            changes[place] = shared.setdefault(code, code)
            continue
        # Only fillers are ever deleted, so no other instruction can be mistaken for its twin.
        if instruction is not original.code[old] or instruction.traits & FILLER:
            while (old_place := Place(old_places[old])) != place:
                if side_of(old_place) == AT:
                    changes[old_place] = ()
                old += 1
            if instruction is not original.code[old] and instruction.text != original.code[old].text:
                changes[place] = (instruction,)
        old += 1
    for passed in old_places[old:]:
        if side_of(passed) == AT:
            changes[Place(passed)] = ()


def write(editor: Editor, origins: Origins, changes: Changes, numbered: dict[int, int]) -> list[Tie]:
    """Hand changes to an editor, or raise Unwritable and leave it as it was.

    `numbered` gives, for each branch by number, the statement of its target. Returns the spans of
    those that had to be renumbered.
    """
    written = changes if origins.is_flat else _once_a_line(origins, changes)
    ties: list[Tie] = []
    if changes and numbered and origins.layout is not None:
        codes, ties = _renumbered(origins, origins.layout, changes, numbered)
        for (source, line), text in codes.items():
            editor.of(source).codes[line] = text
    for place, code in written.items():
        statement, side = origins.statement(index_of(place)), side_of(place)
        own, line = editor.of(statement.frame.source), statement.line
        if side == BEFORE:
            own.before[line] = code
        elif side == AFTER:
            own.insert_after(line, code)
        elif code and origins.layout is not None and origins.is_wait_word(index_of(place)):
            word = origins.layout.words[index_of(place)][0]
            own.codes[line] = _with_low_half(own.code(line), word, code[0].value) or own.code(line)
        elif code:
            own.replace(line, code[0])
        else:
            own.delete(line)
    return ties


def _once_a_line(origins: Origins, changes: Changes) -> Changes:
    """The changes to one expansion of each line, provided that all its expansions have the same."""
    if places := origins.disagreeing(changes):
        index = index_of(places[0])
        raise Unwritable(index, index, "the expansions of a line would differ; use --expand")
    return {p: code for p, code in changes.items() if origins.copies(index_of(p))[0] == index_of(p)}


def _renumbered(
    origins: Origins, layout: Layout, changes: Changes, numbered: dict[int, int]
) -> tuple[_Codes, list[Tie]]:
    """The new code of each line whose branch must change, and the spans of those branches."""
    program = origins.program
    starts, landings = _shifts(program, layout, changes)
    offsets: dict[int, int] = {}
    moved: list[int] = []
    for branch, target in numbered.items():
        aim = layout.strays.get(branch, layout.addresses[target])
        shift = starts[target] if aim > layout.addresses[target] else landings[target]
        offsets[branch] = (aim + shift - layout.addresses[branch] - starts[branch]) // 4 - 1
        if shift != starts[branch]:
            moved.append(branch)
    codes: _Codes = {}
    done: set[int] = set()
    for branch in moved:
        if branch in done:
            continue
        words, target = offsets[branch], numbered[branch]
        if not -0x8000 <= words < 0x8000:
            raise Unwritable(branch, target, "a branch by number would no longer reach its target")
        if words == FAULTY_BRANCH_OFFSET and program.target.has(Rdna.BRANCH_OFFSET):
            raise Unwritable(
                branch, target, f"a branch would get the offset {words}, which this target mishandles"
            )
        copies = origins.copies(branch) if branch not in layout.inner else [branch]
        code = _with_offset(origins, layout, codes, branch, words)
        if code is None or any(offsets.get(other) != words for other in copies):
            reason = (
                "a branch by number would move, and its line cannot be rewritten; use --expand or a label"
            )
            raise Unwritable(branch, target, reason)
        statement = origins.statement(branch)
        codes[statement.frame.source, statement.line] = code
        done.update(copies)
    return codes, [(min(branch, numbered[branch]), max(branch, numbered[branch])) for branch in moved]


def _shifts(program: Program, layout: Layout, changes: Changes) -> tuple[list[int], list[int]]:
    """How far each statement moves, and how far the point moves at which a branch to it must land."""
    before, after = [Ruler(program, layout.addresses).lay_out(each) for each in ({}, changes)]
    landings = [0] * len(program.statements)
    for index, address in after.addresses.items():
        landings[index] = address.least - before.addresses[index].least
    return [shift + after.grown(place_of(index, BEFORE)) for index, shift in enumerate(landings)], landings


def _with_offset(origins: Origins, layout: Layout, codes: _Codes, index: int, words: int) -> str | None:
    """A branch's line with a new offset, in the old one's style. None if that is not written out."""
    statement = origins.statement(index)
    if origins.out_of_bounds(index):
        return None
    source, line = statement.frame.source, statement.line
    start, end = source.code_span(line)
    code = codes.get((source, line), source.lines[line][start:end])
    if index not in layout.encoded:
        old = _FINAL_NUMBER.search(code)
        if old is None or not origins.can_rewrite(index):
            return None
        new = words if old.group().startswith("-") else words & 0xFFFF
        return code[: old.start()] + (f"{new:#x}" if "x" in old.group().lower() else str(new))
    if index in layout.inner and statement.frame.call is not None:
        return None
    return _with_low_half(code, layout.words[index][0], words)


def _with_low_half(code: str, word: int, half: int) -> str | None:
    """A line of data words, with another immediate in one of them. None unless it is spelt just once."""
    spelt = [match for match in _NUMBER.finditer(code) if int(match.group(), 0) == word]
    if len(spelt) != 1:
        return None
    digits = f"{word & ~0xFFFF | half & 0xFFFF:08x}"
    digits = digits.upper() if spelt[0].group()[2:].isupper() else digits
    return f"{code[: spelt[0].start()]}0x{digits}{code[spelt[0].end() :]}"
