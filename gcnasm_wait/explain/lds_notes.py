"""What is said of barriers and LDS accesses: what each barrier hands over, and bank conflicts."""

from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from gcnasm_wait.encodings.banks import bankings
from gcnasm_wait.explain.lds_waits import NOUNS
from gcnasm_wait.explain.model import Paragraph, Remark
from gcnasm_wait.ir.function import Function

if TYPE_CHECKING:
    from gcnasm_wait.lds.banks import Conflict
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.verdict import Verdict

_SPARE: Final = "no LDS hand-over needs this barrier"
_CAVEAT: Final = "that holds with all other barriers and all waits in place; it may still order other memory"
_MOST_LANES: Final = 4


class LdsNote(NamedTuple):
    kind: Literal["hand-over", "spare barrier", "conflict", "no conflict"]
    paragraph: Paragraph
    #: Among the expansions of a line, the highest speaks for all.
    rank: int = 0


def lds_notes(function: Function, verdict: "Verdict | None") -> dict[int, LdsNote]:
    """By statement."""
    if verdict is None or verdict.graph is None:
        return {}
    found = (
        {}
        if verdict.status == "unchecked"
        else _barriers(function, verdict.graph, verdict.status == "proved")
    )
    if bankings(function.decoder.target, 64 if function.decoder.wave64 else 32):
        from gcnasm_wait.lds.banks import bank_conflicts

        found |= {at: _banks(conflict) for at, conflict in bank_conflicts(verdict.graph).items()}
    return {function.index(position): found[position] for position in sorted(found)}


def _barriers(function: Function, graph: "Graph", is_proved: bool) -> dict[int, LdsNote]:
    from gcnasm_wait.lds.handovers import handovers, spare_barriers

    spare = spare_barriers(graph, function) if is_proved else set()
    found = {at: LdsNote("spare barrier", Paragraph(_SPARE, [Remark("note", -1, _CAVEAT)])) for at in spare}
    for position, pairs in handovers(graph).items():
        if pairs and position not in spare:
            remarks: list[Remark] = []
            for first, second, _ in pairs:
                remarks += [
                    Remark("producer", function.index(first), f"after this {NOUNS[graph.accesses[first]]}"),
                    Remark(
                        "consumer",
                        function.index(second),
                        f"before another wave's {NOUNS[graph.accesses[second]]} of the same bytes",
                    ),
                ]
            found[position] = LdsNote("hand-over", Paragraph("this barrier hands LDS over", remarks), 1)
    return found


def _banks(conflict: "Conflict") -> LdsNote:
    least, most, lanes, bank, alignment, is_partial = conflict
    where = ", where its addresses are known" if is_partial else ""
    if alignment:
        heading = (
            f"an LDS address is not aligned to {alignment} bytes, which may cost more than a bank conflict"
        )
        return LdsNote("conflict", Paragraph(heading, []), 1 << 8)
    if most == 1:
        return LdsNote("no conflict", Paragraph(f"no LDS bank conflict{where}", []))
    heading = f"{most}-way LDS bank conflict{' at worst' if least < most else ''}{where}"
    listed = ", ".join([*map(str, lanes[:_MOST_LANES]), *["..."] * (len(lanes) > _MOST_LANES)])
    why = f"lanes {listed} are served together, and touch different dwords of bank {bank}"
    return LdsNote("conflict", Paragraph(heading, [Remark("note", -1, why)]), most)
