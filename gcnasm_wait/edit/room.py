"""Whether the edits, taken together, leave code that the assembler can still lay out.

A branch reaches 128 KiB, `.org` cannot move backwards, padding cannot be negative, and a `.byte` holds
a short distance only. A file with none of those but short branches needs no addresses. In any other, each
statement gets a least and a most. The sizes that mnemonics allow settle nearly every file; those that the
operands allow are tried next, and then the sizes that llvm-mc gives.
"""

import re
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import Final

from mypy_extensions import mypyc_attr

from gcnasm_wait.edit.rewrite import EDIT_BYTES
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.sequences import BRANCH_REACH, FAULTY_BRANCH_OFFSET
from gcnasm_wait.ir import sizes
from gcnasm_wait.ir.function import AT, BEFORE, Place, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Code
from gcnasm_wait.ir.sizes import UNBOUNDED
from gcnasm_wait.lexer import ASSIGNMENT, DIRECTIVE, INSTRUCTION, LABEL, Statement
from gcnasm_wait.options import Options
from gcnasm_wait.source.directives import ALIGNMENT, DATA
from gcnasm_wait.source.expressions import ExpressionError, Relative, absolute, compute, parse
from gcnasm_wait.source.names import ASSIGNING, assignment
from gcnasm_wait.source.program import Program, Span
from gcnasm_wait.source.sections import SECTION_DIRECTIVES
from gcnasm_wait.values.pins import Rigid

#: By place: the instructions to write there. At a statement, none deletes it.
Changes = dict[Place, Code]

_BRANCH: Final = regex(r"s_(?:c?branch|call|subvector_loop)", re.IGNORECASE)
_LOCAL: Final = regex(r"(\d+)([bf])")
_HERE: Final = regex(r"\.(?![\w.$@?])")
_MOST_NESTING: Final = 64
_DESCRIPTOR_BYTES: Final = {".amd_kernel_code_t": 256, ".amdhsa_kernel": 64}
_BREAKS: Final = frozenset({*DATA, *ALIGNMENT, *SECTION_DIRECTIVES, *_DESCRIPTOR_BYTES})
_NUMBERS: Final = regex(r"[\d, ]*")
_NOTHING: Final = (0, 0, False)


@mypyc_attr(acyclic=True)
class _Address:
    """Where a statement may land, ahead of what is inserted before it."""

    __slots__ = ("far", "least", "most", "section")

    def __init__(self, least: int, most: int, far: int, section: int) -> None:
        self.least = least
        self.most = most
        #: A sum of the largest sizes, whose differences bound a distance however vague its ends are.
        self.far = far
        #: The first statement of its section.
        self.section = section


class Ruler:
    """Where statements land once some changes are made. Addresses count from the start of a section."""

    def __init__(self, program: Program, exact: list[int] | None, rough: bool = False) -> None:
        """`exact` has the addresses before any change. With `rough`, no operands are read."""
        self.program = program
        self._exact, self._rough = exact, rough
        #: The bytes that are added, by place and by statement.
        self._growth: dict[int, int] = {}
        self._growth_around: dict[int, int] = {}
        #: By statement of code that has been laid out. Without `exact`, only those that may be asked for.
        self.addresses: dict[int, _Address] = {}
        #: By the last statement of each span: the next one in its section, or -1.
        self._across: dict[int, int] = {}
        self._labels: dict[str, int] = {}
        #: By number: the labels like `1:`.
        self._numbered: dict[int, list[int]] = {}
        self._has_assignments = False
        #: By name: its assignments. They are listed only once a symbol turns out to need an address.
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
                self._growth[place] = growth
                self._growth_around[index] = self._growth_around.get(index, 0) + growth
        for index, statement in enumerate(self.program.statements):
            name = statement.name
            if statement.kind == LABEL and name.isdigit():
                self._numbered.setdefault(int(name), []).append(index)
            elif statement.kind == LABEL:
                self._labels[name] = index
            elif _assigns(statement):
                self._has_assignments = True
            elif statement.kind == DIRECTIVE and _is_narrow(name):
                if not statement.operands.isdigit():
                    self._narrow.append(index)
        for spans in self.program.code_sections():
            for number, span in enumerate(spans, 1):
                self._across[span.end - 1] = spans[number].start if number < len(spans) else -1
            self._last_org, address = -1, _Address(0, 0, 0, spans[0].start)
            for span in spans:
                address = self._lay_out_span(span, address)
        return self

    def grown(self, place: int) -> int:
        return self._growth.get(place, 0)

    def _next(self, index: int) -> int:
        return self._across.get(index, index + 1)

    def _lay_out_span(self, span: Span, start: _Address) -> _Address:
        """Returns the address of its end."""
        statements, exact = self.program.statements, self._exact
        least, most, far = start.least, start.most, start.far
        for index in range(span.start, span.end):
            statement, growth = statements[index], self._growth_around.get(index)
            kind = statement.kind
            low, high, is_branch = self._mnemonic(statement.name) if kind == INSTRUCTION else _NOTHING
            if is_branch or exact is not None or (kind != INSTRUCTION and _is_measured(statement)):
                self.addresses[index] = _Address(least, most, far, start.section)
            if kind == DIRECTIVE and (padded := self._padded(index)) is not None:
                far += padded[1] - least if statement.name not in ALIGNMENT or least == most else padded[2]
                least, most = padded[0], padded[1]
                continue
            if exact is not None and self._next(index) >= 0:
                low = high = exact[self._next(index)] - exact[index]
            elif kind == INSTRUCTION:
                low, high = (low, high) if self._rough else self._instruction_size(index)
            elif kind == DIRECTIVE and statement.name in DATA:
                low, high = sizes.data_size(self.program, index)
            elif statement.name in _DESCRIPTOR_BYTES:
                low = high = _DESCRIPTOR_BYTES[statement.name]
            if is_branch:
                self._branches.append(index)
                if self.program.target.has(Rdna.BRANCH_OFFSET) and self._may_get_nop(index):
                    high = max(high, 8)
            if growth is not None:
                low, high = low + growth, high + growth
            least, most, far = least + low, min(most + high, UNBOUNDED), far + high
        return _Address(least, most, far, start.section)

    def _mnemonic(self, name: str) -> tuple[int, int, bool]:
        known = self._mnemonics.get(name)
        if known is None:
            low, high = sizes.mnemonic_size(self.program.target, name)
            known = self._mnemonics[name] = low, high, _BRANCH.match(name) is not None
        return known

    def _may_get_nop(self, branch: int) -> bool:
        """The assembler puts a nop after a branch that would have the faulty offset."""
        if self._rough:
            return True
        target, exact, index = self._target(branch), self._exact, branch
        least = most = 0
        for _ in range(1, 4 * FAULTY_BRANCH_OFFSET):
            index = self._next(index)
            if target < 0 or index < 0:
                break
            if index == target:
                return least <= 4 * FAULTY_BRANCH_OFFSET <= most and (exact is None or bool(self._growth))
            if self.program.statements[index].kind == INSTRUCTION:
                low, high = self._instruction_size(index)
                growth = self._growth_around.get(index, 0)
                least, most = least + low + growth, most + high + growth
        return False

    def _instruction_size(self, index: int) -> tuple[int, int]:
        statement = self.program.statements[index]
        text = f"{statement.name} {statement.operands}"
        size = self._sizes.get(text)
        if size is None:
            size = sizes.instruction_size(self.program, statement.name, statement.operands, index)
            if not self._has_assignments:  # Otherwise the same text may have another value elsewhere.
                self._sizes[text] = size
        return size

    def _padded(self, index: int) -> tuple[int, int, int] | None:
        """If a directive's size depends on addresses: the bounds of the address after it, and of its size."""
        statement = self.program.statements[index]
        name = statement.name
        if name not in ALIGNMENT and name not in DATA:
            return None
        address = self.addresses[index]
        least, most = address.least, address.most
        parts = sizes.arguments(statement.operands) or ["0"]
        self._measured = []
        try:
            if name in ALIGNMENT:
                return self._aligned(index, parts, least, most)
            unit = sizes.unit_of(self.program, index)
            if name != ".org" and not unit:
                return None
            first, second = self._value(parts[0], index, False), self._value(parts[0], index, True)
        except ExpressionError:
            if name in ALIGNMENT:
                return least, UNBOUNDED, UNBOUNDED
            self.misfits.append((address.section, max([index, *self._measured]), index))
            return least, UNBOUNDED, UNBOUNDED
        start = min(self._measured, default=max(address.section, self._last_org))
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

    def _aligned(self, index: int, parts: list[str], least: int, most: int) -> tuple[int, int, int]:
        statement = self.program.statements[index]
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

    def _value(self, text: str, index: int, is_most: bool, depth: int = 0) -> int:
        """The value of an expression, with each label at its least or its most address."""
        expression = parse(text)
        values: list[int | Relative] = []
        for atom in expression.atoms:
            values.append(atom if isinstance(atom, int) else self._named(atom, index, is_most, depth))
        return absolute(compute(expression.code, values))

    def _named(self, name: str, index: int, is_most: bool, depth: int) -> int | Relative:
        at = index if name == "." else self._label(name, index)
        if at >= 0:
            self._measured.append(at)
            address = self.addresses.get(at)
            return Relative(name, "", 0) if address is None else address.most if is_most else address.least
        with suppress(ExpressionError):
            return self.program.symbols.evaluate(f'"{name}"', index)
        if self._has_assignments and not self._assigned:
            for at, statement in enumerate(self.program.statements):
                if (assigned := assignment(statement)) is not None:
                    self._assigned.setdefault(assigned[0].strip('"'), []).append(at)
        places = self._assigned.get(name)
        if places is None or depth == _MOST_NESTING:
            return Relative(name, "", 0)
        at = places[max(bisect_left(places, index) - 1, 0)]
        return self._value((assignment(self.program.statements[at]) or ("", ""))[1], at, is_most, depth + 1)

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
                self._value(text, branch, False)
            target = self._measured[0] if len(self._measured) == 1 else -1
        return target

    def _check_distances(self) -> None:
        """Add the branches and the narrow data that may not fit."""
        for branch in self._branches:
            target = self._target(branch)
            start, end = self.addresses[branch], self.addresses.get(target)
            if end is not None and end.section == start.section:
                ahead = self.grown(place_of(branch, BEFORE)) + 4
                forward = min(end.far - start.far, end.most - start.least)
                back = min(start.far - end.far, start.most - end.least)
                if forward - ahead > BRANCH_REACH or back + ahead > BRANCH_REACH + 4:
                    self.misfits.append((min(branch, target), max(branch, target), branch))
        for index in self._narrow:
            statement = self.program.statements[index]
            bits = 8 * sizes.width_of(statement.name)
            for text in sizes.arguments(statement.operands):
                self._measured = []
                try:
                    values = [self._value(text, index, is_most) for is_most in (False, True)]
                except ExpressionError:
                    continue
                if self._measured and not all(-(1 << bits - 1) <= value < 1 << bits for value in values):
                    self.misfits.append((min(self._measured), max(self._measured), index))

    def overruns(self, doubt: str) -> list[Rigid]:
        """The spans in which the changes are to blame for a misfit."""
        self._check_distances()
        places, spans = sorted(self._growth) if self.misfits else [], []
        for first, last, limit in self.misfits:
            lowest = place_of(first, AT if first == limit else BEFORE)
            inside = bisect_left(places, lowest) < bisect_left(places, place_of(last, AT))
            if not inside:  # Then only padding, or another subsection, can have grown.
                section = self._section(first)
                moved = [index_of(place) for place in places if self._section(index_of(place)) == section]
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

    def _section(self, index: int) -> str | None:
        """None if it holds no code."""
        spans = self.program.spans
        span = spans[bisect_right(spans, index, key=lambda each: each.start) - 1]
        return span.whole_section if span.executable else None

    def _may_stretch(self, first: int, last: int) -> bool:
        statements = self.program.statements
        return any(statements[index].kind == DIRECTIVE for index in range(first, last + 1))


def _is_narrow(directive: str) -> bool:
    """Whether its operands take too few bytes to hold every distance, as those of `.byte` do."""
    return 0 < sizes.width_of(directive) < 4


def _assigns(statement: Statement) -> bool:
    return statement.kind == ASSIGNMENT or (statement.kind == DIRECTIVE and statement.name in ASSIGNING)


def _is_measured(statement: Statement) -> bool:
    """Whether the address of a statement that is no instruction may be asked for."""
    if statement.kind == LABEL or statement.name in ALIGNMENT or statement.name in DATA:
        return True
    return _assigns(statement) and _HERE.search(statement.operands) is not None


def _has_only_short_branches(program: Program, changes: Changes) -> bool:
    """A quick test that most files pass: nothing can overrun.

    No directive depends on an address, and each branch jumps over a few instructions and nothing else.
    """
    statements = program.statements
    labels: dict[str, int] = {}
    branches: list[int] = []
    is_branch: dict[str, bool] = {}
    #: The directives that take bytes, or that send them elsewhere, between the two ends of the file.
    breaks = [-1]
    for index, statement in enumerate(statements):
        name = statement.name
        if statement.kind == INSTRUCTION:
            known = is_branch.get(name)
            if known is None:
                known = is_branch[name] = _BRANCH.match(name) is not None
            if known:
                branches.append(index)
        elif statement.kind == LABEL:
            labels[name] = index
        elif name in _BREAKS:
            may_measure = name in sizes.COUNTED or _is_narrow(name)
            if name == ".org" or (may_measure and not _NUMBERS.fullmatch(statement.operands)):
                return False
            breaks.append(index)
    breaks.append(len(statements))
    # A statement may also get a nop from the assembler, and an edit before, at and after it.
    longest = sizes.LONGEST_INSTRUCTION + EDIT_BYTES * (1 + 3 * max(map(len, changes.values())))
    passed = 0
    for branch in branches:
        target = labels.get(statements[branch].operands)
        if target is None or (abs(target - branch) + 1) * longest > BRANCH_REACH:
            return False
        while breaks[passed + 1] < branch:
            passed += 1
        if not breaks[passed] < target < breaks[passed + 1]:
            return False
    return True


def overruns(program: Program, changes: Changes, options: Options) -> list[Rigid]:
    """The code that cannot take these changes."""
    if all(len(code) == 1 and side_of(place) == AT for place, code in changes.items()):
        return []
    if program.layout is not None:
        return Ruler(program, program.layout.addresses).lay_out(changes).overruns("would then")
    if _has_only_short_branches(program, changes):
        return []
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
