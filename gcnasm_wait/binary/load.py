"""From the bytes of a code object, a file that bundles some, or a listing, to programs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Final, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.binary import code_object, containers, objdump_listing
from gcnasm_wait.binary.disassemble import disassemble
from gcnasm_wait.binary.elf import Elf
from gcnasm_wait.binary.image_addresses import count_coordinates
from gcnasm_wait.binary.recognise import is_binary
from gcnasm_wait.binary.sections import Decoded, Kind, Section, Unreadable
from gcnasm_wait.binary.to_program import Code, to_program
from gcnasm_wait.binary.tools import ToolError, UnknownProcessor
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lexer import Source
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError, Note
from gcnasm_wait.source.declared import named_target, with_xnack

_WHOLE_EXEC: Final = re.compile(r"s_\w+_(?:saveexec_b64|wrexec_b64|b64 .*\bexec\b)")


class _Run(NamedTuple):
    """Words that no symbol parts. `function` tells apart the functions that runs lie in."""

    section: Section
    start: int
    end: int
    function: tuple[int, int]
    #: What its kernel's descriptor says, if it has one.
    wave64: bool | None


def read_code(data: bytes, name: str, options: Options) -> Iterator[Code]:
    """Each code object that `options.mcpu` selects, one at a time.

    Raises InputError if there is none, or after the last if any could not be read.
    """
    wanted = named_target("--mcpu", options.mcpu, name)
    problems: dict[str, None] = {}
    try:
        for code in (_from_binary if is_binary(data) else _from_listing)(data, name, wanted, options):
            if isinstance(code, str):
                problems[code] = None
                continue
            code.program.target = with_xnack(code.program.target, options.xnack)
            in_doubt = not code.program.target.has(Feature.IMAGE_DIM)
            yield code._replace(longest=count_coordinates(code.program.statements)) if in_doubt else code
    except (Unreadable, ToolError) as error:
        problems[str(error)] = None
    if problems:
        first, *others = problems
        raise InputError(first, name, notes=tuple(Note("note", each, name, 0) for each in others))


def _from_binary(data: bytes, name: str, wanted: Target | None, options: Options) -> Iterator[Code | str]:
    """In place of a code object that cannot be read comes the reason."""
    passed: dict[str, None] = {}
    found = False
    is_bitcode: dict[str, bool] = {}  # This says of each origin whether it has nothing but bitcode.
    for number, member in enumerate(containers.members(data, name), 1):
        is_bitcode[member.origin] = is_bitcode.get(member.origin, True) and not (
            member.data or member.problem
        )
        try:
            if member.problem:
                raise Unreadable(member.problem)
            if member.data is None:
                continue
            target = _target_of(member, member.data, wanted, wanted or _default(options, name))
            if target is None or not _is_selected(target, wanted):
                passed[describe(target) if target else member.target] = None
                continue
            which = (
                "" if member.data is data else f"code object {number} of this file, for {describe(target)}"
            )
            which += f", from {member.origin}" if member.origin else ""
            target = wanted if wanted and target.xnack is None else target
            yield _decoded(Elf(member.data), target, name, options, which, member.origin)
        except Unreadable as error:
            yield str(error)
        found = True
    if passed and not found:
        raise Unreadable(f"this file has no code for {options.mcpu}, only for {', '.join(passed)}")
    for origin in filter(is_bitcode.get, is_bitcode):
        whose = f"the GPU code of {origin}" if origin else "this file's GPU code"
        yield f"{whose} is still bitcode or SPIR-V: check what it is linked into"
    if not is_bitcode:
        raise Unreadable("this file holds no code for an AMD GPU")


def _target_of(
    member: containers.Member, data: bytes, wanted: Target | None, default: Target | None
) -> Target | None:
    """None if it is unknown, but its bundle shows that `--mcpu` leaves it out."""
    try:
        return code_object.target_of(data, default)
    except Unreadable as error:
        if not member.target:
            raise Unreadable(f"{member.origin}: {error}" if member.origin else str(error)) from None
        if wanted is None or re.search(rf"{wanted.processor}(?::|-?$)", member.target):
            raise Unreadable(f"{member.target}: {error}; --mcpu selects other code") from None
    return None


def _decoded(elf: Elf, target: Target, name: str, options: Options, which: str, origin: str) -> Code:
    if not target.has(Feature.DISASSEMBLER):
        raise Unreadable(f"LLVM cannot disassemble code for {target.processor}")
    try:
        sections = list(code_object.sections_of(elf, target).values())
        decode_sections(sections, target, options)
    except Unreadable as error:
        raise Unreadable(f"{which}: {error}" if origin else str(error)) from None
    except UnknownProcessor as error:
        other = "; or select other code with --mcpu" if which and not options.mcpu else ""
        raise Unreadable(f"cannot disassemble this code: {error}, or check the assembly{other}") from None
    code = to_program(sections, target, name)
    code.program.notes = code_object.metadata_of(elf)
    return code._replace(member=which)


def _default(options: Options, name: str) -> Target | None:
    return named_target("--default-mcpu", options.default_mcpu, name)


def describe(target: Target) -> str:
    return target.processor + {None: "", True: ":xnack+", False: ":xnack-"}[target.xnack]


def _is_selected(target: Target, wanted: Target | None) -> bool:
    """Whether code for `target` is among what `--mcpu` asks for."""
    if wanted is None:
        return True
    either = wanted.xnack is None or target.xnack is None
    return target.processor == wanted.processor and (either or target.xnack == wanted.xnack)


def _from_listing(data: bytes, name: str, wanted: Target | None, options: Options) -> Iterator[Code]:
    source = Source(name, textio.decode(data)[0])
    objects = list(objdump_listing.objects_in(list(source.lines)))
    if not objects:
        raise Unreadable("this listing has no AMD GPU instructions with their addresses and words")
    wanted = wanted or _default(options, name)
    if wanted is None:
        raise Unreadable("a listing does not say which processor it is for: pass --mcpu, as in --mcpu gfx942")
    for sections in objects:
        # The installed tools may know words that the listing's maker did not.
        unfinished = [section for section in sections if len(section.instructions) < len(section.lines)]
        with suppress(ToolError):  # Then the words stay data, which is reported if control reaches them.
            decode_sections(unfinished, wanted, options)
        yield to_program(sections, wanted, name, source)


def decode_sections(sections: list[Section], target: Target, options: Options) -> None:
    """Fill in the instructions. Decoding starts afresh at each symbol, in the wave size of its function.

    Only a descriptor states that size. A lane mask decoded in wave32 lacks its upper half, so other code
    is decoded again in wave64 if it turns out to work on all of exec.
    """
    runs = [run for section in sections for run in _runs(section)]
    usual = {run.wave64 for run in runs} - {None} == {True}
    decoded: dict[int, Decoded] = {}

    def decode(numbers: list[int], wave64: bool) -> None:
        words = [runs[n].section.data[runs[n].start : runs[n].end] for n in numbers]
        decoded.update(zip(numbers, disassemble(words, target, wave64, options), strict=True))

    stated = [options.wave64 if run.wave64 is None else run.wave64 for run in runs]
    narrow = [n for n, wave64 in enumerate(stated) if not (usual if wave64 is None else wave64)]
    decode(narrow, False)
    guessed = [n for n in narrow if stated[n] is None and target.has(Feature.WAVE32)]
    wide = {runs[n].function for n in guessed for code, _ in decoded[n].values() if _WHOLE_EXEC.match(code)}
    decode([n for n, run in enumerate(runs) if n not in decoded or run.function in wide], True)
    for section in sections:
        section.instructions = {}
    for number, run in enumerate(runs):
        run.section.instructions.update({run.start + at: each for at, each in decoded[number].items()})


def _runs(section: Section) -> Iterator[_Run]:
    size, function, wave64 = len(section.data), 0, None
    first = {symbol.offset: symbol for symbol in reversed(section.symbols) if symbol.offset % 4 == 0}
    for start, end in pairwise(sorted({0, *first, size - size % 4})):
        symbol = first.get(start)
        if symbol is not None and symbol.kind in (Kind.KERNEL, Kind.FUNCTION):
            function = start
            wave64 = None if symbol.descriptor is None else not symbol.descriptor.get("wavefront_size32")
        if symbol is not None and symbol.kind == Kind.DATA:
            start = start + symbol.size + -symbol.size % 4 if symbol.size else end
        if start < end:
            yield _Run(section, start, end, (id(section), function), wave64)
