"""What a kind of task must provide. Reports read results alike, whatever their suite."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from contlab.evaluation.plan import Variant
from contlab.evaluation.records import Item, Result
from contlab.models.calls import Message, Reply


class Ask(Protocol):
    async def __call__(
        self,
        messages: list[Message],
        tools: list[dict[str, Any]] | None = None,
        continuations: list[str] | None = None,
    ) -> Reply:
        """Ask the cell's model. Calls are kept by their order, so an attempt must be repeatable."""


@dataclass(slots=True)
class Outcome:
    """The suite's share of a `Result`. With no score, the result is unscored."""

    passed: bool | None = None
    score: float | None = None
    kind: str | None = None
    dimensions: dict[str, float] = field(default_factory=dict)
    detail: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float | list[float] | None] = field(default_factory=dict)
    label: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    expected: str
    asked: str
    got: str


class Attempting(Protocol):
    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome: ...


class Suite(Attempting, Protocol):
    def check(self, item: Item, variants: Sequence[Variant]) -> None:
        """Raise InputError, before any call, for an item that cannot be asked or scored."""

    def explain(self, item: Item, variant: Variant, result: Result) -> Explanation: ...
