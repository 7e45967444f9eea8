"""What an object does not say, or its disassembly leaves out, must not pass for clean."""

import struct

import pytest
from objects_support import TOOLCHAIN, assemble, bundle, check, kernel, places, run

import gcnasm_wait
from gcnasm_wait.binary.image_addresses import is_cut_short, widened
from gcnasm_wait.binary.load import read_code
from gcnasm_wait.cfg_from_asm import build
from gcnasm_wait.cli.folders import OBJECT_SUFFIXES, find_files
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.options import Options

pytestmark = TOOLCHAIN
RACE = "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v2, v1\ns_endpgm\n"


@pytest.mark.parametrize(
    ("code", "most"),
    [
        ("image_load v[4:7], v8, s[0:7] dmask:0xf", "v[8:10]"),
        ("image_store v[4:7], v8, s[0:7] dmask:0xf da", "v[8:11]"),
        ("image_load_mip v[4:7], v8, s[0:7] dmask:0xf da", "v[8:11]"),
        ("image_atomic_add v4, v8, s[0:7] dmask:0x1 a16", "v[8:9]"),
        ("image_get_resinfo v[4:7], v8, s[0:7] dmask:0xf", "v8"),
        ("image_get_lod v4, v8, s[0:7], s[8:11] dmask:0x1 da", "v[8:10]"),
        ("image_sample_lz v4, v8, s[0:7], s[8:11] dmask:0x1", "v[8:10]"),
        ("image_sample_c_d_cl_o v4, v[8:12], s[0:7], s[8:11] dmask:0x1", "v[8:19]"),
        ("image_gather4_c_b v[4:7], v[8:10], s[0:7], s[8:11] dmask:0x1", "v[8:11]"),
        ("image_load v4, v254, s[0:7] dmask:0x1", "v[254:255]"),
    ],
)
def test_an_image_address_gets_the_most_registers_that_it_can_have(code, most):
    assert widened(code).split(", ")[1] == most


@pytest.mark.parametrize(
    ("mcpu", "rest"), [("gfx803", ""), ("gfx90a", ""), ("gfx1030", "dim:SQ_RSRC_IMG_3D")]
)
def test_the_last_coordinate_is_waited_for_in_objects_listings_and_data_words(mcpu, rest):
    image = f"image_load v[4:7], v[0:2], s[0:7] dmask:0xf {rest} unorm"
    data = assemble(f"k:\nds_read_b32 v2, v9\n{image}\ns_endpgm\n", mcpu)
    listing = run("llvm-objdump", "-d", "-", input=data)
    assert places(check(data)) == places(check(listing, mcpu)) == [("missing-wait", "k", 8)]
    assert check(data).exit_code == check(listing, mcpu).exit_code == 1
    words = ", ".join(map(hex, struct.unpack_from("<II", data, 64 + 8)))
    text = f"k:\nds_read_b32 v2, v9\n.long {words}\ns_endpgm\n"
    assert gcnasm_wait.fix(text, mcpu=mcpu).text == text.replace(".long", "s_waitcnt lgkmcnt(0)\n.long")


@pytest.mark.parametrize(
    ("mcpu", "load"),
    [
        ("gfx900", "image_load v[4:5], v0, s[0:7] dmask:0x1 tfe"),
        ("gfx900", "image_load v[4:5], v0, s[0:7] dmask:0x1 tfe lwe"),
        ("gfx900", "image_load v4, v0, s[0:7] dmask:0x3 lwe d16"),
        ("gfx803", "buffer_load_dword v[4:5], off, s[0:3], 0 tfe"),
        ("gfx1100", "image_load v4, v0, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D lwe"),
    ],
)
def test_a_status_register_is_waited_for(mcpu, load):
    assert not check(assemble(f"k:\n{load}\nv_mov_b32 v9, v5\ns_endpgm\n", mcpu)).ok


def test_a_register_that_has_another_use_is_only_a_doubt_unless_strict():
    sample = "image_sample v[{}], v[0:1], s[0:7], s[8:11] dmask:0x3\n".format
    text = f"k:\n{sample('2:3')}{sample('8:9')}s_waitcnt vmcnt(0)\nv_add_f32 v0, v2, v8\ns_endpgm\n"
    data = assemble(text, "gfx900", "-mattr=-xnack")
    (doubt,) = check(data).findings
    assert (doubt.code, doubt.severity, doubt.offset) == ("missing-wait", "warning", 8)
    assert "check the source" in doubt.notes[-1].message
    assert check_bytes(data, "in", Options(strict=True)).exit_code == 1


def test_a_result_that_llvm_prints_too_short_is_not_understood():
    load = "image_sample_b_cl v[4:7], v[20:27], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D_MSAA_ARRAY"
    assert check(assemble(f"k:\n{load}\nv_mov_b32 v9, v5\ns_endpgm\n", "gfx1030")).exit_code == 2
    assert is_cut_short("image_load v4, v0, s[0:7] dmask:0x1 tfe")


def test_a_lane_mask_has_both_halves_in_wave64_code_with_no_descriptor():
    text = (
        "k:\ns_mov_b64 s[8:9], exec\ns_load_dword s5, s[0:1], 0\nv_cndmask_b32 v0, v1, v2, s[4:5]\ns_endpgm\n"
    )
    assert places(check(assemble(text, "gfx1030", "-mattr=+wavefrontsize64"))) == [("missing-wait", "k", 12)]


@pytest.mark.parametrize(
    "text", ["", ".type t,@object\nt:\n" + RACE, ".p2align 8\ns_nop 0\n", ".rodata\n" + RACE]
)
def test_an_object_with_no_function_is_not_clean(text):
    with pytest.raises(gcnasm_wait.InputError, match="no function was found"):
        check(assemble(text, "gfx942"))


def test_a_second_kernel_is_found_with_no_type_and_with_no_symbol():
    data = assemble(f"a:\ns_endpgm\n.p2align 8\n.globl b\nb:\n{RACE}", "gfx942")
    assert places(check(data)) == [("missing-wait", "b", 8)]
    assert places(check(run("llvm-strip", "-", input=data))) == [("missing-wait", ".text+0x100", 8)]


def test_a_branch_to_the_end_of_a_shader_returns_though_padding_follows():
    shader = "global_load_dword v1, v0, s[0:1]\ns_branch .Lend\ns_endpgm\n.Lend:\n.size a, .-a"
    text = f".type a,@function\na:\n{shader}\n.p2align 8\n.type b,@function\nb:\ns_endpgm\n"
    assert places(check(assemble(text, "gfx942"))) == [("missing-wait", "a", 16)]


def test_the_descriptor_says_which_vgpr_is_the_last():
    text = kernel("v_lshlrev_b64 v[0:1], v7, v[2:3]\ns_endpgm", "accum_offset 8")
    assert places(check(assemble(text, "gfx90a"))) == [("erratum", "k", 0)]
    assert places(check(assemble(text.replace(" 8\n", " 12\n"), "gfx90a"))) == []


def test_a_folder_passes_over_a_host_object_whose_bundle_is_empty(tmp_path):
    for name, text in ("empty", "s_nop 0\n"), ("full", RACE):
        (tmp_path / "bundle").write_bytes(
            bundle({"hipv4-amdgcn-amd-amdhsa--gfx942": assemble(text, "gfx942")})
        )
        source = f'.section .hip_fatbin\n.incbin "{tmp_path}/bundle"\n'.encode()
        run("llvm-mc", "-triple=x86_64", "-filetype=obj", "-o", tmp_path / f"{name}.o", input=source)
    assert find_files([str(tmp_path)], OBJECT_SUFFIXES, False) == [str(tmp_path / "full.o")]


def test_a_branch_to_the_start_of_the_next_function_may_be_a_return():
    shader = "s_load_dword s0, s[2:3], 0\ns_cbranch_scc1 .Lend\ns_endpgm\n.Lend:"
    text = f".type a,@function\na:\n{shader}\n.size a, .-a\n.type b,@function\nb:\ns_endpgm\n.size b, .-b\n"
    assert [f.code for f in check(text.encode(), "gfx900").findings] == ["missing-wait"]
    assert places(check(assemble(text, "gfx900"))) == [("missing-wait", "a", 16)]


def test_a_code_object_gives_each_kernel_its_descriptor_and_metadata():
    source = b"""__attribute__((reqd_work_group_size(128, 1, 1))) kernel void k(global int *p, int n) {
        local volatile int shared[32]; shared[n] = n; *p = shared[1]; }"""
    flags = "-x cl -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O1 -c - -o -"
    (code,) = read_code(run("clang", *flags.split(), input=source), "k.o", Options())
    function = next(each for each in build(code.program, Options()).functions if each.name == "k")
    assert function.kernel.fixed_lds_size == 128
    assert "kernarg_segment_ptr" in function.kernel.entry_sgprs
    assert function.kernel.metadata.required_workgroup_size == (128, 1, 1)
    assert function.kernel.metadata.argument_at(8).kind == "by_value"
