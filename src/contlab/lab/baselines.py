"""Find the run that another is held against: by its id, in an exported file, or as `previous`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from contlab.analyze.changes import matched
from contlab.analyze.names import find_model
from contlab.analyze.trend import newest, previous
from contlab.errors import InputError
from contlab.evaluation.applications import from_lab
from contlab.evaluation.baseline import scores_of
from contlab.evaluation.drafts import Draft
from contlab.evaluation.plan import Baseline
from contlab.evaluation.stored import Evaluation
from contlab.registry import Store, open_store
from contlab.system.paths import expanded
from contlab.workspace import as_text

PREVIOUS = "previous"


def is_file(ref: str) -> bool:
    """A run's id has only letters, digits and dashes, so a mistyped path is told as one."""
    is_word = re.fullmatch(r"[\w-]{0,100}", ref)
    return not is_word or (ref.lower() not in ("latest", PREVIOUS) and Path(ref).is_file())


@contextmanager
def opened(store: Store, ref: str, newer: Evaluation | None = None) -> Iterator[Evaluation]:
    """A file is read into a store of its own, so that it never becomes the `latest` run."""
    if is_file(ref):
        from contlab.evaluation.imported.importing import read_baseline

        with TemporaryDirectory() as home, open_store("sqlite", Path(home)) as scratch:
            yield read_baseline(scratch, expanded(ref), newer)
    elif newer and ref.lower() == PREVIOUS:
        yield previous(newer)
    else:
        yield Evaluation.find(store, ref)


def set_baseline(store: Store, made: Draft, ref: str, model: str | None) -> None:
    """Have a draft's one model asked only until it is decided against `ref`."""
    plan = made.plan
    if plan.margin is None or len(plan.variants) > 1:
        raise InputError(
            "--baseline decides one model against a stored run, so it needs --until-decided and "
            "one model. For a whole run, leave it out and use `contlab gate` afterwards."
        )
    if ref.lower() == PREVIOUS:
        dataset = {"name": plan.dataset.name, "path": made.path and from_lab(made.path.resolve())}
        ref = newest(store, {"eval_file": plan.eval_file, "dataset": dataset}).run.run_id
    with opened(store, ref) as baseline:
        olds = [find_model(baseline, model)] if model else baseline.run.models
        [(name, _)] = matched(olds, [plan.variants[0].name])
        made.baseline_scores = scores_of(baseline, name)
        source = as_text(ref) if is_file(ref) else baseline.run.run_id
    if not any(item.hash in made.baseline_scores for item in made.items):
        raise InputError(
            f"{source} has a score for none of these items, so nothing was asked. Items pair by "
            "their input and target: use the same dataset, --limit and --seed."
        )
    plan.baseline = Baseline(source=source, model=name)
