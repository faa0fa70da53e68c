"""A line for each result: JSONL for programs, CSV for spreadsheets."""

import re
from collections.abc import Iterator
from csv import writer
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from contlab.analyze.cases import Case, Cases, Sent, as_text
from contlab.analyze.metrics import named_metrics
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.tags import tags
from contlab.evaluation.export_format import FORMULA, JUDGE_KEY, SENT, USED, VERSION
from contlab.evaluation.records import Item, Result
from contlab.evaluation.stored import Evaluation

_COLUMNS = (
    *("model", "item_id", "sample", "input", "target", "reply", "status", "passed", "score"),
    *("kind", "classified_as", "reason", "cluster"),
)
_LAST = (*SENT, "item_hash", *USED, "label_given")
_ITEM = TypeAdapter(Item)
# Of use on this machine alone, and not for a file that is committed or sent.
_LEFT_OUT: Any = {
    **dict.fromkeys(("endpoints", "api_key_env", "verifier_reference"), True),
    **JUDGE_KEY,
    "dataset": {"path"},
    "suite_options": {
        "agent": {"sources", "state_check", "listings", "mcp_key_env", "dataset_folder"}
    },
    "metrics": {"__all__": {"reference": True, **JUDGE_KEY}},
    "variants": {"__all__": {"http"}},
}
# Legal inside JSON, but many readers end a line at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_FORMULA = re.compile(FORMULA)
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?")


def rows(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """The first row also has the `run`, and each item's first its `item`, to be read back."""
    cases, last = Cases(evaluation), None
    for item, result, case in cases.every():
        row = _row(item, result, case, cases.sent(item, result))
        if item is not last:
            row["item"] = _ITEM.dump_python(item, mode="json", exclude={"given"})
        if last is None:
            row["run"] = _run(evaluation)
        last = item
        yield row


def _run(evaluation: Evaluation) -> dict[str, Any]:
    run = evaluation.run
    return {
        "version": VERSION,
        **run.model_dump(mode="json", include={"run_id", "kind", "created"}),
        **{name: run.provenance.get(name) for name in ("commit", "dirty")},
        "plan": evaluation.plan.model_dump(mode="json", exclude=_LEFT_OUT),
    }


def jsonl(evaluation: Evaluation) -> Iterator[str]:
    for row in rows(evaluation):
        line = to_json(row, inf_nan_mode="null").decode()
        yield _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def csv(evaluation: Evaluation) -> Iterator[str]:
    names = [name for name in tags(evaluation) if name != "cluster"]
    metrics = [metric.name for metric in named_metrics(Outcomes(evaluation))]
    last = [*_LAST, *(f"metric:{name}" for name in metrics)]
    header = [f"tag:{name}" if name.lower() in (*_COLUMNS, *last) else name for name in names]
    line, cases = writer(_Echo()).writerow, Cases(evaluation)
    yield line(map(_cell, [*_COLUMNS, *header, *last]))
    for item, result, case in cases.every():
        row = _row(item, result, case, cases.sent(item, result))
        row |= used(result) | {"label_given": result.label and result.label[1]}
        values = [*map(row.get, _COLUMNS), *map(row["tags"].get, names), *map(row.get, _LAST)]
        yield line(map(_cell, [*values, *map(metric_means(result).get, metrics)]))


def used(result: Result) -> dict[str, float | None]:
    """Over all its replies. None is unknown, as a cached reply's latency is."""
    amounts = {name: [getattr(reply, name) for reply in result.replies] for name in USED}
    amounts["latency"] = [None if r.cached else r.latency or None for r in result.replies]
    return {
        name: sum(each) if each and None not in each else None for name, each in amounts.items()
    }


def metric_means(result: Result) -> dict[str, float | None]:
    """One number for each, where a cell cannot hold a list of parts."""
    return {
        name: (fmean(value) if value else None) if isinstance(value, list) else value
        for name, value in result.metrics.items()
    }


def _row(item: Item, result: Result, case: Case, sent: Sent) -> dict[str, Any]:
    row = {
        "model": case.model,
        "item_id": case.item_id,
        "sample": case.sample,
        "input": [*item.input[:-1], sent.messages[-1]]
        if isinstance(item.input, list) and sent.messages
        else case.asked,
        "target": case.expected if item.script.keys() & {"expect", "turns"} else item.target,
        "reply": result.replies[-1].shown if result.replies else None,
        "status": case.status,
        "passed": case.passed,
        "score": case.score,
        "kind": case.kind,
        "classified_as": case.classified_as,
        "reason": case.reason or None,
        "cluster": item.cluster,
        "tags": item.tags,
        "dimensions": result.dimensions,
        "sent_messages": sent.messages,
        "sent_tools": sent.tools,
        "item_hash": item.hash,
        "metrics": result.metrics,
        "label": result.label,
        "usage": [
            {name: getattr(reply, name) for name in (*USED, "cached", "finish")}
            | {"latency": reply.latency or None}
            for reply in result.replies
        ],
    }
    for name in ("contexts", "logprobs") if result.replies else ():
        if (value := getattr(result.replies[-1], name)) is not None:
            row[name] = value
    if case.image:
        row["reply"] = f"images/{case.image}"
    if case.transcript:  # `input` and `target` are of one turn, so `reply` is of that turn too
        row |= {"reply": case.got, "transcript": case.transcript}
    if case.trajectory:
        steps = {"trajectory": case.trajectory, "end_state": case.end_state}
        row |= {"target": item.target, **steps}
    return row


def _cell(value: Any) -> str:
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


class _Echo:
    """`writerow` returns what its file's `write` does."""

    def write(self, line: str) -> str:
        return line
