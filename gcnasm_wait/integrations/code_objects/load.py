"""From the bytes of a code object, a file that bundles some, or a listing, to programs and findings."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from gcnasm_wait import textio
from gcnasm_wait.encodings.targets import Target, parse_target
from gcnasm_wait.errors import InputError
from gcnasm_wait.integrations.code_objects import containers, elf, image, is_binary, listings
from gcnasm_wait.integrations.code_objects.image import Image, Section, Unreadable, describe, is_selected
from gcnasm_wait.integrations.code_objects.program import Code, build
from gcnasm_wait.lexer import Source
from gcnasm_wait.machine.disassemble import UNDECODABLE, disassemble
from gcnasm_wait.machine.tools import ToolError
from gcnasm_wait.options import Options
from gcnasm_wait.pipeline import check_program
from gcnasm_wait.results import CheckResult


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
        whole.findings.extend(code.locate(each) for each in result.findings if each.code != "branch-range")
        whole.analysed.extend(result.analysed)
        whole.not_analysed.extend(result.not_analysed)
    return whole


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
            if wanted is None or wanted.processor in member.target:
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
        sections = elf.sections_of(member.data, target)
        _decode(sections, target, options)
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
            _decode(unfinished, wanted, options)
        yield build(Image(wanted, sections), name, source)


def _decode(sections: list[Section], target: Target, options: Options) -> None:
    """Fill in the instructions. Decoding starts afresh at each symbol, in the wave size of its kernel."""
    descriptors = [each.descriptor for section in sections for each in section.symbols if each.descriptor]
    usual = options.wave64 or (bool(descriptors) and not any(each.wave32 for each in descriptors))
    runs: dict[bool, list[tuple[Section, int, int]]] = {False: [], True: []}
    for section in sections:
        wave64, size = usual, len(section.data)
        first = {symbol.offset: symbol for symbol in reversed(section.symbols) if symbol.offset % 4 == 0}
        for start, end in pairwise(sorted({0, *first, size - size % 4})):
            symbol = first.get(start)
            if symbol is not None and symbol.kind in (image.KERNEL, image.FUNCTION):
                wave64 = not symbol.descriptor.wave32 if symbol.descriptor else usual
            if symbol is not None and symbol.kind == image.DATA:
                start = start + symbol.size + -symbol.size % 4 if symbol.size else end
            if start < end:
                runs[wave64].append((section, start, end))
    found: dict[int, list[tuple[int, tuple[str, int]]]] = {id(section): [] for section in sections}
    for wave64, group in runs.items():
        words = [section.data[start:end] for section, start, end in group]
        for (section, start, _), decoded in zip(
            group, disassemble(words, target, wave64, options), strict=True
        ):
            found[id(section)] += [(start + offset, each) for offset, each in decoded.items()]
    for section in sections:
        section.instructions = dict(sorted(found[id(section)]))
