"""The default driver: one SQLite database in WAL mode."""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_json

from contlab import progress
from contlab.errors import LockedError, StoreError
from contlab.registry.records import ACTIVE, Run, RunFilter
from contlab.registry.store import Row, Store

# Append only. The database's `user_version` is the number of migrations that it has had.
MIGRATIONS = [
    """
    CREATE TABLE runs (
        run_id TEXT PRIMARY KEY, kind TEXT NOT NULL, status TEXT NOT NULL, parent_id TEXT,
        body TEXT NOT NULL);
    CREATE INDEX runs_by_kind ON runs (kind, run_id);
    CREATE INDEX runs_by_parent ON runs (parent_id, run_id);
    CREATE TABLE events (
        run_id TEXT NOT NULL, seq INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (run_id, seq));
    CREATE TABLE rows (
        run_id TEXT NOT NULL, name TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (run_id, name, key));
    CREATE TABLE claims (key TEXT PRIMARY KEY, run_id TEXT NOT NULL);
    """,
]
_PAGE = 256  # rows a query: few enough to hold, and enough to make the query's own cost small
_FIRST_PAGE = 16  # runs, since many callers want only the newest
_SECONDS_TO_WAIT = 30  # for another writer; longer than deleting the largest run takes
_MEMORY_DISK = "/dev/shm"
_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


class SqliteStore(Store):
    suits_git = False

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._path, self._lock = home / "registry.db", threading.RLock()
        self._opening = FileLock(home / "leases" / "opening", thread_local=False)
        self._writable = False
        with self._reporting():
            try:
                self._db = self._open_to_write()
            except (OSError, sqlite3.OperationalError):
                if not self._path.is_file():
                    self._check_unused(exists=False)
                    raise
                self._db = self._open_to_read()

    def _open_to_write(self) -> sqlite3.Connection:
        # The switch to WAL fails at once, without waiting, if two processes make it together.
        with self._opening, ExitStack() as on_failure:
            existed = self._path.exists()
            # Before connecting, which would make a missing file and discard an empty one's log.
            if not (existed and self._path.stat().st_size):
                self._check_unused(existed)
            db = on_failure.enter_context(closing(self._connect()))
            version = self._version(db, existed)
            if version == 0:
                db.execute("PRAGMA auto_vacuum = FULL")
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
            on_failure.pop_all()
        self._writable = True
        return db

    def _open_to_read(self) -> sqlite3.Connection:
        """On a read-only or full disk, where SQLite cannot make the files that WAL mode shares."""
        with suppress(sqlite3.OperationalError), ExitStack() as on_failure:
            db = on_failure.enter_context(closing(self._connect("mode=ro")))
            self._version(db)  # succeeds where another process keeps those files
            on_failure.pop_all()
            return db
        logged = self._beside("wal").exists()
        db = self._connect(f"mode=ro&vfs={_WITHOUT_LOCKS}" if logged else "immutable=1")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
        self._version(db)
        return db

    def _connect(self, options: str = "") -> sqlite3.Connection:
        uri = f"{self._path.absolute().as_uri()}?{options}"
        return sqlite3.connect(
            uri, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False, uri=True
        )

    def _version(self, db: sqlite3.Connection, existed: bool = True) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        self._check_version(version, len(MIGRATIONS))
        if version == 0:
            self._check_unused(existed)
        return version

    def _check_unused(self, exists: bool) -> None:
        """A database with nothing in it is new only if nothing beside it shows earlier runs."""
        shared = (self.home / "format.json").exists()
        if shared and not exists:
            return  # a lab of the files driver
        folders = (self.home / "runs").glob("*/")
        has_artifacts = any(not (folder / "run.json").exists() for folder in folders)
        has_replies = exists and not shared and any(self.home.glob("cache-*.db"))
        if has_artifacts or has_replies:
            state = "empty" if exists else "missing"
            raise self._damaged(f"it is {state}, but the lab holds the files of earlier runs")

    def _damaged(self, how: str) -> StoreError:
        return StoreError(
            f"{self._path} is damaged: {how}. Restore it from a copy, or move {self.home} aside "
            "to start a new lab."
        )

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self._path}-{suffix}")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def accepts_writes(self) -> bool:
        with suppress(sqlite3.Error), closing(self._connect("mode=rw")) as db:
            # Ordinary commits take milliseconds.
            db.executescript("PRAGMA busy_timeout = 2000; BEGIN IMMEDIATE; ROLLBACK")
            return super().accepts_writes()
        return False

    def stamps(self) -> dict[str, int]:
        # REPLACE gives the row a rowid above all others, its own old one included.
        return dict(self._query("SELECT run_id, rowid FROM runs"))

    def put_rows(self, run_id: str, rows: Sequence[Row]) -> None:
        with self._transaction() as db:
            db.executemany(
                "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)", [(run_id, *row) for row in rows]
            )

    def row(self, run_id: str, table: str, key: str) -> bytes | None:
        found = self._query(
            "SELECT value FROM rows WHERE run_id = ? AND name = ? AND key = ?", run_id, table, key
        )
        return found[0][0] if found else None

    def rows(self, run_id: str, table: str, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        # Pages, because an open cursor would pin the WAL for as long as the caller reads.
        comparison, last = ">=", prefix
        while page := self._query(
            f"SELECT key, value FROM rows WHERE run_id = ? AND name = ? AND key {comparison} ?"
            f" AND key < ? ORDER BY key LIMIT {_PAGE}",
            *(run_id, table, last, prefix + "\U0010ffff"),
        ):
            yield from page
            comparison, last = ">", page[-1][0]

    def rows_at(self, run_id: str, table: str, keys: Collection[str]) -> list[tuple[str, bytes]]:
        return self._query(
            "SELECT key, value FROM rows WHERE run_id = ? AND name = ?"
            " AND key IN (SELECT value FROM json_each(?))",
            *(run_id, table, to_json(list(keys)).decode()),
        )

    def rows_by_kind(self, kind: str, table: str, holding: bytes) -> Iterator[bytes]:
        sql = "SELECT value FROM runs CROSS JOIN rows USING (run_id) WHERE kind = ? AND name = ?"
        return (
            value for (value,) in self._query(f"{sql} AND instr(value, ?)", kind, table, holding)
        )

    def count_rows(self, run_id: str, table: str) -> int:
        sql = "SELECT count(*) FROM rows WHERE run_id = ? AND name = ?"
        return int(self._query(sql, run_id, table)[0][0])

    def _insert(self, run: Run) -> None:
        with self._transaction() as db:
            db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?)", _columns(run))

    def _load(self, run_id: str) -> Run | None:
        found = self._query("SELECT body FROM runs WHERE run_id = ?", run_id)
        return Run.model_validate_json(found[0][0]) if found else None

    def _modify(self, run_id: str, change: Callable[[Run], Run]) -> Run | None:
        with self._transaction() as db:
            if run := self._load(run_id):
                run = change(run)
                db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", _columns(run))
            return run

    def _select(self, query: RunFilter) -> Iterator[Run]:
        conditions, values = _where(query)
        # SQLite would as soon walk all runs of a kind as one run's children.
        index = "INDEXED BY runs_by_parent" * bool(query.parent_id or query.parents is not None)
        sql = f"SELECT run_id, body FROM runs {index} WHERE {conditions} ORDER BY run_id DESC"
        before, size = "\U0010ffff", _FIRST_PAGE
        while True:
            page = self._query(f"{sql} LIMIT {size}", before, *values)
            yield from (Run.model_validate_json(body) for _, body in page)
            if len(page) < size:
                return
            before, size = page[-1][0], _PAGE

    def _remove(self, run_id: str) -> None:
        with self._lock:
            try:
                self._become_writable()
                _delete(self._db, run_id)
            except sqlite3.OperationalError as error:
                if _code(error) not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                    raise
                self._remove_on_another_disk(run_id)

    def _remove_on_another_disk(self, run_id: str) -> None:
        """SQLite needs room to delete rows. So a copy loses them elsewhere, and is copied back."""
        with self._opening:
            self._db.close()
            try:
                copy = self._copy_without(run_id)
                progress.note(f"The disk is full. If this is cut short, {copy} is the database.")
                for path in (self._beside("wal"), self._beside("shm")):
                    path.unlink(missing_ok=True)
                # In place, so that no other program takes the room in between.
                with copy.open("rb") as source, self._path.open("r+b") as target:
                    shutil.copyfileobj(source, target)
                    target.truncate()
                    os.fsync(target.fileno())
                shutil.rmtree(copy.parent)
            finally:
                self._db, self._writable = self._open_to_read(), False

    def _copy_without(self, run_id: str) -> Path:
        with closing(self._connect()) as db:
            try:
                db.executescript(
                    "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE;"
                    "BEGIN EXCLUSIVE; COMMIT"
                )
            except sqlite3.OperationalError as error:
                raise StoreError(
                    f"The disk of {self.home} is full, and another contlab has the lab open. "
                    "Stop it, or free some space, and delete the run again."
                ) from error
            for disk in (None, _MEMORY_DISK):
                with suppress(OSError, sqlite3.OperationalError), ExitStack() as on_failure:
                    folder = Path(tempfile.mkdtemp(prefix="contlab-", dir=disk))
                    on_failure.callback(shutil.rmtree, folder)
                    with closing(sqlite3.connect(folder / self._path.name)) as copy:
                        db.backup(copy)
                        copy.execute("PRAGMA temp_store = MEMORY")
                        _delete(copy, run_id)
                    on_failure.pop_all()
                    return folder / self._path.name
        raise StoreError(
            f"The disk of {self.home} is full, and no other has room for a copy of the database. "
            "Set TMPDIR to a folder on one that has, or free some space, and delete the run again."
        )

    def _append_event(self, run_id: str, body: bytes) -> None:
        with self._transaction() as db:
            db.execute(
                "INSERT INTO events SELECT ?, coalesce(max(seq), 0) + 1, ? FROM events"
                " WHERE run_id = ?",
                (run_id, body, run_id),
            )

    def _events(self, run_id: str) -> list[bytes]:
        sql = "SELECT body FROM events WHERE run_id = ? ORDER BY seq"
        return [body for (body,) in self._query(sql, run_id)]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._reporting():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._reporting():
            self._become_writable()
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db

    def _become_writable(self) -> None:
        """Raises the reason why the lab could only be read, if it still holds."""
        if not self._writable:
            self._db.close()
            try:
                self._db = self._open_to_write()
            finally:
                if not self._writable:
                    self._db = self._open_to_read()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with super()._reporting():
            try:
                yield
            except sqlite3.DatabaseError as error:
                if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise self._damaged(str(error)) from error
                if _code(error) == sqlite3.SQLITE_BUSY:
                    said = f"The store in {self.home} is locked by another program. Try again."
                    raise LockedError(said) from error
                raise


def _code(error: sqlite3.Error) -> int:
    """The primary result code, without the detail in the higher bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _delete(db: sqlite3.Connection, run_id: str) -> None:
    """Delete a run's rows, and shrink the file."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for table in ("runs", "events", "rows"):
            db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
    if not db.execute("PRAGMA auto_vacuum").fetchone()[0]:
        # Version 0.1.0 made databases that never shrink. Rewriting one once changes that.
        db.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _columns(run: Run) -> tuple[str | None, ...]:
    return run.run_id, run.kind, run.status, run.parent_id, run.model_dump_json()


def _where(query: RunFilter) -> tuple[str, list[str]]:
    conditions, values = ["run_id < ?"], list[str]()
    # A dead process leaves its run stored as active.
    statuses = (query.status, *ACTIVE) if query.status else None
    for column, allowed in (("kind", query.kinds), ("status", statuses)):
        if allowed is not None:
            conditions.append(f"{column} IN ({', '.join('?' * len(allowed))})")
            values += allowed
    parents = None if query.parents is None else to_json(list(query.parents)).decode()
    for condition, value in (
        ("parent_id = ?", query.parent_id),
        ("parent_id IN (SELECT value FROM json_each(?))", parents),
        ("kind != ?", query.not_kind),
        ("instr(run_id, ?)", query.id_part),
        ("coalesce(json_extract(body, '$.summary.domain') = ?, 1)", query.domain),
        ("? IN (SELECT value FROM json_each(body, '$.tags'))", query.tag),
        ("? IN (SELECT value FROM json_each(body, '$.models'))", query.model),
    ):
        if value:
            conditions.append(condition)
            values.append(value)
    for key, start in (query.provenance or {}).items():
        # Looking for the text is far quicker than parsing the record.
        conditions.append("instr(body, ?) AND json_type(body, ?) IS NOT NULL")
        values += [to_json(start).decode()[:-1], f"$.provenance.{key}"]
    return " AND ".join(conditions), values
