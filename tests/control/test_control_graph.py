"""The kinds of edges, which later analyses rely on to tell the two sides of a branch apart."""

from control_support import lines

from gcnasm_wait.cfg_from_asm import build
from gcnasm_wait.ir.function import Block, Edge
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read


def function_of(*parts):
    options = Options("gfx900")
    return build(read(lines(*parts), "k.s", options), options).functions[0]


def edges(function):
    return {
        (block.start, to.start): block.edge_to(to) for block in function.blocks for to in block.successors
    }


def test_each_edge_has_its_kind():
    function = function_of(
        *("s_cbranch_scc0 out", "s_call_b64 s[4:5], routine", "s_branch out"),
        *("routine: s_setpc_b64 s[4:5]", "out: s_endpgm"),
    )
    assert edges(function) == {
        (0, 1): Edge.FALL_THROUGH,
        (0, 4): Edge.TAKEN,
        (1, 3): Edge.CALL,
        (3, 2): Edge.RETURN,
        (2, 4): Edge.TAKEN,
    }


def test_a_branch_to_the_next_line_keeps_its_taken_edge_when_the_other_is_split():
    first, second = function_of("s_cbranch_scc0 next", "next: s_endpgm").blocks
    assert first.edge_to(second) == Edge.FALL_THROUGH | Edge.TAKEN
    between = Block(1, 1)
    first.split_fall_through(between)
    assert (first.fall_through, first.taken, between.fall_through) == (between, second, second)


def test_blocks_that_share_code_are_in_one_region():
    call = "s_call_b64 s[4:5], routine"
    function = function_of(call, call, "s_endpgm", "routine: s_setpc_b64 s[4:5]")
    routines = [[block for block in region if block.start == 3] for region in function.regions]
    assert sorted(map(len, routines)) == [0, 0, 2]
