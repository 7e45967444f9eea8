"""Compile the hot modules with mypyc where a C compiler works. The same source runs without one.

GCNASM_WAIT_COMPILE=0 skips the compilation, and GCNASM_WAIT_COMPILE=1 makes its failure an error.
An editable install is never compiled, since stale extensions would hide edits.
"""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# What runs once or more for each line. Code that is not compiled cannot subclass these classes.
HOT = """
    lexer instruction operands decode function listing control cfg_from_asm register_modes dataflow
    brackets planner placement provenance origins insert peephole rewrite render editor
    cautions repair
    encodings/counters encodings/events encodings/modes encodings/opcodes encodings/registers
    encodings/sequences
    source/arguments source/blocks source/conditions source/expressions source/flatten source/macros
    source/names source/program source/reader source/sections source/symbols
    hazards/*
"""
WANTED = os.environ.get("GCNASM_WAIT_COMPILE")


class BuildIfPossible(build_ext):
    """The extensions need one another, so either all are built or none is."""

    def run(self) -> None:
        self.parallel = os.cpu_count()
        try:
            super().run()
        except Exception as error:
            if WANTED == "1":
                raise
            print(f"gcnasm-wait: not compiled, so it will run more slowly: {error}", file=sys.stderr)
            for output in self.get_outputs():
                Path(output).unlink(missing_ok=True)
            self.extensions = []


def extensions() -> list[Extension]:
    building = any(command in sys.argv for command in ("bdist_wheel", "build", "build_ext"))
    if WANTED == "0" or not building or sys.implementation.name != "cpython":
        return []
    from mypyc.build import mypycify

    paths = sorted(
        str(path)
        for pattern in HOT.split()
        for path in Path("gcnasm_wait").glob(f"{pattern}.py")
        if path.name != "__init__.py"
    )
    # The run-time dependencies are absent while building, and no hot module imports them.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    compiled: list[Extension] = mypycify(
        [*flags, *paths], opt_level="1", debug_level="0", group_name="gcnasm_wait._hot"
    )
    return compiled


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildIfPossible})
