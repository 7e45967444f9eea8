"""Code objects built at test time, and ways to damage them."""

import io
import struct
import subprocess

from elftools.elf.elffile import ELFFile
from support import llvm_mc, needs, tool

from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.options import Options

TOOLCHAIN = needs("clang", "ld.lld", "llvm-mc", "llvm-objdump", "llvm-strip")
NOP = struct.pack("<I", 0xBF800000)
#: s_waitcnt vmcnt(0), on gfx9.
WAIT = struct.pack("<I", 0xBF8C0F70)
DRAIN = struct.pack("<I", 0xBF8C0000)

CALLS = """
__attribute__((noinline)) static float hidden(__global float *p, int i) { return p[i] * 2; }
__attribute__((noinline)) float leaf(__global float *p, int i) { return p[i + 1] * 3; }
__attribute__((noinline)) float tail(__global float *p, int i) { return leaf(p, i + 3); }
__constant float table[4] = {1, 2, 3, 4};
kernel void k(__global float *p, int n) {
  for (int i = 0; i < n; i++) p[i] = hidden(p, i) + tail(p, n) + table[i & 3];
}
"""
HIP = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void NAME(float *p) { p[0] = p[__builtin_amdgcn_workitem_id_x()] * 2; }
"""


def run(name, *arguments, input=None):
    return subprocess.run([tool(name), *map(str, arguments)], input=input, stdout=-1, check=True).stdout


def check(data, mcpu=None):
    return check_bytes(data, "in", Options(mcpu))


def places(result):
    return [(f.code, f.function, f.offset) for f in result.findings]


def assemble(text, mcpu, *flags):
    done = llvm_mc(text, mcpu, "-filetype=obj", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def kernel(body, *settings, name="k"):
    descriptor = "\n".join(f".amdhsa_{each}" for each in ("next_free_vgpr 8", "next_free_sgpr 16", *settings))
    return (
        f".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\n"
        f".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{descriptor}\n.end_amdhsa_kernel\n"
    )


def without(data, function, word):
    """The code object with a function's first such word made an s_nop, and the offset of that word."""
    elf = ELFFile(io.BytesIO(data))
    symbol = elf.get_section_by_name(".symtab").get_symbol_by_name(function)[0]
    section = elf.get_section(symbol["st_shndx"])
    start = section["sh_offset"] + symbol["st_value"] - section["sh_addr"]
    at = next(at for at in range(start, start + symbol["st_size"], 4) if data[at : at + 4] == word)
    return data[:at] + NOP + data[at + 4 :], at - start


def bundle(entries):
    offset = 32 + sum(24 + len(name) for name in entries)
    head = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries))
    for name, data in entries.items():
        head += struct.pack("<QQQ", offset, len(data), len(name)) + name.encode()
        offset += len(data)
    return head + b"".join(entries.values())
