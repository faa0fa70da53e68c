"""The plain-text driver: a folder for each run, fit for git."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from contlab.errors import StoreError
from contlab.registry.records import Run, RunFilter
from contlab.registry.store import Row, Store
from contlab.system import paths

FORMAT = 1
_KEY, _VALUE = b'{"key":', b',"value":'


@dataclass
class _Index:
    """Where each key's latest value lies in a table's file, as far as that has been read."""

    read_to: int = 0
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)


class FileStore(Store):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._indexes: dict[Path, _Index] = {}
        self._fixed: dict[str, tuple[str, str | None]] = {}
        """The kind and parent of each run that has been read, so that a query can pass it over."""
        self._thread_lock = threading.RLock()
        self._process_lock = FileLock(home / "leases" / "writing", thread_local=False)
        marker = home / "format.json"
        with self._reporting():
            if not marker.exists():
                with self._locked():
                    _replace(marker, json.dumps({"version": FORMAT}))
            try:
                self._check_version(json.loads(marker.read_bytes())["version"], FORMAT)
            except (ValueError, LookupError, TypeError) as error:
                raise _damaged(marker) from error

    def close(self) -> None:
        self._indexes.clear()

    def stamps(self) -> dict[str, int]:
        found = {}
        for path in (self.home / "runs").glob("*/run.json"):
            with self._reporting(), suppress(FileNotFoundError):  # deleted since it was listed
                found[path.parent.name] = path.stat()
        return {run_id: hash((s.st_mtime_ns, s.st_ino, s.st_size)) for run_id, s in found.items()}

    def put_rows(self, run_id: str, rows: Sequence[Row]) -> None:
        for table, group in groupby(rows, key=lambda row: row[0]):
            lines = [
                b"".join((_KEY, json.dumps(key).encode(), _VALUE, value, b"}\n"))
                for _, key, value in group
            ]
            self._append(self._table(run_id, table), b"".join(lines))

    def row(self, run_id: str, table: str, key: str) -> bytes | None:
        path = self._table(run_id, table)
        with self._reporting():
            span = self._spans(path).get(key)
            return next(_read_spans(path, [span])) if span else None

    def rows(self, run_id: str, table: str, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        path = self._table(run_id, table)
        with self._thread_lock, self._reporting():
            spans = self._spans(path)
            keys = sorted(key for key in spans if key.startswith(prefix))
        with self._reporting():
            yield from zip(keys, _read_spans(path, [spans[key] for key in keys]), strict=False)

    def count_rows(self, run_id: str, table: str) -> int:
        with self._reporting():
            return len(self._spans(self._table(run_id, table)))

    def _insert(self, run: Run) -> None:
        with self._locked():
            _replace(self._folder(run.run_id) / "run.json", run.model_dump_json(indent=2))

    def _load(self, run_id: str) -> Run | None:
        path = self._folder(run_id) / "run.json"
        with self._reporting():
            try:
                return Run.model_validate_json(paths.patiently(path.read_bytes))
            except FileNotFoundError:
                return None
            except ValidationError as error:
                raise _damaged(path) from error

    def _modify(self, run_id: str, change: Callable[[Run], Run]) -> Run | None:
        with self._locked():
            if run := self._load(run_id):
                run = change(run)
                self._insert(run)
            return run

    def _select(self, query: RunFilter) -> Iterator[Run]:
        with self._reporting():
            names = os.listdir(folder) if (folder := self.home / "runs").is_dir() else []  # noqa: PTH208
        for name in sorted(names, reverse=True):
            fixed = self._fixed.get(name)
            if (query.id_part or "") not in name or (fixed and not query.admits(*fixed)):
                continue
            if (fixed or (folder / name / "run.json").is_file()) and (run := self._load(name)):
                self._fixed[name] = run.kind, run.parent_id
                yield run

    def _remove(self, run_id: str) -> None:
        with self._locked():
            (self._folder(run_id) / "run.json").unlink()
            self._indexes.clear()

    def _append_event(self, run_id: str, body: bytes) -> None:
        self._append(self._folder(run_id) / "events.jsonl", body + b"\n")

    def _events(self, run_id: str) -> list[bytes]:
        with self._reporting():
            return list(_whole_lines(self._folder(run_id) / "events.jsonl"))

    def _append(self, path: Path, lines: bytes) -> None:
        with self._locked():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a+b") as file:
                if end := file.tell():
                    file.seek(end - 1)
                    if file.read(1) != b"\n":  # a writer died, or the disk filled, mid-line
                        file.truncate(sum(map(len, _whole_lines(path))))
                file.write(lines)

    def _spans(self, path: Path) -> dict[str, tuple[int, int]]:
        with self._thread_lock:
            index = self._indexes.setdefault(path, _Index())
            for line in _whole_lines(path, index.read_to):
                try:
                    # Inside a JSON string every quote is escaped, so the first match is ours.
                    key_end = line.index(_VALUE)
                    key, start = json.loads(line[len(_KEY) : key_end]), key_end + len(_VALUE)
                    index.spans[key] = (index.read_to + start, line.rindex(b"}") - start)
                except ValueError as error:
                    raise _damaged(path) from error
                index.read_to += len(line)
            return index.spans

    def _table(self, run_id: str, table: str) -> Path:
        return self._folder(run_id) / "rows" / f"{table}.jsonl"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._thread_lock, self._reporting(), self._process_lock.acquire(poll_interval=0.002):
            yield


def _whole_lines(path: Path, offset: int = 0) -> Iterator[bytes]:
    """Stops at a last line that is unfinished: its write has not returned, or never will."""
    if path.exists():
        with path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                yield line


def _read_spans(path: Path, spans: list[tuple[int, int]]) -> Iterator[bytes]:
    with path.open("rb") as file:
        for start, length in spans:
            file.seek(start)
            yield file.read(length)


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(f"{text}\n".encode())
        file.flush()
        os.fsync(file.fileno())
    paths.replace(draft, path)


def _damaged(path: Path) -> StoreError:
    return StoreError(f"{path} is damaged. Restore it from a copy, or delete its run's folder.")
