"""Short answers compared as SQuAD does: without case, punctuation, articles or extra spaces."""

import string
from collections import Counter
from typing import ClassVar, Literal

from contlab import regexes
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.text import Text

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = regexes.lazy(r"\b(?:an?|the)\b")


def words(text: str) -> list[str]:
    """Only ASCII punctuation goes, and it leaves no gap: "mini-game" is one word."""
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


class QaMatch(Verifier):
    """The answer has the expected words, in their order."""

    one_answer: ClassVar[bool] = True

    type: Literal["qa"] = "qa"
    expected: Text

    def judge(self, answer: str) -> Verdict:
        if words(answer) == words(self.normalized(self.expected)):
            return passed()
        found = excerpt(answer)
        return failed("mismatch", f"Found {found!r}, not {excerpt(self.expected)!r}.", found=found)


class TokenF1(Verifier):
    """The overlap of the answer's words with the expected ones, from 0 to 1. A score only."""

    one_answer: ClassVar[bool] = True

    type: Literal["f1"] = "f1"
    expected: Text

    def check(self, reply: str) -> Verdict:
        verdict = super().check(reply)
        verdict.passed, verdict.code = None, "ok"
        return verdict

    def judge(self, answer: str) -> Verdict:
        found, expected = Counter(words(answer)), Counter(words(self.normalized(self.expected)))
        total = found.total() + expected.total()
        return Verdict(None, "ok", score=2 * (found & expected).total() / total if total else 1.0)
