"""The settings of one run, as the library's keywords and the command's flags give them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

Flat = Literal["global", "generic"]
LdsDma = Literal["trust", "wait"]
Macros = Literal["exact", "strongest"]


class Options(NamedTuple):
    """`None` for `flat` or `lds_dma` is the default, which differs from both of the choices."""

    mcpu: str | None = None
    #: None infers it from the text.
    wave64: bool | None = None
    include_dirs: tuple[str, ...] = ()
    defsym: Mapping[str, int] = {}
    strict: bool = False
    flat: Flat | None = None
    lds_dma: LdsDma | None = None
    llvm_mc: str | None = None
    #: Codes of findings and names of rules.
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    # Only `fix` reads these.
    prune: bool = False
    rebuild: bool = False
    force_zero: bool = False
    macros: Macros = "exact"
    expand: bool = False
    annotate: bool = False
    verify: bool = False
    #: For `bisect`: the statements ahead of which to drain, as `force_zero` does ahead of all.
    drain_before: frozenset[int] = frozenset()

    def checked(self) -> "Options":
        """For values that a caller of the library gave. Raises ValueError if one is none of its choices."""
        for name, value, choices in (
            ("flat", self.flat, (*get_args(Flat), None)),
            ("lds_dma", self.lds_dma, (*get_args(LdsDma), None)),
            ("macros", self.macros, get_args(Macros)),
        ):
            if value not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {value!r}")
        return self
