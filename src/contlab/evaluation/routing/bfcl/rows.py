"""From a row of BFCL's files, of any version, to a tool-routing item."""

import re
from typing import Any

from contlab import progress
from contlab.errors import InputError
from contlab.evaluation.datasets.rows import as_json, parse_json

# In the first version, `relevance` is what later ones call `irrelevance`.
_WITHOUT_ANSWERS = {
    "relevance": "no call",
    "irrelevance": "no call",
    "live_irrelevance": "no call",
    "live_relevance": "any call",
}
_UNSUPPORTED = {
    r"multi_turn|memory|web_search|exec(?:utable)?|rest": "needs the functions to be run",
    r"java|javascript|sql": "has its own rules for another language's values",
    r"chatable|format_sensitivity": "is not a set of calls to check",
}


def converted(row: dict[str, Any], file_name: str) -> dict[str, Any]:
    """`ground_truth` has been joined to the row."""
    category = re.sub(r"_?[\d-]+\Z", "", row["id"])
    for names, why in _UNSUPPORTED.items():
        if found := re.search(rf"(?:\A|_)({names})(?:_|\Z|\.)", category or file_name):
            raise InputError(
                f"BFCL's {found[1]} category {why}, so contlab cannot score it. Use simple, "
                "multiple, parallel, parallel_multiple, irrelevance or one of their live forms."
            )
    functions = _listed(_value(row["function"]))
    if not (due := _WITHOUT_ANSWERS.get(category)) and row.get("ground_truth") is None:
        raise InputError(
            f"no answer for {row['id']!r}. Put BFCL's possible_answer/{file_name}, "
            "of the same version, beside this file."
        )
    return {
        "id": row["id"],
        "input": _question(as_json(row["question"])),
        "tools": functions,
        "expect": {"bfcl": due or _calls(row, [each["name"] for each in functions])},
        "category": category,
    }


def _value(cell: Any) -> Any:
    return as_json(parse_json(cell) if isinstance(cell, str) else cell)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _question(question: Any) -> Any:
    """Text in the first version, messages in the second, and since then a list of turns."""
    if isinstance(question, str) and re.match(r'\[+\s*\{\s*"', question):
        question = _value(question)
    if not isinstance(question[0], list):
        return question
    if len(question) > 1:
        raise InputError("this question has several turns, which contlab cannot score for BFCL.")
    return question[0]


def _calls(row: dict[str, Any], names: list[str]) -> Any:
    """Early versions have one object, in which `play_1` and `play_2` are two calls of `play`."""

    def offered(key: str) -> str:
        return max((name for name in names if name in key), key=len, default=key)

    if isinstance(calls := _value(row["ground_truth"]), dict):
        calls = [{offered(key): v if isinstance(v, dict) else {}} for key, v in calls.items()]
    if len(names) > 1 and (strays := {name for call in calls for name in call} - set(names)):
        progress.note(
            f"Warning: the answer to {row['id']} calls {min(strays)!r}, which is not offered. "
            "No reply can pass it, here or under BFCL's own checker."
        )
    return calls
