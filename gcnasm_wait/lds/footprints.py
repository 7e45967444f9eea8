"""The bytes that each wave touches in one access. A set of bytes is an integer with a bit for each."""

import struct
from collections.abc import Sequence
from math import prod
from typing import Final, NamedTuple

from gcnasm_wait.lds.bits import WORD, Bits
from gcnasm_wait.lds.forms import TENSOR_FIELDS, Form
from gcnasm_wait.lds.lanes import Lanes, Layout
from gcnasm_wait.lds.roles import Role, Unchecked

#: By wave of the workgroup: a set of bytes, and the address that its bit 0 stands for.
Pieces = tuple[tuple[int, int], ...]

#: More than any processor's LDS, and less than the addresses with which kernels switch lanes off.
_LARGEST_LAYOUT: Final = 1 << 19


class Addresses(NamedTuple):
    """Those of every lane of some waves, without the instruction's offset."""

    layout: Layout
    bits: int
    #: For each of the waves, its active lanes.
    active: tuple[int, ...]


class Access:
    """One instruction with one footprint. Equal ones are one object, however often they run."""

    __slots__ = (
        "_offset",
        "_pieces",
        "_within",
        "addresses",
        "everywhere",
        "has_known_lanes",
        "is_sure",
        "number",
        "position",
        "role",
    )

    def __init__(
        self, number: int, position: int, role: Role, base: "_Base", offset: int, within: int
    ) -> None:
        #: Counts the accesses of one exploration.
        self.number = number
        self.position = position
        self.role = role
        #: Whether it touches just these bytes. With an unknown address or exec it may touch fewer.
        self.is_sure, self.has_known_lanes = base.is_sure, base.has_known_lanes
        #: None for a tensor copy. They mean nothing unless it is sure.
        self.addresses = base.addresses
        self._pieces, self._offset, self._within = base.pieces, offset, within
        #: The bytes of all waves together.
        self.everywhere = _moved(base.everywhere, base.lowest + offset) & within

    def bytes_of(self, wave: int) -> int:
        pattern, start = self._pieces[wave]
        return _moved(pattern, start + self._offset) & self._within if pattern else 0


class _Base:
    """What accesses that differ only in their offset share."""

    __slots__ = ("addresses", "everywhere", "has_known_lanes", "is_sure", "lowest", "pieces")

    def __init__(self, pieces: Pieces, is_sure: bool, has_known_lanes: bool = True) -> None:
        self.pieces, self.is_sure, self.has_known_lanes = pieces, is_sure, has_known_lanes
        self.addresses: Addresses | None = None
        self.lowest = min([start for pattern, start in pieces if pattern], default=0)
        self.everywhere = 0
        for pattern, start in pieces:
            self.everywhere |= _moved(pattern, start - self.lowest)


class Footprints:
    """Makes accesses. Patterns are kept, since waves and buffers mostly repeat one at other addresses.

    Hardware drops an access beyond its `capacity`. But nothing checks a dynamic size before the launch, so
    such a layout may not fit. Its known addresses are judged as they stand, lest a proof rest on lost data.
    """

    def __init__(self, waves: int, capacity: int, is_dynamic: bool) -> None:
        self.waves = waves
        self.capacity = capacity
        #: Known addresses count up to here.
        self._extent = _LARGEST_LAYOUT if is_dynamic else capacity
        self._all = (1 << capacity) - 1
        self._all_known = (1 << self._extent) - 1
        self._accesses: dict[tuple[int, _Base, int], Access] = {}
        self._bases: dict[object, _Base] = {}
        self._patterns: dict[object, int] = {}
        self._last: tuple[Lanes | None, object, _Base | None] = (None, None, None)

    def by_lanes(
        self,
        position: int,
        form: Form,
        waves: Sequence[int],
        layout: Layout,
        address: Lanes,
        active: Sequence[Bits],
        limit: Bits,
    ) -> Access:
        first = form.offsets[0]
        gaps = tuple([offset - first for offset in form.offsets])
        # An address may be negative, or past the end, until its offset is added.
        reach = abs(first) + gaps[-1] + form.size | 0x1FFFF
        shape = (waves, tuple(active), form.size, gaps, reach, bool(limit[1]))
        base = (
            self._last[2]
            if address is self._last[0] and shape == self._last[1]
            else self._bases.get((address, shape))
        )
        if base is None:
            pieces, is_sure = [(0, 0)] * self.waves, not limit[1]
            columns = zip(
                waves, layout.by_wave(address.bits), layout.by_wave(address.unknown), active, strict=True
            )
            for wave, bits, unknown, (surely, perhaps) in columns:
                lanes = surely | perhaps
                span = _span(bits, unknown, lanes, self.capacity + reach, reach)
                is_sure = is_sure and span is None and not perhaps
                starts, start = span or self._starts(bits, lanes, reach)
                pattern = _widened(starts, form.size)
                pieces[wave] = pattern | pattern << gaps[-1], start
            base = self._bases[address, shape] = _Base(
                tuple(pieces), is_sure, not any(perhaps for _, perhaps in active)
            )
            base.addresses = Addresses(layout, address.bits, tuple([surely for surely, _ in active]))
        self._last = address, shape, base
        return self._access(position, form.role, base, first, limit[0] | limit[1])

    def by_tensor(
        self, position: int, role: Role, waves: Sequence[int], descriptors: Sequence[Sequence[Bits]]
    ) -> Access:
        """A descriptor is the LDS address and then `TENSOR_FIELDS`. An unknown count is taken not to be 0."""
        key = (waves, role, *map(tuple, descriptors))
        if key not in self._bases:
            pieces, is_sure = [(0, 0)] * self.waves, True
            for wave, (address, *values) in zip(waves, descriptors, strict=True):
                fields = dict(zip(TENSOR_FIELDS, values, strict=True))
                if fields["multicast"] != (0, 0) or fields["arrives"] != (0, 0):
                    raise Unchecked(
                        position, "this tensor copy may go to other workgroups, or report to a cell in LDS"
                    )
                pattern = self._tile(fields, role)
                if fields["count"] != (0, 0):
                    is_known = pattern is not None and not address[1]
                    pieces[wave] = (pattern or 0, address[0]) if is_known else (self._all, 0)
                    is_sure = is_sure and is_known
            self._bases[key] = _Base(
                tuple([(p, s) if s < self._extent else (0, 0) for p, s in pieces]), is_sure
            )
        return self._access(position, role, self._bases[key], 0, WORD)

    def _access(self, position: int, role: Role, base: _Base, offset: int, limit: int) -> Access:
        whole = self._all_known if base.is_sure else self._all
        end = min(limit, whole.bit_length())
        key = position, base, end
        if key not in self._accesses:
            within = whole if end == whole.bit_length() else (1 << end) - 1
            self._accesses[key] = Access(len(self._accesses), position, role, base, offset, within)
        return self._accesses[key]

    def _starts(self, data: bytes, lanes: int, reach: int) -> tuple[int, int]:
        """The addresses of some lanes of a wave."""
        addresses = _chosen(data, lanes)
        least = min(addresses, default=0)
        if max(addresses, default=0) >= self._extent + reach:
            wrapped = [(address + reach & WORD) - reach for address in addresses]
            addresses = [address for address in wrapped if address < self._extent + reach]
            least = min(addresses, default=0)
        key = tuple([address - least for address in addresses])
        if key not in self._patterns:
            self._patterns[key] = sum([1 << address for address in set(key)])
        return self._patterns[key], least

    def _tile(self, fields: dict[str, Bits], role: Role) -> int | None:
        """The bytes of a tensor copy from its address on, or None if a field that matters is unknown."""
        used: list[Bits] = []

        def get(name: str) -> int:
            used.append(fields[name])
            return fields[name][0]

        gathers, size = get("gather"), 1 << get("element")
        iterates = not gathers and get("iterates")
        sides = [get(f"tile{n}") for n in range(2 if gathers else 3 if iterates else 5)]
        while len(sides) > 1 + gathers and not sides[-1]:
            sides.pop()
        length = min(prod(sides) * size, self._extent)
        pattern = (1 << length) - 1
        if iterates:
            step = get("increment") * size
            for n in range(1, min(get("tile3") + 1, self._extent // step + 1) if step else 0):
                pattern |= (1 << length) - 1 << n * step
        if role is Role.WRITE and get("pads"):
            interval, amount = 8 << get("pad_interval"), 4 * (get("pad_amount") + 1)
            key = pattern, interval, amount
            if key not in self._patterns:
                data, run = pattern.to_bytes(pattern.bit_length() // 8 + 1, "little"), interval // 8
                rows = [int.from_bytes(data[at : at + run], "little") for at in range(0, len(data), run)]
                rows = rows[: self._extent // (interval + amount) + 1]
                self._patterns[key] = sum([row << n * (interval + amount) for n, row in enumerate(rows)])
            pattern = self._patterns[key]
        return None if any(unknown for _, unknown in used) else pattern


def runs(bytes_: int) -> list[range]:
    """A set of bytes as ranges of addresses."""
    edges = f"{bytes_ ^ bytes_ << 1:b}"[::-1]
    found, at = [], edges.find("1")
    while at >= 0:
        end = edges.find("1", at + 1)
        found.append(range(at, end))
        at = edges.find("1", end + 1)
    return found


def _chosen(data: bytes, lanes: int) -> Sequence[int]:
    words = struct.unpack(f"<{len(data) // 8}Q", data)
    return (
        words if lanes == (1 << len(words)) - 1 else [word for n, word in enumerate(words) if lanes >> n & 1]
    )


def _span(bits: bytes, unknown: bytes, lanes: int, end: int, reach: int) -> tuple[int, int] | None:
    """All addresses from the least to the greatest that some lanes can have, or None if each is known."""
    doubts = _chosen(unknown, lanes)
    if not any(doubts):
        return None
    known = _chosen(bits, lanes)
    least, most = min(known), max([a | b for a, b in zip(known, doubts, strict=True)])
    least = -reach if most > WORD - reach else min(least, end)
    return (2 << min(most, end) - least) - 1, least


def _widened(starts: int, size: int) -> int:
    done = 1
    while done < size:
        step = min(done, size - done)
        starts |= starts << step
        done += step
    return starts


def _moved(pattern: int, by: int) -> int:
    return pattern << by if by >= 0 else pattern >> -by
