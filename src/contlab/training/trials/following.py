"""Bring the registry up to date with a trial's folder. Any process may, at any time."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from contlab import progress, workspace
from contlab.errors import ContlabError, InputError, LockedError, StoreError
from contlab.execution import output
from contlab.execution.backends import backend
from contlab.execution.jobs import Exit, Job
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Run, Status, Store
from contlab.registry.records import ACTIVE
from contlab.training.importing import save_log, summarise
from contlab.training.log import Log, NotALogError
from contlab.training.readers import printed, read_log
from contlab.training.readers.printed.outcome import failure_of
from contlab.training.stored import PRUNED, Launch, Outcome, Training, job_of
from contlab.training.trials import commands, scoring

LAUNCH_FILE = "launch.json"
# A curve that moves once a second looks live.
FOLLOW_SECONDS = 1.0
# However long a log grows, reading it takes a twentieth of the time.
READ_SHARE = 0.05
_POLL_SECONDS = 0.05  # a short trial's end is seen at once
# Each try waits 30 s for a locked store. Ten minutes outlast a backup, but not a forgotten shell.
_TRIES_WHEN_LOCKED = 20
_LINES_OF_A_CRASH = 200
_STOPPED_AS: dict[str, Status] = {
    "cancelled": "cancelled",
    "interrupted": "interrupted",
    PRUNED: "cancelled",
}
"""By the reason for a stop. Any other reason is a finding of `stop_on`."""


def catch_up_all(store: Store) -> None:
    """What cannot be recorded now, as in a read-only lab, is left for a later command."""
    if not store.accepts_writes():
        progress.note("The lab is locked or read-only, so a live trial is shown as last recorded.")
        return
    for run_id in store.detached():
        try:
            catch_up(store, run_id)
        except (ContlabError, OSError) as error:
            progress.note(f"Run {run_id} is shown as last recorded. {error}")


def catch_up(store: Store, run_id: str) -> Run:
    if run_id in store.detached():
        with recording(store, run_id) as job:
            if (run := store.get(run_id)).status in ACTIVE and run_id in store.detached():
                run = _record(Training(store, run), job)
            if run.status not in ACTIVE:
                store.attach(run_id)
                with suppress(PermissionError):  # Windows keeps a file that is being read
                    output.whole(job.output).unlink(missing_ok=True)  # its curve is stored
    return store.get(run_id)


@contextmanager
def recording(store: Store, run_id: str) -> Iterator[Job]:
    """The sole right to write a trial's record, so that two processes count nothing twice."""
    job = job_of(store, run_id)
    with FileLock(job.folder / "record.lock"):
        yield job


def wait(store: Store, run_id: str, stop: threading.Event | None = None) -> Run:
    """Until it has ended, however it does. Setting `stop` cancels it."""
    *_, ended = follow(store, run_id, stop)
    return ended


def see_through(store: Store, run_id: str, stop: threading.Event | None = None) -> Run:
    """As `wait`, for the command that started it: Ctrl+C ends the job, and is raised again."""
    try:
        return wait(store, run_id, stop)
    except KeyboardInterrupt:
        request_stop(store, run_id, "interrupted")
        wait(store, run_id)
        raise


def follow(store: Store, run_id: str, stop: threading.Event | None = None) -> Iterator[Run]:
    """The run about once a second, and last as it ended."""
    _await_launch(store, run_id)
    run, job, tries = store.get(run_id), job_of(store, run_id), _TRIES_WHEN_LOCKED
    with progress.task(run.name or "Training") as task:
        if not (stop and stop.is_set()):  # so that a short trial is read only once
            _pause(store, run_id, stop, FOLLOW_SECONDS - (time.time() - run.created.timestamp()))
        while run_id in store.detached():
            progress.check_leaving()
            if stop and stop.is_set() and not job.stop_request():
                request_stop(store, run_id)
            try:
                run = catch_up(store, run_id)
                if run.status in ACTIVE:
                    task.detail = _position(Training(store, run))
            except (StoreError, OSError) as error:
                ended = not is_live(store, run_id)
                tries -= ended
                if ended and not (tries and isinstance(error, LockedError)):
                    raise StoreError(
                        f"The trial has ended, and its results are safe in {job.folder}. The next "
                        f"command that can write to the lab records them. {error}"
                    ) from error
                task.detail = "The lab cannot be written to, which does not harm training."
            if run.status not in ACTIVE:
                break
            yield run
            _pause(store, run_id, stop, FOLLOW_SECONDS)
    yield store.get(run_id)


def is_live(store: Store, run_id: str) -> bool:
    """Asks only the job, so it is cheap, and works whatever state the store is in."""
    job = job_of(store, run_id)
    return run_id in store.detached() and not isinstance(
        backend(job.spec().executor).poll(job), Exit
    )


def request_stop(store: Store, run_id: str, reason: str = "cancelled") -> None:
    _await_launch(store, run_id)
    if run_id in store.detached():
        job = job_of(store, run_id)
        job.request_stop(reason)
        backend(job.spec().executor).cancel(job)


def fresh_log(launch: Launch, job: Job) -> tuple[Path, Log]:
    """The trial's log. Where the experiment names none, what the command prints will do."""
    experiment = launch.experiment
    metric = experiment.metric.name if experiment.metric else None
    if experiment.logs != "{run_dir}":
        found = _written(launch, job, metric)
    elif experiment.pattern:
        found = _printed(launch, job, metric)
    else:
        found = _written_or_printed(launch, job, metric)
    found[1].reading.outcome = None  # the supervisor knows better how the job ended
    return found


def _written_or_printed(launch: Launch, job: Job, metric: str | None) -> tuple[Path, Log]:
    def has_metric(log: Log) -> bool:
        return metric is None or metric.lower() in map(str.lower, log.points)

    try:
        written = _written(launch, job, metric)
    except NotALogError as error:
        try:
            return _printed(launch, job, metric)
        except NotALogError as silent:
            if commands.was_typed(launch.experiment):
                raise
            raise NotALogError(f"{silent} {error}") from error
    if not has_metric(written[1]):
        with suppress(NotALogError):
            if has_metric((said := _printed(launch, job, metric))[1]):
                return said
    if missing := launch.experiment.constraints.keys() - written[1].points.keys():
        with suppress(NotALogError):
            points = _printed(launch, job, metric)[1].points
            written[1].points |= {name: points[name] for name in missing & points.keys()}
    return written


def _printed(launch: Launch, job: Job, metric: str | None) -> tuple[Path, Log]:
    if not job.output.exists():
        raise NotALogError("It printed nothing.")
    whole, patterns = output.whole(job.output), launch.experiment.pattern
    if not whole.exists():
        log = _pairs_or_table(job.output, patterns, metric)
    elif whole.stat().st_size < output.MAX_WHOLE_BYTES:
        log = printed.read_output(whole, patterns, metric)
    else:
        log = printed.read_output(whole, patterns, metric, ending=job.output)
    log.reading.files = [workspace.as_text(job.output)]
    return job.output, log


def _pairs_or_table(file: Path, patterns: list[str], metric: str | None) -> Log:
    try:
        return printed.read_output(file, patterns, metric)
    except NotALogError:
        with suppress(InputError):
            if not patterns and (log := read_log(file, metric)[1]).size:
                return log
        raise


def _written(launch: Launch, job: Job, metric: str | None) -> tuple[Path, Log]:
    """The trial's own log: never an earlier run's, and never a later one's in the same place."""
    scoring.check_links(job)

    def read(path: Path) -> tuple[Path, Log]:
        source, log = read_log(path, metric, launch.experiment.pattern)
        written = max(file.stat().st_mtime_ns for file in source.files)
        if written < job.created_ns():
            raise InputError(f"{source.files[0]} is older than this run.")
        if job.kept.exists() and job.exit() and written > job.exit_file.stat().st_mtime_ns:
            raise InputError(f"{source.files[0]} was written over after this run ended.")
        return source.anchor, log

    try:
        return read(launch.log)
    except InputError:
        if not (kept := job.kept / launch.log.name).exists():
            raise
        return read(kept)


def _await_launch(store: Store, run_id: str) -> None:
    """Another process may have made the run, and not yet its job."""
    while store.is_alive(run_id) and run_id not in store.detached():
        time.sleep(_POLL_SECONDS)


def _pause(store: Store, run_id: str, stop: threading.Event | None, seconds: float) -> None:
    """For less, if the job ends or `stop` is set."""
    if run_id not in store.detached():
        return
    job, to_stop = job_of(store, run_id), stop is not None and not stop.is_set()
    poll = backend(job.spec().executor).poll
    for _ in range(round(min(seconds, FOLLOW_SECONDS) / _POLL_SECONDS)):
        time.sleep(_POLL_SECONDS)
        progress.check_leaving()
        if isinstance(poll(job), Exit) or (to_stop and stop and stop.is_set()):
            return


def _record(training: Training, job: Job) -> Run:
    store, run, launch = training.store, training.run, training.launch
    assert launch
    load_corpus()  # a fault in the user's own records must not be blamed on the run
    state = backend(launch.experiment.executor).poll(job)
    if not isinstance(state, Exit):
        if state == "running":
            _read_if_due(training, job)
        return run if run.status == state else store.update(run.run_id, status=state)
    began = job.heartbeat.exists()
    log_problem = _read(training, job) if began else None
    launch.ending, launch.exit_code = state.ending, state.code
    training.reading.outcome = outcome = _outcome(training, state)
    if outcome and outcome.cause == "out_of_memory":
        launch.ending = "out_of_memory"
    if began:
        launch.started = state.started or launch.started or run.created.timestamp()
        launch.seconds = (state.ended or job.heartbeat.stat().st_mtime) - launch.started
    training.save_details()
    if commands.was_typed(launch.experiment) and (spec := job.spec()).command != launch.command:
        job.write_spec(replace(spec, command=launch.command))  # without a key that was typed
    status, error = _verdict(training, state, log_problem)
    pruned = launch.ending == "stopped" and state.detail == PRUNED
    summary = store.get(run.run_id).summary | {"ending": PRUNED if pruned else launch.ending}
    return store.update(run.run_id, status=status, error=error, summary=summary)


def _outcome(training: Training, ended: Exit) -> Outcome | None:
    """None where the machine, and not the job, is the cause."""
    match ended.ending:
        case "finished" | "stopped":
            return Outcome(state="finished" if ended.ending == "finished" else "stopped")
        case "timed_out":
            return Outcome(state="failed", cause="timed_out", line=ended.detail)
        case "out_of_memory":
            return Outcome(state="failed", cause="out_of_memory", line=ended.detail)
        case "crashed":
            failure = failure_of(training.output_tail(_LINES_OF_A_CRASH).splitlines())
            if failure.cause is None and (ended.code or 0) < 0:
                failure.cause = "killed"
            return failure
    return None


def _read_if_due(training: Training, job: Job) -> None:
    """The time of the next reading is shared by all processes, as a file's date."""
    due, began = job.folder / "next-read.tmp", time.time()
    if due.exists() and began < due.stat().st_mtime:
        return
    assert training.launch
    if training.launch.started is None:
        training.launch.started = job.created_ns() / 1e9
        training.save_details()
    _read(training, job)
    due.touch()
    os.utime(due, (began, began + (time.time() - began) / READ_SHARE))


def _read(training: Training, job: Job) -> str | None:
    """Store the log so far, or say why not."""
    assert training.launch
    try:
        anchor, log = fresh_log(training.launch, job)
    except (InputError, OSError) as error:
        if scoring.is_due(training.launch.experiment, job):
            anchor, log = job.printed_by(scoring.EVALUATE), Log()  # its figure needs no curve
        elif commands.was_typed(training.launch.experiment):
            return f"no metric was read. {error}"
        else:
            return f"its log was not read. {error} Check `logs` in the experiment."
    unscored = scoring.add_to(log, training.launch.experiment, job)
    save_log(training, log)
    is_typed = commands.was_typed(training.launch.experiment)
    if is_typed and log.params.keys() - training.run.params.keys():
        params = log.params | training.run.params
        training.run = training.store.update(training.run.run_id, params=params)
    if training.run.provenance.get("log") != str(anchor):
        provenance = {**training.run.provenance, "log": str(anchor)}
        training.store.update(training.run.run_id, provenance=provenance)
    try:
        summarise(training)
    except InputError as error:
        return unscored or f"the experiment's `metric` does not fit its log. {error}"
    return unscored


def _verdict(training: Training, ended: Exit, log_problem: str | None) -> tuple[Status, str | None]:
    assert training.launch
    detail = f" {ended.detail}".rstrip()
    match training.launch.ending:
        case "finished" if log_problem:
            return "failed", f"The command ended well, but {log_problem}"
        case "finished":
            return "done", None
        case "stopped" if ended.detail in _STOPPED_AS:
            return _STOPPED_AS[ended.detail], None
        case "stopped":
            return "failed", f"Stopped early by stop_on: {ended.detail}."
        case "timed_out":
            limit = training.launch.experiment.timeout or 0
            own = f"The command was ended at its time-out of {limit:g} s."
            return "failed", f"The command timed out.{detail}" if detail else own
        case "out_of_memory":
            return "failed", f"The command ran out of memory.{detail}{_last_line(training)}"
        case "preempted":
            return "interrupted", ended.detail or "The system ended it, as it does to shut down."
        case "lost":
            return "failed", (
                "The trial was lost: its supervisor ended without a record, as when a machine "
                f"restarts. This says nothing about the experiment.{detail}"
            )
        case "never_started":
            return "interrupted", f"The job never started.{detail}"
    return "failed", f"The command {_cause(ended.code)}.{_last_line(training)}"


def _last_line(training: Training) -> str:
    line = training.output_tail(1)[:500]
    if training.launch and training.launch.snapshot and "No such file" in line:
        line += ". It ran on a snapshot, which leaves out large outputs unless `data` lists them."
    return line and f" Its last line: {line}"


def _position(training: Training) -> str:
    primary = training.run.summary.get("primary")
    if not primary or primary["last_value"] is None:
        return training.output_tail(1)[:100] or training.run.status
    step = training.table.get(primary["metric"]).steps[-1]
    return (
        f"{training.reading.step_name} {step:.10g}: {primary['metric']} "
        f"{primary['last_value']:.4g} (best {primary['best_value']:.4g})"
    )


def _cause(code: int | None) -> str:
    if code is None:
        return "did not start"
    cause = f"ended with exit code {code}"
    if code < 0:
        cause = f"was ended by signal {-code} ({signal.strsignal(-code)})"
    if code in (-9, 128 + 9):  # SIGKILL, which Windows does not name
        cause += ", which is often the system's answer to a lack of memory"
    return cause
