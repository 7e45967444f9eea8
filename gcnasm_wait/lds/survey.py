"""One look through a function for its LDS accesses and barriers, and for what else bears on them."""

from typing import TYPE_CHECKING, Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.declarations import read_declarations
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.ir.operands import Constant
from gcnasm_wait.lds.roles import FOREIGN, Role, Unchecked, barrier_of, role_of
from gcnasm_wait.lexer import INSTRUCTION, LABEL

if TYPE_CHECKING:
    from gcnasm_wait.lds.forms import Form

_APERTURE: Final = regex(r"shared_(base|limit)|SH_MEM_BASES|hwreg\(15\b")


def roles_in(function: Function, kernel: Kernel | None) -> dict[int, Role]:
    """By position. Empty if the function itself touches no LDS."""
    roles: dict[int, Role] = {}
    flats: dict[int, Role] = {}
    for position, instruction in enumerate(function.code):
        if instruction.event is not None and (role := role_of(instruction)) is not None:
            (flats if instruction.opcode.name.startswith("flat_") else roles)[position] = role
    return roles | flats if flats and kernel and _knows_aperture(function, kernel) else roles


def _knows_aperture(function: Function, kernel: Kernel) -> bool:
    """No argument can point into LDS, so `flat_` reaches it only if the kernel asks where it lies."""
    if not kernel.target.has(Feature.GLOBAL):  # No register says so, only the queue or a hidden argument.
        is_argument = any(each.kind == "hidden_shared_base" for each in kernel.metadata.arguments)
        return is_argument or kernel.setting("user_sgpr_queue_ptr") != 0
    return any(_APERTURE.search(each.text) for each in function.code)


class Survey:
    """Raises `Unchecked`."""

    def __init__(self, function: Function, kernel: Kernel, roles: dict[int, Role]) -> None:
        self.function = function
        self.entry = _entry(function, kernel)
        #: The instructions that `s_setvskip` may switch off. None of them touches LDS.
        self.skippable: set[int] = set()
        self.roles = roles
        self.barriers: dict[int, int] = {}
        #: The position of something that may order waves and is not followed, or None.
        self.foreign: int | None = None
        self._forms: dict[int, Form] | None = None
        for position, instruction in enumerate(function.code):
            if instruction.traits & (op.CALLS | op.RETURNS):
                raise Unchecked(position, "the function that is called here may use LDS", "inline it")
            if "lds_direct" in instruction.operand_text:
                raise Unchecked(position, "a read of LDS through the operand lds_direct is not modelled")
            if instruction.opcode.unit == op.SALU:
                if instruction.opcode.name == "s_setvskip":
                    self._skip(position)
                barrier = barrier_of(function, position) if instruction.traits & op.ORDERS else 0
                if barrier == FOREIGN:
                    self.foreign = position
                elif barrier:
                    self.barriers[position] = barrier

    @property
    def forms(self) -> "dict[int, Form]":
        if self._forms is None:
            from gcnasm_wait.lds.forms import form_of

            self._forms = {at: form_of(self.function, at, role) for at, role in self.roles.items()}
        return self._forms

    def _skip(self, start: int) -> None:
        code = self.function.code
        tested = self.function.code[start].operands.positional[:1]
        if tested and isinstance(tested[0], Constant) and tested[0].value == 0:
            return
        for position in range(start + 1, len(code)):
            if code[position].opcode.name == "s_setvskip":
                return
            if position in self.roles or code[position].opcode.flow != op.NEXT:
                break
            if code[position].opcode.unit not in (op.SALU, op.SMEM):
                self.skippable.add(position)
        raise Unchecked(start, "s_setvskip may switch off an LDS access, or stay on past a branch")

    def spins(self, position: int) -> bool:
        """Whether an instruction lies in a loop that has no barrier."""
        work = [block for block in self.function.blocks if block.start <= position < block.end]
        starts = {block.index for block in work}
        seen: set[int] = set()
        while work:
            block = work.pop()
            if self.barriers.keys().isdisjoint(range(block.start, block.end)):
                fresh = [each for each in block.successors if each.index not in seen]
                seen.update(each.index for each in fresh)
                work += fresh
        return not starts.isdisjoint(seen)


def _entry(function: Function, kernel: Kernel) -> Block:
    """Other entries are code that nothing reaches, unless they are kernels too."""
    entries = [block for block in function.blocks if block.entry]
    if len(entries) > 1:
        labels = {block: _labels_above(function, block) for block in entries}
        names = {name for each in labels.values() for name in each if not name.startswith(".L")}
        if len(names) > 1 and len(names & read_declarations(function.program).kernels.keys()) > 1:
            raise Unchecked(entries[0].start, "two kernels share this code")
        entries = [block for block in entries if kernel.name in labels[block]]
    if len(entries) != 1 or entries[0].entry != LAUNCHED or kernel.name != function.name:
        raise Unchecked(0, "this code may be entered by other means than a launch of its kernel")
    return entries[0]


def _labels_above(function: Function, block: Block) -> list[str]:
    statements, labels = function.program.statements, []
    index = function.index(block.start) - 1 if block.start < len(function.code) else -1
    while index >= 0 and statements[index].kind != INSTRUCTION:
        if statements[index].kind == LABEL:
            labels.append(statements[index].name)
        index -= 1
    return labels
