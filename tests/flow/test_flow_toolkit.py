"""The solver, the backward walk, the loop tree and the filler helper, each on a few blocks."""

from math import inf

from gcnasm_wait.checker import analyse, read
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.flow.loops import find_loops
from gcnasm_wait.flow.solver import Analysis, BitAnalysis, Solver, replay
from gcnasm_wait.options import Options
from gcnasm_wait.waits.planner import plan_waits

LOOP = "v_nop\nL:\nv_nop\ns_cbranch_scc0 L\ns_endpgm\n"
DIAMOND = "s_cbranch_scc0 B\nv_nop\nv_nop\ns_branch C\nB:\nv_nop\nC:\ns_endpgm\n"


def function_of(body):
    options = Options(mcpu="gfx942")
    _, graphs = analyse(read(f"k:\n{body}", "k.s", options), options)
    return graphs.functions[0]


def by_start(function, states):
    return {block.start: state for block, state in zip(function.blocks, states, strict=True)}


class Passed(Analysis):
    """The positions that lie on some path to a point. Every join makes a new set."""

    def initial(self, block):
        return set()

    def across(self, start, end, state):
        return state | set(range(start, end))

    def join(self, old, new):
        return old | new


def test_solver_ends_though_join_returns_an_equal_copy():
    function = function_of(LOOP)
    assert by_start(function, Solver(function, Passed()).solve()) == {0: set(), 1: {0, 1, 2}, 3: {0, 1, 2}}


def test_widening_ends_a_count_that_grows_on_every_trip_and_only_there():
    class Longest(Analysis):
        def initial(self, block):
            return 0

        def across(self, start, end, state):
            return state + end - start

        def join(self, old, new):
            return max(old, new)

        def widen(self, block, old, joined):
            return inf

    loop, diamond = function_of(LOOP), function_of(DIAMOND)
    assert by_start(loop, Solver(loop, Longest()).solve()) == {0: 0, 1: inf, 3: inf}
    assert by_start(diamond, Solver(diamond, Longest()).solve())[5] == 4


def test_dead_edge_leaves_its_block_unreached_and_out_of_the_join():
    class NeverTaken(Passed):
        def along(self, block, following, state):
            return None if block.start == 0 and following is block.taken else state

    function = function_of(DIAMOND)
    states = by_start(function, Solver(function, NeverTaken()).solve())
    assert (states[4], states[5]) == (None, {0, 1, 2, 3})


def test_replay_gives_the_state_on_the_side_from_which_the_analysis_comes():
    class Ahead(BitAnalysis):
        def is_backward(self):
            return True

        def across(self, start, end, state):
            return state | (1 << end) - (1 << start)

    diamond = function_of(DIAMOND)
    assert {at: state for _, at, state in replay(diamond, Passed(), [3, 2])} == {2: {0, 1}, 3: {0, 1, 2}}
    assert {at: state for _, at, state in replay(diamond, Ahead(), [1, 4])} == {1: 0b101100, 4: 0b100000}
    assert [state for _, _, state in replay(function_of(LOOP), Ahead(), [2])] == [0b1110]


def test_trial_is_taken_back_unless_it_is_kept():
    function = function_of(LOOP)
    solver = Solver(function, Passed())
    solver.solve()
    for keep in False, True:
        solver.begin_trial()
        solver.resume(function.blocks[0], {0, 99})
        solver.run()
        solver.end_trial(keep)
        assert (99 in solver.before[-1]) == keep


def distances(function, depth_first):
    walk = Walk([function.blocks[-1]], function.blocks[-1].start, None, depth_first)
    visits = []
    while walk.advance():
        visits.append((walk.block.start, walk.cost))
        walk.go_on(None, walk.cost + len(walk.positions()))
    return visits


def test_walk_enters_a_block_again_only_at_a_lower_cost():
    for depth_first in False, True:
        assert distances(function_of(LOOP), depth_first) == [(3, 0), (1, 0), (0, 2)]
        costs = [cost for start, cost in distances(function_of(DIAMOND), depth_first) if start == 0]
        assert costs in ([1], [3, 1])


def test_walk_enters_a_block_again_in_another_state_and_knows_its_path():
    function = function_of(LOOP)
    walk = Walk([function.blocks[-1]], 3, 0)
    while walk.advance() and (walk.block.start, walk.state) != (0, 3):
        walk.go_on(min(walk.state + 1, 3))
    assert [(block.start, state) for block, state in walk.path()] == [(0, 3), (1, 2), (1, 1), (3, 0)]


def test_loop_tree_knows_what_every_trip_runs():
    body = "A:\ns_cbranch_scc0 C\nB:\ns_cbranch_scc1 B\nC:\ns_cbranch_vccz A\ns_endpgm\n"
    outer, inner = find_loops(function_of(body).blocks)
    assert [block.start for block in outer.on_every_trip] == [0, 2]
    assert (inner.outer, inner.depth, inner.is_on_every_outer_trip) == (outer, 2, False)


def test_fillers_stop_at_work_or_at_the_bound():
    code = function_of("v_mov_b32 v0, 0\ns_nop 0\ns_waitcnt 0\ns_endpgm\n").code
    assert list(fillers(code, 2, -1)) == [2, 1]
    assert list(fillers(code, 2, 1)) == [2]
    assert fillers(code, 1, len(code)).stop == 3


def test_wait_is_hoisted_from_a_loop_beside_a_region_of_copies():
    load = "global_load_dword v{}, v[8:9], off\n".format
    function = function_of(
        f"{load(1)}{load(2)}s_cbranch_scc0 B\ns_branch C\nB:\nv_mov_b32 v3, v1\n"
        "C:\ns_nop 0\nL:\nv_mov_b32 v4, v2\ns_cbranch_scc1 L\ns_endpgm\n"
    )
    first, one, other, *rest = function.regions
    copies = sorted(one + other, key=lambda block: block.start)
    copies[0].start, copies[0].end = copies[1].start, copies[1].end
    function.regions = [first, one + other, *rest]
    plan = plan_waits(function, lambda function, edit: True)
    assert plan.among_copies == {block.index for block in copies}
    assert [(at, plan.added[at]) for at in plan.sites] == [(4, {0: 1})]
    assert {function.blocks[index].start: wait for index, wait in plan.leaving.items()} == {5: {0: 0}}
