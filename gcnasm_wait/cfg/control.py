"""Follow control from a function's entries, and so find its blocks.

A *context* is the chain of subroutine calls that is open. A block exists once for each context that
reaches it. The addresses in registers flow along the edges as they are found, since they decide
where indirect jumps lead. A newly found destination inside a block splits it, and the walk starts
over; there are finitely many positions, so that ends.

Some kernels make their own calls: a getpc, a branch, and later a jump back through that register. Merged
at the joins, such addresses would send each caller's loads to every other caller. So if a jump has
several destinations or none, the walk is repeated *apart*: a block then also exists once for each set of
values in the registers that decide later jumps, up to a limit past which the merged walk stands.
"""

from typing import Final

from mypy_extensions import mypyc_attr

from gcnasm_wait.cfg.branches import Control, Undefined
from gcnasm_wait.cfg.endings import falls_past
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import LAUNCHED, Block, Edge
from gcnasm_wait.ir.listing import DATA, END, FILL, NeedsLayout, Refusal, SymbolRange
from gcnasm_wait.values import addresses
from gcnasm_wait.values.addresses import (
    ELSEWHERE,
    NOWHERE,
    UNKNOWN,
    Addresses,
    Registers,
    Value,
    is_position,
    is_stray,
)
from gcnasm_wait.values.jump_inputs import JumpInputs

#: Instructions, counting a subroutine once for each context.
MOST_INSTRUCTIONS: Final = 20_000_000
MOST_CALL_DEPTH: Final = 32
#: Chains of calls, beyond one for each jump and call in the file.
MOST_CONTEXTS: Final = 10_000
#: Copies of one block, and instructions over all the walks that keep a function's addresses apart.
MOST_VARIANTS: Final = 256
MOST_INSTRUCTIONS_APART: Final = 1_000_000
# A walk goes on after a refusal only to learn what code it spans, for which more contexts are no help.
_ENOUGH_WHEN_REFUSED: Final = 50_000

_UNSEEN: Final = "the text does not show where this {} leads"

_Context = tuple[int, ...]  # the positions of the calls, outermost first


class _TooManyVariants(Exception):
    pass


@mypyc_attr(acyclic=True)
class _Node:
    __slots__ = ("block", "context", "known", "live", "queued")

    def __init__(self, block: Block, context: _Context, known: Registers, live: bool) -> None:
        self.block = block
        self.context = context
        self.known = known
        #: False for code that no entry reaches, whose jumps therefore need not be understood.
        self.live = live
        self.queued = True


class Walk:
    """The blocks that some entries reach. A `confined` walk notes the other pieces, but stays out of them."""

    def __init__(self, control: Control, entries: list[SymbolRange], confined: bool = False) -> None:
        self.confined = confined
        self.control = control
        self.listing = control.listing
        self.entries = entries
        #: While addresses are kept apart: the registers that decide later jumps.
        self._deciding: JumpInputs | None = None
        self._spent = 0
        #: After `run`: whether any two blocks have the same range.
        self.shares_code = False
        self._reset()

    def _reset(self) -> None:
        self.addresses = Addresses(self.listing, 0 if self._deciding is None else self._deciding.registers)
        self.pieces = {piece.start: piece for piece in self.entries}
        self.blocks: list[Block] = []
        #: The positions that are called as subroutines.
        self.subroutines: set[int] = set()
        #: `op.RETURNS` or `op.CALLS`, for the jumps and calls that cross the calling convention.
        self.abi_transfers: dict[int, int] = {}
        #: The ends of functions that control runs off, each with the unconditional jumps to it.
        self.ends: dict[int, set[int]] = {}
        self.refusal: Refusal | NeedsLayout | None = None
        self._nodes: dict[_Context, dict[int, _Node]] = {(): {}}
        self._queue: list[_Node] = []
        self._reached: set[int] = set()
        self._size = 0
        self._live = True
        self._guessed_tail_call = -1
        self._guessed_call = -1
        #: Whether keeping addresses apart may settle a jump or call, or tell its destinations apart.
        self._has_ambiguous_jump = False
        self._variants: dict[tuple[_Context, int], dict[frozenset[tuple[int, addresses.Values]], _Node]] = {}

    def run(self) -> None:
        """Afterwards `refusal` says what, if anything, could not be followed."""
        self._run()
        self.shares_code = len(self._reached) < len(self.blocks)
        self._nodes, self._variants, self._reached = {}, {}, set()

    def _run(self) -> None:
        self._follow(False)
        if (
            not self._has_ambiguous_jump
            or isinstance(self.refusal, NeedsLayout)
            or (self.confined and len(self.pieces) > 1)
        ):
            return
        if not any(piece.traits & op.GET_PC for piece in self.pieces.values()) and not self.subroutines:
            return
        # Arithmetic that decides no jump, as for the address of a table, is seen only by the merged walk.
        fixed_size_ranges, understood = self.addresses.fixed_size_ranges, self.refusal is None
        self._deciding = deciding = JumpInputs(self.listing.code)
        try:
            while deciding.widen(self.blocks):
                self._follow(True)
            failed = understood and isinstance(self.refusal, Refusal)
        except _TooManyVariants:
            failed = True
        if failed:
            self._deciding = None
            self._follow(True)
        self.addresses.fixed_size_ranges |= fixed_size_ranges

    def _follow(self, again: bool) -> None:
        leaders = -1
        while leaders != len(self.control.leaders):
            if again or leaders >= 0:
                self._reset()
            leaders = len(self.control.leaders)
            for piece in self.entries:
                if piece.start < piece.closed or piece.closed < 0:
                    self._enter(piece.start)
            self._drain()
            self._live = False
            for piece in sorted(self.pieces.values(), key=lambda piece: piece.start):
                self._take_unreached(piece)

    def _enter(self, position: int) -> None:
        self._reach(position, (), {}).block.entry = LAUNCHED

    def _drain(self) -> None:
        while self._queue:
            node = self._queue.pop()
            node.queued = False
            try:
                self._leave(node)
            except (Refusal, NeedsLayout) as refusal:
                # Sizes may settle a jump that was unresolved, so that need comes first.
                if isinstance(refusal, NeedsLayout) or (node.live and self.refusal is None):
                    self.refusal = refusal if not isinstance(self.refusal, NeedsLayout) else self.refusal

    def _take_unreached(self, piece: SymbolRange) -> None:
        leaders, code, control = self.control.leaders, self.listing.code, self.control
        end = piece.closed if piece.closed >= 0 else piece.end
        for start in leaders[control.leaders_up_to(piece.start - 1) : control.leaders_up_to(end - 1)]:
            if start in self._reached:
                continue
            stop = leaders[control.leaders_up_to(start)]
            if any(code[position].opcode.unit != op.PSEUDO for position in range(start, stop)):
                guess = self._guessed_tail_call
                if guess >= 0 and self.refusal is None and self.listing.labels_in(start, stop):
                    message = "this jump may be a tail call, or may lead to code that nothing else reaches"
                    self.refusal = Refusal(guess, "unresolved-jump", message)
                if self._guessed_call >= 0 and self.refusal is None:
                    if any(not code[at].traits & op.FILLER for at in range(start, stop)):
                        message = _UNSEEN.format("call") + ", and there is code that nothing else reaches"
                        self.refusal = Refusal(self._guessed_call, "unresolved-jump", message)
                self._enter(start)
                self._drain()

    def _reach(self, position: int, context: _Context, known: Registers) -> _Node:
        nodes = self._nodes.get(context)
        if nodes is None:
            nodes = self._nodes[context] = {}
        node = nodes.get(position)
        if self._deciding is not None and self._live:
            return self._variant(position, context, known, self._deciding.masks.get(position, 0))
        if node is None:
            node = nodes[position] = self._open(position, context, known)
        elif (known or node.known) and node.live == self._live:
            joined = addresses.join(node.known, known)
            if joined is not node.known:
                node.known = joined
                if not node.queued:
                    node.queued = True
                    self._queue.append(node)
        return node

    def _open(self, position: int, context: _Context, known: Registers) -> _Node:
        leaders = self.control.leaders
        after = self.control.leaders_up_to(position)
        if leaders[after - 1] != position:
            leaders.insert(after, position)
            after += 1
        node = _Node(Block(position, leaders[after]), context, known, self._live)
        self.blocks.append(node.block)
        self._queue.append(node)
        self._reached.add(position)
        self._size += leaders[after] - position
        return node

    def _variant(self, position: int, context: _Context, known: Registers, deciding: int) -> _Node:
        known = {register: values for register, values in known.items() if deciding >> register & 1}
        variants = self._variants.setdefault((context, position), {})
        key = frozenset(known.items())
        node = variants.get(key)
        if node is None:
            if len(variants) == MOST_VARIANTS or self._spent > MOST_INSTRUCTIONS_APART:
                raise _TooManyVariants
            node = variants[key] = self._nodes[context][position] = self._open(position, context, known)
            self._spent += node.block.end - position
        return node

    def _link(
        self, node: _Node, edge: Edge, position: int, context: _Context, known: Registers, piece: SymbolRange
    ) -> None:
        listing = self.listing
        if not piece.start <= position < piece.end:
            if position >= len(listing.code):
                return
            piece = listing.piece_at(position)
            self.pieces[piece.start] = piece
            if self.confined:
                return
        if listing.code[position].opcode is END:
            if position != piece.closed or not piece.owner or not node.live:
                return
            jumps, last = self.ends.setdefault(position, set()), node.block.end - 1
            if listing.code[last].opcode.flow in (op.BRANCH, op.JUMP_REGISTER, op.JUMP_RELATIVE):
                jumps.add(last)
        node.block.link(self._reach(position, context, known).block, edge)

    def _leave(self, node: _Node) -> None:
        block, context, known = node.block, node.context, node.known
        piece = self.listing.piece_at(block.start)
        last = block.end - 1
        instruction = self.listing.code[last]
        flow = instruction.opcode.flow
        before = known
        if known or piece.traits & op.GET_PC or self._deciding is not None:
            before = self.addresses.run(block.start, last, known) if flow != op.NEXT else known
            known = self.addresses.run(last if flow != op.NEXT else block.start, block.end, before)
        if flow in (op.NEXT, op.CONDITIONAL):
            self._link(node, Edge.FALL_THROUGH, block.end, context, known, piece)
        if op.BRANCH <= flow <= op.CALL:
            target = self.control.targets.get(last)
            if target is not None and flow != op.CALL:
                self._link(node, Edge.TAKEN, target, context, known, piece)
            elif flow == op.CALL:
                self._call(node, self._direct_callee(last), known, piece)
            else:
                self.control.direct_target(last)
        elif flow == op.CALL_REGISTER:
            self._call(node, before.get(r.lowest(instruction.operand_registers[-1]), UNKNOWN), known, piece)
        elif flow == op.JUMP_REGISTER:
            self._jump(node, before.get(r.lowest(instruction.reads), UNKNOWN), known, piece)
        elif flow == op.JUMP_RELATIVE:
            self._jump(node, self.addresses.relative_target(last, before), known, piece)
        elif instruction.opcode is END:
            if falls_past(self.control, piece):
                self._link(node, Edge.FALL_THROUGH, block.end, context, known, piece)
        elif instruction.opcode is FILL:
            message = "control reaches an alignment whose fill would run as code: leave out the fill value"
            raise Refusal(last, "machine-code", message)
        elif instruction.opcode is DATA:
            if self.listing.program.layout is None:
                raise NeedsLayout(last, "control reaches this data")
            raise Refusal(
                last, "machine-code", "control reaches data that LLVM does not decode as an instruction"
            )
        elif flow == op.UNFOLLOWED:
            raise Refusal(
                last, "unresolved-jump", f"{instruction.opcode.name} jumps through the branch stack"
            )

    def _direct_callee(self, position: int) -> addresses.Values:
        try:
            target = self.control.targets.get(position) or self.control.direct_target(position)
        except Undefined:
            target = ELSEWHERE
        return frozenset([Value(target, NOWHERE, 0)])

    def _call(self, node: _Node, callees: addresses.Values, known: Registers, piece: SymbolRange) -> None:
        position = node.block.end - 1
        link = self.listing.code[position].writes
        local = [
            callee.plus
            for callee in callees
            if callee is not None and is_position(callee)
            if not (link == r.RETURN_ADDRESS and self.control.is_callable(callee.plus))
        ]
        # Compilers call through s[30:31]. Any other link is a sign of a routine in this very code.
        doubtful = None in callees and link != r.RETURN_ADDRESS
        stray = any(is_stray(callee) for callee in callees)
        if node.live and (doubtful or stray):
            self._has_ambiguous_jump = True
            self._guessed_call = position
        # If only some callees drain, the call as a whole is not relied on to.
        self.abi_transfers[position] = 0 if local else op.CALLS
        if len(local) < len(callees):
            self._link(node, Edge.FALL_THROUGH, position + 1, node.context, known, piece)
        if local and self._size > MOST_INSTRUCTIONS:
            message = (
                f"with each call of a subroutine counted, the code passes {MOST_INSTRUCTIONS:,} instructions"
            )
            raise Refusal(position, "limit", message)
        if local and len(self._nodes) > MOST_CONTEXTS + len(self.listing.transfers):
            raise Refusal(
                position, "limit", f"subroutines are reached by over {MOST_CONTEXTS:,} chains of calls"
            )
        inside = {**known, r.lowest(link): frozenset([Value(position + 1, NOWHERE, 0)])}
        for callee in sorted(local):
            context = node.context
            if callee - 1 in context and not self.control.targets.get(position):  # a coroutine yields
                self._has_ambiguous_jump = True
                self._link(node, Edge.RETURN, callee, context[: context.index(callee - 1)], inside, piece)
            elif position in context or len(context) == MOST_CALL_DEPTH:
                message = f"subroutines recurse, or nest more than {MOST_CALL_DEPTH} deep"
                raise Refusal(position, "limit", message)
            elif self.refusal is not None and self._size > _ENOUGH_WHEN_REFUSED and callee in self._reached:
                self._link(node, Edge.FALL_THROUGH, position + 1, context, known, piece)
            else:
                self.subroutines.add(callee)
                self._link(node, Edge.CALL, callee, (*context, position), inside, piece)
                if self.confined and not piece.start <= callee < piece.end:
                    self._link(node, Edge.FALL_THROUGH, position + 1, context, known, piece)
        if stray:
            raise Refusal(position, "unresolved-jump", _UNSEEN.format("call"))

    def _jump(self, node: _Node, targets: addresses.Values, known: Registers, piece: SymbolRange) -> None:
        position, context, code = node.block.end - 1, node.context, self.listing.code
        through = code[position].reads
        if node.live and len(targets) > 1:
            self._has_ambiguous_jump = True
        for target in sorted(targets, key=lambda value: value or Value(NOWHERE, NOWHERE, 0), reverse=True):
            if target is not None and is_position(target):
                if target.plus - 1 in context:
                    self._link(
                        node,
                        Edge.RETURN,
                        target.plus,
                        context[: context.index(target.plus - 1)],
                        known,
                        piece,
                    )
                elif self.control.is_callable(target.plus):
                    self.abi_transfers[position] = op.CALLS
                else:
                    self._link(node, Edge.JUMP, target.plus, context, known, piece)
            elif is_stray(target):
                continue
            elif context and through == code[context[-1]].writes:  # saved and restored out of sight
                self._link(node, Edge.RETURN, context[-1] + 1, context[:-1], known, piece)
            elif context or not any(self.control.may_be_callable(entry) for entry in self.entries):
                hint = f"; if this returns, declare '.type {piece.name or 'NAME'},@function'"
                message = _UNSEEN.format("jump")
                self._has_ambiguous_jump = self._has_ambiguous_jump or node.live
                returns = through == r.RETURN_ADDRESS and piece.name not in self.listing.declared.kernels
                raise Refusal(position, "unresolved-jump", message + hint if returns else message)
            elif through == r.RETURN_ADDRESS and target is None:
                self.abi_transfers[position] = op.RETURNS
            elif node.live:
                self.abi_transfers[position] = op.CALLS
                if target is None:
                    self._guessed_tail_call = position
        if any(is_stray(target) for target in targets):
            self._has_ambiguous_jump = self._has_ambiguous_jump or node.live
            raise Refusal(position, "unresolved-jump", _UNSEEN.format("jump"))
