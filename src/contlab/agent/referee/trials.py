"""Run a version of a line's code on a seed, once, and read what came of it."""

import math
from dataclasses import dataclass
from itertools import takewhile

from contlab import progress
from contlab.agent.referee import values
from contlab.agent.referee.lines import Line, Purpose, Trial, locked
from contlab.agent.referee.staging import Version
from contlab.errors import InputError, NotFoundError
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.findings import Finding, figure
from contlab.registry import Run, digest
from contlab.registry.records import ACTIVE
from contlab.training.experiment import Experiment, Param
from contlab.training.signals.assessment import assess
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Pairing
from contlab.training.stored import Training, was_cut_short
from contlab.training.trials import following, scoring
from contlab.training.trials.launching import launch

# With no `timeout`, one endless loop would take the whole night.
_TIMES_AS_LONG, _SHORTEST_LIMIT_SECONDS = 10, 60
_LINES_OF_OUTPUT = 20


class CutShortError(InputError):
    """A trial was stopped or lost, or was never started. That says nothing about its code."""


class StillRunningError(Exception):
    """For a caller that does not wait."""


@dataclass
class Trials:
    line: Line
    idea: int | None = None
    """The number of the idea that new runs are spent on."""
    may_launch: bool = True
    may_wait: bool = True

    def get(self, tree: str, seed: int, purpose: Purpose, *, holdout: bool = False) -> Trial:
        """One that was launched before, by any process, is not launched again."""
        line = self.line
        with locked(line.store):
            known = (t for t in line.trials if (t.tree, t.seed) == (tree, seed))
            trial = next((t for t in map(self._caught_up, known) if t.state != "cut"), None)
            if trial is None and not self.may_launch:
                raise CutShortError("It was interrupted before its run had ended.")
            is_ours = trial is None
            trial = trial or self._launch(tree, seed, purpose, holdout)
        if trial.state == "live":
            if not self.may_wait:
                raise StillRunningError
            if is_ours:
                following.see_through(line.store, trial.run_id, progress.stop_event())
            else:
                for _ in following.follow(line.store, trial.run_id):
                    progress.check_stop()
            with locked(line.store):
                trial = self._caught_up(trial)
            progress.check_stop()
        if trial.state == "cut":
            raise CutShortError(f"Run {trial.run_id} was cut short. {trial.problem}".strip())
        return trial

    def _launch(self, tree: str, seed: int, purpose: Purpose, holdout: bool) -> Trial:
        line = self.line
        experiment = line.experiment_at(tree).model_copy(update={"timeout": self._limit(tree)})
        if name := values.seed_of(experiment):
            param = Param(value=seed_value(experiment, seed), role="seed")
            experiment.params = experiment.params | {name: param}

        def trial(run: Run) -> Trial:
            return Trial(run_id=run.run_id, tree=tree, seed=seed, purpose=purpose, idea=self.idea)

        diff = line.diff(line.start.tree, tree)
        run = launch(
            line.store,
            experiment,
            parent_id=line.run_id,
            tags=[purpose],
            on_start=lambda run: line.trials.put(run.run_id, trial(run)),
            staged=Version(line.repository, line.start, line.layout, tree, diff, holdout),
        )
        return trial(run)

    def _limit(self, tree: str) -> float | None:
        line = self.line
        heads, declared = {*line.heads}, line.layout.experiment.timeout
        times = [t.seconds for t in line.trials if t.tree in heads and t.result and t.seconds]
        if declared or not times or tree == line.start.tree:
            return declared
        return math.ceil(max(_SHORTEST_LIMIT_SECONDS, _TIMES_AS_LONG * max(times)))

    def _caught_up(self, trial: Trial) -> Trial:
        """What it came to is kept with the line, so that deleting its run loses nothing."""
        if trial.state != "live":
            return trial
        try:
            run = following.catch_up(self.line.store, trial.run_id)
        except NotFoundError:
            trial = trial.model_copy(update={"state": "cut", "problem": "Its run was deleted."})
        else:
            if run.status in ACTIVE:
                return trial
            trial = _ended(self.line, trial.model_copy(), Training(self.line.store, run))
        self.line.trials.put(trial.run_id, trial)
        return trial


def seed_value(experiment: Experiment, seed: int) -> int:
    name = values.seed_of(experiment)
    own = str(experiment.values[name]) if name else ""
    return seed + (int(own) if own.isdecimal() else 0)


def judged_by(line: Line) -> Trial | None:
    """The first trial with a value. Its metric is the line's, whatever a change may log."""
    return next((trial for trial in line.trials if trial.result), None)


def findings_of(line: Line, trial: Trial) -> list[Finding]:
    try:
        return assess(_training(line, trial), metric=_metric(line)).findings
    except InputError:
        return []


def explaining_lines(line: Line, trial: Trial) -> str:
    """From its last traceback on, or else the end of what it printed."""
    training = _training(line, trial)
    ended = training.job.exit()
    text = training.output_tail(10 * _LINES_OF_OUTPUT)
    if ended and scoring.EVALUATE in ended.failed:
        text = scoring.errors_of(training.job, scoring.EVALUATE)
    for copy in (training.job.copy_for(scoring.EVALUATE), training.job.folder / "code"):
        text = text.replace(f"{copy / line.start.folder}/", "")
    lines = text.splitlines()[-_LINES_OF_OUTPUT:]
    inside = [*takewhile(lambda each: not each.startswith("Traceback"), reversed(lines))]
    return "\n".join(each[:500] for each in lines[-len(inside) - 1 :])


def _training(line: Line, trial: Trial) -> Training:
    return Training(line.store, line.store.get(trial.run_id))


def _metric(line: Line) -> str | None:
    first = judged_by(line)
    return f"{first.metric}:{first.direction}" if first else None


def _ended(line: Line, trial: Trial, training: Training) -> Trial:
    run, ran = training.run, training.launch
    trial.problem, trial.seconds = run.error or "", ran.seconds if ran else None
    if was_cut_short(run) or ran is None:
        trial.state = "cut"
    elif run.status != "done":
        trial.state = "broke" if ran.ending == "stopped" else "failed"
    else:
        try:
            _measure(line, trial, training, ran.experiment)
        except InputError as error:
            trial.state, trial.problem = "failed", str(error)
    return trial


def _measure(line: Line, trial: Trial, training: Training, experiment: Experiment) -> None:
    pairing = Pairing(Observed.of(training, _metric(line)), load_corpus())
    if (primary := pairing.summary()) is None:
        raise InputError(
            "It gave no metric that the lab knows. Name one in the experiment, as in "
            "`metric: {name: score, direction: max}`."
        )
    if experiment.evaluate and primary.metric not in pairing.evaluated:
        raise InputError(f"`evaluate` did not print {primary.metric}.")
    if experiment.evaluate:
        trial.scores = scoring.times_printed(training.job, primary.metric)
        if (first := judged_by(line)) and first.scores == 1 < trial.scores:
            raise InputError(
                f"`evaluate` printed {primary.metric} {trial.scores} times, but only once "
                "for the start. Changed code that it loaded may be printing a false result."
            )
    keeps_best = experiment.metric and experiment.metric.keep == "best"
    trial.metric, trial.direction = primary.metric, primary.direction
    trial.value = primary.best_value if keeps_best else primary.last_value
    if trial.value is None:
        trial.state, trial.problem = "broke", f"Its {primary.metric} ended as no number."
        return
    names = {primary.metric, pairing.training.series if pairing.training else primary.metric}
    curves = [each.values.tolist() for name, each in training.series.items() if name in names]
    trial.state, trial.mark = "done", digest(curves)
    last = {name: each.values[-1] for name, each in training.series.items() if len(each.values)}
    figures = {name.lower(): value for name, value in {**last, **pairing.evaluated}.items()}
    trial.outside = ", ".join(
        f"{name} is {'not reported' if value is None else figure(value)}"
        for name, limit in experiment.constraints.items()
        if (value := figures.get(name.lower())) is None or not limit.excess(value) <= 0
    )
    if any(step.name == scoring.HOLDOUT for step in training.job.spec().then):
        try:
            held_out = scoring.figures(training.job, scoring.HOLDOUT, primary.metric)[
                primary.metric
            ]
        except InputError as error:
            trial.problem = str(error)
        else:
            trial.holdout = held_out if math.isfinite(held_out) else None
