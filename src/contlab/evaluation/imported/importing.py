"""Find evaluation logs, join those of one task, and keep each group as a run: once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from contlab import progress
from contlab.errors import InputError, explained
from contlab.evaluation.datasets.dataset import MAX_ITEMS
from contlab.evaluation.drafts import MAX_SAMPLES, MAX_VARIANTS
from contlab.evaluation.imported import exported, inspect_ai, lm_eval, promptfoo
from contlab.evaluation.imported.log import Cell, Log, numbered
from contlab.evaluation.imported_suite import AS_RUN
from contlab.evaluation.plan import DatasetRecord, Notice, Plan, Variant
from contlab.evaluation.records import Item, Result
from contlab.evaluation.stored import Evaluation, cell_key, item_key, reply_key
from contlab.formats.eval_logs import tool_of
from contlab.registry import Run, RunFilter, Status, Store
from contlab.registry.records import new_id
from contlab.verifiers.base import VERIFIER_VERSION
from contlab.workspace import as_text

FORMATS = "an Inspect log, promptfoo's results, lm-eval's results or a JSONL or CSV export of a run"

_READERS = {"Inspect": inspect_ai.read, "promptfoo": promptfoo.read, "lm-eval": lm_eval.read}
_KIND = "compare"
_CELL = TypeAdapter(Cell)


def import_logs(store: Store, files: Sequence[Path], metric: str | None = None) -> list[Evaluation]:
    """The comparisons that these logs make, newest first. `metric` gives the verdicts."""
    return [_kept(store, _Comparison.of(group)) for group in _grouped(files, metric)][::-1]


def read_baseline(store: Store, path: Path, like: Evaluation | None = None) -> Evaluation:
    """One file as a run in a scratch store. `like` is the run that it will be compared with."""
    with explained(f"{path} cannot be read"):
        path.stat()
    return _kept(store, _Comparison.of([_read(path, None, like)]))


def _read(path: Path, metric: str | None, like: Evaluation | None = None) -> Log:
    if (tool := tool_of(path)) is None:
        raise InputError(f"{path} is not {FORMATS}. `contlab export RUN --out FILE` writes one.")
    if tool == "contlab" and metric:
        raise InputError(f"{path} is an export, which keeps its verdicts. Leave out --metric.")
    with _in_format(path, tool):
        log = exported.read(path, like) if tool == "contlab" else _READERS[tool](path, metric)
        # What would not read back is refused now, and never stored.
        for cell in log.cells:
            _CELL.validate_json(_CELL.dump_json(cell, warnings=False))
        return replace(log, name=str(log.name), id=str(log.id), created=str(log.created))


@contextmanager
def _in_format(path: Path, tool: str) -> Iterator[None]:
    try:
        with explained(f"{path} cannot be read"):
            yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        detail = (
            f"{error} is missing" if isinstance(error, KeyError) else "a value has another type"
        )
        raise InputError(
            f"{path} is not laid out as {tool} writes its results: {detail}. Was it edited?"
        ) from error


def _grouped(files: Sequence[Path], metric: str | None) -> list[list[Log]]:
    """Oldest first. Among several, a log that cannot be read is named and left out."""
    read, problems = [], []
    with progress.task("Reading logs", len(files)) as task:
        for file in _without_parts(files):
            try:
                read.append(_read(file, metric))
            except InputError as error:
                problems.append(error)
            task.done += 1
    if not read:
        raise problems[0]
    for problem in problems:
        progress.note(f"Warning: a log was left out. {problem}")
    groups: list[_Group] = []
    for log in sorted(read, key=lambda log: (log.created, log.path.stat().st_mtime)):
        new = _Group((log.tool, log.tasks), {item.hash for item in log.items()}, {})
        # One task's name may stand for other items under other arguments.
        group = next((g for g in groups if g.key == new.key and g.hashes & new.hashes), new)
        group.hashes.update(new.hashes)
        # A retry, or a copy in another format, replaces the log that it was made from.
        group.logs[log.id or log.path] = log
        groups = [*(each for each in groups if each is not group), group]
    return [list(group.logs.values()) for group in groups]


class _Group(NamedTuple):
    key: object
    hashes: set[str]
    logs: dict[object, Log]


def _without_parts(files: Sequence[Path]) -> Iterator[Path]:
    """lm-eval's samples are read with their results file."""
    given = set(files)
    for file in files:
        whole = lm_eval.results_file(file) if tool_of(file) == "lm-eval" else None
        if whole == file or whole not in given:
            yield file


@dataclass
class _Comparison:
    logs: list[Log]
    names: list[str] = field(default_factory=list)
    items: dict[str, Item] = field(default_factory=dict)
    """By hash."""
    results: dict[str, Result] = field(default_factory=dict)
    """By key."""
    _places: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, logs: list[Log]) -> "_Comparison":
        whole = cls(logs)
        for log, names in zip(logs, _variant_names(logs), strict=True):
            with _in_format(log.path, log.tool):
                whole._add(log, names)
        items, results = whole.items.values(), whole.results.values()
        for item, id in zip(items, list(numbered(item.id for item in items)), strict=True):
            item.id = id
        # A lone metric is the verdict itself.
        alone = len({name for result in results for name in result.metrics}) == 1
        alone &= logs[0].tool in ("Inspect", "lm-eval") and any(
            r.score is not None for r in results
        )
        for result in results:
            item = whole.items[result.item_hash]
            result.item_id, result.cluster, result.tags = item.id, item.cluster, item.tags
            result.metrics = {} if alone else result.metrics
        return whole

    def _add(self, log: Log, names: dict[str, str]) -> None:
        numbers = {own: at for at, own in enumerate(names, len(self.names))}
        self.names += names.values()
        for cell in log.cells:
            item = self.items.setdefault(cell.item.hash, cell.item)
            place = self._places.setdefault(item.hash, item_key(len(self._places)))
            result, name = cell.result, names[cell.result.variant]
            self._check_size(log, result.sample)
            if (key := cell_key(place, numbers[result.variant], result.sample)) in self.results:
                raise InputError(
                    f"{log.path} has two results of {result.variant} for item {cell.item.id!r}. "
                    "Was it joined from two files?"
                )
            self.results[key] = replace(result, variant=name, item_hash=item.hash)
            own = {"input": cell.asked or cell.item.input, "target": cell.item.target}
            if differing := {k: value for k, value in own.items() if value != getattr(item, k)}:
                item.script.setdefault(AS_RUN, {})[name] = differing

    def _check_size(self, log: Log, sample: int) -> None:
        for size, limit, what in (
            (len(self.names), MAX_VARIANTS, "models"),
            (max(sample + 1, log.plan.get("samples", 1)), MAX_SAMPLES, "samples of an item"),
            (len(self.items), MAX_ITEMS, "items"),
        ):
            if not 0 < size <= limit or sample < 0:
                raise InputError(f"{log.path}: one comparison holds at most {limit:,} {what}.")

    def plan(self) -> Plan:
        last = self.logs[-1]
        warnings = {each.message: each for log in self.logs for each in log.warnings}
        samples = 1 + max(result.sample for result in self.results.values())
        return Plan.model_validate(
            {"verifier_version": VERIFIER_VERSION}
            | last.plan
            | {
                "dataset": DatasetRecord(
                    name=as_text(last.name), hash=_hash(sorted(self.items)), items=len(self.items)
                ),
                # No provider has this prefix, so a name from a file can never be called.
                "variants": [
                    Variant(name=name, model=f"imported/{name}", prompt=last.prompts.get(name))
                    for name in self.names
                ],
                "samples": max(samples, last.plan.get("samples", 1)),
                "imported_from": last.plan.get("imported_from") or last.tool,
                "warnings": [*warnings.values(), *self._unscored()],
            }
        )

    def _unscored(self) -> Iterator[Notice]:
        statuses = [result.status for result in self.results.values()]
        if "scored" in statuses and (unscored := statuses.count("unscored")):
            yield Notice(
                code="unscored",
                message=f"The log gives no verdict on {unscored:,} of {len(statuses):,} replies, "
                "which are left out of the rates.",
            )

    @property
    def status(self) -> Status:
        return "done" if any(log.status == "done" for log in self.logs) else self.logs[-1].status


def _variant_names(logs: list[Log]) -> Iterator[dict[str, str]]:
    """For each log. A model that several logs have is told apart by when each was made."""
    owners = [(log, model) for log in logs for model in log.models()]
    models = [model for _, model in owners]
    names = numbered(
        f"{model} ({log.created[:16].replace('T', ' ') or as_text(log.path.stem)})"
        if models.count(model) > 1
        else model
        for log, model in owners
    )
    return ({model: next(names) for model in log.models()} for log in logs)


def _hash(*values: object) -> str:
    found = blake2b(digest_size=16)
    for value in values:
        found.update(to_json(value))
    return found.hexdigest()


def _kept(store: Store, made: _Comparison) -> Evaluation:
    """The same results give the same run. A log that had not ended updates its run."""
    with _in_format(made.logs[-1].path, made.logs[-1].tool):
        plan = made.plan()
    content = _hash(made.status, *made.items.values(), *made.results.values(), plan.verifier)
    origin = {
        "logs": [as_text(log.path.resolve()) for log in made.logs],
        "log_ids": [log.id or content for log in made.logs],
    }
    with store.exclusive("import"):
        earlier = [r for r in store.runs(RunFilter(kinds=[_KIND])) if "log_ids" in r.provenance]
        if same := next((r for r in earlier if r.provenance.get("content") == content), None):
            # Other files, such as a results file beside its samples, may tell more.
            return Evaluation(store, store.update(same.run_id, params=dict(plan)))
        unfinished = (r for r in earlier if r.status != "done")
        old = next((r for r in unfinished if r.provenance["log_ids"] == origin["log_ids"]), None)
        run_id = old.run_id if old else new_id()
        if old:
            store.delete(run_id)
        with store.lease(run_id):
            run = store.create(
                _KIND,
                run_id=run_id,
                status="running",
                name=plan.dataset.name,
                models=made.names,
                params=dict(plan),
                tags=old.tags if old else (),
                provenance=origin,
            )
            _fill(store, run, made)
            # Last, so that an import that was killed is not taken for a whole one.
            provenance = run.provenance | {"content": content}
            return Evaluation(
                store, store.update(run_id, status=made.status, provenance=provenance)
            )


def _fill(store: Store, run: Run, made: _Comparison) -> None:
    evaluation = Evaluation(store, run)
    evaluation.items.put_all((item_key(at), item) for at, item in enumerate(made.items.values()))
    evaluation.results.put_all(made.results.items())
    evaluation.replies.put_all(
        (reply_key(key, turn), reply)
        for key, result in made.results.items()
        for turn, reply in enumerate(result.replies)
    )
