"""The verifier that holds an answer to a JSON Schema."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue, field_validator

from contlab.verifiers import jsontext
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed


class JsonSchema(Verifier):
    """The answer is JSON that a schema (draft 2020-12) accepts."""

    unreadable: ClassVar[str] = "invalid_json"

    type: Literal["json_schema"] = "json_schema"
    rules: dict[str, JsonValue] | bool = Field(alias="schema")
    """The JSON Schema. A `$ref` may not be remote."""

    @classmethod
    def equal_to(cls, value: Any) -> Self:
        return cls.model_validate({"schema": {"const": value}, "extract": "json"})

    @field_validator("rules")
    @classmethod
    def _is_usable(cls, rules: Any) -> Any:
        if not _is_one_value(rules):
            from contlab.verifiers.validation import validator

            validator(jsontext.dumps(rules))
        return rules

    @property
    def slow(self) -> bool:
        return not _is_one_value(self.rules) or super().slow

    def judge(self, answer: str) -> Verdict:
        try:
            value = jsontext.loads(answer)
        except ValueError as error:
            return failed("invalid_json", f"The answer is not JSON: {excerpt(str(error))}.")
        if "\\u" in answer:
            value = jsontext.with_strings(value, self.normalized)
        rules = jsontext.with_strings(self.rules, self.normalized)
        if _is_one_value(rules):
            return _compared(value, rules["const"])
        from contlab.verifiers.validation import first_violation

        try:
            violation = first_violation(jsontext.dumps(rules), value)
        except (TimeoutError, RecursionError):
            message = "The schema ran out of time on this reply."
            return failed("schema_violation", message, timed_out=True)
        except OverflowError:
            return failed("schema_violation", "The answer holds a number too large to check.")
        if violation is None:
            return passed()
        path = excerpt(violation.json_path)
        message = f"At {path}: {excerpt(violation.message, 200)}"
        return failed("schema_violation", message, path=path, keyword=violation.validator)

    def describe(self) -> str:
        if isinstance(self.rules, dict) and _is_one_value(self.rules):
            return jsontext.dumps(self.rules["const"])
        return f"JSON that fits {jsontext.dumps(self.rules)}"


def _is_one_value(rules: Any) -> bool:
    return isinstance(rules, dict) and rules.keys() == {"const"}


def _compared(value: Any, expected: Any) -> Verdict:
    found, wanted = jsontext.canonical(value), jsontext.canonical(expected)
    if found == wanted:
        return passed()
    matched = len(found & wanted) if isinstance(value, dict) and isinstance(expected, dict) else 0
    return failed("schema_violation", "The JSON has another value.", matched=matched)
