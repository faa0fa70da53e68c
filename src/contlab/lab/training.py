"""Import a log; start a training job, and wait for, stop, read or watch one.

As a program, this is the watcher behind `run --notify`. It reads its options on standard input.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from contlab import progress
from contlab.agent.review.logs import evaluations_in, import_path
from contlab.errors import InputError, StoreError
from contlab.execution import output
from contlab.execution.jobs import Executor
from contlab.knowledge.findings import Finding, figure
from contlab.lab import open_lab
from contlab.options import BaseOptions, RunOptions
from contlab.registry import Run, Status, Store
from contlab.registry.records import ACTIVE, listed
from contlab.system import processes, shell
from contlab.training.experiment import Experiment, JudgedMetric, Value
from contlab.training.readers.printed import patterns
from contlab.training.report import TrainingReport, report
from contlab.training.signals.primary import Primary
from contlab.training.stored import KINDS, Training
from contlab.training.sweeps.importing import sweep_of
from contlab.training.trials import commands, following, watching
from contlab.training.trials.launching import launch

if TYPE_CHECKING:
    from contlab.lab.imported import ImportedReport


class MetricOptions(BaseOptions):
    metric: str | None = None
    """The logged metric to judge the run by. Add :min or :max to say which way is better."""


class PatternOptions(BaseOptions):
    pattern: list[str] = []
    """A regular expression for printed lines, with a named group for each metric and the step."""


class ImportOptions(PatternOptions):
    metric: str | None = None
    """The series (add :min or :max), or an evaluation's score, to judge the run by."""
    path: Path = Field(kw_only=False)
    """A log, an exported run, or a folder to search."""


class _NotifyOptions(BaseOptions):
    notify: list[str] = []
    """An Apprise address, such as ntfy://TOPIC, to tell of findings and the end. Needs an extra."""


class JobOptions(MetricOptions, PatternOptions, _NotifyOptions):
    params: dict[str, Value] = {}
    """Values for parameters that the experiment declares."""
    executor: Executor | None = None
    """Where it and its follow-ups run: here, on the Ray cluster at RAY_ADDRESS, or by sbatch."""
    detach: bool = False
    """Return at once, and leave the job running."""
    snapshot: bool = False
    """Run on a copy of the folder's code, with its data linked."""


class LaunchOptions(JobOptions):
    experiment: Path = Field(kw_only=False)
    """An experiment.yaml, or its folder."""


class WatchOptions(MetricOptions, PatternOptions, _NotifyOptions):
    run_or_path: str = Field(kw_only=False)
    """A run, a log, or a folder to search for one."""
    # Longer than most jobs go between two lines of their log.
    idle: float = Field(3600, gt=0)
    """Take a log's job as ended once the log is this many seconds old."""


class Output(BaseModel):
    run_id: str
    output: str


class Watched(TrainingReport):
    findings: list[Finding]
    ended: str
    """How it ended, as a sentence."""


class SweepMember(BaseModel):
    run_id: str
    name: str
    status: Status
    params: dict[str, Any]
    primary: Primary | None


class ImportedSweep(TrainingReport):
    sweep_id: str
    runs: list[SweepMember]
    """Every run that the path held, this one first."""


def import_log(
    store: Store, options: ImportOptions
) -> "ImportedSweep | TrainingReport | ImportedReport":
    """Keep a training log, or one of Inspect, promptfoo or lm-eval, as a run: only once."""
    patterns.check(options.pattern)
    runs = import_path(store, options.path, options.metric, options.pattern)
    if runs[0].kind not in KINDS:
        from contlab.lab.imported import ImportedReport

        return ImportedReport(**runs[0].summary, runs=list(map(listed, runs)))
    newest = report(store, runs[0])
    if not (sweep := runs[1:] and sweep_of(store, runs)):
        return newest
    members = [SweepMember(**dict(each), primary=each.summary.get("primary")) for each in runs]
    return ImportedSweep(**dict(newest), sweep_id=sweep.run_id, runs=members)


def run(store: Store, options: LaunchOptions) -> TrainingReport:
    """Start the training command of an experiment.yaml, and follow it unless it is detached."""
    return _start(store, Experiment.load(options.experiment), options)


def run_words(store: Store, options: JobOptions, words: Sequence[str]) -> TrainingReport:
    """An experiment.yaml, or else a command. For the command line alone, since it runs anything."""
    if not words:
        raise InputError(
            "Name an experiment.yaml, or give a command, as in `contlab run -- python train.py`."
        )
    first = Path(words[0])
    if first.suffix.lower() in (".yaml", ".yml") and words[1:]:
        raise InputError(f"{first} takes no {words[1]!r}. Give a value with --set NAME=VALUE.")
    is_program = shell.find_program(words[0], Path.cwd())
    if is_program and not first.is_dir() and first.suffix not in (".yaml", ".yml"):
        return _start(store, commands.Typed.of(words), options)
    if words[1:] or first.suffix in (".py", ".sh"):
        example = f"python {first}" if first.suffix == ".py" else "python train.py"
        raise InputError(
            f"{words[0]} is not a program that can be run. Give the whole command, as in "
            f"`contlab run -- {example}`."
        )
    return _start(store, Experiment.load(first), options)


def _start(store: Store, experiment: Experiment, options: JobOptions) -> TrainingReport:
    def record_as_typed(started: Run) -> None:
        training = Training(store, started)
        assert training.launch
        training.launch.command = experiment.command
        training.save_details()
        store.update(started.run_id, params=commands.params_of(experiment.command))

    if options.snapshot:
        experiment.snapshot = True
    if options.metric:
        experiment.metric = _judged_by(options.metric, experiment.metric)
    experiment.pattern = options.pattern or experiment.pattern
    patterns.check(experiment.pattern)
    watching.notifier(notify := options.notify)  # a bad address starts nothing
    on_start = record_as_typed if isinstance(experiment, commands.Typed) else None
    started = launch(
        store, experiment, options.params, executor=options.executor, on_start=on_start
    )
    telling = _watch_in_background(store, started.run_id, notify) if notify else None
    if not options.detach:
        with suppress(KeyboardInterrupt):
            following.see_through(store, started.run_id, progress.stop_event())
            if telling:
                telling.join()
    return report(store, store.get(started.run_id))


def _judged_by(asked: str, declared: JudgedMetric | None) -> JudgedMetric:
    name, _, direction = asked.rpartition(":")
    given = {"name": name, "direction": direction}
    if direction not in ("min", "max"):
        given = {"name": asked}
    same = declared.model_dump() if declared and declared.name == given["name"] else {}
    return JudgedMetric.model_validate(same | given)


def wait(store: Store, options: RunOptions) -> TrainingReport:
    """Wait for a training job to end. Giving up the wait leaves it running."""
    progress.running(run_id := store.find(options.run, KINDS).run_id)
    for _ in following.follow(store, run_id):
        progress.check_stop()
    return report(store, store.get(run_id))


def stop(store: Store, options: RunOptions) -> TrainingReport:
    """End a training job and all its processes. Its curve so far is kept."""
    found = launched(store, options.run).run
    if found.status not in ACTIVE:
        progress.note(f"{found.run_id} had ended already.")
    following.request_stop(store, found.run_id)
    return report(store, following.wait(store, found.run_id))


def logs(store: Store, options: RunOptions) -> Output:
    """Give what a training job's command has printed so far."""
    run_id, pieces = output_of(store, options.run)
    return Output(run_id=run_id, output="".join(pieces))


def output_of(store: Store, ref: str, *, follow: bool = False) -> tuple[str, Iterator[str]]:
    """The run's id, and what its command has printed."""
    training = launched(store, ref)
    run_id = training.run.run_id
    return run_id, output.follow(
        training.job.output, lambda: follow and following.is_live(store, run_id)
    )


def watch(store: Store, options: WatchOptions) -> Watched:
    send = watching.notifier(options.notify)
    patterns.check(options.pattern)

    def tell(title: str, body: str) -> None:
        progress.note(f"{title}. {body}")
        send(title, body)

    try:
        last, findings = watching.watch(store, _states(store, options), tell, options.metric)
    except StoreError as error:
        send(f"{options.run_or_path}: not recorded", str(error))
        raise
    shown, ended = report(store, last), _ending(Training(store, last), options.idle)
    send(f"{last.name or last.run_id}: {last.status if shown.launch else 'ended'}", ended)
    return Watched(**dict(shown), findings=findings, ended=ended)


def _watch_in_background(store: Store, run_id: str, notify: list[str]) -> threading.Thread:
    """Watch apart from the terminal. The thread ends when the watcher has."""
    watcher = processes.start_apart(
        [sys.executable, "-P", "-m", __name__],
        env={**os.environ, "CONTLAB_HOME": str(store.home.resolve())},
        stdin=subprocess.PIPE,  # an address holds a token, and `ps` shows arguments to every user
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    assert watcher.stdin
    with watcher.stdin as pipe:
        pipe.write(WatchOptions(run_or_path=run_id, notify=notify).model_dump_json().encode())
    waiting = threading.Thread(target=watcher.wait, daemon=True)
    waiting.start()
    return waiting


def _states(store: Store, options: WatchOptions) -> Iterator[Run]:
    """A path may name a log that its job has yet to make."""
    run_or_path = options.run_or_path
    if (path := Path(run_or_path)).exists() or {"/", os.sep, "."} & {*run_or_path}:
        if evaluations_in(path):
            raise InputError(
                f"{path} holds the results of an evaluation, which has no curve to watch. "
                "`contlab import` reads it as a comparison."
            )
        return watching.follow_log(store, path, options.metric, options.idle, options.pattern)
    found = Training.find(store, run_or_path)
    if found.launch:
        if options.pattern:
            raise InputError(
                f"{found.run.run_id} is read as it was started. Give --pattern to `contlab run`."
            )
        return following.follow(store, found.run.run_id)
    metric = options.metric or found.metric
    return watching.follow_import(store, found.run, metric, options.idle, options.pattern)


def launched(store: Store, ref: str) -> Training:
    training = Training.find(store, ref)
    if training.launch is None:
        raise InputError(f"{training.run.run_id} was imported from a log, so it has no job here.")
    return training


def _ending(training: Training, idle: float) -> str:
    run = training.run
    if training.launch:
        said = f"Run {run.run_id} is {run.status}. {run.error or ''}".strip()
    elif watching.has_finished(training):
        said = "The log says that its job has finished."
    else:
        said = f"The log has not grown for {idle:g} s, so its job has ended or stalled."
    primary = run.summary.get("primary") or {}
    if primary.get("best_value") is not None:
        said += f" Best {primary['metric']}: {figure(primary['best_value'])}"
        said += (
            "." if primary["last_value"] is None else f"; last: {figure(primary['last_value'])}."
        )
    return said


if __name__ == "__main__":
    with open_lab() as lab:
        watch(lab, WatchOptions.model_validate_json(sys.stdin.buffer.read()))
