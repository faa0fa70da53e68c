"""The verifier for extraction: a JSON object, field by field."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue, field_validator

from contlab import regexes
from contlab.verifiers import jsontext
from contlab.verifiers.base import Verdict, Verifier, excerpt
from contlab.verifiers.printed import structure

MAX_FIELDS = 200  # each is a metric of the run

_NUMBER = regexes.lazy(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?")  # 007 is a code, and not 7
_GROUPED = regexes.lazy(r"-?[1-9]\d{0,2}(?:,\d{3}){1,9}\.\d{1,30}")  # 1,234 alone may be 1.234


class Fields(Verifier):
    """Each field of the expected object has that value in the answer. Others do not count."""

    unreadable: ClassVar[str] = "invalid_json"

    type: Literal["fields"] = "fields"
    expected: dict[str, JsonValue] = Field(min_length=1)
    case_sensitive: bool = False
    """Letter case must match in values that are text."""

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(value := structure(target), dict):
            raise ValueError(
                f"`fields` needs a JSON object as the target, and {excerpt(target)!r} is none. "
                "If each field has a column, name them all: --target name,amount"
            )
        return {**spec, "expected": value}

    @field_validator("expected")
    @classmethod
    def _is_small(cls, expected: dict[str, Any]) -> dict[str, Any]:
        if len(list(_leaves(expected))) > MAX_FIELDS:
            raise ValueError(f"it has more than the limit of {MAX_FIELDS} fields")
        return expected

    def check(self, reply: str) -> Verdict:
        verdict = super().check(reply)
        names = (_metric(path) for path, _ in _leaves(self.expected))
        verdict.measures = verdict.measures or dict.fromkeys(names, 0.0)
        return verdict

    def judge(self, answer: str) -> Verdict:
        found = jsontext.find(answer) or ""
        if not (jsontext.is_json(found) and isinstance(given := jsontext.loads(found), dict)):
            return Verdict(False, "invalid_json", "The answer holds no JSON object.")
        measures: dict[str, float | list[float]] = {}
        wrong = []
        for path, due in _leaves(self.expected):
            measures[_metric(path)] = float(right := self._same(got := _at(given, path), due))
            if not right:
                shown, wanted = (excerpt(jsontext.dumps(each), 60) for each in (got, due))
                wrong.append(f"{'.'.join(path)} is {shown}, not {wanted}")
        if not wrong:
            return Verdict(True, "ok", score=1.0, measures=measures)
        matched = len(measures) - len(wrong)
        message, score = excerpt("; ".join(wrong), 400) + ".", matched / len(measures)
        return Verdict(False, "mismatch", message, {"matched": matched}, score, measures=measures)

    def describe(self) -> str:
        return jsontext.dumps(self.expected)

    def _same(self, got: Any, due: Any) -> bool:
        if isinstance(due, str) and isinstance(got, list | dict):  # a cell that spells one
            due = due if (spelled := structure(due)) is None else spelled
        return bool(self._comparable(got) == self._comparable(due))

    def _comparable(self, value: Any) -> Any:
        """A cell of a CSV has no type, so "12.50" is 12.5, "true" is true, and "" is null."""
        if isinstance(value, dict):
            return {_loose(key): self._comparable(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._comparable(each) for each in value] or ""
        if value is None:
            return ""
        if not isinstance(value, str):
            return jsontext.dumps(value) if isinstance(value, bool) else _number(str(value))
        text = " ".join(self.normalized(value).split())
        if _NUMBER.fullmatch(text) or _GROUPED.fullmatch(text):
            return _number(text.replace(",", ""))
        return text if self.case_sensitive else text.casefold()


def _number(text: str) -> Decimal:
    """A fraction has the digits of a float, so that 0.1 + 0.2 is 0.3. An id keeps all of its."""
    number = Decimal(text)
    return number if number == number.to_integral_value() else Decimal(f"{number:.15g}")


def _metric(path: tuple[str, ...]) -> str:
    return ".".join(("field", *path))


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        alike = [each for name, each in value.items() if _loose(name) == _loose(key)]
        if not alike and "." in key:  # a column named `to.city`
            alike = [_at(value, tuple(key.split(".")))]
        value = value[key] if key in value else next(iter(alike), None)
    return value


def _loose(key: str) -> str:
    """A column `Order ID` is the key `order_id`."""
    return key.casefold().replace(" ", "_")
