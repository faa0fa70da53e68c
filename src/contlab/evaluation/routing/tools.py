"""Tools as users really declare them, in the one form that prompts and providers take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from contlab.errors import InputError

_JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_LOOSE_TYPES = {name: name for name in _JSON_TYPES} | {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "tuple": "array",
    "dict": "object",
}
_SCHEMA_KEYS = ("$ref", "$schema", "oneOf", "anyOf", "allOf", "additionalProperties")


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of an object."""

    @property
    def wire_name(self) -> str:
        """Function calling takes fewer characters than people use, as in `calendar.add`."""
        return re.sub(r"[^\w-]", "_", self.name, flags=re.ASCII)[:64]

    @property
    def properties(self) -> dict[str, Any]:
        return dict(self.parameters["properties"])

    def declared(self, name: str) -> dict[str, Any]:
        return {"name": name, "description": self.description, "parameters": self.parameters}


def names_of(tools: Sequence[Tool]) -> dict[str, str]:
    """Each tool's own name, by the names that a model may call it."""
    return {tool.wire_name: tool.name for tool in tools} | {tool.name: tool.name for tool in tools}


def read_tools(value: Any) -> tuple[Tool, ...]:
    if not isinstance(value, list):
        raise InputError("`tools` must be a list of {name, description, parameters}.")
    tools = tuple(_tool(each, number) for number, each in enumerate(value, 1))
    names = [tool.name for tool in tools]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"the tool {twice!r} is offered twice. Remove or rename one.")
    return tools


def _tool(value: Any, number: int) -> Tool:
    if isinstance(value, str):
        value = {"name": value}
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str) or not value["name"]:
        raise InputError(f"tool {number} has no name. A tool is {{name, description, parameters}}.")
    parameters = value.get("parameters") or value.get("input_schema") or value.get("inputSchema")
    return Tool(value["name"], str(value.get("description") or ""), _object_schema(parameters))


def _object_schema(parameters: Any) -> dict[str, Any]:
    """From a schema, a map of names to types, or a list of names or of named parameters."""
    if isinstance(parameters, list):
        named = (each if isinstance(each, dict) else {"name": each} for each in parameters)
        parameters = {"properties": {str(each.get("name")): _unnamed(each) for each in named}}
    elif not isinstance(parameters, dict):
        parameters = {}
    elif not _is_schema(parameters):
        parameters = {"properties": parameters}
    return {"type": "object", "properties": {}} | _tidied(parameters) | {"type": "object"}


def _unnamed(parameter: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parameter.items() if key != "name"}


def _is_schema(value: dict[str, Any]) -> bool:
    return (
        str(value.get("type")).lower() in ("object", "dict")
        or isinstance(value.get("properties"), dict)
        or isinstance(value.get("required"), list)
        or any(key in value for key in _SCHEMA_KEYS)
    )


def _tidied(schema: Any) -> dict[str, Any]:
    """Python's names for types, and `required: true` on a property, as JSON Schema has them."""
    if isinstance(schema, str):
        schema = {"type": schema}
    if not isinstance(schema, dict):
        return {}
    tidy = dict(schema)
    if isinstance(kind := tidy.get("type"), str):
        tidy["type"] = _LOOSE_TYPES.get(kind.lower())
        if tidy["type"] is None:
            del tidy["type"]
            tidy.setdefault("description", kind)
    if not isinstance(tidy.get("required"), list):
        tidy.pop("required", None)
    if isinstance(tidy.get("items"), dict | str):
        tidy["items"] = _tidied(tidy["items"])
    if isinstance(properties := tidy.get("properties"), dict):
        tidy["properties"] = {name: _tidied(each) for name, each in properties.items()}
        if marked := [name for name, each in properties.items() if _is_marked_required(each)]:
            tidy["required"] = list(dict.fromkeys([*tidy.get("required", []), *marked]))
    else:
        tidy.pop("properties", None)
    return tidy


def _is_marked_required(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("required") is True
