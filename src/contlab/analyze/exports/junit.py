"""JUnit XML, for a CI system's test view: a suite for each model, a test for each result."""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from contlab.analyze.cases import Case, Cases
from contlab.analyze.exports.rows import metric_means, used
from contlab.analyze.figures import ModelReport
from contlab.analyze.measured import Measured
from contlab.analyze.outcomes import ERROR, Outcomes, Rows
from contlab.analyze.tally import Tally
from contlab.evaluation.records import Result
from contlab.evaluation.stored import Evaluation

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit(evaluation: Evaluation) -> Iterator[str]:
    outcomes, cases, plan = Outcomes(evaluation), Cases(evaluation), evaluation.plan
    every = np.arange(len(outcomes.results))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield _opening("testsuites", plan.dataset.name, outcomes, every)
    tallies = [Tally.of(outcomes, model) for model in outcomes.models]
    further = Measured(outcomes, [tallies], whole=True)
    for tally in tallies:
        model, rows = tally.model, tally.rows
        pending = plan.dataset.items * plan.samples - len(rows)
        yield _opening("testsuite", model, outcomes, rows)
        yield from map(_written, _properties(_figures(further.summary(tally))))
        keys = outcomes.keys(rows)
        for key, case in zip(keys, cases.at(keys), strict=True):
            test = _test(case, plan.samples)
            if result := evaluation.results.get(key):
                _add_figures(test, result)
            SubElement(test, "system-out").text = str(cases.sent_at(key))
            yield _written(test)
        if pending > 0:
            yield _written(_unfinished(model, pending))
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _opening(tag: str, name: str, outcomes: Outcomes, rows: Rows) -> str:
    plan, results = outcomes.evaluation.plan, outcomes.results[rows]
    sizes = np.bincount(results["variant"], minlength=len(outcomes.models))
    sizes = sizes if tag == "testsuites" else sizes[[outcomes.models.index(name)]]
    unfinished = (sizes < plan.dataset.items * plan.samples).sum()
    errors = results["status"] == ERROR
    counts = {
        "tests": len(rows) + unfinished,
        "failures": (results["passed"] == 0).sum(),
        "errors": errors.sum() + unfinished,
        "skipped": ((results["passed"] < 0) & ~errors).sum(),
    }
    element = Element(tag, {"name": name} | {key: str(number) for key, number in counts.items()})
    return _written(element).replace(" />", ">")


def _test(case: Case, samples: int) -> Element:
    name = case.item_id if samples == 1 else f"{case.item_id} (sample {case.sample})"
    test = Element("testcase", classname=case.model, name=name)
    if case.status == "error" or case.passed is False:
        tag, kind = "error" if case.status == "error" else "failure", case.kind or ""
        problem = SubElement(test, tag, type=kind, message=case.reason or kind)
        problem.text = f"Expected: {case.expected}\nAsked: {case.asked}\nGot: {case.got}"
    elif case.passed is None:
        why = "Not scored" if case.score is None else f"Scored {case.score:.3f}, with no threshold"
        SubElement(test, "skipped", message=why)
    return test


def _figures(model: ModelReport) -> dict[str, object]:
    """Nothing for a run that has only verdicts."""
    figures: dict[str, object] = {}
    for name, found in model.figures.items() if model.metrics or model.macro else ():
        low, high = found.interval or (None, None)
        figures[name] = found.value if found.n else None
        figures |= {f"{name}:low": low, f"{name}:high": high, f"{name}:n": found.n}
    return figures


def _add_figures(test: Element, result: Result) -> None:
    if seconds := used(result)["latency"]:
        test.set("time", f"{seconds:.3f}")
    test[:0] = _properties(metric_means(result))


def _properties(figures: Mapping[str, object]) -> list[Element]:
    """One element, or none where there is nothing to hold."""
    held = Element("properties")
    for name, value in figures.items():
        if value is not None:
            SubElement(held, "property", name=name, value=str(value))
    return [held] if len(held) else []


def _unfinished(model: str, pending: int) -> Element:
    """An error for the missing results, so that an unfinished run does not look like a pass."""
    test = Element("testcase", classname=model, name="every item has a result")
    SubElement(test, "error", type="incomplete", message=f"No result yet for {pending:,} cells.")
    return test


def _written(element: Element) -> str:
    text = tostring(element, encoding="unicode")
    return _NOT_XML.sub(lambda found: repr(found[0])[1:-1], text) + "\n"
