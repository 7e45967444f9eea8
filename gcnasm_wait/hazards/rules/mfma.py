"""The wait states around MFMA, SMFMAC and DOT instructions.

An MFMA takes several passes and nothing interlocks with it, so its counts go by its shape (see
`shapes`). Sources are functions of LLVM's GCNHazardRecognizer, or `ISA` for AMD's CDNA3 guide.
"""

from typing import Final

from gcnasm_wait.encodings.features import Gcn
from gcnasm_wait.encodings.registers import AGPR_BASE, BANK_SIZE, EXEC, VECTORS, VGPR_BASE, span
from gcnasm_wait.hazards.roles import reads, reads_as_ab, reads_as_ab_or_scale, reads_as_c, runs, uses, writes
from gcnasm_wait.hazards.rule import Rule
from gcnasm_wait.ir.instruction import Instruction

_VGPRS: Final = span(VGPR_BASE, BANK_SIZE)
_AGPRS: Final = span(AGPR_BASE, BANK_SIZE)
_MEMORY: Final = "vmem ds export"
_RESULT: Final = writes("mfma")


def _same_range(producer: Instruction, consumer: Instruction) -> bool:
    """An accumulator that is exactly the last result is forwarded inside the matrix core."""
    return producer.operand_registers[0] == reads_as_c.pick(consumer)


def _other_range(producer: Instruction, consumer: Instruction) -> bool:
    return not _same_range(producer, consumer)


def _other_opcode(producer: Instruction, consumer: Instruction) -> bool:
    return producer.opcode.name != consumer.opcode.name


def _same_range_other_opcode(producer: Instruction, consumer: Instruction) -> bool:
    return _same_range(producer, consumer) and _other_opcode(producer, consumer)


def _counts(shapes: str, *counts: int) -> dict[str, int]:
    return dict(zip(shapes.split(), counts, strict=True))


_908: Final = "xdl2 xdl8 xdl16"
_90A: Final = "xdl2 xdl8 xdl16 dgemm4 dgemm16"
_942: Final = "sgemm2 sgemm8 sgemm16 xdl2 xdl4 xdl8 xdl16 dgemm4 dgemm16"

# fmt: off
_COUNTS: Final = {
    Gcn.CDNA2: {
        "same C":     _counts(_90A, 0,  0,  0,  0,  0),
        "xdl C":      _counts(_90A, 2,  8, 16,  0,  0),
        "other C":    _counts(_90A, 3,  9, 17,  4,  9),
        "read":       _counts(_90A, 5, 11, 19,  6, 11),
        "store":      _counts(_90A, 5, 11, 19,  9, 18),
        "write":      _counts(_90A, 5, 11, 19,  6, 11),
        "write to C": _counts(_90A, 1,  7, 15,  0,  0),
    },
    Gcn.CDNA3: {
        "same C":     _counts(_942, 2,  0,  0,   2, 0,  0,  0,   0,  0),
        "xdl C":      _counts(_942, 0,  0,  0,   3, 5,  9, 17,   0,  0),
        "other C":    _counts(_942, 2,  8, 16,   3, 5,  9, 17,   4,  9),
        "read":       _counts(_942, 4, 10, 18,   5, 7, 11, 19,   6, 11),
        "store":      _counts(_942, 4, 10, 18,   5, 7, 11, 19,   9, 18),
        "write":      _counts(_942, 4, 10, 18,   5, 7, 11, 19,   6, 11),
        "write to C": _counts(_942, 0,  0,  0,   1, 3,  7, 15,   0,  0),
    },
    Gcn.CDNA4: {
        "same C":     _counts(_942, 2,  0,  0,   2, 0,  0,  0,   0,  0),
        "xdl C":      _counts(_942, 0,  0,  0,   4, 6, 10, 18,   0,  0),
        "other C":    _counts(_942, 2,  8, 16,   3, 6, 10, 18,   4, 17),
        "read":       _counts(_942, 4, 10, 18,   5, 8, 12, 20,   6, 19),
        "store":      _counts(_942, 4, 10, 18,   5, 8, 12, 20,   9, 18),
        "write":      _counts(_942, 4, 10, 18,   5, 8, 12, 20,   6, 11),
        "write to C": _counts(_942, 0,  0,  0,   1, 3,  7, 15,   0,  0),
    },
}


def _after_mfma(table: Gcn, counts: dict[str, dict[str, int]]) -> list[Rule]:
    matrix, plain = "checkMAIHazards90A", "checkMAIVALUHazards"
    rules = [
        Rule("mfma-then-same-accumulator", table, _RESULT, reads_as_c("mfma"), counts["same C"],
             only_if=_same_range, source=matrix),
        Rule("mfma-then-overlapping-accumulator", table, _RESULT, reads_as_c("xdl"), counts["xdl C"],
             only_if=_other_range, source=matrix),
        Rule("mfma-then-overlapping-accumulator", table, _RESULT, reads_as_c("mfma -xdl"), counts["other C"],
             only_if=_other_range, source=matrix),
        Rule("mfma-then-factor", table, _RESULT, reads_as_ab_or_scale("mfma"), counts["read"],
             source=matrix),
        Rule("mfma-then-valu-read", table, _RESULT, reads("valu -mfma"), counts["read"], source=plain),
        Rule("mfma-then-memory-read", table, _RESULT, reads(_MEMORY), counts["store"], source=plain),
        Rule("mfma-then-write", table, _RESULT, writes("valu vmem ds -mfma"), counts["write"], source=plain),
        Rule("mfma-accumulator-then-write", table, reads_as_c("mfma"), writes("valu vmem ds -mfma"),
             counts["write to C"], source=plain),
    ]
    return [rule for rule in rules if rule.reach]


RULES: Final[tuple[Rule, ...]] = (
    Rule("mfma-then-overlapping-accumulator", Gcn.CDNA1, _RESULT, reads_as_c("mfma"), 2,
         only_if=_other_range, source="checkMAIHazards908"),
    Rule("mfma-then-factor", Gcn.CDNA1, _RESULT, reads_as_ab("mfma"), 4, source="checkMAIHazards908"),
    Rule("mfma-then-valu-read", Gcn.CDNA1, _RESULT, reads("v_accvgpr_read"), _counts(_908, 4, 10, 18),
         source="checkMAIHazards908"),
    Rule("mfma-then-write", Gcn.CDNA1, _RESULT, writes("v_accvgpr_write"), _counts(_908, 1, 7, 15),
         source="checkMAIHazards908"),
    Rule("mfma-accumulator-then-write", Gcn.CDNA1, reads_as_c("mfma"), writes("v_accvgpr_write"),
         _counts(_908, 0, 5, 13), source="checkMAIHazards908"),
    Rule("agpr-write-then-accumulator", Gcn.CDNA1, writes("v_accvgpr_write"), reads_as_c("mfma"), 1,
         on=_AGPRS, source="checkMAIHazards908"),
    Rule("agpr-write-then-factor", Gcn.CDNA1, writes("v_accvgpr_write"), reads_as_ab("mfma"), 3,
         on=_AGPRS, source="checkMAIHazards908"),
    Rule("agpr-write-then-agpr-move", Gcn.CDNA1, writes("v_accvgpr_write"), uses("v_accvgpr_"), 3,
         on=_AGPRS, source="checkMAIHazards908"),
    Rule("valu-vgpr-then-mfma", Gcn.CDNA1, writes("valu"), reads("mfma v_accvgpr_write"), 2,
         on=_VGPRS, source="checkMAIHazards908"),
    Rule("valu-exec-then-mfma", Gcn.CDNA1, writes("mask-out lane-read"), reads("mfma v_accvgpr_write"), 4,
         on=EXEC, ended_by_rewrite=True, source="checkMAIHazards908"),
    # AMD's own kernels do without this.
    Rule("agpr-read-then-memory", Gcn.CDNA1, writes("v_accvgpr_read"), reads("vmem ds"), 2,
         on=_VGPRS, source="checkMAILdStHazards", strict=True),
    Rule("valu-agpr-move-then-memory", Gcn.CDNA1, writes("valu -mfma -v_accvgpr_"), reads("vmem ds"), 2,
         on=_VGPRS, via="v_accvgpr_", source="checkMAILdStHazards"),

    *[rule for table, counts in _COUNTS.items() for rule in _after_mfma(table, counts)],
    Rule("mfma-then-same-accumulator", Gcn.MFMA_IN_VALU, _RESULT, reads_as_c("v_mfma_f64_4x4"), {"dgemm4": 4},
         only_if=_same_range, source="checkMAIHazards90A"),
    Rule("sgemm-then-overlapping-accumulator", Gcn.SGEMM, _RESULT, reads_as_c("xdl"),
         _counts("sgemm2 sgemm8 sgemm16", 2, 8, 16), only_if=_other_range, source="ISA", strict=True),
    *[Rule("mfma-then-other-opcode", table, _RESULT, reads_as_c(who), _COUNTS[table][row],
           only_if=_same_range_other_opcode, source="a development branch of LLVM", strict=True)
      for table in (Gcn.CDNA3, Gcn.CDNA4) for who, row in (("xdl", "xdl C"), ("mfma -xdl", "other C"))],

    Rule("valu-vgpr-then-mfma", Gcn.MFMA_IN_VALU, writes("valu -mfma -v_dot"), reads("mfma"), 2,
         on=VECTORS, source="checkMAIHazards90A"),
    Rule("valu-exec-then-mfma", Gcn.MFMA_IN_VALU, writes("mask-out lane-read"), reads("mfma"), 4,
         on=EXEC, ended_by_rewrite=True, source="checkMAIHazards90A"),
    Rule("dot-then-factor", Gcn.MFMA_IN_VALU, writes("v_dot"), reads_as_ab("v_dot"), 3,
         on=VECTORS, source="checkMAIVALUHazards"),
    Rule("dot-then-other-use", Gcn.MFMA_IN_VALU, writes("v_dot"), uses(f"valu {_MEMORY} -mfma"), 3,
         on=VECTORS, only_if=_other_opcode, source="checkMAIVALUHazards"),
    Rule("dgemm-then-fma", Gcn.MFMA_IN_VALU, runs("dgemm"), runs("v_fma_f64 v_fmac_f64"), 2,
         source="checkMAIVALUHazards"),
    # An f64 MFMA makes gfx90a forget the two wait states that it otherwise adds by itself.
    Rule("valu-dgemm-then-memory", Gcn.CDNA2, writes("valu"), reads("vmem ds"), 2,
         on=VECTORS, via="dgemm", source="checkMAIVALUHazards"),
)
# fmt: on
