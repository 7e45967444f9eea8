"""Disassemble every opcode of the main formats, and hold the tables to what the format says.

Each word has register 40 in its format's result field and lower numbers elsewhere, so the
disassembler shows which instructions have a result and which operand it is.
"""

import re
import shutil
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location

import pytest
import support
from encodings_support import REPRESENTATIVES, decode, decoder, registers

import gcnasm_wait
from gcnasm_wait.encodings import events
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.mnemonics import Mnemonics
from gcnasm_wait.encodings.targets import Target

#: LLVM has no disassembler for gfx6 and gfx7, and LLVM 22 lacks the newest families.
DISASSEMBLED = [mcpu for mcpu in REPRESENTATIVES[2:] if mcpu not in ("gfx1170", "gfx1310")]
RESULT = 40
IN_RESULT_FIELD = re.compile(rf"\b([vsa])\[?{RESULT}\b")
MEMORY_UNITS = (op.SMEM, op.VMEM, op.DS, op.LDS_DIRECT, op.EXPORT, op.TENSOR)
# These read the register in the result field, or write none.
NO_RESULT = re.compile(r"s_(cmpk_|setreg_|cbranch_i_fork|waitcnt_)|\w+_async_to_lds_")


def formats(target):
    """Unit, the words of opcode 0, the opcode's first bit, and how many opcodes there are."""
    generation, result = target.version[0], RESULT
    yield op.SALU, [0xBE800000 | result << 16], 8, 256  # SOP1
    yield op.SALU, [0xBE800000], 8, 256
    yield op.SALU, [0x80000000 | result << 16], 23, 96  # SOP2
    yield op.SALU, [0xB0000000 | result << 16], 23, 29  # SOPK
    yield op.SALU, [0xBF000000], 16, 256  # SOPC and SOPP
    yield op.VALU, [0x7E000100 | result << 17], 9, 256  # VOP1
    yield op.VALU, [0x00000100 | result << 17], 25, 62  # VOP2
    yield op.VALU, [0x7C000100], 17, 256  # VOPC
    for sources in (0x100, 0x20100, 0x4020100):  # VOP3
        base = 0xD4000000 if generation >= 10 else 0xD0000000
        yield op.VALU, [base | result, sources], 16, 1024
        if generation >= 10:  # VOP3P
            yield op.VALU, [0xCC004000 | result, 0x18000000 | sources], 16, 256
    for destination in (0, result << 24):
        yield op.DS, [0xD8000000, destination], *((17, 256) if generation in (8, 9) else (18, 256))
        if generation >= 12:
            for base in (0xEC00007C, 0xED00007C, 0xEE00007C):  # flat, scratch, global
                yield op.VMEM, [base, destination >> 24, 0], 14, 256
        else:
            off = 0x7C0000 if generation >= 11 else 0x7D0000 if generation >= 10 else 0
            yield op.VMEM, [0xDC000000, destination | off], 18, 128
    if generation >= 12:
        yield op.SMEM, [0xF4000000 | result << 6, 0xF8000000], 13, 64
    else:
        yield op.SMEM, [(0xF4000000 if generation >= 10 else 0xC0020000) | result << 6, 0], 18, 256


@cache
def samples(mcpu):
    """Unit and text of each word that is an instruction."""
    units = {}
    lines = []
    for unit, (first, *rest), shift, count in formats(Target(mcpu)):
        for opcode in range(count):
            code = b"".join(word.to_bytes(4, "little") for word in (first + (opcode << shift), *rest))
            units[code[:4]] = unit
            lines.append("[" + " ".join(f"{byte:#x}" for byte in code) + "]")
    listing = support.llvm_mc("\n".join(lines), mcpu, "-disassemble", "-show-encoding").stdout.decode()
    found = []
    for text, encoding in re.findall(r"\t(\S.*?) *; encoding: \[(.*)\]", listing):
        unit = units.get(bytes(int(byte, 16) for byte in encoding.split(",")[:4]))
        if (
            unit is not None
            and "/*" not in text
            and not (text.startswith("s_waitcnt ") and mcpu == "gfx1200")
        ):
            found.append((unit, text))
    assert len(found) > 800
    return found


@support.needs("llvm-mc")
@pytest.mark.parametrize("mcpu", DISASSEMBLED)
def test_each_instruction_has_the_unit_and_result_of_its_format(mcpu):
    wrong = []
    with_field = {text.split()[0] for _, text in samples(mcpu) if IN_RESULT_FIELD.search(text)}
    for unit, text in samples(mcpu):
        instruction = decode(text, mcpu)
        name = instruction.opcode.name
        if instruction.opcode.unit != unit and (unit, instruction.opcode.unit) != (op.VMEM, op.TENSOR):
            wrong.append(("unit", text))
        named = IN_RESULT_FIELD.search(text)
        if not named and text.split()[0] in with_field:
            continue  # the twin of a sample that has the field set
        written = (instruction.writes | instruction.loads) & (r.SGPRS | r.VECTORS)
        # The same field holds the data of a scalar store or atomic.
        holds_data = unit == op.SMEM and not re.search("_load_|time|waveid", name)
        if named and not holds_data and not NO_RESULT.match(name):
            if not written & registers(f"{named[1]}{RESULT}"):
                wrong.append(("missed result", text))
        elif written:
            wrong.append(("false result", text))
    assert not wrong, wrong


@support.needs("llvm-mc")
@pytest.mark.parametrize("mcpu", DISASSEMBLED)
def test_no_named_register_is_missed(mcpu):
    for _, text in samples(mcpu):
        instruction = decode(text, mcpu)
        named = re.findall(r"\b([vsa])(?:(\d+)|\[(\d+):(\d+)\])", text)
        wanted = [
            f"{f}{n}" for f, only, low, high in named for n in range(int(only or low), int(only or high) + 1)
        ]
        assert registers(" ".join(wanted)) & ~(instruction.must_be_ready | instruction.waw_registers) == 0, (
            text
        )


@pytest.mark.parametrize("mcpu", REPRESENTATIVES)
def test_every_memory_mnemonic_has_a_kind(mcpu):
    target = Target(mcpu)
    for name in decoder(mcpu)._mnemonics.names():
        if not name.startswith("v_"):
            opcode = op.classify(name, target, True)
            message = re.match("s_(sendmsg|barrier_(leave|signal_isfirst)|get_barrier)", name)
            assert bool(events.kind_of(opcode.name)) == (opcode.unit in MEMORY_UNITS or bool(message)), name


@support.needs("llvm-mc")
def test_the_table_has_every_mnemonic_that_the_generator_finds():
    generator = load_generator()
    assembler = generator.LlvmMc(support.tool("llvm-mc"))
    words = generator.candidates(assembler)
    assert len(words) > 2500
    for mcpu in ("gfx700", "gfx950", "gfx1100", "gfx1250"):
        table = Mnemonics(Target(mcpu))
        others = [word for word in words if not table.has(word)]
        assert generator.accepted(assembler, mcpu, ["s_nop", *others]) == {"s_nop"}


@support.needs("llvm-mc")
def test_the_generator_finds_a_library_that_is_not_beside_the_program(tmp_path):
    (tmp_path / "bin").mkdir()
    generator = load_generator()
    alone = generator.LlvmMc(shutil.copy(support.tool("llvm-mc"), tmp_path / "bin"))
    assert any(b"global_load_dwordx4" in binary.read_bytes() for binary in alone.binaries)


def load_generator():
    spec = spec_from_file_location("generate_mnemonics", support.ROOT / "tools" / "generate_mnemonics.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_misspelt_mnemonic_gets_a_suggestion():
    (finding,) = gcnasm_wait.check("global_laod_dword v0, v[0:1], off\ns_endpgm\n", mcpu="gfx942").findings
    assert "did you mean global_load_dword?" in finding.message
