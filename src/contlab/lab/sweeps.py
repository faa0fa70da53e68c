"""Set training runs side by side."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from contlab.agent.review.subjects import RunTree
from contlab.agent.review.subjects.naming import run_named
from contlab.errors import InputError, NotFoundError
from contlab.knowledge.corpus import load_corpus
from contlab.options import BaseOptions, Plain
from contlab.registry import Run, RunFilter, Store
from contlab.training import stored as trainings
from contlab.training.sweeps import stored as sweeps
from contlab.training.sweeps.refreshing import refresh
from contlab.training.sweeps.results import Keep
from contlab.training.sweeps.table import RunTable, run_table

_KINDS = (*trainings.KINDS, *sweeps.KINDS)


class TableOptions(BaseOptions):
    runs: Annotated[list[str | Path], Plain(list[str])] = Field(default=[], kw_only=False)
    """Folders of logs, or run ids. One run brings its follow-ups. [default: all training]"""
    metric: str | None = None
    """The logged metric to rank by. Add :min or :max to say which way is better."""
    where: list[str] = []
    """Only runs with NAME=VALUE. Also takes A,B for either, and != < <= > >=."""
    keep: Keep | None = None
    """Rank by each run's best or last value. [default: best, or as experiment.yaml says]"""

    @field_validator("runs", "where", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        if isinstance(value, dict):
            return [f"{name}={wanted}" for name, wanted in value.items()]
        return [value] if isinstance(value, str | Path) else value


def table(store: Store, options: TableOptions) -> RunTable:
    """Rank training runs, group their seeds, and say which parameters matter."""
    runs = _runs(store, options.runs, options.metric)
    return run_table(
        store, load_corpus(), runs, options.metric, where=options.where, keep=options.keep
    )


def _runs(store: Store, refs: list[str | Path], metric: str | None) -> list[Run]:
    if not refs:
        if not (found := store.runs(RunFilter(kinds=trainings.KINDS))):
            raise NotFoundError(
                "There is no training run yet. `contlab import FOLDER` reads a folder of them."
            )
        return [refresh(store, run) for run in reversed(found)]
    named = [_named(store, ref, metric) for ref in refs]
    if len(named) == 1 and named[0].kind in trainings.KINDS:
        named = _with_relatives(store, named[0], is_latest=str(refs[0]).lower() == "latest")
    runs = {
        run.run_id: run
        for each in named
        for run in (sweeps.members(store, each.run_id) if each.kind in sweeps.KINDS else [each])
    }
    if not runs:
        raise InputError(f"Every run of sweep {named[0].run_id} has been deleted.")
    return list(runs.values())


def _named(store: Store, ref: str | Path, metric: str | None) -> Run:
    run = run_named(store, ref, metric, kinds=_KINDS)
    if run.kind not in _KINDS:
        raise InputError(f"{ref} holds an evaluation, and no training run. `contlab show` has it.")
    return run


def _with_relatives(store: Store, run: Run, is_latest: bool) -> list[Run]:
    """After a folder's import, `latest` means the folder, and not the last run that it held."""
    lineage = [r for r in RunTree(store.runs()).lineage(run) if r.kind in _KINDS]
    if is_latest and len(lineage) == 1:
        imported = sorted(store.runs(RunFilter(kinds=sweeps.KINDS)), key=lambda each: each.updated)
        holding = (each for each in reversed(imported) if run in sweeps.members(store, each.run_id))
        return [refresh(store, next(holding, run))]
    return lineage
