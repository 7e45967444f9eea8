"""The public functions."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath

from gcnasm_wait.options import Flat, LdsDma, Macros, Options
from gcnasm_wait.results import CheckResult, FixResult


def check(
    text: str,
    *,
    mcpu: str | None = None,
    filename: str = "<input>",
    wave64: bool | None = None,
    include_dirs: Iterable[str | PathLike[str]] = (),
    defsym: Mapping[str, int] | None = None,
    strict: bool = False,
    flat: Flat | None = None,
    lds_dma: LdsDma | None = None,
    llvm_mc: str | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
) -> CheckResult:
    """Find the missing waits and the hazards in assembly text.

    The keywords are the options of `gcnasm-wait check`; `filename` is what findings call the text.
    Raises InputError if the text as a whole cannot be read. A function that cannot be analysed is
    a finding.
    """
    from gcnasm_wait.fixer import check_text
    from gcnasm_wait.review.selection import parse_names

    folders = tuple(fspath(folder) for folder in include_dirs)
    names = parse_names("select", select), parse_names("ignore", ignore)
    options = Options(mcpu, wave64, folders, defsym or {}, strict, flat, lds_dma, llvm_mc, *names)
    return check_text(text, filename, options.checked())


def fix(
    text: str,
    *,
    mcpu: str | None = None,
    filename: str = "<input>",
    wave64: bool | None = None,
    include_dirs: Iterable[str | PathLike[str]] = (),
    defsym: Mapping[str, int] | None = None,
    strict: bool = False,
    flat: Flat | None = None,
    lds_dma: LdsDma | None = None,
    llvm_mc: str | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    prune: bool = False,
    rebuild: bool = False,
    force_zero: bool = False,
    macros: Macros = "exact",
    expand: bool = False,
    annotate: bool = False,
    verify: bool = False,
) -> FixResult:
    """Repair assembly text. The result holds the new text, and findings for what was not repaired.

    The keywords are the options of `gcnasm-wait fix`. Raises InputError as `check` does.
    """
    from gcnasm_wait.fixer import fix_text
    from gcnasm_wait.review.selection import parse_names

    folders = tuple(fspath(folder) for folder in include_dirs)
    names = parse_names("select", select), parse_names("ignore", ignore)
    common = (mcpu, wave64, folders, defsym or {}, strict, flat, lds_dma, llvm_mc, *names)
    options = Options(*common, prune, rebuild, force_zero, macros, expand, annotate, verify)
    return FixResult(*fix_text(text, filename, options.checked()))
