"""Continue from a run: review the best so far, run what it proposes, measure, and repeat."""

import re
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from contlab import progress
from contlab.agent import runtimes
from contlab.agent.actions import seeds
from contlab.agent.actions.budget import Budget, Deadline
from contlab.agent.actions.choosing import Choice, Chooser, named_action
from contlab.agent.actions.continuation import Continuation, Stopped, verdict
from contlab.agent.actions.follow_up import ClaimedAction, FollowUp, left_behind
from contlab.agent.actions.priors import priors, sweep_start
from contlab.agent.actions.relatives import Relatives
from contlab.agent.actions.seeds import Confirmation
from contlab.agent.actions.training import search_from
from contlab.agent.actions.workers import WorkerPool, Workers
from contlab.agent.review import stored
from contlab.agent.review.records import (
    CONTINUABLE,
    SEED_CHECK,
    Action,
    Checkpoint,
    SeedVerdict,
    check_run,
)
from contlab.agent.review.report import starter_path
from contlab.agent.review.subjects import RunSummary, Subject, TrainingSubject
from contlab.agent.review.subjects.naming import run_named
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.review.turn import TurnError
from contlab.agent.runtimes.options import RuntimeOptions
from contlab.agent.search.history import ScoredRun
from contlab.agent.search.pruning import Pruner
from contlab.agent.search.sampling import Point
from contlab.errors import ConflictError, InputError, NotFoundError
from contlab.execution.jobs import Executor
from contlab.options import RunOptions
from contlab.registry import Run, Store
from contlab.training.trials.following import see_through
from contlab.training.trials.launching import launch

__all__ = ["Continuation", "ContinueOptions", "continue_run"]

# After so many, the cause is unlikely to be a parameter. A search is allowed more crashes.
_MAX_FAILURES_IN_A_ROW, _MAX_CRASHES_IN_A_ROW = 3, 5
_BROKEN_SETUP = re.compile(r"\b(ModuleNotFound|Import|Syntax|Indentation)Error\b|can't open file")
_LAUNCH_SECONDS = 0.3  # about what starting and recording a trial takes


class ContinueOptions(RunOptions, RuntimeOptions):
    budget: int | str | None = None
    """The most runs to make, or a time such as 2h."""
    seeds: int | None = None
    """Then train the start and the best run again on this many fresh seeds, beyond the budget."""
    confirm: bool = True
    """Without --seeds, keep part of a budget of 6 or more to try the best run on fresh seeds."""
    prune: bool = True
    """Stop a run early when its curve shows that it will not beat the best so far."""
    experiment: Path | None = None
    """For a sweep, its experiment.yaml. By default the one beside it, or in this folder."""
    action: str | None = None
    """Start with this follow-up, by its id in `review`, even if it was interrupted before."""
    executor: Executor | None = None
    """Where training runs go. By default, where their parent ran."""
    parallel: int | None = None
    """Training runs at once. By default 1, or on a cluster as many as fit, up to 4."""


def continue_run(
    store: Store, options: ContinueOptions, approve: Callable[[str], bool] = lambda _: True
) -> Continuation:
    """Review, run a follow-up and measure it, until the budget is spent or nothing is left."""
    if options.budget is None and options.action is None:
        raise InputError("Say how many follow-up runs may be made, as in --budget 5.")
    budget = Budget.of(1 if options.budget is None else options.budget)
    runtimes.choose(options.runtime)
    search = _Search(store, _start(store, options.run), options, budget, approve)
    try:
        search.go()
    except KeyboardInterrupt:
        search.stop.set()
    except TurnError as error:
        search.stopped, search.reason = "turn_failed", str(error)
    except InputError as error:
        if not search.spent:
            raise
        search.stopped, search.reason = "error", str(error)
    return search.result()


class _Search:
    def __init__(
        self,
        store: Store,
        start: Run,
        options: ContinueOptions,
        budget: Budget,
        approve: Callable[[str], bool],
    ) -> None:
        self.store, self.options, self.budget, self.approve = store, options, budget, approve
        self.stop = progress.stop_event()
        self.relatives = Relatives(store, start)
        self.pool = WorkerPool(self.stop)
        self.done: list[FollowUp] = []
        self.spent, self.seconds = 0, list[float]()
        self.chooser: Chooser | None = None
        self.confirmation: Confirmation | None = None
        self.stopped: Stopped = "interrupted"
        self.reason, self.priors = "", list[ScoredRun]()

    def go(self) -> None:
        options = self.options
        if isinstance(sweep := self.relatives.start, SweepSubject):
            if not self._measure_best_of(sweep):
                return
        elif options.experiment:
            raise InputError("--experiment is for a sweep. A run goes on with its own.")
        start = self.relatives.start
        stop = Deadline(self.stop, self.budget) if self.relatives.tuned else self.stop
        self.pool = WorkerPool.of(start, stop, options.executor, options.parallel)
        if options.seeds is not None:
            seeds.fresh_seeds(start, options.seeds)
        named = named_action(start, options.action) if options.action else None
        with self.store.depending_on(start.tree.root(start.run).run_id):
            self._pick_up(start.tree.below(start.run))
            self._gather_priors()
            self.chooser = Chooser(self.relatives, self.priors, options, self.pool.stop)
            if any(each.action.id == options.action for each in self.done):
                named = None
            self.stopped, self.reason = self._spend(self._reserve, named)
            # While the start is the best, there is nothing to keep runs back for.
            while self.stopped == "budget" and self._left() > 0 and not self._has_winner():
                if self.pool.stop.is_set():
                    break
                self.stopped, self.reason = self._spend(
                    partial(max, self._left() - self.pool.size, 0)
                )
            if self.stopped in ("budget", "nothing_to_try") and self._has_winner():
                self._confirm()

    def _measure_best_of(self, sweep: SweepSubject) -> bool:
        """Run the sweep's best configuration as the start, since imported values may differ."""
        found = sweep_start(sweep, self.options.experiment)
        if found is None:
            return True
        run = found.earlier
        if run is None:
            shown = ", ".join(f"{name}={value}" for name, value in found.values.items())
            said = f"the sweep's best configuration with {found.experiment.file}: {shown}"
            if self._left() < 1:
                self.stopped, self.reason = "budget", "The budget is spent."
                return False
            if not self.approve(f"Run {said}?"):
                self.stopped, self.reason = "declined", "The first run was not approved."
                return False
            progress.note(f"Running {said}")
            where = self.options.executor
            run = launch(
                self.store, found.experiment, found.values, tags=[found.tag], executor=where
            )
            self.spent += 1
            run = see_through(self.store, run.run_id, Deadline(self.stop, self.budget))
        self.relatives = Relatives(self.store, run)
        return True

    def _pick_up(self, runs: list[Run]) -> None:
        """See through the trials that a killed process left. They count towards the budget."""
        left = list(left_behind(self.store, runs, live=True))
        for each in left:
            progress.note(f"Picking up a follow-up that was left running: {each.action.label}")
        all_at_once = replace(self.pool, size=len(left) or 1)
        self.done += all_at_once.run([partial(each.pick_up, self.pool.stop) for each in left])
        self.spent += len(left)

    def _gather_priors(self) -> None:
        if start := self.relatives.tuned:
            self.priors = priors(start, start.tree)
            if count := len(self.priors):
                progress.note(f"Also learning from other runs in this lab that fit: {count}.")
            for name in start.scored.constraints if start.value is not None else ():
                if start.scored.reported(name) is None:
                    progress.note(f"The start did not report {name}, which a constraint names.")

    def _left(self) -> int:
        start = self.relatives.start
        ran = start.training.launch if isinstance(start, TrainingSubject) else None
        seconds = self.seconds[-5:] or [((ran and ran.seconds) or 0) + _LAUNCH_SECONDS]
        return self.budget.runs_left(self.spent, statistics.fmean(seconds), self.pool.size)

    def _reserve(self) -> int:
        """The runs to keep back for fresh seeds."""
        if not (self.relatives.tuned and self.options.confirm and self.options.seeds is None):
            return 0
        runs = seeds.reserved(self.spent + self._left(), self.relatives.tuned)
        return runs + bool(runs and self.budget.seconds)  # a time is only an estimate

    def _has_winner(self) -> bool:
        self.relatives.refresh()
        return self.relatives.best() is not self.relatives.start

    def _spend(
        self, reserve: Callable[[], int], named: Choice | None = None
    ) -> tuple[Stopped, str]:
        assert self.chooser
        with Workers[Point](self.pool) as workers:
            while True:
                workers.wait(self.pool.size - 1)
                if failures := self._failures() or (self.done and self.relatives.unreported()):
                    return "error", failures
                left, busy = self._left() - reserve(), workers.keys
                if left <= 0 or self.pool.stop.is_set():
                    return "budget", "The budget is spent."
                self.relatives.refresh()
                subject = self.relatives.to_review()
                chosen = named or self.chooser.choose(subject, left, busy, is_first=not self.spent)
                if chosen is None and not busy:
                    return self.chooser.why_nothing(subject)
                if chosen is None:
                    workers.wait(len(busy) - 1)
                elif not self.approve(_question(chosen[1])):
                    return (
                        "declined",
                        f"Action {chosen[1].id} was not approved; --yes approves all.",
                    )
                elif claimed := self._claim(subject, *chosen, asked_for=named is not None):
                    point = {**claimed.subject.params, **claimed.action.params}
                    workers.start(point, partial(self._run, claimed, self._pruner(subject, point)))
                named = None

    def _failures(self) -> str | None:
        """Why further runs would probably fail too."""
        error = self.relatives.start.run.error or ""
        if _BROKEN_SETUP.search(error) and {each.error for each in self.done} == {error}:
            return (
                "A follow-up failed just as the start did, so fix the script or its environment "
                f"first. {error}"
            )
        most = _MAX_CRASHES_IN_A_ROW if self.relatives.tuned else _MAX_FAILURES_IN_A_ROW
        last = self.done[-most:]
        if sum(each.status != "done" and not each.pruned for each in last) < most:
            return None
        return f"{most} follow-ups in a row failed. {last[-1].error or ''}"

    def _claim(
        self, subject: Subject, checkpoint: Checkpoint, action: Action, asked_for: bool
    ) -> ClaimedAction | None:
        try:
            claimed = ClaimedAction(
                self.store, checkpoint, action.id, retry=asked_for, known=subject
            )
        except ConflictError:
            if asked_for:
                raise
            return None  # another process has taken it
        self.spent += 1
        most = "" if self.budget.runs is None else f" of at most {self.budget.runs}"
        progress.note(f"Follow-up {self.spent}{most}: {action.label}")
        return claimed

    def _pruner(self, subject: Subject, point: Point) -> Pruner | None:
        """None with `evaluate` too, since the figure that counts is then not on the curve."""
        if not (
            self.options.prune and self.relatives.tuned and isinstance(subject, TrainingSubject)
        ):
            return None
        if self.options.action and self.spent == 1:  # it was asked for by name
            return None
        scored_apart = subject.experiment and subject.experiment.evaluate
        return None if scored_apart else search_from(subject, {}).pruner(point)

    def _run(self, claimed: ClaimedAction, pruner: Pruner | None) -> None:
        began, pool = time.monotonic(), self.pool
        self.done.append(made := claimed.run(pool.stop, pool.executor, pool.size > 1, pruner))
        assert self.chooser and claimed.measurement
        self.chooser.verdicts.append(claimed.measurement)
        if made.status == "done":
            self.seconds.append(time.monotonic() - began)

    def _confirm(self) -> None:
        start, best, wanted = self.relatives.start, self.relatives.best(), self.options.seeds
        runs = 2 * wanted if wanted else min(self._reserve(), self._left())
        if runs < 2 or not isinstance(best, TrainingSubject):
            return
        assert isinstance(start, TrainingSubject)
        if not self.approve(f"Check the best run against the start on fresh seeds ({runs} runs)?"):
            return
        progress.note("Checking the best run against the start on fresh seeds.")
        # --seeds lies beyond the budget, and so beyond its time.
        pool = replace(self.pool, stop=self.stop) if wanted else self.pool
        if found := seeds.confirm_within(start, best, runs, pool):
            # Only --seeds takes a start that always fails as beaten, with no interval.
            found.confirmed &= bool(wanted or found.interval)
            self.confirmation, said = found, found.model_dump(include={"confirmed", "verdict"})
            stored.save_seed_verdict(
                self.store, best.run_id, SeedVerdict(start_id=start.run_id, **said)
            )
            self.spent += len(found.start) + len(found.best) - (not found.paired)

    def result(self) -> Continuation:
        self.relatives.refresh()
        start, best = self.relatives.start, self.relatives.best()
        if self.stop.is_set():
            self.stopped, self.reason = "interrupted", "Stopped. Finished follow-ups are kept."
        elif self.budget.seconds_left <= 0 and self.stopped in ("budget", "turn_failed"):
            self.stopped, self.reason = "budget", "The time is up."
        elif self.budget.seconds is not None and self.stopped == "budget":
            self.reason = "Too little time is left for another run."
        checkpoint = self.chooser.checkpoint if self.chooser else None
        pending = stored.pending_actions(self.store, checkpoint) if checkpoint else []
        broken = best.scored.broken_limits if isinstance(best, TrainingSubject) else []
        return Continuation(
            runs=self.done,
            start=RunSummary.of(start),
            best=RunSummary.of(best),
            confirmed=bool(self.confirmation and self.confirmation.confirmed),
            confirmation=self.confirmation,
            stopped=self.stopped,
            reason=self.reason,
            verdict=verdict(start, best, self.confirmation, broken),
            pending=pending,
            starter_path=starter_path(self.store, checkpoint.checkpoint_id) if checkpoint else None,
            spent=self.spent,
            learned_from=[run.run_id for run in self.priors],
            broken_limits=broken,
        )


def _start(store: Store, ref: str) -> Run:
    run = run_named(store, ref)
    if ref.lower() == "latest" and run.parent_id:
        with suppress(NotFoundError):
            left = [each.child_id for each in stored.left_actions(store, run.parent_id).values()]
            if SEED_CHECK in run.tags or run.run_id in left:
                run = store.get(run.parent_id)
    check_run(run.run_id, run.status, CONTINUABLE)
    return run


def _question(action: Action) -> str:
    return f"{action.rationale}\nRun this follow-up of {action.run_id}: {action.label}?"
