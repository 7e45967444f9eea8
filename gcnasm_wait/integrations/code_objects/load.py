"""From the bytes of a code object, a file that bundles some, or a listing, to programs and findings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings.targets import Target, parse_target
from gcnasm_wait.errors import InputError
from gcnasm_wait.integrations.code_objects import containers, elf, image, is_binary, listings
from gcnasm_wait.integrations.code_objects.image import (
    Descriptor,
    Image,
    Section,
    Unreadable,
    describe,
    is_selected,
)
from gcnasm_wait.integrations.code_objects.program import Code, build
from gcnasm_wait.lexer import Source
from gcnasm_wait.machine.disassemble import UNDECODABLE, Decoded, disassemble, widen_addresses
from gcnasm_wait.machine.image_addresses import WITHOUT_DIM
from gcnasm_wait.machine.tools import ToolError
from gcnasm_wait.options import Options
from gcnasm_wait.pipeline import check_program
from gcnasm_wait.results import CheckResult, Finding, Note

_WHOLE_EXEC: Final = re.compile(r"s_\w+_(?:saveexec_b64|wrexec_b64|b64 .*\bexec\b)")
_ADDRESS_DOUBT: Final = (
    "machine code for this target does not say how many registers an image address has, so the most that "
    "it can have were assumed; if the finding is about one that is not used, check the source instead"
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
        yield from (_from_binary if is_binary(data) else _from_listing)(data, name, wanted, options)
    except (Unreadable, ToolError) as error:
        raise InputError(str(error), name) from None


def check_code(data: bytes, name: str, options: Options) -> CheckResult:
    whole = CheckResult([], [], [])
    for code in read_code(data, name, options):
        result = check_program(code.program, options)
        # Its branches are encoded, so they reach.
        kept = [each for each in result.findings if each.code != "branch-range"]
        whole.findings.extend(code.locate(_with_doubt(each, code)) for each in kept)
        whole.analysed.extend(result.analysed)
        whole.not_analysed.extend(result.not_analysed)
    if not whole.analysed and not whole.not_analysed:
        raise InputError("no function was found in this file's GPU code, so nothing was checked", name)
    return whole


def _with_doubt(finding: Finding, code: Code) -> Finding:
    lines = code.program.source.lines
    named = [line - 1 for line in (finding.line, *(note.line for note in finding.notes)) if line]
    if code.program.target.among(WITHOUT_DIM) and any(lines[n].lstrip().startswith("image_") for n in named):
        return replace(
            finding, notes=(*finding.notes, Note("note", _ADDRESS_DOUBT, finding.file, finding.line))
        )
    return finding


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
        for section in sections:
            widen_addresses(section.instructions, wanted)
        # The installed tools may know words that the listing's maker did not.
        unfinished = [section for section in sections if len(section.instructions) < len(section.lines)]
        with suppress(ToolError):  # Then the words stay data, which is reported if control reaches them.
            decode_sections(unfinished, wanted, options)
        yield build(Image(wanted, sections), name, source)


def decode_sections(sections: list[Section], target: Target, options: Options, widen: bool = True) -> None:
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
        decoded.update(zip(numbers, disassemble(words, target, wave64, options, widen), strict=True))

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
