"""MT-Bench's questions as conversations for a judge to rate."""

from typing import Any

from contlab.evaluation.datasets.rows import as_json, parse_json

_TEMPERATURES = {
    **dict.fromkeys(("extraction", "math", "coding", "reasoning"), 0.0),
    **dict.fromkeys(("stem", "humanities"), 0.1),
}
_OTHER_TEMPERATURE = 0.7  # writing, roleplay, and any category of the user's own
_WITH_REFERENCE = ("math", "reasoning", "coding")


def conversation(row: dict[str, Any], _file: str) -> dict[str, Any]:
    """`choices` is joined from the file of GPT-4's answers. The hub's copy has `prompt`."""
    row, category = dict(row), str(row["category"]).strip().lower()
    asked = _listed(row.pop("turns") if "turns" in row else row.pop("prompt"))
    published, own = _listed(row.pop("choices", None)), _listed(row.pop("reference", None))
    given = row.pop("required_temperature", None)
    temperature = _TEMPERATURES.get(category, _OTHER_TEMPERATURE) if given in (None, "") else given
    turns: list[dict[str, Any]] = [{"user": str(text), "rating": {}} for text in asked]
    turns[0]["temperature"] = float(temperature)
    if category in _WITH_REFERENCE:
        references = published[0]["turns"] if published else own
        for at, turn in enumerate(turns):
            reference = references[at] if at < len(references) else ""
            turn["rating"] = {"reference": str(reference), "stand_in": not published}
    return row | {"turns": turns}


def _listed(value: Any) -> list[Any]:
    """A cell holds a list as JSON."""
    value = as_json(parse_json(value) if isinstance(value, str) and value.strip() else value) or []
    if not isinstance(value, list):
        raise TypeError("not a list")
    return value
