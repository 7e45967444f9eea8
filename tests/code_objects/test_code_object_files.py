"""Single code objects, linked or not, and their listings."""

import random

import pytest
from objects_support import CALLS, DRAIN, TOOLCHAIN, WAIT, assemble, check, kernel, places, run, without
from support import llvm_mc

from gcnasm_wait.binary.code_object import target_of
from gcnasm_wait.binary.load import read_code
from gcnasm_wait.binary.recognise import is_compiled
from gcnasm_wait.cli.inputs import fix_bytes
from gcnasm_wait.encodings.targets import PROCESSORS
from gcnasm_wait.options import Options
from gcnasm_wait.report.text import format_findings
from gcnasm_wait.results import InputError

pytestmark = TOOLCHAIN
RACE = "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v2, v1\ns_endpgm"
LISTINGS = [["-d"], ["-d", "--symbolize-operands"], ["-dr"], ["-D"]]


def compile_calls(folder, mcpu, *flags):
    (folder / "k.cl").write_text(CALLS)
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", "-nogpulib", "-O2"]
    run("clang", *target, *flags, "-c", folder / "k.cl", "-o", folder / "k.o")
    run("ld.lld", "-shared", folder / "k.o", "-o", folder / "k.co")
    return {"unlinked": (folder / "k.o").read_bytes(), "linked": (folder / "k.co").read_bytes()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return compile_calls(tmp_path_factory.mktemp("calls"), "gfx942")


@pytest.mark.parametrize(
    "flags",
    ["gfx803", "gfx90a:xnack+ -ffunction-sections", "gfx1100 -mwavefrontsize64", "gfx1201", "gfx1250"],
)
def test_compiled_calls_check_clean(flags, tmp_path):
    for data in compile_calls(tmp_path, *flags.split()).values():
        result = check(data)
        assert (result.findings, result.not_analysed) == ([], [])
        assert {"k", "hidden", "leaf", "tail"} <= set(result.analysed)


@pytest.mark.parametrize("form", ["unlinked", "linked"])
@pytest.mark.parametrize("word", [WAIT, DRAIN])
def test_lost_wait_in_a_local_function_is_caught(built, form, word):
    patched, offset = without(built[form], "hidden", word)
    assert places(check(patched)) == [("missing-wait", "hidden", offset + 4)]


def test_stripped_file_still_has_its_local_functions(built):
    assert len(check(run("llvm-strip", "-", input=built["linked"])).analysed) == 5
    stripped = run("llvm-strip", "-", input=without(built["linked"], "hidden", WAIT)[0])
    (finding,) = check(stripped).findings
    assert finding.code == "missing-wait" and finding.function.startswith(".text+0x")


@pytest.mark.parametrize("form", ["unlinked", "linked"])
@pytest.mark.parametrize("flags", LISTINGS, ids=" ".join)
def test_listing_gives_the_findings_of_its_file(built, form, flags):
    patched, offset = without(built[form], "hidden", WAIT)
    result = check(run("llvm-objdump", *flags, "-", input=patched), "gfx942")
    assert places(result) == [("missing-wait", "hidden", offset + 4)]
    assert result.analysed == check(patched).analysed


def test_listing_needs_a_target_but_no_llvm(monkeypatch, tmp_path):
    listing = run("llvm-objdump", "-d", "-", input=assemble(kernel(RACE), "gfx900"))
    monkeypatch.setenv("GCNASM_WAIT_LLVM_MC", str(tmp_path))
    assert places(check(listing.replace(b"\n", b"\r\n"), "gfx900")) == [("missing-wait", "k", 8)]
    with pytest.raises(InputError, match="pass --mcpu"):
        check(listing)


def test_line_missing_from_a_listing_is_not_passed_over():
    listing = run("llvm-objdump", "-d", "-", input=assemble(kernel("s_nop 1\n" + RACE), "gfx900"))
    kept = b"".join(line for line in listing.splitlines(True) if b"global_load" not in line)
    assert places(check(kept, "gfx900")) == [("machine-code", "k", 0)]


def test_listing_with_register_banks_and_unused_fields_is_read():
    tensor = ".long 0xd0310000, 0, 0x7c7c0400"
    body = f"{tensor}\ns_set_vgpr_msb 0x41\nds_load_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm"
    data = assemble(kernel(body).replace("next_free_vgpr 8", "next_free_vgpr 264"), "gfx1250")
    assert ("missing-wait", "k", 24) in places(check(data))
    assert places(check(run("llvm-objdump", "-dz", "-", input=data), "gfx1250")) == places(check(data))


def test_call_into_the_middle_of_an_instruction_is_refused():
    data = assemble(kernel("s_call_b64 s[30:31], 1\n" + RACE), "gfx900")
    assert places(check(data)) == [("unresolved-jump", "k", 0)]


def test_source_with_a_listings_comments_is_still_source():
    text = b"; a.o:\tfile format elf64-amdgpu\nk: // <k>:\n\ts_endpgm // 000000000000: BF810000\n"
    assert not is_compiled(text)


def test_notes_give_kernel_and_offset():
    assert format_findings(check(assemble(kernel(RACE), "gfx900")).findings).splitlines() == [
        "in:k+0x8: error[missing-wait]: v1 is read while its load may be in flight",
        "in:k+0x0: note: loaded here, with no vector memory operations after it",
        "in:k+0x8: help: insert 's_waitcnt vmcnt(0)' before this instruction",
    ]


@pytest.mark.parametrize("linkage", ["", ".globl sub"])
def test_subroutine_in_an_unlinked_object_is_followed(linkage):
    body = f"s_call_b64 s[4:5], sub\nv_mov_b32 v2, v1\ns_endpgm\n{linkage}\nsub: ds_read_b32 v1, v0\n"
    data = assemble(kernel(body + "s_setpc_b64 s[4:5]"), "gfx900")
    assert places(check(data)) == [("missing-wait", "k", 4)]
    assert places(check(run("llvm-objdump", "-dr", "-", input=data), "gfx900")) == places(check(data))


def test_descriptor_says_whether_flat_can_reach_lds():
    body = "flat_load_dword v1, v[2:3]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_endpgm"
    results = [check(assemble(kernel(body, "accum_offset 4", f"tg_split {n}"), "gfx90a")) for n in (0, 1)]
    assert [result.ok for result in results] == [False, True]


def test_descriptor_gives_the_wave_size():
    # Only in wave64 is s5 part of the mask.
    body = "s_load_dword s5, s[0:1], 0\n.long 0xd5010001, 0x00120702\ns_endpgm"
    wave32 = assemble(kernel(body, "wavefront_size32 1"), "gfx1030")
    wave64 = assemble(kernel(body, "wavefront_size32 0"), "gfx1030", "-mattr=+wavefrontsize64")
    assert (check(wave32).ok, check(wave64).ok) == (True, False)


def test_descriptor_gives_the_preload_length():
    settings = ("accum_offset 4", "user_sgpr_count 4", "user_sgpr_kernarg_preload_length 2")
    (code,) = read_code(assemble(kernel("s_endpgm", *settings), "gfx942"), "in", Options())
    assert "\t.amdhsa_user_sgpr_kernarg_preload_length 2\n" in code.program.source.lines


def test_header_gives_the_target_that_llvm_wrote():
    known = llvm_mc("", "help").stderr.decode().split()
    for processor in (each for each in PROCESSORS if each in known):
        assert target_of(assemble("", processor), None).processor == processor
    for attribute, xnack in ("", None), ("+xnack", True), ("-xnack", False):
        assert target_of(assemble("", "gfx90a", f"-mattr={attribute}"), None).xnack is xnack


def test_code_that_llvm_cannot_decode_is_never_clean():
    assert places(check(assemble(kernel("s_nop 0\n.long -1\ns_endpgm"), "gfx900"))) == [
        ("machine-code", "k", 4)
    ]
    with pytest.raises(InputError, match="cannot disassemble"):
        check(assemble(kernel("s_endpgm"), "gfx700"))


def test_fix_needs_source(built):
    for data in built["linked"], run("llvm-objdump", "-d", "-", input=built["linked"]):
        with pytest.raises(InputError, match="needs assembly source"):
            fix_bytes(data, "in", Options("gfx942"))


@pytest.mark.parametrize("form", ["unlinked", "linked"])
def test_truncated_file_is_an_input_error(built, form):
    for size in *range(4, 70, 3), *range(70, len(built[form]), 499):
        with pytest.raises(InputError):
            check(built[form][:size])


def test_damaged_file_gives_a_result_or_an_input_error(built):
    choose, refused = random.Random(0), 0
    for data in [*built.values()] * 7:
        damaged = bytearray(data)
        for _ in range(12):  # the tables are at the end
            damaged[-choose.randrange(1, 1800)] = choose.choice([0, 255, choose.randrange(256)])
        try:
            check(bytes(damaged))
        except InputError:
            refused += 1
    assert 0 < refused < 14
