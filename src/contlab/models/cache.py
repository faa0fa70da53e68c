"""Replies by request, shared between runs. Losing it costs money, never a result."""

import asyncio
import hashlib
import sqlite3
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic_core import to_json

from contlab import progress
from contlab.formats.codec import Codec
from contlab.models.calls import Model, Reply, Request

FORMAT = 1
_REPLY = Codec(Reply)


def cache_key(model: Model, request: Request) -> bytes:
    sent = (request.messages, request.tools, sorted(request.params.items()))
    key = (model.identity, request.max_tokens, request.temperature, request.sample, *sent)
    further: list[object] = [
        each for each in (request.continuations, request.row) if each is not None
    ]
    further += [model.cache_version] if model.cache_version else []
    return hashlib.sha256(to_json((*key, *further))).digest()[:20]


class ReplyCache:
    """Opened at first use. If it cannot be used, it says so once and stays out of the way."""

    def __init__(self, home: Path) -> None:
        self._path = home / f"cache-v{FORMAT}.db"
        self._db: sqlite3.Connection | None = None
        self._broken = self._is_in_turn = False
        self._unwritten: list[tuple[bytes, bytes]] = []

    def get(self, key: bytes) -> Reply | None:
        if self._broken:
            return None
        try:
            db = self._open()
            if not db.in_transaction:  # one for each turn of the event loop, as locks cost most
                self._end_turn_soon()
                db.execute("BEGIN")
            row = db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
            return None
        if row is None:
            return None
        reply = _REPLY.decode(row[0])
        # Version 0.1 kept no hidden thinking, which the raised cap and the next tool turn need.
        needs_thinking = reply.finish == "length" or (reply.tool_calls and reply.reasoning)
        if needs_thinking and b'"carried":' not in row[0]:
            return None
        reply.cached = True
        return reply

    def put(self, key: bytes, reply: Reply) -> None:
        """Replies that land in one turn of the event loop are written together."""
        self._end_turn_soon()
        self._unwritten.append((key, _REPLY.encode(reply)))

    def clear(self) -> int:
        """Forget every reply, and say how many there were."""
        try:
            with self._open() as db:
                count = db.execute("DELETE FROM replies").rowcount
        except sqlite3.DatabaseError:
            self.close()
            for path in self._path.parent.glob(f"{self._path.name}*"):
                path.unlink()
            return 0
        with suppress(sqlite3.OperationalError):  # another process is reading
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    def close(self) -> None:
        self._end_turn()
        if self._db:
            self._db.close()
            self._db = None

    def _end_turn_soon(self) -> None:
        if not self._is_in_turn:
            asyncio.get_running_loop().call_soon(self._end_turn)
            self._is_in_turn = True

    def _end_turn(self) -> None:
        rows, self._unwritten, self._is_in_turn = self._unwritten, [], False
        try:
            if self._db:
                self._db.commit()  # of the reads: a write from their older view could be refused
            if rows and not self._broken:
                with self._open() as db:
                    db.executemany("REPLACE INTO replies VALUES (?, ?)", rows)
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            # The switch to WAL fails at once, without waiting, if two processes make it together.
            with FileLock(self._path.with_suffix(".lock")):
                self._db = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
                self._db.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                    "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply BLOB NOT NULL)"
                )
        return self._db

    def _give_up(self, error: Exception) -> None:
        self._broken = True
        progress.note(
            f"Going on without the reply cache, which cannot be used: {error}. "
            "`contlab cache clear` starts a new one."
        )
