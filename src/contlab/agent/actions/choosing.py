"""Choose the next follow-up: one that a review proposes, or else the search's next point."""

import threading
from collections.abc import Iterator, Sequence

from contlab.agent import runtimes
from contlab.agent.actions import TYPES
from contlab.agent.actions.continuation import Stopped
from contlab.agent.actions.relatives import Relatives
from contlab.agent.actions.training import Plan, QueueRun, search_from
from contlab.agent.review import stored
from contlab.agent.review.policy import AvailableActions
from contlab.agent.review.records import Action, Checkpoint, abridged
from contlab.agent.review.report import starter_path
from contlab.agent.review.subjects import Subject, TrainingSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.review.turn import TurnRequest, take_turn
from contlab.agent.runtimes.envelope import ADVICE
from contlab.agent.runtimes.options import RuntimeOptions
from contlab.agent.search.history import ScoredRun
from contlab.agent.search.sampling import Point
from contlab.errors import NotFoundError

Choice = tuple[Checkpoint, Action]


class Chooser:
    def __init__(
        self,
        relatives: Relatives,
        priors: Sequence[ScoredRun],
        options: RuntimeOptions,
        stop: threading.Event,
    ) -> None:
        self.relatives, self.priors, self.options, self.stop = relatives, priors, options, stop
        self.store, self.runtime = relatives.store, runtimes.choose(options.runtime)
        self.verdicts = stored.verdicts(self.store)
        """Read once, so the caller adds those that it measures."""
        self.checkpoint: Checkpoint | None = None
        """The last review that was looked at."""

    def choose(
        self, subject: Subject, runs_left: int, busy: list[Point], *, is_first: bool
    ) -> Choice | None:
        """From a review that is still current, else from a new one, else from the search."""
        running: list[Point] = [run.params for run in self.relatives.running()]
        ended = [each.params for each in subject.lineage] if busy and self.relatives.tuned else []
        pending = [*running, *(each for each in busy if each not in running + ended)]
        # The rules advise one change at a time, which suits only a budget of one.
        searches = bool(self.relatives.tuned and (runs_left > 1 or self.priors or not is_first))
        policy = AvailableActions(TYPES, subject).policy
        for checkpoint in self._reviews(subject, Plan(runs_left, self.priors, pending), searches):
            self.checkpoint = checkpoint
            for action in stored.pending_actions(self.store, checkpoint):
                is_new = {**subject.params, **action.params} not in pending
                if action.kind != ADVICE and is_new and policy.decide(action).allowed:
                    return checkpoint, action
        return None

    def why_nothing(self, subject: Subject) -> tuple[Stopped, str]:
        assert self.checkpoint
        if starter_path(self.store, self.checkpoint.checkpoint_id):
            how = " Name one with --experiment." * isinstance(subject, SweepSubject)
            return (
                "no_experiment",
                f"It has no experiment.yaml, so there is nothing to run.{how}",
            )
        refused = (each for each in self.checkpoint.decisions if not each.allowed)
        why = "".join(f" Refused {d.action.label}: {d.reason}" for d in refused)
        if isinstance(subject, TrainingSubject) and self.relatives.tuned and not why:
            return "nothing_to_try", search_from(subject, {}).why_done()
        return "nothing_to_try", f"Nothing more is worth trying.{why}"

    def _reviews(self, subject: Subject, plan: Plan, searches: bool) -> Iterator[Checkpoint]:
        earlier = stored.latest_checkpoint(self.store, subject.run_id)
        is_outdone = earlier and searches and earlier.runtime == "rules"  # by the search's choice
        if earlier and not is_outdone and self._is_current(earlier, subject):
            yield earlier
        asked = [self.runtime, "rules"] if self.relatives.tuned else [self.runtime]
        for name in dict.fromkeys(asked):
            key = self.options.api_key_env if name == self.runtime else None
            request = TurnRequest(name, stop=self.stop, api_key_env=key, verdicts=self.verdicts)
            yield take_turn(subject, [QueueRun(plan), *TYPES[1:]], request)

    def _is_current(self, checkpoint: Checkpoint, subject: Subject) -> bool:
        any_runtime = self.runtime == "rules" and self.options.runtime is None
        return (
            (any_runtime or checkpoint.runtime == self.runtime)
            and checkpoint.metric is None
            and checkpoint.corpus_version == subject.corpus.version
            and checkpoint.created > subject.run.updated
            and checkpoint.lineage == abridged([each.run_id for each in subject.lineage])
        )


def named_action(start: Subject, action_id: str) -> Choice:
    for run in start.tree.below(start.run):
        for turn in reversed(stored.turns(start.store, run.run_id)):
            checkpoint = stored.load_checkpoint(start.store, turn.turn_id)
            if checkpoint and action_id in checkpoint.pending_follow_up_action_ids:
                return checkpoint, stored.find_action(checkpoint, action_id)
    raise NotFoundError(
        f"No review of {start.run_id} or its follow-ups has an action {action_id!r}. "
        "`contlab review RUN` lists them."
    )
