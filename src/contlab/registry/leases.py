"""A lease is a file lock: the system drops it the instant that its process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from contlab.system import processes


class Leases:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guarding = FileLock(folder / "guard")  # each thread takes it for itself
        self._ours: set[Path] = set()

    def take(self, name: str) -> BaseFileLock | None:
        """The held lock, or None when a live process has it."""
        with self._guard():
            if lock := self._try(name):
                self._ours.add(Path(lock.lock_file))
        return lock

    def release(self, lock: BaseFileLock) -> None:
        self._ours.discard(Path(lock.lock_file))
        with suppress(OSError), self._guard():
            with suppress(PermissionError):  # on Windows it is the release that removes the file
                Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()
        lock.release()

    def is_held(self, name: str) -> bool:
        path = self._folder / f"{name}.lock"
        if path in self._ours:
            return True
        if not path.exists():
            return False
        if not (os.access(self._folder, os.W_OK) and os.access(path, os.W_OK)):
            return processes.is_held(path)  # a FileLock would open it to write
        with self._guard():
            lock = self._try(name)
            if lock:
                lock.release()
        return lock is None

    def held(self, prefix: str) -> list[str]:
        """The names with this prefix that a live process holds."""
        return [
            path.stem for path in self._folder.glob(f"{prefix}*.lock") if self.is_held(path.stem)
        ]

    def _try(self, name: str) -> BaseFileLock | None:
        lock = FileLock(self._folder / f"{name}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    @contextmanager
    def _guard(self) -> Iterator[None]:
        # Looking at a lease takes it for an instant, which nobody else may mistake for life.
        with self._guarding.acquire(poll_interval=0.002):
            yield
