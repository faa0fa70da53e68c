"""The storage contract. What both drivers share is written here, once."""

import os
import shutil
import sqlite3
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self, Unpack

from filelock import FileLock
from pydantic_core import from_json, to_json

from contlab import progress
from contlab.errors import ConflictError, InputError, NotFoundError, StoreError
from contlab.registry.leases import Leases
from contlab.registry.provenance import installation
from contlab.registry.provenance import provenance as automatic_provenance
from contlab.registry.records import (
    ACTIVE,
    Event,
    Run,
    RunFields,
    RunFilter,
    digest,
    new_id,
)

Row = tuple[str, str, bytes]
"""A table's name, a key and a JSON value."""

_IGNORED_BY_GIT = "*.db\n*.db-*\n*.tmp\n*.lock\nindex.npz\nleases/\n"


class Store(ABC):
    """Safe for several threads and processes. A write that has returned survives kill -9."""

    suits_git = True
    """Whether a run's folder holds all of it, so that git can keep the lab."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._leases = Leases(home / "leases")
        with self._reporting():
            home.mkdir(parents=True, exist_ok=True)
        ignore = home / ".gitignore"
        with suppress(OSError):  # a read-only or full lab can still be read
            (home / "leases").mkdir(exist_ok=True)
            # Without their database, runs' files are of no use in git, and hold weights and data.
            ours = (_IGNORED_BY_GIT, f"{_IGNORED_BY_GIT}runs/\n")
            wanted = ours[0] if self.suits_git or (home / "format.json").exists() else ours[1]
            found = ignore.read_text("utf-8", "replace") if ignore.exists() else ""
            if found != wanted and found in ("", *ours):
                ignore.write_text(wanted)

    @cached_property
    def real_home(self) -> Path:
        """In full, and without links."""
        return self.home.resolve()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create(self, kind: str, *, run_id: str | None = None, **fields: Unpack[RunFields]) -> Run:
        """Record a run that is complete already. For one that takes time, use `start`."""
        now, params = datetime.now(UTC), _as_stored(fields.get("params") or {})
        given = fields.get("provenance") or {}
        # A caller that has asked git already passes the answer on.
        automatic = installation() if "commit" in given else automatic_provenance()
        run = Run(
            run_id=run_id or new_id(),
            kind=kind,
            status=fields.get("status", "done"),
            parent_id=fields.get("parent_id"),
            name=fields.get("name", ""),
            created=now,
            updated=now,
            tags=sorted(set(fields.get("tags", ()))),
            models=list(fields.get("models", ())),
            params=params,
            params_hash=digest(params),
            summary=_as_stored(fields.get("summary") or {}),
            provenance=_as_stored({**automatic, **given}),
            error=fields.get("error"),
        )
        self._insert(run)
        return run

    @contextmanager
    def start(self, kind: str, **fields: Unpack[RunFields]) -> Iterator[Run]:
        """Create an active run and hold its lease.

        Set the final status inside the block: a run left `running` shows as `interrupted`.
        """
        run_id = new_id()
        with self.lease(run_id):
            fields.setdefault("status", "running")
            run = self.create(kind, run_id=run_id, **fields)
            progress.running(run_id)
            yield run

    @contextmanager
    def lease(self, name: str) -> Iterator[None]:
        """Show that this process is at work on `name`, a run id or another safe file name."""
        with self._reporting():
            lock = self._leases.take(name)
        if lock is None:
            raise ConflictError(f"{name} is still running. Wait for it, or stop it first.")
        try:
            yield
        finally:
            self._leases.release(lock)

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Wait until no other thread or process is inside a block of this name."""
        lock = FileLock(self.home / f"{name}.lock")
        with self._reporting():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def depending_on(self, run_id: str) -> Iterator[None]:
        """Keep a run and its descendants from being deleted. Any number of processes may."""
        with self.lease(f"needs-{run_id}-{new_id()}"):
            yield

    def detach(self, run_id: str) -> None:
        """Its work goes on with no lease, as a job. Its status stands until `attach`."""
        with self._reporting():
            self._job_mark(run_id).touch()

    def attach(self, run_id: str) -> None:
        with self._reporting():
            self._job_mark(run_id).unlink(missing_ok=True)

    def detached(self) -> list[str]:
        """The runs whose job's end has not been recorded, oldest first. Reads no record."""
        return sorted(path.stem for path in (self.home / "leases").glob("*.job"))

    def is_alive(self, name: str) -> bool:
        with self._reporting():
            # In this order, since a run is detached before its launcher lets go of the lease.
            return self._leases.is_held(name) or self._job_mark(name).exists()

    def accepts_writes(self) -> bool:
        """A quick look, for a write that is not worth waiting for."""
        return os.access(self.home, os.W_OK)

    def get(self, run_id: str) -> Run:
        run = self._load(run_id)
        if run is None:
            raise self._unknown(run_id)
        return self._with_true_status(run)

    def find(self, ref: str, kinds: Collection[str] | None = None) -> Run:
        """The run that a user means by an id, a unique part of one, or `latest`."""
        latest = ref.lower() == "latest"
        query = RunFilter(kinds=kinds, id_part=None if latest else ref.lower())
        found = self.runs(query, limit=1 if latest else 4) if ref else []
        if len(found) == 1:
            return found[0]
        if found:
            ids = ", ".join(run.run_id for run in found)
            raise InputError(f"{ref!r} is part of several run ids, such as {ids}. Give more of it.")
        named = ", ".join(kinds or ()).rsplit(", ", 1)
        wanted = f"{' or '.join(named)} run".strip()
        if latest:
            raise NotFoundError(f"There is no {wanted} in {self.home} yet.")
        if ref and (others := self.runs(replace(query, kinds=None), limit=1)):
            raise InputError(f"{others[0].run_id} is a {others[0].kind} run, not a {wanted}.")
        raise self._unknown(ref)

    def runs(self, query: RunFilter | None = None, limit: int | None = None) -> list[Run]:
        """Newest first."""
        return list(islice(self.matching(query or RunFilter()), limit and min(limit, sys.maxsize)))

    def matching(self, query: RunFilter) -> Iterator[Run]:
        """As `runs`, but read only as far as the caller goes."""
        return filter(query.matches, map(self._with_true_status, self._select(query)))

    def root(self, run: Run) -> Run:
        """Its oldest ancestor that has not been deleted."""
        while run.parent_id and (parent := self._load(run.parent_id)):
            run = self._with_true_status(parent)
        return run

    def rows_at(self, run_id: str, table: str, keys: Collection[str]) -> list[tuple[str, bytes]]:
        """Those that the table has of these keys, in no order."""
        return [(key, row) for key in keys if (row := self.row(run_id, table, key)) is not None]

    def rows_by_kind(self, kind: str, table: str, holding: bytes) -> Iterator[bytes]:
        """From that table of every run of a kind, the values that hold these bytes, in no order."""
        for run in self._select(RunFilter(kinds=[kind])):
            if run.kind == kind:
                yield from (value for _, value in self.rows(run.run_id, table) if holding in value)

    def update(self, run_id: str, **fields: Unpack[RunFields]) -> Run:
        """Set fields such as `status`, `summary` or `error`. New `params` get a new hash."""
        assert "parent_id" not in fields, "a run keeps the parent that it was made with"
        changes = _as_stored(fields)
        if "params" in changes:
            changes["params_hash"] = digest(changes["params"])
        return self._change(run_id, lambda _: changes)

    def tag(self, run_id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Run:
        return self._change(run_id, lambda run: {"tags": sorted({*run.tags, *add} - {*remove})})

    def delete(self, run_id: str, *, job_ended: bool = False) -> None:
        """Remove a run and free its space, even on a full disk. Its children stay and name it.

        `job_ended` says so of a detached run, whose end there may be no room to record.
        """
        self.check_deletable(run_id, job_ended=job_ended)
        with self.lease(run_id), self._reporting():
            self.attach(run_id)
            # Files first: on a full disk they make the room that removing the record takes.
            shutil.rmtree(self._folder(run_id) / "artifacts", ignore_errors=True)
            self._remove(run_id)
            shutil.rmtree(self._folder(run_id), ignore_errors=True)

    def check_deletable(self, run_id: str, *, job_ended: bool = False) -> None:
        run: Run | None = self.get(run_id)
        if self.is_alive(run_id) and not job_ended:
            raise ConflictError(f"{run_id} is still running. Wait for it, or stop it first.")
        while run:
            if self._leases.held(f"needs-{run.run_id}-"):
                raise ConflictError(
                    f"A `continue` or a follow-up that is running depends on {run_id}. "
                    "Wait for it, or stop it first."
                )
            run = self._load(run.parent_id) if run.parent_id else None

    def append_event(self, run_id: str, type: str, data: Mapping[str, Any] | None = None) -> None:
        event = {"time": datetime.now(UTC), "type": type, "data": data or {}}
        self._append_event(run_id, to_json(event, inf_nan_mode="null"))

    def events(self, run_id: str) -> list[Event]:
        """In order. `seq` counts from 1."""
        bodies = self._events(run_id)
        return [Event(seq=seq, **from_json(body)) for seq, body in enumerate(bodies, 1)]

    def artifact(self, run_id: str, name: str) -> Path:
        """Where a run keeps the file or folder `name`, for the caller to read or write."""
        root = self._folder(run_id).resolve() / "artifacts"
        path = (root / name).resolve()
        if root not in path.parents:
            raise InputError(f"{name!r} is not a name inside the run's artifacts.")
        if os.access(self.home, os.W_OK):
            with self._reporting():
                path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def artifacts(self, run_id: str) -> list[str]:
        root = self._folder(run_id) / "artifacts"
        return sorted(p.relative_to(root).as_posix() for p in root.rglob("*") if p.is_file())

    @abstractmethod
    def stamps(self) -> dict[str, int]:
        """For each run, a number that changes when its record does. Reads no record."""

    @abstractmethod
    def put_rows(self, run_id: str, rows: Sequence[Row]) -> None:
        """Write rows, in order. A later value for a key replaces the earlier one."""

    @abstractmethod
    def row(self, run_id: str, table: str, key: str) -> bytes | None: ...

    @abstractmethod
    def rows(self, run_id: str, table: str, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        """A stream in the order of the keys. The caller may write while it reads."""

    @abstractmethod
    def count_rows(self, run_id: str, table: str) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _insert(self, run: Run) -> None: ...

    @abstractmethod
    def _load(self, run_id: str) -> Run | None: ...

    @abstractmethod
    def _modify(self, run_id: str, change: Callable[[Run], Run]) -> Run | None:
        """Read, change and write as one step."""

    @abstractmethod
    def _select(self, query: RunFilter) -> Iterator[Run]:
        """Newest first, at least every run that could match."""

    @abstractmethod
    def _remove(self, run_id: str) -> None: ...

    @abstractmethod
    def _append_event(self, run_id: str, body: bytes) -> None: ...

    @abstractmethod
    def _events(self, run_id: str) -> list[bytes]: ...

    def _change(self, run_id: str, changes: Callable[[Run], dict[str, Any]]) -> Run:
        def apply(run: Run) -> Run:
            return Run(**{**dict(run), **changes(run), "updated": datetime.now(UTC)})

        changed = self._modify(run_id, apply)
        if changed is None:
            raise self._unknown(run_id)
        return self._with_true_status(changed)

    def _with_true_status(self, run: Run) -> Run:
        if run.status not in ACTIVE or self.is_alive(run.run_id):
            return run
        # It may have finished between the read and the look at its lease.
        run = self._load(run.run_id) or run
        return run.model_copy(update={"status": "interrupted"}) if run.status in ACTIVE else run

    def _job_mark(self, run_id: str) -> Path:
        return self.home / "leases" / f"{run_id}.job"

    def _folder(self, run_id: str) -> Path:
        if not run_id.replace("-", "").isalnum():
            raise self._unknown(run_id)
        return self.home / "runs" / run_id

    def _unknown(self, ref: str) -> NotFoundError:
        return NotFoundError(f"There is no run {ref!r} in {self.home}. `contlab runs` lists them.")

    def _check_version(self, found: int, known: int) -> None:
        if found > known:
            raise StoreError(
                f"{self.home} was written by a newer contlab (format {found}; this one reads "
                f"{known}), so it was left untouched. Upgrade contlab to open it."
            )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"The store in {self.home} cannot be used: {error}. "
                "Check the disk's free space and the folder's permissions."
            ) from error


def _as_stored(value: Mapping[str, Any]) -> dict[str, Any]:
    """The value as it will read back: plain strict JSON."""
    return dict(from_json(to_json(dict(value), inf_nan_mode="null")))
