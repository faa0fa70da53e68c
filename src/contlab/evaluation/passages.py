"""Passages, retrieved or gold, as files and applications give them."""

from typing import Any

from contlab.evaluation.datasets.rows import as_json
from contlab.models.answers import ID_KEYS, TEXT_KEYS, as_passages
from contlab.models.calls import Passage
from contlab.verifiers.printed import structure
from contlab.verifiers.targets import elements


def passages(value: Any) -> list[Passage] | None:
    """From a list, from one that a cell spells, or from a single text."""
    if isinstance(value, str):
        spelled = elements(value) or structure(value)
        value = [value] * bool(value.strip()) if spelled is None else spelled
    return None if value is None else as_passages(as_json(value))


def passage_text(passage: Passage) -> str:
    """Or, where it has none, its id."""
    if isinstance(passage, str):
        return passage
    return next((str(passage[key]) for key in (*TEXT_KEYS, *ID_KEYS) if passage.get(key)), "")


def has_text(passage: Passage) -> bool:
    return not is_id(passage) if isinstance(passage, str) else not passage.keys() <= {*ID_KEYS}


def is_id(text: str) -> bool:
    return text.isascii() and len(text.split()) == 1
