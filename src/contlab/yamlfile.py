"""Read a YAML or JSON file into a validated type, with errors that name the line."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from contlab.errors import InputError, explained, suggest

MAX_BYTES = 4 * 2**20  # far more than anybody writes by hand
MAX_DEPTH = 64  # deeper than real files, and far from Python's recursion limit
MAX_NODES = 500_000  # with aliases expanded, since a small file can expand without end
_PROBLEMS_SHOWN = 8

T = TypeVar("T")


class _Loader(yaml.CSafeLoader):
    """Scalars as people mean them: `5e-4` is a number; `no`, `007` and `2024-01-02` are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _refusal(f"{key.value!r} is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d{0,999}|[1-9]\d{0,2}(_\d{3}){1,9})",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.inf)|\.nan",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z", re.ASCII), None
    )


def load(path: Path, schema: type[T] | TypeAdapter[T]) -> T:
    return parse(read_text(path), schema, str(path))


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A small text file that a user wrote."""
    with explained(f"{path} cannot be read"), path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


def parse(text: str, schema: type[T] | TypeAdapter[T], source: str) -> T:
    adapter = schema if isinstance(schema, TypeAdapter) else TypeAdapter(schema)
    return validate(_data(text, source), adapter, text, source)


def validate(
    value: Any, adapter: TypeAdapter[T], text: str, source: str, at: Sequence[str | int] = ()
) -> T:
    """`value` is the part of the file that `at` leads to."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problems = []
        # A misspelt key is the cause of the missing one, so it comes first.
        errors = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        for problem in errors[:_PROBLEMS_SHOWN]:
            place, said = (*at, *problem["loc"]), problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                near = _nearest(problem["loc"], value, adapter)
                said = f"unknown key.{near}" if near else "unknown key; correct or remove it"
            path = f"{'.'.join(map(str, place))}: " if place else ""
            problems.append(f"{source}, line {line_of(text, place)}: {path}{said}")
        raise InputError("\n".join(problems)) from error


def _nearest(location: Sequence[str | int], value: Any, adapter: TypeAdapter[Any]) -> str:
    """Among the keys of the types that best fit the keys beside it."""
    *steps, key = location
    for step in steps:
        with suppress(LookupError, TypeError):  # a step may be the name of a union's member
            value = value[step]
    beside = set(value) if isinstance(value, dict) else set()
    kinds = [names for names in _key_sets(adapter.core_schema) if key not in names]
    best = max((len(beside & names) for names in kinds), default=0)
    return suggest(str(key), {n for names in kinds if len(beside & names) == best for n in names})


def _key_sets(schema: Any) -> Iterator[set[str]]:
    if isinstance(schema, dict) and schema.get("type") == "model-fields":
        yield {str(each.get("validation_alias", n)) for n, each in schema["fields"].items()}
    if isinstance(schema, dict | list | tuple):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _key_sets(inner)


def line_of(text: str, location: Sequence[str | int]) -> int:
    """The line of the deepest part of `location`, a path of keys and indexes, that exists."""
    node, line = yaml.compose(_yaml(text), _Loader), 0
    for step in location:
        if isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(step):
                    node, line = value, key.start_mark.line
                    break
    return line + 1


def _yaml(text: str) -> str:
    """JSON is YAML but for its escaped surrogate pairs, which become the characters they mean."""
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return re.sub(r"\\\\|(\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)", _unescape, text)
    return text


def _unescape(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[1]}"')) if match[1] else match[0]


def _data(text: str, source: str) -> Any:
    text = _yaml(text)
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise InputError(
            f"{source}, line {mark.line + 1 if mark else 1}: {error.problem}. "
            "Indent with spaces, and put quotes around text that holds : # { or [."
        ) from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not YAML or JSON: {error}") from error


def _check_size(text: str) -> None:
    """Refuse deep nesting and runaway aliases from the event stream, before anything is built."""
    nodes, sizes = 0, dict[str | None, float]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_NODES  # until it closes, an alias of it would be a cycle
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        nodes += int(sizes.get(event.anchor, 1)) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise _refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", event.start_mark)
        if nodes > MAX_NODES:
            raise _refusal(f"more than the limit of {MAX_NODES:,} values", event.start_mark)


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
