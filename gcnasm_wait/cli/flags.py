"""The list of options as typer's parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from gcnasm_wait.cli.common import Common
from gcnasm_wait.options import Offer


def with_flags(function: Callable[..., Any], offers: Mapping[str, Offer]) -> Callable[..., Any]:
    """The function as typer must see it: with a parameter for each offer in place of its own `common`.

    It is then called with the flags that were given, together as that `Common`.
    """
    own = [each for each in inspect.signature(function).parameters.values() if each.name != "common"]
    added = [_parameter(name, offer) for name, offer in offers.items()]

    def call(**values: Any) -> Any:
        given = {name: value for name in offers if (value := values.pop(name)) is not None}
        return function(common=Common(**given), **values)

    vars(call)["__signature__"] = inspect.Signature(own + added)
    call.__annotations__ = {each.name: each.annotation for each in own + added}
    return call


def _parameter(name: str, offer: Offer) -> inspect.Parameter:
    flag = offer.flag
    kind: Any = list[str] if offer.kind in (tuple, Mapping) else offer.kind
    least = 0 if kind is int else None
    option = typer.Option(
        *flag.names.split(), help=flag.help, metavar=flag.metavar, min=least, show_default=False
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
