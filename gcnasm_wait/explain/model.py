"""What an explanation holds. An `index` is that of a statement of the program, or -1 for none."""

from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

Role = Literal["producer", "consumer", "kept", "note"]
Status = Literal["missing", "over-strong", "exact", "idle"]

#: A wait has the first of these that any of its fields has.
STATUSES: Final[tuple[Status, ...]] = ("missing", "over-strong", "exact", "idle")


class Need(NamedTuple):
    """A consumer that would be unsafe without a wait."""

    at: int
    #: A word or a register's name, for an annotation.
    subject: str
    #: What the consumer does, or the message of a hazard.
    how: str
    #: The instruction that starts the hazard, or the access that it must follow, if there is one.
    producer: int = -1
    is_hazard: bool = False
    #: Whether it is an access to LDS that would race with `producer`, whose place `{}` stands for in `how`.
    is_lds: bool = False


class Reason(NamedTuple):
    """Why a wait should stay, though `check` passes without it. `text` leads up to instruction `at`."""

    subject: str
    text: str
    at: int = -1


class Stall(NamedTuple):
    """What a wait is estimated to cost. Cycles are for one execution."""

    #: In a loop, `first` is for the first trip and `cycles` for those long after.
    cycles: int
    first: int
    #: The part of either that is the wait's own issue.
    slot: int
    in_loop: bool
    #: 1 for the costliest wait of its function, and 0 for one that takes no time.
    rank: int
    #: Of its function's time, from 0 to 1.
    share: float
    #: What the advised counts would save, less what later waits would then stall more.
    saving: int
    #: The last to finish of the operations that it retires, and how many instructions ahead that is.
    producer: int
    distance: int

    @property
    def is_held(self) -> bool:
        """Whether it finds an operation unfinished. In a loop, this is said of the steady state."""
        return self.cycles > self.slot

    @property
    def is_held_only_at_first(self) -> bool:
        return not self.is_held and self.first > self.slot


class Measured(NamedTuple):
    """What a thread trace has for an instruction. Cycles are sums over its hits."""

    hits: int
    stall: int
    #: The stall, the time of issue, and the idle time ahead of it.
    cycles: int
    #: The stall's share of the kernel's time, from 0 to 1.
    share: float
    #: The wait as the trace has it, if its counts were others then.
    traced_as: str

    @property
    def each(self) -> int:
        return round(self.stall / max(self.hits, 1))


class LoopMeasured(NamedTuple):
    """Sums over all trips, inner loops included. `stall` is that of waits."""

    trips: int
    cycles: int
    stall: int


class LoopCost(NamedTuple):
    """An estimate of one trip: its cycles, and those of them in waits and in MFMA or WMMA."""

    #: The position of its header's first instruction, and that one's statement.
    header: int
    at: int
    cycles: int
    stall: int
    matrix: int
    #: The stall over a whole run of the function.
    weight: int
    measured: LoopMeasured | None


@dataclass(slots=True)
class Field:
    """One count of a wait. None for a count stands for not waiting."""

    name: str
    written: int | None
    #: The weakest count at which `check` finds nothing new, with all other waits as they are.
    weakest: int | None = None
    #: The weakest that also respects `kept`.
    advised: int | None = None
    #: How a count is written, given the name and the count.
    form: str = "{}({})"
    #: Whether it has any effect on any path.
    acts: bool = False
    #: False for an ALU wait's field and for a nop, which only hazards need.
    is_counter: bool = False
    #: Whether a missing count belongs after the instruction, as it does ahead of a loop.
    is_after: bool = False
    retires: list[int] = field(default_factory=list)
    #: Words for what it retires beyond those.
    unlisted: str = ""
    #: The first sets `weakest`.
    needs: list[Need] = field(default_factory=list)
    kept: list[Reason] = field(default_factory=list)
    #: A later wait that would retire the same operations.
    cover: int = -1
    #: If the first consumer needs less than a later one: its statement, and the count that it needs.
    split: tuple[int, int] | None = None
    #: Whether it is proved that no order of LDS accesses needs it.
    is_spare_for_lds: bool = False

    @property
    def status(self) -> Status:
        if self.is_counter and self.weakest is not None:
            if self.written is None or self.weakest < self.written:
                return "missing"
        if not self.acts:
            return "idle"
        return "exact" if self.advised == self.written else "over-strong"

    def spell(self, count: int | str) -> str:
        return self.form.format(self.name, count)


class Cure(NamedTuple):
    """What `fix` would write `BEFORE`, `AT` or `AFTER` a statement."""

    at: int
    side: int
    code: list[str]


@dataclass(slots=True)
class Wait:
    """An instruction that waits, or one that lacks a wait ahead of it."""

    at: int
    #: False for the second kind.
    is_written: bool
    fields: list[Field] = field(default_factory=list)
    #: Why the instruction as a whole should stay.
    kept: list[Reason] = field(default_factory=list)
    #: Hazards that are not cured, each with its cure.
    uncured: list[tuple[Need, str]] = field(default_factory=list)
    #: The edits that a missing wait asks for.
    cures: list[Cure] = field(default_factory=list)
    #: None unless it waits on a counter.
    stall: Stall | None = None
    measured: Measured | None = None

    @property
    def status(self) -> Status:
        found = {each.status for each in self.fields}
        return "missing" if self.uncured else next((each for each in STATUSES if each in found), "idle")


class Operation(NamedTuple):
    """A memory operation that may be in flight. `age` is the largest count that retires it on every path."""

    at: int
    age: int


class Flight(NamedTuple):
    """What may be in flight on one counter, youngest first."""

    counter: str
    operations: list[Operation]
    unlisted: str


class Remark(NamedTuple):
    """`text` is said of statement `at`, or of the wait if that is -1."""

    role: Role
    at: int
    text: str


class Paragraph(NamedTuple):
    heading: str
    remarks: list[Remark]
