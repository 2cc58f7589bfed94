"""Keyword arguments that several functions share, shown in each one's signature."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_keywords(keywords: type) -> Callable[[Function], Function]:
    """For a function that ends in `**name: Unpack[keywords]`, a `TypedDict` whose values default to None.

    Type checkers follow `Unpack`. Typer, `help` and notebooks read the signature, which then lists each key.
    """
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in keywords.__annotations__.items()
    ]

    def decorate(function: Function) -> Function:
        declared = signature(function)
        *own, _ = declared.parameters.values()
        function.__signature__ = declared.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        return function

    return decorate
