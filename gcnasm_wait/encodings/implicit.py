"""Registers that an instruction uses without naming them."""

from typing import Final

#: A `d16` image load gives each channel a whole VGPR here, which moves the status register of `lwe`.
#: Source: what llvm-mc 22 accepts.
_UNPACKED_D16: Final = ("gfx801", "gfx802", "gfx803", "gfx805")


def image_data_size(name: str, dmask: int, d16: bool, processor: str) -> int:
    """How many VGPRs come ahead of an image load's status register. An empty mask loads one channel."""
    channels = 4 if "gather4" in name or "msaa" in name else max((dmask & 15).bit_count(), 1)
    return (channels + 1) // 2 if d16 and processor not in _UNPACKED_D16 else channels
