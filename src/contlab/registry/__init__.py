"""Runs, events, artifacts, keyed rows, series and leases, on either of two drivers."""

from pathlib import Path

from contlab import settings
from contlab.errors import InputError
from contlab.registry.records import Event, Run, RunFilter, Status, digest
from contlab.registry.sqlite import SqliteStore
from contlab.registry.store import Store
from contlab.registry.tables import Series, SeriesTable, Table

__all__ = [
    "Event",
    "Run",
    "RunFilter",
    "Series",
    "SeriesTable",
    "Status",
    "Store",
    "Table",
    "digest",
    "open_store",
]


def open_store(driver: str | None = None, home: Path | None = None) -> Store:
    """The store that the settings name. It may be shared between threads; close it after use."""
    driver = driver or settings.get("CONTLAB_STORE") or "sqlite"
    match driver.lower():
        case "sqlite":
            return SqliteStore(home or settings.home())
        case "files":
            from contlab.registry.files import FileStore

            return FileStore(home or settings.home())
    raise InputError(f"CONTLAB_STORE is {driver!r}; set it to 'sqlite' or 'files'.")
