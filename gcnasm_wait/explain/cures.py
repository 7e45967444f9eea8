"""The edits of `fix`, as an explanation holds them."""

from gcnasm_wait.edit.expansions import edited_place
from gcnasm_wait.explain.model import Cure
from gcnasm_wait.ir.function import Edit, Function, index_of, side_of


def cure_of(function: Function, edit: Edit) -> Cure:
    place = edited_place(function, edit)
    return Cure(index_of(place), side_of(place), [each.text for each in edit.code])
