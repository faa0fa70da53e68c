"""Patterns that the run's index shows with no text read: kinds, fields, metrics and tags."""

from collections.abc import Iterator

import numpy as np

from contlab.analyze.kinds import MEANINGS
from contlab.analyze.outcomes import SCORED, Measure, Outcomes, Rows
from contlab.analyze.patterns.records import Group
from contlab.analyze.tags import MOST_VALUES
from contlab.analyze.wording import excerpt, percent
from contlab.stats import ALPHA
from contlab.stats.concentration import Numbers, excesses


def kinds(outcomes: Outcomes, rows: Rows) -> Iterator[Group]:
    found = outcomes.kinds[rows]
    for number in np.unique(found):
        kind = outcomes.word(number)
        summary = f"{kind}: {MEANINGS[kind]}" if kind in MEANINGS else kind
        yield Group("kind", summary, rows[found == number])


def fields(outcomes: Outcomes, rows: Rows) -> Iterator[Group]:
    for name, wrong in _zeros(outcomes, rows):
        if field := _field(name):
            yield Group("field", f"The field {field} is wrong", wrong)


def metrics(outcomes: Outcomes, passes: Rows) -> Iterator[Group]:
    """A metric beside the verdict may fail on a result that passes, and so is listed nowhere."""
    specs = outcomes.evaluation.plan.metrics
    for name, wrong in _zeros(outcomes, passes):
        if field := _field(name):
            yield Group("metric", f"Passed, but the field {field} is wrong", wrong)
        elif name in specs and specs[name].direction == "max":
            yield Group("metric", f"Passed, but the metric {name} is 0", wrong)


def _zeros(outcomes: Outcomes, rows: Rows) -> Iterator[tuple[str, Rows]]:
    measures = outcomes.measures(rows)
    zeros = measures[(measures["group"] == Measure.METRIC) & (measures["value"] == 0)]
    for number in np.unique(zeros["name"]):
        yield outcomes.word(number), np.unique(zeros["row"][zeros["name"] == number])


def _field(metric: str) -> str:
    return f".{metric}".partition(".field.")[2]


def tags(outcomes: Outcomes, rows: Rows, among: Rows) -> Iterator[Group]:
    """Each model is tested apart, with Bonferroni's correction for all models, tags and values."""
    results, is_chosen = outcomes.results, np.zeros(len(outcomes.results), dtype=bool)
    is_chosen[rows] = True
    among = among[results["status"][among] == SCORED]
    by_model = [among[results["variant"][among] == at] for at in range(len(outcomes.models))]
    by_model = [each for each in by_model if 0 < is_chosen[each].sum() < len(each)]
    tests, found = 0, []
    for tag, (values, of_item) in _tag_columns(outcomes).items() if by_model else ():
        for own in by_model:
            groups = of_item[results["item"][own]]
            tested = excesses(results["unit"][own], groups, is_chosen[own])
            tested = [each for each in tested if each.group]
            tests += len(tested)
            for group, p in (each for each in tested if each.p < ALPHA):
                inside, outside = own[groups == group], own[groups != group]
                found.append((f"{tag}={excerpt(values[group], 60)}", p, inside, outside))
    for name, p, inside, outside in found:
        if p * tests < ALPHA:
            model = outcomes.models[results["variant"][inside[0]]]
            summary = (
                f"Where {name}, {percent(is_chosen[inside].mean())} of {len(inside):,} fail, "
                f"against {percent(is_chosen[outside].mean())} elsewhere"
            ) + (f", for {model}" if len(outcomes.models) > 1 else "")
            yield Group("tag", summary, inside[is_chosen[inside]], p * tests)


def _tag_columns(outcomes: Outcomes) -> dict[str, tuple[list[str], Numbers]]:
    """For each tag that groups items: its values, and each item's place in them. 0 is none."""
    numbers: dict[str, dict[str, int]] = {}
    columns: dict[str, Numbers] = {}
    for at, item in enumerate(outcomes.evaluation.labels()):
        for tag, value in item.tags.items():
            if tag not in numbers:
                numbers[tag], columns[tag] = {"": 0}, np.zeros(len(outcomes.items), dtype=np.intp)
            if len(known := numbers[tag]) <= MOST_VALUES:
                columns[tag][at] = known.setdefault(value, len(known))
    return {
        tag: (list(known), columns[tag])
        for tag, known in numbers.items()
        if len(known) <= MOST_VALUES
    }
