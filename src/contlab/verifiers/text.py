"""Verifiers that compare text."""

import io
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from contlab import regexes
from contlab.verifiers import patterns
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.numbers import plain_number

_CHRF_READS = 50_000  # characters; bounds the time, and a reply this long scores low anyway
INSIDE_A_WORD = (
    "`contains` found its text only inside a longer word. "
    "Set whole_words in the spec: true to fail that, or false if the text is a stem."
)
"""The message of a pass that is in doubt."""

# Latin, Greek, Cyrillic and Devanagari. Other scripts have no spaces (Chinese, Thai) or attach
# particles to a word (Korean, Arabic), so a neighbouring letter there shows nothing.
_LETTERS = r"A-Za-zÀ-ÖØ-öø-\u024f\u0300-\u036f\u0386-\u052f\u0900-\u0963\u1e00-\u1fff"
_WORD_OR_NUMBER = regexes.lazy(
    r"(?i:rs|usd|inr|krw|eur|gbp)(?=\d)"
    rf"|[{_LETTERS}][{_LETTERS}\d]*(?:['’]t\b)?"
    r"|[〇零一二两三四五六七八九十百千万萬亿億]+"
    rf"|(?:(?<![{_LETTERS}\d)%-])[-−])?"
    r"(?:\d{1,3}(?:,\d\d){0,9}(?:,\d{3})+(?!\d)|(?<!\d,)\d++,\d++(?!,\d)|\d+|(?<![\w.)])(?=\.\d))"
    r"(?P<decimals>(?:\.\d+)*)(?:[十百千万萬亿億십백천억]|만(?!큼))*"
)


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(_whole_number_as_text, json_schema_input_type=str | int)]
Substring = Annotated[str, Field(min_length=1), BeforeValidator(_whole_number_as_text)]


class Exact(Verifier):
    """The answer is the expected text."""

    one_answer: ClassVar[bool] = True

    type: Literal["exact"] = "exact"
    expected: Text
    trim: bool = False
    """Ignore whitespace at either end."""
    collapse_whitespace: bool = False
    """Read each run of whitespace as one space."""
    normalize_line_endings: bool = False
    """Read CRLF and CR as LF."""
    case_sensitive: bool = True
    """Letter case must match."""

    def judge(self, answer: str) -> Verdict:
        if self._comparable(answer) == self._comparable(self.normalized(self.expected)):
            return passed()
        found = excerpt(answer)
        return failed("mismatch", f"Found {found!r}, not {excerpt(self.expected)!r}.", found=found)

    def _comparable(self, text: str) -> str:
        if self.normalize_line_endings:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self.trim:
            text = text.strip()
        if self.collapse_whitespace:
            text = " ".join(f"|{text}|".split())
        return text if self.case_sensitive else self.normalized(text.casefold())


class Contains(Verifier):
    """The expected text occurs in the answer."""

    one_answer: ClassVar[bool] = True

    type: Literal["contains"] = "contains"
    expected: Substring
    case_sensitive: bool = True
    """Letter case must match."""
    whole_words: bool | None = Field(
        default=None,
        description="Not inside a longer word or number. By default, for a target or a number: "
        "other text written in a spec may be a word's stem, and passes with a warning.",
    )

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        return {"whole_words": True, **spec, "expected": target}

    def judge(self, answer: str) -> Verdict:
        expected, shown = self.expected, repr(excerpt(self.expected))
        if not self.case_sensitive:
            expected, answer = expected.casefold(), self.normalized(answer.casefold())
        if (expected := self.normalized(expected)) not in answer:
            return failed("mismatch", f"{shown} does not occur in the answer.")
        if self.whole_words is False or _stands_alone(expected, answer):
            return passed()
        if self.whole_words or plain_number(expected, grouping=True) is not None:
            return failed("mismatch", f"{shown} occurs only inside a longer word or number.")
        return Verdict(True, "ok", INSIDE_A_WORD, {"inside_word": True}, 1.0)


def _stands_alone(part: str, text: str) -> bool:
    """Whether `part` occurs somewhere without cutting a word or a number in two."""
    inside = bytearray(len(text) + 1)
    for token in _WORD_OR_NUMBER.finditer(text):
        whole = token[0].rstrip("0").rstrip(".") if token["decimals"] else token[0]  # 7.00 is 7
        if (length := len(whole)) > 1:
            inside[token.start() + 1 : token.start() + length] = b"\1" * (length - 1)
    start = text.find(part)
    while start >= 0 and (inside[start] or inside[start + len(part)]):
        start = text.find(part, start + 1)
    return start >= 0


class Regex(Verifier):
    """The answer matches a regular expression."""

    blocks: ClassVar[bool] = True
    unreadable: ClassVar[str] = "no_match"

    type: Literal["regex"] = "regex"
    pattern: patterns.Pattern
    """The regular expression."""
    mode: Literal["full_match", "search"] = "full_match"
    """Whether the whole answer must match, or any part of it."""

    def judge(self, answer: str) -> Verdict:
        pattern = patterns.compiled(self.normalized(self.pattern))
        match = pattern.search if self.mode == "search" else pattern.fullmatch
        try:
            if match(answer, timeout=patterns.SECONDS):
                return passed()
        except (TimeoutError, MemoryError):
            return failed("no_match", "The pattern ran out of time on this reply.", timed_out=True)
        return failed("no_match", f"{excerpt(answer)!r} does not match the pattern.")

    def describe(self) -> str:
        return f"text that {'holds' if self.mode == 'search' else 'matches'} /{self.pattern}/"


class FormatConstraint(Verifier):
    """The answer has a shape, whatever it says. Length counts code points."""

    unreadable: ClassVar[str] = "length_out_of_bounds"

    type: Literal["format_constraint"] = "format_constraint"
    min_length: NonNegativeInt | None = None
    """The fewest characters."""
    max_length: NonNegativeInt | None = None
    """The most characters."""
    min_lines: NonNegativeInt | None = None
    """The fewest lines."""
    max_lines: NonNegativeInt | None = None
    """The most lines."""
    required_substrings: list[Substring] = Field(default_factory=list)
    """Texts that must all occur."""
    forbidden_substrings: list[Substring] = Field(default_factory=list)
    """Texts of which none may occur."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for low, high in ((self.min_length, self.max_length), (self.min_lines, self.max_lines)):
            if low is not None and not _within(low, None, high):
                raise ValueError(f"the minimum {low} is above the maximum {high}")
        return self

    def judge(self, answer: str) -> Verdict:
        lines = len(io.StringIO(answer, newline=None).readlines())
        if not _within(len(answer), self.min_length, self.max_length):
            message = f"The answer has {len(answer):,} characters."
            return failed("length_out_of_bounds", message, length=len(answer))
        if not _within(lines, self.min_lines, self.max_lines):
            return failed("line_count_out_of_bounds", f"It has {lines:,} lines.", lines=lines)
        if missing := [s for s in self.required_substrings if self.normalized(s) not in answer]:
            matched = len(self.required_substrings) - len(missing)
            message = f"It lacks {_quoted(missing)}."
            return failed("missing_required_substring", message, missing=missing, matched=matched)
        if present := [s for s in self.forbidden_substrings if self.normalized(s) in answer]:
            message = f"It holds {_quoted(present)}."
            return failed("forbidden_substring_present", message, present=present)
        return passed()

    def describe(self) -> str:
        parts = [
            _bounds(self.min_length, self.max_length, "characters"),
            _bounds(self.min_lines, self.max_lines, "lines"),
            self.required_substrings and f"with {_quoted(self.required_substrings)}",
            self.forbidden_substrings and f"without {_quoted(self.forbidden_substrings)}",
        ]
        return "; ".join(str(part) for part in parts if part) or "any text"


def _within(count: int, low: int | None, high: int | None) -> bool:
    return (low or 0) <= count and (high is None or count <= high)


def _bounds(low: int | None, high: int | None, unit: str) -> str:
    if high is None:
        return f"at least {low} {unit}" if low else ""
    if low == high:
        return f"exactly {low} {unit}"
    return f"{low} to {high} {unit}" if low else f"at most {high} {unit}"


def _quoted(texts: list[str]) -> str:
    return ", ".join(map(repr, texts))


class Chrf(Verifier):
    """Character n-gram overlap with the expected text, from 0 to 1."""

    one_answer: ClassVar[bool] = True
    unreadable: ClassVar[str] = "below_threshold"

    type: Literal["chrf"] = "chrf"
    expected: Substring
    threshold: float | None = Field(default=None, ge=0, le=1, description="None: a score only.")

    def check(self, reply: str) -> Verdict:
        verdict = super().check(reply)
        if self.threshold is None:
            verdict.passed, verdict.code = None, "ok"
        return verdict

    def judge(self, answer: str) -> Verdict:
        from sacrebleu.metrics import CHRF

        metric, read = CHRF(), max(_CHRF_READS, 4 * len(self.expected))
        score = metric.sentence_score(answer[:read], [self.normalized(self.expected)]).score / 100
        detail = {"score": score, "signature": str(metric.get_signature())}
        if len(answer) > read:
            detail["characters_read"] = read
        if score < (self.threshold or 0):
            message = f"chrF is {score:.3f}, below {self.threshold}."
            return Verdict(False, "below_threshold", message, detail, score)
        return Verdict(True, "ok", "", detail, score)
