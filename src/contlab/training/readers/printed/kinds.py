"""What is learnt from a printed line: what it says, and where its numbers are."""

from typing import Literal, NamedTuple

from contlab.training.readers.printed import names
from contlab.training.stored import Split

HELD_OUT = ("validation", "test")

Style = Literal[
    "plain", "tqdm", "keras", "cell", "group", "rule", "header", "row", "heading", "best",
    "closing", "recap",
]  # fmt: skip
"""`cell`, `group` and `rule` are the rows, subtitles and edges of a table of names and values. A
`row` has only numbers, which a `header` names. A `heading` names a side, `best` announces a repeat
of the best line, `closing` is the summary of a Trainer's run, and `recap` opens timm's list of its
best epochs."""


Role = Literal[
    "value", "mean", "of", "percent_of", "epoch", "step", "batch", "total", "epochs", "title"
]


class Field(NamedTuple):
    """A column: a series, its running mean or its denominator; or a counter or its total."""

    role: Role
    name: str
    side: Split | None = None


class Kind(NamedTuple):
    """Lines that say the same things."""

    fields: tuple[Field, ...] = ()
    style: Style = "plain"
    side: Split | None = None
    """Of the whole line, as in `Test: …`."""
    label: str = ""
    """A group's name, or `bare` for a line of nothing but pairs, `over` for an epoch's end, or
    `in turn` for a bar that is drawn for training and for testing alike."""
    title: str = ""
    """The last words before its first pair, which may name a data set or a model.

    For a row, a mark for each cell."""


class Slot(NamedTuple):
    """A number, by the first of its runs of digits. With none, it is `factor` itself."""

    first: int = 0
    form: str = ""
    """How it is written, with each run of digits as one 0: `-0.0e+0`."""
    factor: float = 1


class Shape(NamedTuple):
    kind: Kind
    slots: tuple[Slot, ...] = ()
    spelled: tuple[int, ...] = ()
    """Runs of digits that are part of a name, as in `Acc@5`."""


def has_values(kind: Kind) -> bool:
    return any(field.role == "value" for field in kind.fields)


def has_metric(kind: Kind) -> bool:
    return any(field.role == "value" and names.is_metric(field.name) for field in kind.fields)
