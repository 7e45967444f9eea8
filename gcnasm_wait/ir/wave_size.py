"""The wave size of each function, where the target has both.

A function's descriptor or metadata decides, or else its first lane mask. One that shows nothing follows
the rest of the file, if that agrees with itself. What is left is wave64, whose rules cover those of wave32.
"""

from bisect import bisect_right
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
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
_WIDE: Final = regex(r"\b(?:exec|vcc|exec_hi)\b")
_NARROW: Final = regex(r"(?:exec|vcc)_lo\b")


class _Signs:
    """What the function that begins at a statement shows. True stands for wave64."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.certain: bool | None = None
        #: From scalar instructions on exec and vcc, which either size may use in either width.
        self.likely: bool | None = None
        #: Whether later lane masks are passed over.
        self.is_settled = False


class Decoders:
    """The first statement of each function, and its decoder. Functions of one wave size share one."""

    def __init__(self, starts: list[int], decoders: list[Decoder]) -> None:
        self.starts = starts
        self.decoders = decoders

    @property
    def first(self) -> Decoder:
        return self.decoders[0]

    def at(self, index: int) -> Decoder:
        return self.decoders[bisect_right(self.starts, index) - 1]


def decoders_for(
    program: Program, declared: Declarations, options: Options, earlier: Decoder | None
) -> Decoders:
    """`earlier` may be a decoder of an earlier version of the program, whose cache then serves."""
    sizes = _wave_sizes(program, declared, options.wave64)
    assumed = _assumptions(program.target, declared, options) if earlier is None else earlier.assumed
    made: dict[bool, Decoder] = {}
    if earlier is not None:
        earlier.operands.symbols = program.symbols
        made[earlier.wave64] = earlier
    for wave64 in set(sizes.values()) - set(made):
        made[wave64] = Decoder(program.target, wave64, assumed, program.symbols)
        made[wave64].operands = next(iter(made.values())).operands  # One reader serves the whole file.
    return Decoders(list(sizes), [made[wave64] for wave64 in sizes.values()])


def _assumptions(target: Target, declared: Declarations, options: Options) -> Assumptions:
    # Before gfx9, flat is how global memory is reached. A split work-group has no LDS.
    has_global = target.has(Feature.GLOBAL)
    may_use_lds = not declared.kernels or not all(
        each.setting("tg_split") for each in declared.kernels.values()
    )
    generic_flat = options.flat == "generic" if options.flat else has_global and may_use_lds
    doubtful_flat = options.flat is None and not has_global
    return Assumptions(generic_flat, doubtful_flat, options.lds_dma == "wait", options.strict)


def _wave_sizes(program: Program, declared: Declarations, given: bool | None) -> dict[int, bool]:
    """Whether each function is wave64, by its first statement."""
    if given or not program.target.has(Feature.WAVE32):
        return {0: True}
    if given is not None or not program.target.has(Feature.WAVE64):
        return {0: False}
    signs = _read_signs(program, declared)
    shown = {each.start: each.likely if each.certain is None else each.certain for each in signs}
    usual = True in shown.values() or False not in shown.values()
    return {start: usual if wave64 is None else wave64 for start, wave64 in shown.items()}


def _read_signs(program: Program, declared: Declarations) -> list[_Signs]:
    statements, reader = program.statements, syntax.RegisterReader(program.symbols, False)
    signs = [_Signs(0)]
    current, is_empty, is_declared = signs[0], True, False
    for index in range(len(statements)):
        statement = statements[index]
        if statement.kind == lexer.INSTRUCTION:
            is_empty = False
            if not current.is_settled:
                _note(reader, current, statement.name.lower(), statement.operands, index)
        elif statement.kind == lexer.LABEL:
            name = statement.name
            if not is_empty and declared.begins_function(name):
                current, is_empty, is_declared = _Signs(index), True, False
                signs.append(current)
            if name in declared.wave64:
                current.certain, current.is_settled, is_declared = declared.wave64[name], True, True
            elif not (is_declared or current.certain or name.startswith(".L")):
                current.is_settled = False  # An undeclared wave64 function may begin here.
    return signs


def _note(reader: syntax.RegisterReader, signs: _Signs, name: str, operands: str, index: int) -> None:
    if name.startswith(_MASKED):
        wide = False if name.startswith("v_dual_") else _mask_is_wide(reader, name, operands, index)
        if wide is not None:
            signs.certain, signs.is_settled = wide, True
    elif name.startswith("s_") and not signs.likely:
        if "exec_b" in name:
            signs.likely = name.endswith("_b64")
        elif "exec" in operands or "vcc" in operands:
            signs.likely = (
                True if _WIDE.search(operands) else False if _NARROW.match(operands) else signs.likely
            )


def _mask_is_wide(reader: syntax.RegisterReader, name: str, operands: str, index: int) -> bool | None:
    """None if the mask is left out, or is `null`."""
    try:
        fields = reader.read(operands, index)
    except ValueError:
        return None
    for prefix, place, count in _LANE_MASKS:
        if name.startswith(prefix) and len(fields) >= count and fields[place] & r.SCALARS:
            return fields[place].bit_count() > 1
    return None
