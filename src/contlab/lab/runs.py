"""List, tag, rename, note and delete runs of every kind."""

from collections.abc import Collection
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from contlab.errors import InputError
from contlab.options import BaseOptions, Plain, RunOptions
from contlab.registry import Run, RunFilter, Status, Store
from contlab.registry.labels import labels_of, relabel
from contlab.registry.records import ListedRun, listed


class RunsOptions(BaseOptions):
    kind: str | None = None
    """Only this kind, such as compare, study, vote, training, sweep, review, line or research."""
    status: Status | None = None
    """Only runs with this status."""
    tag: str | None = None
    """Only runs with this tag."""
    model: str | None = None
    """Only runs that asked this model or variant."""
    limit: int | None = None
    """At most this many. [default: all, or 30 as a table]"""


def runs(store: Store, options: RunsOptions) -> list[ListedRun]:
    """List runs, newest first."""
    if options.limit is not None and options.limit < 1:
        raise InputError("--limit must be at least 1.")
    kinds = [options.kind.lower()] if options.kind else None
    query = RunFilter(kinds=kinds, status=options.status, tag=options.tag, model=options.model)
    return [listed(run) for run in store.runs(query, options.limit)]


def find_whole(store: Store, ref: str, kinds: Collection[str] | None = None) -> Run:
    """As `store.find`, but `latest` is a research run, and not the last of its trials."""
    run = store.find(ref, kinds)
    if ref.lower() == "latest" and run.parent_id and (kinds is None or "research" in kinds):
        for night in store.runs(RunFilter(kinds=["research"], parent_id=run.parent_id), limit=1):
            if night.status == "running" or night.updated >= run.created:
                return night
    return run


_Tag = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class TagOptions(RunOptions):
    add: Annotated[list[str], Plain(list[_Tag])] = Field(default=[], kw_only=False)
    """Tags to put on."""
    remove: Annotated[list[str], Plain(list[_Tag])] = []
    """Tags to take off."""


def tag(store: Store, options: TagOptions) -> ListedRun:
    """Put tags on a run, or take them off."""
    if not all(map(str.strip, options.add + options.remove)):
        raise InputError("Name at least one tag, and no blank one: contlab tag RUN baseline")
    return listed(store.tag(store.find(options.run).run_id, options.add, options.remove))


_LONGEST = {"name": 200, "note": 10_000}


class LabelOptions(RunOptions):
    name: str | None = None
    """What to call it. An empty name brings its first one back."""
    note: str | None = None
    """Your own words about it. They replace the last note, and an empty one removes it."""


class LabelledRun(ListedRun):
    note: str


def label(store: Store, options: LabelOptions) -> LabelledRun:
    """Rename a run, or keep a note with it. With neither, this reads the note."""
    for field, longest in _LONGEST.items():
        if len(getattr(options, field) or "") > longest:
            raise InputError(f"A {field} may have at most {longest:,} characters.")
    run, name = store.find(options.run), options.name and " ".join(options.name.split())
    if (name, options.note) != (None, None):
        run = relabel(store, run.run_id, name, options.note)
    return LabelledRun(**dict(listed(run)), note=labels_of(store, run.run_id).note)


class Deleted(BaseModel):
    deleted: str


def rm(store: Store, options: RunOptions) -> Deleted:
    """Delete a run and all that it holds. Runs that were made from it stay."""
    run_id = store.find(options.run).run_id
    store.delete(run_id, job_ended=job_has_ended(store, run_id))
    return Deleted(deleted=run_id)


def job_has_ended(store: Store, run_id: str) -> bool:
    """Though the lab does not say so yet, as when that job has filled the disk."""
    if run_id not in store.detached():
        return False
    from contlab.training.trials.following import is_live

    return not is_live(store, run_id)
