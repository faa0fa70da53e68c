"""YAML text as plain values. Apart from `yamlfile`, since PyYAML is slow to import."""

import json
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import yaml

from contlab.errors import InputError

MAX_DEPTH = 64  # deeper than real files, and far from Python's recursion limit
MAX_NODES = 500_000  # with aliases expanded, since a small file can expand without end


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

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError) as error:  # as PyYAML refuses `!!bool maybe`
            raise _refusal("the value does not fit its !! tag", node.start_mark) from error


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


def line_of(text: str, location: Sequence[str | int]) -> int:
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


def values_in(text: str, source: str) -> Any:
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


def line_with(part: str, text: str) -> int | None:
    """Of the first key or value that holds `part`, once its escapes are read."""
    for event in yaml.parse(_yaml(text), _Loader):
        if isinstance(event, yaml.ScalarEvent) and part in event.value and event.start_mark:
            return int(event.start_mark.line) + 1
    return None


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
