"""The wave size of each function, where the target has both.

A function's descriptor or metadata decides, or else its first lane mask. One that shows nothing follows
the rest of the file, if that agrees with itself. What is left is wave64, whose rules cover those of wave32.
"""

import re
from bisect import bisect_right
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir import operand_registers as syntax
from gcnasm_wait.ir.declarations import Declarations
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program

#: Mnemonics with a lane mask: its place among the operands, and how many there are if it is spelt out.
_LANE_MASKS: Final = (
    ("v_cmp_", 0, 3),
    ("v_cndmask_", 3, 4),
    *((f"v_{name}_co_", 1, 4) for name in ("add", "sub", "subrev")),
    *((name, 1, 5) for name in ("v_div_scale_", "v_mad_co_", "v_mad_u64_u32", "v_mad_i64_i32")),
    *((f"v_{name}_co_ci_", 4, 5) for name in ("add", "sub", "subrev")),
)
_MASKED: Final = ("v_dual_", *[row[0] for row in _LANE_MASKS])
_WIDE: Final = re.compile(r"\b(?:exec|vcc|exec_hi)\b")
_NARROW: Final = re.compile(r"(?:exec|vcc)_lo\b")


class _Signs:
    """What one function shows. True stands for wave64."""

    def __init__(self) -> None:
        self.certain: bool | None = None
        #: From scalar instructions on exec and vcc, which either size may use in either width.
        self.likely: bool | None = None
        #: Whether later lane masks are passed over.
        self.is_settled = False


class Decoders:
    """A decoder for each wave size in use. `given` is that of the options."""

    first: Decoder

    def __init__(self, program: Program, declared: Declarations, given: bool | None) -> None:
        self._program = program
        self._made: dict[bool, Decoder] = {}
        #: The first statement of each function, and whether it is wave64.
        self._starts, self._sizes = [0], [True]
        if given or not program.target.has(Feature.WAVE32):
            return
        if given is not None or not program.target.has(Feature.WAVE64):
            self._sizes = [False]
            return
        self._operands = syntax.RegisterReader(program.symbols, False)
        signs = self._read(declared)
        shown = {each.likely if each.certain is None else each.certain for each in signs}
        usual = True in shown or False not in shown
        self._sizes = [
            each.certain if each.certain is not None else usual if each.likely is None else each.likely
            for each in signs
        ]

    @property
    def first_is_wave64(self) -> bool:
        return self._sizes[0]

    def at(self, index: int, model: Decoder | None = None) -> Decoder:
        """For the function that holds a statement: `model`, or its like for the other wave size."""
        model = model or self.first
        wave64 = self._sizes[bisect_right(self._starts, index) - 1]
        if wave64 == model.wave64:
            return model
        if wave64 not in self._made:
            self._made[wave64] = Decoder(model.target, wave64, model.assumed, self._program.symbols)
        return self._made[wave64]

    def _read(self, declared: Declarations) -> list[_Signs]:
        statements = self._program.statements
        signs = [_Signs()]
        current, is_empty, is_declared = signs[0], True, False
        for index in range(len(statements)):
            statement = statements[index]
            if statement.kind == lexer.INSTRUCTION:
                is_empty = False
                if not current.is_settled:
                    self._note(current, statement.name.lower(), statement.operands, index)
            elif statement.kind == lexer.LABEL:
                name = statement.name
                if not is_empty and declared.begins_function(name):
                    current, is_empty, is_declared = _Signs(), True, False
                    signs.append(current)
                    self._starts.append(index)
                if name in declared.wave64:
                    current.certain, current.is_settled, is_declared = declared.wave64[name], True, True
                elif not (is_declared or current.certain or name.startswith(".L")):
                    current.is_settled = False  # a wave64 function that nothing declares may begin here
        return signs

    def _note(self, signs: _Signs, name: str, operands: str, index: int) -> None:
        if name.startswith(_MASKED):
            wide = False if name.startswith("v_dual_") else self._mask_is_wide(name, operands, index)
            if wide is not None:
                signs.certain, signs.is_settled = wide, True
        elif name.startswith("s_") and not signs.likely:
            if "exec_b" in name:
                signs.likely = name.endswith("_b64")
            elif "exec" in operands or "vcc" in operands:
                signs.likely = (
                    True if _WIDE.search(operands) else False if _NARROW.match(operands) else signs.likely
                )

    def _mask_is_wide(self, name: str, operands: str, index: int) -> bool | None:
        """None if the mask is left out, or is `null`."""
        try:
            fields = self._operands.read(operands, index)
        except ValueError:
            return None
        for prefix, place, count in _LANE_MASKS:
            if name.startswith(prefix) and len(fields) >= count and fields[place] & r.SCALARS:
                return fields[place].bit_count() > 1
        return None


def decoders_for(
    program: Program, declared: Declarations, options: Options, earlier: Decoder | None
) -> Decoders:
    """`earlier` may be the first decoder of an earlier version of the program, whose cache then serves."""
    decoders = Decoders(program, declared, options.wave64)
    assumed = _assumptions(program.target, declared, options)
    decoders.first = earlier or Decoder(program.target, decoders.first_is_wave64, assumed, program.symbols)
    decoders.first.operands.symbols = program.symbols
    return decoders


def _assumptions(target: Target, declared: Declarations, options: Options) -> Assumptions:
    # Before gfx9, flat is how global memory is reached. A split work-group has no LDS.
    has_global = target.has(Feature.GLOBAL)
    may_use_lds = not declared.kernels or not all(
        each.setting("tg_split") for each in declared.kernels.values()
    )
    generic_flat = options.flat == "generic" if options.flat else has_global and may_use_lds
    doubtful_flat = options.flat is None and not has_global
    return Assumptions(generic_flat, doubtful_flat, options.lds_dma == "wait", options.strict)
