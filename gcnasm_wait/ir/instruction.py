"""A decoded instruction. It has no position, so equal lines share one, and it is never changed."""

import re
from typing import Final

from mypy_extensions import mypyc_attr, u8

from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.events import Event
from gcnasm_wait.encodings.opcodes import ALU_WAIT, DELAY, Opcode
from gcnasm_wait.ir.operand_registers import Operands
from gcnasm_wait.lexer import Source
from gcnasm_wait.source.symbols import Symbols

_PLAIN_OPERANDS: Final = Operands(Symbols([]), True)


@mypyc_attr(acyclic=True)
class Instruction:
    """Register sets are integers over the number line of `encodings.registers`."""

    __slots__ = (
        *(
            "waw_registers",
            "counts",
            "event",
            "_queue_entry",
            "_operand_registers",
            "first_source",
            "war_registers",
            "hidden_reads",
            "loads",
        ),
        *("opcode", "operand_text", "stages", "symbolic", "must_be_ready", "traits", "value", "writes"),
    )

    def __init__(self, opcode: Opcode, operands: str, fields: tuple[int, ...] = ()) -> None:
        self.opcode = opcode
        self.operand_text = operands
        self._operand_registers: tuple[int, ...] | None = fields
        self._queue_entry: tuple[int, ...] | None = None
        #: The opcode's traits, and those that the operands or the control flow add.
        self.traits = opcode.traits
        self.hidden_reads = 0
        #: What an ALU writes as the instruction runs.
        self.writes = 0
        #: What a memory operation writes when it finishes.
        self.loads = 0
        #: All that must not be pending when it is issued, `loads` aside. Pseudo-registers included.
        self.must_be_ready = 0
        #: `loads`, in every form in which an earlier load may have left them pending.
        self.waw_registers = 0
        #: Sources that must keep their values until the operation has left `event.hold_queue`.
        self.war_registers = 0
        self.event: Event | None = None
        #: What it waits for before it runs. None if it is no counter wait and has no wait field.
        self.counts: Counts | None = None
        #: The immediate of an `s_waitcnt`, nop, clause, delay, ALU wait, bank switch, barrier, message,
        #: trap or async wait. For `s_setreg*` and `s_getreg`: the hwreg, and any literal from bit 16 up.
        self.value = 0
        #: For an async mark or wait: a bit for each of `lexer.STAGES` that it names.
        self.stages = 0
        #: Whether its meaning depends on a symbol's value.
        self.symbolic = False
        #: The operands from this one on are read.
        self.first_source: u8 = 0

    def __repr__(self) -> str:
        return f"<{self.text}>"

    @property
    def text(self) -> str:
        return f"{self.opcode.name} {self.operand_text}".rstrip()

    def spelling(self, source: Source, line: int) -> str | None:
        """Text that means this instruction at a line of the source. None if there is no such text.

        A macro wins over a mnemonic, but only in its own case. Under `.altmacro` a parameter
        named `vmcnt` would be replaced in `vmcnt(0)`, but not in the number that says the same.
        """

        def is_replaced(word: str) -> bool:
            return any(first <= line <= last for first, last in source.bare_names.get(word, ()))

        usual, operands = self.opcode.name, self.operand_text
        names = (usual, *[usual[:count].upper() + usual[count:] for count in range(len(usual), 0, -1)])
        name = next((each for each in names if each not in source.macro_names and not is_replaced(each)), "")
        if source.bare_names and any(map(is_replaced, re.findall(r"[\w$.]+", operands))):
            if usual != "s_waitcnt" and not self.traits & (ALU_WAIT | DELAY):
                return None
            operands = f"{self.value:#x}"
        return f"{name} {operands}".rstrip() if name else None

    @property
    def operand_registers(self) -> tuple[int, ...]:
        """The registers of each operand but the modifiers, in order; 0 for a constant or `off`.

        A dual-issue pair has both results first, then the sources of each half.
        """
        fields = self._operand_registers
        if fields is None:
            fields = self._operand_registers = tuple(_PLAIN_OPERANDS.read(self.operand_text, 0))
        return fields

    @operand_registers.setter
    def operand_registers(self, fields: tuple[int, ...]) -> None:
        self._operand_registers = fields

    def queue_entry(self, event: Event) -> tuple[int, ...]:
        """What its event leaves in an empty queue of results."""
        alone = self._queue_entry
        if alone is None:
            alone = self._queue_entry = event.alone(self.loads)
        return alone

    def forget_registers(self) -> None:
        """To save memory, if the text alone gives them again."""
        self._operand_registers = None

    @property
    def reads(self) -> int:
        """The real registers that it reads, hidden ones included. `must_be_ready` is a cheaper first test."""
        registers = self.hidden_reads
        fields = self.operand_registers
        for index in range(int(self.first_source), len(fields)):
            registers |= fields[index]
        return registers

    def modifier(self, name: str) -> str | None:
        """The text after `name:`, the empty string for a bare `name`, or None if it is absent."""
        found = _modifier(name).search(self.operand_text) if name in self.operand_text else None
        return None if found is None else found.group(1) or ""

    def with_modifier(self, name: str, value: int) -> str:
        """The operands with `name:value` in place of the old value, or added."""
        text, count = _modifier(name).subn(f"{name}:{value}", self.operand_text)
        return text if count else f"{text} {name}:{value}"

    def copy(self) -> "Instruction":
        twin = Instruction(self.opcode, self.operand_text, self.operand_registers)
        twin.traits = self.traits
        twin.first_source = self.first_source
        twin.hidden_reads = self.hidden_reads
        twin.writes = self.writes
        twin.loads = self.loads
        twin.must_be_ready = self.must_be_ready
        twin.waw_registers = self.waw_registers
        twin.war_registers = self.war_registers
        twin.event = self.event
        twin.counts = self.counts
        twin.value = self.value
        twin.stages = self.stages
        twin.symbolic = self.symbolic
        return twin


def _modifier(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![\w.$]){name}(?![\w.$])(?:\s*:\s*(\[[^\]]*\]|[^\s,]+(?:\s*[-+*/%&|^<>]+\s*[^\s,]+)*))?"
    )
