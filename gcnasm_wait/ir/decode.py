"""Statement to instruction: the registers it reads, writes, loads and holds, and its event.

An instruction is cached under its text and the values of its symbols, unless a register mode went into it.
"""

import re
from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import events, immediates, implicit, modes
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import EXP, Counters, Counts
from gcnasm_wait.encodings.events import Assumptions, Event, Events
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.immediates import Depctr
from gcnasm_wait.encodings.mnemonics import ENCODING_SUFFIX, Mnemonics
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.encodings.waits import Waits
from gcnasm_wait.ir import operand_registers as syntax
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.lexer import STAGES, split_mark
from gcnasm_wait.source.symbols import Symbols, SymbolValues

_NO_REGISTERS: Final = op.ALU_WAIT | op.NOP | op.CLAUSE | op.DELAY | op.SET_BANKS | op.MESSAGE | op.TRAP
_HAS_VALUE: Final = _NO_REGISTERS | op.SET_HWREG | op.GET_HWREG | op.BARRIER_WAIT | op.BARRIER_FIRST
_INDEXED: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
_UNUSUAL: Final = _HAS_VALUE | _INDEXED | op.COUNTER_WAIT | op.DUAL | op.WAITS_FOR_EXPORTS | op.READS_VCCZ
#: For each mnemonic. Lines that repeat do so soon, and a small cache stays in the processor's.
_MOST_CACHED: Final = 512
#: The expansions of a macro repeat all over a file.
_MOST_SYMBOLIC: Final = 65_536
_PLAIN_MEMORY: Final = ("global_", "buffer_", "ds_")
_A16: Final = regex(r"(?<=[\s,])a16\b")
_PLAIN_NUMBER: Final = regex(r"-?(?:0[xX][0-9a-fA-F]{1,16}|0|[1-9][0-9]{0,18})")

#: By processor and wave size, for a process that reads many files.
_OPCODES: Final[dict[tuple[str, bool], dict[str, Opcode]]] = {}

_ASYNC_MARK: Final = Opcode("asyncmark", op.PSEUDO, traits=op.ASYNC_MARK)
_ASYNC_WAIT: Final = Opcode("wait_asyncmark", op.PSEUDO, traits=op.ASYNC_WAIT)
_EPILOGUE: Final = Opcode("return to shader part epilog", op.PSEUDO, traits=op.RETURNS)


class UnknownMnemonic(ValueError):
    """The target has no such instruction."""


class _Form:
    """What all instructions with one mnemonic share, and those of them that were seen."""

    def __init__(self, opcode: Opcode, awaited: int) -> None:
        self.opcode = opcode
        self.memory = bool(events.kind_of(opcode.name))
        self.is_bvh = "_bvh" in opcode.name
        self.usual = not self.memory and not opcode.traits & _UNUSUAL
        self.seen: dict[str, Instruction] = {}
        self.symbolic: dict[tuple[str, tuple[int, ...], int, SymbolValues], Instruction] = {}
        #: Whether its operands can be read again from the text alone, and hazard rules seldom ask for them.
        self.rereadable = opcode.name.startswith(_PLAIN_MEMORY) or (
            self.usual and "mma" not in opcode.name and "mfma" not in opcode.name
        )
        self.hits = 0
        #: False once its lines have proved to differ too often for a cache to pay.
        self.repeats = True
        #: Whether its instructions are made without `operand_registers`, which saves memory.
        self.is_lean = False
        self.events: dict[int, Event] = {}
        hidden = opcode.hidden_reads | opcode.hidden_writes
        self.must_be_ready = hidden | awaited | (r.LATE_SCC if hidden & r.SCC else 0)
        if not opcode.traits & op.FILLER:
            self.must_be_ready |= r.DUE if opcode.traits & op.PROLOGUE else r.DUE | r.ENTRY

    def remember(self, operands: str, instruction: Instruction) -> None:
        if len(self.seen) == _MOST_CACHED:
            self.repeats = self.hits > _MOST_CACHED // 8 or bool(self.opcode.traits & op.FILLER)
            self.is_lean = self.rereadable and not self.repeats
            self.hits = 0
            self.seen.clear()
        self.seen[operands] = instruction

    def twin_of(self, instruction: Instruction) -> Instruction:
        """An earlier instruction whose symbols came to the same values, or else this one."""
        if len(self.symbolic) == _MOST_SYMBOLIC:
            self.symbolic.clear()
        # A ray's results are only some of the registers in one operand's list.
        key = (
            instruction.operand_text,
            instruction.operand_registers,
            instruction.loads,
            instruction.symbol_values,
        )
        return self.symbolic.setdefault(key, instruction)


class Decoder:
    """Decodes for one target. `at` is the statement whose symbol values apply."""

    def __init__(self, target: Target, wave64: bool, assumed: Assumptions, symbols: Symbols) -> None:
        self.target = target
        self.wave64 = wave64
        self.assumed = assumed
        self.counters = Counters(target)
        self.waits = Waits(target, self.counters)
        self.depctr = Depctr(target)
        self.banked = target.has(Feature.VGPR_BANKS)
        self.operands = syntax.RegisterReader(symbols, self.banked)
        self._mnemonics = Mnemonics(target)
        self._events = Events(target, self.counters, assumed)
        self._opcodes = _OPCODES.setdefault((target.processor, wave64), {})
        self._forms: dict[str, _Form] = {}
        self._made: dict[int, tuple[Instruction, ...]] = {}
        self._used_symbol = False
        self._has_namesakes = syntax.has_namesakes(symbols)

    def decode(self, name: str, operands: str, at: int) -> Instruction:
        """Raises UnknownMnemonic, or ValueError for a bad operand."""
        form = self._forms.get(name)
        if form is None:
            form = self._form(name)
        instruction = form.seen.get(operands) if form.repeats else None
        if instruction is not None:
            form.hits += 1
        else:
            if self._has_namesakes:
                operands = self.operands.with_namesakes_marked(form.opcode.name, form.memory, operands)
            if form.usual:
                instruction = self._alu(form, operands, self.operands.read(operands, at))
            else:
                instruction = self._any(form, operands, at, modes.PLAIN)
            if instruction.symbolic or (instruction.symbol_values and self._varies(instruction)):
                if form.usual or not self._used_symbol:
                    instruction = form.twin_of(instruction)
            elif form.repeats:
                form.remember(operands, instruction)
        return instruction

    def _varies(self, instruction: Instruction) -> bool:
        """Whether the same text may have other values at another statement."""
        return any(self.operands.symbols.is_reassigned(name) for name, _ in instruction.symbol_values)

    def make(self, name: str, operands: str = "") -> Instruction:
        """An instruction to insert."""
        return self.decode(name, operands, 0)

    def make_waits(self, counts: Counts) -> tuple[Instruction, ...]:
        key = 0
        for counter, count in counts.items():
            key |= (count + 1) << 6 * counter
        waits = self._made.get(key)
        if waits is None:
            waits = self._made[key] = tuple(
                [self.make(name, text) for name, text in self.waits.encode(counts)]
            )
        return waits

    def under(self, instruction: Instruction, at: int, mode: modes.Mode) -> Instruction:
        """The instruction again, with the registers that it may name under a bank or index mode."""
        form = self._form(instruction.opcode.name)
        form.is_lean = False  # The text alone no longer gives the registers.
        return self._any(form, instruction.operand_text, at, mode)

    def as_global(self, access: Instruction) -> Instruction:
        """A generic flat access again, for an address that is not in LDS."""
        assert access.event is not None
        must_be_ready = access.must_be_ready & ~access.event.must_be_ready
        return access.replace(event=self._events.as_global(access.event), must_be_ready=must_be_ready)

    def comment(self, name: str, operands: str, at: int) -> Instruction | None:
        """The comments that act as instructions."""
        if name in (_ASYNC_MARK.name, _ASYNC_WAIT.name):
            count, stages = split_mark(name, operands)
            named = re.findall(r"\w+", stages)[1:] or ["all"]
            mask = sum(1 << n for n, each in enumerate(STAGES) if each in named or "all" in named)
            if name == _ASYNC_MARK.name:
                return Instruction(_ASYNC_MARK, operands, stages=mask)
            value = self._evaluator(at)(count.strip())
            if not 0 <= value < r.MARK_COUNT - 1:
                raise ValueError(f"wait_asyncmark takes 0 to {r.MARK_COUNT - 2}, not {value}")
            return Instruction(_ASYNC_WAIT, operands, value=value, stages=mask)
        if name == _EPILOGUE.name:
            return Instruction(_EPILOGUE, "", must_be_ready=r.RETURN | r.LATE_SCC)
        return None

    def _form(self, written: str) -> _Form:
        name = ENCODING_SUFFIX.sub("", written.lower())
        form = self._forms.get(name)
        if form is None:
            opcode = self._opcodes.get(name)
            if opcode is None:
                if not self._mnemonics.has(name):
                    raise UnknownMnemonic(self._mnemonics.complaint(name))
                opcode = self._opcodes[name] = op.classify(name, self.target, self.wave64)
            form = _Form(opcode, self._events.awaited_by(name, -1))
        self._forms[name] = self._forms[written] = form
        return form

    def _evaluator(self, at: int) -> Callable[[str], int]:
        def evaluate(text: str) -> int:
            if _PLAIN_NUMBER.fullmatch(text):
                return int(text, 0)
            self._used_symbol = True
            return self.operands.symbols.evaluate(text.rstrip(", "), at)

        return evaluate

    def _any(self, form: _Form, text: str, at: int, mode: modes.Mode) -> Instruction:
        opcode = form.opcode
        self._used_symbol = False
        if opcode.traits & op.COUNTER_WAIT:
            fields = self.operands.read(text, at)[:1] if opcode.name.startswith("s_waitcnt_") else []
            counts = self.waits.decode(opcode.name, text, self._evaluator(at))
            value = self.waits.number(counts) if opcode.name == "s_waitcnt" else 0
            instruction = Instruction(
                opcode, text, tuple(fields), must_be_ready=sum(fields), counts=counts, value=value
            )
        elif opcode.traits & op.DUAL:
            instruction = self._dual(form, text, at, mode)
        elif form.memory:
            instruction = self._memory(form, text, at, mode)
        else:
            instruction = self._single(form, text, at, mode)

        if opcode.traits & _HAS_VALUE:
            instruction = self._with_value(instruction, at)
        elif opcode.traits & op.WAITS_FOR_EXPORTS:
            count = self._evaluator(at)(syntax.modifier_text(text, "wait_exp") or "0")
            instruction = instruction.replace(
                counts={EXP: count} if 0 <= count < self.counters.largest[EXP] else {}
            )
        if self._used_symbol:
            symbols = self.operands.symbols
            return instruction.replace(
                symbolic=True, symbol_values=symbols.values(symbols.assigned_in(text), at)
            )
        return instruction

    def _single(self, form: _Form, text: str, at: int, mode: modes.Mode) -> Instruction:
        opcode = form.opcode
        fields = self.operands.read("" if opcode.traits & _NO_REGISTERS else text, at)
        results = opcode.short_results if len(fields) < opcode.full_operands else opcode.results
        if mode is not modes.PLAIN or opcode.traits & _INDEXED:
            fields = modes.alu_registers(opcode, fields, results, mode, self.banked)
        return self._alu(form, text, fields)

    def _alu(self, form: _Form, text: str, fields: list[int]) -> Instruction:
        opcode = form.opcode
        reader, traits, hidden_reads = self.operands, opcode.traits, opcode.hidden_reads
        results, writes, must_be_ready = opcode.results, opcode.hidden_writes, form.must_be_ready
        if len(fields) < opcode.full_operands:
            results = opcode.short_results
            writes |= opcode.short_writes
            must_be_ready |= opcode.short_reads | opcode.short_writes
            hidden_reads |= opcode.short_reads
        if results:
            if len(fields) < results or (not fields[0] and not text.startswith("null")):
                raise ValueError(f"{opcode.name} needs a register for its result")
            writes = writes | fields[0] if writes else fields[0]
            if results == 2:
                writes |= fields[1]
        for registers in fields:
            if registers:
                must_be_ready |= registers
        if reader.names_scc and "scc" in text:
            must_be_ready |= r.LATE_SCC
        if reader.modifiers & (syntax.DPP | syntax.SDWA):
            traits |= op.DPP if reader.modifiers & syntax.DPP else op.SDWA
        kept = None if form.is_lean and not reader.symbolic else tuple(fields)
        first_source = 0 if traits & op.TIED else results
        return Instruction(
            opcode,
            text,
            kept,
            traits,
            first_source,
            hidden_reads,
            writes,
            must_be_ready,
            reader.symbolic,
            reader.symbol_values,
        )

    def _dual(self, form: _Form, text: str, at: int, mode: modes.Mode) -> Instruction:
        first, name, second = syntax.split_pair(text)
        if not name.lower().startswith("v_dual_"):
            raise ValueError(f"{form.opcode.name} needs '::' and a second v_dual_ instruction")
        x = self._single(form, first, at, mode)
        y = self._single(self._form(name), second, at, mode)
        (x_result, *x_sources), (y_result, *y_sources) = x.operand_registers, y.operand_registers
        return Instruction(
            form.opcode,
            text,
            (x_result, y_result, *x_sources, *y_sources),
            first_source=2,
            hidden_reads=x.reads | y.reads,
            writes=x.writes | y.writes,
            must_be_ready=x.must_be_ready | y.must_be_ready,
            symbolic=x.symbolic or y.symbolic,
            symbol_values=x.symbol_values + y.symbol_values,
        )

    def _memory(self, form: _Form, text: str, at: int, mode: modes.Mode) -> Instruction:
        opcode = form.opcode
        name = opcode.name
        if opcode.traits & op.MESSAGE:
            fields = self.operands.read("", at)
        else:  # On an image instruction, `a16` is a modifier and not the AGPR.
            fields = self.operands.read(_A16.sub("", text) if name.startswith("image_") else text, at)
        reader = self.operands
        modifiers, symbolic, values = reader.modifiers, reader.symbolic, reader.symbol_values
        event = form.events.get(modifiers)
        if event is None:
            event = self._events.event(name, modifiers, text)
            if opcode.unit != op.EXPORT:
                form.events[modifiers] = event
        if not fields and (event.returns or event.kind in events.ADDRESSED):
            raise ValueError(f"{name} needs operands")
        if event.returns and not fields[0] and not text.startswith(("off", "null")):
            raise ValueError(f"{name} needs a register for its result")
        if mode is not modes.PLAIN:
            fields = modes.memory_registers(opcode, fields, event.returns, mode)

        traits, hidden_reads, must_be_ready = opcode.traits, opcode.hidden_reads, form.must_be_ready
        if event.must_be_ready:
            must_be_ready |= event.must_be_ready
        if modifiers & (events.TO_LDS | events.TO_GDS) or event.uses_m0:
            hidden_reads |= r.M0
            must_be_ready |= r.M0
        loads = waw_registers = self._results(form, text, fields, modifiers, at) if event.returns else 0
        first_source = 1 if event.returns and not event.overwrites_data else 0
        for index in range(first_source, len(fields)):
            if fields[index]:
                must_be_ready |= fields[index]
        war_registers = _held(event, fields, first_source, hidden_reads) if event.holds else 0
        if event.stage:
            traits |= op.COPY
        elif event.kind == "late scc":
            loads = r.UNNAMED_BARRIER_SCC
            must_be_ready |= r.LATE_SCC
        if modifiers & (events.COHERENT | events.TO_GDS):
            traits |= op.ORDERS
        kept = None if form.is_lean and not symbolic else tuple(fields)
        return Instruction(
            opcode, text, kept, traits, first_source, hidden_reads, 0, must_be_ready, symbolic, values,
            event, loads, waw_registers, war_registers,
        )  # fmt: skip

    def _results(self, form: _Form, text: str, fields: list[int], modifiers: int, at: int) -> int:
        loads, name = fields[0], form.opcode.name
        if form.is_bvh:
            if name.startswith("ds_") and len(fields) > 1:  # the stack address is updated
                loads |= fields[1]
            elif name.startswith(("image_bvh8", "image_bvh_dual")):  # so are ray origin and direction
                entries = text.split(",")[3:5]
                for registers in self.operands.read(",".join(entries), at):
                    loads |= registers
        if modifiers & events.TH_RETURN and name.startswith(("flat_", "global_")):
            # The assembler lets the result be left out, and the hardware then writes v0.
            if len(fields) < 3 or not fields[2] & r.VECTORS:
                raise ValueError(f"{name} returns a value, so it needs a register for its result")
        if modifiers & events.LWE and not modifiers & events.TFE:
            # The assembler takes a range that leaves out the status register; compilers print it.
            dmask = self._evaluator(at)(syntax.modifier_text(text, "dmask") or "0")
            d16 = syntax.modifier_text(text, "d16") is not None
            if loads.bit_count() == implicit.image_data_size(name, dmask, d16, self.target):
                loads |= loads << 1
        return loads

    def _with_value(self, instruction: Instruction, at: int) -> Instruction:
        """The instruction with its immediate, and with what that makes it read or wait for."""
        evaluate = self._evaluator(at)
        text, traits, name = instruction.operand_text, instruction.traits, instruction.opcode.name
        if not text:
            raise ValueError(f"{name} needs an operand")
        if traits & op.ALU_WAIT:
            return instruction.replace(value=self.depctr.parse(text, evaluate))
        if traits & op.DELAY:
            return instruction.replace(value=immediates.parse_delay(text, evaluate))
        if traits & op.MESSAGE:
            value = immediates.parse_message(text, evaluate)
            awaited = self._events.awaited_by(name, value)
            return instruction.replace(value=value, must_be_ready=instruction.must_be_ready | awaited)
        if traits & (op.SET_HWREG | op.GET_HWREG):
            return instruction.replace(value=self._hwreg(name, text, bool(traits & op.GET_HWREG), evaluate))
        if traits & (op.BARRIER_WAIT | op.BARRIER_FIRST):
            value = ((0x7FFF if instruction.reads else evaluate(text)) + 0x8000 & 0xFFFF) - 0x8000
            return instruction.replace(
                value=value, loads=r.late_scc(value) if traits & op.BARRIER_FIRST else None
            )
        value = evaluate(text) & 0xFFFF
        if traits & op.TRAP:
            reads = op.read_by_trap(value, self.target)
            return instruction.replace(
                value=value, hidden_reads=reads, must_be_ready=instruction.must_be_ready | reads
            )
        return instruction.replace(value=value)

    def _hwreg(self, name: str, text: str, getting: bool, evaluate: Callable[[str], int]) -> int:
        """The hwreg of `s_getreg` or `s_setreg*`, and any literal from bit 16 up."""
        if text[0] == "{":
            end = text.index("}") + 1
            parts = [text[:end], text[end:].lstrip(", \t")]
        else:
            parts = syntax.split(text)
        if len(parts) < 2:
            raise ValueError(f"{name} needs two operands")
        hwreg = text[text.index("{") :] if getting and "{" in text else parts[-1 if getting else 0]
        value = immediates.parse_hwreg(hwreg, evaluate, self.target)
        return value | (evaluate(parts[-1].strip()) & 0xFFFFFFFF) << 16 if "imm32" in name else value


def _held(event: Event, fields: list[int], first_source: int, hidden_reads: int) -> int:
    """The sources that a memory operation reads late, so that a write to them would be a WAR hazard."""
    if event.holds == events.DATA:
        return fields[0]
    reads = hidden_reads
    for registers in fields[first_source:]:
        reads |= registers
    return reads & (~r.FLAT_SCRATCH if event.holds == events.ALL_SOURCES else r.VECTORS | r.EXEC)
