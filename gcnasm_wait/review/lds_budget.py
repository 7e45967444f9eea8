"""`register-budget` for LDS: an access beyond the fixed size in a kernel's descriptor.

Out of range, a read gives 0 and a write is dropped. Source: section 3.6.1 of AMD's CDNA4 guide.

A launch may add dynamic LDS after the fixed part. So nothing is said if the fixed size is 0, as Triton's is,
or if an argument tells of more. A compiler need leave no such sign of `extern __shared__`, and it may read
ahead of a test, so in its output only a write that runs over the end counts.
"""

from typing import TYPE_CHECKING, Final

from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.review.budget import CODE

if TYPE_CHECKING:
    from gcnasm_wait.lds.verdict import Verdict

_DYNAMIC: Final = ("dynamic_shared_pointer", "hidden_dynamic_lds_size")


def beyond_fixed_size(verdict: "Verdict | None") -> list[Fault]:
    """Only a graph of all runs serves. One that was cut may hold trips that no caller asks for."""
    if verdict is None or verdict.graph is None or verdict.graph.trips is not None:
        return []
    from gcnasm_wait.lds.handovers import accesses_beyond

    function, kernel = verdict.function, verdict.function.kernel
    if kernel is None or not (size := kernel.fixed_lds_size) or size < 0:
        return []
    found = accesses_beyond(verdict.graph, size)
    if found and _may_be_compiled(function, kernel):
        found = [each for each in found if each.role and each.everywhere >> size - 1 & 3 == 3]
    if not found or any(each.kind in _DYNAMIC for each in kernel.metadata.arguments):
        return []
    first = min(found, key=lambda each: (each.position, -each.everywhere))
    furthest = max(found, key=lambda each: (each.everywhere.bit_length(), -each.position))
    statement, needed = function.statement(first.position), furthest.everywhere.bit_length()
    message = (
        f"LDS byte {first.everywhere.bit_length() - 1} lies beyond the {size} bytes "
        "that the kernel descriptor allocates"
    )
    notes = []
    if furthest.position != first.position:
        notes.append(function.statement(furthest.position).note(f"byte {needed - 1} lies furthest beyond"))
    advice = f"raise .amdhsa_group_segment_fixed_size to {needed}, unless every launch adds the rest"
    notes.append(statement.note(advice, "help"))
    at = function.index(first.position)
    return [Fault(at, function.name, CODE, message, tuple(notes), severity="warning")]


def _may_be_compiled(function: Function, kernel: Kernel) -> bool:
    """A code object does not tell. In a source, LLVM leaves this comment or names itself."""
    text = function.program.source.lines.text
    return (
        bool(kernel.setting("counts_are_granulated")) or "-- Begin function" in text or "\t.ident\t" in text
    )
