"""Find out why: a cohort of failures, what changed between runs, and results as a file."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from contlab.analyze import cohorts, exports
from contlab.analyze import gate as gating
from contlab.analyze.changes import Changes, changes
from contlab.analyze.trend import Trend, follow
from contlab.errors import InputError, NotFoundError, explained
from contlab.evaluation.eval_file import is_eval_file
from contlab.evaluation.stored import KINDS, Evaluation
from contlab.lab import compare as comparing
from contlab.lab.baselines import PREVIOUS, is_file, opened
from contlab.lab.failures import SelectionOptions
from contlab.lab.runs import find_whole
from contlab.options import BaseOptions, Plain, RunOptions, validated
from contlab.registry import Run, RunFilter, Store
from contlab.system.paths import expanded
from contlab.training.diff import TrainingDiff
from contlab.training.diff import diff as diff_training
from contlab.training.stored import KINDS as TRAINING_KINDS
from contlab.training.sweeps.refreshing import refresh
from contlab.workspace import as_text

C = TypeVar("C", bound=Changes)
_WRITE_UPS = {
    "training": "contlab.agent.review.writeup:write_up",
    "sweep": "contlab.agent.review.writeup:write_up",
    "research": "contlab.agent.research.writeup:write_up",
}
"""For a kind that is written up, a function from the store and the run. It loads on use."""


class SaveCohortOptions(SelectionOptions):
    name: str | None = None
    """A name to run it by."""


def save_cohort(store: Store, options: SaveCohortOptions) -> cohorts.Cohort:
    """Save the failures that match as a set of items, to be asked again."""
    return cohorts.save(Evaluation.find(store, options.run), options.selection(), options.name)


class _Pairing(BaseOptions):
    model: str | None = None
    """The model of the newer run. [default: by name]"""
    baseline_model: str | None = None
    """The model of the baseline."""


class DiffOptions(_Pairing, gating.Metrics):
    before: Annotated[str | Path, Plain(str)] = Field(kw_only=False)
    """The older run, an exported file, or `previous` for the one before the newer."""
    after: Annotated[str | Path, Plain(str)] = Field(kw_only=False)
    """The newer run, or an exported file."""


def diff(store: Store, options: DiffOptions) -> Changes | TrainingDiff:
    """Show what changed: between comparisons, item by item; between training runs, the settings."""
    before, after = str(options.before), str(options.after)
    if pair := _training_runs(store, before, after):
        if options.model or options.baseline_model or options.metrics:
            raise InputError(
                "--model, --baseline-model and --metric are for comparisons, not training runs."
            )
        return diff_training(store, *(refresh(store, run) for run in pair))
    with opened(store, after) as new, opened(store, before, new) as baseline:
        models = options.model, options.baseline_model
        found = changes(baseline, new, *models, options.names, options.max_increase)
    return _with_file_names(found, before, after)


def _training_runs(store: Store, before: str, after: str) -> tuple[Run, Run] | None:
    """None where comparisons are meant, as `previous latest` does in a lab that has any."""
    if is_file(before):
        return None
    if before.lower() != PREVIOUS:
        old = store.find(before, (*KINDS, *TRAINING_KINDS))
        return None if old.kind in KINDS else (old, store.find(after, TRAINING_KINDS))
    if is_file(after) or (after.lower() == "latest" and store.runs(RunFilter(kinds=KINDS), 1)):
        return None
    if (new := store.find(after, (*KINDS, *TRAINING_KINDS))).kind in KINDS:
        return None
    name = new.name.partition(", ")[0]  # changed parameters follow the experiment's name
    for old in store.matching(RunFilter(kinds=TRAINING_KINDS)):
        if old.run_id < new.run_id and old.name.partition(", ")[0] == name:
            return old, new
    raise NotFoundError(
        f"No training run before {new.run_id} is named {name!r}. Give the ids of two runs."
    )


class GateOptions(RunOptions, _Pairing, gating.Thresholds):
    baseline: Annotated[str | Path | None, Plain(str | None)] = None
    """What it must not be worse than: a run, an exported file, or `previous`."""
    until_decided: bool = False
    """Give an eval.yaml as RUN, and ask its model only until pass or fail is clear."""
    allow_code: bool = False
    """With --until-decided, let the verifier run the code that the model writes."""


def gate(store: Store, options: GateOptions) -> gating.GateResult:
    """Fail a run that is worse than its baseline, and pass one whose difference may be noise."""
    if options.until_decided:
        return _ask_and_gate(store, options)
    new, models = Evaluation.find(store, options.run), (options.model, options.baseline_model)
    if options.baseline is None:
        return gating.gate(None, new, options, *models)
    with opened(store, baseline := str(options.baseline), new) as old:
        return _with_file_names(gating.gate(old, new, options, *models), baseline, options.run)


def _ask_and_gate(store: Store, options: GateOptions) -> gating.GateResult:
    if not is_eval_file(options.run):
        raise InputError(
            f"--until-decided asks a model, so it takes an eval.yaml, not {options.run}. For a "
            "dataset: `contlab compare DATASET -m MODEL --baseline RUN --until-decided`, and then "
            "`contlab gate latest --baseline RUN`."
        )
    others = options.names or options.min or options.max or options.min_accuracy is not None
    if options.baseline is None or others:
        raise InputError(
            "--until-decided tests the verdicts against a --baseline. Limits and other metrics "
            "need a whole run: `contlab compare`, and then `contlab gate latest`."
        )
    given = options.model_dump(
        include={"baseline", "baseline_model", "until_decided", "allow_code"}, exclude_defaults=True
    )
    given |= {"dataset": options.run, "margin": options.max_drop}
    given |= {"models": [options.model]} if options.model else {}
    asked = validated(comparing.CompareOptions, {k: v for k, v in given.items() if v is not None})
    made = comparing.compare(store, asked).or_interrupt()
    baseline = Evaluation.find(store, made.run_id).plan.baseline
    assert baseline
    ref = options.baseline if is_file(str(options.baseline)) else baseline.source
    done = {"run": made.run_id, "baseline": ref, "baseline_model": baseline.model, "model": None}
    found = gate(store, options.model_copy(update=done | {"until_decided": False}))
    return found.model_copy(update={"calls": made.calls})


def _with_file_names(found: C, before: str, after: str) -> C:
    found.baseline_id = as_text(before) if is_file(before) else found.baseline_id
    found.run_id = as_text(after) if is_file(after) else found.run_id
    return found


class TrendOptions(BaseOptions):
    file: Path | None = Field(None, kw_only=False)
    """An eval file, or a dataset. [default: that of the newest comparison]"""
    model: str | None = None
    """Only this model or variant."""
    limit: int = Field(30, ge=1)
    """At most this many of the newest runs."""


def trend(store: Store, options: TrendOptions) -> Trend:
    """Follow one eval file's metrics from run to run, and mark the changes beyond chance."""
    return follow(store, options.file, options.limit, options.model)


class ExportOptions(RunOptions):
    format: exports.Format | None = None
    """html and md are reports. [default: by the file's ending, else jsonl; md for training]"""
    out: Path | None = None
    """The file to write."""


class Exported(BaseModel):
    run_id: str
    format: exports.Format
    path: str | None = None
    text: str | None = None
    """The export itself, where no file was named."""


def export(store: Store, options: ExportOptions) -> Exported:
    """Give a comparison's results, or the write-up of a training run, a lineage or a sweep."""
    made, pieces = export_pieces(store, options)
    if options.out:
        path = expanded(options.out)
        with (
            explained(f"{path} cannot be written"),
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(pieces)
    else:
        made.text = "".join(pieces)
    return made


def export_pieces(store: Store, options: ExportOptions) -> tuple[Exported, Iterable[str]]:
    out, endings = options.out, {suffix: name for name, suffix in exports.SUFFIXES.items()}
    asked = options.format or endings.get(out.suffix.lower() if out else "")
    run = _exported(store, options.run, asked)
    format = asked or ("jsonl" if run.kind in KINDS else "md")
    made = Exported(run_id=run.run_id, format=format, path=out and as_text(out))
    if run.kind in KINDS:
        evaluation = Evaluation(store, run)
        dataset = evaluation.plan.dataset.path
        if dataset and out and expanded(out).resolve() == (store.home / dataset).resolve():
            raise InputError(f"{out} is this run's dataset. Choose another file for --out.")
        return made, exports.export(evaluation, format, file=bool(out))
    if format != "md" and format != "html":
        raise InputError(
            f"{run.run_id} is a {run.kind} run, which is written up with --format md or html. "
            "`contlab table RUN --json` gives its figures."
        )
    from contlab.analyze.exports.documents import render

    return made, [render(resolve_name(_WRITE_UPS[run.kind])(store, refresh(store, run)), format)]


def _exported(store: Store, ref: str, format: exports.Format | None) -> Run:
    """`latest` is the newest run that has that format, and a comparison if none is named."""
    if ref.lower() == "latest" and format not in ("md", "html"):
        with suppress(NotFoundError):
            return store.find(ref, KINDS)
    return find_whole(store, ref, (*KINDS, *_WRITE_UPS))
