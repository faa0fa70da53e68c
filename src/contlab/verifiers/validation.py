"""JSON Schema validation that fetches nothing and ends in bounded time."""

import json
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from contlab.verifiers import jsontext, patterns

Keyword = Callable[[Any, Any, Any, Any], Any]

_STANDARD: dict[str, Keyword] = dict(Draft202012Validator.VALIDATORS)
_REFERENCES = ("$ref", "$dynamicRef")
_deadline = ContextVar[float]("deadline")


def first_violation(schema: str, value: Any) -> ValidationError | None:
    """Raises TimeoutError. The clock is this thread's own, so a busy machine changes nothing."""
    checker = validator(schema)
    _deadline.set(time.thread_time() + patterns.SECONDS)
    return next(checker.iter_errors(value), None)


@lru_cache(maxsize=256)
def validator(schema: str) -> Any:
    """Raises ValueError for a schema that cannot be used."""
    rules = json.loads(schema)
    try:
        Draft202012Validator.check_schema(rules, format_checker=FormatChecker(()))
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema at {error.json_path}: {error.message}") from None
    root = DRAFT202012.create_resource(rules)
    _prepare(root, Registry().resolver_with_root(root))
    return _Bounded(rules, registry=Registry())


def _prepare(resource: Resource[Any], resolver: Any) -> None:
    """Check references and patterns now, not on some later reply."""
    rules = resource.contents
    if not isinstance(rules, dict):
        return
    rules.pop("$schema", None)  # it would select the library's validator, which has no deadline
    for pattern in (*rules.get("patternProperties", ()), rules.get("pattern", "")):
        patterns.checked(pattern)
    for reference in (rules[key] for key in _REFERENCES if key in rules):
        if _leads_back(_looked_up(reference, resolver), rules):
            raise ValueError(f"$ref {reference!r} refers to itself")
    for part in DRAFT202012.subresources_of(rules):
        inner = DRAFT202012.create_resource(part)
        _prepare(inner, resolver.in_subresource(inner))


def _looked_up(reference: str, resolver: Any) -> Any:
    try:
        found = resolver.lookup(reference)
    except (Unresolvable, ValueError, TypeError):
        raise ValueError(
            f"$ref {reference!r} is not in this schema, and a remote one is never fetched; "
            "copy it under $defs"
        ) from None
    if not isinstance(found.contents, dict | bool):
        raise ValueError(f"$ref {reference!r} is not a schema")
    return found


def _leads_back(found: Any, origin: dict[str, Any]) -> bool:
    """By `$ref` and `allOf` alone, so that checking a value would never end."""
    waiting, seen = [(found.contents, found.resolver)], set()
    while waiting:
        rules, resolver = waiting.pop()
        if isinstance(rules, dict) and id(rules) not in seen:
            seen.add(id(rules))
            for part in rules.get("allOf", ()):
                waiting.append((part, resolver.in_subresource(DRAFT202012.create_resource(part))))
            if "$ref" in rules:
                found = _looked_up(rules["$ref"], resolver)
                waiting.append((found.contents, found.resolver))
    return id(origin) in seen


def _matches(pattern: str, text: str) -> bool:
    _check_deadline()
    left = _deadline.get() - time.thread_time()
    return bool(patterns.compiled(pattern).search(text, timeout=max(left, 0.001)))


def _pattern(_: Any, pattern: str, value: Any, rules: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value[:60]!r} does not match {pattern!r}")


def _pattern_properties(checker: Any, named: Any, value: Any, rules: Any) -> Iterator[Any]:
    for pattern, part in named.items() if isinstance(value, dict) else ():
        for key in (key for key in value if _matches(pattern, key)):
            yield from checker.descend(value[key], part, path=key, schema_path=pattern)


def _additional_properties(checker: Any, allowed: Any, value: Any, rules: Any) -> Any:
    named = dict(rules.get("properties", {}))
    for pattern in rules.get("patternProperties", ()) if isinstance(value, dict) else ():
        named.update((key, True) for key in value if _matches(pattern, key))
    return _STANDARD["additionalProperties"](checker, allowed, value, {"properties": named})


def _unevaluated_properties(checker: Any, allowed: Any, value: Any, rules: Any) -> Any:
    """The library's own runs `patternProperties` with no time limit."""
    if not isinstance(value, dict):
        return ()
    beside = {key: each for key, each in rules.items() if key != "unevaluatedProperties"}
    named = dict.fromkeys(_evaluated(checker, value, beside), True)
    return _STANDARD["additionalProperties"](checker, allowed, value, {"properties": named})


def _evaluated(checker: Any, value: dict[str, Any], rules: Any) -> set[str]:
    """The keys that a schema accounts for, itself or through the parts that the value fits."""
    _check_deadline()
    if not isinstance(rules, dict):
        return set()
    if "additionalProperties" in rules or "unevaluatedProperties" in rules:
        return set(value)
    keys = set(value).intersection(rules.get("properties", ()))
    for pattern in rules.get("patternProperties", ()):
        keys.update(key for key in value if _matches(pattern, key))
    for part in _applied(checker, value, rules):
        keys |= _evaluated(part, value, part.schema)
    return keys


def _applied(checker: Any, value: dict[str, Any], rules: dict[str, Any]) -> Iterator[Any]:
    """A checker for each part that applies to this same value, and that it fits or must fit."""
    resolver = checker._resolver  # the library has no public way to follow a reference

    def inner(part: Any) -> Any:
        scope = resolver.in_subresource(DRAFT202012.create_resource(part))
        return checker.evolve(schema=part, _resolver=scope)

    for found in (resolver.lookup(rules[key]) for key in _REFERENCES if key in rules):
        yield checker.evolve(schema=found.contents, _resolver=found.resolver)
    yield from map(inner, rules.get("allOf", ()))
    yield from (inner(p) for key, p in rules.get("dependentSchemas", {}).items() if key in value)
    choices = map(inner, (*rules.get("anyOf", ()), *rules.get("oneOf", ())))
    yield from (choice for choice in choices if choice.is_valid(value))
    if "if" in rules:
        branch = ("if", "then") if inner(rules["if"]).is_valid(value) else ("else",)
        yield from (inner(rules[key]) for key in branch if key in rules)


def _unique_items(_: Any, unique: bool, value: Any, rules: Any) -> Iterator[ValidationError]:
    if unique and isinstance(value, list) and len(set(jsontext.canonical(value))) < len(value):
        yield ValidationError("the array repeats an element")


def _check_deadline() -> None:
    if time.thread_time() > _deadline.get():
        raise TimeoutError


def _timed(keyword: Keyword) -> Keyword:
    def run(checker: Any, setting: Any, value: Any, rules: Any) -> Any:
        _check_deadline()
        return keyword(checker, setting, value, rules)

    return run


_KEYWORDS: dict[str, Keyword] = {
    **_STANDARD,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
_Bounded = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _timed(keyword) for name, keyword in _KEYWORDS.items()}
)
