"""Converters: a row of a benchmark, in any layout that it is published in, as its preset's row."""

import re
from string import ascii_uppercase
from typing import Any

from contlab.evaluation.datasets.rows import as_text, parse_json
from contlab.evaluation.presets.format import Row


def gsm8k(row: Row, file: str) -> Row:
    """The solution without its calculator notes. `number` reads what follows its ####."""
    return row | {"question": row["question"], "answer": re.sub(r"<<[^<>]*>>", "", row["answer"])}


def mmlu(row: Row, file: str) -> Row:
    return _lettered(*_mmlu(row, file))


def mmlu_weighed(row: Row, file: str) -> Row:
    row, options, answer = _mmlu(row, file)
    letters = list(ascii_uppercase[: len(options)])
    return row | {
        "question": f"{row['question'].strip()}\n{_listed(options)}",
        "choices": letters,
        "answer": letters[answer],
        "topic": row["subject"].replace("_", " "),
    }


def _mmlu(row: Row, file: str) -> tuple[Row, list[Any], int]:
    """The authors' files have a column for each option, and their subject in their name."""
    options = _json(row.pop("choices")) if "choices" in row else [row.pop(a) for a in "abcd"]
    if "subject" not in row:
        row["subject"] = re.sub(r"(_(test|dev|val))?\..*", "", file)
    return row, options, _index(row["answer"])


def arc(row: Row, file: str) -> Row:
    return _lettered(*_arc(row))


def arc_weighed(row: Row, file: str) -> Row:
    return _weighed(*_arc(row))


def _arc(row: Row) -> tuple[Row, list[Any], int]:
    """Some questions label their options 1 to 4, and some have three or five."""
    if isinstance(nested := row["question"], dict):
        row["question"], choices = nested["stem"], nested["choices"]
    else:
        choices = _json(row.pop("choices"))
    if isinstance(choices, list):
        choices = {key: [each[key] for each in choices] for key in ("text", "label")}
    return row, choices["text"], choices["label"].index(as_text(row.pop("answerkey")))


def _json(value: Any) -> Any:
    return parse_json(value) if isinstance(value, str) else value


def _index(answer: Any) -> int:
    """From a letter, or a number from 0."""
    text = as_text(answer).strip().upper()
    return int(text) if text.isdigit() else list(ascii_uppercase).index(text)


def _listed(options: list[Any]) -> str:
    return "\n".join(f"{ascii_uppercase[at]}. {as_text(text)}" for at, text in enumerate(options))


def _lettered(row: Row, options: list[Any], answer: int) -> Row:
    question = f"{row['question'].strip()}\n\n{_listed(options)}"
    return row | {"question": question, "answer": ascii_uppercase[: len(options)][answer]}


def _weighed(row: Row, options: list[Any], answer: int) -> Row:
    return row | {"choices": options, "answer": ascii_uppercase[: len(options)][answer]}
