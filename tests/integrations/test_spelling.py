"""Flags in messages, as the users of the Triton hook and of the launcher must spell them."""

import pytest

from gcnasm_wait.report.spelling import with_keywords, with_variable


@pytest.mark.parametrize(
    ("message", "keywords", "variable"),
    [
        (
            "use --macros strongest or --expand",
            'use macros="strongest" or expand=True',
            "use --macros strongest in V or --expand in V",
        ),
        (
            "pass --lds-dma wait or trust",
            'pass lds_dma="wait" or "trust"',
            "pass --lds-dma wait or trust in V",
        ),
        ("name it with --llvm-mc or X", "name it with llvm_mc or X", "name it with --llvm-mc in V or X"),
        ("a/--strict.s has 1 --strictly", "a/--strict.s has 1 --strictly", "a/--strict.s has 1 --strictly"),
    ],
)
def test_flags_are_respelt(message, keywords, variable):
    assert (with_keywords(message), with_variable(message, "V")) == (keywords, variable)
