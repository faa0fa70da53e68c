"""A use case's options as a command's arguments and flags."""

import inspect
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import from_json

from contlab.errors import InputError
from contlab.options import offered, plain_type, validated

_NO_FLAG = ("rubric_text", "max_calls", "inputs")
_NEVER_POSITIONAL = ("models", "verifier")
_FREE_TEXT = ("prompt", "system", "instruction", "salt", "text", "note")
_NAMES = {"models": ("--model", "-m"), "model": ("--model", "-m"), "count": ("--count", "-n")}
_NEGATIVES = {"cache": "--no-cache", "public": "--no-public"}
_EXAMPLES = {
    "--param": "top_p=0.9",
    "--set": "lr=1e-4",
    "--tag": "locale=ko",
    "--min": "f1=0.8",
    "--max": "latency_p95=2",
}
_MOST_UNGROUPED = 20
_GROUPS = {
    "Which items": "input target preset limit samples seed images",
    "How models are asked": "system prompt shots max_tokens temperature params variants",
    "How replies are scored": "verifier metrics judge rubric scoring allow_code "
    "allow_unconfined_code",
    "Stopping early": "until_decided margin baseline baseline_model",
    "Keys, cost and speed": "api_key_env max_cost cache concurrency timeout executor",
    "Agents with tools": "tools toolbox mcp mcp_key_env max_steps match_calls state_check "
    "allow_dataset_code",
}
"""The headings in a long help page. Other flags stand first."""
_GROUPED = {
    name: grouped
    for place, (title, names) in enumerate(_GROUPS.items(), 2)
    for grouped in [Parameter(group=Group(title, sort_key=place))]
    for name in names.split()
}


def flattened(
    *, without: Collection[str] = (), **spelled: Parameter
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Spread the fields of a command's `options` parameter over its signature.

    A list or a dict is a flag in the singular, to be repeated. `spelled` overrules a field's flag.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        own = dict(inspect.signature(command).parameters)
        schema: type[BaseModel] = own.pop("options").annotation
        fields = {n: f for n, f in offered(schema).items() if n not in (*_NO_FLAG, *without)}
        flags = {n: Parameter.combine(_flag(n, f), spelled.get(n)) for n, f in fields.items()}
        if len(fields) > _MOST_UNGROUPED:
            flags = {n: Parameter.combine(f, _GROUPED.get(n)) for n, f in flags.items()}
        parameters = [*(_parameter(n, f, flags[n]) for n, f in fields.items()), *own.values()]
        signature = inspect.Signature(sorted(parameters, key=lambda each: each.kind))
        variadic = [name for name, each in own.items() if each.kind is each.VAR_POSITIONAL]

        def flat(*words: object, **named: object) -> Any:
            given = signature.bind(*words, **named).arguments
            values = {n: _value(given.pop(n), f, flags[n]) for n, f in fields.items() if n in given}
            rest = [word for name in variadic for word in given.pop(name, ())]
            with _consent(options := validated(schema, values)):
                return command(options, *rest, **given)

        flat.__name__, flat.__doc__, flat.__annotations__ = command.__name__, command.__doc__, {}
        vars(flat)["__signature__"] = signature
        return flat

    return decorate


def _consent(options: BaseModel) -> AbstractContextManager[None]:
    """Only a command that can run a model's code loads what confines it."""
    if "allow_unconfined_code" not in type(options).model_fields:
        return nullcontext()
    from contlab.confinement.options import consent

    return consent(options)


def _is_positional(name: str, field: FieldInfo) -> bool:
    return field.kw_only is False and name not in _NEVER_POSITIONAL


def _flag(name: str, field: FieldInfo) -> Parameter:
    origin = get_origin(plain_type(field))
    word = name.removesuffix("s") if origin in (list, dict) else name
    how = {list: " Repeat it for each.", dict: " Give each as NAME=VALUE."}.get(origin, "")
    names = _NAMES.get(name, f"--{word.replace('_', '-')}")
    return Parameter(
        name=None if _is_positional(name, field) else names,
        help=f"{field.description}{how}",
        negative=_NEGATIVES.get(name, ()),
        allow_leading_hyphen=name in _FREE_TEXT,
    )


def _parameter(name: str, field: FieldInfo, flag: Parameter) -> inspect.Parameter:
    kind, default, how = plain_type(field), field.default, inspect.Parameter
    kind = list[str] if get_origin(kind) is dict else kind
    if field.is_required():
        default = inspect.Parameter.empty
    elif default in (None, "") or (
        isinstance(default, Collection) and not isinstance(default, str)
    ):
        kind, default = kind | None, None
    passed = how.POSITIONAL_ONLY if _is_positional(name, field) else how.KEYWORD_ONLY
    return inspect.Parameter(name, passed, default=default, annotation=Annotated[kind, flag])


def _value(typed: Any, field: FieldInfo, flag: Parameter) -> Any:
    if get_origin(field.annotation) is not dict:
        return typed
    held, (spelling, *_) = get_args(field.annotation)[1], flag.name or ()
    values: dict[str, Any] = {}
    for argument in typed or ():
        name, equals, text = argument.partition("=")
        if not ((name := name.strip()) and equals):
            example = _EXAMPLES[spelling]
            raise InputError(f"{spelling} takes NAME=VALUE, as in {example}, not {argument!r}.")
        if get_origin(held) is list:
            values.setdefault(name.lower(), []).append(text)
        else:
            values[name] = _json_or_text(name, text) if held is Any else text
    return values


def _json_or_text(name: str, text: str) -> Any:
    with suppress(ValueError):
        value = from_json(text, allow_inf_nan=False)
        if name != "stop" or isinstance(value, str | list):
            return value
    return text
