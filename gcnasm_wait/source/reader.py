"""Text to `Program`: runs the conditions, macros, repetitions and includes, and passes the rest on.

Every list of statements is run once, and an expansion is a fresh copy of its body, so a statement goes
into the program as the very object that was run. Reading ends because each expansion is charged to a
budget and their depth is bounded (see `limits`).
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import (
    ASSIGNMENT,
    BLOCK_ENDS,
    CALL,
    COMMENT,
    DIRECTIVE,
    INSTRUCTION,
    LABEL,
    METADATA,
    Frame,
    Source,
    Statement,
    lex,
)
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source import dialects, directives, limits
from gcnasm_wait.source.arguments import Signature, split_values
from gcnasm_wait.source.blocks import BRANCH_ENDS, CONDITIONS, REPETITIONS, as_fill, body_end
from gcnasm_wait.source.conditions import Conditions
from gcnasm_wait.source.declared import (
    NO_TARGET,
    RETIRED_VERSION_SYMBOLS,
    TARGET_DIRECTIVES,
    VERSION_SYMBOLS,
    OwnTarget,
    Targeting,
)
from gcnasm_wait.source.expressions import ExpressionError, NotConstant
from gcnasm_wait.source.includes import Includes
from gcnasm_wait.source.macros import Expander, Macro, replacements
from gcnasm_wait.source.names import ASSIGNING, Names
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.sections import SECTION_DIRECTIVES, Sections
from gcnasm_wait.source.symbols import Symbols

_LOOP_VARIABLE: Final = regex(r"([A-Za-z_.$][\w.$]*)\s*,\s*")
_EXITS: Final = frozenset({".exitm", ".endm", ".endmacro"})

#: In place of the index of the next statement: leave this expansion.
_LEAVE: Final = -1


def read(text: str, name: str, options: Options) -> Program:
    """Raises InputError for anything that the assembler's front end would refuse."""
    try:
        return _read(text, name, options)
    except OwnTarget as own:
        return _read(text, name, options._replace(mcpu=own.name))


def _read(text: str, name: str, options: Options) -> Program:
    source = Source(name, text)
    reader = _Reader(source, options, bare_names=True)
    try:
        return reader.read()
    except InputError as error:
        dialects.refuse_other_assemblers(source)
        if not reader.replaced_bare_names or error.message.startswith("past the limit"):
            raise
        first_error = error
    # Older LLVM did not replace bare parameter names under .altmacro, and files of that time rely on it.
    old_reader = _Reader(source, options, bare_names=False)
    try:
        return old_reader.read()
    except InputError as error:
        raise (error if old_reader.progress > reader.progress else first_error) from None


class _Reader:
    def __init__(self, source: Source, options: Options, bare_names: bool) -> None:
        self._source = source
        self._out: list[Statement] = []
        self._symbols = Symbols(self._out)
        self._targeting = Targeting(options, self._symbols, source.name)
        self._names = Names(self._symbols)
        self._conditions = Conditions(self._names)
        self._sections = Sections(self._symbols)
        self._includes = Includes(source, options)
        self._expander = Expander()
        self._macros: dict[str, Macro] = {}
        #: The words that are not simply instructions.
        self._watched = set(dialects.SP3_WORDS)
        #: The directives that have turned out to go into the program unread.
        self._passing: set[str] = set()
        self._elided: list[tuple[int, int]] = []
        self._alternate = False
        self._macros_on = True
        self._bare_names = bare_names
        self.replaced_bare_names = False
        self._calls = self._macro_depth = self._include_depth = 0
        #: Counts whatever could make one turn of a repetition differ in size from the next.
        self._decisions = 0
        self._argument_varies = False
        self._ended = False

    @property
    def progress(self) -> int:
        return len(self._out)

    def read(self) -> Program:
        frame = Frame(self._source)
        statements = lex(frame)
        dialects.refuse_preprocessor(self._source, statements)
        self._run(statements, frame)
        if not self._ended:
            self._conditions.check_closed()
        target = self._targeting.target
        if target is None:
            raise InputError(NO_TARGET, self._source.name)
        spans = self._sections.spans(self._out)
        program = Program(self._source, self._out, spans, self._symbols, target, self._targeting.declared)
        program.elided, program.has_expansions = self._elided, self._expander.steps > 0
        return program

    def _run(self, statements: list[Statement], frame: Frame) -> bool:
        """Returns False if the list was left early."""
        out, watched, passing, conditions = self._out, self._watched, self._passing, self._conditions
        current = frame
        optional: Frame | None = None
        exits = conditions.optional_exits
        index, end = 0, len(statements)
        while index < end:
            statement = statements[index]
            index += 1
            statement.frame = current
            kind, name = statement.kind, statement.name
            if (kind == INSTRUCTION and name not in watched) or (kind == DIRECTIVE and name in passing):
                out.append(statement)
            elif kind == LABEL:
                self._names.label(statement)
                out.append(statement)
            elif kind != METADATA and kind != COMMENT:
                count = len(out)
                try:
                    index = self._step(statement, statements, index)
                except ExpressionError as error:
                    raise self._explain(error, statement) from None
                if index == _LEAVE or self._ended:
                    return False
                if frame.call is None and len(out) == count:
                    self._elided.append((statement.line, statements[index - 1].line + 1))
                if frame.optional or not (conditions.optional or conditions.optional_exits > exits):
                    current = frame
                else:
                    current = optional = optional or Frame(frame.source, frame.call, True)
            else:
                out.append(statement)
        if len(out) > limits.STATEMENTS:
            raise (frame.call or out[-1]).error(limits.exceeded("statements", limits.STATEMENTS))
        return True

    def _explain(self, error: ExpressionError, statement: Statement) -> InputError:
        message = str(error)
        if isinstance(error, NotConstant) and error.name in VERSION_SYMBOLS + RETIRED_VERSION_SYMBOLS:
            message = NO_TARGET
        elif self._names.needs_address(error):
            message += ": it is an address, which is not known until the code is assembled"
        elif isinstance(error, NotConstant):
            message += ": set it first, or pass it with --defsym"
        return statement.error(message)

    def _step(self, statement: Statement, statements: list[Statement], index: int) -> int:
        """Run a statement that is not a plain instruction. Returns the index of the next one to run."""
        at = len(self._out)
        if statement.kind == ASSIGNMENT:
            self._names.assign(statement, at)
            self._out.append(statement)
            return index
        written = statement.name
        name = written.lower()
        if name in CONDITIONS or name in BRANCH_ENDS:
            statement.name = name
            self._decisions += 1
            end = self._conditions.follow(statement, statements, index, at)
            if end is None:
                return index
            if statement.frame.call is None:
                self._elided.append((statement.line, statements[end].line))
            return end
        macro = self._macros.get(written) if self._macros_on else None
        if macro is not None:
            exits = self._conditions.optional_exits
            self._call(macro, statement)
            self._conditions.optional_exits = exits
            return index
        if statement.kind == INSTRUCTION:
            if written not in self._macros:
                raise statement.error(dialects.SP3)
            self._out.append(statement)
            return index
        if name != written:
            statement.name = name
        if name in directives.INSPECTED:
            self._inspect(statement)
        if name in ASSIGNING:
            self._names.assign(statement, at)
        elif written in SECTION_DIRECTIVES:
            self._sections.switch(statement, at)
            self._names.declare(statement)
        elif written in TARGET_DIRECTIVES:
            self._targeting.declare(statement, at)
        elif name == ".end":
            self._ended = True
        elif not directives.is_known(written, name):
            return self._control(statement, written, statements, index)
        elif name == written and name not in directives.INSPECTED and name not in self._macros:
            self._passing.add(name)
        self._out.append(statement)
        return index

    def _inspect(self, statement: Statement) -> None:
        name = statement.name
        if complaint := directives.complaint(name, statement.operands):
            raise statement.error(complaint)
        if name == ".macros_on" or name == ".macros_off":
            self._macros_on = name == ".macros_on"
            self._decisions += 1
        else:
            self._names.declare(statement)

    def _control(self, statement: Statement, written: str, statements: list[Statement], index: int) -> int:
        """Run a directive that the program does not keep as such."""
        name = statement.name
        if name in REPETITIONS or name == ".macro":
            end = body_end(statements, index, statement)
            if name == ".macro":
                self._define(statement, statements[index:end])
            else:
                if statement.frame.call is None:
                    self._elided.append((statement.line, statements[end].line + 1))
                exits = self._conditions.optional_exits
                self._repeat(statement, statements[index:end])
                self._conditions.optional_exits = exits
            return end + 1
        if name == ".include":
            self._include(statement)
        elif name == ".altmacro" or name == ".noaltmacro":
            self._alternate = name == ".altmacro"
        elif name == ".purgem":
            if self._macros.pop(statement.operands, None) is None:
                raise statement.error(f"there is no macro named {statement.operands}")
            if statement.operands not in dialects.SP3_WORDS:
                self._watched.discard(statement.operands)
            self._decisions += 1
        elif name in _EXITS and self._macro_depth:
            return _LEAVE
        elif name in _EXITS or name == ".endr":
            raise statement.error(f"{written} is outside any {'repetition' if name == '.endr' else 'macro'}")
        elif name in (".error", ".err", ".abort"):
            reason = statement.operands.strip('"')
            raise statement.error(f"the file stops itself with {name}" + (f": {reason}" if reason else ""))
        else:
            raise statement.error(f"{written} is neither a directive nor a macro that is defined here")
        return index

    def _define(self, statement: Statement, body: list[Statement]) -> None:
        signature = Signature(statement)
        if signature.name in BLOCK_ENDS or signature.name in _EXITS or signature.name == ".endr":
            raise statement.error(f"a macro named {signature.name} is not supported: rename it")
        if signature.name in self._macros:
            raise statement.error(f"macro {signature.name} is already defined")
        self._macros[signature.name] = Macro(signature, body, statement)
        self._watched.add(signature.name)
        self._source.macro_names.add(signature.name)
        self._passing.discard(signature.name)
        self._decisions += 1

    def _evaluator(self) -> Callable[[str], int] | None:
        """What gives `%expression` its value, if that form is on."""
        self._argument_varies = False
        return self._evaluate_argument if self._alternate else None

    def _evaluate_argument(self, text: str) -> int:
        value = self._symbols.evaluate(text, len(self._out))
        self._argument_varies = self._argument_varies or self._symbols.varies(text, len(self._out))
        self._decisions += 1
        return value

    def _call(self, macro: Macro, call: Statement) -> None:
        arguments = macro.signature.bind(call, self._evaluator())
        bare = self._alternate and self._bare_names and not macro.predates_bare_names()
        self.replaced_bare_names = self.replaced_bare_names or bare
        table = replacements(arguments, self._alternate, bare)
        self._note_bare_names(list(arguments), macro.body, macro.source)
        table["\\@"], table["\\+"] = str(self._calls), str(macro.calls)
        self._calls += 1
        macro.calls += 1
        call.kind = CALL
        self._out.append(call)
        optional = call.frame.optional or macro.optional or self._argument_varies
        self._expand(macro.body, Frame(macro.source, call, optional), table, call)

    def _note_bare_names(self, names: list[str], body: list[Statement], source: Source) -> None:
        if self._alternate and body:
            for name in names:
                source.bare_names.setdefault(name, set()).add((body[0].line, body[-1].line))

    def _expand(self, body: list[Statement], frame: Frame, table: dict[str, str], call: Statement) -> bool:
        if self._macro_depth == limits.MACRO_DEPTH:
            raise call.error(limits.exceeded("nested macro calls and repetitions", limits.MACRO_DEPTH))
        depth = self._conditions.depth
        self._macro_depth += 1
        finished = self._run(self._expander.expand(body, frame, table, self._alternate), frame)
        self._macro_depth -= 1
        if not finished:
            self._conditions.unwind(depth)
        return finished

    def _repeat(self, statement: Statement, body: list[Statement]) -> None:
        name, variable = statement.name, ""
        values: list[str] = []
        if name == ".irp" or name == ".irpc":
            variable, values = self._loop_values(statement)
            count, varies = len(values), self._argument_varies
            self._note_bare_names([variable], body, statement.frame.source)
        else:
            statement.name, at = ".rept", len(self._out)
            try:
                count = self._symbols.evaluate(statement.operands, at)
            except ExpressionError as error:
                if not self._names.needs_address(error):
                    raise
                self._out.append(as_fill(statement, body))
                return
            varies = self._symbols.varies(statement.operands, at)
            if count < 0:
                raise statement.error(f".rept cannot repeat {count} times")
            if not statement.operands.isdigit():
                self._decisions += 1
        if varies and count == 0:
            self._conditions.pass_over(body)
        alternate, calls = self._alternate, str(self._calls)
        optional = statement.frame.optional or varies
        size, steps, decisions = len(self._out), self._expander.steps, self._decisions
        exits = self._conditions.optional_exits
        for turn in range(count if body else 0):
            if variable:
                table = replacements({variable: values[turn]}, alternate, alternate and self._bare_names)
                table["\\@"] = calls
            else:
                table = {"\\()": ""}
            table["\\+"] = str(turn)
            optional = optional or self._conditions.optional_exits > exits
            if not self._expand(body, Frame(statement.frame.source, statement, optional), table, statement):
                break
            if turn == 0 and not variable and self._decisions == decisions:
                # Every turn will cost what the first did, so there is no need to wait for the limit.
                if size + (len(self._out) - size) * count > limits.STATEMENTS:
                    raise statement.error(limits.exceeded("statements", limits.STATEMENTS))
                if steps + (self._expander.steps - steps) * count > limits.EXPANSION_STEPS:
                    raise statement.error(limits.exceeded("expansion steps", limits.EXPANSION_STEPS))

    def _loop_values(self, statement: Statement) -> tuple[str, list[str]]:
        match = _LOOP_VARIABLE.match(statement.operands)
        if match is None:
            raise statement.error(f"{statement.name} needs a name, a comma and its values")
        values = split_values(statement, match.end(), self._evaluator())
        if statement.name == ".irpc":
            if len(values) != 1:
                raise statement.error(".irpc needs one word or string after the comma")
            values = list(values[0])
        return match.group(1), values

    def _include(self, call: Statement) -> None:
        if self._include_depth == limits.INCLUDE_DEPTH:
            raise call.error(limits.exceeded("nested includes", limits.INCLUDE_DEPTH))
        source, body = self._includes.load(call)
        if source not in self._source.included:
            self._source.included.append(source)
        call.kind = CALL
        self._out.append(call)
        frame = Frame(source, call, call.frame.optional)
        self._include_depth += 1
        if not self._run(self._expander.expand(body, frame, {}, False), frame) and not self._ended:
            raise call.error("the included file leaves the macro that includes it")
        self._include_depth -= 1
