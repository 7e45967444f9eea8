"""Offload binaries, kpacks and static archives, alone and in folders."""

import struct
import subprocess
import sys
from functools import cache

import msgpack
import pytest
from objects_support import assemble, run
from support import needs

from gcnasm_wait.binary.compression import zstd
from gcnasm_wait.binary.containers import members
from gcnasm_wait.binary.sections import Unreadable
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError

pytestmark = needs("llvm-mc", "llvm-objdump", "llvm-ar")
RACE = ".type k,@function\nk:\ns_load_dword s0, s[4:5], 0\n%s\ns_mov_b32 s1, s0\ns_endpgm\n"
LONG = "a_member_with_a_long_name.o"


@cache
def good():
    return assemble(RACE % "s_waitcnt lgkmcnt(0)", "gfx90a")


@cache
def bad():
    return assemble(RACE % "", "gfx942")


@cache
def host(section=".data", contents=b"\0"):
    text = f".section {section}\n.globl h\nh: .byte {','.join(map(str, contents))}\n"
    return run("llvm-mc", "-triple=x86_64-linux", "-filetype=obj", input=text.encode())


def package(*images, version=2):
    start, entries, body = 32 + 40 * len(images), b"", b""
    for image in images:
        entries += struct.pack("<HHIQQQQ", 1, 4, 0, start, 0, start + len(body), len(image))
        body += image + bytes(-len(image) % 8)
    head = struct.pack("<IQQQ", version, start + len(body), 32, 40 if version == 1 else len(images))
    return b"\x10\xff\x10\xad" + head + entries + body


def kpack(scheme="zstd-per-kernel"):
    """The first library's code is correct, and the second's is not."""
    toc = {"libgood.so": {"gfx90a": {"ordinal": 0}}, "libbad.so#0": {"gfx942": {"ordinal": 1}}}
    if scheme == "none":
        body = good() + bad()
        fields = {
            "blobs": [{"offset": 64, "size": len(good())}, {"offset": 64 + len(good()), "size": len(bad())}]
        }
    else:
        frames = [zstd.compress(each) for each in (good(), bad())]
        body = struct.pack("<I", 2) + b"".join(struct.pack("<I", len(each)) + each for each in frames)
        fields = {"zstd_offset": 64}
    table = msgpack.packb({"compression_scheme": scheme, "toc": toc, **fields})
    return struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(body)) + body + table


def library(name):
    reference = {"kernel_name": name, "kpack_search_paths": [".kpack/k_@GFXARCH@.kpack"]}
    return host(".rocm_kpack_ref", msgpack.packb(reference))


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def archive(folder, files, *flags):
    run("llvm-ar", "rcS" if "--thin" in flags else "rc", *flags, folder / "lib.a", *write(folder, files))
    return folder / "lib.a"


def faults(data, path="in"):
    """Which code object each finding is in."""
    return [each.notes[-1].message for each in check_bytes(data, str(path), Options()).findings]


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "gcnasm_wait", *map(str, arguments)], capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


def test_every_entry_of_an_offload_binary_is_checked():
    data = host(".llvm.offloading", package(good(), version=1) + package(good(), bad()))
    assert faults(data) == ["in code object 3 of this file, for gfx942"]


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_every_entry_of_a_kpack_is_checked(scheme):
    assert faults(kpack(scheme)) == ["in code object 2 of this file, for gfx942, from libbad.so#0"]


def test_unknown_versions_and_schemes_are_refused():
    for data in package(bad(), version=3), b"KPAK\2" + kpack()[5:], kpack("lz4"):
        with pytest.raises(InputError, match="unknown"):
            faults(data)


def test_a_library_is_checked_through_its_kpack(tmp_path):
    path = tmp_path / "lib.so"
    with pytest.raises(InputError, match="kpack that was not found"):
        faults(library("libbad.so"), path)
    write(tmp_path, {".kpack/k_gfx9.kpack": kpack()})
    assert (len(faults(library("libbad.so"), path)), faults(library("libgood.so"), path)) == (1, [])
    with pytest.raises(InputError, match="has none for other"):
        faults(library("other"), path)
    with pytest.raises(InputError, match="does not say which"):
        faults(host(".rocm_kpack_ref", b"\x80"), path)


@pytest.mark.parametrize("flag", ["--format=gnu", "--format=bsd", "--thin"])
def test_every_member_of_an_archive_is_checked(tmp_path, flag):
    path = archive(tmp_path, {"host.o": host(), "odd.txt": b"x", "good.o": good(), LONG: bad()}, flag)
    (note,) = faults(path.read_bytes(), path)
    assert note.startswith("in code object 2 of this file, for gfx942, from ") and note.endswith(LONG)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"rdc.o": b"BC\xc0\xde amdgcn-amd-amdhsa"}, "rdc.o is still bitcode"),
        ({"gone.o": b""}, "not found"),
        ({"cut.o": b"\x7fELF\2\1\1" + bytes(11) + b"\xe0\0"}, "cut.o: this file is damaged"),
        ({"odd.o": b"\0hip_fatbin"}, "odd.o: this seems to hold GPU code"),
    ],
)
def test_a_member_that_cannot_be_checked_is_an_error_that_hides_no_other(tmp_path, files, message):
    path = archive(tmp_path, {**dict.fromkeys(files, good()), "bad.o": bad()}, "--thin")
    write(tmp_path, files)
    (tmp_path / "gone.o").unlink(missing_ok=True)
    result = check_bytes(path.read_bytes(), str(path), Options())
    assert [each.code for each in result.findings] == ["missing-wait", "machine-code"]
    assert message in result.findings[-1].message and result.exit_code == 2


def test_every_unreadable_member_is_named(tmp_path):
    path = archive(tmp_path, {"a.o": b"\0hip_fatbin", "b.o": b"\0hip_fatbin"})
    with pytest.raises(InputError, match=r"a\.o: ") as caught:
        faults(path.read_bytes())
    assert [note.message[:4] for note in caught.value.notes] == ["b.o:"]


def test_a_baseline_keeps_the_entries_of_an_unreadable_member(tmp_path):
    path, known = archive(tmp_path, {"good.o": good(), "bad.o": bad()}, "--thin"), tmp_path / "known.json"
    assert command("check", path, "--write-baseline", known)[0] == 0
    (tmp_path / "bad.o").unlink()
    assert command("check", path, "--write-baseline", known)[0] == 2
    assert "missing-wait" in known.read_text()


def test_a_truncated_container_is_refused_wherever_it_is_cut(tmp_path):
    packed = archive(tmp_path, {LONG: bad(), "host.o": host()}).read_bytes()
    for data in package(good(), bad()), kpack(), kpack("none"), packed:
        for size in range(9, len(data) - 1):
            with pytest.raises(Unreadable):
                list(members(data[:size]))


def test_a_damaged_byte_is_refused_or_changes_no_count(tmp_path):
    for data in kpack(), kpack("none"), archive(tmp_path, {"a.o": good(), LONG: bad()}).read_bytes():
        for at in [*range(8, 64), *range(len(data) - 130, len(data))]:
            try:
                found = list(members(data[:at] + b"\xc1" + data[at + 1 :]))
            except Unreadable:
                continue
            assert len(found) == 2


def test_a_folder_says_what_it_passed_over(tmp_path):
    archive(tmp_path, {"host.o": host()})
    source = b'.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\ns_endpgm\n'
    files = {".kpack/k_gfx9.kpack": kpack(), "libbad.so": library("libbad.so"), "k.amdgcn": source}
    write(tmp_path, {**files, "k.S": b"", "k.gcn": source, "l.gcn": source, ".git/k.s": b""})
    status, out, err = command("check", tmp_path)
    assert (status, out.count("error[")) == (1, 1)
    assert err.splitlines() == [
        "gcnasm-wait: passed over 1 .S file (it needs the C preprocessor), 2 files with no GPU code, "
        "1 library whose kpack was read, 1 hidden path, 2 other files",
        "gcnasm-wait: analysed 3 functions in 2 files; 1 error",
    ]
    write(tmp_path, {"pyproject.toml": b'[tool.gcnasm-wait]\nsuffixes = [".gcn"]\n'})
    assert "4 functions in 3 files" in command("check", tmp_path)[2]
    write(tmp_path, {"pyproject.toml": b'[tool.gcnasm-wait]\nsuffixes = ["*.gcn"]\n'})
    status, _, err = command("check", tmp_path)
    assert status == 2 and "'suffixes'" in err
