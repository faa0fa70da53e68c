"""A vote as a run: its prompts, a log that only grows, and the blind ballots that it shows."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from contlab.errors import ConflictError, InputError, NotFoundError
from contlab.evaluation.copies import find_copies
from contlab.evaluation.images import Images
from contlab.evaluation.judge.asking import anonymous
from contlab.evaluation.judge.grading import asked_of, filled_rubric
from contlab.evaluation.stored import Evaluation, item_key
from contlab.preference.contest import Contest, Move
from contlab.registry import Run, Status, Store, Table, digest

KIND = "vote"
Units = dict[str, tuple[str, int]]
"""By item id: the name of its independent unit, and the position of its first copy."""


class VoteTerms(BaseModel):
    version: int = 1
    sample: int | None = None
    seed: int = 0
    grading: bool = False
    """Each answer gets a pass or a fail, and meets no other."""
    judge: str | None = None
    criteria: str | None = None


class ModelAnswer(BaseModel):
    model: str
    text: str
    truncated: bool
    image: str | None
    passed: bool | None
    """In the run that it came from."""


class Prompt(BaseModel):
    item_id: str
    unit: str
    """Prompts of one unit are not independent."""
    asked: str
    answers: list[ModelAnswer]
    criteria: str | None = None
    """The vote's rubric, if this item's columns change it."""
    weight: float = Field(1, exclude=True)
    """Under 1 for the copies of an item, which share one vote."""


Played = Sequence[tuple[Prompt, Contest]]


class CastMove(BaseModel):
    """It never says who voted, only whether a person or a machine did."""

    move: Move
    answers: list[int] = []
    by: Literal["person", "machine"] = "person"
    picks: tuple[int | None, int | None] | None = None
    """A judge's choice with the answers in order, then reversed. None is a tie."""
    time: datetime | None = None


class Vote:
    def __init__(self, store: Store, run: Run) -> None:
        run.check_version(run.params.get("version", 1), VoteTerms().version)
        self.store, self.run, self.terms = store, run, VoteTerms.model_validate(run.params)
        self.prompts = Table(store, run.run_id, "prompts", Prompt)
        self.images = Images(store, run.run_id)
        self._log = Table(store, run.run_id, "log", CastMove)

    @classmethod
    def find(cls, store: Store, ref: str) -> "Vote":
        return cls(store, store.find(ref, [KIND]))

    @classmethod
    def create(cls, evaluation: Evaluation, terms: VoteTerms) -> "Vote":
        store, parent = evaluation.store, evaluation.run
        chosen = _sampled(list(prompts_of(evaluation, terms.grading, terms.criteria)), terms)
        with store.start(
            KIND, name=parent.name, parent_id=parent.run_id, params=dict(terms)
        ) as run:
            vote, source = cls(store, run), Images(store, parent.run_id)
            # A person must not be able to work the order out; a judge's must repeat, for the cache.
            shuffler = random.Random(terms.seed) if terms.judge else random.SystemRandom()
            for prompt in chosen:
                shuffler.shuffle(prompt.answers)
                for answer in prompt.answers:
                    vote.images.copy(answer.image, source)
            vote.prompts.put_all((item_key(at), prompt) for at, prompt in enumerate(chosen))
            vote.run = store.update(run.run_id, summary={"prompts": len(chosen)})
        return vote

    def prompt(self, number: int) -> Prompt:
        if (found := self.prompts.get(item_key(number))) is None:
            raise NotFoundError(f"Vote {self.run.run_id} has no prompt {number + 1}.")
        return found

    def log(self, number: int) -> list[CastMove]:
        return list(self._log.values(f"{item_key(number)}/"))

    def contest(self, prompt: Prompt, log: Sequence[CastMove]) -> Contest:
        moves = ((entry.move, entry.answers) for entry in log)
        return Contest.replayed(len(prompt.answers), moves, grading=self.terms.grading)

    def played(self) -> Iterator[tuple[Prompt, list[CastMove], Contest]]:
        logs: dict[str, list[CastMove]] = defaultdict(list)
        for key, entry in self._log.items():
            logs[key.partition("/")[0]].append(entry)
        for key, prompt in self.prompts.items():
            yield prompt, logs[key], self.contest(prompt, logs[key])

    def cast(self, number: int, seen: int, *entries: CastMove) -> None:
        """`seen` is how long the voter knew the prompt's log to be, so no vote counts twice."""
        prompt, stale = self.prompt(number), "This ballot has changed since it was shown."
        try:
            with self.store.lease(f"{self.run.run_id}-{number}"):
                log = self.log(number)
                if len(log) != seen:
                    raise ConflictError(stale)
                self.contest(prompt, [*log, *entries])
                now = {"time": datetime.now(UTC)}
                self._log.put_all(
                    (f"{item_key(number)}/{at:06d}", entry.model_copy(update=now))
                    for at, entry in enumerate(entries, seen)
                )
        except ConflictError:
            raise ConflictError(stale) from None

    def note_progress(self) -> list[bool]:
        """Whether each prompt is decided. The run's record only repeats what the log says."""
        decided = [contest.decided for *_, contest in self.played()]
        summary = {"prompts": len(decided), "headline": f"{sum(decided)}/{len(decided)} decided"}
        status: Status = "done" if all(decided) else "interrupted"
        if (self.run.summary, self.run.status) != (summary, status):
            self.run = self.store.update(self.run.run_id, status=status, summary=summary)
        return decided


def units_of(evaluation: Evaluation) -> Units:
    copies, items = find_copies(evaluation.items, evaluation.plan), list(evaluation.labels())
    names = [f"item {i.id}" if i.cluster is None else f"cluster {i.cluster}" for i in items]
    return {
        item.id: (names[unit], original)
        for item, unit, original in zip(items, copies.units, copies.originals, strict=True)
    }


def prompts_of(
    evaluation: Evaluation, grading: bool, rubric: str | None = None
) -> Iterator[Prompt]:
    """Each item's first sample. Errored answers are left out, as is a prompt with no contest."""
    plan = evaluation.plan
    if plan.suite not in ("text", "image"):
        raise InputError(f"Votes are on text or images, and this is a {plan.suite} run.")
    names = [name for variant in plan.variants for name in (variant.name, variant.model)]
    units = units_of(evaluation)
    for item, results in evaluation.results_by_item():
        answers = [
            ModelAnswer(
                model=result.variant,
                text=anonymous(result.replies[-1].text, names),
                truncated=result.replies[-1].finish == "length",
                image=result.replies[-1].image,
                passed=result.passed,
            )
            for result in results
            if result.sample == 0 and result.replies and result.kind != "call_error"
        ]
        if len(answers) > (not grading):
            criteria = rubric and filled_rubric(rubric, item)
            yield Prompt(
                item_id=item.id,
                unit=units[item.id][0],
                asked=asked_of(item, plan.variants[0], plan.variants),
                answers=answers,
                criteria=None if criteria == rubric else criteria,
            )


def _sampled(prompts: list[Prompt], terms: VoteTerms) -> list[Prompt]:
    """Whole units in a seeded order, so that a larger sample holds a smaller one."""
    if not prompts:
        raise InputError("No prompt has two answers to vote on. --grade marks single answers.")
    if terms.sample is None:
        return prompts
    if terms.sample < 1:
        raise InputError("--sample must be at least 1.")
    prompts.sort(key=lambda prompt: digest(["vote", terms.seed, prompt.unit]))
    units = {prompt.unit for prompt in prompts[: terms.sample]}
    return [prompt for prompt in prompts if prompt.unit in units]


class Option(BaseModel):
    answer: int
    text: str
    image: str | None
    truncated: bool
    standing: bool


class Ballot(BaseModel):
    """Nothing here says which model gave which answer."""

    run_id: str
    grading: bool
    decided: list[bool]
    """For every prompt of the vote."""
    prompt: int
    seen: int
    """Goes back with the move, so that one made on an old ballot is refused."""
    asked: str
    options: list[Option]
    """Empty once the prompt is decided."""


def next_ballot(vote: Vote, number: int | None = None) -> Ballot:
    """The ballot of prompt `number`; by default of the first open one, or else of the last."""
    decided = vote.note_progress()
    if number is None:
        number = decided.index(False) if False in decided else len(decided) - 1
    prompt, log = vote.prompt(number), vote.log(number)
    contest = vote.contest(prompt, log)
    return Ballot(
        run_id=vote.run.run_id,
        grading=vote.terms.grading,
        decided=decided,
        prompt=number,
        seen=len(log),
        asked=prompt.asked,
        options=[
            Option(
                **dict(prompt.answers[answer]), answer=answer, standing=answer in contest.standing
            )
            for answer in contest.ballot
        ],
    )


def cast_ballot(vote: Vote, number: int, seen: int, move: Move, answers: list[int]) -> Ballot:
    """A person's move. Gives the ballot that is due next."""
    if vote.terms.judge:
        raise InputError("This is a judge's vote. Start one of your own on the same comparison.")
    vote.cast(number, seen, CastMove(move=move, answers=answers))
    same = next_ballot(vote, number)
    return same if same.options else next_ballot(vote)
