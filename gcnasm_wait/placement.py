from gcnasm_wait.function import Function
from gcnasm_wait.planner import Plan
from gcnasm_wait.rewrite import Rewriter


class PlacedPlan(Plan):
    def __init__(self, function: Function, rewriter: Rewriter) -> None:
        super().__init__(function)
