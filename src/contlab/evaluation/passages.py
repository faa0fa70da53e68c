"""Passages, retrieved or gold, as files and applications give them."""

from contextlib import suppress
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.datasets.rows import as_text, parse_json
from contlab.models.calls import Passage
from contlab.verifiers.targets import elements

_TEXT_KEYS = ("text", "content", "page_content", "passage", "chunk")
ID_KEYS = ("id", "doc_id", "document_id", "passage_id", "chunk_id", "source", "url", "title")


def passages(value: Any) -> list[Passage] | None:
    """From a list, from one that a cell spells, or from a single text."""
    if isinstance(value, str):
        text, value = value, elements(value) or [value] * bool(value.strip())
        with suppress(InputError):
            value = parse_json(text) if text.lstrip().startswith("[") else value
    if value is None:
        return None
    listed = value if isinstance(value, list) else [value]
    return [each if isinstance(each, dict) else as_text(each) for each in listed]


def passage_text(passage: Passage) -> str:
    if isinstance(passage, str):
        return passage
    return next((str(passage[key]) for key in (*_TEXT_KEYS, *ID_KEYS) if passage.get(key)), "")
