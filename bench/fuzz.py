"""Coverage-guided fuzzing: any input must give a result or an InputError.

    fuzz.py lexer|expander|repair|objects CORPUS_DIR [libFuzzer flags, such as -max_total_time=600]

Needs atheris and an uncompiled install (`pip install -e . atheris`). Seed CORPUS_DIR with small inputs:
code objects and bundles for `objects`, assembly for the others.
"""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["gcnasm_wait"]):
    from gcnasm_wait import InputError, textio
    from gcnasm_wait.binary import load  # noqa: F401  (imported here to be instrumented
    from gcnasm_wait.cli.inputs import check_bytes
    from gcnasm_wait.lexer import Frame, Source, lex
    from gcnasm_wait.library import fix_text
    from gcnasm_wait.options import Options
    from gcnasm_wait.source import limits
    from gcnasm_wait.source.flatten import Flat
    from gcnasm_wait.source.reader import read

# Instrumented code takes minutes to reach the real limits, which a few `.rept` lines ask for.
limits.STATEMENTS, limits.EXPANSION_STEPS, limits.EXPANDED_CHARACTERS = 2_000, 10_000, 200_000


def lexer(data: bytes) -> None:
    text, encoding = textio.decode(data)
    source = Source("fuzz.s", text)
    assert textio.encode("".join(source.lines), encoding) == data
    for statement in lex(Frame(source)):
        source.code_span(statement.line)


def expander(data: bytes) -> None:
    flat = Flat(read(textio.decode(data)[0], "fuzz.s", Options("gfx942")))
    read(flat.source.lines.text, "fuzz.s", Options("gfx942"))


def repair(data: bytes) -> None:
    """The expander, and all that runs on what it gives. The first byte picks the target and the mode."""
    choice = data[0] if data else 0
    mcpu = ("gfx803", "gfx942", "gfx1100", "gfx1250")[choice & 3]
    macros = "strongest" if choice & 8 else "exact"
    options = Options(mcpu, expand=bool(choice & 4), macros=macros, prune=bool(choice & 16))
    result = fix_text(textio.decode(data[1:])[0], "fuzz.s", options)
    assert all(finding.code != "internal-error" for finding in result.findings), result.findings


def objects(data: bytes) -> None:
    check_bytes(data, "fuzz.co", Options())


def main() -> None:
    target = {each.__name__: each for each in (lexer, expander, repair, objects)}.get("".join(sys.argv[1:2]))
    if target is None:
        sys.exit(__doc__)

    def one_input(data: bytes) -> None:
        with contextlib.suppress(InputError):
            target(data)

    atheris.Setup([sys.argv[0], *sys.argv[2:]], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
