"""What is known of the races through a function's LDS. The prover is imported only where it can run."""

from typing import TYPE_CHECKING, Final, Literal

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lds.roles import Role, Unchecked, refuse_unmodelled
from gcnasm_wait.lds.shape import shape_of
from gcnasm_wait.lds.survey import Survey, roles_in

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.races import Race


class Verdict:
    def __init__(
        self,
        function: Function,
        status: Literal["proved", "bounded", "racy", "unchecked"],
        races: "tuple[Race, ...]" = (),
        position: int = 0,
        reason: str = "",
        remedy: str = "",
        graph: "Graph | None" = None,
        to_cure: "Graph | None" = None,
    ) -> None:
        #: What was judged. All positions are in its code.
        self.function: Final = function
        self.status: Final = status
        self.races: Final = races
        #: If it is bounded or unchecked: where and why, and what would help.
        self.position: Final = position
        self.reason: Final = reason
        self.remedy: Final = remedy
        #: All its runs. None if they were not explored.
        self.graph: Final = graph
        #: If it is racy: the part of that graph whose needs are worth a wait.
        self.to_cure: Final = to_cure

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
    try:
        return _of_kernel(function, function.kernel, workgroup_size)
    except Exception as error:  # The other checks do not depend on this one, so they go on.
        reason = f"the prover failed with {type(error).__name__}: {error}"
        return Verdict(function, "unchecked", reason=reason, remedy="please report this")


def _of_kernel(function: Function, kernel: Kernel, workgroup_size: tuple[int, ...] | None) -> Verdict | None:
    roles = roles_in(function, kernel)
    if not roles and not function.traits & op.CALLS:
        return None
    try:
        survey = Survey(function, kernel, roles)
        if all(role is Role.READ for role in roles.values()):
            return Verdict(function, "proved")
        if not survey.barriers and _is_all_passed_in(kernel):
            for position in roles:
                refuse_unmodelled(function, position)
            if len(set(roles.values())) > 1:
                raise Unchecked(min(roles), "there is no barrier, and all LDS addresses come from arguments")
            if not function.traits & op.COPY:  # Within a phase, accesses of one role never conflict.
                return Verdict(function, "proved")
        shape = shape_of(function, survey.entry, kernel, workgroup_size)
        if shape is None:
            reason = "the size of the workgroup is not known"
            remedy = "give it with --workgroup-size, or a comment such as `; gcnasm-wait: workgroup-size 256`"
            return Verdict(function, "unchecked", position=survey.entry.start, reason=reason, remedy=remedy)
        from gcnasm_wait.lds.prover import prove

        return prove(survey, kernel, shape)
    except Unchecked as why:
        return Verdict(function, "unchecked", position=why.position, reason=why.reason, remedy=why.remedy)


def _is_all_passed_in(kernel: Kernel) -> bool:
    """As with OpenCL's `local` pointers. With no address known, only a barrier could prove anything."""
    if kernel.fixed_lds_size != 0:
        return False
    return any(each.kind == "dynamic_shared_pointer" for each in kernel.metadata.arguments)
