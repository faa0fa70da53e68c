"""What every reader gives, and the steps that they share."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from contlab import settings
from contlab.errors import InputError
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.plan import Notice
from contlab.evaluation.records import Item, Result
from contlab.formats import eval_logs, tabular
from contlab.models.calls import Reply
from contlab.models.finishes import failure_kind, finish_of
from contlab.registry import Status

CONTEXT = "context"
"""In `Item.script`: a hash of what sets the item apart beyond its text, such as its files."""

LARGEST = 1e100  # of a figure; a variance of larger ones would overflow
MOST_TOKENS = 2**53
_LONGEST_TAG = 64  # characters; longer text is no label to slice by
_LONGEST_MESSAGE = 2000
_SECRET_NAME = re.compile(r"(api.?key|[_-]key|token|secret|password|authorization)$", re.IGNORECASE)
_FIGURES_NAMED = 4


class NoSamplesError(InputError):
    """The log has totals only."""


@dataclass(slots=True)
class Cell:
    item: Item
    result: Result
    asked: str | None = None
    """As this variant was asked it, where that is not the item's input."""


@dataclass
class Log:
    tool: eval_logs.Tool
    path: Path
    name: str
    cells: list[Cell]
    """The cells of one item share one `Item`."""
    tasks: Any
    """Logs of one tool that agree in this are one comparison."""
    id: str = ""
    """The same in each copy of the log, and as it grows."""
    created: str = ""
    status: Status = "done"
    warnings: list[Notice] = field(default_factory=list)
    plan: dict[str, Any] = field(default_factory=dict)
    """Further fields of the plan."""
    prompts: dict[str, str | None] = field(default_factory=dict)
    """By variant, where they are templates of our own kind."""

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=message))

    def items(self) -> list[Item]:
        return list({id(cell.item): cell.item for cell in self.cells}.values())

    def models(self) -> list[str]:
        return list(dict.fromkeys(cell.result.variant for cell in self.cells))


class Figure(NamedTuple):
    """A total as the tool reports it, beside the values that the samples give for it."""

    label: str
    reported: float
    values: list[float]
    cause: str = ""


def rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Each after its place. Older lm-eval saves one JSON list under the name .jsonl."""
    if eval_logs.first_row(path) is None:
        yield from ((f"{path}, row {at}", row) for at, row in enumerate(eval_logs.load(path), 1))
        return
    for number, line in enumerate(tabular.lines(path), 1):
        if eval_logs.is_data(line):
            yield (place := f"{path}, line {number}"), eval_logs.parse(line, place)


def number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < LARGEST else None


def tokens(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < MOST_TOKENS else None


def tags_of(values: Mapping[str, Any] | None) -> dict[str, str]:
    """The short plain values, and none that is named like a secret."""
    return {
        name.strip().lower(): text
        for name, value in (values or {}).items()
        if isinstance(value, str | int | float)
        and len(text := str(value).strip()) <= _LONGEST_TAG
        and not (name.startswith("_") or is_secret(name))
    }


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def safe(message: object) -> str:
    """For errors and names, which may quote a key or an address that holds one."""
    text = re.sub(r"(?<=://)([^\s?]{1,500})\?\S+", r"\1", str(message)[:_LONGEST_MESSAGE])
    return settings.without_secrets(text)


def reply_of(text: str, reason: object, **usage: Any) -> Reply:
    finish = finish_of(reason)
    return Reply(text, finish if finish and finish != "error" else "stop", **usage)


def unscored(variant: str, sample: int, reply: Reply | None) -> Result:
    """Its item is filled in when it is stored."""
    return Result(variant, "", "", sample, "unscored", replies=[reply] if reply else [])


def fail(result: Result, message: object) -> None:
    """The tool's own failure, which is no fact about the model."""
    result.status, result.error, result.metrics = "error", safe(message), {}
    result.kind = "verifier_error" if result.replies else "call_error"


def rule(result: Result, passed: bool | None, score: float) -> None:
    result.status, result.passed, result.score, result.kind = "scored", passed, score, None
    if passed is False:
        reply = result.replies[-1]
        answered = "partial_answer" if score else "wrong_answer"
        result.kind = failure_kind(reply) or (answered if reply.shown.strip() else "empty_response")


def decide(results: Sequence[Result], names: Iterable[str], graded: bool = False) -> str | None:
    """Give each result its verdict from the first of these metrics that runs from 0 to 1.

    One with values in between gives only a score, unless those are a grade's partial credit.
    """
    for name in names:
        scores = [(r, value) for r in results if isinstance(value := r.metrics.get(name), float)]
        if scores and all(0 <= value <= 1 for _, value in scores):
            passes = graded or all(value in (0, 1) for _, value in scores)
            for result, value in scores:
                rule(result, value == 1 if passes else None, value)
            return name
    return None


def values_of(results: Iterable[Result], name: str) -> list[float]:
    found = (result.metrics.get(name) for result in results)
    parts = (each if isinstance(each, list) else [each] for each in found if each is not None)
    return [value for part in parts for value in part]


def no_such_metric(wanted: str, names: Collection[str], path: Path) -> InputError:
    problem = "does not run from 0 to 1" if wanted in names else "is not in the log"
    return InputError(
        f"{path}: --metric names the score that gives the verdicts, and {wanted!r} {problem}. "
        f"Its scores for each sample are: {'; '.join(names) or 'none'}."
    )


def set_apart(items: Sequence[Item], by: Iterable[object]) -> None:
    """Items that share a hash get one each, which does not depend on their order."""
    counts = Counter(item.hash for item in items)
    for item, own in zip(items, by, strict=True):
        if counts[item.hash] > 1:
            item.hash = digest([item.hash, own])


def check_figures(log: Log, figures: Iterable[Figure]) -> None:
    """Warn of each total that the samples do not give."""
    differing = [
        f"{each.label} is {each.reported:.4g} in the log, and "
        + (
            f"{fmean(each.values):.4g} here (n = {len(each.values):,})"
            if each.values
            else "has no value here"
        )
        + f", as {each.cause}" * bool(each.cause)
        for each in figures
        if not each.values or not math.isclose(fmean(each.values), each.reported, abs_tol=5e-5)
    ]
    if differing:
        more = len(differing[_FIGURES_NAMED:])
        log.warn(
            "headline_differs",
            f"{log.tool}'s own figures differ from what its samples give: "
            f"{'; '.join(differing[:_FIGURES_NAMED])}{f'; and {more} more' * bool(more)}.",
        )


def numbered(names: Iterable[str]) -> Iterator[str]:
    """A name that is taken gets a number."""
    taken, counts = set[str](), Counter[str]()
    for name in names:
        own = name
        while own in taken:
            counts[name] += 1
            own = f"{name} ({counts[name] + 1})"
        taken.add(own)
        yield own


def last_message(prompt: Any) -> str:
    """promptfoo and lm-eval keep a chat's messages as JSON text."""
    text = as_text(prompt)
    with suppress(InputError, TypeError, KeyError):
        if text.lstrip().startswith("[") and (sent := eval_logs.parse(text, "")):
            return as_text(sent[-1]["content"])
    return text
