"""The stated limits. Each is far above what real kernels need, and makes a runaway input stop quickly."""

from typing import Final

#: Macro calls and repetitions inside one another. llvm-mc allows 20 unless told otherwise.
MACRO_DEPTH: Final = 100
INCLUDE_DEPTH: Final = 40
#: Brackets inside one another, and operands and operators in all, in one expression.
EXPRESSION_DEPTH: Final = 256
EXPRESSION_TOKENS: Final = 4096
#: Statements in the expanded program.
STATEMENTS: Final = 3_000_000
#: Statements that expansions visit, with conditions, dead branches and one for each expansion itself.
EXPANSION_STEPS: Final = 8_000_000
#: Characters in one statement after substitution, and in all expansions together.
STATEMENT_LENGTH: Final = 65_536
EXPANDED_CHARACTERS: Final = 200_000_000
#: Bytes of data and padding that a program may hold when it has to be assembled.
MACHINE_BYTES: Final = 16_000_000
#: Bytes that one compressed offload bundle may unpack to.
BUNDLE_BYTES: Final = 2**31
#: Seconds for one run of an LLVM tool.
TOOL_SECONDS: Final = 120


def exceeded(what: str, limit: int) -> str:
    """The words of a refusal."""
    return f"past the limit of {limit:,} {what}"
