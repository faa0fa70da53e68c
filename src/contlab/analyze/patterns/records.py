"""A pattern of failures, as it is found and as it is reported."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from contlab.analyze.outcomes import Rows

By = Literal[
    "label",
    "field",
    "tool",
    "state",
    "instruction",
    "error",
    "reply",
    "message",
    "tag",
    "metric",
    "kind",
    "model",
]


class Group(NamedTuple):
    by: By
    summary: str
    rows: Rows
    p: float | None = None


class Example(BaseModel):
    """The texts are shortened. `failures --item` has them in full."""

    model: str
    item_id: str
    sample: int
    expected: str
    asked: str
    got: str


class Pattern(BaseModel):
    by: By
    """What its failures share. For `model`, a model wrote the summary and chose the failures."""
    summary: str
    count: int
    """A failure may be in several patterns. For `metric`, these are results that passed."""
    models: dict[str, int]
    p: float | None = None
    """For a tag, after the correction for all that were tested."""
    examples: list[Example]


class Explained(BaseModel):
    """How it went when a model was asked for patterns."""

    model: str
    read: int
    """How many failures it was to sort. Of many, a seeded sample."""
    unplaced: int = 0
    """Those that it put in none of its patterns."""
    unusable: int = 0
    """Those on which it gave no answer that could be used."""
    problem: str | None = None
    """The commonest reason for that."""
    calls: int = 0
