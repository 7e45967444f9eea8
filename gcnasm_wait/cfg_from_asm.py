"""A program's functions, each with its control-flow graph: leaders, blocks, edges and calls.

Control is followed from each function symbol. Symbols that branch or fall into one another form one
function. A called label that keeps no calling convention is a *subroutine*, and part of its callers' graph.
A *context* is the chain of subroutine calls that is open, and a block exists once for each that reaches it.

The addresses in registers decide where indirect jumps lead, so they flow along the edges as those are found.
A newly found destination inside a block is a new leader, and the walk starts over. There are finitely many
positions and sets of addresses, so that ends.

One walk settles compiler output and long branches. Where it leaves a jump in doubt, `_best_walk` tries others
that keep paths apart (see `values.jump_inputs`), each within a budget past which the earlier walk stands.
"""

from bisect import bisect_left, bisect_right
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Final, NamedTuple

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.ir import convention
from gcnasm_wait.ir.branches import Undefined, direct_target, direct_targets
from gcnasm_wait.ir.declarations import read_declarations
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.extraction import Reach, extract
from gcnasm_wait.ir.function import LAUNCHED, Block, Edge, Function
from gcnasm_wait.ir.listing import END, Listing, NeedsLayout, Refusal, SymbolRange, read_listing
from gcnasm_wait.ir.wave_size import decoders_for
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program
from gcnasm_wait.values import addresses, pins
from gcnasm_wait.values.addresses import Addresses, Destinations, Registers
from gcnasm_wait.values.labels import address

if TYPE_CHECKING:
    from gcnasm_wait.values.jump_inputs import Focus
    from gcnasm_wait.values.runs import Run

#: Instructions, counting a subroutine once for each context.
MOST_INSTRUCTIONS: Final = 20_000_000
MOST_CALL_DEPTH: Final = 32
#: Chains of calls, beyond one for each jump and call in the file.
MOST_CONTEXTS: Final = 10_000
#: States of one block in a walk that keeps paths apart.
MOST_VARIANTS: Final = 256
# A walk goes on after a refusal only to learn what code it spans, for which more contexts are no help.
_ENOUGH_WHEN_REFUSED: Final = 50_000

_UNSEEN: Final = "the text does not show where this {} leads"
_ANYWHERE: Final = Destinations([], unknown=True)

#: The positions of the open calls, outermost first.
_Context = tuple[int, ...]


class Unanalysed(NamedTuple):
    """A function that is left as it is. Each problem is a statement index, a code and a message."""

    name: str
    problems: list[tuple[int, str, str]]
    #: Whether LLVM's assembler could settle it.
    needs_layout: bool = False


class Graphs(NamedTuple):
    functions: list[Function]
    unanalysed: list[Unanalysed]
    decoder: Decoder
    #: For each branch whose operand is a number: its statement index, and that of its target.
    numbered: dict[int, int]


class _Code(NamedTuple):
    """What all the walks of a file share."""

    listing: Listing
    targets: dict[int, int]
    leaders: list[int]
    all_paths: bool


def build(program: Program, options: Options, decoder: Decoder | None = None) -> Graphs:
    """The program's functions. `decoder` may be that of an earlier version of it, whose cache then serves."""
    declared = read_declarations(program)
    decoders = decoders_for(program, declared, options, decoder)
    listing = read_listing(program, declared, decoders)
    targets = direct_targets(listing)
    numbered = {listing.index(at): listing.index(target) for at, target in listing.numbered.items()}
    graphs = Graphs([], [], decoders.first, numbered)
    pinned: set[pins.Pin] = set()
    reaches = _connected(_Code(listing, targets, _leaders(listing, targets), options.all_paths))[::-1]
    while reaches:
        reach = reaches.pop()  # Each is freed, so that the next function can have its memory.
        name, refusal = reach.entries[0].name, reach.refusal
        pinned.update(reach.pinned)
        if problems := [problem for symbol in reach.in_order() for problem in symbol.problems]:
            graphs.unanalysed.append(Unanalysed(name, problems))
        elif refusal is not None:
            problem = (listing.index(refusal.position), refusal.code, str(refusal))
            graphs.unanalysed.append(Unanalysed(name, [problem], isinstance(refusal, NeedsLayout)))
        elif reach.blocks:
            function = extract(listing, reach, options)
            function.set_regions(order_blocks(function.blocks))
            graphs.functions.append(function)
    pins.hold(graphs.functions, pins.rigid_spans(listing, pinned))
    return graphs


def _leaders(listing: Listing, targets: dict[int, int]) -> list[int]:
    """The positions at which a block begins, in order, as far as they show without following addresses."""
    leaders = {len(listing.code), *targets.values(), *[symbol.start for symbol in listing.ranges]}
    for position in listing.transfers:
        leaders.add(position + 1)
        if listing.code[position].opcode.unit == op.PSEUDO:
            leaders.add(position)
    return sorted(leaders)


def _connected(code: _Code) -> list[Reach]:
    """What one walk reaches, for each group of symbol ranges that control connects.

    Each range is first walked alone, which shows its neighbours. An address that one range hands to
    another may show more, so the groups are walked until they stop growing.
    """
    listing = code.listing
    entries = [symbol for symbol in listing.ranges if listing.is_code(symbol)]
    groups = {symbol.start: [symbol] for symbol in listing.ranges}
    called: set[int] = set()
    #: By the start of its first entry: each walk's result, and how many ranges its group had.
    done: dict[int, tuple[Reach, int]] = {}
    fresh = [(_best_walk(code, [symbol], True), [symbol]) for symbol in entries]
    together: dict[int, list[SymbolRange]] = {}
    while fresh:
        for reach, members in fresh:
            done[members[0].start] = reach, len(groups[members[0].start])
            for symbol in members:
                reach.ranges[symbol.start] = symbol
            called |= reach.subroutines
        for reach, members in fresh:
            for start in reach.ranges:
                _unite(groups, groups[members[0].start], groups[start])
        together, fresh = {}, []
        for symbol in entries:
            together.setdefault(groups[symbol.start][0].start, []).append(symbol)
        for members in together.values():
            reach, size = done[members[0].start]
            outer = [s for s in members if s.start not in called or s.name in listing.declared.kernels]
            if size < len(groups[members[0].start]) or 0 < len(outer) < len(reach.entries):
                fresh.append((_best_walk(code, outer or members, False), members))
    return [done[members[0].start][0] for members in together.values()]


def _unite(groups: dict[int, list[SymbolRange]], first: list[SymbolRange], second: list[SymbolRange]) -> None:
    if first is not second:
        smaller, larger = sorted([first, second], key=len)
        larger += smaller
        groups.update({symbol.start: larger for symbol in smaller})


def _best_walk(code: _Code, entries: list[SymbolRange], confined: bool) -> Reach:
    """What the first walk reaches, or another that understands the jumps better."""
    walk = _walk(code, entries, confined, None)
    ranges = walk.reach.ranges.values()
    has_addresses = bool(walk.reach.subroutines) or any(each.traits & op.GET_PC for each in ranges)
    if has_addresses and not (confined and len(ranges) > 1):
        from gcnasm_wait.values.jump_inputs import BRANCHES, OPERANDS, SELECTS

        for depth in (OPERANDS, SELECTS, BRANCHES) if walk.has_shared_jump else (SELECTS, OPERANDS, BRANCHES):
            if isinstance(walk.reach.refusal, NeedsLayout):
                break
            if walk.is_in_doubt or (depth == OPERANDS and walk.has_shared_jump):
                walk = walk.again(depth) or walk
    walk.reach.pinned = tuple(walk.addresses.labels.pinned)
    return walk.reach


def _walk(code: _Code, entries: list[SymbolRange], confined: bool, focus: "Focus | None") -> "_Walk":
    """Walk afresh until no new leader turns up."""
    while True:
        walk, leaders = _Walk(code, entries, confined, focus), len(code.leaders)
        walk.follow()
        if leaders == len(code.leaders):
            return walk


class _GiveUp(Exception):
    pass


@mypyc_attr(acyclic=True)
class _Node:
    """A block in one context, with the addresses that registers may hold at its start."""

    __slots__ = ("block", "context", "known", "live", "queued")

    def __init__(self, block: Block, context: _Context, known: Registers, live: bool) -> None:
        self.block = block
        self.context = context
        self.known = known
        #: False for code that no entry reaches, whose jumps therefore need not be understood.
        self.live = live
        self.queued = True


class _Walk:
    """Finds what some entries reach. A `confined` walk notes the other ranges, but stays out of them."""

    def __init__(
        self, code: _Code, entries: list[SymbolRange], confined: bool, focus: "Focus | None"
    ) -> None:
        self.code, self.confined, self._focus = code, confined, focus
        self.listing, self.targets, self.leaders = code.listing, code.targets, code.leaders
        #: The range of the block that is being left.
        self._symbol = entries[0]
        self.reach = Reach(entries)
        #: How many of the blocks the entries reach. Those come first.
        self._live_blocks = 0
        self.addresses = Addresses(code.listing) if focus is None else focus.addresses()
        self._nodes: dict[_Context, dict[int, _Node]] = {(): {}}
        self._variants: dict[tuple[_Context, int], dict[object, _Node]] = {}
        #: A heap. The first walk goes in the order of the text, so that paths meet at a join before it
        #: is left. The others go depth first.
        self._queue: list[tuple[int, int, _Node]] = []
        self._turns = 0
        self._reached: set[int] = set()
        self._size = 0
        self._live = True
        self._guessed_tail_call = self._guessed_call = -1
        #: The edges that the facts contradict, but that the graph is to have.
        self._idle_edges: dict[tuple[_Node, Edge], int] = {}
        #: The jumps and calls that may lead to an address that is not known.
        self._unknown: set[int] = set()
        #: Whether one of those is refused, or is a guess; and whether any jump has several destinations.
        self.is_in_doubt = self.has_shared_jump = False

    def again(self, depth: int) -> "_Walk | None":
        """A walk that heeds more of what decides the jumps, unless it costs too much or understands less."""
        from gcnasm_wait.values.jump_inputs import Focus

        focus = Focus(self.addresses, depth, self._size, self.reach.refusal is None and not self.is_in_doubt)
        entries, other = self.reach.entries, self
        graph = Function(entries[0].name, self.listing.program, entries[0].decoder)
        graph.blocks = self.reach.blocks
        try:
            while focus.learn(graph, other._live_blocks) or other is self:
                other = _walk(self.code, entries, self.confined, focus)
                graph = graph.like()
                graph.blocks = other.reach.blocks
                if isinstance(other.reach.refusal, NeedsLayout):
                    return other
                if other.reach.refusal is None and not other.is_in_doubt and not focus.copies_blocks:
                    break  # Copies go on, since a block that was new had one for each value of any input.
        except _GiveUp:
            return None
        if other.reach.refusal is not None:
            return None
        if self.reach.refusal is None and not other._unknown <= self._unknown:
            return None
        if focus.copies_blocks:  # It leaves out arithmetic that decides no jump, as for a table's address.
            other.addresses.labels.pinned |= self.addresses.labels.pinned
        return other

    def follow(self) -> None:
        """Walk from the entries, and then the code that they miss."""
        for symbol in self.reach.entries:
            if symbol.start != symbol.closed:
                self._node_at(symbol.start, (), {}).block.entry = LAUNCHED
        self._work_off_queue()
        self._live, self._live_blocks = False, len(self.reach.blocks)
        for (node, edge), position in list(self._idle_edges.items()):
            if edge is Edge.TAKEN or node.block.fall_through is None:
                self._link(node, edge, position, node.context, {})
        self._work_off_queue()
        for symbol in self.reach.in_order():
            self._enter_unreached(symbol)
        self.reach.shares_code = len(self._reached) < len(self.reach.blocks)

    def _work_off_queue(self) -> None:
        while self._queue:
            node = heappop(self._queue)[2]
            node.queued = False
            try:
                self._leave(node)
            except NeedsLayout as need:  # Sizes may settle a jump that was unresolved, so this comes first.
                if not isinstance(self.reach.refusal, NeedsLayout):
                    self.reach.refusal = need
            except Refusal as refusal:
                if node.live and self.reach.refusal is None:
                    self.reach.refusal = refusal
            if self._focus is not None and not self._focus.may_go_on(
                node.block, self.reach.refusal is not None
            ):
                raise _GiveUp

    def _enter_unreached(self, symbol: SymbolRange) -> None:
        """Code that nothing reaches is analysed too, unless a jump whose aim was guessed may lead there."""
        leaders, code = self.leaders, self.listing.code
        end = symbol.closed if symbol.closed >= 0 else symbol.end
        for start in leaders[bisect_left(leaders, symbol.start) : bisect_left(leaders, end)]:
            if start in self._reached:
                continue
            stop = leaders[bisect_right(leaders, start)]
            if all(each.opcode.unit == op.PSEUDO for each in code[start:stop]):
                continue
            if (
                self._guessed_tail_call >= 0
                and self.reach.refusal is None
                and self.listing.labels_in(start, stop)
            ):
                message = "this jump may be a tail call, or may lead to code that nothing else reaches"
                self.reach.refusal = Refusal(self._guessed_tail_call, "unresolved-jump", message)
            if self._guessed_call >= 0 and self.reach.refusal is None:
                if any(not each.traits & op.FILLER for each in code[start:stop]):
                    message = _UNSEEN.format("call") + ", and there is code that nothing else reaches"
                    self.reach.refusal = Refusal(self._guessed_call, "unresolved-jump", message)
            self._node_at(start, (), {}).block.entry = LAUNCHED
            self._work_off_queue()

    def _node_at(self, position: int, context: _Context, known: Registers) -> _Node:
        """The node that control enters there. It is queued if it is new, or `known` adds to what it had."""
        nodes = self._nodes.get(context)
        if nodes is None:
            nodes = self._nodes[context] = {}
        node, focus = nodes.get(position), self._focus
        if focus is not None and self._live:
            variants = self._variants.setdefault((context, position), {})
            known = focus.kept(position, known)
            key = focus.key(position, known)
            if key not in variants and len(variants) >= MOST_VARIANTS:
                if focus.copies_blocks:
                    raise _GiveUp
                key = None
            if key not in variants:
                shared = None if node is None or focus.copies_blocks else node.block
                variants[key] = nodes[position] = self._new_node(position, context, known, shared)
            node = variants[key]
        elif known:
            known = addresses.kept(known, 0)
        if node is None:
            node = nodes[position] = self._new_node(position, context, known, None)
        elif known is not node.known and (known or node.known) and node.live == self._live:
            joined = addresses.join(node.known, known)
            if joined is not node.known:
                node.known = joined
                if not node.queued:
                    self._enqueue(node)
        return node

    def _new_node(self, position: int, context: _Context, known: Registers, block: Block | None) -> _Node:
        if block is None:
            after = bisect_right(self.leaders, position)
            block = Block(position, self.leaders[after])
            if self.leaders[after - 1] != position:
                self.leaders.insert(after, position)
            self.reach.blocks.append(block)
            self._reached.add(position)
            self._size += block.end - position
        return self._enqueue(_Node(block, context, known, self._live))

    def _enqueue(self, node: _Node) -> _Node:
        node.queued, self._turns = True, self._turns + 1
        heappush(self._queue, (node.block.start if self._focus is None else 0, -self._turns, node))
        return node

    def _link(self, node: _Node, edge: Edge, position: int, context: _Context, known: Registers) -> None:
        """Add an edge from a node to the block at a position."""
        listing, symbol = self.listing, self._symbol
        if not symbol.start <= position < symbol.end:
            if position >= len(listing.code):
                return
            symbol = listing.range_at(position)
            self.reach.ranges[symbol.start] = symbol
            if self.confined:
                return
        if listing.code[position].opcode is END:
            if position != symbol.closed or not symbol.owner or not node.live:
                return
            jumps, last = self.reach.ends.setdefault(position, set()), node.block.end - 1
            if listing.code[last].opcode.flow in (op.BRANCH, op.JUMP_REGISTER, op.JUMP_RELATIVE):
                jumps.add(last)
        node.block.link(self._node_at(position, context, known).block, edge)

    def _leave(self, node: _Node) -> None:
        """Add the edges that leave a node. Raises a Refusal if they are not all known."""
        listing, block, context = self.listing, node.block, node.context
        symbol = self._symbol
        if not symbol.start <= block.start < symbol.end:
            symbol = self._symbol = listing.range_at(block.start)
        last = block.end - 1
        opcode = listing.code[last].opcode
        flow = opcode.flow
        known, run, ahead = node.known, None, _ANYWHERE
        if known or symbol.traits & op.GET_PC or self._focus is not None or flow == op.JUMP_RELATIVE:
            from gcnasm_wait.values.runs import Run

            run = Run(self.addresses, known)
            run.through(block.start, last)
            ahead = run.destinations(last) if flow in op.INDIRECT_FLOWS else ahead
            run.through(last, block.end)
            known = run.known
        if flow in op.INDIRECT_FLOWS and node.live and (ahead.unknown or ahead.stray):
            self._unknown.add(last)
        if flow in (op.NEXT, op.CONDITIONAL) or (opcode is END and convention.falls_past(listing, symbol)):
            self._branch(node, Edge.FALL_THROUGH, block.end, run)
        if flow in (op.BRANCH, op.CONDITIONAL):
            target = self.targets.get(last) or direct_target(listing, last)
            self._branch(node, Edge.TAKEN, target, run)
            if target == symbol.end and convention.end_is_next_start(listing, symbol):
                self._link(node, Edge.RETURN, symbol.closed, context, known)
        elif flow in op.CALL_FLOWS:
            self._call(node, self._direct_callee(last) if flow == op.CALL else ahead, known)
        elif flow in (op.JUMP_REGISTER, op.JUMP_RELATIVE):
            self._jump(node, ahead, known)
        elif flow == op.UNFOLLOWED and opcode is not END:
            raise listing.refusal_at(last)

    def _branch(self, node: _Node, edge: Edge, position: int, run: "Run | None") -> None:
        """Add an edge, along which the facts flow unless they contradict it.

        Such an edge is left for `values.splitting` to remove, unless only the order of labels excludes it.
        """
        known = node.known
        if run is not None:
            prunes = run.tests_labels or (self._focus is not None and not self._focus.copies_blocks)
            branch = self.listing.code[node.block.end - 1]
            narrowed = run.on_edge(branch, int(edge is Edge.TAKEN)) if prunes and node.live else run.known
            if narrowed is None:
                if self.code.all_paths or not run.tests_labels:
                    self._idle_edges[node, edge] = position
                return
            known = narrowed
            self._idle_edges.pop((node, edge), None)
        self._link(node, edge, position, node.context, known)

    def _direct_callee(self, position: int) -> Destinations:
        try:
            return Destinations([self.targets.get(position) or direct_target(self.listing, position)])
        except Undefined:
            return Destinations([], outside=True)

    def _call(self, node: _Node, callees: Destinations, known: Registers) -> None:
        listing, position, context = self.listing, node.block.end - 1, node.context
        # Compilers call through s[30:31]. Any other link is a sign of a routine in this very code.
        is_usual = listing.code[position].writes == r.RETURN_ADDRESS
        local = [at for at in callees.positions if not (is_usual and convention.is_callable(listing, at))]
        if node.live and (callees.stray or (callees.unknown and not is_usual)):
            self.is_in_doubt = True
            self._guessed_call = position
        # If only some callees drain, the call as a whole is not relied on to.
        self.reach.abi_transfers[position] = 0 if local else self.reach.abi_transfers.get(position, op.CALLS)
        # A callee that is not followed may change any number. The first walk keeps none past a block anyway.
        unseen = known if self._focus is None else addresses.kept(known, 0)
        if len(local) < callees.number():
            self._link(node, Edge.FALL_THROUGH, position + 1, context, unseen)
        if local and self._size > MOST_INSTRUCTIONS:
            message = f"with each call of a subroutine counted, the code passes {MOST_INSTRUCTIONS:,}"
            raise Refusal(position, "limit", f"{message} instructions")
        if local and len(self._nodes) > MOST_CONTEXTS + len(listing.transfers):
            message = f"subroutines are reached by over {MOST_CONTEXTS:,} chains of calls"
            raise Refusal(position, "limit", message)
        inside: Registers = {
            **known,
            r.lowest(listing.code[position].writes): frozenset([address(position + 1)]),
        }
        for callee in local:
            if not self.targets.get(position) and self._returns(node, callee, inside):  # A coroutine yields.
                self.has_shared_jump = True
            elif position in context or len(context) == MOST_CALL_DEPTH:
                message = f"subroutines recurse, or nest more than {MOST_CALL_DEPTH} deep"
                raise Refusal(position, "limit", message)
            elif (
                self.reach.refusal is not None
                and self._size > _ENOUGH_WHEN_REFUSED
                and callee in self._reached
            ):
                self._link(node, Edge.FALL_THROUGH, position + 1, context, unseen)
            else:
                self.reach.subroutines.add(callee)
                self._link(node, Edge.CALL, callee, (*context, position), inside)
                if self.confined and not self._symbol.start <= callee < self._symbol.end:
                    self._link(node, Edge.FALL_THROUGH, position + 1, context, unseen)
        if callees.stray:
            raise Refusal(position, "unresolved-jump", _UNSEEN.format("call"))

    def _returns(self, node: _Node, target: int, known: Registers) -> bool:
        """Add the edge back to an open call, if the target is its link or was counted from that."""
        context, counted = node.context, self.addresses.labels.displacements
        for depth, call in enumerate(context):
            if call + 1 == target or (call + 1, target) in counted:
                self._link(node, Edge.RETURN, target, context[:depth], known)
                return True
        return False

    def _jump(self, node: _Node, targets: Destinations, known: Registers) -> None:
        position = node.block.end - 1
        if node.live:
            self.has_shared_jump = self.has_shared_jump or targets.number() > 1
            self.is_in_doubt = self.is_in_doubt or targets.stray
        for target in reversed(targets.positions):
            if self._returns(node, target, known):
                continue
            if convention.is_callable(self.listing, target):
                self.reach.abi_transfers[position] = op.CALLS
            else:
                self._link(node, Edge.JUMP, target, node.context, known)
        if targets.unknown or targets.outside:
            self._jump_out_of_sight(node, targets.unknown, known)
        if targets.stray:
            raise Refusal(position, "unresolved-jump", _UNSEEN.format("jump"))

    def _jump_out_of_sight(self, node: _Node, is_unknown: bool, known: Registers) -> None:
        """A jump to no known place in this file is a return or a tail call, where it can be one."""
        listing, position, context, name = self.listing, node.block.end - 1, node.context, self._symbol.name
        through = listing.code[position].reads
        if context and through == listing.code[context[-1]].writes:  # The link was saved and restored.
            self._returns(node, context[-1] + 1, known)
        elif context or not any(convention.may_be_callable(listing, each) for each in self.reach.entries):
            self.is_in_doubt = self.is_in_doubt or node.live
            message = _UNSEEN.format("jump")
            if through == r.RETURN_ADDRESS and name not in listing.declared.kernels:
                message += f"; if this returns, declare '.type {name or 'NAME'},@function'"
            raise Refusal(position, "unresolved-jump", message)
        elif through == r.RETURN_ADDRESS and is_unknown:
            self.reach.abi_transfers[position] = op.RETURNS
        elif node.live:
            self.reach.abi_transfers[position] = op.CALLS
            if is_unknown:
                self._guessed_tail_call = position
