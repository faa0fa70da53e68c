"""The night's loop: propose, wait for approval, try, and at last confirm, inside the budget.

Each step is stored before the next begins, so a night that is killed goes on where it was.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from contlab import progress
from contlab.agent import runtimes
from contlab.agent.referee.confirming import FEWEST_RUNS as FEWEST_TO_CONFIRM
from contlab.agent.referee.confirming import confirm
from contlab.agent.referee.ledger import notebook
from contlab.agent.referee.lines import Line
from contlab.agent.referee.rule import allowance, reserve
from contlab.agent.referee.trying import measure_head, runs_needed, try_change
from contlab.agent.research.brief import tunable
from contlab.agent.research.budget import Budget
from contlab.agent.research.proposing import Proposer
from contlab.agent.research.records import INTERRUPTED, KIND, Idea, Source, State, Stopped
from contlab.agent.research.stored import Night
from contlab.agent.review.stored import record_event
from contlab.agent.runtimes.base import OutOfMoneyError, Runtime, RuntimeEvent, RuntimeFailure
from contlab.errors import ConflictError, InputError
from contlab.knowledge.findings import figure
from contlab.registry import Run, RunFilter, Status, Store
from contlab.settings import without_secrets

Approver = Callable[[Idea], bool | None]
"""Asked again and again, until it or the page decides. Raises EOFError if nobody is there."""

FEWEST_RUNS = 4  # two for the start and its noise, and two that one idea may take
# Rules of thumb.
_AGENT_IDEAS_IN_A_ROW = 3  # then the search gets one, since most gains are in the code
_PATIENCE = 5  # proposals in a row that led to no run
_ATTEMPTS = 4  # at an agent that has answered before, and now gives no answer
_LONGEST_PAUSE = 600  # seconds
_PLENTY_TO_CONFIRM = 20  # runs, where a night ends early with most of its budget unspent
_POLL_SECONDS = 0.2
_AS_PARAMS = {"version", "experiment", "runtime", "goal", "budget", "line_runs"}


@dataclass(frozen=True)
class Terms:
    """None keeps what an unfinished night had."""

    experiment: Path
    budget: Budget | None = None
    runtime: str | None = None
    goal: str | None = None
    yes: bool = False
    api_key_env: str | None = None
    restart: bool = False


def research(store: Store, terms: Terms, approver: Approver) -> Run:
    """Go on with the experiment's unfinished night, or begin one."""
    line = None if terms.restart else Line.find(store, terms.experiment)
    earlier = line and _unfinished(store, line)
    state = _state(terms, Night(store, earlier).state if earlier else None)
    agent = None if state.runtime == "rules" else runtimes.require(state.runtime, state.api_key_env)
    _check_budget(state, agent)
    line = line or Line.open(store, terms.experiment, restart=terms.restart)
    if not (tunable(line) or (agent and line.experiment.editable)):
        raise InputError(
            "The rules runtime only searches parameters, and the experiment has none with bounds "
            "or choices. To change the code, add --runtime codex, claude or a model."
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(store.lease(f"{KIND}-{line.run_id}"))
        except ConflictError:
            raise ConflictError("Another `research` is at work on this experiment.") from None
        stack.enter_context(store.depending_on(line.run_id))
        if earlier:
            stack.enter_context(store.lease(earlier.run_id))
            run = store.update(earlier.run_id, status="running", error=None)
            progress.running(run.run_id)
            progress.note(f"Going on with research {run.run_id}.")
        else:
            state.line_runs, name = line.runs_spent, line.experiment.name
            params = state.model_dump(mode="json", include=_AS_PARAMS)
            run = stack.enter_context(
                store.start(KIND, name=name, parent_id=line.run_id, params=params)
            )
        night = Night(store, run)
        night.state = state
        night.save()
        return _Driver(night, agent if line.experiment.editable else None, approver).drive()


def _unfinished(store: Store, line: Line) -> Run | None:
    newest = store.runs(RunFilter(kinds=[KIND], parent_id=line.run_id), limit=1)
    return next((run for run in newest if run.status != "done"), None)


def _state(terms: Terms, earlier: State | None) -> State:
    budget = terms.budget or (earlier.budget if earlier else None)
    if budget is None:
        raise InputError("Give a budget, as in --budget 40, --budget 8h or 5usd.")
    # Through `choose` again, since a stored function must not be run for a remote caller.
    runtime = runtimes.choose(terms.runtime or (earlier.runtime if earlier else None))
    file = terms.experiment.resolve()
    state = earlier or State(experiment=file, runtime=runtime, budget=budget, line_runs=0)
    # A key stays with the runtime that it was named for.
    state.api_key_env = terms.api_key_env or (
        state.api_key_env if runtime == state.runtime else None
    )
    state.experiment, state.runtime, state.budget, state.yes = file, runtime, budget, terms.yes
    state.goal = state.goal if terms.goal is None else without_secrets(terms.goal.strip())
    if state.confirm_runs is None:
        state.stopped, state.reason = None, ""
    state.error = None
    return state


def _check_budget(state: State, agent: Runtime | None) -> None:
    budget = state.budget
    if budget.runs is not None and budget.runs < FEWEST_RUNS:
        raise InputError(
            f"--budget needs at least {FEWEST_RUNS} runs, for the start and one idea. With 20 or "
            "more, a gain has a fair chance to be found and confirmed."
        )
    if budget.cost is not None and not (agent and agent.is_priced()):
        raise InputError(
            f"The runtime {state.runtime} is free, or its price is unknown, so a cost cannot bound "
            "it. Give --budget runs or a time, or set CONTLAB_PRICES='MODEL=IN/OUT' to its US "
            "dollars for a million tokens. For codex, also set CONTLAB_CODEX_MODEL."
        )


class _Driver:
    def __init__(self, night: Night, agent: Runtime | None, approver: Approver) -> None:
        self.night, self.state, self.store = night, night.state, night.store
        self.agent, self.approver, self.stop = agent, approver, progress.stop_event()

    @property
    def line(self) -> Line:
        """As it is now: each kept change moves its head."""
        return Line.open(self.store, self.state.experiment)

    def drive(self) -> Run:
        state = self.state
        status: Status = "interrupted"
        try:
            with progress.task("Research", state.budget.runs) as self._task:
                self._measure_start()
                if state.confirm_runs is None:
                    state.stopped, state.reason = self._explore()
                self._confirm()
            status = "done"
        except EOFError:
            state.stopped, state.reason = "waiting", "A change is waiting for your approval."
        except (KeyboardInterrupt, runtimes.StoppedError):
            state.error = INTERRUPTED
        except (RuntimeFailure, InputError) as error:
            state.error, status = without_secrets(str(error)), "failed"
            if state.start_runs is None:  # the experiment is at fault, and nothing was learnt
                raise
        finally:
            self.night.save()
            error_text = state.error if status == "failed" else None
            summary = {"headline": self._headline()}
            run = self.store.update(
                self.night.run_id, status=status, error=error_text, summary=summary
            )
        return run

    def _headline(self) -> str:
        verdicts = [idea.entry.verdict for idea in self.night.ideas() if idea.entry]
        said = f"{len(verdicts)} tried, {verdicts.count('kept')} kept"
        found = self.state.confirmation
        if found and found.confirmed and found.gain is not None:
            return f"{said}; a gain of {figure(found.gain)} is confirmed"
        return f"{said}; {'no gain confirmed' if found else 'not confirmed yet'}"

    @contextmanager
    def _timed(self, *, runs: bool) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            took = time.monotonic() - began
            self.state.seconds += took
            self.state.run_seconds += took * runs
            self.night.save()

    def _measure_start(self) -> None:
        """An idea may mend a start that diverges. One that crashes is the user's to mend."""
        state, line = self.state, self.line
        if state.start_runs is not None:
            return
        with self._timed(runs=True):
            state.start_run_id = measure_head(line)
        trials = [each for each in line.trials if each.tree == line.head and each.state != "cut"]
        if {each.state for each in trials} == {"failed"}:  # a merged head may have none
            state.line_runs, state.run_seconds = line.runs_spent, 0
            raise InputError(
                f"The experiment fails before any change. {trials[-1].problem} "
                f"`contlab logs {trials[-1].run_id}` has its output."
            )
        state.first, state.start_runs = notebook(line).best, line.runs_spent - state.line_runs

    def _explore(self) -> tuple[Stopped, str]:
        exhausted: set[Source] = set() if self.agent else {"agent"}
        while True:
            progress.check_stop()
            ideas = self.night.ideas()
            self._task.done, self._task.detail = self.night.spent().runs or 0, self._headline()
            if ideas and ideas[-1].state == "approved":
                self._try(ideas[-1])
            elif ideas and ideas[-1].state == "waiting":
                self._wait_for(ideas[-1])
            elif not self._has_room(ideas):
                return "budget", "The budget for trying is spent."
            elif _in_a_row(ideas, lambda idea: idea.state == "rejected") >= _PATIENCE:
                return "declined", f"{_PATIENCE} changes in a row were rejected."
            elif source := self._whose_turn(ideas, exhausted):
                try:
                    if not self._propose(source, ideas):
                        exhausted.add(source)
                except OutOfMoneyError:
                    return "budget", "The budget's cost is spent."
            else:
                return "nothing_to_try", self._why_nothing(ideas)

    def _whose_turn(self, ideas: list[Idea], exhausted: set[Source]) -> Source | None:
        own = [idea for idea in ideas if idea.source == "agent"]
        if _in_a_row(own, lambda idea: not idea.ran and idea.state != "rejected") >= _PATIENCE:
            exhausted.add("agent")
            # Only the agent costs money, so a cost alone would never end the search.
            budget = self.state.budget
            exhausted |= {"search"} if budget.runs is None and budget.seconds is None else set()
        ran = [idea for idea in ideas if idea.ran or idea.state == "rejected"]
        searched = [idea for idea in ideas if idea.source == "search"]
        if _in_a_row(searched, lambda idea: not idea.ran) >= _PATIENCE:
            exhausted.add("search")
        is_due = _in_a_row(ran, lambda idea: idea.source == "agent") >= _AGENT_IDEAS_IN_A_ROW
        order: tuple[Source, ...] = ("search", "agent") if is_due else ("agent", "search")
        return next((source for source in order if source not in exhausted), None)

    def _why_nothing(self, ideas: list[Idea]) -> str:
        own = [idea for idea in ideas if idea.source == "agent"]
        if not own:
            return "The search has nothing left to try."
        last = own[-1].entry.reason if own[-1].entry else own[-1].note
        return f"The agent's last {_PATIENCE} proposals led to no run. Of the last one: {last}"

    def _propose(self, source: Source, ideas: list[Idea]) -> bool:
        """False if that source has nothing left."""
        with self._timed(runs=False):
            proposer = Proposer(self.line, notebook(self.line), ideas)
            if source == "agent":
                idea: Idea | None = self._ask_agent(proposer)
            else:
                idea = proposer.from_search(int(min(self._runs_left(), 100)))
            if idea:
                self.night.put(idea)
        if idea and idea.state == "unusable":
            progress.note(f"A proposal could not be used. {idea.note}")
        return idea is not None

    def _ask_agent(self, proposer: Proposer) -> Idea:
        """An outage is waited out for a few runs' time, so a long night is patient with it."""
        assert self.agent
        state, limit = self.state, self.state.budget.cost
        for attempt in count(1):
            if limit is not None and state.cost is None:
                raise InputError("The agent's cost was not reported, so the budget cannot hold it.")
            left = None if limit is None else limit - (state.cost or 0)
            if left is not None and left <= 0:
                raise OutOfMoneyError
            try:
                return proposer.from_agent(self.agent, state.goal, left, self._emit, self.stop)
            except RuntimeFailure as error:
                has_answered = any(idea.source == "agent" for idea in proposer.ideas)
                most = _ATTEMPTS if has_answered else 2
                if isinstance(error, OutOfMoneyError) or attempt == most:
                    raise
                pause = min(attempt * self._seconds_a_run(), _LONGEST_PAUSE)
                progress.note(without_secrets(f"{error} Asking again in {pause:.0f} s."))
                self.stop.wait(pause)
                progress.check_stop()
        raise AssertionError

    def _emit(self, event: RuntimeEvent) -> None:
        if event.kind == "usage":
            cost, spent = event.data.get("cost"), self.state.cost
            self.state.cost = None if cost is None or spent is None else spent + cost
            self.night.save()
        record_event(self.store, self.night.run_id, event.without_secrets())

    def _wait_for(self, idea: Idea) -> None:
        while self.night.waiting():
            progress.check_stop()
            progress.check_leaving()
            if (approved := self.state.yes or self.approver(idea.shown())) is None:
                self.stop.wait(_POLL_SECONDS)
                continue
            with suppress(ConflictError):  # the page was first
                self.night.decide(idea.number, approve=approved)

    def _try(self, idea: Idea) -> None:
        left, spent = self._runs_left(), self.night.spent().runs or 0
        with self._timed(runs=True):
            entry = try_change(
                self.store,
                self.state.experiment,
                idea.message,
                patch=idea.diff,
                params=idea.params,
                key=f"{self.night.run_id}-{idea.number}",
                allowance=None if math.isinf(left) else allowance(int(left) + spent, spent),
            )
        idea.entry = entry
        self.night.put(idea)
        if not entry.is_evidence:
            raise InputError(f"Idea {entry.number} got no ruling, and stays next. {entry.reason}")
        idea.state, idea.spent = "tried", self.night.spent()
        self.night.put(idea)
        reason = entry.reason.partition("\n")[0]
        progress.note(f"{entry.number}. {entry.verdict}: {idea.message.rstrip('.')}. {reason}")

    def _seconds_a_run(self) -> float:
        """With the lab's own work. Changes that were kept may have made a run slower."""
        entries = [idea.entry for idea in self.night.ideas() if idea.entry]
        head = next((e.seconds or 0 for e in reversed(entries) if e.verdict == "kept"), 0)
        runs = self.night.spent().runs
        known = self.state.run_seconds / runs if runs else 0
        return max(known, head, _POLL_SECONDS)

    def _runs_left(self) -> float:
        budget, spent = self.state.budget, self.night.spent()
        left = math.inf if budget.runs is None else budget.runs - (spent.runs or 0)
        if budget.seconds is None:
            return left
        return min(left, (budget.seconds - self.state.seconds) // self._seconds_a_run())

    def _has_room(self, ideas: list[Idea]) -> bool:
        """For one more try and the confirmation. A try's last run is seldom needed."""
        left, most = self._runs_left(), runs_needed(self.line)
        if left < most:
            return False
        if left == math.inf or not any(idea.ran for idea in ideas):
            return True
        return left - (most - 1) >= reserve(int(left) + (self.night.spent().runs or 0))

    def _confirm(self) -> None:
        state, line = self.state, self.line
        if state.confirm_runs is None:
            # Asking again until the answer is yes would be one more way to be lucky.
            if (earlier := line.standing_confirm) and earlier.found:
                state.confirmation = earlier.found.model_copy(update={"runs": 0})
                state.reason += " Nothing new was kept, so the last confirmation stands."
                return
            plenty = max(_PLENTY_TO_CONFIRM, (self.night.spent().runs or 0) // 2)
            state.confirm_runs = int(min(self._runs_left(), plenty))
            self.night.save()
        if state.confirm_runs < FEWEST_TO_CONFIRM and line.kept:
            state.reason += " Too little was left to confirm anything; `contlab confirm` can."
            return
        self._task.detail = "confirming"
        with self._timed(runs=True):
            runs = max(state.confirm_runs, FEWEST_TO_CONFIRM)  # with nothing kept, none is spent
            state.confirmation = confirm(self.store, state.experiment, runs)


def _in_a_row(ideas: list[Idea], holds: Callable[[Idea], bool]) -> int:
    """Of the newest."""
    return len(list(takewhile(holds, reversed(ideas))))
