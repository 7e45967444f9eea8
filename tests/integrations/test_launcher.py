"""`gcnasm-wait-cc` in front of the real clang and llvm-mc."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support import ROOT, needs, tool

pytestmark = needs("clang", "llvm-mc", "llvm-objdump")

CLANG = [tool("clang"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942"]
OPENCL = [*CLANG, "-nogpulib", "-O2"]
HIP = [tool("clang"), "-xhip", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", "-O2"]
MC = [tool("llvm-mc"), "-triple", "amdgcn-amd-amdhsa", "--mcpu=gfx942", "-filetype=obj"]

CLANG_23 = shutil.which("clang-23")
needs_offloading = needs("ld.lld", "clang-offload-bundler", "clang-linker-wrapper", "llvm-offload-binary")

HIDDEN = (ROOT / "examples/cmake/hidden_load.cl").read_text()
PLAIN = "kernel void k(global int *p, local int *l) { l[p[0]] = p[1]; p[2] = l[p[3]]; }\n"
RACY = "k:\n\tglobal_load_dword v1, v0, s[0:1]\n\tv_mov_b32 v2, v1\n\ts_endpgm\n"


def as_hip(opencl):
    """With the one declaration that the host half needs from the HIP headers."""
    launch = (
        "struct dim3 { unsigned x, y, z; };\n"
        'extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n'
    )
    return launch + opencl.replace("global int", "int").replace("kernel ", "__attribute__((global)) ")


def launch(*command, flags="", input="", **environment):
    environment = os.environ | {"GCNASM_WAIT_FLAGS": flags} | environment
    done = subprocess.run(
        ["gcnasm-wait-cc", *command], input=input, capture_output=True, text=True, env=environment
    )
    assert "Traceback" not in done.stderr
    return done


def succeed(*command, **how):
    done = launch(*command, **how)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def direct(*command):
    return subprocess.run(command, capture_output=True, text=True)


def waits_after_load(listing):
    return "s_waitcnt vmcnt(0)" in listing.partition("global_load_dword")[2].partition("s_endpgm")[0]


def disassembly(path):
    return subprocess.check_output([tool("llvm-objdump"), "-d", path], text=True)


def section(path, name):
    with open(path, "rb") as file:
        return ELFFile(file).get_section_by_name(name).data()


def device_disassembly(path, target="gfx942"):
    Path("fat").write_bytes(section(path, ".hip_fatbin"))
    unbundle = ["--unbundle", "--type=o", f"--targets=hipv4-amdgcn-amd-amdhsa--{target}"]
    subprocess.run([tool("clang-offload-bundler"), *unbundle, "--input=fat", "--output=k.co"], check=True)
    return disassembly("k.co")


def test_load_hidden_in_opencl_is_repaired():
    name = 'odd $"\\ name.cl'
    Path(name).write_text(HIDDEN)
    os.mkdir("tmp")
    direct(*OPENCL, "-c", name, "-o", "direct.o")
    succeed(*OPENCL, "-Werror", "-MD", "-c", name, "-o", "k.o", TMPDIR=os.path.abspath("tmp"))
    assert waits_after_load(disassembly("k.o"))
    assert not waits_after_load(disassembly("direct.o"))
    assert Path("k.d").read_text().startswith("k.o:")
    assert os.listdir("tmp") == []


@pytest.mark.parametrize("flags", [["-g"], ["-mcpu=gfx1100", "-mwavefrontsize64"], ["-mcpu=gfx1201"]])
def test_text_is_identical_when_nothing_needs_repair(flags):
    Path("k.cl").write_text(PLAIN)
    direct(*OPENCL, *flags, "-c", "k.cl", "-o", "direct.o")
    succeed(*OPENCL, *flags, "-c", "k.cl")
    assert section("k.o", ".text") == section("direct.o", ".text")


@needs("ld.lld", "clang-offload-bundler")
def test_hip_device_code_is_repaired_for_each_target_and_host_code_is_left():
    Path("k.hip").write_text(as_hip(HIDDEN))
    command = [*HIP, "--offload-arch=gfx90a:xnack-", "-c", "k.hip", "-o"]
    direct(*command, "direct.o")
    succeed(*command, "k.o")
    assert section("k.o", ".text") == section("direct.o", ".text")
    assert waits_after_load(device_disassembly("k.o"))
    assert waits_after_load(device_disassembly("k.o", "gfx90a:xnack-"))


def test_assembly_output_is_repaired():
    Path("k.cl").write_text(HIDDEN)
    succeed(*OPENCL, "-S", "k.cl")
    assert waits_after_load(Path("k.s").read_text())
    assert waits_after_load(succeed(*OPENCL, "-S", "-xcl", "-", "-o", "-", input=HIDDEN))


@needs("ld.lld", "clang-offload-bundler")
def test_saved_temporaries_hold_the_repair():
    Path("k.hip").write_text(as_hip(HIDDEN))
    succeed(*HIP, "-save-temps", "-c", "k.hip")
    (assembly,) = Path().glob("*gfx942.s")
    assert waits_after_load(assembly.read_text())
    assert waits_after_load(disassembly(assembly.with_suffix(".o")))


@pytest.mark.parametrize(
    "command",
    [
        [*CLANG, "-Werror", "-Iinc", "-Wa,-defsym,USE=1", "-c", "k.s", "-o", "k.o"],
        [*CLANG, "-Iinc", "-Wa,-defsym,USE=1", "-c", "-xassembler", "-", "-o", "k.o"],
        [*MC, "-I", "inc", "--defsym", "USE=0x1", "k.s", "-o", "k.o"],
        [*MC, "-Iinc", "-defsym=USE=1", "-o=k.o"],
        [MC[0], "@flags"],
    ],
    ids=["clang", "clang stdin", "llvm-mc", "llvm-mc stdin", "response file"],
)
def test_assembly_input_is_repaired_with_the_tools_own_flags(command):
    text = '.if USE\n.include "load.inc"\n.endif\n\tv_mov_b32 v2, v1\n\ts_endpgm\n'
    os.mkdir("inc")
    Path("inc/load.inc").write_text("k:\n\tglobal_load_dword v1, v0, s[0:1]\n")
    Path("k.s").write_text(text)
    Path("flags").write_text(" ".join(MC[1:]) + " -I 'inc' --defsym USE=1\nk.s -o k.o")
    succeed(*command, input=text)
    assert waits_after_load(disassembly("k.o"))
    assert Path("k.s").read_text() == text


@pytest.mark.parametrize("command", [[*CLANG, "-c"], MC], ids=["clang", "llvm-mc"])
def test_debug_information_names_no_temporary_file(command):
    Path("k.s").write_text(RACY)
    succeed(*command, "-g", "k.s", "-o", "k.o")
    assert b"gcnasm-wait-" not in Path("k.o").read_bytes()
    assert b"k.s" in Path("k.o").read_bytes()


def test_preprocessed_assembly_is_repaired_and_reported_at_its_own_lines():
    Path("regs.h").write_text("#define DATA v1\n" + "\n" * 20)
    Path("k.S").write_text('#include "regs.h"\n' + RACY.replace("v1", "DATA"))
    done = launch(*CLANG, "-c", "k.S", flags="--check")
    assert done.stderr.startswith("k.S:4: error[missing-wait]")
    assert "\nk.S:3: note:" in done.stderr
    succeed(*CLANG, "-c", "k.S")
    assert waits_after_load(disassembly("k.o"))


def test_check_fails_the_build_and_warn_only_does_not():
    Path("k.cl").write_text(HIDDEN)
    done = launch(*OPENCL, "-c", "k.cl", flags="--check")
    assert (done.returncode, os.listdir()) == (1, ["k.cl"])
    assert done.stderr.startswith("<gfx942 assembly of k.cl>:")
    assert "error[missing-wait]" in done.stderr
    done = launch(*OPENCL, "-c", "k.cl", flags="--check --warn-only")
    assert done.returncode == 0
    assert "warning[missing-wait]" in done.stderr
    assert not waits_after_load(disassembly("k.o"))


def test_code_that_was_not_analysed_fails_the_build():
    Path("k.s").write_text("k:\n\ts_setpc_b64 s[4:5]\n.Lhidden:\n\ts_endpgm\n")
    done = launch(*MC, "k.s", "-o", "k.o")
    assert (done.returncode, os.listdir()) == (2, ["k.s"])
    assert "error[unresolved-jump]" in done.stderr


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ([*OPENCL, "-c", "k.cl"], "kernel void k() { oops; }"),
        ([*OPENCL, "-Wl,-s", "-c", "k.cl"], "#warning careful\n" + PLAIN),
        ([*OPENCL, "--no-such-flag", "-c", "k.cl"], PLAIN),
        ([*OPENCL, "-E", "k.cl"], PLAIN),
        ([*CLANG, "-c", "k.s"], RACY + "\tv_no_such_thing\n"),
        ([*CLANG, "-c", "k.s"], RACY + "\t.no_such_directive\n"),
        ([*MC, "-o", "k.o", "k.s"], RACY + '\t.warning "careful"\n'),
        ([*MC, "-o", "k.o", "missing.s"], None),
        ([MC[0], "-triple=amdgcn", "-mcpu=gfx942", "--disassemble", "k.txt"], "0x00 0x00 0x81 0xbf"),
        ([tool("clang"), "-S", "-o", "-", "ship.c"], "int main(void) { return 0; }"),
        (["sh", "-c", "echo gfx942 >> log; cat log; rm log; exit 7"], None),
    ],
)
def test_status_and_messages_are_the_tools_own(command, text):
    if text is not None:
        Path(command[-1]).write_text(text)
    ours, theirs = launch(*command), direct(*command)
    assert theirs.stdout or theirs.stderr
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)


@needs_offloading
@pytest.mark.parametrize("flag", ["--offload-new-driver", "-foffload-lto"])
def test_hip_that_would_be_compiled_by_the_linker_is_repaired(flag):
    Path("k.hip").write_text(as_hip(HIDDEN))
    succeed(*HIP, flag, "-Werror", "-c", "--", "k.hip")
    assert waits_after_load(device_disassembly("k.o"))


@needs_offloading
@pytest.mark.skipif(not CLANG_23, reason="needs clang 23: clang-23 not on PATH")
def test_default_hip_build_of_clang_23_is_repaired():
    Path("k.hip").write_text(as_hip(HIDDEN))
    # Its linker and bundler may be missing, and those of LLVM 22 serve for machine code.
    command = [CLANG_23, *HIP[1:], "-B", str(Path(tool("clang-linker-wrapper")).resolve().parent), "k.hip"]
    done = launch(*command, "-c", flags="--check")
    assert (done.returncode, os.listdir()) == (1, ["k.hip"])
    succeed(*command, "-Werror", "-c")
    assert waits_after_load(device_disassembly("k.o"))
    assert waits_after_load(succeed(*command, "-S", "-o", "-"))


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ([*OPENCL, "-flto", "k.cl"], "-fno-lto"),
        ([*OPENCL, "-flto", "-ffat-lto-objects", "k.cl"], "-fno-lto"),
        ([*HIP, "--cuda-device-only", "-fgpu-rdc", "k.hip"], "-fno-gpu-rdc"),
        ([HIP[0], "-fopenmp", "--offload-arch=gfx942", "-nogpulib", "k.c"], "--check-at-link"),
        ([*HIP, "--offload-arch=amdgcnspirv", "k.hip"], "drop that target"),
        (["env", *OPENCL, "k.cl"], "directly before"),
    ],
)
def test_code_that_would_go_unchecked_is_refused_with_advice(command, advice):
    for name in "k.cl", "k.hip", "k.c":
        Path(name).touch()
    done = launch(*command, "-c", "-o", "k.o")
    assert (done.returncode, Path("k.o").exists()) == (2, False)
    assert done.stderr.startswith("gcnasm-wait: error: ")
    assert advice in done.stderr


def test_bitcode_is_let_through_on_request():
    Path("k.cl").write_text(HIDDEN)
    done = launch(*OPENCL, "-flto", "-c", "k.cl", flags="--warn-only")
    assert done.returncode == 0
    assert done.stderr.startswith("gcnasm-wait: warning: the GPU code is left as bitcode")
    succeed(*OPENCL, "-emit-llvm", "-c", "k.cl")
    assert Path("k.o").read_bytes()[:2] == Path("k.bc").read_bytes()[:2] == b"BC"


@needs("ld.lld")
@pytest.mark.parametrize(
    "link",
    [
        [*OPENCL, "-flto=thin", "k.cl", "-o", "k.co"],
        [*CLANG, "k.o", "-o", "k.co"],
        [
            tool("ld.lld"),
            "-shared",
            "k.o",
            "-plugin-opt=mcpu=gfx942",
            "--lto-obj-path=own.o",
            "--output=k.co",
        ],
    ],
    ids=["one step", "clang", "lld"],
)
def test_code_that_the_linker_generates_is_checked(link):
    Path("k.cl").write_text(HIDDEN)
    direct(*OPENCL, "-flto", "-c", "k.cl")
    done = launch(*link)
    assert (done.returncode, Path("k.co").exists()) == (1, False)
    assert done.stderr.startswith("<gfx942 code linked into k.co>:hidden_load+0x")
    assert "error[missing-wait]" in done.stderr
    assert "compile without -flto" in done.stderr


@needs("ld.lld")
def test_linked_code_passes_when_safe_or_empty_or_only_warned_of():
    for text in PLAIN, "":
        succeed(*OPENCL, "-flto", "-xcl", "-", input=text)
    done = launch(*OPENCL, "-flto", "-xcl", "-", "-o", "k.co", input=HIDDEN, flags="--warn-only")
    assert (done.returncode, Path("k.co").exists()) == (0, True)
    assert "warning[missing-wait]" in done.stderr
    assert "never changed" in launch(*OPENCL, "-flto", "-xcl", "-", input=PLAIN, flags="--force-zero").stderr


@needs("ld.lld")
def test_link_of_machine_code_does_not_undo_a_comment():
    Path("k.s").write_text(RACY.replace("v2, v1", "v2, v1 ; gcnasm-wait: ignore[missing-wait]"))
    succeed(*CLANG, "k.s", "-o", "k.co")
    assert not waits_after_load(disassembly("k.co"))


@needs_offloading
@pytest.mark.parametrize("driver", ["--no-offload-new-driver", "--offload-new-driver"])
def test_relocatable_device_code_is_checked_at_its_link(driver):
    Path("k.hip").write_text(as_hip(HIDDEN))
    succeed(*HIP, driver, "-fgpu-rdc", "-fPIC", "-c", "k.hip", flags="--check-at-link")
    link = [HIP[0], driver, "--offload-arch=gfx942", "-fgpu-rdc", "--hip-link", "-no-hip-rt", "-shared"]
    done = launch(*link, "k.o", "-o", "k.so")
    assert (done.returncode, Path("k.so").exists()) == (1, False)
    assert "error[missing-wait]" in done.stderr


def test_advice_names_the_variable_and_works_there():
    Path("k.s").write_text(
        "k:\n\tglobal_load_dword v1, v0, s[0:1]\n\tglobal_load_dword v0, v2, s[0:1]\n\ts_endpgm\n"
    )
    done = launch(*MC, "k.s", "-o", "k.o", flags="--check --strict")
    assert "--mcpu gfx942:xnack- in GCNASM_WAIT_FLAGS clears this finding" in done.stderr
    succeed(*MC, "k.s", "-o", "k.o", flags="--check --strict --mcpu gfx942:xnack-")


def test_host_compile_loads_no_analysis_and_starts_no_second_process():
    Path("m.c").write_text("int main(void) { return 0; }")
    done = launch(tool("clang"), "-c", "m.c", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert Path("m.o").exists()
    assert "gcnasm_wait.cli.launcher" in loaded
    assert not loaded & {"subprocess", "typer", "gcnasm_wait.fixer", "gcnasm_wait.cli.console"}


def test_bad_set_up():
    Path("k.s").write_text(RACY)
    done = launch(*MC, "k.s", flags="--chekc")
    assert (done.returncode, done.stderr) == (
        2,
        "gcnasm-wait: error: GCNASM_WAIT_FLAGS: No such option: --chekc (Possible options: --check)\n",
    )
    assert launch("no-such-compiler", "k.s").returncode == 127
    assert launch().returncode == 2


@needs("ld.lld")
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_cmake_example():
    subprocess.run(
        ["cmake", "-S", ROOT / "examples/cmake", "-B.", f"-DCMAKE_C_COMPILER={CLANG[0]}"], check=True
    )
    subprocess.run(["cmake", "--build", "."], check=True)
    listing = disassembly("kernels.hsaco")
    assert waits_after_load(listing.partition("<hidden_load>:")[2])
    assert waits_after_load(listing.partition("<copy>:")[2])
