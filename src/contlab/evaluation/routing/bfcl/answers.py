"""BFCL's check of calls against its possible answers, with the official checker's verdicts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from contlab.errors import InputError
from contlab.evaluation.routing.decisions import (
    Abstention,
    Call,
    Decision,
    Failure,
    Unreadable,
    other_tools,
)
from contlab.verifiers import jsontext
from contlab.verifiers.base import excerpt

OMITTED = ""
"""Among an argument's possible values: it may be left out."""

_TYPES: dict[str, type] = {
    "string": str,
    "any": str,
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
}
_IGNORED = re.compile(r"[ ,./_*^-]")

Possible = dict[str, list[Any]]
"""The values that each argument may have."""


class _Declared(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Parameter(_Declared):
    type: str = "any"
    items: "_Parameter | None" = None


class _Parameters(_Declared):
    properties: dict[str, _Parameter] = {}
    required: list[str] | None = None


class _Function(_Declared):
    name: str
    parameters: _Parameters = Field(default_factory=_Parameters)


class _Task(_Declared):
    tools: list[_Function]
    bfcl: Literal["no call", "any call"] | list[dict[str, Possible]]


@dataclass(frozen=True, slots=True)
class PossibleAnswer:
    due: Literal["no call", "any call"] | list[tuple[_Function, Possible]]

    @classmethod
    def read(cls, functions: Any, due: Any) -> "PossibleAnswer":
        try:
            task = _Task(tools=functions, bfcl=due)
        except ValidationError as error:
            fault = error.errors()[-1]
            place = ".".join(map(str, fault["loc"]))
            raise InputError(f"not in BFCL's form at {place}: {fault['msg']}.") from None
        if isinstance(task.bfcl, str):
            return cls(task.bfcl)
        named = {function.name: function for function in reversed(task.tools)}
        alone = task.tools[0] if len(named) == 1 else None  # one published answer misnames it
        calls = [
            (alone or named.get(name) or _Function(name=name), possible)
            for call in task.bfcl
            for name, possible in call.items()
        ]
        for function, possible in calls:
            _require_known_types(function, possible)
        return cls(calls or "no call")

    def __str__(self) -> str:
        if isinstance(self.due, str):
            return self.due.capitalize()
        return "\n".join(
            f"{function.name}({', '.join(f'{n}={_shown(v)}' for n, v in possible.items())})"
            for function, possible in self.due
        )

    def failure(self, decision: Decision) -> Failure | None:
        if self.due == "no call":
            if isinstance(decision, Unreadable) and decision.marked:
                return "format", decision.why
            if not isinstance(decision, tuple):  # to BFCL, a call amid prose is no call
                return None
            called = ", ".join(call.tool for call in decision)
            return "missed_abstention", f"Called {called} where no call was due."
        if isinstance(decision, Unreadable):
            return "format", decision.why
        if isinstance(decision, Abstention):
            return "wrong_abstention", "No call where one was due."
        if self.due == "any call":
            return None
        names = [function.name for function, _ in self.due]
        return other_tools(names, decision) or _other_arguments(self.due, list(decision))


def _other_arguments(due: list[tuple[_Function, Possible]], calls: list[Call]) -> Failure | None:
    """Each takes the first call that fits it, even where a later one needed that call."""
    for function, possible in due:
        faults = {
            at: list(_faults(call.arguments or {}, function.parameters, possible))
            for at, call in enumerate(calls)
            if call.tool == function.name
        }
        _, nearest = min((len(found), at) for at, found in faults.items())
        if faults[nearest]:
            return "bad_arguments", f"{function.name}: {'; '.join(faults[nearest])}."
        del calls[nearest]
    return None


def _require_known_types(function: _Function, possible: Possible) -> None:
    for name, parameter in function.parameters.properties.items():
        for each in (parameter, parameter.items) if name in possible else ():
            if each and each.type not in _TYPES:
                raise InputError(
                    f"{name} of {function.name} has the type {each.type!r}. "
                    f"BFCL's types for Python are {', '.join(_TYPES)}."
                )


def _shown(values: list[Any]) -> str:
    shown = ("absent" if value == OMITTED else jsontext.dumps(value) for value in values)
    return " or ".join(shown) or "nothing that BFCL lists"


def _faults(given: dict[str, Any], declared: _Parameters, possible: Possible) -> Iterator[str]:
    needed = [name for name, values in possible.items() if OMITTED not in values]
    for name in dict.fromkeys([*(declared.required or ()), *needed]):
        if name not in given:
            yield f"{name} is missing"
    for name, value in given.items():
        if name not in declared.properties or name not in possible:
            yield f"{name} was not asked for"
        elif fault := _fault(value, declared.properties[name], possible[name]):
            yield f"{name} is {excerpt(repr(value))}, not {fault}"


def _fault(value: Any, declared: _Parameter, possible: list[Any]) -> str | None:
    """What the value should have been."""
    if declared.type == "tuple" and type(value) is tuple:
        value = list(value)
    if declared.type == "float" and type(value) is int and abs(value) < 1e300:
        value = float(value)
    kind, written = _TYPES[declared.type], _type_among(possible)
    inner = declared.items if kind is list else None
    if type(value) not in (kind, written):
        return f"of the type {declared.type}"
    if inner and type(value) is list and not _holds_only(value, inner, possible):
        return f"a list of {inner.type}"
    if written not in (None, kind):  # the answer is a variable's name, or the like
        fits = value in possible
    elif kind is dict:
        fits = any(_fits_object(value, each) for each in possible)
    elif kind is list:
        lists = (each or [] for each in possible if isinstance(each, list) or each == OMITTED)
        same = _fits_object if inner and inner.type == "dict" else _is_same
        fits = any(len(value) == len(each) and all(map(same, value, each)) for each in lists)
    else:
        fits = any(_is_same(value, each) for each in possible)
    return None if fits else _shown(possible)


def _type_among(possible: list[Any]) -> type | None:
    return next((type(each) for each in possible if each != OMITTED), None)


def _holds_only(elements: list[Any], declared: _Parameter, possible: list[Any]) -> bool:
    """A whole number is no float here, unless the argument is optional or its answer has one."""
    found = set(map(type, elements))
    return any(
        not isinstance(each, list) or found <= {_TYPES[declared.type], _type_among(each)}
        for each in possible
    )


def _fits_object(value: Any, possible: Any) -> bool:
    """Each key has its own possible values."""
    if not (isinstance(value, dict) and isinstance(possible, dict)):
        return False
    return value.keys() <= possible.keys() and all(
        _fits_key(value[key], values) if key in value else _may_be_omitted(values)
        for key, values in possible.items()
    )


def _fits_key(value: Any, possible: Any) -> bool:
    if not isinstance(possible, list):
        return _fits_object(value, possible)
    return any(_is_same(value, each) for each in possible)


def _may_be_omitted(possible: Any) -> bool:
    return isinstance(possible, list | str) and OMITTED in possible


def _is_same(value: Any, other: Any) -> bool:
    return bool(_plain(value) == _plain(other))


def _plain(value: Any) -> Any:
    """Text without case, spaces or punctuation. Text inside a list or an object stays as it is."""
    return _IGNORED.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value
