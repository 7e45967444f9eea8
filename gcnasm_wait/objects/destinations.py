"""Where the branches and PC-relative addresses of an object lead, worked out from its machine code alone.

`fix` mends addresses by what it reads in the source. This shares nothing with that, so that it can judge it.
From each instruction that reads the PC, the result is followed through moves and constant additions to
whatever uses it. Such a walk visits each step once. An offset that is known only at run time counts as 0.
Where a long jump tests the sign of its distance, only the arm that runs is followed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from gcnasm_wait.binary.outline import BRANCH, STOPS
from gcnasm_wait.objects.steps import Base, Contents, Patch, Spot

# The relocations that give the low half of an address, or all of it; and those that give its high half.
_LOW: Final = ("REL32", "REL64", "GOTPCREL", "GOTPCREL32_LO", "REL32_LO")
_HIGH: Final = ("GOTPCREL32_HI", "REL32_HI")
_READS_PC: Final = ("s_getpc", "s_get_pc", "s_call")
_MOVE: Final = re.compile(r"[sv]_movk?_[bi](?:32|64)")
_SUM: Final = re.compile(r"[sv]_(add|sub)[bck]?(?:_co|_nc)?(?:_ci)?_[iu](?:32|64)")
_ARITHMETIC: Final = re.compile(r"s_(mov|add|sub|abs)k?(?:_co)?_[biu]32")
_MEMORY: Final = re.compile(r"(?:s|global|flat)_(?:load|store|atomic)")
_NO_RESULT: Final = re.compile(r"s_(?:cmp|bitcmp|set_?pc|add_pc|cbranch|rfe)|\w+_store")
_CARRIES: Final = re.compile(r"v_(?:\w+_co_|mad_[iu]64|div_scale)")
_REGISTERS: Final = re.compile(r"(s|v|ttmp)(?:(\d+)|\[(\d+):(\d+)\])|vcc(_lo|_hi)?")
_NUMBER: Final = re.compile(r"(?:lit(?:64)?\(|offset:)?(-?(?:0x[0-9a-f]+|\d+))\)?")
#: Groups 1 and 3 match where a negative number sets SCC.
_SIGN_TEST: Final = re.compile(
    r"s_(?:cmpk?_(?:(l[te])|g[te])_i32 (\S+), 0(?:x0)?|bitcmp(?:(1)|0)_b32 (\S+), 31)"
)
#: How many steps back a constant in a register is looked for.
_LOOK_BACK: Final = 256
#: How many steps may go into one distance.
_MOST_STEPS: Final = 8


class _Half(NamedTuple):
    """One register of an address in this section."""

    offset: int
    is_high: bool


class Destinations:
    """Of one section of code."""

    def __init__(self, contents: Contents, number: int) -> None:
        self._contents, self._number = contents, number
        self._steps = contents.steps[number]
        #: By the index of a step: where it jumps, and the addresses that it uses.
        self.places: defaultdict[int, set[Spot]] = defaultdict(set)
        #: The steps whose numbers went into those places, and are judged by them.
        self.counted: set[int] = set()
        self._targets: dict[int, int] = {}
        #: By the index of a step: a branch that leads to it from above.
        self._sources: dict[int, int] = {}

    def find(self) -> "Destinations":
        for index, step in enumerate(self._steps):
            if BRANCH.match(step.text) or step.text.startswith("s_add_pc"):
                self._branch(index)
        for index, step in enumerate(self._steps):
            if step.text.startswith(_READS_PC):
                self._follow(index)
        return self

    def _note(self, index: int, base: Base, offset: int) -> Spot:
        place = self._contents.place(base, offset)
        self.places[index].add(place)
        return place

    def _branch(self, index: int) -> None:
        step = self._steps[index]
        end = step.offset + len(step.data)
        if patched := self._contents.patch_in(self._number, step):
            at, patch = patched
            place = self._note(index, patch.base, patch.offset + (end - at if patch.kind in _LOW else 0))
        elif step.text.startswith("s_add_pc"):
            place = self._note(index, self._number, end + self._constant(index, step.text.split()[1])[0])
        else:
            place = self._note(
                index, self._number, end + 4 * int.from_bytes(step.data[:2], "little", signed=True)
            )
        self.counted.add(index)
        if place[0] == self._number and place[1] >= 0:
            self._targets[index] = place[1]
            if index < place[1]:
                self._sources[place[1]] = index

    def _follow(self, source: int) -> None:
        step = self._steps[source]
        pc, results = step.offset + len(step.data), _parts(step.text)[1]
        held = {name: _Half(pc, bool(n)) for n, name in enumerate(_registers(results[0]))}
        work, seen = [(self._targets.get(source, source + 1), held)], {source}
        while work:
            index, held = work.pop()
            if held and index < len(self._steps) and index not in seen:
                seen.add(index)
                held, text = self._after(index, held), self._steps[index].text
                is_taken = self._is_taken(index) if text.startswith("s_cbranch_scc") else None
                if index in self._targets and is_taken is not False:
                    work.append((self._targets[index], held))
                if not text.startswith(STOPS) and not is_taken:
                    work.append((index + 1, held))

    def _after(self, index: int, held: dict[str, _Half]) -> dict[str, _Half]:
        """Note what a step does with the addresses in registers. Returns those that are there afterwards."""
        name, results, sources = _parts(self._steps[index].text)
        written = _registers(results[0]) if results else []
        lost = {register for word in results for register in _registers(word)}
        after = {register: half for register, half in held.items() if register not in lost}
        carrier = next((word for word in sources if held.keys() & _registers(word)[:1]), None)
        if carrier is None:
            return after
        half, others = held[_registers(carrier)[0]], [word for word in sources if word != carrier]
        if _MOVE.match(name) or name == "s_sext_i32_i16":
            return after | {
                to: held[of] for to, of in zip(written, _registers(carrier), strict=False) if of in held
            }
        adds = _SUM.match(name)
        terms = [self._constant(index, word) for word in others] if adds or _MEMORY.match(name) else []
        offset = half.offset + sum(value for value, _ in terms) * (-1 if adds and adds[1] == "sub" else 1)
        patch = next((patch for _, patch in terms if patch), None)
        if patch and patch.kind in _HIGH and patch.base in self._contents.steps:
            # Old compilers wrote high halves that are a few bytes off, which is no place to keep.
            self._note(index, patch.base, 0)
        elif patch and patch.base != self._number:
            self._note(index, patch.base, offset)
        elif adds:
            after |= {register: _Half(offset, half.is_high or n > 0) for n, register in enumerate(written)}
        elif not half.is_high:
            self._note(index, self._number, offset)
        return after

    def _constant(self, index: int, operand: str) -> tuple[int, Patch | None]:
        """What an operand adds to an address, or 0; and the relocation that gives it, if one does."""
        step = self._steps[index]
        if number := _NUMBER.fullmatch(operand):
            self.counted.add(index)
            patched = self._contents.patch_in(self._number, step)
            if patched and patched[1].kind in _LOW + _HIGH:
                return patched[1].offset - patched[0], patched[1]
            value = int(number[1], 0)
            sign = 1 << (15 if step.text.startswith(("s_addk", "s_movk")) else 63 if value >> 32 > 0 else 31)
            return (value + sign) % (2 * sign) - sign, None
        earlier = self._writer(index, operand)
        if earlier >= 0:
            name, _, sources = _parts(self._steps[earlier].text)
            if _MOVE.match(name) and _NUMBER.fullmatch(sources[0]):
                return self._constant(earlier, sources[0])
        used: list[int] = []
        distance = self._computed(index, operand, used)
        self.counted.update(used if distance is not None else ())
        return distance or 0, None

    def _computed(self, index: int, operand: str, used: list[int]) -> int | None:
        """A number that a few sums and magnitudes of constants give. The steps are added to `used`."""
        if number := _NUMBER.fullmatch(operand):
            is_patched = self._contents.patch_in(self._number, self._steps[index])
            sign = 1 << (15 if self._steps[index].text.startswith(("s_addk", "s_movk")) else 31)
            return None if is_patched else (int(number[1], 0) + sign) % (2 * sign) - sign
        earlier = self._writer(index, operand)
        if earlier < 0 or len(used) == _MOST_STEPS:
            return None
        used.append(earlier)
        name, _, sources = _parts(self._steps[earlier].text)
        arithmetic = _ARITHMETIC.fullmatch(name)
        found = [self._computed(earlier, word, used) for word in sources] if arithmetic else []
        values = [value for value in found if value is not None]
        if arithmetic is None or len(values) < len(sources):
            return None
        kind = arithmetic[1]
        return abs(values[0]) if kind == "abs" else values[0] - values[1] if kind == "sub" else sum(values)

    def _above(self, index: int) -> Iterator[int]:
        """The steps on a way to this one, the nearest first."""
        for _ in range(_LOOK_BACK):
            if index == 0:
                return
            is_cut_off = self._steps[index - 1].text.startswith(STOPS)
            index = self._sources.get(index, index - 1) if is_cut_off else index - 1
            yield index

    def _writer(self, index: int, operand: str) -> int:
        """The step that gave a register its value, or -1."""
        for wanted in _registers(operand)[:1]:
            for earlier in self._above(index):
                if any(wanted in _registers(word) for word in _parts(self._steps[earlier].text)[1]):
                    return earlier
        return -1

    def _is_taken(self, branch: int) -> bool | None:
        """None unless the branch follows a test of the sign of a known number."""
        for index in range(branch - 1, max(branch - _LOOK_BACK, -1), -1):
            text = self._steps[index].text
            if test := _SIGN_TEST.fullmatch(text):
                value = self._computed(index, test[2] or test[4], [])
                if not value:
                    break
                is_set = (value < 0) == bool(test[1] or test[3])
                return is_set == self._steps[branch].text.startswith("s_cbranch_scc1")
            if text.startswith("s_") and not text.startswith("s_mov"):
                break
        return None


def _parts(text: str) -> tuple[str, list[str], list[str]]:
    """The mnemonic, the results, and the sources with the modifiers."""
    name, *words = text.replace(",", " ").split()
    count = 0 if _NO_RESULT.match(name) else 2 if _CARRIES.match(name) else 1
    return name, words[:count], words if name.startswith("s_addk") else words[count:]


def _registers(operand: str) -> list[str]:
    match = _REGISTERS.fullmatch(operand)
    if match is None:
        return []
    file, only, first, last, half = match.groups()
    if file is None:
        return [operand] if half else ["vcc_lo", "vcc_hi"]
    return [f"{file}{number}" for number in range(int(only or first), int(only or last) + 1)]
