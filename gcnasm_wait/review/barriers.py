"""What is said of a barrier without knowing addresses: `unchecked-lds-access` and `store-at-barrier`."""

from typing import TYPE_CHECKING, Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.findings import Fault, help_for
from gcnasm_wait.ir.function import BEFORE, Edit, Function, Place
from gcnasm_wait.options import Options
from gcnasm_wait.results import Note, Severity
from gcnasm_wait.review.selection import is_silenced, is_wanted
from gcnasm_wait.waits.unretired import Unretired, lds_writes_at_barriers, stores_at_barriers

if TYPE_CHECKING:
    from gcnasm_wait.lds.verdict import Verdict

UNCHECKED: Final = "unchecked-lds-access"
STORE: Final = "store-at-barrier"

_WRITE_IN_FLIGHT: Final = (
    "an LDS write may be in flight at this barrier, and the text does not show that the reads after it "
    "are of other bytes"
)
_STORE_IN_FLIGHT: Final = "a store or atomic to memory may be in flight at this barrier"


def unchecked_accesses(function: Function, options: Options, verdict: "Verdict | None") -> list[Fault]:
    """One warning for each line, however often it is expanded."""
    if not is_wanted(options, UNCHECKED) or (verdict is not None and verdict.status != "unchecked"):
        return []
    found = lds_writes_at_barriers(function)
    if found and verdict is not None and verdict.graph is not None and verdict.graph.trips is None:
        suspects = {verdict.function.index(at) for at in verdict.graph.missing(verdict.function)}
        found = [each for each in found if function.index(each.barrier) in suspects]
    faults: dict[object, Fault] = {}
    for each in found:
        statement = function.statement(each.barrier)
        fault = _fault(function, each, UNCHECKED, _WRITE_IN_FLIGHT, "warning")
        faults.setdefault(
            (statement.frame.source, statement.line, is_silenced(statement, UNCHECKED, None)), fault
        )
    return list(faults.values())


def wanted_stores(function: Function, options: Options) -> list[Unretired]:
    """Those that are selected, and that no comment switches off."""
    if not function.traits & op.ORDERS or not is_wanted(options, STORE):
        return []
    spared = {
        at
        for at, each in enumerate(function.code)
        if each.traits & op.ORDERS and is_silenced(function.statement(at), STORE, None)
    }
    return stores_at_barriers(function, spared)


def store_faults(function: Function, options: Options) -> list[Fault]:
    return [
        _fault(function, each, STORE, _STORE_IN_FLIGHT, "error")._replace(
            need=function.decoder.counters.describe(each.counts),
            places=(Place(function.places[each.barrier]),),
            counters=tuple(each.counts),
        )
        for each in wanted_stores(function, options)
    ]


def _fault(function: Function, found: Unretired, code: str, message: str, severity: Severity) -> Fault:
    cure = help_for(function, [Edit(found.barrier, BEFORE, function.decoder.make_waits(found.counts))])
    at, notes = function.index(found.barrier), _issued(function, found)
    return Fault(at, function.name, code, message, notes, severity=severity, help=cure)


def _issued(function: Function, found: Unretired) -> tuple[Note, ...]:
    here = function.statement(found.barrier)
    if found.write < 0:
        return (here.note("a caller or a called function may have issued it"),)
    write = function.statement(found.write)
    return (write.note("issued here"), *(write.call_chain() if write.frame is not here.frame else ()))
