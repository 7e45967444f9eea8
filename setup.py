"""Compile the hot modules with mypyc where a C compiler works. The same source runs without one.

GCNASM_WAIT_COMPILE=0 skips the compilation, and GCNASM_WAIT_COMPILE=1 makes its failure an error.
An editable install is never compiled, since stale extensions would hide edits.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

# What a usual run of `check` or `fix` needs. Code that is not compiled cannot subclass these classes.
HOT = """
    textio encodings/* lexer source/* ir/* flow/* values/* cfg_from_asm waits/* lds/* hazards/*
    hazards/rules/* edit/* insert peephole findings review/* repair/* checker fixer
"""
#: These need Python's own classes or files, or run only for a race, for `explain` or for a rare option.
COLD = (
    *("__init__.py", "encodings/banks.py", "encodings/families.py", "encodings/mnemonics.py"),
    *("encodings/regex.py", "encodings/timing.py", "source/grammar.py", "source/limits.py"),
    *("repair/confine.py", "repair/fold.py", "repair/recount.py", "repair/serving.py"),
    *("lds/banks.py", "lds/handovers.py", "lds/phases.py", "lds/races.py", "lds/witnesses.py"),
)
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

    def build_extension(self, extension: Extension) -> None:
        usual = [flag for flag in extension.extra_compile_args if flag != "-Werror"]
        if extension.name.endswith("__mypyc") and "gcc" in getattr(self.compiler, "compiler_so", [""])[0]:
            # All the code is in this one file, and link-time optimisation spreads it over the cores.
            # It calls into Python all the time, and does so directly without the PLT.
            # Looking for warnings in so large a file would take minutes.
            extension.extra_compile_args = [*usual, "-flto", "-fno-plt", "-w", "-Wno-all"]
            extension.extra_link_args = [f"-flto={os.cpu_count() or 1}", "-O2"]
            with suppress(CCompilerError):
                super().build_extension(extension)
                return
        extension.extra_compile_args, extension.extra_link_args = usual, []
        super().build_extension(extension)


def _without_deferred_frees(code: str) -> str:
    """Mend the destructors of the `acyclic` classes, which have no header for the cycle collector.

    Fifty frees deep, as under nested `.rept`s, Python puts off the next one and notes that in this header.
    mypyc 2.5 lets it do so for these classes too, which would overwrite the object before them in memory.
    """
    return re.sub(r"\{\s*CPy_TRASHCAN_BEGIN\(self, \w+\)([^{}]*?)CPy_TRASHCAN_END\(self\)", r"{\1", code)


def extensions() -> list[Extension]:
    building = any(command in sys.argv for command in ("bdist_wheel", "build", "build_ext"))
    if WANTED == "0" or not building or sys.implementation.name != "cpython":
        return []
    from mypyc.build import mypycify

    paths = sorted(
        str(path)
        for pattern in HOT.split()
        for path in Path("gcnasm_wait").glob(f"{pattern}.py")
        if not path.as_posix().endswith(COLD)
    )
    # The run-time dependencies are absent while building, and no hot module imports them.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    compiled: list[Extension] = mypycify(
        [*flags, *paths], opt_level="2", debug_level="0", group_name="gcnasm_wait._hot"
    )
    for extension in compiled:
        for source in map(Path, extension.sources):
            if source.name.startswith("__native"):
                source.write_text(_without_deferred_frees(source.read_text("utf-8")), "utf-8")
    return compiled


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildIfPossible})
