"""Record an experiment's command as a run, and hand it to a back end as a job."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from contlab import progress, settings
from contlab.errors import ConflictError, InputError
from contlab.execution import shipping, supervisor
from contlab.execution.backends import backend, local
from contlab.execution.jobs import Executor, Job, Spec, Step
from contlab.execution.snapshots import Code, hashes_of
from contlab.registry import Run, RunFilter, Store
from contlab.registry.records import ACTIVE, new_id
from contlab.training import sources
from contlab.training.experiment import Experiment, Value
from contlab.training.stored import KIND, KINDS, Launch, Training, job_of
from contlab.training.trials import following, scoring

# A file that changed during one of the newest runs in a folder is taken for output, and not code.
_RUNS_WHOSE_OUTPUT_IS_KNOWN = 20
_ran_in = WeakKeyDictionary[Store, dict[Path, tuple[str, list[tuple[float, float]]]]]()
"""By folder, the newest run that `_runs_in` has read, and what it found. A search asks it often."""


class Staged(Protocol):
    """Code to run in place of what the experiment's folder holds."""

    @property
    def hash(self) -> str: ...

    @property
    def diff(self) -> str: ...

    def steps(self, job: Job, experiment: Experiment) -> list[Step]:
        """Put it in the job's folder. The first step is the experiment's command."""

    def files(self, cwd: Path) -> dict[str, str]:
        """As `Code.files`, of the copy that the command runs in."""


def launch(
    store: Store,
    experiment: Experiment,
    overrides: Mapping[str, Value] | None = None,
    *,
    name: str | None = None,
    parent_id: str | None = None,
    tags: Iterable[str] = (),
    executor: Executor | None = None,
    parallel: bool = False,
    on_start: Callable[[Run], None] | None = None,
    staged: Staged | None = None,
) -> Run:
    """Returns once the job is submitted. `parallel` says that others will start beside it.

    `on_start` gets the run before its job can begin, so nothing runs that the caller has not noted.
    """
    experiment = experiment.with_values(overrides or {})
    experiment.executor = executor or experiment.executor
    capacity(experiment)
    if parent_id and not staged:
        _check_code_is_parents(store, parent_id, experiment)
    # One launch at a time, since each must know where the others run.
    with store.exclusive("launch"):
        others = _live_jobs(store)
        apart = bool(staged) or _needs_snapshot(experiment, others, parallel)
        _check_log_is_free(experiment, others, apart)
        code = staged or code_of(store, experiment)
        provenance, diff = _origin(code)
        started = store.start(
            KIND,
            status="queued",
            name=name or experiment.name,
            parent_id=parent_id,
            tags=tags,
            params=experiment.values,
            provenance=provenance | {"snapshot": apart},
        )
        with started as run, following.recording(store, run.run_id) as job:
            if diff:
                (job.folder / "code.diff").write_text(diff, "utf-8", newline="")
            spec = _prepare(Training(store, run), experiment, code, apart)
            if spec.executor == "local":
                spec = local.with_gpus(spec, others, parallel=parallel)
            job.write_spec(spec)
            if on_start:
                on_start(run)
            run = run if spec.may_queue else store.update(run.run_id, status="running")
            store.detach(run.run_id)
            try:
                backend(spec.executor).submit(job)
            except KeyboardInterrupt:
                job.request_stop("interrupted")
                raise
    return run


def capacity(experiment: Experiment) -> int:
    """How many of its trials are worth running at once. InputError if none could start."""
    if not experiment.folder.is_dir():
        raise InputError(f"The experiment's folder, {experiment.folder}, no longer exists.")
    nowhere = settings.home().resolve() / "runs"
    spec = _spec(experiment, experiment.folder, Job(nowhere))
    if experiment.evaluate and experiment.executor == "local":
        local.check(replace(spec, command=experiment.evaluate), "evaluate")
    return backend(experiment.executor).check(spec)


def _check_code_is_parents(store: Store, parent_id: str, experiment: Experiment) -> None:
    """A follow-up runs the folder's code, and the referee leaves its changes out of the folder."""
    job = job_of(store, parent_id)
    if job.exists() and job.spec().bounds and (job.folder / "code.diff").exists():
        ran = Training(store, store.get(parent_id)).details.code
        if hashes_of(experiment.folder, list(ran)) != ran:
            raise ConflictError(
                f"Run {parent_id} had a change that the working folder lacks, so a follow-up would "
                "run other code. Apply the change first, or search with `contlab research`."
            )


def _origin(code: Code | Staged) -> tuple[dict[str, object], str]:
    """What the run's record says of its code, and its diff."""
    if not isinstance(code, Code):
        return {"scripts": {}, "code_hash": code.hash}, code.diff
    origin: dict[str, object] = {"scripts": code.named, "code_hash": code.hash}
    if not (commit := code.commit()):
        return origin, ""
    diff = code.diff()
    return origin | {"commit": commit, "dirty": bool(diff)}, diff


def _steps(code: Code, job: Job, experiment: Experiment, apart: bool) -> list[Step]:
    """A scorer that is not told of {run_dir} looks for the outputs where the command ran."""
    run_dir = job.folder / "run"
    cwd = code.snapshot(job.folder / "code") if apart else experiment.folder
    steps = [Step("", experiment.arguments(run_dir), str(cwd))]
    if experiment.evaluate:
        if any("{run_dir}" in part for part in experiment.evaluate):
            cwd = code.snapshot(job.copy_for(scoring.EVALUATE))
        command = experiment.arguments(run_dir, experiment.evaluate)
        steps.append(Step(scoring.EVALUATE, command, str(cwd)))
    return steps


def _prepare(training: Training, experiment: Experiment, code: Code | Staged, apart: bool) -> Spec:
    job = training.job
    run_dir = job.folder / "run"
    try:
        run_dir.mkdir()
        if isinstance(code, Code):
            training.details.code, steps = code.files, _steps(code, job, experiment, apart)
        else:
            steps = code.steps(job, experiment)
            training.details.code = code.files(Path(steps[0].cwd))
    except OSError as error:
        raise InputError(f"The trial's folder could not be prepared: {error}.") from error
    first, cwd, hidden = steps[0], Path(steps[0].cwd), settings.secrets(short_keys=True)
    training.details.launch = launch = Launch(
        experiment=experiment,
        command=[settings.redact(part, hidden) for part in experiment.arguments(run_dir)],
        run_dir=str(run_dir),
        home=training.store.real_home,
        snapshot=cwd if apart else None,
    )
    training.save_details()
    sources.keep(training)
    spec = _spec(experiment, cwd, job)
    spec = replace(spec, command=first.command, env=first.env, bounds=first.bounds, then=steps[1:])
    if experiment.stop_on:
        (job.folder / following.LAUNCH_FILE).write_text(launch.model_dump_json(), "utf-8")
        monitor = supervisor.command_for(job, f"{__package__}.watching")
        spec = replace(spec, monitor=monitor)
    if experiment.executor == "ray":
        files = shipping.listing(experiment.folder, without=launch.home)
        files |= shipping.listing(cwd) if apart else {}
        spec = replace(spec, files=list(files))
    return spec


def _spec(experiment: Experiment, cwd: Path, job: Job) -> Spec:
    run_dir = job.folder / "run"
    log = experiment.log_path(cwd, run_dir)
    return Spec(
        command=experiment.arguments(run_dir),
        cwd=str(cwd),
        executor=experiment.executor,
        timeout=experiment.timeout,
        cpus=experiment.resources.cpus,
        gpus=experiment.resources.gpus,
        keep=None if log.is_relative_to(job.folder) else str(log),
        options=experiment.slurm,
    )


def _live_jobs(store: Store) -> dict[Path, Spec]:
    jobs = (job_of(store, run_id) for run_id in store.detached())
    return {job.folder: job.spec() for job in jobs if job.exists() and not job.exit()}


def _needs_snapshot(experiment: Experiment, others: Mapping[Path, Spec], parallel: bool) -> bool:
    """A job that may wait in a queue must not run whatever the code has become."""
    if experiment.snapshot is not None:
        return experiment.snapshot
    in_use = any(Path(other.cwd) == experiment.folder for other in others.values())
    if in_use and not parallel:
        progress.note("Another trial is running in this folder, so this one runs on a snapshot.")
    spec = _spec(experiment, experiment.folder, Job(Path("/{job}")))
    if spec.gpus and spec.executor == "local":
        spec = local.with_gpus(spec, others, parallel=parallel)
    return in_use or parallel or spec.may_queue


def _check_log_is_free(experiment: Experiment, others: Mapping[Path, Spec], apart: bool) -> None:
    log = experiment.log_path(experiment.folder, Path("/{run_dir}"))
    if apart and not Path(experiment.logs).is_absolute():
        return
    for folder, other in others.items():
        if other.keep == str(log):
            raise ConflictError(
                f"Run {folder.parent.name} is writing {log}, and the two would mix their results. "
                "Wait for it, or have the command log under {run_dir}."
            )


def _runs_in(store: Store, folder: Path) -> list[tuple[float, float]]:
    """From when to when the newest jobs ran in the folder itself, and not on a snapshot."""
    known = _ran_in.setdefault(store, {})
    read_to, earlier = known.get(folder, ("", []))
    found, newest, have_ended = list[tuple[float, float]](), read_to, True
    for run in store.matching(RunFilter(kinds=KINDS, provenance={"scripts": ""})):
        if run.run_id <= read_to or len(found) == _RUNS_WHOSE_OUTPUT_IS_KNOWN:
            break
        newest = max(newest, run.run_id)
        if not run.provenance.get("snapshot"):
            have_ended &= run.status not in ACTIVE
            ran = Training(store, run).launch
            if ran and ran.started and ran.experiment.folder == folder:
                found.append((ran.started, ran.started + (ran.seconds or math.inf)))
    found = [*found, *earlier][:_RUNS_WHOSE_OUTPUT_IS_KNOWN]
    if have_ended and newest < new_id():  # an id from a clock that is ahead would hide later runs
        known[folder] = newest, found
    return found


def code_of(store: Store, experiment: Experiment) -> Code:
    folder, scorers = experiment.folder, (*experiment.evaluate, *experiment.holdout)
    return Code(
        folder,
        arguments=[
            *experiment.arguments(Path("/{run_dir}")),
            *(experiment.fill(word, Path("/{run_dir}")) for word in scorers),
        ],
        data=list(map(experiment.path, experiment.data)),
        log=Path(os.path.normpath(folder / experiment.fill(experiment.logs, Path("/{run_dir}")))),
        runs=_runs_in(store, folder),
        ignored=experiment.file,
    )
