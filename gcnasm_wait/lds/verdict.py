"""What is known of the races through a function's LDS. The prover is imported only for a whole kernel."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from gcnasm_wait.ir.function import Function

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.races import Race


class Verdict(NamedTuple):
    #: What was judged. All positions are in its code.
    function: Function
    status: Literal["proved", "bounded", "racy", "unchecked"]
    races: "tuple[Race, ...]" = ()
    #: If it is bounded or unchecked: where and why, and what would help.
    position: int = 0
    reason: str = ""
    remedy: str = ""
    #: All its runs. None if they were not explored.
    graph: "Graph | None" = None
    #: If it is racy: the part of that graph whose needs are worth a wait.
    to_cure: "Graph | None" = None

    @property
    def is_race_free(self) -> bool:
        """Whether no run that was explored has a race."""
        return self.status in ("proved", "bounded")

    @property
    def is_decided(self) -> bool:
        """Whether nothing is taken on trust: it is proved, or has only races that waits will cure."""
        return self.status == "proved" or (self.to_cure is not None and self.to_cure is self.graph)


def judge(function: Function, workgroup_size: tuple[int, ...] | None = None) -> Verdict | None:
    """None if the function is a kernel that uses no LDS. `workgroup_size` overrides its metadata."""
    if function.kernel is None:
        reason = "there is no kernel descriptor, so the registers at entry are not known"
        return Verdict(function, "unchecked", reason=reason, remedy="check the whole kernel")
    from gcnasm_wait.lds.prover import prove

    try:
        return prove(function, function.kernel, workgroup_size)
    except Exception as error:  # The other checks do not depend on this one, so they go on.
        reason = f"the prover failed with {type(error).__name__}: {error}"
        return Verdict(function, "unchecked", reason=reason, remedy="please report this")
