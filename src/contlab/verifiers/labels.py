"""The verifier for classification: which of a set of classes does a reply name?"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from contlab import regexes
from contlab.verifiers import jsontext, marks
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.targets import elements
from contlab.verifiers.text import Substring

NO_CLASS = "(none)"
MAX_CLASSES = 1000  # more different targets are answers, not classes

_KEYS = ("label", "class", "category", "intent", "sentiment", "classification", "prediction")
_MARK = regexes.lazy(
    "".join(f"(?<!{word} )" for word in ("secondary", "second", "possible", "alternative", "other"))
    + rf"\b(?:{'|'.join(_KEYS)})[*_\"' ]{{0,4}}(?::|=|is\b)"
    + r"|(?<!not )(?<!n't )(?<!not be )\b(?:classif(?:y|ied)|categori[sz]ed?)(?: \w+){0,3}? as\b"
)
# What stands as a value under any name: in quotes, in a tag, or after the reply's first words.
_VALUE = regexes.lazy(
    r"""[:=] ?["']([^"'\n]{1,100})["']|>([^<>]{1,100})</|\A[\w* ]{1,30}:([^.\n]{1,100})"""
)
_NEXT_QUESTION = regexes.lazy(r"\n(?:Text|Ticket|Input|Review|Message|Question|Q|Sentence|Email):")
_REASON = regexes.lazy(r" (?:because|since) [^.\n]*")
_UNSPACED = regexes.lazy("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Japanese, Chinese
_WRAPPING = " *_`\"'“”‘’.!:()[]"
_NEGATION = regexes.lazy(
    r"(?:(?:\b(?:not|non|no|never|neither|nor|than|\d out of)|n't) "
    r"(?:about |(?:be )?(?:classif|categori)\w+ (?:\w+ ){0,3}as )?(?:(?:an?|the|\w+ly) )?"
    r"|[不非没]是?)[*`\"'“‘]{0,3}\Z"
)
# Classes that are also small words of any sentence, and what may not follow them.
_FUNCTION_WORDS = dict.fromkeys(("a", "i", "none", "other"), r"(?! \w)") | {
    "no": r"(?! (?!(?:it|i|the|they|this|that|there)\b)\w)"
}
_LONGEST_READ = 50_000  # characters; bounds the search for a thousand classes


class Label(Verifier):
    """The answer names the expected class, and no other."""

    type: Literal["label"] = "label"
    expected: Substring | list[Substring] = Field(description="Of a list, any one is right.")
    classes: list[Substring] = Field(
        default=[], max_length=MAX_CLASSES, description="By default, all the targets."
    )
    field: str | None = Field(default=None, description="The key that holds it in a JSON object.")

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        if (key := spec.get("field")) and target.lstrip().startswith("{"):
            if not (found := _field(target, [str(key)])):
                raise ValueError(f"the target has no field {key!r}")
            target = found
        return {**spec, "expected": elements(target) or target.strip()}

    @property
    def accepted(self) -> list[str]:
        return [self.expected] if isinstance(self.expected, str) else self.expected

    def check(self, reply: str) -> Verdict:
        verdict = super().check(reply)
        verdict.label = verdict.label or (self._spelled(self.accepted[0]), NO_CLASS)
        return verdict

    def judge(self, answer: str) -> Verdict:
        accepted = [self._spelled(each) for each in self.accepted]
        said = _field(answer, [self.field] if self.field else _KEYS)
        found = self._classes.named(answer if said is None else said)
        if len(found) != 1:
            named = f"several classes ({', '.join(found)})" if found else "no class"
            return failed("mismatch", f"It names {excerpt(named)}.", found=None)
        if (given := found[0]) in accepted:
            verdict = passed()
        else:
            verdict = failed("mismatch", f"Found {given!r}, not {accepted[0]!r}.", found=given)
        verdict.label = (given if verdict.passed else accepted[0], given)
        return verdict

    def describe(self) -> str:
        return " or ".join(self.accepted)

    @property
    def _classes(self) -> "_Classes":
        unlisted = (each for each in self.accepted if each not in self.classes)
        return _classes((*self.classes, *unlisted))

    def _spelled(self, name: str) -> str:
        return self._classes.spellings[loose(name)]


def loose(name: str) -> str:
    """`Card_Lost`, `card-lost` and `card lost` are one class, and so are 1 and 1.0."""
    spaced = re.sub(r"(?<=\w)[_-](?=\w)", " ", name.casefold().replace("’", "'"))
    return re.sub(r"\A(-?\d+)\.0+\Z", r"\1", " ".join(spaced.split()))


def _field(text: str, keys: Sequence[str]) -> str | None:
    with suppress(ValueError):
        value = jsontext.loads(jsontext.find(text) or "") if "{" in text else None
        if isinstance(value, list) and value and all(map(_is_scored, value)):
            value = max(value, key=lambda each: each["score"])  # as a pipeline of transformers
        if isinstance(value, dict):
            values = {key.casefold(): each for key, each in value.items()}
            for key in filter(values.__contains__, map(str.casefold, keys)):
                held = values[key]
                return held if isinstance(held, str) else jsontext.dumps(held)
    return None


def _is_scored(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("score"), int | float)


class _Classes:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.spellings = {loose(name): name for name in reversed(names)}
        longest_first = sorted(self.spellings, key=len, reverse=True)
        choices = "|".join(
            re.escape(name) + _FUNCTION_WORDS.get(name, "") for name in longest_first
        )
        word = "a-z0-9" if any(map(_UNSPACED.match, longest_first)) else r"\w"
        self._mention = re.compile(rf"(?<![{word}-])(?<!\d[.,/])(?:{choices})(?![{word}+#]|[.,]\d)")

    def named(self, reply: str) -> list[str]:
        """The reply itself, else what it marks as its answer, else all that it mentions."""
        reply = reply[-_LONGEST_READ:].strip()
        marked = [reply[mark.end() :] for mark in marks.last_matches(_MARK, reply.lower())[:1]]
        marked += filter(None, (marks.last_box(reply), marks.after_phrase(reply)))
        opening = _first_sentence(reply)
        if found := self._exactly(_NEXT_QUESTION.split(reply)[0]) or self._exactly(reply):
            return found
        for part in map(_first_sentence, marked):
            if len(found := self._exactly(part) or self._mentioned(part)) == 1:
                return found
        last_line = reply.rpartition("\n")[2]
        alone = {*(self._exactly(opening) or self._exactly(opening.partition(" (")[0]))}
        alone |= {*self._exactly(last_line)}
        values = {name for each in _VALUE.findall(reply) for name in self._exactly("".join(each))}
        claimed = self._mentioned(_REASON.sub("", reply))
        return sorted(alone or values) or claimed or self._mentioned(reply)

    def _exactly(self, text: str) -> list[str]:
        forms = loose(text), loose(text.strip(_WRAPPING))
        return [self.spellings[form] for form in forms if form in self.spellings][:1]

    def _mentioned(self, text: str) -> list[str]:
        text = loose(text)
        asserted = (
            self.spellings[match[0]]
            for match in self._mention.finditer(text)
            if not _NEGATION.search(text[max(0, match.start() - 60) : match.start()])
        )
        return list(dict.fromkeys(asserted))


_classes = lru_cache(maxsize=16)(_Classes)


def _first_sentence(text: str) -> str:
    return re.split(r"\n|[.!;:] | [-–—] | because | since ", text.lstrip(_WRAPPING + "\r\n"))[0]
