"""Whether a kernel is free of races through LDS.

1. Explore all its runs as a graph, and find what conflicts there. With no clash and no need unmet, it is
   *proved* for all arguments, or *bounded* if the graph was cut.
2. Otherwise look closer: keep the counters that decide branches with no argument's help, and leave out the
   reads whose results go unused.
3. What is still suspected makes it *racy* if a run shows it, and *unchecked* if none does.
"""

from contextlib import suppress
from typing import Final

from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lds.explore import explore, explore_whole
from gcnasm_wait.lds.footprints import Footprints
from gcnasm_wait.lds.graph import Graph
from gcnasm_wait.lds.launch import Launch
from gcnasm_wait.lds.premises import premises_of
from gcnasm_wait.lds.roles import Role, Unchecked
from gcnasm_wait.lds.shape import Shape
from gcnasm_wait.lds.slicing import Slice
from gcnasm_wait.lds.stretches import Runner
from gcnasm_wait.lds.survey import Survey
from gcnasm_wait.lds.usage import Usage
from gcnasm_wait.lds.verdict import Verdict

#: In steps, and further steps for each instruction.
_BUDGET: Final = 40_000
_BUDGET_EACH: Final = 10


def prove(survey: Survey, kernel: Kernel, shape: Shape) -> Verdict:
    """Raises `Unchecked`."""
    function = survey.function
    launch = Launch(kernel, shape, 64 if function.decoder.wave64 else 32)
    footprints = Footprints(launch.layout.waves, kernel.target.family.lds_bytes, not kernel.fixed_lds_size)

    budget = _BUDGET + _BUDGET_EACH * len(function.code)
    premises = premises_of(function, survey.entry)
    runner = Runner(Slice(survey, premises), launch, footprints)
    trips = explore(runner, survey.entry, budget)
    graph = Graph(runner, trips)
    if graph.clashes or graph.missing(function):
        usage = Usage(function, doubts=True)
        if runner.blurred and runner.spent < budget:  # The finer graph is the larger.
            finer = Runner(Slice(survey, premises, runner.blurred), launch, footprints)
            with suppress(Unchecked):
                if explore_whole(finer, survey.entry, budget):
                    runner, trips = finer, None
        graph = Graph(runner, trips, usage=usage)
        if graph.clashes or graph.missing(function):
            return _suspected(survey, graph, usage)
    if graph.trips == 0:
        return Verdict(function, "unchecked", reason="there are too many paths to follow", graph=graph)
    if graph.trips is None:
        return Verdict(function, "proved", graph=graph)
    reason = f"no run with up to {graph.trips} loop trips has a race, but longer ones were not followed"
    return Verdict(function, "bounded", reason=reason, graph=graph)


def _suspected(survey: Survey, graph: Graph, usage: Usage) -> Verdict:
    function = survey.function
    if (position := _other_order(survey, graph)) is not None:
        reason = "waves may be ordered here by something other than the workgroup's barrier"
        return Verdict(function, "unchecked", position=position, reason=reason, graph=graph)
    from gcnasm_wait.lds.witnesses import Search

    search = Search(graph, survey.entry, usage)
    if races := search.run():
        return Verdict(
            function, "racy", tuple(races), graph=graph, to_cure=search.sure if graph.clashes else graph
        )
    if search.waits or search.clashes:
        position = min(search.waits) if search.waits else search.clashes[0].second.position
        reason = "a race here was neither ruled out nor shown by any arguments that were tried"
        remedy = "a barrier ahead of this access, with a wait ahead of that, would rule it out"
    else:
        suspects = [each for clash in graph.clashes for each in (clash.first, clash.second)]
        for each in graph.shortfalls(function, explain=True):
            suspects += [*each.pending, *filter(None, [each.consumer])]
        position = min(search.doubtful & {each.position for each in suspects} or search.doubtful)
        reason = "the address or the lanes of this access depend on arguments or loaded data"
        remedy = "a barrier on each side of it, with a wait ahead of both, would settle it"
    return Verdict(function, "unchecked", position=position, reason=reason, remedy=remedy, graph=graph)


def _other_order(survey: Survey, graph: Graph) -> int | None:
    """A named barrier; or a flag in LDS, which is a word that steers a wave and is polled or exchanged."""
    places: dict[int, set[int]] = {}
    for access in graph.phases.by_number.values():
        places.setdefault(access.position, set()).add(access.everywhere)
    for step in (step for steps in graph.runner.slice.steps.values() for step in steps):
        if step.form and step.assignments and step.position in places:
            if step.form.role is Role.ATOMIC or (
                len(places[step.position]) == 1 and survey.spins(step.position)
            ):
                return step.position
    return survey.foreign
