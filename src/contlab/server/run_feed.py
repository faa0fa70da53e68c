"""The list of runs as a series of changes, so that watching a large lab costs little."""

import threading
import time
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from contlab.errors import NotFoundError, StoreError
from contlab.evaluation.stored import KINDS as EVALUATIONS
from contlab.lab.run_tables import RunTables
from contlab.registry import Run, Store
from contlab.registry.labels import labels_of
from contlab.registry.records import ACTIVE, ListedRun, listed
from contlab.training.stored import KINDS, PRUNED, was_pruned
from contlab.training.sweeps import stored as sweeps

_MANY_RUNS = 1000  # a list of fewer is sent and drawn in a moment


class OwnMetric(BaseModel):
    """What a training run is judged by."""

    metric: str
    best_value: float | None = None
    last_value: float | None = None


class FeedRun(ListedRun):
    updated: datetime
    state: str
    """Its status, unless it was pruned, or is an imported log that says how its job fared."""
    domain: str | None
    launched: bool
    """A training whose command the lab started, so that it has a job."""
    primary: OwnMetric | None
    note: str
    members: list[str]
    """The runs that a sweep lists. Some may have been deleted."""


class RunChanges(BaseModel):
    revision: int
    """Pass it as `since` to get only what changes after this. 0 where `runs` is only `first`."""
    complete: bool
    """`runs` is the whole list, and replaces what the caller has."""
    runs: list[FeedRun]
    removed: list[str]


def _state(run: Run) -> str:
    if was_pruned(run):
        return PRUNED
    said = (run.summary.get("outcome") or {}).get("state")
    return said if run.status == "done" and said in ("failed", "stopped", "running") else run.status


class RunFeed:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self.tables = RunTables(store)
        # From the clock, so that a revision of an earlier process is older than all of ours.
        self._first = self._revision = time.time_ns() // 1000
        self._stamps: dict[str, int] = {}
        self._runs: dict[str, tuple[int, FeedRun]] = {}
        self._removed: dict[str, int] = {}

    def changes(self, since: int = 0) -> RunChanges:
        with self._lock:
            self._refresh()
            complete = not self._first <= since <= self._revision
            since = 0 if complete else since
            return RunChanges.model_construct(
                revision=self._revision,
                complete=complete,
                runs=[run for at, run in self._runs.values() if at > since],
                removed=[run_id for run_id, at in self._removed.items() if at > since > 0],
            )

    def only(self, run_id: str) -> RunChanges | None:
        """In a large lab, a finished run whose view needs no other, so that it need not wait."""
        stamps = self._store.stamps()
        if run_id not in stamps or len(stamps) <= _MANY_RUNS:
            return None
        run = self._store.get(run_id)
        if run.kind not in (*KINDS, *EVALUATIONS) or run.status in ACTIVE:
            return None
        return RunChanges(revision=0, complete=False, runs=[self._entry(run)], removed=[])

    def _refresh(self) -> None:
        stamps = self._store.stamps()
        for run_id in self._runs.keys() - stamps.keys():
            del self._runs[run_id]
            self._revision = self._removed[run_id] = self._revision + 1
        for run_id, stamp in stamps.items():
            known = self._runs.get(run_id)
            # A process that dies writes nothing, so an active run is always looked at again.
            if not known or stamp != self._stamps.get(run_id) or known[1].status in ACTIVE:
                with suppress(NotFoundError):
                    self._note(self._store.get(run_id))
        self._stamps = stamps

    def _entry(self, stored: Run) -> FeedRun:
        return FeedRun(
            **vars(listed(stored)),
            updated=stored.updated,
            state=_state(stored),
            domain=stored.summary.get("domain"),
            launched="scripts" in stored.provenance,
            primary=stored.summary.get("primary") if stored.kind in KINDS else None,
            note=labels_of(self._store, stored.run_id).note,
            members=self._members(stored),
        )

    def _note(self, stored: Run) -> None:
        run = self._entry(stored)
        known = self._runs.get(run.run_id)
        if not known or known[1] != run:
            self._revision += 1
            self._runs[run.run_id] = self._revision, run
            self._removed.pop(run.run_id, None)

    def _members(self, run: Run) -> list[str]:
        with suppress(StoreError):  # one sweep from a newer version must not hide every run
            return sweeps.member_ids(self._store, run.run_id) if run.kind in sweeps.KINDS else []
        return []
