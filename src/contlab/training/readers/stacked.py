"""One table with the curves of several runs, and columns that say whose each row is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import Layout, Log, LogFiles, is_axis, plain_name
from contlab.training.readers import results, tables

MAX_BYTES = 32 * 2**20  # its cells are held in memory; a larger table is read as one run

_NAME = re.compile(r"fold|method|variant|algo(rithm)?|agent")
_TITLE_LINES = 10
_RATE = ("lr", "learning_rate")


class _Curves(NamedTuple):
    header: tabular.Row
    rows: dict[str, list[tabular.Row]]
    """By the run's name."""
    unread: list[int]


def find(files: list[Path]) -> Iterator[LogFiles]:
    for file in files:
        if file.suffix.lower() in (".csv", ".tsv") and (status := file.stat()).st_size < MAX_BYTES:
            with suppress(InputError):
                names = _curves(file).rows if _may_hold_runs(file) else {}
                for at, name in enumerate(names, 1 - len(names)):
                    yield LogFiles(file, [file], name, name, status.st_mtime + at / len(names))


def read(source: LogFiles) -> Log:
    (line, names), runs, unread = _curves(source.anchor)
    rows, given = runs[source.key], _owners(names)[-1]
    settings = [at for at in given if len({cells[at] for _, cells in rows}) == 1]
    header = ["" if at in settings else name for at, name in enumerate(names)]
    log = tables.log_of(source.anchor, tabular.TextTable((line, header), iter(rows)))
    log.note_unread(source.anchor, unread)
    log.params = {names[at]: rows[0][1][at] for at in settings}
    return log


def _may_hold_runs(file: Path) -> bool:
    """By its header, so that the usual log is not read twice."""
    for line in islice(tabular.lines(file), _TITLE_LINES):
        if owners := _owners([name.strip('" \r\n') for name in re.split("[,;\t|]", line)]):
            return any(owners)
    return False


def _owners(header: list[str]) -> list[list[int]]:
    """The columns that may name a row's run: without the learning rate, and with it."""
    names = list(map(plain_name, header))
    step = next((at for at, name in enumerate(names) if results.is_step(name)), None)
    if step is None:
        return []
    knobs = [at for at, name in enumerate(names) if results.is_knob(name) or _NAME.fullmatch(name)]
    # Most logs have a rate, as a series. As a setting, it stands before the step.
    rates = [at for at, name in enumerate(names) if name in _RATE and (knobs or at < step)]
    return [knobs, sorted(knobs + rates)]


def _curves(file: Path) -> _Curves:
    status = file.stat()
    return _curves_of(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _curves_of(file: Path, *_version: int) -> _Curves:
    """No rows, unless steps repeat in the table, but in no one run."""
    table = tabular.read_table(file, lambda name: is_axis(name) or tables.is_metric_column(name))
    names, layout = table.header[1], Layout(table.header[1])
    rows, unread = _whole_rows(table)
    places = [at for at, n in enumerate(names) if is_axis(n) or n in (*layout.sides, layout.series)]

    def has_repeats(some: list[tabular.Row]) -> bool:
        return len({tuple(cells[at] for at in places) for _, cells in some}) < len(some)

    for columns in _owners(names) if has_repeats(rows) else ():
        varied = [at for at in columns if len({cells[at] for _, cells in rows}) > 1]
        if not all(cells[at] for _, cells in rows for at in varied):
            break  # a series that only some rows have
        runs = defaultdict(list)
        for row in rows:
            runs[",".join(_spelled(names[at], row[1][at]) for at in varied)].append(row)
        is_curves = 1 < len(runs) <= min(len(rows) / 2, results.MAX_ROWS)
        if is_curves and not any(map(has_repeats, runs.values())):
            return _Curves(table.header, dict(runs), unread)
    return _Curves(table.header, {}, [])


def _whole_rows(table: tabular.TextTable) -> tuple[list[tabular.Row], list[int]]:
    """And the lines of the others, which cannot be given to any run."""
    names, rows, unread = table.header[1], [], []
    step = next((at for at, name in enumerate(names) if results.is_step(plain_name(name))), 0)
    given = {at for columns in _owners(names) for at in columns}
    for line, cells in table.rows:
        if cells == names or results.is_total(cells):
            continue
        if len(cells) != len(names) or tables.cell_number(cells[step], is_count=True) is None:
            unread.append(line)
            continue
        for at in given:
            cells[at] = results.setting(cells[at], table.separator)
        rows.append((line, cells))
    return rows, unread


def _spelled(name: str, cell: str) -> str:
    return cell if tables.cell_number(cell) is None else f"{name}={cell}"
