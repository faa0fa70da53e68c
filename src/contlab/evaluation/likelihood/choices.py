"""An item's choices, and which of them its target names."""

import json
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from contlab.errors import InputError
from contlab.evaluation.prompts import column_values
from contlab.evaluation.records import CHOICE_COLUMNS, Item
from contlab.verifiers.base import excerpt
from contlab.verifiers.printed import literal

MAX_CHOICES = 1000  # each is a pass through the model

_FORMS = {
    "label": "a choice's label",
    "text": "a choice's text",
    "letter": "a letter",
    "index": "an index from 0",
}


@dataclass(frozen=True, slots=True)
class Choices:
    texts: list[str]
    labels: list[str]
    """The file's own, if it gives any."""

    @classmethod
    def of(cls, item: Item) -> "Choices":
        values = column_values(item, None)
        if not (column := next((name for name in CHOICE_COLUMNS if name in values), None)):
            raise InputError(
                "--scoring loglikelihood needs a column `choices`, and the columns besides the "
                f"input and the target are {', '.join(item.tags) or 'none'}."
            )
        texts, labels = _texts_and_labels(_parsed(values[column]))
        if not (_are_texts(texts) and _are_texts(labels) and len(labels) in (0, len(texts))):
            raise InputError(
                f"{column} holds {excerpt(values[column], 80)!r}. "
                'Write a list of texts, as in ["yes", "no"].'
            )
        if not 2 <= len(texts) <= MAX_CHOICES:
            raise InputError(f"{column} has {len(texts):,}; give from 2 to {MAX_CHOICES:,}.")
        return cls(texts, labels)

    def label(self, at: int) -> str:
        return self.labels[at] if self.labels else (ascii_uppercase[at : at + 1] or str(at))

    def readings(self, item: Item) -> dict[str, set[int]]:
        """The right choices, by each form that the target can be in. Any one of a list is right."""
        if item.reference is None:
            raise InputError("There is no target. Name the column of right choices with --target.")
        found = self._named([item.reference.text]) or self._named(item.reference.answers)
        if not found:
            raise InputError(
                f"The target {excerpt(item.reference.text, 60)!r} names none of the "
                f"{len(self.texts)} choices. Give a letter, an index from 0, or the choice's text."
            )
        return found

    def right(self, item: Item, form: str | None) -> set[int]:
        """`form` is that of the whole column, if it has one."""
        readings = self.readings(item)
        if form in readings:
            return readings[form]
        if doubt := _doubt(item, readings):
            raise InputError(doubt)
        return next(iter(readings.values()))

    def _named(self, targets: list[str]) -> dict[str, set[int]]:
        count = len(self.texts)
        places = {
            "label": [_places(target, self.labels) for target in targets],
            "text": [_places(target, self.texts) for target in targets],
            "letter": [_places(t.strip("() ."), list(ascii_uppercase[:count])) for t in targets],
            # A spreadsheet may have saved 2 as 2.0.
            "index": [_places(t.removesuffix(".0"), list(map(str, range(count)))) for t in targets],
        }
        return {form: set().union(*each) for form, each in places.items() if all(each)}


class TargetColumn:
    """Settles the targets' form: 2 among the choices 1, 2 and 3 is a text or an index."""

    def __init__(self) -> None:
        self._forms = list(_FORMS)
        self._doubts: dict[tuple[str, str], str] = {}

    def add(self, item: Item, readings: dict[str, set[int]]) -> None:
        self._forms = [form for form in self._forms if form in readings]
        for a, b in ((a, b) for a in readings for b in readings if a < b):
            if doubt := _doubt(item, {form: readings[form] for form in (a, b)}):
                self._doubts.setdefault((a, b), doubt)

    def form(self) -> str | None:
        """The one that fits every target. With none, each target must speak for itself."""
        if "label" in self._forms:
            return "label"
        for pair, doubt in self._doubts.items():
            if not self._forms or set(pair) <= set(self._forms):
                raise InputError(doubt)
        return next(iter(self._forms), None)


def _doubt(item: Item, readings: dict[str, set[int]]) -> str | None:
    if set.intersection(*readings.values()):
        return None
    return (
        f"The target {excerpt(item.target or '', 60)!r} of item {item.id!r} can be "
        f"{' or '.join(_FORMS[form] for form in readings)}, which are different choices, and the "
        "other targets do not settle which. Write all targets in one form that the choices do "
        "not have, such as letters."
    )


def _places(target: str, names: list[str]) -> set[int]:
    """Letter case counts only where it tells two apart."""
    wanted, *tidy = (normalize("NFC", text.strip()) for text in (target, *names))
    return {at for at, name in enumerate(tidy) if name == wanted} or {
        at for at, name in enumerate(tidy) if name.casefold() == wanted.casefold()
    }


def _parsed(cell: str) -> Any:
    """JSON, or a value as pandas writes it in a CSV. Numbers stay as they were typed."""
    try:
        return json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return literal(cell, numbers_as_text=True)


def _texts_and_labels(value: Any) -> tuple[Any, Any]:
    """ARC has `{text, label}`: one of two lists on the hub, and a list of them in its own files."""
    if isinstance(value, dict):
        if "text" in value:
            return value["text"], value.get("label", [])
        return list(value.values()), list(value)
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        labels = [each["label"] for each in value if "label" in each]
        return [each.get("text") for each in value], labels
    return value, []


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
