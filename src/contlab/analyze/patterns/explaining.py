"""Patterns that a model names. It sorts the failures one by one, and the lab does the counting."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import numpy as np

from contlab import progress, settings
from contlab.analyze.cases import Case, Cases
from contlab.analyze.outcomes import ERROR, Outcomes, Rows
from contlab.analyze.patterns.records import Explained, Group
from contlab.analyze.wording import count, excerpt
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.judge.asking import Exhibit, question, ruling
from contlab.execution.blocking import run_blocking
from contlab.execution.writer import Journal, Writer
from contlab.models.cache import ReplyCache
from contlab.models.calls import Message, Model, Reply
from contlab.models.client import ModelClient, then_close
from contlab.models.limits import Limits
from contlab.registry import Table
from contlab.verifiers import VerifierError

T = TypeVar("T")

MOST_READ = 200  # each is a call; a share of so many is good to 7 points
_MOST_SHOWN, _SHOWN_LENGTH = 24, 200  # when it names the patterns; fits a context of 8,000 tokens
_READ_LENGTH = 1500  # characters of each text, when it sorts one failure
_MOST_PATTERNS, _LONGEST_NAME = 8, 120

_NAME = (
    "These replies of a model failed an evaluation. Name the causes that several of them share, "
    f"at most {_MOST_PATTERNS}, each as a short and specific phrase that says what went wrong."
)
_SORT = (
    "This reply of a model failed an evaluation. Give the number of the listed cause that fits it "
    "best, or 0 if none fits."
)


def explain(
    outcomes: Outcomes, rows: Rows, model: Model, limits: Limits
) -> tuple[list[Group], Explained]:
    """Errors are left out, since they hold no reply. The run keeps the model's answers."""
    rows = rows[outcomes.results["status"][rows] != ERROR]
    rows = np.random.default_rng(0).permutation(rows)[:MOST_READ]
    cases = list(Cases(outcomes.evaluation).at(outcomes.keys(rows)))
    with closing(ReplyCache(outcomes.evaluation.store.home)) as cache:
        client = ModelClient(limits, cache)
        client.budget.check_priced(model)
        sorter = _Sorter(outcomes, client, model)
        names, places = run_blocking(then_close(sorter.sort(cases), [model]))
    placed = np.array([-1 if place is None else place for place in places])
    groups = [
        Group("model", name, np.sort(rows[placed == number]))
        for number, name in enumerate(names, 1)
        if number in places
    ]
    explained = Explained(
        model=model.name,
        read=len(cases),
        unplaced=places.count(0),
        unusable=places.count(None),
        problem=next((problem for problem, _ in sorter.problems.most_common(1)), None),
        calls=client.budget.calls,
    )
    if explained.unusable:
        progress.note(
            f"Warning: {model.name} sorted {len(cases) - explained.unusable:,} of "
            f"{count(len(cases), 'failure')}, and its counts leave out the rest. "
            f"{explained.problem}"
        )
    return groups, explained


class _Sorter:
    def __init__(self, outcomes: Outcomes, client: ModelClient, model: Model) -> None:
        store, run_id = outcomes.evaluation.store, outcomes.evaluation.run.run_id
        self._journal = Journal(Table(store, run_id, "explanations", Reply), Writer(store, run_id))
        self._client, self._model = client, model
        self.problems: Counter[str] = Counter()

    async def sort(self, cases: list[Case]) -> tuple[list[str], list[int | None]]:
        """The patterns' names, and for each case the number of one, 0, or None for no answer."""
        shown = [
            Exhibit(f"FAILURE {number}", _told(case, _SHOWN_LENGTH))
            for number, case in enumerate(cases[:_MOST_SHOWN], 1)
        ]
        with progress.task("Finding patterns", len(cases)) as task:
            form = '{"causes": ["a phrase", "another"]}'
            names = await self._ask(question(_NAME, form, shown), _names) if cases else None
            if names is None:
                return [], [None] * len(cases)
            listed = "\n".join(f"{number}. {name}" for number, name in enumerate(names, 1))

            async def place(case: Case) -> int | None:
                exhibits = [
                    Exhibit("CAUSES", listed),
                    Exhibit("FAILURE", _told(case, _READ_LENGTH)),
                ]
                asked = question(_SORT, '{"cause": NUMBER}', exhibits)
                found = await self._ask(asked, partial(_number, names))
                task.done += 1
                return found

            return names, await asyncio.gather(*map(place, cases))

    async def _ask(self, asked: list[Message], read: Callable[[dict[str, Any]], T]) -> T | None:
        key = digest([self._model.name, self._model.identity, asked])
        try:
            return await ruling(self._client, self._model, self._journal, key, asked, read)
        except VerifierError as error:
            self.problems[settings.redact(str(error)).replace("The judge", "The model", 1)] += 1
            return None


def _told(case: Case, length: int) -> str:
    parts = {"Asked": case.asked, "Expected": case.expected, "Got": case.got or "(nothing)"}
    parts |= {"Why it failed": case.reason}
    parts |= {"Evidence": "\n".join(f"{name}: {text}" for name, text in case.evidence())}
    return "\n".join(f"{name}: {excerpt(text, length)}" for name, text in parts.items() if text)


def _names(said: dict[str, Any]) -> list[str]:
    given = said.get("causes")
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given):
        raise ValueError("it gives no list of causes")
    names = (
        " ".join(each.split())[:_LONGEST_NAME].encode(errors="replace").decode() for each in given
    )
    distinct = {name.casefold(): name for name in names if name not in ("", "a phrase", "another")}
    if not distinct:
        raise ValueError("it names no cause")
    return list(distinct.values())[:_MOST_PATTERNS]


def _number(names: list[str], said: dict[str, Any]) -> int:
    choices = {name.casefold(): number for number, name in enumerate(["none", *names])}
    choices |= {str(number): number for number in range(len(names) + 1)}
    if "cause" not in said or (cause := str(said["cause"]).strip().casefold()) not in choices:
        raise ValueError("its cause is none of those listed")
    return choices[cause]
