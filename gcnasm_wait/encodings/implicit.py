"""Registers that an instruction uses without naming them."""

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target


def image_data_size(name: str, dmask: int, d16: bool, target: Target) -> int:
    """How many VGPRs come ahead of an image load's status register. An empty mask loads one channel."""
    channels = 4 if "gather4" in name or "msaa" in name else max((dmask & 15).bit_count(), 1)
    return (channels + 1) // 2 if d16 and not target.has(Feature.UNPACKED_D16) else channels
