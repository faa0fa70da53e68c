"""A function of the user's as a metric."""

import asyncio
import hashlib
import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, cast

from contlab.errors import InputError
from contlab.evaluation.plan import MetricSpec
from contlab.models import imports
from contlab.models.function import call
from contlab.models.sources import source_text
from contlab.system.paths import expanded
from contlab.verifiers import VerifierError

Function = Callable[..., Any]

_BY_POSITION = ("reply", "target", "row")
_MEANINGS = {
    **dict.fromkeys(("output", "response", "prediction", "predicted", "y_pred"), "reply"),
    **dict.fromkeys(("expected", "reference", "gold", "ground_truth", "y_true"), "target"),
    **dict.fromkeys(("question", "query", "prompt"), "input"),
}
_TIMEOUT = 600  # seconds; it may call a model of its own


def loaded(reference: str) -> Function:
    function: Function = imports.load(reference)
    if not callable(function):
        raise InputError(f"{reference} is not a function.")
    return function


def described(function: Function | str) -> MetricSpec:
    """By its own source alone: an edit to an application in the same file is no change."""
    if isinstance(function, str):
        file, _, name = function.rpartition(":")
        place = f"{expanded(file).resolve()}:{name}" if file.endswith(".py") else function
        return described(loaded(function)).model_copy(update={"reference": place})
    source = source_text(function)
    name = str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    return MetricSpec(function=name, source=hashlib.sha256(source.encode()).hexdigest()[:16])


def found_again(name: str, spec: MetricSpec, given: Mapping[str, Function]) -> Function:
    function = loaded(spec.reference) if spec.reference else given.get(name)
    if function is None:
        raise InputError(
            f"The metric {name} is a Python function, so only Python can give it again: "
            f"contlab.resume(run, metrics={{{name!r}: ...}})."
        )
    if described(function).source != spec.source:
        raise InputError(
            f"The function {spec.function or name} has changed since the run started. "
            "Restore it, or score the replies again with `contlab rescore`."
        )
    return function


async def measured(
    function: Function, offered: dict[str, Any], timeout: float | None = None
) -> dict[str, float]:
    """Its figures by name, where "" is the metric's own. None from it means: does not apply."""
    arguments, named = _arguments(function, offered)
    try:
        async with asyncio.timeout(timeout or _TIMEOUT) as waiting:
            value = await call(function, *arguments, **named)
    except Exception as error:
        if waiting.expired():
            raise VerifierError(f"The function took over {timeout or _TIMEOUT:g} s.") from error
        raise VerifierError(f"The function raised {type(error).__name__}: {error}") from error
    figures = value if isinstance(value, Mapping) else {"": value}
    # Text beside a figure is its reason. Text alone is a mistake.
    figures = {name: each for name, each in figures.items() if not isinstance(each, str)} or figures
    return {str(name): _number(each) for name, each in figures.items() if each is not None}


def _arguments(function: Function, offered: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """A parameter gets what its name says. The others get what is left, in the usual order."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return [offered["reply"]], {}
    meant = {
        each.name: _MEANINGS.get(each.name) if each.default is each.empty else None
        for each in parameters
    } | {name: name for name in offered if any(each.name == name for each in parameters)}
    left = [name for name in _BY_POSITION if name not in meant.values()]
    arguments, named = [], {}
    for each in parameters:
        name = meant[each.name]
        if each.kind is each.KEYWORD_ONLY and name:
            named[each.name] = offered[name]
        elif each.kind not in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            continue
        elif name or (left and each.default is each.empty):
            arguments.append(offered[name or left.pop(0)])
        elif each.default is not each.empty:
            arguments.append(each.default)
    return arguments, named


def _number(value: Any) -> float:
    value = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's and torch's
    # The variance of larger ones would overflow.
    if not (isinstance(value, Real) and abs(cast(float, value)) < 1e100):
        raise VerifierError(f"The function returned {value!r:.80}, not True, False or a number.")
    return float(value)
