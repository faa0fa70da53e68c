"""Pick the answer out of prose, before a verifier judges it."""

import re
from collections import deque
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from contlab import regexes
from contlab.verifiers import jsontext, marks, patterns
from contlab.verifiers.choices import final_choice
from contlab.verifiers.numbers import final_number, spell


class ByRegex(BaseModel):
    """The last match: its first group if it has one, else all of it."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    regex: patterns.Pattern


Extract = (
    Literal["number", "choice", "json", "code", "boxed", "gsm8k", "mmlu", "mmlu-pro"] | ByRegex
)

_OPENING_LETTER = regexes.lazy(r"\s*+\(?([A-Z])[).]?[ \t\r]*\n")
_NEXT_QUESTION = regexes.lazy(r"\n\n(?:Question|Q):")
# With more on its line, it is a Markdown heading such as "#### 1. Add the eggs".
_AFTER_HASHES = regexes.lazy(r"#### (-?[\d.,]*\d)\.?[ \t\r]*$", re.MULTILINE)
_ANSWER_IS = regexes.lazy(r"answer is \(?([A-J])")
_ANSWER_LABEL = regexes.lazy(r"[aA]nswer:(?=\s*([A-J]))")
_LONE_LETTER = regexes.lazy(r"\b[A-J]\b")


def extract(how: Extract, reply: str) -> str | None:
    if isinstance(how, str):
        return _NAMED[how](reply)
    pattern = patterns.compiled(how.regex)
    try:
        last = deque(pattern.finditer(reply, timeout=patterns.SECONDS), 1)
    except (TimeoutError, MemoryError):
        return None
    return last[0][min(1, pattern.groups)] if last else None


def is_settled(how: Extract | None, reply: str) -> bool:
    """The first answer counts and has been given, so a cap that fell later took nothing."""
    if how == "gsm8k":
        return bool(_AFTER_HASHES.search(reply.rpartition("\n")[0]))
    if how == "mmlu":
        return bool(_OPENING_LETTER.match(reply))
    return how == "mmlu-pro" and bool(_ANSWER_IS.search(reply.replace("**", "")))


def _number(reply: str) -> str | None:
    value = final_number(reply)
    return None if value is None else spell(value)


def _gsm8k(reply: str) -> str | None:
    """The first number after ####, as a base model runs on. With none, the final number."""
    marked = _AFTER_HASHES.search(reply)
    return _number(marked[0] if marked else reply)


def _mmlu(reply: str) -> str | None:
    """A letter alone on the first line. Else the final choice, before a base model runs on."""
    opening = _OPENING_LETTER.match(reply)
    if opening:
        return opening[1]
    own, *further = _NEXT_QUESTION.split(reply, 1)
    return (final_choice(own) if further else None) or final_choice(reply)


def _mmlu_pro(reply: str) -> str | None:
    """The first "answer is (X)"; else "Answer: X", the last on the first line with one; else the
    last lone capital. The benchmark's script for chat models takes bold marks out first."""
    reply = reply.replace("**", "")
    if stated := _ANSWER_IS.search(reply):
        return stated[1]
    if first := _ANSWER_LABEL.search(reply):
        line_end = f"{reply}\n".index("\n", first.start())
        labels = _ANSWER_LABEL.finditer(reply, first.start())
        return [label for label in labels if label.start() < line_end][-1][1]
    letters: list[str] = _LONE_LETTER.findall(reply)
    return letters[-1] if letters else None


def _code(reply: str) -> str:
    """The last block that defines something, since a usage example often follows the solution."""
    blocks = [content for _, content in marks.code_blocks(reply)]
    defining = [block for block in blocks if "def " in block or "class " in block]
    return (defining or blocks or [reply])[-1]


_NAMED: dict[str, Callable[[str], str | None]] = {
    "number": _number,
    "choice": final_choice,
    "json": jsontext.find,
    "code": _code,
    "boxed": marks.last_box,
    "gsm8k": _gsm8k,
    "mmlu": _mmlu,
    "mmlu-pro": _mmlu_pro,
}
