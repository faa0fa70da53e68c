"""Tables for a page that asks again and again: a run is read once, until it changes."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from contlab.agent.review.records import SEED_CHECK
from contlab.errors import NotFoundError
from contlab.knowledge.corpus import Corpus, load_corpus
from contlab.registry import Run, Store
from contlab.training.stored import KINDS
from contlab.training.sweeps.parameters import parameters
from contlab.training.sweeps.results import Keep, Measured, Results, measure, results
from contlab.training.sweeps.table import RunTable, grouped, table_of

_MOST_KEPT = 30_000  # a lab of 10,000 runs, by three metrics


class ShownTable(RunTable):
    bare: list[str]
    """The runs that recorded no parameters, and so do not have those in `constant`."""


class BestRun(BaseModel):
    """As a table's `best_id`."""

    run_id: str
    metric: str
    keep: Keep
    seeds: int
    """Of its configuration, whose mean is what leads."""


class RunTables:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._known: dict[tuple[str, str | None, str], Measured] = {}

    def tables(
        self,
        run_ids: Sequence[str],
        metric: str | None = None,
        keep: Keep | None = None,
        *,
        together: bool = False,
        only: Collection[str] | None = None,
    ) -> list[ShownTable]:
        """One for each metric that the runs are judged by, unless they are ranked `together`.

        With `only`, the groups, leader and importance are of those runs, and no rows are given.
        """
        corpus, runs, tables = load_corpus(), self._runs(run_ids), []
        chosen = set(run_ids if only is None else only)
        for alike in [runs] if together or metric else _by_metric(runs):
            if chosen.isdisjoint(run.run_id for run in alike):
                continue
            found = _among(results(self._store, corpus, alike, metric, keep, self._measure), chosen)
            table = table_of(found, parameters(found.rows, found.trainings, corpus))
            table.rows = table.rows if only is None else []
            bare = [row.run_id for row in found.rows if table.rows and not row.params]
            tables.append(ShownTable(**dict(table), bare=bare))
        return tables

    def best(self, run_ids: Sequence[str]) -> BestRun | None:
        """None unless a finished run is ahead of another."""
        corpus = load_corpus()
        found = results(self._store, corpus, self._runs(run_ids), measure=self._measure)
        rows = [row for row in found.rows if row.state == "finished"]
        if not found.metric or len({row.value for row in rows}) < 2:
            return None
        rows.sort(key=lambda row: -found.sign * (row.value or 0))
        first = grouped(rows, parameters(found.rows, found.trainings, corpus), found.sign)[0]
        # A repeat on a fresh seed only checks the run that was chosen.
        chosen = min(first.run_ids, key=lambda each: SEED_CHECK in self._store.get(each).tags)
        return BestRun(run_id=chosen, metric=found.metric, keep=found.keep, seeds=first.n)

    def _runs(self, run_ids: Iterable[str]) -> list[Run]:
        runs = []
        for run_id in sorted(set(run_ids)):
            with suppress(NotFoundError):  # deleted since the page last looked
                runs.append(self._store.get(run_id))
        return [run for run in runs if run.kind in KINDS]

    def _measure(self, store: Store, corpus: Corpus, run: Run, metric: str | None) -> Measured:
        # A run at a time, so that a small table need not wait for a large one.
        with self._lock:
            known = self._known.pop(key := (run.run_id, metric, corpus.version), None)
            if not known or known.training.run != run:
                known = measure(store, corpus, run, metric)
            self._known[key] = known
            if len(self._known) > _MOST_KEPT:
                del self._known[next(iter(self._known))]
            return known


def _by_metric(runs: list[Run]) -> list[list[Run]]:
    """Runs that have no metric yet stay with the others, where there is no doubt which."""
    alike: dict[tuple[str, str] | None, list[Run]] = defaultdict(list)
    for run in runs:
        primary = run.summary.get("primary")
        alike[(primary["metric"], primary["direction"]) if primary else None].append(run)
    return list(alike.values()) if len(alike.keys() - {None}) > 1 else [runs]


def _among(found: Results, run_ids: Collection[str]) -> Results:
    rows = [row for row in found.rows if row.run_id in run_ids]
    trainings = {row.run_id: found.trainings[row.run_id] for row in rows}
    return replace(found, rows=rows, trainings=trainings)
