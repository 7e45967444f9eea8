"""From the bytes of a code object, a file that bundles some, or a listing, to programs and findings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.binary import containers, elf, image, listings
from gcnasm_wait.binary.coordinates import count_coordinates
from gcnasm_wait.binary.disassemble import UNDECODABLE, Decoded, disassemble
from gcnasm_wait.binary.image import (
    Descriptor,
    Image,
    Section,
    Unreadable,
    describe,
    is_selected,
)
from gcnasm_wait.binary.image_addresses import WITHOUT_DIM
from gcnasm_wait.binary.program import Code, build
from gcnasm_wait.binary.recognise import is_binary
from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.checker import check_program
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings.targets import Target, parse_target
from gcnasm_wait.lexer import Source
from gcnasm_wait.options import Options
from gcnasm_wait.results import CheckResult, Finding, InputError, Note

_WHOLE_EXEC: Final = re.compile(r"s_\w+_(?:saveexec_b64|wrexec_b64|b64 .*\bexec\b)")
_ADDRESS_DOUBT: Final = (
    "this holds only if an image address has more registers than were counted, which machine code for "
    "this target does not say; check the source to be sure"
)


class _Run(NamedTuple):
    """Words that no symbol parts. `function` tells apart the functions that runs lie in."""

    section: Section
    start: int
    end: int
    function: tuple[int, int]
    descriptor: Descriptor | None


def read_code(data: bytes, name: str, options: Options) -> Iterator[Code]:
    """Each code object that `options.mcpu` selects, one at a time. Raises InputError if there is none."""
    try:
        wanted = None if options.mcpu is None else parse_target(options.mcpu)
    except ValueError as error:
        raise InputError(f"--mcpu: {error}", name) from None
    try:
        for code in (_from_binary if is_binary(data) else _from_listing)(data, name, wanted, options):
            in_doubt = code.program.target.among(WITHOUT_DIM)
            yield code._replace(longest=count_coordinates(code.program.statements)) if in_doubt else code
    except (Unreadable, ToolError) as error:
        raise InputError(str(error), name) from None


def check_code(data: bytes, name: str, options: Options) -> CheckResult:
    whole = CheckResult([], [], [])
    for code in read_code(data, name, options):
        result = check_program(code.program, options)
        found = result.findings + (_doubts(code, result.findings, options) if code.longest else [])
        # Its branches are encoded, so they reach.
        whole.findings.extend(code.locate(each) for each in found if each.code != "branch-range")
        whole.analysed.extend(result.analysed)
        whole.not_analysed.extend(result.not_analysed)
    if not whole.analysed and not whole.not_analysed:
        raise InputError("no function was found in this file's GPU code, so nothing was checked", name)
    return whole


def _doubts(code: Code, certain: list[Finding], options: Options) -> list[Finding]:
    """What is wrong only if image addresses are as long as they can be: warnings, unless `--strict`."""
    for index, statement in code.longest.items():
        code.program.statements[index] = statement
    known = {(each.code, each.line) for each in certain}
    return [
        replace(
            each,
            severity=each.severity if options.strict else "warning",
            notes=(*each.notes, Note("note", _ADDRESS_DOUBT, each.file, each.line)),
        )
        for each in check_program(code.program, options).findings
        if (each.code, each.line) not in known
    ]


def _from_binary(data: bytes, name: str, wanted: Target | None, options: Options) -> Iterator[Code]:
    passed: dict[str, None] = {}
    uncompiled = found = False
    for number, member in enumerate(containers.members(data), 1):
        if member.data is None:
            uncompiled = True
            continue
        try:
            target = elf.target_of(member.data, wanted)
        except Unreadable as error:
            if not member.target:
                raise
            if wanted is None or re.search(rf"{wanted.processor}(?::|-?$)", member.target):
                raise Unreadable(f"{member.target}: {error}; --mcpu selects other code") from None
            passed[member.target] = None
            continue
        if not is_selected(target, wanted):
            passed[describe(target)] = None
            continue
        if target.among(UNDECODABLE):
            raise Unreadable(f"LLVM cannot disassemble code for {target.processor}")
        found = True
        which = "" if member.data is data else f"code object {number} of this file, for {describe(target)}"
        if target.xnack is None and wanted is not None:
            target = wanted
        sections = list(elf.sections_of(member.data, target).values())
        decode_sections(sections, target, options)
        yield build(Image(target, sections), name, None, which)
    if passed and not found:
        raise Unreadable(f"this file has no code for {options.mcpu}, only for {', '.join(passed)}")
    if uncompiled and not found:
        raise Unreadable("this file's GPU code is still bitcode or SPIR-V: check what it is linked into")
    if not found:
        raise Unreadable("this file holds no code for an AMD GPU")


def _from_listing(data: bytes, name: str, wanted: Target | None, options: Options) -> Iterator[Code]:
    source = Source(name, textio.decode(data)[0])
    objects = list(listings.objects_in(list(source.lines)))
    if not objects:
        raise Unreadable("this listing has no AMD GPU instructions with their addresses and words")
    if wanted is None:
        raise Unreadable("a listing does not say which processor it is for: pass --mcpu, as in --mcpu gfx942")
    for sections in objects:
        # The installed tools may know words that the listing's maker did not.
        unfinished = [section for section in sections if len(section.instructions) < len(section.lines)]
        with suppress(ToolError):  # Then the words stay data, which is reported if control reaches them.
            decode_sections(unfinished, wanted, options)
        yield build(Image(wanted, sections), name, source)


def decode_sections(sections: list[Section], target: Target, options: Options) -> None:
    """Fill in the instructions. Decoding starts afresh at each symbol, in the wave size of its function.

    Only a descriptor states that size. A lane mask decoded in wave32 lacks its upper half, so other code
    is decoded again in wave64 if it turns out to work on all of exec.
    """
    descriptors = [each.descriptor for section in sections for each in section.symbols if each.descriptor]
    usual = bool(descriptors) and not any(each.wave32 for each in descriptors)
    runs = [run for section in sections for run in _runs(section)]
    decoded: dict[int, Decoded] = {}

    def decode(numbers: list[int], wave64: bool) -> None:
        words = [runs[n].section.data[runs[n].start : runs[n].end] for n in numbers]
        decoded.update(zip(numbers, disassemble(words, target, wave64, options, widen=False), strict=True))

    stated = [not run.descriptor.wave32 if run.descriptor else options.wave64 for run in runs]
    narrow = [n for n, wave64 in enumerate(stated) if not (usual if wave64 is None else wave64)]
    decode(narrow, False)
    wide = {
        runs[n].function
        for n in (narrow if target.among(features.WAVE32) else ())
        if stated[n] is None and any(_WHOLE_EXEC.match(code) for code, _ in decoded[n].values())
    }
    decode([n for n, run in enumerate(runs) if n not in decoded or run.function in wide], True)
    for section in sections:
        section.instructions = {}
    for number, run in enumerate(runs):
        run.section.instructions.update({run.start + at: each for at, each in decoded[number].items()})


def _runs(section: Section) -> Iterator[_Run]:
    size, function, descriptor = len(section.data), 0, None
    first = {symbol.offset: symbol for symbol in reversed(section.symbols) if symbol.offset % 4 == 0}
    for start, end in pairwise(sorted({0, *first, size - size % 4})):
        symbol = first.get(start)
        if symbol is not None and symbol.kind in (image.KERNEL, image.FUNCTION):
            function, descriptor = start, symbol.descriptor
        if symbol is not None and symbol.kind == image.DATA:
            start = start + symbol.size + -symbol.size % 4 if symbol.size else end
        if start < end:
            yield _Run(section, start, end, (id(section), function), descriptor)
