"""What there is to work on: the datasets at hand, and files that could be a dataset or a log."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from contlab import workspace
from contlab.agent.review.logs import import_path
from contlab.analyze.wording import one_line
from contlab.errors import InputError
from contlab.evaluation.datasets import builtin_names, open_dataset
from contlab.evaluation.datasets.formats import READERS
from contlab.evaluation.datasets.rows import as_text
from contlab.formats.eval_logs import tool_of
from contlab.registry import Store
from contlab.training.sweeps.importing import sweep_of

_MOST_OFFERED = 200  # as many as a menu can hold; the others can still be named
_ROWS_SHOWN = 4
_COLUMNS_SHOWN = 40
_CELL_LENGTH = 200


class Preview(BaseModel):
    columns: list[str]
    rows: list[list[str]]
    """The first few, with long cells shortened."""


class Opened(BaseModel):
    """One of the two is set."""

    run_id: str | None = None
    dataset: str | None = None


def datasets() -> list[str]:
    """The built-in sets, then the workspace's files that begin like a dataset."""
    found = (path for path in workspace.files(READERS, _MOST_OFFERED) if _may_be_a_dataset(path))
    return [*(f"builtin:{name}" for name in builtin_names()), *(path.as_posix() for path in found)]


def preview(source: str) -> Preview:
    rows = []
    # As a list, which closes the file. Windows could not remove a refused upload otherwise.
    for _, row in list(islice(open_dataset(source).rows(), _ROWS_SHOWN)):
        if isinstance(row, InputError):
            raise InputError(f"{source}: {row}")
        rows.append(row)
    columns = list({name: None for row in rows for name in row})[:_COLUMNS_SHOWN]
    cells = [[as_text(row.get(name)) for name in columns] for row in rows]
    return Preview(columns=columns, rows=[[one_line(c, _CELL_LENGTH) for c in r] for r in cells])


def take_in(store: Store, path: Path) -> Opened:
    """A table with no usual input column is tried as a log first, and else left to the user."""
    if path.is_dir() or tool_of(path):  # another tool's results may also look like a table
        return _imported(store, path)
    dataset = Opened(dataset=path.as_posix())
    with suppress(InputError):
        next(open_dataset(path).items())
        return dataset
    try:
        return _imported(store, path)
    except InputError as as_log:
        try:
            if preview(str(path)).columns:
                return dataset
        except InputError as as_dataset:
            raise InputError(f"As a log: {as_log}\nAs a dataset: {as_dataset}") from as_dataset
        raise


def _imported(store: Store, path: Path) -> Opened:
    with workspace.confining():
        runs = import_path(store, path)
    sweep = sweep_of(store, runs) if len(runs) > 1 else None
    return Opened(run_id=(sweep or runs[0]).run_id)


def _may_be_a_dataset(path: Path) -> bool:
    """Most JSON files are not, and opening each would be slow. They can still be named."""
    return path.suffix.lower() != ".json" or path.parts[0] == "uploads"
