"""Small kernels for the tests of LDS races, and their verdicts."""

from gcnasm_wait.analysis import analyse
from gcnasm_wait.ir.descriptors import kernels_of
from gcnasm_wait.lds.verdict import judge
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read

METADATA = """.amdgpu_metadata
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .max_flat_workgroup_size: {size}}}
.end_amdgpu_metadata
"""


def kernel(body, size=128, settings=()):
    """s[0:1] points at the arguments, and v0 is the work-item's id. `|` parts lines."""
    lines = [line.strip() for line in body.replace("|", "\n").splitlines() if line.strip()]
    descriptor = [f".amdhsa_{setting}" for setting in ("user_sgpr_kernarg_segment_ptr 1", *settings)]
    lines = ["k:", *lines, "s_endpgm", ".rodata", ".amdhsa_kernel k", *descriptor, ".end_amdhsa_kernel"]
    return "\n".join(lines) + "\n" + METADATA.format(size=size)


def judged(text, mcpu="gfx942", workgroup_size=None):
    options = Options(mcpu=mcpu)
    program, graphs = analyse(read(text, "k.s", options), options)
    function = graphs.functions[0]
    return function, judge(function, kernels_of(program), workgroup_size)


def with_waits(text, function, waits):
    lines = text.splitlines()
    for position, counts in sorted(waits.items(), reverse=True):
        line = function.statement(position).line
        lines[line:line] = [wait.text for wait in function.decoder.make_waits(counts)]
    return "\n".join(lines) + "\n"
