"""Reads kernels: from a program's directives, or from the bytes of a code object.

Every form becomes the settings of the `.amdhsa_` directives. Sources: "Kernel Descriptor" in LLVM's
AMDGPUUsage, and its AMDKernelCodeT.h for the header of code object v2.
"""

import struct
from sys import intern
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.kernel import SYSTEM_SGPRS, USER_SGPRS, Kernel
from gcnasm_wait.ir.metadata import Document
from gcnasm_wait.lexer import BLOCK_ENDS, LABEL, METADATA, without_comment
from gcnasm_wait.source.program import Program

Settings = dict[str, int | None]

_DOCUMENTS: Final = frozenset(BLOCK_ENDS) - {".amd_kernel_code_t"}
#: The analysis depends on these, so it is an error if their value cannot be worked out.
_REQUIRED: Final = (
    ".amdhsa_wavefront_size32",
    ".amdhsa_tg_split",
    ".amdhsa_user_sgpr_kernarg_preload_length",
)
#: The keys of `.amd_kernel_code_t`, all of which are zero unless given.
_OLD_KEYS: Final = {
    **{f"enable_sgpr_{name}": f"user_sgpr_{name}" for name in USER_SGPRS},
    **{f"enable_sgpr_{name}": f"system_sgpr_{name}" for name in SYSTEM_SGPRS},
    **{f"compute_pgm_rsrc2_tgid_{axis}_en": f"system_sgpr_workgroup_id_{axis}" for axis in "xyz"},
    **dict.fromkeys(("user_sgpr_count", "compute_pgm_rsrc2_user_sgpr"), "user_sgpr_count"),
    **dict.fromkeys(
        ("enable_vgpr_workitem_id", "compute_pgm_rsrc2_tidig_comp_cnt"), "system_vgpr_workitem_id"
    ),
    "compute_pgm_rsrc2_tg_size_en": "system_sgpr_workgroup_info",
    "workgroup_group_segment_byte_size": "group_segment_fixed_size",
}
#: The counts that the hardware reads, and those that only state them for other tools.
_OLD_GRANULES: Final = {
    **dict.fromkeys(("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs"), "v"),
    **dict.fromkeys(("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs"), "s"),
    "workitem_vgpr_count": "stated v",
    "wavefront_sgpr_count": "stated s",
}


def documents_in(program: Program, directives: list[int]) -> list[Document]:
    """The blocks of metadata, given the index of each directive."""
    opening = [index for index in directives if program.statements[index].name in _DOCUMENTS]
    return [Document(_block(program, index)) for index in opening]


def kernels_of(program: Program, directives: list[int], blocks: list[Document]) -> dict[str, Kernel]:
    """The kernels by name. Metadata is parsed only on request."""
    statements = program.statements
    described: dict[str, Settings] = {}
    documents = [Document(note) for note in program.notes] + blocks
    settings: Settings = {}
    for index in directives:
        name, operands = statements[index].name, statements[index].operands
        if name == ".amdhsa_kernel":
            settings = described[operands.strip('"')] = {}
        elif name.startswith(".amdhsa_"):
            settings[intern(name.removeprefix(".amdhsa_"))] = _value(program, operands, index)
        elif name == ".amdgpu_hsa_kernel":
            described.setdefault(operands.strip('"'), {})
        elif name == ".end_amdhsa_kernel":
            settings = {}
        elif name == ".amd_kernel_code_t":
            labels = (statements[at].name for at in range(index, -1, -1) if statements[at].kind == LABEL)
            if kernel := next((label for label in labels if not label.startswith(".L")), ""):
                described[kernel] = _old(program, index)
    return {name: Kernel(name, program.target, settings, documents) for name, settings in described.items()}


def settings_from_bytes(descriptor: bytes, target: Target) -> Settings:
    """From a 64-byte descriptor, or the 256-byte header of code object v2."""
    third, first, second, properties, preload = struct.unpack_from("<IIIHH", descriptor, 44)
    is_old, wave32 = len(descriptor) > 64, properties >> 10 & 1
    settings: Settings = {f"user_sgpr_{name}": properties >> n & 1 for n, name in enumerate(USER_SGPRS)}
    settings |= {f"system_sgpr_{name}": second >> n & 1 for n, name in enumerate(SYSTEM_SGPRS, 7)}
    settings["user_sgpr_count"] = second >> 1 & (63 if target.has(Feature.MANY_USER_SGPRS) else 31)
    settings["system_vgpr_workitem_id"] = second >> 11 & 3
    settings["group_segment_fixed_size"] = struct.unpack_from("<I", descriptor, 64 if is_old else 0)[0]
    settings |= _granulated(first & 63, first >> 6 & 15, bool(wave32), target)
    if target.has(Feature.WAVE32):
        settings |= {"wavefront_size32": wave32, "workgroup_processor_mode": first >> 29 & 1}
        if not is_old and not wave32:
            settings["shared_vgpr_count"] = third & 15
    if not is_old:
        settings["user_sgpr_kernarg_preload_length"] = preload & 127
        settings["user_sgpr_kernarg_preload_offset"] = preload >> 7
        if target.has(Feature.UNIFIED_VGPRS):
            settings |= {"accum_offset": ((third & 63) + 1) * 4, "tg_split": third >> 16 & 1}
    return settings


def _granulated(vgprs: int | None, sgprs: int | None, wave32: bool, target: Target) -> Settings:
    """The counts for the two fields of `COMPUTE_PGM_RSRC1`. That of SGPRs has the reserved ones in it."""
    settings: Settings = {"counts_are_granulated": 1}
    if vgprs is not None:
        settings["next_free_vgpr"] = (vgprs + 1) * _vgpr_granule(wave32, target)
    if sgprs is not None and not target.has(Feature.WAVE32):
        # On gfx9 the field counts in eights, but SGPRs are allocated in sixteens.
        settings["next_free_sgpr"] = ((sgprs | 1 if target.has(Feature.GLOBAL) else sgprs) + 1) * 8
        settings |= dict.fromkeys(("reserve_vcc", "reserve_flat_scratch", "reserve_xnack_mask"), 0)
    return settings


def _vgpr_granule(wave32: bool, target: Target) -> int:
    return 16 if target.has(Feature.VGPR_BANKS) else 8 if wave32 or target.has(Feature.UNIFIED_VGPRS) else 4


def _value(program: Program, text: str, index: int) -> int | None:
    try:
        return program.symbols.evaluate(text, index)
    except ValueError as error:
        if program.statements[index].name in _REQUIRED:
            raise program.statements[index].error(str(error)) from None
        return None


def _block(program: Program, index: int) -> list[str]:
    statements, end = program.statements, index + 1
    while end < len(statements) and statements[end].kind == METADATA:
        end += 1
    return [without_comment(statement.operands).rstrip() for statement in statements[index + 1 : end]]


def _old(program: Program, index: int) -> Settings:
    settings: Settings = dict.fromkeys(_OLD_KEYS.values(), 0)
    granules: Settings = {}
    for line in _block(program, index):
        key, _, text = line.partition("=")
        if name := _OLD_KEYS.get(key.strip()):
            settings[name] = _value(program, text.strip(), index)
        elif name := _OLD_GRANULES.get(key.strip()):
            granules[name] = _value(program, text.strip(), index)
        elif key.strip() == "wavefront_size" and (power := _value(program, text.strip(), index)) in (5, 6):
            settings["wavefront_size32"] = int(power == 5)
    wave32 = program.target.has(Feature.WAVE32) and settings.get("wavefront_size32") != 0
    for file, granule in ("v", _vgpr_granule(wave32, program.target)), ("s", 8):
        if file not in granules and (stated := granules.get(f"stated {file}")):
            granules[file] = (stated - 1) // granule
    return settings | _granulated(granules.get("v"), granules.get("s"), wave32, program.target)
