"""Findings of a run that is still going: to tell the user of, and for `stop_on`.

As a program, this is the monitor that a supervisor starts beside a trial that has `stop_on`.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from contlab import progress
from contlab.errors import InputError, StoreError, missing_extra
from contlab.execution.jobs import Job
from contlab.knowledge.findings import Finding, said_once
from contlab.registry import Run, Series, Store
from contlab.registry.records import ACTIVE
from contlab.training.cleaning import clean
from contlab.training.importing import import_log, refresh
from contlab.training.signals.assessment import assess_observed
from contlab.training.signals.observed import Observed
from contlab.training.stored import EPOCHS, Launch, Training
from contlab.training.trials import following

# One NaN or one spike at the end of a live curve is often followed by recovery.
_CONFIRMING_POINTS = 2
# Validation may simply not have begun.
_ONLY_AT_THE_END = ("no_validation",)

Tell = Callable[[str, str], None]
"""Takes a title and a body."""


def lasting_findings(observed: Observed) -> list[Finding]:
    """Those that held before the newest points too. The curve so far may not fit its metric."""
    cut = -_CONFIRMING_POINTS
    before = {name: Series(s.steps[:cut], s.values[:cut]) for name, s in observed.series.items()}
    try:
        found = assess_observed(observed).findings
        earlier = assess_observed(replace(observed, series=before)).findings if found else []
    except InputError:
        return []
    held = {finding.code for finding in earlier}
    return [finding for finding in found if finding.code in held]


def watch(
    store: Store, states: Iterator[Run], tell: Tell, metric: str | None = None
) -> tuple[Run, list[Finding]]:
    """Tell each alarm once, as a run goes through `states`. Returns the last, with its alarms."""
    told: set[str] = set()

    def tell_new(run: Run, findings: list[Finding]) -> list[Finding]:
        alarms = [finding for finding in findings if finding.severity == "alarm"]
        for finding in (each for each in said_once(alarms) if each.code not in told):
            told.add(finding.code)
            tell(f"{run.name or run.run_id}: {finding.code}", finding.summary)
        return alarms

    seen = None
    for run in states:
        with suppress(StoreError):
            training = Training(store, run)
            if seen != (seen := training.details.fingerprints) and run.status != "queued":
                live = lasting_findings(Observed.of(training, metric))
                tell_new(run, [each for each in live if each.code not in _ONLY_AT_THE_END])
    final: list[Finding] = []
    with suppress(InputError):
        final = assess_observed(Observed.of(Training(store, run), metric)).findings
    return run, tell_new(run, final)


def follow_log(
    store: Store, path: Path, metric: str | None, idle: float, patterns: Sequence[str] = ()
) -> Iterator[Run]:
    """Another job's log, until it says that it has finished or is silent for `idle` seconds."""
    began, run = time.time(), None
    with progress.task(f"Watching {path.name or path}") as task:
        while True:
            progress.check_leaving()
            progress.check_stop()
            looked = time.monotonic()
            try:
                with progress.shown_on(progress.Display()):
                    read = import_log(store, path, metric, patterns)
                    run = following.catch_up(store, read.run_id)
            except InputError as error:
                # It may be empty still, or in the middle of being written again.
                if time.time() - began > idle:
                    raise
                if task.detail != (detail := str(error).partition("\n")[0]) and run is None:
                    progress.note(f"Waiting for a log. {detail}")
                task.detail = detail
            else:
                training, task.detail = Training(store, run), ""
                yield run
                with suppress(OSError):
                    began = max(Path(file).stat().st_mtime for file in training.reading.files)
                over = run.status not in ACTIVE if training.launch else has_finished(training)
                if over or (time.time() - began > idle and not training.launch):
                    return
            time.sleep(_pause_after(looked))


def follow_import(
    store: Store, run: Run, metric: str | None, idle: float, patterns: Sequence[str] = ()
) -> Iterator[Run]:
    """As `follow_log`, but a run of a database is not left for a newer one."""
    if "log_key" not in run.provenance:
        yield from follow_log(store, Path(run.provenance["log"]), metric, idle, patterns)
        return
    while True:
        progress.check_leaving()
        progress.check_stop()
        looked = time.monotonic()
        yield (run := refresh(store, run))
        training = Training(store, run)
        if has_finished(training) or time.time() - (training.reading.modified or 0) > idle:
            return
        time.sleep(_pause_after(looked))


def has_finished(training: Training) -> bool:
    """Whether its log says so. Most formats cannot, and a job that prints NaN may go on."""
    outcome = training.reading.outcome
    ended = outcome and outcome.state != "running" and outcome.cause != "nan"
    return bool(ended or training.reading.facts.get("finished"))


def notifier(urls: list[str]) -> Tell:
    """An address holds a token, so it is never repeated, not even in an error."""
    if not urls:
        return lambda title, body: None
    try:
        import apprise
    except ImportError as error:
        raise missing_extra("--notify", "notify") from error
    services = apprise.Apprise()
    if not all(services.add(url) for url in urls):
        raise InputError(
            "--notify takes an Apprise address, such as ntfy://TOPIC or slack://TOKEN/CHANNEL, "
            "and this is not one."
        )

    def tell(title: str, body: str) -> None:
        if not services.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
            progress.note("The notification could not be sent. Check the --notify address.")

    return tell


def _pause_after(looked: float) -> float:
    return max(following.FOLLOW_SECONDS, (time.monotonic() - looked) / following.READ_SHARE)


def _monitor(job: Job) -> None:
    """It reads only the log, so it works with no terminal and whatever state the store is in."""
    launch = Launch.model_validate_json((job.folder / following.LAUNCH_FILE).read_bytes())
    parent, experiment = os.getppid(), launch.experiment
    while os.getppid() == parent:
        looked = time.monotonic()
        with suppress(InputError, OSError):
            _, log = following.fresh_log(launch, job)
            series = {name: Series(*each) for name, each in clean(log).items() if name != EPOCHS}
            seen = Observed(series, reading=log.reading, params=experiment.values)
            for finding in lasting_findings(seen.under(experiment)):
                if finding.code in experiment.stop_on:
                    job.request_stop(finding.code)
                    return
        time.sleep(_pause_after(looked))


if __name__ == "__main__":
    _monitor(Job(Path(sys.argv[1])))
