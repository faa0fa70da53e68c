"""Find the run that a user means, by its id or by the path of its log."""

import os
from collections.abc import Sequence
from pathlib import Path

from contlab import progress
from contlab.agent.review.logs import import_path
from contlab.agent.review.subjects.base import KINDS
from contlab.errors import InputError, NotFoundError
from contlab.registry import Run, RunFilter, Store
from contlab.system.paths import expanded
from contlab.training.stored import Training
from contlab.training.sweeps.importing import sweep_of
from contlab.training.sweeps.refreshing import refresh


def run_named(
    store: Store,
    run_or_path: str | Path,
    metric: str | None = None,
    *,
    patterns: Sequence[str] = (),
    kinds: Sequence[str] = KINDS,
) -> Run:
    """A path that exists is a log or a sweep, though `latest` and a whole id always mean a run."""
    text = str(run_or_path)
    path = expanded(text)
    is_id = text.lower() == "latest" or any(run.run_id == text for run in _with_id(store, text))
    if isinstance(run_or_path, Path) or (text and not is_id and os.path.exists(path)):  # noqa: PTH110
        newest, *others = import_path(store, path, metric, patterns)
        if others and (sweep := sweep_of(store, [newest, *others])):
            return sweep
        if others:
            progress.note(f"{path} holds {len(others) + 1} comparisons, and this is the newest.")
        return newest
    try:
        run = store.find(text, kinds)
    except NotFoundError:
        if is_id:
            raise
        raise NotFoundError(
            f"{text!r} is neither a file, a folder nor a run. `contlab runs` lists the runs."
        ) from None
    log = run.provenance.get("log")
    if log and run.status == "interrupted" and not Training(store, run).launch:
        raise InputError(
            f"The import of run {run.run_id} was cut short, so part of its log is missing. "
            f"Run `contlab import` on {log} again."
        )
    if patterns:
        raise InputError(f"--pattern reads a log's file, so give its path, and not run {text}.")
    return refresh(store, run)


def _with_id(store: Store, text: str) -> list[Run]:
    return store.runs(RunFilter(id_part=text), limit=1) if text.isascii() else []
