"""The one list of options. The library's keywords, the flags and the settings all come from it."""

import re
from collections.abc import Mapping
from math import prod
from typing import Annotated, Any, Final, Literal, NamedTuple, get_args, get_origin

Flat = Literal["global", "generic"]
Barriers = Literal["all", "lds"]
LdsDma = Literal["trust", "wait"]
Macros = Literal["exact", "strongest"]

LARGEST_WORKGROUP: Final = 1024


class Flag(NamedTuple):
    """How an option is offered. `names` has a blank between its spellings."""

    names: str
    help: str
    metavar: str | None = None
    is_setting: bool = False
    is_for_fix: bool = False
    #: `bool`, `int`, `str`, `tuple`, `Mapping`, or a `Literal` of its choices. A field's type gives it.
    kind: Any = str

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind)


class Options(NamedTuple):
    """A default of `None` differs from every value that can be given."""

    mcpu: Annotated[
        str | None,
        Flag(
            "--mcpu",
            "The processor, as gfx942 or gfx942:xnack-. By default, the one that the file names.",
            "TARGET",
            is_setting=True,
        ),
    ] = None
    wave64: Annotated[
        bool | None,
        Flag(
            "--wave64/--no-wave64",
            "From gfx10, take waves to be 64 lanes wide, or 32. By default, the text decides.",
            is_setting=True,
        ),
    ] = None
    include_dirs: Annotated[
        tuple[str, ...],
        Flag("-I --include-dir", "Search DIR for .include files. May be repeated.", "DIR", is_setting=True),
    ] = ()
    defsym: Annotated[
        Mapping[str, int],
        Flag(
            "--defsym",
            "Define an integer symbol, as llvm-mc does. May be repeated.",
            "NAME=VALUE",
            is_setting=True,
        ),
    ] = {}
    strict: Annotated[
        bool,
        Flag(
            "--strict/--no-strict",
            "Also demand what only some sources ask for, and what LLVM does out of caution.",
            is_setting=True,
        ),
    ] = False
    flat: Annotated[
        Flat | None,
        Flag(
            "--flat",
            "Whether flat_ instructions reach only global memory, or LDS too. By default they are generic "
            "from gfx9; before that they are checked as global, but no wait is loosened on that assumption.",
            is_setting=True,
        ),
    ] = None
    lds_dma: Annotated[
        LdsDma | None,
        Flag(
            "--lds-dma",
            "For copies into LDS that have no async marks: trust the waits as written, or make every LDS "
            "access wait. The default trusts them and warns.",
            is_setting=True,
        ),
    ] = None
    all_paths: Annotated[
        bool,
        Flag(
            "--all-paths/--no-all-paths",
            "Take every path to be possible, even one on which the branches contradict each other.",
            is_setting=True,
        ),
    ] = False
    workgroup_size: Annotated[
        str | None,
        Flag(
            "--workgroup-size",
            "The work-items with which kernels are launched, for finding races through LDS. By default, "
            "each kernel's metadata decides.",
            "X[,Y,Z]",
            is_setting=True,
        ),
    ] = None
    # This is no setting, since checking someone's files must not run a program of their choice.
    llvm_mc: Annotated[
        str | None,
        Flag(
            "--llvm-mc",
            "The llvm-mc that decodes data words and numeric branches. By default, one from PATH.",
            "PATH",
        ),
    ] = None
    select: Annotated[
        tuple[str, ...],
        Flag(
            "--select",
            "Report and repair only these. A rule of --strict is switched on by its name, and 'default' "
            "stands for all that is on anyway. May be repeated, or hold commas.",
            "CODE|RULE",
            is_setting=True,
        ),
    ] = ()
    ignore: Annotated[
        tuple[str, ...],
        Flag(
            "--ignore",
            "Neither report nor repair these. Code that could not be analysed is always reported. "
            "May be repeated, or hold commas.",
            "CODE|RULE",
            is_setting=True,
        ),
    ] = ()
    default_mcpu: Annotated[
        str | None,
        Flag("--default-mcpu", "The processor of a file that names none.", "TARGET", is_setting=True),
    ] = None
    xnack: Annotated[
        bool | None,
        Flag(
            "--xnack/--no-xnack",
            "Whether XNACK may be on, where the target has no :xnack+ or :xnack-. By default it may.",
            is_setting=True,
        ),
    ] = None
    prune: Annotated[
        bool,
        Flag(
            "--prune",
            "Also drop waits that retire nothing on any path and that no hazard needs.",
            is_for_fix=True,
        ),
    ] = False
    rebuild: Annotated[
        bool,
        Flag(
            "--rebuild",
            "Also recompute register waits from scratch. What the input had retired at a barrier, atomic, "
            "cache operation, coherent access, message or call stays retired there. This assumes that no "
            "fence or volatile access lacks such a marker: pin the wait of one that does with "
            "'; gcnasm-wait: keep'.",
            is_for_fix=True,
        ),
    ] = False
    barriers: Annotated[
        Barriers,
        Flag(
            "--barriers",
            "What barriers hand over: all memory (the default), or only LDS. With lds, --rebuild loosens "
            "the waits at the barriers of a proved kernel to what the proof needs.",
            is_setting=True,
            is_for_fix=True,
        ),
    ] = "all"
    recount: Annotated[
        bool,
        Flag(
            "--recount",
            "Leave every wait on its line, and change its numbers, up or down, to the weakest that are safe. "
            "What --rebuild keeps is kept, and a wait is added only where no existing one can serve.",
            is_for_fix=True,
        ),
    ] = False
    fold: Annotated[
        bool,
        Flag(
            "--fold",
            "Also make one wait of a ladder of waits, where that costs next to no estimated time.",
            is_for_fix=True,
        ),
    ] = False
    lines: Annotated[
        str | None,
        Flag(
            "--lines",
            "Edit only these lines, or the loop that begins at this label. Faults elsewhere are reported.",
            "A-B|LABEL",
            is_for_fix=True,
        ),
    ] = None
    force_zero: Annotated[
        bool,
        Flag(
            "--force-zero",
            "Drain every counter before every instruction, to learn whether a bug is a race.",
            is_for_fix=True,
        ),
    ] = False
    macros: Annotated[
        Macros,
        Flag(
            "--macros",
            "When the expansions of one line need different counts: report them (exact, the default) or "
            "write the strongest.",
            is_setting=True,
            is_for_fix=True,
        ),
    ] = "exact"
    expand: Annotated[
        bool,
        Flag("--expand", "Write the program with its macros expanded, exactly repaired.", is_for_fix=True),
    ] = False
    annotate: Annotated[
        bool, Flag("--annotate", "Say in a trailing comment what each wait is for.", is_for_fix=True)
    ] = False
    verify: Annotated[
        bool,
        Flag(
            "--verify",
            "Assemble input and output with LLVM, and write nothing unless the other instructions, branch "
            "targets and PC-relative addresses are the same and the object checks clean.",
            is_for_fix=True,
        ),
    ] = False
    #: For `bisect`: the statements ahead of which to drain, as `force_zero` does ahead of all.
    drain_before: frozenset[int] = frozenset()
    #: By real path: the text of each included file that was named too, and so may be edited.
    fragments: Mapping[str, str] = {}

    @property
    def loosens(self) -> bool:
        """Whether `fix` may weaken or drop a wait that the input has."""
        return self.prune or self.rebuild or self.recount or self.fold


def parse_workgroup_size(text: str) -> tuple[int, ...]:
    """Read `256` or `16,16`. Raises ValueError unless a workgroup can have those sides."""
    if not re.fullmatch(r"[1-9][0-9]{0,9}(\s*,\s*[1-9][0-9]{0,9}){0,2}", text.strip()):
        raise ValueError(f"a workgroup's size is X, X,Y or X,Y,Z, such as 256 or 16,16; not '{text}'")
    sides = tuple(map(int, text.split(",")))
    if prod(sides) > LARGEST_WORKGROUP:
        raise ValueError(f"a workgroup has at most {LARGEST_WORKGROUP} work-items, not {prod(sides)}")
    return sides


def workgroup_size_text(size: object) -> str:
    """The option's value, from that or from a number or a list of sides. Raises ValueError."""
    text = ",".join(map(str, size)) if isinstance(size, list | tuple) else str(size)
    return ",".join(map(str, parse_workgroup_size(text)))


def _offer(annotation: Any) -> Flag:
    kind, flag = get_args(annotation)
    assert isinstance(flag, Flag)
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    return flag._replace(kind=kind if get_origin(kind) in (None, Literal) else get_origin(kind))


#: By field: the options of `fix`, and those of them that every command has.
OFFERS: Final = {
    name: _offer(annotation)
    for name, annotation in Options.__annotations__.items()
    if name not in ("drain_before", "fragments")
}
COMMON_OFFERS: Final = {name: offer for name, offer in OFFERS.items() if not offer.is_for_fix}
