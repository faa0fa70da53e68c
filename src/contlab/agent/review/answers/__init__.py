"""Answer a plain question from the lab's own data, with no model."""

import re
from collections.abc import Sequence

from contlab.agent.review.answers.comparisons import ComparisonAnswers
from contlab.agent.review.answers.lines import refereed
from contlab.agent.review.answers.mentions import Mentions, mentions
from contlab.agent.review.answers.topics import Topic, topics
from contlab.agent.review.answers.trainings import TrainingAnswers, label
from contlab.agent.review.records import Action
from contlab.agent.review.subjects import Subject, TrainingSubject, subject_of
from contlab.agent.review.subjects.evaluation import EvaluationSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.runtimes.envelope import ADVICE
from contlab.errors import InputError
from contlab.knowledge.findings import said_once
from contlab.registry import Run, RunFilter

_LONGEST_QUESTION = 2000  # characters; a longer message is a pasted log, or a brief for a model
_MOST_ACTIONS = 4
_KINDS = (*TrainingSubject.KINDS, *EvaluationSubject.KINDS)


def answer(subject: Subject, message: str, actions: Sequence[Action]) -> str | None:
    """None where the message is no question that the lab's data can answer."""
    if len(message) > _LONGEST_QUESTION:
        return None
    runs = subject.store.runs(RunFilter(kinds=_KINDS))[::-1]
    try:
        named = mentions(message, runs, _models(subject), _fields(subject))
        if not (asked := topics(named.text)):
            return None
        question = _Question(subject, runs, named, actions)
        return "\n\n".join(filter(None, map(question.answer, asked))) or None
    except InputError as error:
        return f"The lab cannot answer that. {error}"


class _Question:
    def __init__(
        self, reviewed: Subject, runs: list[Run], named: Mentions, actions: Sequence[Action]
    ) -> None:
        self.reviewed, self.named, self.actions = reviewed, named, actions
        subject = reviewed.leader if isinstance(reviewed, SweepSubject) else reviewed
        if (chosen := named.runs or named.group[-1:]) and chosen[0].kind not in subject.KINDS:
            subject = subject_of(subject.store, subject.corpus, chosen[0])
        if any(run.kind not in subject.KINDS for run in named.runs):
            raise InputError("A training run and a comparison of models have no figure in common.")
        self.subject, self.peers = subject, self._peers(subject, runs)
        self.answers: TrainingAnswers | ComparisonAnswers
        if isinstance(subject, EvaluationSubject):
            self.answers = ComparisonAnswers(subject, self.peers, named)
        else:
            assert isinstance(subject, TrainingSubject)
            self.answers = TrainingAnswers(subject, self.peers, named)
        placed = [self._at(place) for place in named.places]
        self.runs = list({run.run_id: run for run in (*named.runs, *placed)}.values())

    def _peers(self, subject: Subject, runs: list[Run]) -> list[Run]:
        """Those that are named, and those of the same sweep, experiment, metric or dataset."""
        wanted = {run.run_id for run in (subject.run, *self.named.runs, *self.named.group)}
        if isinstance(self.reviewed, SweepSubject):
            wanted |= self.reviewed.results.trainings.keys()
        else:
            wanted |= {run.run_id for run in subject.tree.lineage(subject.run)}
            wanted |= {run.run_id for run in runs if _family(run) == _family(subject.run)}
        return [run for run in runs if run.run_id in wanted and run.kind in subject.KINDS]

    def _at(self, place: str) -> Run:
        run, peers = self.subject.run, self.peers
        earlier = [each for each in peers if each.run_id < run.run_id]
        parent = [each for each in peers if each.run_id == run.parent_id]
        candidates = {
            "before": parent or earlier[-1:],
            "first": peers[:1],
            "second": peers[1:2],
            "newest": peers[-1:],
            "this": [run],
        }
        found = self.answers.leader() if place == "best" else next(iter(candidates[place]), None)
        if found is None:
            raise InputError(f"There is no such run beside {run.run_id}. Name it by its id.")
        return found

    def answer(self, topic: Topic) -> str | None:
        run = self.runs[0] if self.runs else self.subject.run
        match topic:
            case "stopped":
                return self.answers.stopped(self.runs)
            case "best" | "worst":
                return self.answers.ranking(self.runs, worst=topic == "worst")
            case "real" if not self.runs[1:] and (said := refereed(self.subject.store, run)):
                return said
            case "differs" | "real":
                return self._two_runs(topic)
            case "next":
                return self._next(run)
            case "findings":
                return self._findings(run)
            case "value":
                return self.answers.values(run)

    def _two_runs(self, topic: Topic) -> str:
        answers = self.answers
        of_models = self.named.models or not (self.runs or " runs" in self.named.text)
        in_one_run = isinstance(answers, ComparisonAnswers) and answers.between_models()
        if in_one_run and of_models and not self.runs[1:]:
            return in_one_run
        if not (pair := self._pair(topic)):
            return (
                f"That cannot be told: there is no other run to set beside {self.subject.run_id}. "
                "Name two runs by their ids or names."
            )
        return (answers.differences if topic == "differs" else answers.realness)(*pair)

    def _pair(self, topic: Topic) -> Sequence[Run] | None:
        """The older first. Where fewer than two are named, the likeliest other."""
        runs, subject = self.runs, self.subject.run
        if len(runs) > 2:
            raise InputError("It sets two runs side by side. `contlab table` takes any number.")
        if not runs and re.search(r"\b(last|latest|recent|newest) (two|2)\b", self.named.text):
            runs = self.peers[-2:]
        if len(runs) == 1 and runs[0] != subject:
            runs = [*runs, subject]
        if len(runs) < 2:
            parent = [run for run in self.peers if run.run_id == subject.parent_id]
            earlier = [run for run in self.peers if run.run_id < subject.run_id][-1:]
            other = parent or (earlier or self.peers[1:2] if topic == "differs" else [])
            runs = [*other, subject] if other else list(self.answers.rivals() or ())
        return sorted(runs, key=lambda run: run.run_id) if len(runs) == 2 else None

    def _about(self, run: Run) -> Subject:
        is_reviewed = not self.runs or run.run_id == self.reviewed.run_id
        return self.reviewed if is_reviewed else self.subject.like(run)

    def _next(self, run: Run) -> str:
        about = self._about(run)
        if about is self.reviewed:
            actions = {action.id: action for action in self.actions}.values()
            ideas = [
                action.rationale if action.kind == ADVICE else f"{action.label}: {action.rationale}"
                for action in sorted(actions, key=lambda action: action.kind == ADVICE)
            ]
        else:
            ideas = [f"{cure.title}, for {found.code}." for found, cure in about.prescribed()]
        if not ideas:
            return f"The lab's rules see nothing to try next after {label(about.run)}."
        listed = (f"{place}. {idea}" for place, idea in enumerate(ideas[:_MOST_ACTIONS], 1))
        return "\n".join([f"To try next after {label(about.run)}, the best first:", *listed])

    def _findings(self, run: Run) -> str:
        about = self._about(run)
        found = about.assessment
        lines = [f"- {each.code}: {each.summary}" for each in said_once(found.findings)]
        asked = [code for code in ("overfit", "diverged", "plateau") if code[:6] in self.named.text]
        unknown = {each.code: each.log for each in found.not_assessable}
        for code in (code for code in asked if all(code != each.code for each in found.findings)):
            why = f"cannot be told: {unknown[code]}" if code in unknown else "was not found."
            lines.insert(0, f"- {code} {why}")
        return "\n".join([f"In run {label(about.run)}:", *(lines or ["- Nothing was found."])])


def _family(run: Run) -> object:
    """Equal for runs whose figures can be set side by side."""
    if run.kind in EvaluationSubject.KINDS:
        return run.params.get("dataset")
    primary = run.summary.get("primary") or {}
    return primary.get("metric", run.run_id) if "log" in run.provenance else ("launched", run.name)


def _models(subject: Subject) -> dict[str, str]:
    """By their whole names, and by any short one that fits a single model."""
    models = subject.run.models
    shorts = [(re.split(r"@https?:", name)[0].rpartition("/")[2].lower(), name) for name in models]
    once = {short: name for short, name in shorts if [s for s, _ in shorts].count(short) == 1}
    return once | {name.lower(): name for name in models}


def _fields(subject: Subject) -> dict[str, str]:
    subject = subject.leader if isinstance(subject, SweepSubject) else subject
    if not isinstance(subject, TrainingSubject):
        return dict.fromkeys(("accuracy", "score", "pass rate"), "accuracy")
    names = [*subject.params, *subject.training.series]
    roles = ((subject.corpus.role_of(name), name) for name in subject.params)
    spelled = {role.replace("_", " "): name for role, name in roles if role and role != "seed"}
    for name in (name for name in names if name != "seed"):
        spaced = re.sub(r"[_/]", " ", name.lower())
        in_full = re.sub(r"^(val|valid|eval) ", "validation ", spaced)
        spelled |= dict.fromkeys((name.lower(), spaced, in_full), name)
    return spelled
