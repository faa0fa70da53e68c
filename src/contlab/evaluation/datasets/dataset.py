"""A source of rows, and the checks that concern all of its items together."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from contlab.errors import InputError
from contlab.evaluation.datasets.columns import ColumnError, Columns, digest
from contlab.evaluation.datasets.rows import Rows
from contlab.evaluation.presets import Preset
from contlab.evaluation.records import Item

MAX_ITEMS = 1_000_000  # bounds the memory that ids, hashes and reports take
_MOST_KEYS_HELD = 2**16  # about 8 MB


def refuse(problem: InputError) -> None:
    raise problem


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    path: Path | None
    """None unless the rows are in a file of the user's."""
    hash: str
    columns: Columns
    rows: Callable[[], Rows]
    preset: Preset | None = None
    examples: "Callable[[], Dataset] | None" = None
    """Opens the split that a benchmark sets aside for solved examples."""

    def items(
        self, *, needs_input: bool = True, report: Callable[[InputError], None] = refuse
    ) -> Iterator[tuple[str, Item]]:
        """Each item after its place. A bad row is refused, or else goes to `report`."""
        seen, number = _Seen(), 0
        for number, (at, row) in enumerate(self.rows(), 1):
            if number > MAX_ITEMS:
                raise InputError(f"{self.name} has more than the limit of {MAX_ITEMS:,} items.")
            try:
                if isinstance(row, InputError):
                    raise row
                item = self.columns.item(row, number, needs_input)
            except InputError as error:
                problem = InputError(f"{self.name}, {at}: {error}")
                (refuse if number == 1 and isinstance(error, ColumnError) else report)(problem)
                continue
            if first := seen.earlier(f"={item.id}", at):
                twice = f"the id {item.id!r} is also on {first}. Give each row its own id."
                report(InputError(f"{self.name}, {at}: {twice}"))
            yield f"{self.name}, {at}", seen.with_own_hash(item)
        if not number:
            raise InputError(f"{self.name} has no items. Add a row with an input.")


class _Seen:
    """Past a few megabytes in SQLite, where ids and hashes take a fifth of the memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, place TEXT) WITHOUT ROWID")
        self._first: dict[str, str] = {}
        self._repeats: Counter[str] = Counter()

    def __del__(self) -> None:
        self._db.close()

    def earlier(self, key: str, place: str = "") -> str | None:
        """Where `key` was first seen, or None if that is here."""
        if key in self._first:
            return self._first[key]
        if len(self._first) < _MOST_KEYS_HELD:
            self._first[key] = place
            return None
        row = key.encode(errors="surrogatepass"), place
        if self._db.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", row).rowcount:
            return None
        return str(self._db.execute("SELECT place FROM seen WHERE key = ?", row[:1]).fetchone()[0])

    def with_own_hash(self, item: Item) -> Item:
        # One question may stand over two passages, or be repeated: each keeps its own hash.
        if self.earlier(f"#{item.hash}") is not None:
            base = digest([item.hash, {name: tag for name, tag in item.tags.items() if tag}])
            self._repeats[base] += 1
            item.hash = digest([base, self._repeats[base]])
        return item
