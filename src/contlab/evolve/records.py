"""What a search stores, so that a resume replays it for nothing, and which candidate it picks."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item, Result
from contlab.models.calls import Reply
from contlab.registry import Run, Store, Table

KIND = "evolve"
Split = Literal["train", "validation", "test"]


class Terms(BaseModel):
    version: int = 1
    plan: Plan
    """Its variants are the racers."""
    instruction: str
    reflector: str
    budget: int
    quality_floor: float | None
    sizes: dict[Split, int]
    test_units: int
    calls_an_item: int

    @property
    def allowance(self) -> int:
        """The calls that each racer may make, in its search and its test."""
        return self.budget // len(self.plan.variants)

    @property
    def reserved(self) -> int:
        return reserve(self.sizes["test"], self.calls_an_item)


def reserve(test_items: int, calls_an_item: int) -> int:
    """Calls for the baseline and the winner on every test item, and a tenth more for retries."""
    return -(-22 * test_items * calls_an_item // 10)


class Candidate(BaseModel):
    number: int
    parent: int | None
    instruction: str
    """The whole system prompt, with any solved examples."""
    lesson: str
    validation: float
    """A result that is an error earns nothing here, so with `errors` this is a lower bound."""
    errors: int
    tokens: float | None
    cost: float | None
    """Both for one item, on average."""
    copies_answers: bool


class Racer(BaseModel):
    candidates: list[Candidate] = []
    stopped: str | None = None
    """Why its search ended. None until it has."""
    error: str | None = None
    rejected: int = 0
    """Reflections that held no usable instruction."""
    test_run: str | None = None


class Search:
    def __init__(self, store: Store, run: Run) -> None:
        run.check_version(run.params.get("version", 1), Terms.model_fields["version"].default)
        self.store, self.run, self.terms = store, run, Terms.model_validate(run.params)
        self.items = Table(store, run.run_id, "items", Item)
        """Keyed by split, then by place."""
        self.replies = Table(store, run.run_id, "replies", Reply)
        self.rollouts = Table(store, run.run_id, "rollouts", Result)
        self.calls = Table(store, run.run_id, "calls", int)
        """By racer, then by model. Counted before each attempt is sent."""
        self._racers = Table(store, run.run_id, "racers", Racer)

    def racer(self, number: int) -> Racer:
        return self._racers.get(str(number)) or Racer()

    def save(self, number: int, racer: Racer) -> None:
        self._racers.put(str(number), racer)

    def split(self, name: Split) -> dict[str, Item]:
        return dict(self.items.items(f"{name}/"))


def chosen(candidates: Sequence[Candidate], floor: float | None) -> Candidate:
    """The cheapest at or above the floor; with none, the best. The earlier wins a tie."""
    if enough := [each for each in candidates if floor is not None and each.validation >= floor]:
        return min(enough, key=lambda each: (price(each), -each.validation))
    return max(candidates, key=lambda each: each.validation)


def price(candidate: Candidate) -> float:
    """Money where it is known, else tokens, else the prompt's length."""
    return candidate.cost or candidate.tokens or len(candidate.instruction)
