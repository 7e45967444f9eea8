"""What directives, metadata and LLVM's comments say of a program's symbols."""

import re
from contextlib import suppress
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.ir.descriptors import kernels_of
from gcnasm_wait.source.program import Program

_TYPE: Final = re.compile(r"""("[^"]+"|[^",\s]+)[\s,]*[@%#"]?(\w+)""")
_METADATA_KEY: Final = re.compile(r"""([\s-]*)([\w.]+)\s*:\s*["']?([^\s"']*)""")
_ENTRY_KEYS: Final = (".symbol", ".entry_point", ".entry_point_symbol")
_TRAILER: Final = re.compile(r'\s*(?:\.size\s+"?([^",]+)|; (-- End function|Kernel info:))')


class Declarations:
    def __init__(self, program: Program) -> None:
        self.functions: set[str] = set()
        self.objects: set[str] = set()
        self.exported: set[str] = set()
        #: Kernels whose first 256 bytes newer firmware skips.
        self.preloading: set[str] = set()
        #: By symbol: whether its descriptor, or else the metadata, says wave64.
        self.wave64: dict[str, bool] = {}
        #: By kernel: the index of the directive that says so.
        self.wave_directives: dict[str, int] = {}
        #: What the kernel descriptors say of `tg_split`.
        self.split_groups: list[bool] = []
        self.descriptors = 0
        #: By kernel and directive, where the value is known.
        self.registers: dict[tuple[str, str], int] = {}
        self._kernel = ""
        self._program = program
        self._entry_points: set[str] = set()
        self._trailers: set[tuple[str, str]] | None = None
        statements = program.statements
        metadata: list[str] = []
        directives: list[int] = []
        for index in range(len(statements)):
            kind = statements[index].kind
            if kind == lexer.DIRECTIVE:
                self._read(program, index)
                directives.append(index)
            elif kind == lexer.METADATA:
                metadata.append(statements[index].operands)
        self.kernels = kernels_of(program, directives)
        for name, kernel in self.kernels.items():
            if "wavefront_size32" in kernel.settings:
                self.wave64[name] = not kernel.settings["wavefront_size32"]
        if any("wavefront_size" in line or "entry_point" in line for line in metadata):
            self._read_metadata(metadata)

    def begins_function(self, name: str) -> bool:
        return name in self.functions or name in self.kernels or name in self.exported

    def is_shader(self, name: str) -> bool:
        """Whether hardware launches it, though it may have no descriptor."""
        return name in self._entry_points or self._has_trailer(name, "Kernel info:")

    def has_llvm_comments(self, name: str) -> bool:
        return self._has_trailer(name, "-- End function")

    def _has_trailer(self, name: str, comment: str) -> bool:
        """Whether LLVM wrote a comment below the function's `.size`."""
        if self._trailers is None:
            self._trailers = set()
            sized = ""
            for line in self._program.source.lines:
                if found := _TRAILER.match(line):
                    sized = found.group(1) or sized
                    self._trailers.add((sized, found.group(2) or ""))
        return (name, comment) in self._trailers

    def _read_metadata(self, lines: list[str]) -> None:
        """The keys of one YAML mapping begin in one column, and a dash begins the next mapping."""
        mappings: list[dict[str, str]] = []
        unclosed: list[tuple[int, dict[str, str]]] = []
        for line in lines:
            if found := _METADATA_KEY.match(line):
                column = len(found.group(1))
                while unclosed and unclosed[-1][0] > column - ("-" in found.group(1)):
                    unclosed.pop()
                if not unclosed or unclosed[-1][0] < column:
                    mappings.append({})
                    unclosed.append((column, mappings[-1]))
                unclosed[-1][1][found.group(2)] = found.group(3)
        for mapping in mappings:
            names = [mapping[key].removesuffix(".kd") for key in _ENTRY_KEYS if key in mapping]
            self._entry_points.update(names)
            lanes = mapping.get(".wavefront_size", "")
            for name in names if lanes in ("32", "64", "0x20", "0x40") else []:
                self.wave64.setdefault(name, int(lanes, 0) == 64)

    def _read(self, program: Program, index: int) -> None:
        name, operands = program.statements[index].name, program.statements[index].operands
        if name == ".type":
            declared = _TYPE.match(operands)
            if declared and declared.group(2) in ("function", "STT_FUNC"):
                self.functions.add(declared.group(1).strip('"'))
            elif declared and declared.group(2) in ("object", "STT_OBJECT"):
                self.objects.add(declared.group(1).strip('"'))
        elif name in (".globl", ".global", ".weak"):
            self.exported.update(symbol.strip(' \t"') for symbol in operands.split(","))
        elif name in (".amdhsa_kernel", ".amdgpu_hsa_kernel"):
            self._kernel = operands.strip('"')
            self.descriptors += 1
        elif name == ".amdhsa_wavefront_size32":
            self.wave_directives[self._kernel] = index
        elif name in (".amdhsa_next_free_vgpr", ".amdhsa_accum_offset"):
            with suppress(ValueError):  # compilers give a symbol, which may rest on a callee elsewhere
                self.registers[self._kernel, name] = program.symbols.evaluate(operands, index)
        elif name == ".amdhsa_tg_split":
            self.split_groups.append(_is_set(program, index))
        elif name == ".amdhsa_user_sgpr_kernarg_preload_length" and _is_set(program, index):
            self.preloading.add(self._kernel)


def _is_set(program: Program, index: int) -> bool:
    try:
        return program.symbols.evaluate(program.statements[index].operands, index) != 0
    except ValueError as error:
        raise program.statements[index].error(str(error)) from None


def read_declarations(program: Program) -> Declarations:
    return Declarations(program)
