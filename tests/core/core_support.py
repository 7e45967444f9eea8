"""Expected repairs written as a diff: a line that opens with `+` is added, and one with `-` removed.

The expected values are model-labelled, from the counter and edit rules.
"""

import support

from gcnasm_wait import check, fix
from gcnasm_wait.report.text import format_findings

MODES = ("prune", "rebuild", "recount", "fold", "force_zero", "macros", "expand")


def sides(diff):
    lines = diff.removeprefix("\n").splitlines(keepends=True)
    return tuple(
        "".join(" " + line[1:] if line[0] == own else line for line in lines if line[0] != other)
        for own, other in ("-+", "+-")
    )


def repairs(mcpu, diff, exit_code=0, **flags):
    """Assert that `fix` makes just this change, and only once, and `check` agrees. Returns what remains."""
    before, after = sides(diff)
    result = support.fix(before, one_in=2, mcpu=mcpu, filename="k.s", **flags)
    assert result.text == after
    assert result.exit_code == exit_code, format_findings(result.findings)
    assert result.changed == (before != after)
    assert fix(after, mcpu=mcpu, **flags).text == after
    common = {name: value for name, value in flags.items() if name not in MODES}
    assert check(after, mcpu=mcpu, **common).exit_code == exit_code
    return format_findings(result.findings).splitlines()


def report(mcpu, text, **flags):
    """The lines that `check` prints."""
    result = check(text.removeprefix("\n"), mcpu=mcpu, filename="k.s", **flags)
    return format_findings(result.findings).splitlines()
