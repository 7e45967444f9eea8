"""The searches for rules that are about more than one producer at a distance.

Those that cross blocks carry a small state, and enter a block once with each value of it. The state
holds only counts that the rule bounds, and subsets of the consumer's operands, so they end.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.hazards.prefilter import Candidate
from gcnasm_wait.hazards.rule import BY_DISTANCE, PARTIAL_FORWARDING, SOFT_CLAUSE
from gcnasm_wait.hazards.scan import Scan
from gcnasm_wait.hazards.search import AssumedCures, Found, by_distance

#: How many earlier members of a replay group LLVM looks at; and the most that can be in flight.
_GROUP_SEEN_BY_LLVM: Final = 5
_LONGEST_GROUP: Final = 63

# VALU instructions that may lie after the second write of a partial forwarding, and between the two.
_AFTER_SECOND_WRITE: Final = 4
_BETWEEN_WRITES: Final = 2


def search(scan: Scan, candidate: Candidate, assumed: AssumedCures) -> Found | None:
    kind = candidate.entry.rule.search
    if kind == BY_DISTANCE:
        return by_distance(scan, candidate.entry, candidate.block, candidate.position, assumed)
    if kind == SOFT_CLAUSE:
        return _soft_clause(scan, candidate, assumed)
    if kind == PARTIAL_FORWARDING:
        return _partial_forwarding(scan, candidate, assumed)
    return _direct_load(scan, candidate, assumed)


def _soft_clause(scan: Scan, candidate: Candidate, assumed: AssumedCures) -> Found | None:
    """A replay must find every source as it was, and must not see a store of its own group.

    Any branch breaks a group, so its members are neighbours in the text.
    """
    code, profiles, entry = scan.code, scan.profiles, candidate.entry
    left = _LONGEST_GROUP if scan.book.strict else _GROUP_SEEN_BY_LLVM
    written = read = 0
    producer = -1
    at = candidate.position
    while at >= 0 and left >= 0:
        instruction = code[at]
        if profiles[at].starts & entry.bit:
            left -= 1
            read |= instruction.must_be_ready
            if instruction.loads != 0:
                written |= instruction.loads
                # LLVM takes the half that is kept for a source, though a replay leaves it alone.
                if scan.book.strict and instruction.traits & (op.LOW_HALF | op.HIGH_HALF):
                    read |= instruction.loads
                if producer < 0 and at != candidate.position:
                    producer = at
            if at != candidate.position and at in assumed.nops:
                break
        elif profiles[at].wait_states:
            break
        at -= 1
    if producer < 0:
        return None
    if "store" in profiles[candidate.position].tags:
        return Found(entry, producer, 0, 0, 1)
    clobbered = written & read
    return Found(entry, producer, clobbered, 0, 1) if clobbered != 0 else None


def _partial_forwarding(scan: Scan, candidate: Candidate, assumed: AssumedCures) -> Found | None:
    """In wave64, two sources written on either side of a scalar write of exec are forwarded wrongly."""
    code, profiles, bit = scan.code, scan.profiles, candidate.entry.bit
    consumer = code[candidate.position]
    sources = {field & r.VECTORS for field in consumer.operand_registers[consumer.first_source :]} - {0}
    if len(sources) < 2:
        return None
    # The sources whose last writes are still to come; VALUs passed; how many had been at the second
    # write, or -1; and whether the write of exec has been passed.
    walk = Walk([candidate.block], candidate.position, (frozenset(sources), 0, -1, False), depth_first=True)
    while walk.advance():
        unwritten, valus, second, switched = walk.state
        for at in walk.positions():
            instruction, profile = code[at], profiles[at]
            if profile.ends & bit:
                break
            if profile.valus:
                written = [source for source in unwritten if source & instruction.writes]
                if written and switched:
                    return Found(candidate.entry, at, written[0], 0, 1)
                if written:
                    unwritten = unwritten.difference(written)
                    second = valus if second < 0 else second
                valus += 1
                if valus > (_AFTER_SECOND_WRITE if second < 0 else second + 1 + _BETWEEN_WRITES):
                    break
            elif second >= 0 and instruction.writes & r.EXEC:
                switched = True
            if assumed.ends.get(at, 0) & bit:
                break
        else:
            walk.go_on((unwritten, valus, second, switched))
    return None


def _direct_load(scan: Scan, candidate: Candidate, assumed: AssumedCures) -> Found | None:
    """The load's own field says how many VALU results may be outstanding when it writes.

    `distance` is the most that may, and `needed` what the field allows. A transcendental finishes
    out of order, so that with one among them only zero proves anything.
    """
    code, profiles, entry = scan.code, scan.profiles, candidate.entry
    load = code[candidate.position]
    written = load.operands.number(entry.rule.cure.text.split()[0])
    allowed = entry.rule.reach if written is None else written
    worst: Found | None = None
    walk = Walk([candidate.block], candidate.position, (0, False), depth_first=True)
    while walk.advance():
        valus, disordered = walk.state
        for at in walk.positions():
            profile = profiles[at]
            if profile.valus:
                disordered = disordered or "trans" in profile.tags
                if code[at].must_be_ready & load.loads:
                    safe = 0 if disordered else valus
                    if safe < (allowed if worst is None else worst.distance):
                        worst = Found(entry, at, load.loads, safe, allowed)
                    break
                valus += 1
            if valus >= entry.rule.reach or (profile.ends | assumed.ends.get(at, 0)) & entry.bit:
                break
        else:
            walk.go_on((valus, disordered))
    return worst
