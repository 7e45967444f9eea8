"""Which families have each feature that a pass asks about, as `Target.among` takes them.

Source: the subtarget features of LLVM's AMDGPU.td and GCNSubtarget.h.
"""

from typing import Final

#: Before these, `flat_` is how global memory is reached.
GLOBAL_INSTRUCTIONS: Final = "gfx9-"
WAVE32: Final = "gfx10.1-"
WAVE32_ONLY: Final = "gfx12.5"
MATRIX_INSTRUCTIONS: Final = "gfx908-"
#: Hazards that last until something ends them. Elsewhere wait states cure all but a stale vccz.
LASTING_HAZARDS: Final = "gfx10.1 gfx11-"
STALE_VCCZ: Final = "gfx6-gfx950"
SGPR_READ_HAZARD: Final = "gfx12"
#: In wave64 only, as is the next.
LANE_MASK_HAZARD: Final = "gfx11 gfx11.5"
PARTIAL_FORWARDING: Final = "gfx11 gfx11.5"
EXPORT_PRIORITY: Final = "gfx11.5"
EXPERT_SCHEDULING: Final = "gfx12-"
NOP_BEFORE_DEALLOCATION: Final = "gfx11-gfx12"
#: Some `s_getreg`, `s_setreg` and barrier instructions need waits or nops beside them.
ESCORTED_INSTRUCTIONS: Final = "gfx12.5"
#: Errata: see `hazards.errata`.
FAULTY_WIDE_SHIFT: Final = "gfx90a-gfx950"
FAULTY_WIDE_DUAL: Final = "gfx12.5"
FAULTY_PACKED_OP_SEL: Final = "gfx950"
#: An entry may have to open by setting its priority or mode.
OPENING_SETTINGS: Final = "gfx11.5-"
