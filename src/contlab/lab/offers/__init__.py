"""Make a use case into a public Python function, and enter it in the table."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, cast

from contlab.confinement.options import consent
from contlab.errors import InputError, suggest
from contlab.lab import open_lab
from contlab.options import BaseOptions, offered, validated
from contlab.progress_display import showing_progress
from contlab.registry import Store
from contlab.workspace import refusal_of_name

P = ParamSpec("P")
Given = TypeVar("Given", bound=BaseOptions)
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

Effect = Literal["reads", "adds", "spends", "destroys"]
"""`spends` calls models or runs the user's commands. `destroys` deletes or ends something."""


@dataclass(frozen=True)
class UseCase:
    name: str
    summary: str
    options: type[BaseOptions]
    perform: Callable[[Store, Any], Any]
    effect: Effect


OFFERED: dict[str, UseCase] = {}
"""Those that have loaded so far. `lab.api` loads them all."""


def offer(
    name: str,
    options: Callable[P, Given],
    perform: Callable[[Store, Given], R],
    effect: Effect,
    ignored: Collection[str] = (),
) -> Callable[P, R]:
    """Enter a use case in the table, and give it as a function of its options' fields."""
    schema = cast(type[BaseOptions], options)
    OFFERED[name] = UseCase(name, perform.__doc__ or "", schema, perform, effect)
    fields, kinds = offered(schema), inspect.Parameter
    signature = inspect.Signature(
        [
            inspect.Parameter(
                key,
                kinds.POSITIONAL_OR_KEYWORD if field.kw_only is False else kinds.KEYWORD_ONLY,
                default=kinds.empty if field.is_required() else field.default,
                annotation=field.annotation,
            )
            for key, field in fields.items()
        ]
    )

    def function(*positional: P.args, **named: P.kwargs) -> R:
        for unknown in named.keys() - {*fields, *ignored}:
            raise InputError(f"There is no option {unknown!r}.{suggest(unknown, fields)}")
        bound = signature.bind(*positional, **{key: named[key] for key in named if key in fields})
        given = validated(schema, bound.arguments)
        try:
            with showing_progress(), consent(given), open_lab() as store:
                return perform(store, cast(Given, given))
        except ValueError as error:
            if refusal := refusal_of_name(error):
                raise refusal from error
            raise

    lines = (f"{key}: {field.description}" for key, field in fields.items())
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n".join([perform.__doc__ or "", "", *lines])
    vars(function)["__signature__"] = signature
    return function


class _Ending(Protocol[R_co]):
    def or_interrupt(self) -> R_co: ...


def whole(perform: Callable[[Store, Given], _Ending[R]]) -> Callable[[Store, Given], R]:
    """A terminal shows what Ctrl+C left. Elsewhere it stops the caller too."""
    return _like(perform, lambda store, options: perform(store, options).or_interrupt())


def storeless(perform: Callable[[Given], R]) -> Callable[[Store, Given], R]:
    return _like(perform, lambda _, options: perform(options))


def _like(original: object, perform: Callable[[Store, Given], R]) -> Callable[[Store, Given], R]:
    perform.__doc__ = original.__doc__
    return perform
