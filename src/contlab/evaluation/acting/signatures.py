"""A Python function as a tool: its schema, from its signature and docstring."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from contlab.evaluation.acting.session import BadArgumentsError


class _Untitled(GenerateJsonSchema):
    """A title only repeats its field's name, at the price of tokens in every call."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        parameters = inspect.signature(function).parameters.values()
        hints = get_type_hints(getattr(function, "func", function), include_extras=True)
        self._parameters = [
            p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        self.takes_state = _takes_state([each.name for each in self._parameters], hints)
        # Under aliases, since a parameter may have a name that a model's field cannot.
        fields: dict[str, Any] = {
            f"field_{each.name}": (
                Annotated[hints.get(each.name, Any), Field(alias=each.name)],
                ... if each.default is each.empty else each.default,
            )
            for each in self._parameters
            if not (self.takes_state and each.name == "state")
        }
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters)
        config = ConfigDict(extra="allow" if is_open else "forbid")
        self._model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)

    def declared(self, name: str) -> dict[str, Any]:
        from docstring_parser import parse

        docstring = parse(inspect.getdoc(getattr(self._function, "func", self._function)) or "")
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        for each in docstring.params:
            if each.description and each.arg_name in schema["properties"]:
                schema["properties"][each.arg_name].setdefault("description", each.description)
        described = (docstring.description or "").strip()
        return {"name": name, "description": described, "parameters": schema}

    def bound(self, arguments: dict[str, Any], state: dict[str, Any]) -> Callable[[], Any]:
        """The call, with its arguments as the types that the function asks for."""
        try:
            checked = self._model.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise BadArgumentsError("; ".join(problems)) from error
        named = {name.removeprefix("field_"): value for name, value in vars(checked).items()}
        named |= (checked.model_extra or {}) | ({"state": state} if self.takes_state else {})
        ordered = [named.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return lambda: self._function(*ordered, **named)


def _takes_state(names: list[str], hints: dict[str, Any]) -> bool:
    """In `weather(city, state)` and `tax(state: str)`, it is an argument like any other."""
    if "state" not in hints or hints["state"] is Any:
        return names[:1] == ["state"]
    kind = get_origin(hints["state"]) or hints["state"]
    return inspect.isclass(kind) and issubclass(kind, Mapping)
