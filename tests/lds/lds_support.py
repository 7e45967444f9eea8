"""Small kernels for the tests of LDS races, and their verdicts."""

from gcnasm_wait.checker import analyse
from gcnasm_wait.lds.verdict import judge
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read

#: v1 is a lane's own word and v2 that of the other wave; s4 is an argument and s6 the wave's first byte.
START = """s_load_dword s4, s[0:1], 0|v_lshlrev_b32 v1, 2, v0|v_xor_b32 v2, 0x100, v1
    v_readfirstlane_b32 s6, v1|s_mov_b32 s7, 0|s_waitcnt lgkmcnt(0)|"""
WRITE, READ = "ds_write_b32 v1, v0|", "ds_read_b32 v3, v2|"
USE, WAIT = "v_add_f32 v4, v3, v4|", "s_waitcnt lgkmcnt(0)|"
BARRIER = "s_barrier|"
SYNC = WAIT + BARRIER
COPY = "s_mov_b32 m0, s6|s_nop 0|global_load_lds_dword v0, s[2:3]|"
AGAIN = "s_add_i32 s7, s7, 1|s_cmp_lt_i32 s7, {}|s_cbranch_scc1 .Lloop|"
LOOP = AGAIN.format("s4")
BELOW = """v_cmp_gt_u32 vcc, s4, v0|s_and_saveexec_b64 s[10:11], vcc|s_cbranch_execz .Lend
    {}.Lend:|s_or_b64 exec, exec, s[10:11]|"""
LEAVING = """s_mov_b64 s[10:11], 0|v_mov_b32 v5, v0|.Lloop:|v_add_u32 v5, 64, v5|v_cmp_le_i32 vcc, s4, v5
    s_or_b64 s[10:11], vcc, s[10:11]|s_andn2_b64 exec, exec, s[10:11]|s_cbranch_execnz .Lloop
    s_or_b64 exec, exec, s[10:11]|"""
LOADED = "global_load_dword v2, v1, s[2:3]|s_waitcnt vmcnt(0)|"
RING = f"""{COPY}.Lloop:|v_lshl_add_u32 v5, s7, 9, v2|v_and_b32 v5, 0x7ff, v5
    s_add_i32 s8, s7, 1|s_and_b32 s8, s8, 3
    s_lshl_b32 s8, s8, 9|s_add_u32 m0, s8, s6|global_load_lds_dword v0, s[2:3]|{{}}s_barrier
    ds_read_b32 v3, v5|{WAIT}{USE}{LOOP}"""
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
    options = Options(mcpu=mcpu, lds_dma="trust")
    _, graphs = analyse(read(text, "k.s", options), options)
    function = graphs.functions[0]
    return function, judge(function, workgroup_size)


def with_waits(text, function, waits):
    lines = text.splitlines()
    for position, counts in sorted(waits.items(), reverse=True):
        line = function.statement(position).line
        lines[line:line] = [wait.text for wait in function.decoder.make_waits(counts)]
    return "\n".join(lines) + "\n"
