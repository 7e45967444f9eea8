"""Offload bundles, alone and inside host objects and libraries."""

import io
import struct
import zlib
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from objects_support import HIP, TOOLCHAIN, WAIT, assemble, bundle, check, kernel, places, run, without

from gcnasm_wait.binary.containers import members
from gcnasm_wait.cli.folders import OBJECT_SUFFIXES, SOURCE_SUFFIXES, find_files
from gcnasm_wait.results import InputError

pytestmark = TOOLCHAIN
ROCRAND = next(Path("/usr/lib").glob("*/librocrand.so.1"), None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hip")
    common = ["-x", "hip", "-nogpulib", "-nogpuinc", "-O2", "-fPIC", "-c", "--offload-arch=gfx942"]
    for name, flags in {
        "plain": ["--offload-arch=gfx1100"],
        "packed": ["--offload-compress"],
        "bitcode": ["-fgpu-rdc"],
        "host": ["--offload-host-only"],
    }.items():
        (folder / "k.hip").write_text(HIP.replace("NAME", name))
        run("clang", *common, *flags, folder / "k.hip", "-o", folder / f"{name}.o")
    run("ld.lld", "-shared", folder / "plain.o", folder / "packed.o", "-o", folder / "lib.so.1.0")
    (folder / "lib.so.1").symlink_to("lib.so.1.0")
    return folder


@pytest.fixture(scope="module")
def small():
    racy = kernel("ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm")
    return bundle(
        {
            "host-x86_64-unknown-linux-gnu-": b"",
            "hipv4-amdgcn-amd-amdhsa--gfx906:xnack+": assemble(kernel("s_endpgm"), "gfx906", "-mattr=+xnack"),
            "hipv4-amdgcn-amd-amdhsa--gfx906:xnack-": assemble(racy, "gfx906", "-mattr=-xnack"),
        }
    )


def compressed(data, version):
    stream = zlib.compress(data)
    sizes = {
        1: struct.pack("<I", len(data)),
        2: struct.pack("<II", 24 + len(stream), len(data)),
        3: struct.pack("<QQ", 32 + len(stream), len(data)),
    }
    return b"CCOB" + struct.pack("<HH", version, 0) + sizes[version] + bytes(8) + stream


def test_library_is_checked_in_every_bundle_and_target(folder):
    result = check((folder / "lib.so.1").read_bytes())
    assert (result.findings, result.analysed) == ([], ["plain", "plain", "packed"])


def test_mcpu_selects_among_the_targets(folder):
    data = (folder / "lib.so.1").read_bytes()
    assert check(data, "gfx942").analysed == ["plain", "packed"]
    with pytest.raises(InputError, match="no code for gfx90a, only for gfx1100, gfx942"):
        check(data, "gfx90a")


def test_lost_wait_in_a_host_object_names_its_code_object(folder):
    data = (folder / "plain.o").read_bytes()
    code = next(member.data for member in members(data) if member.target.endswith("gfx942"))
    patched, offset = without(code, "plain", WAIT)
    result = check(data.replace(code, patched))
    assert places(result) == [("missing-wait", "plain", offset + 4)]
    assert result.findings[0].notes[-1].message == "in code object 2 of this file, for gfx942"


def test_xnack_selects_too(small):
    assert [check(small, f"gfx906{each}").ok for each in (":xnack+", ":xnack-", "")] == [True, False, False]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_of_a_compressed_bundle_is_read(small, version):
    twice = compressed(small, version) + bytes(7) + compressed(small, version)
    assert places(check(twice, "gfx906:xnack-")) == [("missing-wait", "k", 8)] * 2


@pytest.mark.parametrize(
    ("name", "reason"), [("bitcode.o", "still bitcode"), ("host.o", "no code for an AMD")]
)
def test_file_without_machine_code_is_not_called_clean(folder, name, reason):
    with pytest.raises(InputError, match=reason):
        check((folder / name).read_bytes())


def test_folder_gives_each_file_with_gpu_code_once(folder):
    found = find_files([str(folder)], SOURCE_SUFFIXES + OBJECT_SUFFIXES, False)
    assert [Path(path).name for path in found] == ["bitcode.o", "lib.so.1.0", "packed.o", "plain.o"]


def test_damaged_bundle_is_an_input_error(small):
    packed = compressed(small, 3)
    damaged = [data[:size] for data in (small, packed) for size in (24, 30, 60, 250, len(data) - 1)]
    damaged += [
        small[:24] + b"\xff" * 8 + small[32:],
        small.replace(b"\x7fELF", b"\x7fELK"),
        packed[:16] + struct.pack("<Q", 1 << 60) + packed[24:],
        packed[:16] + struct.pack("<Q", 10) + packed[24:],
        packed[:8] + bytes(8) + packed[16:],
        packed[:6] + b"\1" + packed[7:],
        compressed(packed, 3),
    ]
    for data in damaged:
        with pytest.raises(InputError):
            check(data, "gfx906:xnack-")


@pytest.mark.skipif(ROCRAND is None, reason="needs Debian's librocrand1")
def test_shipped_library_is_clean_but_for_a_wait_that_is_taken_out():
    objects = [member.data for member in members(ROCRAND.read_bytes()) if "gfx906" in member.target]
    symbols = ELFFile(io.BytesIO(objects[0])).get_section_by_name(".symtab").iter_symbols()
    name = next(symbol.name for symbol in symbols if symbol.name.endswith(".kd")).removesuffix(".kd")
    result = check(without(objects[0], name, struct.pack("<I", 0xBF8CC07F))[0])
    assert len(result.analysed) > 1 and not result.not_analysed
    assert {(f.code, f.function) for f in result.findings} == {("missing-wait", name)}
