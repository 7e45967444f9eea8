"""The sides of a kernel's workgroup, which its descriptor does not hold.

Failing the user's word and `.reqd_workgroup_size`, a kernel that ignores y and z is taken to be launched
as one row of `.max_flat_workgroup_size`. That is not so for 1024, which compilers write when nobody said.
"""

from math import prod

from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.options import LARGEST_WORKGROUP

Shape = tuple[int, int, int]


def shape_of(function: Function, entry: Block, kernel: Kernel, given: tuple[int, ...] | None) -> Shape | None:
    """None if it is not known. `given` is the user's word, or Triton's."""
    sides = given or _stated(function, entry, kernel)
    if sides is None or min(sides) < 1 or prod(sides) > LARGEST_WORKGROUP:
        return None
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z


def _stated(function: Function, entry: Block, kernel: Kernel) -> tuple[int, ...] | None:
    metadata = kernel.metadata
    most = metadata.max_workgroup_size
    if metadata.required_workgroup_size is not None or not most or most >= LARGEST_WORKGROUP:
        return metadata.required_workgroup_size
    from gcnasm_wait.lds.taint import ignores_y_and_z

    return (most,) if ignores_y_and_z(function, entry, kernel) else None
