"""Whether the edits, taken together, leave code that the assembler can still lay out.

A branch reaches 128 KiB, `.org` cannot move backwards, padding cannot be negative, and a `.byte` holds
a short distance only. Each statement gets a least and a most address. The sizes that mnemonics allow
settle nearly every file; those that the operands allow are tried next, and then the sizes that llvm-mc gives.
"""

import re
from array import array
from bisect import bisect_left
from contextlib import suppress
from typing import Final

from gcnasm_wait.edit.rewrite import EDIT_BYTES
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.sequences import BRANCH_REACH, FAULTY_BRANCH_OFFSET
from gcnasm_wait.ir import sizes
from gcnasm_wait.ir.function import AT, BEFORE, Place, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.sizes import UNBOUNDED
from gcnasm_wait.lexer import ASSIGNMENT, DIRECTIVE, INSTRUCTION, LABEL
from gcnasm_wait.options import Options
from gcnasm_wait.source.directives import ALIGNMENT, DATA
from gcnasm_wait.source.expressions import ExpressionError, Relative, absolute, compute, parse
from gcnasm_wait.source.names import ASSIGNING, assignment
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.pins import Rigid

#: By place: the instructions to write there. At a statement, none deletes it.
Changes = dict[Place, list[Instruction]]

_BRANCH: Final = re.compile(r"s_(?:c?branch|call|subvector_loop)", re.IGNORECASE)
_LOCAL: Final = re.compile(r"(\d+)([bf])")
_MOST_NESTING: Final = 64
_DESCRIPTOR_BYTES: Final = {".amd_kernel_code_t": 256, ".amdhsa_kernel": 64}
_NOTHING: Final = (0, 0, False)


class Ruler:
    """Where statements land once some changes are made. Addresses count from the start of a section."""

    def __init__(self, program: Program, exact: list[int] | None, rough: bool = False) -> None:
        """`exact` has the addresses before any change. With `rough`, no operands are read."""
        self.program = program
        self._exact, self._rough = exact, rough
        #: The bytes that are added, by place and by statement.
        self._growth: dict[int, int] = {}
        self._growth_around: dict[int, int] = {}
        count = len(program.statements)
        #: The least and the most address of each statement, ahead of what is inserted before it. Without
        #: `exact`, nothing asks for those of an instruction that is neither changed nor a branch.
        self.least = array("q", bytes(8 * count))
        self.most = array("q", self.least)
        #: Sums of the largest sizes, whose differences bound a distance however vague its ends are.
        self._far = array("q", self.least)
        #: For each statement of code that has been laid out, the first statement of its section.
        self._section = array("i", [-1]) * count
        self._labels: dict[str, int] = {}
        #: By number: the labels like `1:`.
        self._numbered: dict[int, list[int]] = {}
        self._assigned: dict[str, list[int]] = {}
        self._branches: list[int] = []
        #: By mnemonic: the least and the most bytes, and whether it is a branch.
        self._mnemonics: dict[str, tuple[int, int, bool]] = {}
        self._sizes: dict[str, tuple[int, int]] = {}
        #: The statements that the expression in hand has measured.
        self._measured: list[int] = []
        #: What may not fit: the statements that it spans, and the one that sets the limit.
        self.misfits: list[tuple[int, int, int]] = []
        self._narrow: list[int] = []
        self._last_org = -1

    def lay_out(self, changes: Changes) -> "Ruler":
        """Give each statement its addresses after these changes."""
        for place, code in changes.items():
            if added := len(code) - (side_of(place) == AT):
                index, growth = index_of(place), EDIT_BYTES * added
                self._growth[place], self._growth_around[index] = growth, self._grown_around(index) + growth
        program = self.program
        for index, statement in enumerate(program.statements):
            name = statement.name
            if statement.kind == LABEL and name.isdigit():
                self._numbered.setdefault(int(name), []).append(index)
            elif statement.kind == LABEL:
                self._labels[name] = index
            elif statement.kind == ASSIGNMENT or (statement.kind == DIRECTIVE and name in ASSIGNING):
                self._assigned.setdefault((assignment(statement) or ("", ""))[0].strip('"'), []).append(index)
            elif statement.kind == DIRECTIVE and 0 < sizes.width_of(name) < 4:
                if not statement.operands.isdigit():
                    self._narrow.append(index)
        sections: dict[str, list[int]] = {}
        for span in program.laid_out():
            if span.executable:
                sections.setdefault(span.whole_section, []).extend(range(span.start, span.end))
        for indices in sections.values():
            self._lay_out_section(indices)
        return self

    def grown(self, place: int) -> int:
        return self._growth.get(place, 0)

    def _grown_around(self, index: int) -> int:
        return self._growth_around.get(index, 0)

    def _lay_out_section(self, indices: list[int]) -> None:
        statements, exact = self.program.statements, self._exact
        pads_branches = self.program.target.has(Rdna.BRANCH_OFFSET)
        least = most = far = 0
        self._last_org = -1
        for number, index in enumerate(indices):
            statement, growth = statements[index], self._growth_around.get(index)
            low, high, is_branch = (
                self._mnemonic(statement.name) if statement.kind == INSTRUCTION else _NOTHING
            )
            if statement.kind != INSTRUCTION or is_branch or growth is not None or exact is not None:
                self.least[index], self.most[index], self._far[index] = least, most, far
                self._section[index] = indices[0]
            if statement.kind == DIRECTIVE and (padded := self._padded(index)) is not None:
                far += padded[1] - least if statement.name not in ALIGNMENT or least == most else padded[2]
                least, most = padded[0], padded[1]
                continue
            if exact is not None and number + 1 < len(indices):
                low = high = exact[indices[number + 1]] - exact[index]
            elif statement.kind == INSTRUCTION:
                low, high = (low, high) if self._rough else self._instruction_size(index)
            elif statement.kind == DIRECTIVE and statement.name in DATA:
                low, high = sizes.data_size(self.program, index)
            elif statement.name in _DESCRIPTOR_BYTES:
                low = high = _DESCRIPTOR_BYTES[statement.name]
            if is_branch:
                self._branches.append(index)
                if pads_branches and self._may_get_nop(indices, number):
                    high = max(high, 8)
            if growth is not None:
                low, high = low + growth, high + growth
            least, most, far = least + low, min(most + high, UNBOUNDED), far + high

    def _mnemonic(self, name: str) -> tuple[int, int, bool]:
        known = self._mnemonics.get(name)
        if known is None:
            low, high = sizes.mnemonic_size(self.program.target, name)
            known = self._mnemonics[name] = low, high, _BRANCH.match(name) is not None
        return known

    def _may_get_nop(self, indices: list[int], number: int) -> bool:
        """The assembler puts a nop after a branch that would have the faulty offset."""
        if self._rough:
            return True
        target, exact = self._target(indices[number]), self._exact
        least = most = 0
        if target < 0:
            return False
        for index in indices[number + 1 : number + 4 * FAULTY_BRANCH_OFFSET]:
            if index == target:
                return least <= 4 * FAULTY_BRANCH_OFFSET <= most and (exact is None or bool(self._growth))
            if self.program.statements[index].kind == INSTRUCTION:
                low, high = self._instruction_size(index)
                growth = self._grown_around(index)
                least, most = least + low + growth, most + high + growth
        return False

    def _instruction_size(self, index: int) -> tuple[int, int]:
        statement = self.program.statements[index]
        text = f"{statement.name} {statement.operands}"
        size = self._sizes.get(text)
        if size is None:
            size = sizes.instruction_size(self.program, statement.name, statement.operands, index)
            if not self._assigned:  # Otherwise the same text may have another value elsewhere.
                self._sizes[text] = size
        return size

    def _padded(self, index: int) -> tuple[int, int, int] | None:
        """If a directive's size depends on addresses: the bounds of the address after it, and of its size."""
        statement, least, most = self.program.statements[index], self.least[index], self.most[index]
        name = statement.name
        if name not in ALIGNMENT and name not in DATA:
            return None
        parts = sizes.arguments(statement.operands) or ["0"]
        self._measured = []
        try:
            if name in ALIGNMENT:
                return self._aligned(index, parts)
            unit = sizes.unit_of(self.program, index)
            if name != ".org" and not unit:
                return None
            first, second = self._value(parts[0], index, self.least), self._value(parts[0], index, self.most)
        except ExpressionError:
            if name in ALIGNMENT:
                return least, UNBOUNDED, UNBOUNDED
            self.misfits.append((self._section[index], max([index, *self._measured]), index))
            return least, UNBOUNDED, UNBOUNDED
        start = min(self._measured, default=max(self._section[index], self._last_org))
        if name == ".org":
            self._last_org = index
            if first < least or second < most:
                self.misfits.append((start, index, index))
            return max(first, least), second if second >= most else max(second, least), 0
        if not self._measured:
            return None
        if min(first, second) < 0:
            self.misfits.append((start, max(self._measured), index))
        ends = least + max(first, 0) * unit, most + max(second, 0) * unit
        return min(ends), max(ends), 0

    def _aligned(self, index: int, parts: list[str]) -> tuple[int, int, int]:
        statement, least, most = self.program.statements[index], self.least[index], self.most[index]
        value = self.program.symbols.evaluate(parts[0], index)
        unit = max(1 << min(max(value, 0), 32) if statement.name.startswith(".p2") else value, 1)
        if statement.name == ".prefalign":
            return least, most + max(unit, 1 << min(unit, 12)), max(unit, 1 << min(unit, 12))
        limit = unit
        if statement.operands.count(",") == 2:  # The third argument is the most bytes to skip.
            limit = self.program.symbols.evaluate(parts[-1], index) or unit
        if limit < unit - 1 and (least != most or -least % unit > limit):
            return least, most + (limit if least != most else 0), limit
        return least + -least % unit, most + -most % unit, unit - 1

    def _value(self, text: str, index: int, addresses: "array[int]", depth: int = 0) -> int:
        """The value of an expression, with each label at its address."""
        expression = parse(text)
        values: list[int | Relative] = []
        for atom in expression.atoms:
            values.append(atom if isinstance(atom, int) else self._named(atom, index, addresses, depth))
        return absolute(compute(expression.code, values))

    def _named(self, name: str, index: int, addresses: "array[int]", depth: int) -> int | Relative:
        at = index if name == "." else self._label(name, index)
        if at >= 0:
            self._measured.append(at)
            return addresses[at] if self._section[at] >= 0 else Relative(name, "", 0)
        try:
            return self.program.symbols.evaluate(f'"{name}"', index)
        except ExpressionError:
            places = self._assigned.get(name)
            if places is None or depth == _MOST_NESTING:
                return Relative(name, "", 0)
        at = places[max(bisect_left(places, index) - 1, 0)]
        return self._value((assignment(self.program.statements[at]) or ("", ""))[1], at, addresses, depth + 1)

    def _label(self, name: str, index: int) -> int:
        found = self._labels.get(name)
        if found is not None or (local := _LOCAL.fullmatch(name)) is None:
            return -1 if found is None else found
        places = self._numbered.get(int(local.group(1)), [])
        at = bisect_left(places, index) - (local.group(2) == "b")
        return places[at] if 0 <= at < len(places) else -1

    def _target(self, branch: int) -> int:
        """The label that a branch names, directly or through a symbol."""
        text = self.program.statements[branch].operands.rpartition(",")[2].strip()
        target = self._label(text, branch)
        if target < 0:
            self._measured = []
            with suppress(ExpressionError):
                self._value(text, branch, self.least)
            target = self._measured[0] if len(self._measured) == 1 else -1
        return target

    def _check_distances(self) -> None:
        """Add the branches and the narrow data that may not fit."""
        for branch in self._branches:
            target = self._target(branch)
            if target >= 0 and self._section[target] == self._section[branch]:
                ahead = self.grown(place_of(branch, BEFORE)) + 4
                forward = min(self._far[target] - self._far[branch], self.most[target] - self.least[branch])
                back = min(self._far[branch] - self._far[target], self.most[branch] - self.least[target])
                if forward - ahead > BRANCH_REACH or back + ahead > BRANCH_REACH + 4:
                    self.misfits.append((min(branch, target), max(branch, target), branch))
        for index in self._narrow:
            statement = self.program.statements[index]
            bits = 8 * sizes.width_of(statement.name)
            for text in sizes.arguments(statement.operands):
                self._measured = []
                try:
                    values = [self._value(text, index, addresses) for addresses in (self.least, self.most)]
                except ExpressionError:
                    continue
                if self._measured and not all(-(1 << bits - 1) <= value < 1 << bits for value in values):
                    self.misfits.append((min(self._measured), max(self._measured), index))

    def overruns(self, doubt: str) -> list[Rigid]:
        """The spans in which the changes are to blame for a misfit."""
        self._check_distances()
        places, spans = sorted(self._growth), []
        for first, last, limit in self.misfits:
            lowest = place_of(first, AT if first == limit else BEFORE)
            inside = bisect_left(places, lowest) < bisect_left(places, place_of(last, AT))
            if not inside:  # Then only padding, or another subsection, can have grown.
                section = self._section[first]
                moved = [index_of(place) for place in places if self._section[index_of(place)] == section]
                if not moved or not self._may_stretch(first, last):
                    continue
                first, last = min(first, moved[0]), max(last, moved[-1] + 1)
            statement = self.program.statements[limit]
            where = f"at line {statement.line + 1}"
            if statement.frame.source is not self.program.source:
                where += f" of {statement.frame.source.name}"
            what = "the reach of the branch" if statement.kind == INSTRUCTION else f"the {statement.name}"
            # A line above a branch forward is not in its way.
            spans.append((first - (first != limit), last, f"code that {doubt} overrun {what} {where}"))
        return spans

    def _may_stretch(self, first: int, last: int) -> bool:
        statements = self.program.statements
        return any(statements[index].kind == DIRECTIVE for index in range(first, last + 1))


def overruns(program: Program, changes: Changes, options: Options) -> list[Rigid]:
    """The code that cannot take these changes."""
    if all(len(code) == 1 and side_of(place) == AT for place, code in changes.items()):
        return []
    if program.layout is not None:
        return Ruler(program, program.layout.addresses).lay_out(changes).overruns("would then")
    if not Ruler(program, None, rough=True).lay_out(changes).overruns(""):
        return []
    spans = Ruler(program, None).lay_out(changes).overruns("may then")
    if not spans:
        return spans
    from gcnasm_wait.binary.assemble import addresses_of
    from gcnasm_wait.binary.tools import ToolError

    try:
        return Ruler(program, addresses_of(program, options)).lay_out(changes).overruns("would then")
    except ToolError:
        return spans
