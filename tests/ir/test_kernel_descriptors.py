"""Kernel descriptors and metadata, from text and from the bytes that llvm-mc makes of that text."""

import io
import random

import pytest
import yaml
from elftools.elf.elffile import ELFFile
from support import llvm_mc, needs

from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.declarations import read_declarations
from gcnasm_wait.ir.descriptors import settings_from_bytes
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.ir.metadata import Argument, Document, Metadata, as_llvm_writes
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read

METADATA = """.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - {.name: other, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - .offset: 8
        .size: 0x4
        .value_kind: by_value
    .name: k
    .symbol: k.kd
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [64, 2, 1]
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 512
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 32
amdhsa.version: [1, 2]
...
.end_amdgpu_metadata
"""
ARGUMENTS = (Argument(0, 8, "global_buffer", "global", "other"), Argument(8, 4, "by_value"))


def text_of(*settings):
    common = ("next_free_vgpr 32", "next_free_sgpr 16", "group_segment_fixed_size SIZE * 2")
    lines = "".join(f".amdhsa_{setting}\n" for setting in (*common, *settings))
    return f"SIZE = 256\nk: s_endpgm\n.rodata\n.amdhsa_kernel k\n{lines}.end_amdhsa_kernel\n{METADATA}"


def kernel_of(text, mcpu):
    return read_declarations(read(text, "k.s", Options(mcpu=mcpu))).kernels["k"]


PRELOADING = (
    *("user_sgpr_dispatch_ptr 1", "user_sgpr_kernarg_segment_ptr 1", "user_sgpr_kernarg_preload_length 2"),
    *("user_sgpr_kernarg_preload_offset 1", "system_sgpr_workgroup_id_z 1", "accum_offset 12"),
)


def test_registers_at_entry():
    kernel = kernel_of(text_of(*PRELOADING), "gfx942")
    starts = {name: numbers.start for name, numbers in kernel.entry_sgprs.items()}
    assert list(starts.values()) == [0, 2, 4, 6, 7]
    assert (starts["kernarg_segment_ptr"], starts["workgroup_id_z"]) == (2, 7)
    assert kernel.preloaded == {4: 4, 5: 8}
    assert (kernel.fixed_lds_size, kernel.accum_offset, kernel.next_free_vgpr) == (512, 12, 32)
    assert kernel.metadata == Metadata((64, 2, 1), 256, ARGUMENTS)


def test_system_registers_follow_the_stated_count():
    kernel = kernel_of(text_of("user_sgpr_kernarg_segment_ptr 1", "user_sgpr_count 15"), "gfx1100")
    assert kernel.entry_sgprs["workgroup_id_x"] == range(15, 16)


def test_a_setting_without_a_value_hides_what_follows_it():
    kernel = kernel_of(text_of("user_sgpr_queue_ptr elsewhere", "user_sgpr_kernarg_segment_ptr 1"), "gfx900")
    assert kernel.entry_sgprs == {}


@pytest.mark.parametrize(
    "text", ["", "[", "amdhsa.kernels: 3", "amdhsa.kernels:\n- 4\n- .name: [k]\n", b"\xc1"]
)
def test_metadata_that_cannot_be_read_is_unknown(text):
    assert Document(text).of("k") is None


LLVM_STYLE = """\
amdhsa.kernels:
  - .args:
      - .address_space:  global
        .type_name:      'float*'
    .language:       OpenCL C
    .language_version:
      - 2
      - 0
    .name:           k
  - .args:           []
    .symbol:         k.1.kd
amdhsa.target:   amdgcn-amd-amdhsa--gfx942:xnack-
"""


def test_llvm_style_is_read_as_pyyaml_reads_it_or_left_to_pyyaml():
    assert as_llvm_writes(LLVM_STYLE.split("\n")) == yaml.load(LLVM_STYLE, yaml.BaseLoader)
    rng, read = random.Random(0), 0
    pieces = [
        "",
        "",
        " ",
        "  ",
        "- ",
        "-",
        ":",
        ": ",
        "'",
        "\n",
        "\n  ",
        "a",
        "#",
        " #",
        "[]",
        "...",
        "---",
        "\t",
    ]
    for _ in range(4000):
        text = LLVM_STYLE
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 2, 20]) :]
        if tree := as_llvm_writes(text.split("\n")):
            assert tree == yaml.load(text.expandtabs(), yaml.BaseLoader), text
            read += 1
    assert read > 200


@pytest.mark.parametrize(
    "form",
    [
        "---\n{}\n...",
        "{}\n---",
        "# about\n---\n{}\n\t...\nmore: [",
        "---\n{}\n---\namdhsa.kernels: []",
        "{}\n# caf\udce9",
        "{}\nnote: x # \x07",
        "a: &x 1\nb: &x 2\n{}",
    ],
)
def test_metadata_is_read_in_every_form_that_llvm_takes(form):
    kernel = ".symbol: k.kd|.wavefront_size: 64 # all|.reqd_workgroup_size: [64, 2, 1]".replace("|", "\n    ")
    document = Document(form.format(f"amdhsa.kernels:\n  - {kernel}"))
    assert document.of("k") == Metadata((64, 2, 1))
    assert list(document.entry_points()) == [("k", 64)]


def test_a_comment_in_metadata_changes_nothing():
    text = text_of(*PRELOADING)
    commented = text.replace(".amdgpu_metadata\n", ".amdgpu_metadata\n// a: b: c\n").replace(
        ": 256", ": 256 ; all"
    )
    assert "; all" in commented
    assert kernel_of(commented, "gfx942").metadata == kernel_of(text, "gfx942").metadata


def test_code_object_v2():
    text = """.amdgpu_hsa_kernel k
k:
.amd_kernel_code_t
  enable_sgpr_private_segment_buffer = 1
  enable_sgpr_kernarg_segment_ptr = 1 // a comment
  user_sgpr_count = 6
  enable_sgpr_workgroup_id_y = 1
  workgroup_group_segment_byte_size = 4 * 64
.end_amd_kernel_code_t
s_endpgm
.amd_amdgpu_hsa_metadata
{ Kernels: [{ Name: k, Attrs: { ReqdWorkGroupSize: [128, 1, 1] }, Args: [
  { Size: 4, Align: 4, ValueKind: ByValue },
  { Size: 8, Align: 8, ValueKind: GlobalBuffer, AddrSpaceQual: Global }]}]}
.end_amd_amdgpu_hsa_metadata
"""
    kernel = kernel_of(text, "gfx803")
    assert (kernel.entry_sgprs["kernarg_segment_ptr"].start, kernel.entry_sgprs["workgroup_id_y"].start) == (
        4,
        6,
    )
    assert (kernel.fixed_lds_size, kernel.metadata.required_workgroup_size) == (256, (128, 1, 1))
    assert kernel.metadata.argument_at(12) == Argument(8, 8, "global_buffer", "global")


@needs("llvm-mc")
@pytest.mark.parametrize(
    ("mcpu", "settings"),
    [
        ("gfx942", PRELOADING),
        ("gfx803", ("user_sgpr_private_segment_buffer 1", "system_vgpr_workitem_id 2")),
        ("gfx1100", ("wavefront_size32 1", "workgroup_processor_mode 0", "user_sgpr_count 15")),
        ("gfx1201", ("wavefront_size32 1", "user_sgpr_kernarg_segment_ptr 1")),
        ("gfx1250", ("user_sgpr_kernarg_segment_ptr 1", "user_sgpr_kernarg_preload_length 2")),
    ],
)
def test_bytes_say_what_the_text_says(mcpu, settings):
    text = text_of(*settings)
    elf = ELFFile(io.BytesIO(llvm_mc(text, mcpu, "-filetype=obj").stdout))
    notes = [Document(note["n_descdata"]) for note in elf.get_section_by_name(".note").iter_notes()]
    descriptor = elf.get_section_by_name(".rodata").data()
    built = Kernel("k", Target(mcpu), settings_from_bytes(descriptor, Target(mcpu)))
    written = kernel_of(text, mcpu)
    facts = ("entry_sgprs", "preloaded", "next_free_vgpr", "accum_offset", "fixed_lds_size", "is_cu_mode")
    assert [getattr(built, fact) for fact in facts] == [getattr(written, fact) for fact in facts]
    assert built.setting("system_vgpr_workitem_id") == written.setting("system_vgpr_workitem_id")
    assert notes[0].of("k") == written.metadata
