"""A decoded instruction. It has no position, so equal lines share one, and it is never changed."""

import re
from typing import Final

from mypy_extensions import mypyc_attr, u8

from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.events import Event
from gcnasm_wait.encodings.opcodes import ALU_WAIT, DELAY, Opcode
from gcnasm_wait.ir.operand_registers import RegisterReader, modifier_pattern
from gcnasm_wait.ir.operands import Modifier, Operands, read
from gcnasm_wait.lexer import Source
from gcnasm_wait.source.symbols import Symbols, SymbolValues

_PLAIN_OPERANDS: Final = RegisterReader(Symbols([]), True)


@mypyc_attr(acyclic=True)
class _Unusual:
    """The fields that few instructions need. Apart, they make each of the others 32 bytes smaller."""

    __slots__ = ("hidden_reads", "stages", "symbol_values", "value", "war_registers")

    def __init__(
        self, hidden_reads: int, symbol_values: SymbolValues, war_registers: int, value: int, stages: int
    ) -> None:
        self.hidden_reads: Final = hidden_reads
        self.symbol_values: Final = symbol_values
        self.war_registers: Final = war_registers
        self.value: Final = value
        self.stages: Final = stages


@mypyc_attr(acyclic=True)
class Instruction:
    """Register sets are integers over the number line of `encodings.registers`."""

    __slots__ = (
        *("opcode", "operand_text", "_operand_registers", "traits", "first_source", "writes", "symbolic"),
        *("must_be_ready", "event", "loads", "waw_registers", "counts", "_unusual", "_queue_entry"),
    )

    def __init__(
        self,
        opcode: Opcode,
        operand_text: str,
        operand_registers: tuple[int, ...] | None = (),
        traits: int | None = None,
        first_source: u8 = 0,
        hidden_reads: int = 0,
        writes: int = 0,
        must_be_ready: int = 0,
        symbolic: bool = False,
        symbol_values: SymbolValues = (),
        event: Event | None = None,
        loads: int = 0,
        waw_registers: int = 0,
        war_registers: int = 0,
        counts: Counts | None = None,
        value: int = 0,
        stages: int = 0,
    ) -> None:
        self.opcode: Final = opcode
        self.operand_text: Final = operand_text
        #: None saves memory where the text alone gives them again.
        self._operand_registers = operand_registers
        #: The opcode's traits, and those that the operands or the control flow add.
        self.traits: Final[int] = opcode.traits if traits is None else traits
        #: What an ALU writes as the instruction runs.
        self.writes: Final = writes
        #: All that must not be pending when it is issued, `loads` aside. Pseudo-registers included.
        self.must_be_ready: Final = must_be_ready
        #: The operands from this one on are read. This and the next share one word of memory.
        self.first_source: Final = first_source
        #: Whether its registers, `counts` or `value` depend on a symbol, so that no edit may rewrite them.
        self.symbolic: Final = symbolic
        self.event: Final = event
        #: What a memory operation writes when it finishes.
        self.loads: Final = loads
        #: `loads`, in every form in which an earlier load may have left them pending.
        self.waw_registers: Final = waw_registers
        #: What it waits for before it runs. None if it is no counter wait and has no wait field.
        self.counts: Final = counts
        unusual = None
        if hidden_reads != opcode.hidden_reads or symbol_values or war_registers or value or stages:
            unusual = _Unusual(hidden_reads, symbol_values, war_registers, value, stages)
        self._unusual: Final = unusual
        self._queue_entry: tuple[int, ...] | None = None

    @property
    def hidden_reads(self) -> int:
        return self.opcode.hidden_reads if self._unusual is None else self._unusual.hidden_reads

    @property
    def symbol_values(self) -> SymbolValues:
        """The symbols that its constants and modifiers name."""
        return () if self._unusual is None else self._unusual.symbol_values

    @property
    def war_registers(self) -> int:
        """Sources that must keep their values until the operation has left `event.hold_queue`."""
        return 0 if self._unusual is None else self._unusual.war_registers

    @property
    def value(self) -> int:
        """The immediate of an `s_waitcnt`, nop, clause, delay, ALU wait, bank switch, barrier, message, trap
        or async wait. For `s_setreg*` and `s_getreg`: the hwreg, and any literal from bit 16 up.
        """
        return 0 if self._unusual is None else self._unusual.value

    @property
    def stages(self) -> int:
        """For an async mark or wait: a bit for each of `lexer.STAGES` that it names."""
        return 0 if self._unusual is None else self._unusual.stages

    def replace(
        self,
        *,
        operand_text: str | None = None,
        operand_registers: tuple[int, ...] | None = None,
        traits: int | None = None,
        hidden_reads: int | None = None,
        writes: int | None = None,
        must_be_ready: int | None = None,
        symbolic: bool | None = None,
        symbol_values: SymbolValues | None = None,
        event: Event | None = None,
        loads: int | None = None,
        waw_registers: int | None = None,
        war_registers: int | None = None,
        counts: Counts | None = None,
        value: int | None = None,
    ) -> "Instruction":
        """An instruction that differs from this one in the fields that are given."""
        return Instruction(
            self.opcode,
            self.operand_text if operand_text is None else operand_text,
            self.operand_registers if operand_registers is None else operand_registers,
            self.traits if traits is None else traits,
            self.first_source,
            self.hidden_reads if hidden_reads is None else hidden_reads,
            self.writes if writes is None else writes,
            self.must_be_ready if must_be_ready is None else must_be_ready,
            self.symbolic if symbolic is None else symbolic,
            self.symbol_values if symbol_values is None else symbol_values,
            self.event if event is None else event,
            self.loads if loads is None else loads,
            self.waw_registers if waw_registers is None else waw_registers,
            self.war_registers if war_registers is None else war_registers,
            self.counts if counts is None else counts,
            self.value if value is None else value,
            self.stages,
        )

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

    @property
    def operands(self) -> Operands:
        """The operands and modifiers as values. They are decoded on request, and recent ones are kept."""
        return read(self.opcode.name, self.operand_text, self.operand_registers, self.symbol_values)

    def modifier_value(self, name: str) -> Modifier | None:
        """One of `operands.modifiers`, or None. Nothing is decoded if the text lacks the name."""
        return self.operands.modifiers.get(name) if name in self.operand_text else None

    def queue_entry(self, event: Event) -> tuple[int, ...]:
        """What its event leaves in an empty queue of results."""
        alone = self._queue_entry
        if alone is None:
            alone = self._queue_entry = event.alone(self.loads)
        return alone

    @property
    def reads(self) -> int:
        """The real registers that it reads, hidden ones included. `must_be_ready` is a cheaper first test."""
        registers = self.hidden_reads
        fields = self.operand_registers
        for index in range(int(self.first_source), len(fields)):
            registers |= fields[index]
        return registers

    def with_modifier(self, name: str, value: int) -> str:
        """The operands with `name:value` in place of the old value, or added."""
        text, count = modifier_pattern(name).subn(f"{name}:{value}", self.operand_text)
        return text if count else f"{text} {name}:{value}"


#: Instructions that are written in a row.
Code = tuple[Instruction, ...]
