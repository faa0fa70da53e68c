"""The two rows that every evaluation keeps, whatever its suite: items and results."""

import json
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal

from contlab.models.calls import Message, Reply
from contlab.verifiers.targets import Listed, Target

RECOVERABLE = frozenset({"format", "envelope", "desynced", "step_limit", "truncated"})
"""Failure kinds that a prompt, parser or cap can mend, with no better model."""
CHOICE_COLUMNS = ("choices", "options", "endings")
AGENT_COLUMNS = (
    *("toolbox", "mcp", "initial_state", "expected_state"),
    *("expected_calls", "expected_tool_calls", "expected_tools", "expected_tool"),
)
"""In `Item.script` where a run has tools to run. In any other they are tags."""
AS_TYPED = "as_typed"
"""In `Item.script`: the tags that were tidied, as the file has them, for a prompt to quote."""


@dataclass(slots=True)
class Item:
    id: str
    """The dataset's own, else the row's number from 1."""
    hash: str
    """Of what is asked and expected, before any prompt template. It pairs items across runs."""
    input: str | list[Message] | None
    """None when a `--prompt` builds it from other columns, or the item has `turns`."""
    target: str | None = None
    verifier: Any = None
    """The row's own verifier: a shorthand's name, a spec, or a list of specs."""
    cluster: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    """Every column with no meaning of its own, as text."""
    columns: dict[str, str] = field(default_factory=dict)
    """The lower-case names of the columns that gave `input` and `target`, and so on, by role."""
    script: dict[str, Any] = field(default_factory=dict)
    """The columns of the other suites, as JSON values: `tools`, `expect`, `turns`, `system`."""
    listed: Listed | None = None
    """Set where `target` spells a list, and is not a text that looks like one."""
    decimal_mark: Literal["."] | None = None
    """Set where the file stores `target` as a number, so that its column's mark does not apply."""
    structured: tuple[str, ...] = ()
    """The tags that the file holds as numbers, lists or objects, and that are JSON here."""
    given: dict[str, Any] = field(default_factory=dict)
    """The columns that hold replies made elsewhere. They are no part of the question."""

    def __reduce__(self) -> tuple[type["Item"], tuple[Any, ...]]:
        """A draft pickles every item, and the default for a dataclass takes thrice as long."""
        return Item, _ITEM_FIELDS(self)

    @property
    def reference(self) -> Target | None:
        return None if self.target is None else Target(self.target, self.listed, self.decimal_mark)


_ITEM_FIELDS = attrgetter(*(each.name for each in fields(Item)))


def row_of(item: Item) -> dict[str, Any]:
    """The item's columns by their lower-case names, as its file has them, without the target."""
    row: dict[str, Any] = {"id": item.id} | item.tags | item.script.get(AS_TYPED, {})
    row |= {name: json.loads(item.tags[name]) for name in item.structured}
    if "input" in item.columns:
        row = {"input": item.input} | row | {item.columns["input"]: item.input}
    return row | ({"cluster": item.cluster} if item.cluster else {})


@dataclass(slots=True)
class Result:
    """What became of one cell: one variant, asked one item, once."""

    variant: str
    item_id: str
    item_hash: str
    sample: int
    status: Literal["scored", "unscored", "error"]
    passed: bool | None = None
    """None unless scored, and for a verifier that gives only a score."""
    score: float | None = None
    """From 0 to 1 when scored; 1 or 0 for a verifier that only passes or fails."""
    kind: str | None = None
    """Why it failed. `call_error` or `verifier_error` for an error; None for a pass."""
    dimensions: dict[str, float] = field(default_factory=dict)
    """Further measures from 0 to 1. One that does not apply is absent from its denominator."""
    cluster: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    replies: list[Reply] = field(default_factory=list)
    """One for each turn that was answered."""
    detail: dict[str, Any] = field(default_factory=dict)
    """The suite's own evidence, such as the verdict of a failed reply."""
    error: str | None = None
    billed: Reply | None = None
    """For an error: what the failed call cost all the same."""
    metrics: dict[str, float | list[float] | None] = field(default_factory=dict)
    """By name. A list has a value for each part of the item, and None could not be measured.

    One that does not apply to this item is absent.
    """
    label: tuple[str, str] | None = None
    """For a classification: the class that was due, and the one that was given."""


@dataclass(slots=True)
class Labels:
    """An item without its texts, which reads faster."""

    id: str
    hash: str
    cluster: str | None = None
    tags: dict[str, str] = field(default_factory=dict)

    def value(self, tag: str) -> str | None:
        """An empty value is no value."""
        if tag in self.tags:
            return self.tags[tag] or None
        if (wanted := tag.casefold()) == "cluster":
            return self.cluster
        return next((v for name, v in self.tags.items() if name.casefold() == wanted), None) or None
