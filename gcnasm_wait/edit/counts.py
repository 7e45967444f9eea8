"""A wait with other numbers, spelt as its author spelt it.

    s_waitcnt lgkmcnt(0) & vmcnt(0x2)   ->   s_waitcnt lgkmcnt(1) & vmcnt(0x3)

A count that is not needed becomes its counter's largest, which waits for nothing. So the line stays,
and with it a wait state and a field that a later recount can use.
"""

from typing import Final

from gcnasm_wait.encodings.counters import COUNTER_NAMED, Counts
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.instruction import Instruction

_NUMBER: Final = r"(?:0[xX][0-9a-fA-F]+|\d+)"
_FIELD: Final = regex(rf"\b([a-z]+cnt)((?:_sat)?\s*\(\s*)({_NUMBER})(?=\s*\))")
_NAME: Final = regex(r"\b([a-z]+cnt)(?:_sat)?\s*\(")
_IMMEDIATE: Final = regex(rf"((?:null\s*,?\s*)?)({_NUMBER})")
_SEPARATOR: Final = regex(r"\)(\s*[&,]?\s*)[a-z]")


def named_counters(decoder: Decoder, wait: Instruction) -> list[int]:
    """Those for which its text has a number. An immediate has one for every field."""
    names = [COUNTER_NAMED[name] for name in _NAME.findall(wait.operand_text) if name in COUNTER_NAMED]
    return names or list(decoder.waits.fields(wait.opcode.name))


def with_counts(decoder: Decoder, wait: Instruction, counts: Counts) -> Instruction:
    """`counts` must hold only counters that its mnemonic can name."""
    name, text, old = wait.opcode.name, wait.operand_text, wait.counts or {}
    if counts == old:
        return wait
    counters = decoder.counters
    full = {counter: counts.get(counter, counters.largest[counter]) for counter in decoder.waits.fields(name)}
    if immediate := _IMMEDIATE.fullmatch(text):
        value = decoder.waits.immediate(name, full)
        if name == "s_waitcnt":  # Bits that no field has are kept, and packed fields are read in hex.
            unused = int(immediate[2], 16 if "x" in text.lower() else 10) & ~decoder.waits.number({})
            text = _like(text if text != "0" else "0x0", value | unused)
        else:
            text = immediate[1] + _like(immediate[2], value)
    elif _NAME.match(text):
        for field in reversed(list(_FIELD.finditer(text))):
            counter = COUNTER_NAMED[field[1]]
            if counts.get(counter) != old.get(counter):
                text = text[: field.start(3)] + _like(field[3], full[counter]) + text[field.end(3) :]
        separator = _SEPARATOR.search(text)
        for counter in sorted(counts.keys() - set(named_counters(decoder, wait))):
            text += f"{separator[1] if separator else ' '}{counters.names[counter]}({counts[counter]})"
    spelt = decoder.make(name, text)
    if spelt.counts == counts:
        return spelt
    # The number was negative, as in `s_waitcnt -1`.
    if name == "s_waitcnt":
        return decoder.make(name, counters.describe({c: full[c] for c in sorted({*old, *counts})}))
    register = "null, " if text.startswith("null") else ""
    return decoder.make(name, f"{register}{decoder.waits.immediate(name, full):#x}")


def _like(old: str, value: int) -> str:
    """A number in the base and case of another, and as wide if that was padded."""
    if not old.lower().startswith("0x"):
        return str(value)
    digits = f"{value:0{len(old) - 2 if old[2] == '0' else 1}x}"
    return old[:2] + (digits.upper() if old[2:].isupper() else digits)
