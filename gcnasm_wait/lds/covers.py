"""The bytes of many accesses together, so that one access is compared with a whole phase at once."""

from collections.abc import Iterable, Sequence
from typing import Final

from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.roles import Role

#: By role, those with which it conflicts. Two writes with no barrier between them are taken to hold the
#: same value, since layouts repeat data on purpose. With one between them, the author meant an order.
WITHIN_A_PHASE: Final = ((Role.WRITE, Role.ATOMIC), (Role.READ, Role.ATOMIC), (Role.READ, Role.WRITE))
ACROSS_A_BARRIER: Final = (WITHIN_A_PHASE[Role.READ], tuple(Role), WITHIN_A_PHASE[Role.ATOMIC])


class Cover:
    """A set of accesses. Bytes are worked out on request, and by wave only where those of all waves meet."""

    __slots__ = ("_by_wave", "_clashing", "_everywhere", "_others", "by_role", "waves")

    def __init__(self, accesses: Iterable[Access], waves: int) -> None:
        self.waves = waves
        self.by_role: tuple[list[Access], ...] = ([], [], [])
        for access in accesses:
            self.by_role[access.role].append(access)
        self._clashing: dict[Access, bool] = {}
        self._everywhere: dict[Role, int] = {}
        self._by_wave: dict[Role, list[int]] = {}
        self._others: dict[Role, list[int]] = {}

    def everywhere(self, role: Role) -> int:
        if role not in self._everywhere:
            union = 0
            for access in self.by_role[role]:
                union |= access.everywhere
            self._everywhere[role] = union
        return self._everywhere[role]

    def by_wave(self, role: Role) -> list[int]:
        if role not in self._by_wave:
            unions = [0] * self.waves
            for access in self.by_role[role]:
                for wave in range(self.waves):
                    unions[wave] |= access.bytes_of(wave)
            self._by_wave[role] = unions
        return self._by_wave[role]

    def of_others(self, role: Role) -> list[int]:
        """For each wave, the bytes that some other wave touches."""
        if role not in self._others:
            once = twice = 0
            for own in self.by_wave(role):
                once, twice = once | own, twice | once & own
            self._others[role] = [once ^ own | twice for own in self.by_wave(role)]
        return self._others[role]

    def clashes_with(self, access: Access) -> bool:
        if access not in self._clashing:
            self._clashing[access] = self.meets(access, range(self.waves), WITHIN_A_PHASE[access.role])
        return self._clashing[access]

    def meets(self, access: Access, waves: Sequence[int], roles: Iterable[Role]) -> bool:
        """Whether the access, in one of some waves, touches what another wave does here in some role."""
        for role in roles:
            if access.everywhere & self.everywhere(role):
                others = self.of_others(role)
                if any(access.bytes_of(wave) & others[wave] for wave in waves):
                    return True
        return False


def overlap(first: Access, second: Access, waves: Sequence[int], count: int) -> tuple[int, int, int] | None:
    """One of `waves` in the first access, another of all `count` in the second, and their common bytes."""
    if first.everywhere & second.everywhere:
        for wave in waves:
            if mine := first.bytes_of(wave) & second.everywhere:
                for other in range(count):
                    if other != wave and (shared := mine & second.bytes_of(other)):
                        return wave, other, shared
    return None
