"""Verifiers that compare a list of elements, as a set or in order."""

from abc import abstractmethod
from bisect import bisect_left
from collections import Counter
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from contlab.verifiers import jsontext
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.numbers import Number, plain_number
from contlab.verifiers.numeric import Tolerance, allowance

_SURPLUS_READ = 10_000  # elements; a list this much too long fails unread, which bounds the time


class Parse(BaseModel):
    """How an answer splits into elements. Lines and delimited parts are trimmed."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: Literal["json_array", "lines", "delimiter"] = "json_array"
    """Whether the answer is a JSON array, an element on each line, or a delimited list."""
    delimiter: str = Field(default=",", min_length=1)
    """What stands between the elements, in the mode `delimiter`."""

    def split(self, text: str) -> list[Any]:
        if self.mode == "json_array":
            if not isinstance(value := jsontext.loads(text), list):
                raise ValueError("it is JSON, but not an array")
            return value
        if self.mode == "lines":
            return [line.strip() for line in text.split("\n") if line.strip()]
        return [part.strip() for part in text.strip().split(self.delimiter)] if text.strip() else []


class Elements(Verifier):
    unreadable: ClassVar[str] = "parse_error"

    expected: list[JsonValue]
    parse: Parse = Parse()
    """How the answer splits: `mode` is json_array, lines, or delimiter with a `delimiter`."""
    element_comparator: Literal["exact_string", "case_insensitive_string", "json", "numeric"] = (
        "exact_string"
    )
    """How two elements are compared."""
    numeric_abs_tol: Tolerance = 0
    """Under `numeric`, the largest difference that passes."""
    numeric_rel_tol: Tolerance = 0
    """The same, as a share of the expected number."""

    @model_validator(mode="after")
    def _expects_numbers(self) -> Self:
        if self.element_comparator == "numeric":
            for element in self.expected:
                if isinstance(self._key(element), str):
                    raise ValueError(f"expected holds {element!r}, which is not a number")
        return self

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        is_array = target.lstrip().startswith("[") and jsontext.is_json(target)
        parse = Parse() if is_array else Parse.model_validate(spec.get("parse", {}))
        try:
            elements = parse.split(target)
            if parse.mode != "json_array" and spec.get("element_comparator") == "json":
                elements = [jsontext.loads(element) for element in elements]
        except ValueError as error:
            raise ValueError(f"the target {excerpt(target)!r} is not a list: {error}") from None
        return {**spec, "expected": elements}

    def judge(self, answer: str) -> Verdict:
        try:
            elements = self.parse.split(answer)
            if len(elements) > len(self.expected) + _SURPLUS_READ:
                return self._miscounted(len(elements), len(self.expected), matched=0)
            if self.element_comparator == "json" and self.parse.mode != "json_array":
                elements = [jsontext.loads(element) for element in elements]
        except ValueError as error:
            return failed("parse_error", f"The answer is not a list: {error}.")
        return self.compare(elements)

    def compare(self, elements: list[Any]) -> Verdict:
        found, wanted = self._keys(elements), self._keys(self.expected)
        matched = self._matched(found, wanted)
        if len(found) != len(wanted):
            return self._miscounted(len(found), len(wanted), matched)
        if matched < len(wanted):
            message = f"{matched} of {len(wanted)} elements match."
            return failed("element_mismatch", message, matched=matched)
        return passed()

    def _miscounted(self, found: int, wanted: int, matched: int) -> Verdict:
        message = f"Found {found:,} elements, not {wanted:,}."
        return failed("cardinality_mismatch", message, count=found, matched=matched)

    @abstractmethod
    def _matched(self, found: list[Any], wanted: list[Any]) -> int: ...

    def _keys(self, elements: list[Any]) -> list[Any]:
        return [self._key(element) for element in elements]

    def _key(self, element: Any) -> Any:
        """Under `numeric`, what is not a number stays text, and so matches nothing."""
        if self.element_comparator == "json":
            return jsontext.canonical(jsontext.with_strings(element, self.normalized))
        text = element if isinstance(element, str) else jsontext.dumps(element)
        if self.element_comparator == "numeric":
            number = plain_number(text.strip())
            return text if number is None else number
        ignores_case = self.element_comparator == "case_insensitive_string"
        return self.normalized(text.casefold() if ignores_case else text)

    def _range(self, number: Number) -> tuple[Number, Number]:
        margin = allowance(number, self.numeric_abs_tol, self.numeric_rel_tol)
        return number - margin, number + margin


class SetEquality(Elements):
    """The answer lists the expected elements, in any order."""

    type: Literal["set_equality"] = "set_equality"
    duplicates: Literal["collapse", "significant"] = "collapse"
    """Whether a repeated element counts once, or must occur as often as expected."""

    def _keys(self, elements: list[Any]) -> list[Any]:
        keys = super()._keys(elements)
        return list(dict.fromkeys(keys)) if self.duplicates == "collapse" else keys

    def _matched(self, found: list[Any], wanted: list[Any]) -> int:
        if self.element_comparator != "numeric":
            return (Counter(found) & Counter(wanted)).total()
        # The range that ends first takes the least number that it can: a largest matching.
        free = sorted(each for each in found if isinstance(each, int | Fraction))
        count = len(free)
        for low, high in sorted(map(self._range, wanted), key=lambda bounds: bounds[1]):
            place = bisect_left(free, low)
            if place < len(free) and free[place] <= high:
                del free[place]
        return count - len(free)

    def describe(self) -> str:
        return f"{jsontext.dumps(self.expected)} in any order"


class OrderedEquality(Elements):
    """The answer lists the expected elements, in their order."""

    type: Literal["ordered_equality"] = "ordered_equality"

    def _matched(self, found: list[Any], wanted: list[Any]) -> int:
        return sum(map(self._agree, found, wanted))

    def _agree(self, found: Any, wanted: Any) -> bool:
        if self.element_comparator != "numeric" or isinstance(found, str):
            return bool(found == wanted)
        low, high = self._range(wanted)
        return bool(low <= found <= high)

    def describe(self) -> str:
        return jsontext.dumps(self.expected)
