"""`explain --rule`: a code or rule in words, with an example and what the tool says of that example."""

import textwrap
from typing import Final

from gcnasm_wait import library
from gcnasm_wait.cli.console import CommandError, write_out
from gcnasm_wait.explain.catalogue import Entry, entries
from gcnasm_wait.report.text import PROGRAM, format_findings
from gcnasm_wait.results import CODES, Finding
from gcnasm_wait.review.selection import parse_names

_WIDTH: Final = 100


def run_rule(given: str) -> int:
    try:
        names = parse_names("--rule", given)
    except ValueError as error:
        raise CommandError(str(error)) from None
    write_out("\n".join(_page(entries("codes" if name in CODES else "rules")[name]) for name in names))
    return 0


def findings_of(entry: Entry) -> list[Finding]:
    """What the entry's command reports of its example under the entry's name."""
    command, *flags = entry.command.split()
    keywords: dict[str, str | bool] = {}
    for flag in " ".join(flags).split("--")[1:]:
        name, *value = flag.split()
        keywords[name.replace("-", "_")] = value[0] if value else True
    result = getattr(library, command)(entry.example, filename="k.s", **keywords)
    return [each for each in result.findings if entry.name in (each.code, each.rule)]


def _page(entry: Entry) -> str:
    heading = f"{entry.name}: {CODES[entry.name]}" if entry.name in CODES else entry.name
    parts = [heading, _filled(entry.meaning)]
    if entry.example:
        shown = f"$ cat k.s\n{entry.example}$ {PROGRAM} {entry.command} k.s\n"
        parts.append(textwrap.indent(shown + format_findings(findings_of(entry)), "    ").rstrip())
    facts = {"Targets": entry.targets, "Source": entry.source}
    parts.append("\n".join(_filled(f"{label}: {fact}") for label, fact in facts.items() if fact))
    return "\n\n".join(parts) + "\n"


def _filled(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)
