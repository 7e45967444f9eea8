"""Bank conflicts, from the address of each lane in each run that the prover has explored."""

from collections import Counter
from typing import NamedTuple

from gcnasm_wait.encodings.banks import Banking, bankings
from gcnasm_wait.lds.footprints import Addresses
from gcnasm_wait.lds.forms import Form
from gcnasm_wait.lds.graph import Graph


class Conflict(NamedTuple):
    """Of one instruction, over all waves and trips. Its *ways* are the most dwords asked of one bank."""

    least: int
    most: int
    #: In the worst case: lanes that are served together and want different dwords of one bank.
    lanes: tuple[int, ...]
    bank: int
    #: The alignment in bytes that some address lacks, or 0. No rule is known then, so the ways mean nothing.
    lacks_alignment: int = 0
    #: Whether it also runs with addresses or lanes that are not known.
    is_partial: bool = False


def bank_conflicts(graph: Graph) -> dict[int, Conflict]:
    """By position, for each access that has a known rule and known addresses."""
    survey = graph.runner.slice.survey
    function = survey.function
    rules = bankings(function.decoder.target, graph.runner.launch.layout.wave_size)
    seen: dict[int, list[Addresses | None]] = {}
    for access in dict.fromkeys(each for stretch in graph.runner.stretches for each in stretch.accesses):
        if function.code[access.position].opcode.name in rules:
            seen.setdefault(access.position, []).append(access.addresses if access.is_sure else None)
    found: dict[int, Conflict] = {}
    known: dict[object, list[Conflict]] = {}
    for position, runs in seen.items():
        form, name = survey.forms[position], function.code[position].opcode.name
        cases: list[Conflict] = []
        for addresses in filter(None, runs):
            # An offset moves all lanes alike, so it changes only the bank's number and the alignment.
            key = addresses, name, tuple([offset % (4 * rules[name].banks) for offset in form.offsets])
            if key not in known:
                known[key] = _of_waves(addresses, form, rules[name])
            cases += known[key]
        if cases:
            worst = max(cases, key=lambda each: (each.lacks_alignment, each.most))
            found[position] = worst._replace(
                least=min([each.most for each in cases]), is_partial=None in runs
            )
    return found


def _of_waves(addresses: Addresses, form: Form, rule: Banking) -> list[Conflict]:
    layout, words = addresses.layout, addresses.layout.unpack(addresses.bits)
    found = []
    for start, active in zip(range(0, layout.count, layout.wave_size), addresses.active, strict=True):
        for offset in form.offsets if active else ():
            own = {n: words[start + n] + offset for n in range(layout.wave_size) if active >> n & 1}
            found.append(_of_wave(own, form.size, rule))
    return found


def _of_wave(addresses: dict[int, int], size: int, rule: Banking) -> Conflict:
    """Lanes with one address are served at once. Aligned accesses share either all their banks or none."""
    alignment = 1 << (size - 1).bit_length()
    if any(address % alignment for address in addresses.values()):
        return Conflict(1, 1, (), 0, alignment)
    worst = Conflict(1, 1, (), 0)
    for group in rule.groups:
        lanes = {addresses[lane] // 4: lane for lane in reversed(group) if lane in addresses}
        for bank, ways in Counter([dword % rule.banks for dword in lanes]).most_common(1):
            if ways > worst.most:
                rivals = sorted([lane for dword, lane in lanes.items() if dword % rule.banks == bank])
                worst = Conflict(ways, ways, tuple(rivals), bank)
    return worst
