"""An edit never moves an address: what counts bytes is mended, or the edit is refused."""

import pytest
from control_support import LOAD, USE, expect, lines
from support import fix, needs

import gcnasm_wait
from gcnasm_wait.binary import tools
from gcnasm_wait.ir import sizes

GET, SET = "s_getpc_b64 s[4:5]", "s_setpc_b64 s[4:5]"
SCALAR_LOAD, SCALAR_USE = "s_load_dword s6, s[0:1], 0", "s_add_u32 s7, s6, 1"
TABLE = lines("s_endpgm", "table:", ".long 0x12345678")


@pytest.fixture(params=["with LLVM", "without LLVM"])
def llvm(request, monkeypatch):
    def missing(name, options):
        raise tools.ToolError(f"{name} was not found")

    if request.param == "without LLVM":
        monkeypatch.setattr(tools, "find", missing)


def refused(text, cause, mcpu="gfx942", **options):
    result = gcnasm_wait.fix(text, mcpu=mcpu, **options)
    assert result.exit_code == 1, result.findings
    assert "s_wait" not in result.text
    assert any(cause in note.message for finding in result.findings for note in finding.notes), (
        result.findings
    )


def made(text, **options):
    result = gcnasm_wait.fix(text, mcpu="gfx942", **options)
    assert result.ok and "s_waitcnt" in result.text, result.findings


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ext@REL32@LO+8", "ext@REL32@LO+12"),
        ("ext@rel32@lo+2*4", "ext@rel32@lo+4+2*4"),
        ("8+ext@rel32@lo", "8+ext@rel32@lo+4"),
        ("(ext@rel32@lo+8)", "(ext@rel32@lo+4+8)"),
        ("ext@GotPcRel32@lo+8", "ext@GotPcRel32@lo+12"),
    ],
)
def test_addend_is_mended_in_any_spelling(old, new):
    text = lines("k:", SCALAR_LOAD, GET, SCALAR_USE, f"s_add_u32 s4, s4, {old}", "s_endpgm")
    assert new + "\n" in fix(text, mcpu="gfx942").text


def test_addend_counts_from_the_getpc_that_was_copied():
    text = lines("k:", SCALAR_LOAD, GET, "s_mov_b64 s[8:9], s[4:5]", SCALAR_USE, "s_getpc_b64 s[10:11]")
    text += lines("s_add_u32 s8, s8, ext@rel32@lo+16", "s_addc_u32 s9, s9, ext@rel32@hi+24", "s_endpgm")
    assert "lo+20\ns_addc_u32 s9, s9, ext@rel32@hi+28" in fix(text, mcpu="gfx942").text


@pytest.mark.parametrize(
    "use",
    [
        "s_load_dword s8, s[4:5], 24",
        "s_load_dword s8, s[4:5], s9",
        "s_load_dword s8, s[4:5], s9 offset:16",
        "s_mov_b64 s[8:9], s[4:5]\ns_branch on\non:\ns_load_dword s10, s[8:9], 32",
        "v_mov_b32 v2, s4",
        "global_load_dword v1, v0, s[4:5] offset:16",
        "s_lshl2_add_u32 s4, s9, s4",
        "s_add_u32 s4, s4, s9",
        "s_mov_b32 s9, ext@rel32@lo+8\ns_add_u32 s4, s4, s9",
        ".set low, ext@rel32@lo+8\ns_add_u32 s4, s4, low",
        "s_add_u32 s4, s4, ext-.",
        "s_add_u32 s4, s4, ext@rel32@lo+16\ns_addc_u32 s5, s5, ext@rel32@hi+(.-k)",
        "s_swappc_b64 s[30:31], s[10:11]",
        ".p2align 4\ns_add_u32 s4, s4, ext@rel32@lo+12",
    ],
)
def test_use_that_is_not_mended_pins_the_code(use):
    refused(lines("k:", GET, SCALAR_LOAD, SCALAR_USE, use) + TABLE, "address")


def test_code_past_what_a_load_offset_spans_is_repaired():
    made(
        lines(
            "k:", GET, "s_load_dword s8, s[4:5], 12", "s_branch on", ".long 7", "on:", LOAD, USE, "s_endpgm"
        )
    )


def test_link_of_a_call_is_an_address_too():
    refused(lines("k:", "s_call_b64 s[4:5], on", "on:", LOAD, USE, "v_mov_b32 v2, s4") + TABLE, "address")


def test_offset_pins_another_function():
    first = lines("k:", GET, "s_load_dword s8, s[4:5], 28", "s_endpgm")
    refused(first + lines(".globl f", "f:", LOAD, USE) + TABLE, "address")


def test_edit_above_padding_that_an_offset_spans_is_refused():
    text = lines("k:", LOAD, USE, GET, "s_load_dword s8, s[4:5], 16", "s_endpgm", ".p2align 4", ".long 7")
    refused(text, "address")


def test_index_into_a_labelled_table_pins_nothing(llvm):
    address = lines(GET, "s_add_u32 s4, s4, table@rel32@lo+4", "s_addc_u32 s5, s5, table@rel32@hi+12")
    made(lines("k:", address, "global_load_dword v1, v0, s[4:5]", USE) + TABLE)


def test_relative_prefetch_pins_what_it_spans():
    text = lines("k:", "s_prefetch_data_pc_rel 20, null, 0", "global_load_b32 v1, v0, s[0:1]", USE)
    refused(text + TABLE, "address", "gfx1200")


def jump(addend):
    return lines(GET, f"s_add_u32 s4, s4, {addend}", "s_addc_u32 s5, s5, t@rel32@hi+12", SET)


@needs("llvm-mc", "llvm-objdump")
@pytest.mark.parametrize("addend", ["t@rel32@lo+8", "t@REL32@LO+8", "past@rel32@lo+4"])
def test_jump_lands_where_its_addend_says(addend):
    text = lines(".set past, t+4", "k:", LOAD, jump(addend), "t:", "s_waitcnt vmcnt(0)", USE + " ; !")
    expect(text + "s_endpgm\n")


@needs("llvm-mc", "llvm-objdump")
def test_code_that_a_jump_addend_skips_keeps_its_size():
    refused(lines("k:", jump("t@rel32@lo+16"), "t:", LOAD, USE, "s_mov_b32 s9, 0", "s_endpgm"), "address")


@pytest.mark.parametrize(
    "limit",
    [
        ".org {}",
        ". = k + {}",
        ".space {} - (. - k)",
        ".fill ({} - (. - k)) / 4, 4, 0",
        "end:\n.set left, {} - (end - k)\n.skip left",
    ],
)
@pytest.mark.parametrize("body", [USE, f".macro use\n{USE}\n.endm\nuse"])
def test_edit_is_made_only_if_it_fits_the_padding(limit, body, llvm):
    text = lines("k:", LOAD, body, "s_endpgm", limit, "z:", "s_endpgm")
    for expand in False, True:
        refused(text.format(16), "overrun the .", expand=expand)
        made(text.format(20), expand=expand)


def test_only_the_stretch_that_overflows_is_left(llvm):
    part = lines(LOAD, USE, "s_endpgm")
    result = gcnasm_wait.fix(lines("k:", part, ".org 32", part, ".org 48"), mcpu="gfx942")
    assert (result.exit_code, result.text.count("s_waitcnt")) == (1, 1)


def test_distance_in_a_byte_must_still_fit(llvm):
    text = lines("k:", LOAD, USE, ".fill {}, 4, 0xbf800000", "end:", "s_endpgm", ".data", ".byte end - k")
    refused(text.format(60), "overrun the .byte")
    made(text.format(59))


@pytest.mark.parametrize(
    ("shape", "words"),
    [(("s_cbranch_scc0 far", "{}", "far:"), 32767), (("1:", "{}", "s_cbranch_scc0 1b"), 32767)],
)
def test_edit_is_made_only_if_the_branch_still_reaches(shape, words):
    def text(count):
        body = lines(LOAD, USE, f".fill {count}, 4, 0xbf800000")
        return lines("k:", *shape, "s_endpgm").format(body)

    refused(text(words - 3), "the reach of the branch")
    made(text(words - 4))


def test_a_branch_over_nothing_but_instructions_must_still_reach():
    def text(count):
        filler = ["v_mov_b32 v9, 0x12345"] * count
        return lines("k:", "s_cbranch_scc0 far", LOAD, USE, *filler, "far:", "s_endpgm")

    refused(text(16382), "the reach of the branch")
    made(text(16381))


def test_force_zero_says_where_its_drains_do_not_fit(llvm):
    result = gcnasm_wait.fix(lines("k:", USE, "s_endpgm", ".org 8"), mcpu="gfx942", force_zero=True)
    assert not result.changed
    assert [finding.message for finding in result.findings if "no drain was added" in finding.message]


def test_instruction_that_many_pins_span_is_sized_once(monkeypatch):
    sized = []

    def counted(program, name, operands, index):
        sized.append(index)
        return 4, 4

    monkeypatch.setattr(sizes, "instruction_size", counted)
    loads = [f"s_load_dword s{6 + n}, s[4:5], {400 + 4 * n}" for n in range(20)]
    gcnasm_wait.check(lines("k:", GET, *loads, *["v_mov_b32 v1, 0"] * 150, "s_endpgm"), mcpu="gfx942")
    assert 100 <= len(sized) <= 400
