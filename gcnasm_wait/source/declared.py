"""The target that a program is read for, and the symbols that the assembler defines before the first line."""

from typing import Final

from gcnasm_wait.encodings.targets import Target, parse_target
from gcnasm_wait.lexer import Statement
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.expressions import wrap
from gcnasm_wait.source.symbols import Symbols

TARGET_DIRECTIVES: Final = frozenset({".amdgcn_target", ".amd_amdgpu_isa", ".hsa_code_object_isa"})
VERSION_SYMBOLS: Final = tuple(f".amdgcn.gfx_generation_{part}" for part in ("number", "minor", "stepping"))
#: The same three under code object v2. They have values, but `.ifdef` denies them as llvm-mc 22 does.
RETIRED_VERSION_SYMBOLS: Final = tuple(
    f".option.machine_version_{part}" for part in ("major", "minor", "stepping")
)
ALWAYS_DEFINED: Final = frozenset({*VERSION_SYMBOLS, ".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"})
NO_TARGET: Final = "the file does not say which processor it is for: pass --mcpu, as in --mcpu gfx942"

# The operands of s_version.
_MICROCODE: Final = {
    "UC_VERSION_GFX7": 0,
    "UC_VERSION_GFX10": 4,
    "UC_VERSION_GFX11": 6,
    "UC_VERSION_GFX12": 9,
    "UC_VERSION_W64_BIT": 0x2000,
    "UC_VERSION_W32_BIT": 0x4000,
    "UC_VERSION_MDP_BIT": 0x8000,
}


class OwnTarget(Exception):
    """The file names another processor than `--default-mcpu`, whose symbols it may have tested by now."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


def named_target(flag: str, name: str | None, file: str) -> Target | None:
    try:
        return None if name is None else parse_target(name)
    except ValueError as error:
        raise InputError(f"{flag}: {error}", file) from None


def with_xnack(target: Target, xnack: bool | None) -> Target:
    """`--xnack` settles only what is open: code that is built for one mode is never loaded in the other."""
    return Target(target.processor, xnack) if target.xnack is None and target.replays else target


class Targeting:
    """Weighs `--mcpu`, the file's directives and `--default-mcpu`, of which the first to be there wins."""

    def __init__(self, options: Options, symbols: Symbols, file: str) -> None:
        self._symbols = symbols
        self._is_forced = options.mcpu is not None
        self._xnack = options.xnack
        self._target: Target | None = None
        self.declared: tuple[Target, Statement] | None = None
        for name, value in _MICROCODE.items():
            symbols.define(name, str(value), -1, False)
        for name, value in options.defsym.items():
            symbols.given[name] = wrap(value)
            symbols.define(name, str(wrap(value)), -1, True)
        default = named_target("--default-mcpu", options.default_mcpu, file)
        if target := named_target("--mcpu", options.mcpu, file) or default:
            self._adopt(target)

    @property
    def target(self) -> Target | None:
        return None if self._target is None else with_xnack(self._target, self._xnack)

    def declare(self, statement: Statement, at: int) -> None:
        """Follow one of TARGET_DIRECTIVES. The first that names a processor counts."""
        if self.declared is not None or not statement.operands:
            return
        text = statement.operands.strip('"')
        if statement.name == ".hsa_code_object_isa":
            numbers = [self._symbols.evaluate(part, at) for part in statement.operands.split(",")[:3]]
            text = f"gfx{numbers[0]}" + "".join([f"{number:x}" for number in numbers[1:]])
        try:
            declared = parse_target(text)
        except ValueError as error:
            if not self._is_forced:
                raise statement.error(f"{error} (--mcpu overrides the file's target)") from None
            return
        self.declared = declared, statement
        if self._target is None:
            self._adopt(declared)
        elif self._target.processor != declared.processor:
            if not self._is_forced:
                raise OwnTarget(text)
        elif self._target.xnack is None or not self._is_forced:
            self._target = declared

    def _adopt(self, target: Target) -> None:
        self._target = target
        for names in VERSION_SYMBOLS, RETIRED_VERSION_SYMBOLS:
            for name, value in zip(names, target.version, strict=True):
                if not self._symbols.is_assigned(name):
                    self._symbols.define(name, str(value), -1, True)
