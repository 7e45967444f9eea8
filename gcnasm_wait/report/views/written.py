"""The views `code` and `waits`: statements as they are written, without what churns between builds."""

import re
from collections.abc import Iterator
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings.mnemonics import is_mnemonic
from gcnasm_wait.lexer import Statement

_CHURNING: Final = re.compile(r"\.(?:loc|loc_label|file|ident|cfi_\w+|addrsig\w*)")
_SECTION_SWITCHES: Final = {".section", ".text", ".data", ".rodata", ".bss"}
_LOCAL_LABEL: Final = re.compile(r"(?<![\w.$])\.L[\w.$]+")
_UNIT_HASH: Final = re.compile(r"(?<=__hip_cuid_)[0-9a-f]+")  # of the source's path and the flags

_MEMORY_OR_WAIT: Final = re.compile(
    r"(?:ds|lds|global|flat|scratch|t?buffer|image|tensor|cluster)_|exp$|export$"
    r"|s_(?:wait|load|store|buffer_|scratch_|atomic_|dcache_|mem|sendmsg|barrier|get_barrier_state)"
    # A wait cannot be judged without the paths that lead to it.
    r"|s_(?:c?branch|call|setpc|set_pc|swappc|swap_pc|endpgm)",
    re.IGNORECASE,
)


def statements_of(text: str, name: str) -> list[Statement]:
    return lexer.lex(lexer.Frame(lexer.Source(name, text)))


def has_instructions(statements: list[Statement]) -> bool:
    """A path or a compiler's complaint is lexed as an instruction too, so only real mnemonics count."""
    return any(each.kind == lexer.INSTRUCTION and is_mnemonic(each.name) for each in statements)


def may_hide_instructions(statements: list[Statement]) -> bool:
    """Data words in a code section may be instructions, and so may whatever an included file holds."""
    return any(each.name in (".include", ".long") for each in _in_code(_stable(statements)))


def render(statements: list[Statement], only_waits: bool) -> str:
    stable = _stable(statements)
    return _text(list(filter(_is_memory_or_wait, _in_code(stable)) if only_waits else stable))


def _is_memory_or_wait(statement: Statement) -> bool:
    if statement.kind == lexer.INSTRUCTION:
        return _MEMORY_OR_WAIT.match(statement.name) is not None
    return statement.kind in (lexer.LABEL, lexer.COMMENT)


def _in_code(statements: Iterator[Statement]) -> Iterator[Statement]:
    in_code = True
    for statement in statements:
        if statement.kind == lexer.DIRECTIVE and statement.name in _SECTION_SWITCHES:
            in_code = _section(statement).startswith(".text") or '"ax"' in statement.operands
        elif in_code:
            yield statement


def _section(switch: Statement) -> str:
    return switch.operands.split(",")[0].strip('" \t') if switch.name == ".section" else switch.name


def _stable(statements: list[Statement]) -> Iterator[Statement]:
    """The statements that describe the program. A section is opened only once it has one of them."""
    switch: Statement | None = None
    section = opened = ""
    for statement in statements:
        if statement.kind == lexer.DIRECTIVE:
            if statement.name in _SECTION_SWITCHES:
                switch, section = statement, _section(statement)
                continue
            if _CHURNING.fullmatch(statement.name):
                continue
        elif statement.kind == lexer.COMMENT and not _is_shown_comment(statement):
            continue
        if section.startswith(".debug_") and not _is_metadata(statement):
            continue
        if switch and section != opened and not _is_metadata(statement):
            yield switch
            opened = section
        yield statement


def _is_shown_comment(comment: Statement) -> bool:
    """Stored snapshots lack the marks that name stages. Only `schedule` shows those."""
    return comment.name == "wait_asyncmark" or (comment.name == "asyncmark" and not comment.operands)


def _is_metadata(statement: Statement) -> bool:
    """Whether it belongs to a metadata block, which lies in no section."""
    return statement.kind == lexer.METADATA or statement.name.endswith("_metadata")


def _text(statements: list[Statement]) -> str:
    used = {label for statement in statements for label in _LOCAL_LABEL.findall(statement.operands)}
    names: dict[str, str] = {}
    lines = []
    for statement in statements:
        kind, name, operands = statement.kind, statement.name, statement.operands
        if kind == lexer.LABEL:
            if name.startswith(".L"):
                if name not in used:
                    continue
                names.setdefault(name, f".L{len(names)}")
            lines.append(f"{name}:")
        elif kind == lexer.METADATA:
            lines.append(operands)
        elif kind == lexer.COMMENT:
            lines.append(f"\t; {name}({operands})" if operands else f"\t; {name}")
        else:
            operands = operands if '"' in operands else " ".join(operands.split())
            lines.append(f"\t{name}{' = ' if kind == lexer.ASSIGNMENT else ' '}{operands}".rstrip())
    text = "".join(f"{line}\n" for line in lines)
    return _UNIT_HASH.sub("0", _LOCAL_LABEL.sub(lambda match: names.get(match[0], match[0]), text))
