"""The verifier that compares numbers, in exact arithmetic."""

import math
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator

from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.extract import extract
from contlab.verifiers.numbers import DecimalMark, Number, plain_number, with_decimal_point

_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "infinity": math.inf, "∞": math.inf}

Tolerance = Annotated[float, Field(ge=0)]


def read_number(text: str, grouping: bool = False) -> Number | float | None:
    """A float only for NaN and the infinities."""
    text = text.strip()
    if (value := plain_number(text, grouping)) is not None:
        return value
    unsigned = text[1:] if text.startswith(("+", "-", "−")) else text
    special = _NOT_FINITE.get(unsigned.lower())
    return -special if special and text[0] in "-−" else special


def allowance(expected: Number, abs_tol: float, rel_tol: float) -> Number:
    """Tolerances count as the decimals that were typed, so 0.1 is a tenth."""
    if not (abs_tol or rel_tol):
        return 0
    return max(Fraction(repr(abs_tol)), Fraction(repr(rel_tol)) * max(expected, -expected))


def _expected(value: Any) -> Any:
    if type(value) not in (int, float, str) or read_number(str(value), grouping=True) is None:
        raise ValueError(f"{excerpt(str(value))!r} is not a number")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class NumericTolerance(Verifier):
    """The answer is a number within max(abs_tol, rel_tol × |expected|) of the expected one."""

    one_answer: ClassVar[bool] = True
    unreadable: ClassVar[str] = "not_a_number"

    type: Literal["numeric_tolerance"] = "numeric_tolerance"
    expected: Annotated[Any, PlainValidator(_expected, json_schema_input_type=float | str)]
    abs_tol: Tolerance = 0
    """The largest difference that passes."""
    rel_tol: Tolerance = 0
    """The same, as a share of the expected number: 0.01 is 1%."""
    allow_thousands_separator: bool = False
    """Accept digits in groups, as in 1,200."""
    nan_matches_nan: bool = False
    """NaN passes where NaN is expected."""
    decimal_mark: DecimalMark = Field(
        default=".", description="Of the target and the reply. Left out, the column settles it."
    )

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        text = with_decimal_point(target) if spec.get("decimal_mark") == "," else target
        if spec.get("extract") in ("number", "gsm8k") and read_number(text, grouping=True) is None:
            text = extract("number", text) or text
        return {**spec, "expected": text}

    def _check(self, answer: str) -> Verdict:
        if self.decimal_mark == ".":
            return super()._check(answer)
        # A model may write 1,250 in the dataset's way or in its own, so either reading counts.
        verdict = super()._check(with_decimal_point(answer))
        other = verdict if verdict.passed else super()._check(with_decimal_point(answer, True))
        return other if other.passed else verdict

    def judge(self, answer: str) -> Verdict:
        found = read_number(answer, self.allow_thousands_separator)
        expected = read_number(str(self.expected), grouping=True)
        shown = excerpt(answer.strip())
        if found is None or expected is None:
            return failed("not_a_number", f"{shown!r} is not a number.")
        if code := self._fault(found, expected):
            return failed(code, f"Found {shown}, not {self.describe()}.", found=shown)
        return passed()

    def _fault(self, found: Number | float, expected: Number | float) -> str | None:
        if isinstance(found, float) or isinstance(expected, float):
            nans = [isinstance(each, float) and math.isnan(each) for each in (found, expected)]
            if any(nans):
                return None if all(nans) and self.nan_matches_nan else "nan_mismatch"
            return None if found == expected else "infinity_mismatch"
        margin = allowance(expected, self.abs_tol, self.rel_tol)
        return None if -margin <= found - expected <= margin else "out_of_tolerance"

    def describe(self) -> str:
        margins = [f"{self.abs_tol:g}"] if self.abs_tol else []
        margins += [f"{self.rel_tol * 100:g}%"] if self.rel_tol else []
        return f"{self.expected} ± {' or '.join(margins)}" if margins else str(self.expected)
