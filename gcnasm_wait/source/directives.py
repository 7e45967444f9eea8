"""The directives that pass through the front end unread, so that any other can be called unknown.

Source: what llvm-mc 22 accepts for amdgcn ELF, and AMDGPUUsage for code object v2.
"""

import re
from typing import Final


def _dotted(names: str) -> frozenset[str]:
    return frozenset("." + name for name in names.split())


#: Those that put bytes of the author's choosing into the section.
DATA: Final = _dotted(
    """byte short value 2byte long int 4byte quad 8byte octa single float double ascii asciz string base64
    fill zero space skip incbin sleb128 uleb128 org dc dc.a dc.b dc.d dc.l dc.s dc.w dc.x dcb dcb.b dcb.d
    dcb.l dcb.s dcb.w dcb.x ds ds.b ds.d ds.l ds.p ds.s ds.w ds.x"""
)
ALIGNMENT: Final = _dotted("align align32 balign balignw balignl p2align p2alignw p2alignl prefalign")

#: LLVM's generic parser ignores case in these.
ANY_CASE: Final = (
    DATA
    | ALIGNMENT
    | _dotted(
        """globl global extern comm common lcomm file line loc loc_label stabs reloc addrsig addrsig_sym
        pseudoprobe lto_discard lto_set_conditional memtag no_dead_strip cold reference lazy_reference
        private_extern symbol_resolver weak_definition weak_reference weak_def_can_be_hidden warning print
        macros_on macros_off"""
    )
)

#: Directives of code object v2, which today's llvm-mc no longer has.
RETIRED: Final = _dotted(
    """hsa_code_object_version hsa_code_object_isa amdgpu_hsa_kernel amd_kernel_code_t end_amd_kernel_code_t
    amdgpu_hsa_module_global amdgpu_hsa_program_global amd_amdgpu_hsa_metadata end_amd_amdgpu_hsa_metadata
    amdgpu_code_object_metadata end_amdgpu_code_object_metadata amdgpu_runtime_metadata
    end_amdgpu_runtime_metadata"""
)
_LOWER_CASE: Final = RETIRED | _dotted(
    """size type ident symver version weakref weak local protected internal hidden cg_profile amdgcn_target
    amd_amdgpu_isa amdgpu_lds amdgpu_metadata end_amdgpu_metadata amdgpu_pal_metadata end_amdgpu_pal_metadata
    amd_amdgpu_pal_metadata end_amdhsa_kernel amdgpu_info end_amdgpu_info amdgpu_flags amdgpu_num_vgpr
    amdgpu_num_agpr amdgpu_num_sgpr amdgpu_private_segment_size amdgpu_use amdgpu_call amdgpu_indirect_call
    amdgpu_typeid"""
)

_WORD: Final = r'(?:"[^"]*"|[^\s,"]+)'
#: After these, llvm-mc does not look for the end of the line, and assembles the rest as a new statement.
_OPERANDS: Final = {
    **dict.fromkeys((".previous", ".popsection", *(n for n in _LOWER_CASE if n.startswith(".end_"))), ""),
    **dict.fromkeys((".amdgcn_target", ".amd_amdgpu_isa", ".version", ".amdgpu_hsa_kernel"), f"{_WORD}?"),
    **dict.fromkeys((".weakref", ".symver", ".amd_amdgpu_pal_metadata"), rf"(?:{_WORD}\s*,\s*)*{_WORD}?"),
    ".amdhsa_code_object_version": r"\w*(?:\s*[^\w\s.]+\s*\w*)*+|[\w.$]+",
}
#: Whether these define the symbol that they name depends on more than the line itself.
DECLARING: Final = _dotted("comm common weakref lto_set_conditional amdhsa_kernel")
#: Each use of one of these has to be looked at.
INSPECTED: Final = frozenset({*_OPERANDS, *DECLARING, ".lcomm", ".lto_discard", ".macros_on", ".macros_off"})


def complaint(name: str, operands: str) -> str:
    """Why a directive that the assembler takes is refused; empty if it is not."""
    if name == ".lto_discard" and operands:
        return ".lto_discard makes the assembler skip labels and assignments: remove it"
    if operands and name in _OPERANDS and not re.fullmatch(_OPERANDS[name], operands):
        return f"the assembler may take the end of this {name} line as another statement: split the line"
    return ""


def is_known(written: str, lower: str) -> bool:
    return (
        lower in ANY_CASE
        or written in _LOWER_CASE
        or written.startswith(".amdhsa_")
        or lower.startswith((".cfi_", ".cv_"))
    )
