"""What directives, metadata and LLVM's comments say of a program's symbols."""

import re
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.ir.descriptors import kernels_of
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.source.program import Program

_TYPE: Final = re.compile(r"""("[^"]+"|[^",\s]+)[\s,]*[@%#"]?(\w+)""")
_METADATA_KEY: Final = re.compile(r"""([\s-]*)([\w.]+)\s*:\s*["']?([^\s"']*)""")
_ENTRY_KEYS: Final = (".symbol", ".entry_point", ".entry_point_symbol")
#: Most lines of metadata describe arguments. These neither open a mapping nor bear on entry points.
_ARGUMENT_KEYS: Final = (".size:", ".value_kind:", ".offset:")
_TRAILER: Final = re.compile(r'\s*(?:\.size\s+"?([^",]+)|; (-- End function|Kernel info:))')


class Declarations:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions: set[str] = set()
        self.objects: set[str] = set()
        self.exported: set[str] = set()
        self.kernels: dict[str, Kernel] = {}
        #: The symbols that the metadata says hardware launches.
        self.entry_points: set[str] = set()
        #: By symbol: whether its descriptor, or else the metadata, says wave64.
        self.wave64: dict[str, bool] = {}
        #: By kernel: the index of the directive that says so.
        self.wave_directives: dict[str, int] = {}
        self._trailers: set[tuple[str, str]] | None = None

    def begins_function(self, name: str) -> bool:
        return name in self.functions or name in self.kernels or name in self.exported

    def is_shader(self, name: str) -> bool:
        """Whether hardware launches it, though it may have no descriptor."""
        return name in self.entry_points or self._has_trailer(name, "Kernel info:")

    def has_llvm_comments(self, name: str) -> bool:
        return self._has_trailer(name, "-- End function")

    def _has_trailer(self, name: str, comment: str) -> bool:
        """Whether LLVM wrote a comment below the function's `.size`."""
        if self._trailers is None:
            self._trailers = set()
            sized = ""
            for line in self.program.source.lines:
                if found := _TRAILER.match(line):
                    sized = found.group(1) or sized
                    self._trailers.add((sized, found.group(2) or ""))
        return (name, comment) in self._trailers


def read_declarations(program: Program) -> Declarations:
    declared = Declarations(program)
    directives: list[int] = []
    metadata: list[str] = []
    for index, statement in enumerate(program.statements):
        if statement.kind == lexer.DIRECTIVE:
            directives.append(index)
        elif statement.kind == lexer.METADATA and not statement.operands.lstrip().startswith(_ARGUMENT_KEYS):
            metadata.append(statement.operands)
    _note_symbols(declared, directives)
    declared.kernels = kernels_of(program, directives)
    for name, kernel in declared.kernels.items():
        if "wavefront_size32" in kernel.settings:
            declared.wave64[name] = not kernel.settings["wavefront_size32"]
    if any("wavefront_size" in line or "entry_point" in line for line in metadata):
        _note_entry_points(declared, metadata)
    return declared


def _note_symbols(declared: Declarations, directives: list[int]) -> None:
    statements, kernel = declared.program.statements, ""
    for index in directives:
        name, operands = statements[index].name, statements[index].operands
        if name == ".type" and (typed := _TYPE.match(operands)):
            if typed.group(2) in ("function", "STT_FUNC"):
                declared.functions.add(typed.group(1).strip('"'))
            elif typed.group(2) in ("object", "STT_OBJECT"):
                declared.objects.add(typed.group(1).strip('"'))
        elif name in (".globl", ".global", ".weak"):
            declared.exported.update(symbol.strip(' \t"') for symbol in operands.split(","))
        elif name == ".amdhsa_kernel":
            kernel = operands.strip('"')
        elif name == ".amdhsa_wavefront_size32":
            declared.wave_directives[kernel] = index


def _note_entry_points(declared: Declarations, lines: list[str]) -> None:
    """Find the entry points and their wave sizes, which every run needs, without the cost of a YAML parser.

    The keys of one mapping begin in one column, and a dash begins the next mapping.
    """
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
        lanes = mapping.get(".wavefront_size", "")
        for name in [mapping[key].removesuffix(".kd") for key in _ENTRY_KEYS if key in mapping]:
            declared.entry_points.add(name)
            if lanes in ("32", "64", "0x20", "0x40"):
                declared.wave64.setdefault(name, int(lanes, 0) == 64)
