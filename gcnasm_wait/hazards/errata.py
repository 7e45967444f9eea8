"""Known hardware faults that no wait or nop cures. They are reported, and the code is left alone."""

from gcnasm_wait.function import Function
from gcnasm_wait.hazards.hazard import Hazard


def errata(function: Function) -> list[Hazard]:
    return []
