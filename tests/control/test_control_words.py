"""Data words are analysed as instructions, and numeric branches follow their targets through a repair."""

import random

import pytest
from control_support import LOAD, USE, disassembly, expect, lines, repaired
from support import needs

import gcnasm_wait

LLVM = needs("llvm-mc", "llvm-objdump")
LOAD_WORDS = ".long 0xdc508000, 0x01000000"
USE_WORD = ".long 0x7e120301"
WAIT_WORD = ".long 0xbf8c0f70"


@LLVM
@pytest.mark.parametrize(("load", "use"), [(LOAD_WORDS, USE), (LOAD, USE_WORD), (LOAD_WORDS, USE_WORD)])
def test_words_are_the_instructions_they_encode(load, use):
    assert disassembly(lines(load, use)) == disassembly(lines(LOAD, USE))
    expect(lines("k:", load, WAIT_WORD, use, "s_endpgm"))
    text = lines("k:", load, use + " ; !", "s_endpgm")
    expect(text)
    assert repaired(text) == text.replace(use, "s_waitcnt vmcnt(0)\n" + use)


@LLVM
def test_wait_inside_a_line_of_words_needs_expansion():
    text = lines("k:", LOAD_WORDS + ", 0x7e120301", "s_endpgm")
    assert gcnasm_wait.fix(text, mcpu="gfx900").exit_code == 1
    assert disassembly(repaired(text, expand=True))[1] == "s_waitcnt vmcnt(0)"


@LLVM
@pytest.mark.parametrize(
    ("before", "after"), [(-6, -7), (-4, -4), (-10, -11), (5, 5)], ids=["load", "use", "below", "above"]
)
def test_dead_branch_that_lands_on_no_instruction_keeps_its_aim(before, after):
    code = ["k:", "s_branch 0", LOAD, "v_add3_u32 v2, v1, v1, v1", "s_nop 0", "s_endpgm", "s_branch {}"]
    text = lines(*code)
    expected = text.replace("v_add3", "s_waitcnt vmcnt(0)\nv_add3").format(after)
    assert repaired(text.format(before)) == expected


@LLVM
def test_word_that_is_no_instruction_is_refused_only_where_control_reaches_it():
    expect(lines("k:", ".long 0xffffffff ; !machine-code", "s_endpgm"))
    expect(lines("k:", "s_endpgm", ".long 0xffffffff"))


@LLVM
@pytest.mark.parametrize(
    "words",
    [
        "0xd0310000, 0x00000000, 0x7c7c0400",
        "0xcc350000, 0x00020501, 0xcc330000, 0x04a23108",
        "0xcc350000, 0x00020501, 0xcc880064, 0x1a021108",
    ],
)
def test_words_with_unused_fields_at_zero_are_decoded(words):
    loads = ("s_load_b32 s4, s[20:21], 0", "ds_load_b32 v8, v0")
    expect(lines("k:", *loads, f".long {words} ; !", "s_endpgm"), "gfx1250", lds_dma="trust")


@LLVM
def test_word_under_a_register_bank_is_decoded():
    load = ("s_set_vgpr_msb 0x40", "ds_load_b32 v1, v0", "s_set_vgpr_msb 0x4001")
    expect(lines("k:", *load, ".long 0xbf860001", USE_WORD + " ; !", "s_endpgm"), "gfx1250")


@LLVM
def test_numeric_branch_is_followed():
    expect(lines("k:", LOAD, "s_cbranch_scc0 1", "s_waitcnt vmcnt(0)", USE + " ; !", "s_endpgm"))
    expect(lines("k:", LOAD, "s_cbranch_scc0 0", "s_waitcnt vmcnt(0)", USE, "s_endpgm"))
    expect(lines("k:", "s_branch 1 ; !unresolved-jump", LOAD, "s_endpgm"))


def numbered_kernel(seed):
    """Distinct instructions, so that the text of a branch's destination identifies it."""
    choose = random.Random(seed)
    kinds = [choose.choice(["load", "use", "use", "branch", "word"]) for _ in range(40)]
    addresses = [0]
    for kind in kinds:
        addresses.append(addresses[-1] + (2 if kind == "load" else 1))
    landings = [n for n, kind in enumerate(kinds) if kind in ("load", "use")]
    code = []
    for n, kind in enumerate(kinds):
        words, register = addresses[choose.choice(landings)] - addresses[n + 1], choose.randrange(1, 4)
        forms = {
            "load": f"global_load_dword v{register}, v0, s[0:1] offset:{4 * n + 4}",
            "use": f"v_mov_b32 v{10 + n}, v{register}",
            "branch": f"s_cbranch_scc0 {choose.choice([words, words & 0xFFFF])}",
            "word": f".long {0xBF850000 | words & 0xFFFF:#x}",
        }
        code.append(forms[kind])
    return lines("k:", *code, "s_endpgm")


@LLVM
@pytest.mark.parametrize("seed", range(2))
def test_numeric_branches_reach_the_same_instructions_after_a_repair(seed):
    text = numbered_kernel(seed)
    after = disassembly(repaired(text, expand=seed % 2 == 1))
    assert any(line.startswith("s_waitcnt") for line in after)
    assert [line for line in after if not line.startswith("s_waitcnt")] == disassembly(text)


@LLVM
def test_numeric_call_is_renumbered():
    text = lines("k:", LOAD, "s_call_b64 s[4:5], 2", USE, "s_endpgm", "s_setpc_b64 s[4:5]")
    assert "s_call_b64 s[4:5], -> s_setpc_b64 s[4:5]" in disassembly(repaired(text))


@pytest.mark.parametrize("line", [WAIT_WORD, "s_cbranch_scc0 0"])
def test_without_llvm_machine_code_is_left_alone_with_a_clear_reason(line, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("gcnasm_wait.binary.tools.DEFAULT_ROCM", str(tmp_path))
    for name in "ROCM_PATH", "GCNASM_WAIT_LLVM_MC":
        monkeypatch.delenv(name, raising=False)
    result = gcnasm_wait.fix(lines("k:", LOAD, line, USE, "s_endpgm"), mcpu="gfx900")
    assert (result.exit_code, result.changed) == (2, False)
    (finding,) = result.findings
    assert (finding.code, finding.line) == ("machine-code", 3)
    assert "install LLVM" in finding.message
