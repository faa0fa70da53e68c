"""From what a user writes after `--metric`, or under `metrics`, to a spec for each name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from contlab.errors import InputError, located, suggest
from contlab.evaluation.judge.builtin import RUBRICS, judge_with
from contlab.evaluation.metrics.functions import Function, described
from contlab.evaluation.plan import MetricSpec
from contlab.formats import yamlfile
from contlab.models.imports import is_reference
from contlab.options import Documented
from contlab.verifiers import SHORTHANDS, read_spec
from contlab.verifiers.specs import check_without_target

MAX_METRICS = 50  # each is run on every reply, and tested for every pair

_NAME = r"[^\W\d][\w@ -]{0,59}"
_RETRIEVAL = re.compile(r"(recall|mrr)(?:@([1-9]\d{0,5}))?", re.IGNORECASE)
_ALWAYS_MEASURED = ("latency", "latency_p50", "latency_p95", "tokens", "cost", "macro_f1")


class MetricEntry(Documented):
    """The long form of a metric. It has one of `verifier`, `rubric`, `function` and `retrieval`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    verifier: Any = None
    """A shorthand, a file or a spec."""
    judge: str | None = None
    """The model that applies the rubric. By default, the run's judge."""
    rubric: str | None = None
    """faithfulness, relevance, correctness, a file, or the rubric's own text."""
    function: Any = None
    """As file.py:name. It takes the reply, the target and the row, and returns a number."""
    retrieval: Literal["recall", "mrr"] | None = None
    k: int | None = Field(None, ge=1)
    """Only the first so many retrieved passages count."""
    target: str | None = None
    """The column with this metric's reference, or with the gold passages."""
    direction: Literal["max", "min"] = "max"
    """min, if lower is better."""


@dataclass
class Metrics:
    specs: dict[str, MetricSpec] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    """Those that were given from Python."""


def entries(given: Any) -> Iterator[tuple[str | None, MetricEntry]]:
    """Each metric in its long form, with its name if it has one. No file is opened."""
    if isinstance(given, Mapping):
        pairs = [(str(name), each) for name, each in given.items()]
    else:
        listed = [given] if isinstance(given, str) or callable(given) else given or ()
        pairs = [pair for each in listed for pair in _named(each)]
    for name, each in pairs:
        if isinstance(each, str) and each.strip().lower() in (*_ALWAYS_MEASURED, "accuracy"):
            continue
        with located(f"The metric {name}" if name else "--metric"):
            entry = _entry(name if each is None else each)
        yield name or None, entry


def read_metrics(given: Any, judge: str | None = None, api_key_env: str | None = None) -> Metrics:
    metrics = Metrics()
    for own_name, entry in entries(given):
        name = own_name or _default_name(entry)
        with located(f"The metric {name}"):
            if name in metrics.specs or name.lower() in _ALWAYS_MEASURED:
                raise InputError("that name is taken. Give it another, as in NAME=VERIFIER.")
            if not re.fullmatch(_NAME, name):
                raise InputError("a name is up to 60 letters, digits, spaces, _, - or @.")
            spec = _spec(entry, entry.judge or judge, api_key_env)
        column = entry.target and entry.target.strip().lower()
        metrics.specs[name] = spec.model_copy(
            update={"target": column, "direction": entry.direction}
        )
        if callable(entry.function):
            metrics.functions[name] = entry.function
    if len(metrics.specs) > MAX_METRICS:
        raise InputError(f"One run has at most {MAX_METRICS} metrics.")
    return metrics


def _named(given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping) and not given.keys() & {"type", *MetricEntry.model_fields}:
        return [(str(name), each) for name, each in given.items()]
    match = re.fullmatch(r"([^={\[/]+)=(.*)", given, re.DOTALL) if isinstance(given, str) else None
    return [(match[1].strip(), match[2].strip()) if match else ("", given)]


def _entry(given: Any) -> MetricEntry:
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        given = yamlfile.parse(given, object, "its spec")
    if isinstance(given, Mapping) and "type" not in given:
        return _long_form(given)
    if callable(given) or (isinstance(given, str) and is_reference(given)):
        return MetricEntry(function=given)
    if isinstance(given, str):
        if match := _RETRIEVAL.fullmatch(word := given.strip().lower()):
            return MetricEntry.model_validate({"retrieval": match[1], "k": match[2]})
        if word in RUBRICS:
            return MetricEntry(rubric=word)
        known = (*SHORTHANDS, "recall", "mrr", *RUBRICS)
        if re.fullmatch(r"\w*", word) and word not in known and not Path(given[:100]).is_file():
            raise InputError(
                f"{given!r} is unknown.{suggest(word, known)} Give one of {', '.join(known)}; "
                "a spec or its file; or a function, as in metrics.py:tone."
            )
    return MetricEntry(verifier=given)


def _long_form(given: Mapping[str, Any]) -> MetricEntry:
    try:
        entry = MetricEntry.model_validate(given)
    except ValidationError as error:
        problem, keys = error.errors()[0], MetricEntry.model_fields
        key = str(problem["loc"][0])
        if key not in keys:
            raise InputError(
                f"there is no key {key!r}.{suggest(key, keys)} The keys are {', '.join(keys)}."
            ) from None
        raise InputError(f"{key}: {problem['msg']}.") from None
    if sum(map(bool, (entry.verifier, entry.rubric, entry.function, entry.retrieval))) != 1:
        raise InputError("give one of verifier, rubric, function and retrieval.")
    if isinstance(entry.verifier, str):  # which may be any of the short forms
        short = _entry(entry.verifier).model_dump(exclude_defaults=True)
        return entry.model_copy(update={"verifier": None} | short)
    return entry


def _default_name(entry: MetricEntry) -> str:
    if entry.retrieval:
        return entry.retrieval + (f"@{entry.k}" if entry.k else "")
    if entry.function:
        return str(described(entry.function).function)
    if entry.rubric:
        return Path(entry.rubric).stem if is_rubric_file(entry.rubric) else "rubric"
    if isinstance(entry.verifier, str | Path):
        return Path(str(entry.verifier).strip()).stem.lower()
    return str(entry.verifier["type"]) if isinstance(entry.verifier, Mapping) else "checks"


def is_rubric_file(rubric: str) -> bool:
    """Or the name of a built-in one. Anything else is the rubric's own text."""
    return len(rubric.split()) == 1 or rubric.endswith((".txt", ".md"))


def _spec(entry: MetricEntry, judge: str | None, api_key_env: str | None) -> MetricSpec:
    if entry.retrieval:
        return MetricSpec(retrieval=entry.retrieval, k=entry.k)
    if entry.function:
        return described(entry.function)
    if entry.rubric:
        if not judge:
            raise InputError("a rubric needs a judge. Name one with --judge MODEL.")
        rubric = Path(entry.rubric) if is_rubric_file(entry.rubric) else entry.rubric
        return MetricSpec(judge=judge_with(judge, rubric, api_key_env))
    if isinstance(entry.verifier, str | Path):
        return MetricSpec(verifier=read_spec(str(entry.verifier)))
    check_without_target(entry.verifier)
    return MetricSpec(verifier=entry.verifier)
