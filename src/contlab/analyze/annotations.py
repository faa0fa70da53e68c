"""A person's correction of a failure's kind, stored beside the classifier's own."""

import re
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from contlab.analyze.kinds import ERRORS, as_kind
from contlab.analyze.names import find_model
from contlab.errors import InputError, NotFoundError, StoreError
from contlab.evaluation.records import Result
from contlab.evaluation.stored import Evaluation, item_key
from contlab.options import RunOptions
from contlab.registry import Store, Table
from contlab.registry.records import new_id

_VERSION = 1
_KIND = re.compile(r"\w{1,40}")
_LONGEST_NOTE = 10_000  # characters: a few pages, and still small enough to load with every report


class Annotation(BaseModel):
    version: int = _VERSION
    model: str
    item_id: str
    sample: int
    kind: str | None = None
    """None leaves the kind as it is."""
    cleared: bool = False
    """Restores the classifier's kind."""
    classified_as: str
    note: str = ""
    time: datetime


class AnnotateOptions(RunOptions):
    item_id: str = Field(kw_only=False)
    """The item's id."""
    kind: str | None = None
    """One of the usual kinds, or your own, such as bad_target."""
    note: str = ""
    """Why."""
    clear: bool = False
    """Go back to the kind that contlab gave it."""
    model: str | None = None
    """Whose failure, if several models failed the item."""
    sample: int | None = None
    """Which sample, from 0, if several failed."""


def annotate(store: Store, options: AnnotateOptions) -> Annotation:
    """Overrule the kind of a failure, in filters and tallies. No rate changes."""
    evaluation = Evaluation.find(store, options.run)
    kind = _checked(options.kind, options.note, options.clear)
    key, result = _the_failure(evaluation, options.item_id, options.model, options.sample)
    annotation = Annotation(
        model=result.variant,
        item_id=options.item_id,
        sample=result.sample,
        kind=kind,
        cleared=options.clear,
        classified_as=result.kind or "",
        note=options.note,
        time=datetime.now(UTC),
    )
    _log(evaluation).put(f"{key}/{new_id()}", annotation)
    return annotation


def annotations_by_cell(evaluation: Evaluation) -> dict[str, list[Annotation]]:
    """Oldest first."""
    found: dict[str, list[Annotation]] = {}
    for key, annotation in _log(evaluation).items():
        if annotation.version > _VERSION:
            run_id = evaluation.run.run_id
            raise StoreError(f"Run {run_id} was annotated by a newer contlab. Upgrade to open it.")
        found.setdefault(key.rpartition("/")[0], []).append(annotation)
    return found


def overruled_kind(log: list[Annotation]) -> str | None:
    """The kind from the newest annotation that sets or clears it."""
    return next((each.kind for each in log[::-1] if each.kind or each.cleared), None)


def _log(evaluation: Evaluation) -> Table[Annotation]:
    """Append only, keyed by cell and then by time, so two written at once both survive."""
    return Table(evaluation.store, evaluation.run.run_id, "annotations", Annotation)


def _checked(kind: str | None, note: str, clear: bool) -> str | None:
    if len(note) > _LONGEST_NOTE:
        raise InputError(f"A note holds at most {_LONGEST_NOTE:,} characters.")
    if kind is None:
        if note.strip() or clear:
            return None
        raise InputError("Give a --kind, a --note, or --clear.")
    if clear:
        raise InputError("Give --kind or --clear, not both.")
    if not _KIND.fullmatch(kind := as_kind(kind)):
        raise InputError("A kind is up to 40 letters, digits and underscores, as in bad_target.")
    if kind in ERRORS:
        raise InputError(f"{kind} means that nothing was scored, so a failure cannot be one.")
    return kind


def _the_failure(
    evaluation: Evaluation, item_id: str, model: str | None, sample: int | None
) -> tuple[str, Result]:
    at = next((at for at, item in enumerate(evaluation.labels()) if item.id == item_id), None)
    if at is None:
        raise NotFoundError(f"Run {evaluation.run.run_id} has no item {item_id!r}.")
    name = model and find_model(evaluation, model)
    failures = [
        (key, result)
        for key, result in evaluation.results.items(f"{item_key(at)}/")
        if name in (None, result.variant) and sample in (None, result.sample)
        if result.kind and not result.passed and result.status != "error"
    ]
    if not failures:
        raise InputError(
            f"Item {item_id!r} has no such failure. A pass has no kind to overrule, and an error "
            "is retried by `contlab resume`. `contlab failures` lists what failed."
        )
    if len(models := dict.fromkeys(result.variant for _, result in failures)) > 1:
        raise InputError(f"{', '.join(models)} all failed {item_id!r}. Choose with --model.")
    if len(failures) > 1:
        samples = ", ".join(str(result.sample) for _, result in failures)
        raise InputError(f"Samples {samples} of {item_id!r} failed. Choose with --sample.")
    return failures[0]
