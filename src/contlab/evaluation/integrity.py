"""Find all that would stop a run of a dataset, or be unfair to every model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from unicodedata import normalize

from pydantic import BaseModel

from contlab.confinement import allowing_unconfined
from contlab.errors import InputError
from contlab.evaluation import protocols
from contlab.evaluation.copies import find_copies
from contlab.evaluation.datasets import Dataset
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.drafts import checked, scored_by
from contlab.evaluation.left_out import noting_left_out
from contlab.evaluation.multi_turn.script import read_scenario
from contlab.evaluation.plan import DatasetRecord, Notice, Plan, Variant
from contlab.evaluation.prompts import text_of
from contlab.evaluation.records import Item
from contlab.evaluation.routing.decisions import Call, Expectation, calls_in, read_expectations
from contlab.evaluation.routing.tools import Tool, read_tools

_LANGUAGE_TAGS = ("locale", "language", "lang")
_MOST_LANGUAGES_LISTED = 12
_NORMALISED = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d[\d:.Z+-]*)?)?|\d\d:\d\d(:\d\d)?")


class Integrity(BaseModel):
    dataset: str
    suite: str
    items: int
    ok: bool
    problems: list[str]
    """Each names its place."""
    warnings: list[Notice]
    """What stops no run, but may make its result misleading."""


@allowing_unconfined()  # it runs nothing that a model wrote
def check_integrity(dataset: Dataset, prompt: str | None = None, verifier: Any = None) -> Integrity:
    plan = Plan(
        dataset=DatasetRecord(name=dataset.name, hash=dataset.hash, items=0),
        variants=[Variant(name="any", model="any", prompt=prompt)],
        **scored_by(verifier),
    )
    protocols.follow(dataset, plan)
    problems: list[object] = []
    languages, ids = _Languages(), list[str]()
    located = _noting_unfair(
        dataset.items(needs_input=not plan.variants[0].prompt, report=problems.append), problems
    )

    def noted() -> Iterator[Item]:
        for item in noting_left_out(checked(located, plan, True, problems.append), plan):
            languages.add(item)
            ids.append(item.id)
            yield item

    if message := find_copies(noted(), plan).warning(ids.__getitem__):
        plan.warnings.append(Notice(code="repeated_items", message=message))
    problems += (f"{dataset.name}: {each}" for each in languages.gaps(plan.suite))
    return Integrity(
        dataset=dataset.name,
        suite=plan.suite,
        items=len(ids),
        ok=not problems,
        problems=list(map(str, problems)),
        warnings=plan.warnings,
    )


def _noting_unfair(
    located: Iterable[tuple[str, Item]], problems: list[object]
) -> Iterator[tuple[str, Item]]:
    for place, item in located:
        yield place, item
        with suppress(InputError):  # the suite's own check has reported it
            found = _in_scenario(item) if "turns" in item.script else _in_task(item)
            problems += (f"{place}: {each}" for each in found)


def _in_task(item: Item) -> Iterator[str]:
    if "expect" in item.script:
        chat = item.input if isinstance(item.input, list) else [{"content": item.input}]
        said = [*map(text_of, chat), item.script.get("system", "")]
        said += item.tags.values() if item.input is None else ()
        expected, tools = (
            read_expectations(item.script["expect"]),
            read_tools(item.script.get("tools")),
        )
        for call in calls_in(expected):
            yield from unfair_arguments(call, tools, item.tags.get("verbatim"), "\n".join(said))


def _in_scenario(item: Item) -> Iterator[str]:
    scenario = read_scenario(item)
    said, called = item.script.get("system", ""), Counter[str]()
    for number, turn in enumerate(scenario.turns, 1):
        said += f"\n{turn.words}"
        if result := turn.tool_result:
            if called[result.tool] < 1:
                yield f"turn {number}: a result of {result.tool}, whose call no turn expects."
            else:
                called[result.tool] -= 1
        if isinstance(turn.expect, Call):
            called[turn.expect.tool] += 1
            for each in unfair_arguments(turn.expect, scenario.tools, turn.verbatim, said):
                yield f"turn {number}: {each}"


class _Languages:
    """A difference between languages means something only if each is asked the same tasks."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter()
        self._clusters: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, item: Item) -> None:
        if language := next(filter(None, map(item.tags.get, _LANGUAGE_TAGS)), None):
            self._totals[language] += 1
            if item.cluster:
                self._clusters[item.cluster][language] += 1

    def gaps(self, suite: str) -> Iterator[str]:
        is_translated = any(len(counts) > 1 for counts in self._clusters.values())
        if (is_translated or suite != "text") and self._are_unequal(self._totals):
            yield f"the languages have unequal numbers of items: {self._listed(self._totals)}."
        for name, counts in self._clusters.items() if is_translated else ():
            if self._are_unequal(counts):
                yield f"the cluster {name!r} is unequal over languages: {self._listed(counts)}."

    def _are_unequal(self, counts: Counter[str]) -> bool:
        return len(counts) < len(self._totals) or len(set(counts.values())) > 1

    def _listed(self, counts: Counter[str]) -> str:
        names = islice(self._totals, _MOST_LANGUAGES_LISTED)
        return ", ".join(f"{name} {counts[name]}" for name in names)


def unfair_arguments(
    expected: Expectation, tools: tuple[Tool, ...], verbatim: Any, request: str
) -> Iterator[str]:
    """`verbatim` is true, or names the arguments that a model must copy from the request."""
    if isinstance(expected, Call):
        tool = next((tool for tool in tools if tool.name == expected.tool), None)
        for breach in _schema_breaches(expected, tool) if tool else ():
            yield f"the expected arguments break the schema of {expected.tool}: {breach}."
        yield from _absent_verbatim(expected, tool, verbatim, request)


def _schema_breaches(call: Call, tool: Tool) -> Iterator[str]:
    """A part of a schema that cannot be applied is loose, and forbids nothing."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    if call.arguments is None:
        return
    rules = [{key: value} for key, value in tool.parameters.items() if key != "properties"]
    rules += [{"properties": {name: schema}} for name, schema in tool.properties.items()]
    whole = Draft202012Validator(tool.parameters, registry=Registry())  # fetches no $ref
    for rule in rules:
        if "additionalProperties" not in rule and "unevaluatedProperties" not in rule:
            yield from _breaches(whole.evolve(schema=rule), call.arguments)
    if tool.properties and not _takes_any_argument(tool):
        for name in sorted(call.arguments.keys() - tool.properties.keys()):
            yield f"{name!r} is not one of its parameters"


def _takes_any_argument(tool: Tool) -> bool:
    schema = tool.parameters
    return schema.get("additionalProperties", False) is not False or bool(
        schema.keys() & {"patternProperties", "allOf", "anyOf", "oneOf", "$ref"}
    )


def _breaches(validator: Any, arguments: dict[str, Any]) -> list[str]:
    try:
        return [
            ": ".join(filter(None, (".".join(map(str, error.absolute_path)), error.message)))
            for error in validator.iter_errors(arguments)
        ]
    except Exception:  # on an invalid schema, the library's errors are of any type
        return []


def _absent_verbatim(call: Call, tool: Tool | None, marked: Any, request: str) -> Iterator[str]:
    properties = tool.properties if tool else {}
    names = re.findall(r"[\w.-]+", as_text(marked))
    request = normalize("NFC", request)
    for name, value in (call.arguments or {}).items():
        schema = properties.get(name, {})
        is_marked = name in names or as_text(marked).lower() == "true"
        if is_marked or schema.get("verbatim") is True or schema.get("x-verbatim") is True:
            for text in value if isinstance(value, list) else [value]:
                if _is_copied(text, schema) and normalize("NFC", text) not in request:
                    yield f"{name} is marked verbatim, but {text!r} is not in the request."


def _is_copied(value: Any, schema: dict[str, Any]) -> bool:
    """Numbers, ISO dates and times, and a schema's own choices are normalised, not copied."""
    return isinstance(value, str) and not _NORMALISED.fullmatch(value) and "enum" not in schema
