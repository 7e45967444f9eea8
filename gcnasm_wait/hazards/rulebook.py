"""The rules of one target, and what each instruction has to do with them, as bit sets.

All pattern matching happens here, once for each distinct set of tags. Searches see only integers.
"""

from functools import cache
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.immediates import Depctr
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.hazards import names, tags
from gcnasm_wait.hazards.rule import FOREVER, V_NOPS, WAIT_STATES, Rule
from gcnasm_wait.hazards.tags import Pattern
from gcnasm_wait.ir import shapes
from gcnasm_wait.ir.instruction import Instruction

# The clocks that the filter keeps. Under any other, it never lets a producer expire.
STATES: Final = 0
VALUS: Final = 1
STOPPED: Final = 2

#: Most rules share their patterns with others.
_pattern: Final = cache(Pattern)


class Entry:
    """A rule that is in force, with its bit in a profile's sets."""

    def __init__(self, rule: Rule, number: int) -> None:
        self.rule = rule
        self.bit = 1 << number
        self.first = _pattern(rule.first.who)
        self.then = _pattern(rule.then.who)
        self.clock = _pattern(rule.clock)
        self.ended_by = _pattern(rule.ended_by)
        self.marked_by = _pattern(rule.via or rule.ended_by_two)


class ProducerGroup:
    """Counted rules that have the same producers, so that the filter can follow them as one."""

    def __init__(self, rule: Rule, number: int) -> None:
        self.number = number
        self.bit = 1 << number
        self.role = rule.first.role
        self.on = rule.on
        self.names_registers = rule.first.role.names_registers and rule.then.role.names_registers
        self.clock = {WAIT_STATES: STATES, "valu": VALUS}.get(rule.clock, STOPPED)
        self.entries: list[Entry] = []
        self.reach = 0


class Profile:
    """What all instructions with the same tags and shape share."""

    def __init__(self, words: frozenset[str], shape: str, book: "Rulebook") -> None:
        self.tags = words
        self.shape = shape
        self.wait_states = int("any" in words)
        self.valus = int("valu" in words)
        self.is_nop = "s_nop" in words
        #: Sets of rules: of which it is a producer, a consumer, an end, a clock tick, a `via` or the like.
        self.starts = self.meets = self.ends = self.ticks = self.marks = 0
        for entry in book.entries:
            if entry.first.matches(words) and (entry.rule.reach == FOREVER or entry.rule.count_after(shape)):
                self.starts |= entry.bit
            self.meets |= entry.bit if entry.then.matches(words) else 0
            self.ends |= entry.bit if entry.ended_by.matches(words) else 0
            self.ticks |= entry.bit if entry.clock.matches(words) else 0
            self.marks |= entry.bit if entry.marked_by.matches(words) else 0
        #: Sets of groups, and the same as lists.
        self.produces = self.consumes = 0
        #: The largest count that any rule asks after it.
        self.reach = 0
        #: With each group: for how long it produces, or under which rules it consumes.
        self.outputs: list[tuple[ProducerGroup, int]] = []
        self.inputs: list[tuple[ProducerGroup, list[Entry]]] = []
        for group in book.groups:
            counts = [entry.rule.count_after(shape) for entry in group.entries if self.starts & entry.bit]
            if counts:
                self.produces |= group.bit
                self.outputs.append((group, max(counts)))
                self.reach = max(self.reach, *counts)
            met = [entry for entry in group.entries if self.meets & entry.bit]
            if met:
                self.consumes |= group.bit
                self.inputs.append((group, met))


class Rulebook:
    def __init__(self, target: Target, wave64: bool, strict: bool, chosen: int) -> None:
        self.target = target
        self.strict = strict
        #: The hazards of gfx10 and later that the target has. Some of them are no row of a table.
        self.rdna_features = frozenset([feature for feature in Rdna if target.has(feature)])
        self.ignored = names.named_by(chosen, names.IGNORED)
        self.selected = names.named_by(chosen, names.SELECTED)
        self.longest_nop = target.family.longest_nop
        self._depctr = Depctr(target)
        present = {"": True, "wave64": wave64, "xnack": target.replays}
        rules = [rule for rule in names.RULES.of(target) if present[rule.needs]]
        # Selecting a rule that is on anyway does not bring in its stricter form.
        added = self.selected - {rule.name for rule in rules if not rule.strict}
        rules = [rule for rule in rules if strict or not rule.strict or rule.name in added]
        rules = [rule for rule in rules if rule.name not in self.ignored]
        self.entries = [Entry(rule, number) for number, rule in enumerate(rules)]
        self.until_cleared = [entry for entry in self.entries if entry.rule.reach == FOREVER]

        groups: dict[tuple[object, ...], ProducerGroup] = {}
        #: The groups of the rules that are cured by nops, and of the other counted ones.
        self.padded = self.unpadded = 0
        for entry in self.entries:
            rule = entry.rule
            if rule.reach != FOREVER:
                padded = rule.cure.kind <= V_NOPS
                key = (rule.first.who, rule.first.role, rule.then.role.names_registers, rule.on, rule.clock)
                group = groups.setdefault((*key, padded), ProducerGroup(rule, len(groups)))
                group.entries.append(entry)
                group.reach = max(group.reach, rule.reach)
                self.padded |= group.bit if padded else 0
                self.unpadded |= 0 if padded else group.bit
        self.groups = list(groups.values())

        words = {"s_nop"}
        for entry in self.entries:
            for pattern in (entry.first, entry.then, entry.clock, entry.ended_by, entry.marked_by):
                words |= pattern.words
        self._prefixes = [word for word in words if tags.is_mnemonic(word)]
        #: By mnemonic, for instructions without `tags.VARYING_TRAITS`. Filled by `profile`.
        self.usual: dict[str, Profile] = {}
        self.waits: dict[Instruction, Profile] = {}
        self._tags: dict[str, frozenset[str]] = {}
        self._variants: dict[tuple[str, ...], Profile] = {}
        self._profiles: dict[tuple[frozenset[str], str], Profile] = {}

    def profile(self, instruction: Instruction) -> Profile:
        opcode = instruction.opcode
        name = opcode.name
        words = self._tags.get(name)
        if words is None:
            words = frozenset(tags.of_opcode(opcode) | {p for p in self._prefixes if name.startswith(p)})
            self._tags[name] = words
        shape = ""
        if "mfma" in words:
            shape = shapes.of_mfma(instruction, self.target)
        elif "wmma" in words:
            shape = shapes.of_wmma(instruction)
        further = tags.of_operands(instruction, self._depctr)
        key = (name, shape, *further)
        profile = self._variants.get(key)
        if profile is None:
            if shape.startswith("xdl") or (shape and "wmma" in words):
                further.append("xdl")
            words = words.union(further)
            profile = self._profiles.get((words, shape)) or Profile(words, shape, self)
            self._variants[key] = self._profiles[words, shape] = profile
        varies = opcode.unit == op.LDS_DIRECT or shapes.depends_on_operands(name)
        if not varies and not instruction.traits & tags.VARYING_TRAITS:
            self.usual[name] = profile
        return profile


def foreign_rules(target: Target) -> frozenset[str]:
    """The rules of the tables that a processor has in no mode."""
    return frozenset({rule.name for rule in names.RULES} - {rule.name for rule in names.RULES.of(target)})


@cache
def rulebook(target: Target, wave64: bool, strict: bool, chosen: int = 0) -> Rulebook:
    """`chosen` is a `names.choice`."""
    return Rulebook(target, wave64, strict, chosen)
