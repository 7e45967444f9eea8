"""What directives, metadata and LLVM's comments say of a program's symbols."""

from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.descriptors import documents_in, kernels_of
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.ir.metadata import Document
from gcnasm_wait.source.program import Program

_TYPE: Final = regex(r"""("[^"]+"|[^",\s]+)[\s,]*[@%#"]?(\w+)""")
_TRAILER: Final = regex(r'\s*(?:\.size\s+"?([^",]+)|; (-- End function|Kernel info:))')


class Declarations:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions: set[str] = set()
        self.objects: set[str] = set()
        #: The functions, the kernels and all that is exported.
        self.starting: set[str] = set()
        self.kernels: dict[str, Kernel] = {}
        self.documents: list[Document] = []
        self._entry_points: dict[str, int | None] | None = None
        #: By symbol: whether its descriptor, or else the metadata, says wave64.
        self.wave64: dict[str, bool] = {}
        #: By kernel: the index of the directive that says so.
        self.wave_directives: dict[str, int] = {}
        self._trailers: set[tuple[str, str]] | None = None

    def begins_function(self, name: str) -> bool:
        return name in self.starting

    def entry_points(self) -> dict[str, int | None]:
        """The symbols that the metadata says hardware launches, each with its wave size."""
        if self._entry_points is None:
            self._entry_points = dict([entry for each in self.documents for entry in each.entry_points()])
        return self._entry_points

    def is_shader(self, name: str) -> bool:
        """Whether hardware launches it, though it may have no descriptor."""
        return name in self.entry_points() or self._has_trailer(name, "Kernel info:")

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
    directives = [index for index, each in enumerate(program.statements) if each.kind == lexer.DIRECTIVE]
    _note_symbols(declared, directives)
    declared.documents = documents_in(program, directives)
    declared.kernels = kernels_of(program, directives, declared.documents)
    declared.starting.update(declared.functions, declared.kernels)
    for name, kernel in declared.kernels.items():
        if "wavefront_size32" in kernel.settings:
            declared.wave64[name] = not kernel.settings["wavefront_size32"]
    # Where every descriptor gives its wave size, as a compiler's do, the metadata can stay unread.
    if program.target.has(Feature.WAVE32) and not 0 < len(declared.kernels) == len(declared.wave64):
        for name, lanes in declared.entry_points().items():
            if lanes == 32 or lanes == 64:
                declared.wave64.setdefault(name, lanes == 64)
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
            declared.starting.update(symbol.strip(' \t"') for symbol in operands.split(","))
        elif name == ".amdhsa_kernel":
            kernel = operands.strip('"')
        elif name == ".amdhsa_wavefront_size32":
            declared.wave_directives[kernel] = index
