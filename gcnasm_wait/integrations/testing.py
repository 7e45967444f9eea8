"""For the tests of a project that has kernels: an assertion, and stable views of assembly.

Nothing here needs pytest or syrupy.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from gcnasm_wait import lexer, textio
from gcnasm_wait.checker import check_text
from gcnasm_wait.lexer import Statement
from gcnasm_wait.library import options_from
from gcnasm_wait.report.text import format_findings

__all__ = ["assert_waits_safe", "memory_and_waits", "normalise"]

#: The text, its bytes, or the path of its file.
Assembly = str | bytes | os.PathLike[str]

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


def assert_waits_safe(assembly: Assembly, **options: Any) -> None:
    """Fail, with the findings, unless there is code, all of it was analysed, and no wait is missing.

    `options` are those of `gcnasm_wait.check`, such as `mcpu`.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    text, name = _read(assembly)
    result = check_text(text, options.pop("filename", name), options_from(options))
    if not result.ok:
        raise AssertionError(f"the waits are not known to be safe\n{format_findings(result.findings)}")
    if not result.analysed:
        raise AssertionError(f"{name} holds no code to check")


def normalise(assembly: Assembly) -> str:
    """The assembly without comments, debug information and idents, with local labels numbered afresh."""
    return _render(list(_stable(assembly)))


def memory_and_waits(assembly: Assembly) -> str:
    """Only the memory operations, waits and async marks, with the branches and labels around them."""
    kept: list[Statement] = []
    in_code = True
    for statement in _stable(assembly):
        kind, name = statement.kind, statement.name
        if kind == lexer.DIRECTIVE and name in _SECTION_SWITCHES:
            in_code = _section(statement).startswith(".text") or '"ax"' in statement.operands
        elif in_code and (
            kind in (lexer.LABEL, lexer.COMMENT)
            or (kind == lexer.INSTRUCTION and _MEMORY_OR_WAIT.match(name))
        ):
            kept.append(statement)
    return _render(kept)


def _read(assembly: Assembly) -> tuple[str, str]:
    if isinstance(assembly, str):
        return assembly, "<assembly>"
    if isinstance(assembly, bytes):
        return textio.decode(assembly)[0], "<assembly>"
    return textio.decode(Path(assembly).read_bytes())[0], os.fspath(assembly)


def _section(switch: Statement) -> str:
    return switch.operands.split(",")[0].strip('" \t') if switch.name == ".section" else switch.name


def _stable(assembly: Assembly) -> Iterator[Statement]:
    """The statements that describe the program. A section is opened only once it has one of them."""
    text, name = _read(assembly)
    switch: Statement | None = None
    section = opened = ""
    for statement in lexer.lex(lexer.Frame(lexer.Source(name, text))):
        if statement.kind == lexer.DIRECTIVE:
            if statement.name in _SECTION_SWITCHES:
                switch, section = statement, _section(statement)
                continue
            if _CHURNING.fullmatch(statement.name):
                continue
        elif statement.kind == lexer.COMMENT and "asyncmark" not in statement.name:
            continue
        if section.startswith(".debug_") and not _is_metadata(statement):
            continue
        if switch and section != opened and not _is_metadata(statement):
            yield switch
            opened = section
        yield statement


def _is_metadata(statement: Statement) -> bool:
    """Whether it belongs to a metadata block, which lies in no section."""
    return statement.kind == lexer.METADATA or statement.name.endswith("_metadata")


def _render(statements: list[Statement]) -> str:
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
