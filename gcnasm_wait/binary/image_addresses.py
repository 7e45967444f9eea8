"""The address registers that the disassembler leaves out of an image instruction.

Before gfx10 the encoding names only the first of them. How many follow depends on the type of the image,
which is in its resource descriptor at run time, so LLVM prints the fewest that the opcode can have: `v0`
for a load that was written with `v[0:1]`. Here the range becomes the longest that it can be, so that no
RAW is missed. Sources: AMDGPUDisassembler::convertMIMGInst, and the dimensions in IntrinsicsAMDGPU.td.
"""

import re
from typing import Final

#: Their image instructions have no `dim` field.
WITHOUT_DIM: Final = "gfx6-gfx950"

_IMAGE: Final = re.compile(r"(image_(\w+) +[^,]+, )v(?:(\d+)|\[(\d+):(\d+)\])(,.*)")
_DATA: Final = re.compile(r"image_\w+ +[va]\[?(\d+)(?::(\d+))?.* dmask:(\w+)")
_LAST_VGPR: Final = 255


def is_cut_short(code: str) -> bool:
    """Whether LLVM had no form with the right ranges, on any target, and printed those of its smallest."""
    match = _DATA.match(code)
    if match is None:
        return False
    low, high, mask = match.groups()
    modifiers, channels = code.split(), int(mask, 16).bit_count()
    least = ((channels + 1) // 2 if "d16" in modifiers else channels) + ("tfe" in modifiers)
    samples_msaa = "_MSAA" in code and code.startswith(("image_sample", "image_gather"))
    return samples_msaa or int(high or low) - int(low) + 1 < least


def widened(code: str) -> str:
    match = _IMAGE.fullmatch(code)
    if match is None:
        return code
    head, name, only, low, high, tail = match.groups()
    first = int(only or low)
    last = min(first + _most_addresses(name.split("_"), tail.split()) - 1, _LAST_VGPR)
    return f"{head}v[{first}:{last}]{tail}" if last > int(only or high) else code


def _most_addresses(parts: list[str], modifiers: list[str]) -> int:
    if "resinfo" in parts:
        return 1
    is_array, is_gather = "da" in modifiers, parts[0].startswith("gather")
    is_sampled = is_gather or parts[0] in ("sample", "get")
    # A gather is from two dimensions. Only a plain access can be to an array with several samples a pixel.
    coordinates = 2 if is_gather and not is_array else 3
    coordinates += is_array and not is_sampled and "mip" not in parts
    coordinates += any(part in parts for part in ("mip", "l", "cl"))
    # There are two gradients for each dimension, and an array has at most two dimensions.
    gradients = (2 if is_array else 3) if "d" in parts or "cd" in parts else 0
    if "a16" in modifiers:
        coordinates, gradients = (coordinates + 1) // 2, (gradients + 1) // 2
    return sum(part in parts for part in ("o", "b", "c")) + 2 * gradients + coordinates
