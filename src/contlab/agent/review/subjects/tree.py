"""The runs that came from one another."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import Self

from contlab.agent.review.records import KIND
from contlab.errors import NotFoundError
from contlab.registry import Run, RunFilter, Store
from contlab.registry.records import ACTIVE, new_id


class RunTree:
    """Runs by parent. A lineage is a run with no parent, and all that came from it."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = {run.run_id: run for run in runs if run.kind != KIND}
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for run in self._runs.values():
            parent_id = run.parent_id if run.parent_id in self._runs else None
            self._children[parent_id].append(run.run_id)
        self._lock, self._read_to = threading.Lock(), ""
        self.changes = 0
        """Grows with each record that `refresh` reads anew."""

    @classmethod
    def around(cls, store: Store, run: Run) -> Self:
        """The run's own lineage. No other run is read."""
        runs = generation = [store.root(run)]
        began = new_id()
        while generation:
            parents = {each.run_id for each in generation}
            generation = store.runs(RunFilter(parents=parents, not_kind=KIND))
            runs += generation
        tree = cls(runs)
        tree._note_read(runs, began)
        return tree

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._runs

    def refresh(self, store: Store) -> None:
        """Read the runs that were active, and add those that have been launched since."""
        with self._lock:
            for run in [run for run in self._runs.values() if run.status in ACTIVE]:
                with suppress(NotFoundError):
                    self._runs[run.run_id] = store.get(run.run_id)
                    self.changes += self._runs[run.run_id] != run
            began, newest = new_id(), store.matching(RunFilter(not_kind=KIND))
            runs = list(takewhile(lambda run: run.run_id > self._read_to, newest))
            self._note_read(runs, began)
            for run in reversed(runs):
                if run.parent_id in self._runs and run.run_id not in self._runs:
                    self._runs[run.run_id] = run
                    self._children[run.parent_id].append(run.run_id)
                    self.changes += 1

    def _note_read(self, runs: Iterable[Run], began: str) -> None:
        """Set the id above which the next `refresh` looks: that of the newest trial read.

        Trials are launched under one lock, so none with a lower id can be recorded later.
        """
        launched = (run.run_id for run in runs if "scripts" in run.provenance)
        self._read_to = min(max(launched, default=self._read_to), began)

    def roots(self) -> list[Run]:
        """Newest first. A run whose parent was deleted is one."""
        return [self._runs[run_id] for run_id in sorted(self._children[None], reverse=True)]

    def root(self, run: Run) -> Run:
        while run.parent_id in self._runs:
            run = self._runs[run.parent_id or ""]
        return run

    def below(self, run: Run) -> list[Run]:
        """The run and its descendants, oldest first."""
        ids = [run.run_id]
        for each in ids:
            ids += self._children.get(each, ())
        return [run if each == run.run_id else self._runs[each] for each in sorted(ids)]

    def lineage(self, run: Run) -> list[Run]:
        return self.below(self.root(run))
