"""A rubric's dimensions, the question that it makes, and the verdict that answers it."""

import json
import operator
import re
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from contlab import regexes
from contlab.errors import InputError
from contlab.evaluation.judge.asking import Exhibit, question
from contlab.evaluation.suite import Outcome
from contlab.models.calls import Message

MAX_LENGTH = 50_000  # characters; it is sent with every reply, so a longer one is a wrong file
_NUMBER = r"(\d{1,4}(?:\.\d{1,2})?)"
_DIMENSION = regexes.lazy(
    rf"^[ \t#>*•_-]*(?:\d+[.)] +)?[*_]*(\w[\w &/'-]{{0,58}}?)[*_: ]{{0,6}}"
    rf"[(\[] *{_NUMBER} *(?:[-–—]|\.\.|to) *{_NUMBER} *(?:points?)?[)\]]",
    re.MULTILINE | re.IGNORECASE,
)
_TASK = "Judge the response by this rubric, and by nothing else.\n\n{rubric}"

# The ways to state a pass mark, where N is its number. The first that matches a sentence counts.
_MARKS = {
    "ge": r"N ?(?:\+|(?:or|and) (?:more|higher|above|better|over|greater|up))"
    r"|(?:at least|minimum of|>=|≥|(?:no|not) (?:less than|lower than|below)) ?N",
    "le": r"N (?:or|and) (?:less|lower|below|under|fewer)"
    r"|(?:at most|maximum of|<=|≤|(?:no|not) (?:more than|higher than|above)) ?N",
    "gt": r"(?:above|over|(?:more|higher|greater) than|>) ?N",
    "lt": r"(?:below|under|(?:less|lower) than|<) ?N",
    "at": r"pass(?:es|ing)?(?: at| (?:mark|score|threshold|grade)(?: is| of)?) ?[:=]? ?N",
}
_SCORE = rf"{_NUMBER}(?: ?(?:/|out of) ?\d+)?(?: points?)?"
# "At least 3 sentences" is no pass mark, so only these may follow one.
_AFTER_MARK = (
    r"(?= *(?:$|[^\w .%]|\.(?!\d)|(?:on|in|for|is|to|and|else|otherwise|pass|fail)(?:es|s)?\b))"
)
_NEGATED = r"(?:not|never|n't) (?:pass|fail)|unless"
_OPPOSITE = {"ge": "lt", "le": "gt", "gt": "le", "lt": "ge"}
# With no pass mark, a verdict is doubted only at the far end of every scale: a pass in the lowest
# third (up to 4 on 1-10), or a fail near the top (from 9), since a strict judge may fail an 8.
_LOW, _HIGH = 0.34, 0.85


@dataclass(frozen=True)
class Rubric:
    text: str
    dimensions: dict[str, tuple[float, float]]
    """Each with its lowest and highest score."""

    @classmethod
    def parse(cls, text: str) -> "Rubric":
        """A line such as `Accuracy (1-10)` is a dimension."""
        if not 0 < len(text.strip()) <= MAX_LENGTH:
            raise InputError(f"A rubric is a text of 1 to {MAX_LENGTH:,} characters.")
        text = "\n".join(text.splitlines())
        dimensions: dict[str, tuple[float, float]] = {}
        for match in _DIMENSION.finditer(text):
            name, low, high = match[1].strip(), float(match[2]), float(match[3])
            line = text.count("\n", 0, match.end()) + 1
            if low >= high:
                raise InputError(f"The rubric, line {line}: write the lowest score first.")
            if name.casefold() in map(str.casefold, dimensions):
                raise InputError(f"The rubric, line {line}: {name} is named twice.")
            dimensions[name] = low, high
        return cls(text.strip(), dimensions)

    def question(self, asked: str, reference: str | None, *shown: Exhibit) -> list[Message]:
        scores = {name: f"{low:g} to {high:g}" for name, (low, high) in self.dimensions.items()}
        form = {"reason": "a sentence or two"} | ({"scores": scores} if scores else {})
        exhibits = [Exhibit("REQUEST", asked)]
        exhibits += [Exhibit("REFERENCE", reference)] if reference else []
        shape = json.dumps(form | {"verdict": "pass or fail"}, ensure_ascii=False)
        return question(_TASK.format(rubric=self.text), shape, [*exhibits, *shown])

    def read(self, said: dict[str, Any]) -> Outcome:
        passed = _verdict(said.get("verdict", said.get("pass", said.get("passed"))))
        given = said.get("scores", said)
        scores = {str(k).casefold(): v for k, v in given.items()} if isinstance(given, dict) else {}
        scaled = {
            name: _scaled(name, scores.get(name.casefold()), *ends)
            for name, ends in self.dimensions.items()
        }
        return Outcome(
            passed=passed,
            score=sum(scaled.values()) / len(scaled) if scaled else float(passed),
            kind=None if passed else "wrong_answer",
            dimensions=scaled,
            detail={
                "message": str(said.get("reason", ""))[:2000].encode(errors="replace").decode()
            },
        )

    def contradicts(self, passed: bool, scaled: dict[str, float]) -> bool:
        """Whether the scores that bear on the verdict leave no way to reach it."""
        if self._pass_mark:
            test, mark, names, combined = self._pass_mark
            holds, given = getattr(operator, test), [self._given(name, scaled) for name in names]
            met = [holds(score, mark) for score in given]
            due = {"all": [all(met)], "any": [any(met)], "mean": [holds(fmean(given), mark)]}
            return passed not in due.get(combined, met)
        return max(scaled.values()) <= _LOW if passed else min(scaled.values()) >= _HIGH

    def described(self, scaled: dict[str, float]) -> str:
        return ", ".join(f"{name} {self._given(name, scaled):g}" for name in self.dimensions)

    def _given(self, name: str, scaled: dict[str, float]) -> float:
        """The score as the judge gave it."""
        low, high = self.dimensions[name]
        return round(low + scaled[name] * (high - low), 6)

    @cached_property
    def _pass_mark(self) -> tuple[str, float, tuple[str, ...], str] | None:
        """The test that a sentence such as "Pass at 7 or more" sets, and its dimensions."""
        found = set()
        for clause in re.split(r"\n|[.;,] ", self.text.lower().replace("*", "")):
            verdict = re.search(r"\b(pass|fail)", clause)
            if not verdict or re.search(r"\b(total|sum)\b", clause):
                continue
            names = [name for name in self.dimensions if name.lower() in clause] or self.dimensions
            for test, pattern in _MARKS.items():
                if match := re.search(f"(?:{pattern.replace('N', _SCORE)}){_AFTER_MARK}", clause):
                    mark = float(next(filter(None, match.groups())))
                    test = test.replace("at", "ge")
                    failing = (verdict[1] == "fail") != bool(re.search(_NEGATED, clause))
                    if all(self.dimensions[n][0] <= mark <= self.dimensions[n][1] for n in names):
                        test = _OPPOSITE[test] if failing else test
                        found.add((test, mark, tuple(names), _combined(clause, failing)))
                    break
        return found.pop() if len(found) == 1 else None


def _combined(clause: str, failing: bool) -> str:
    """Which scores must meet the pass mark: their `mean`, `all` or `any`, if it is said."""
    if re.search(r"(?<!weighted )\b(?:average|mean)\b", clause):
        return "mean"
    if not (word := re.search(r"\b(?:(any|either)|all|both|each|every)\b", clause)):
        return ""
    return "all" if bool(word[1]) == failing else "any"


def _verdict(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("pass", "fail", "true", "false"):
        raise ValueError("its verdict is neither pass nor fail")
    return word in ("pass", "true")


def _scaled(name: str, value: Any, low: float, high: float) -> float:
    is_number = re.fullmatch(r"\d{1,9}(\.\d+)?", str(value))
    if not (is_number and low <= float(value) <= high):
        raise ValueError(f"it gives {name} no score from {low:g} to {high:g}")
    return (float(value) - low) / (high - low)
