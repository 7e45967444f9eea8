"""The split graph of a text, and what it allows."""

from gcnasm_wait.checker import analyse
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read
from gcnasm_wait.values.paths import LIMITS
from gcnasm_wait.values.split_graph import with_feasible_paths


def function_of(text, mcpu):
    options = Options(mcpu=mcpu)
    graphs = analyse(read(text, "test.s", options), options)[1]
    assert not graphs.unanalysed
    return graphs.functions[0]


def split_of(text, mcpu, limits=LIMITS):
    return with_feasible_paths(function_of(text, mcpu), limits)


def allows(function, lines):
    """Whether some path from an entry runs just these lines, in this order."""
    line_of = [function.statement(position).line for position in range(len(function.code))]
    here = {(block, block.start) for block in function.blocks if block.entry}
    for line in lines:
        matching = [(block, position + 1) for block, position in here if line_of[position] == line]
        if not matching:
            return False
        here = {(block, position) for block, position in matching if position < block.end}
        here |= {
            (to, to.start) for block, position in matching if position == block.end for to in block.successors
        }
    return True
