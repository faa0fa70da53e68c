"""A verdict on a reply, and what all verifiers share. A verifier's fields are its spec."""

import re
import unicodedata
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from contlab import regexes
from contlab.errors import ContlabError, InputError
from contlab.verifiers.extract import Extract, extract

VERIFIER_VERSION = 3
"""It rises when the same spec and reply could get another verdict."""
MAX_REPLY = 2_000_000
"""Characters. No model's cap comes near it, and it bounds the time that a verdict takes."""

_SHORT = 5000  # characters; up to this, even a quadratic time is nothing
_LONG_RUN = regexes.lazy(r"[^\w\x00-\x7f]{200}")


class VerifierError(ContlabError):
    """The lab could not judge a reply. It is recorded as an error, never as a failed reply."""


@dataclass(slots=True)
class Verdict:
    passed: bool | None
    """None for a verifier that gives only a score."""
    code: str
    message: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    score: float = 0.0
    version: int = VERIFIER_VERSION
    unicode_version: str = unicodedata.unidata_version
    measures: dict[str, float | list[float]] = field(default_factory=dict)
    """Further figures from 0 to 1, which become metrics. A list has one for each part."""
    label: tuple[str, str] | None = None
    """For a classification: the class that was due, and the one that was given."""


def passed(**detail: Any) -> Verdict:
    return Verdict(True, "ok", "", detail, 1.0)


def failed(code: str, message: str, /, **detail: Any) -> Verdict:
    return Verdict(False, code, message, detail)


def excerpt(text: str, limit: int = 120) -> str:
    """Enough of `text` for a message, safe to store even if it holds half a surrogate pair."""
    short = text if len(text) <= limit else text[: limit - 1] + "…"
    return short.encode(errors="replace").decode()


def _break_accents(run: re.Match[str]) -> str:
    return run[0] + "\u034f" if unicodedata.combining(run[0][-1]) else run[0]


class Verifier(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    executable: ClassVar[bool] = False
    """It runs what the model wrote, so it needs `--allow-code`."""
    blocks: ClassVar[bool] = False
    one_answer: ClassVar[bool] = False
    """It expects a single answer, so a target that is a list offers several that are right."""
    reads_unfinished: ClassVar[bool] = False
    """A pass cannot come from unfinished work, so a reply that was cut off may still earn one."""
    unreadable: ClassVar[str] = "mismatch"
    """The failure code when the reply holds nothing to judge."""

    type: str
    version: Literal[1] = Field(default=1, description="Of the spec format.")
    extract: Extract | None = Field(default=None, description="Pick the answer out of prose first.")
    normalization: Literal["NFC", "NFD", "NFKC", "NFKD", "none"] = "NFC"
    """The Unicode normalization that is applied before texts are compared."""

    @property
    def slow(self) -> bool:
        """`check` may take a second or more, so an event loop should call it in a thread."""
        return self.blocks or isinstance(self.extract, BaseModel)

    def check(self, reply: str) -> Verdict:
        if len(reply) > MAX_REPLY:
            return failed(self.unreadable, f"The reply is over {MAX_REPLY:,} characters long.")
        try:
            return self._check(self.normalized(reply))
        except VerifierError:
            raise
        except Exception as error:
            raise VerifierError(f"The verifier {self.type!r} broke: {error!r}") from error

    def _check(self, answer: str) -> Verdict:
        if self.extract is None:
            return self.judge(answer)
        if (found := extract(self.extract, answer)) is None:
            sought = self.extract if isinstance(self.extract, str) else "matching"
            return failed(self.unreadable, f"No {sought} answer was found.", found=None)
        return self.judge(found)

    @abstractmethod
    def judge(self, answer: str) -> Verdict:
        """The verdict on an answer that is already normalised and extracted."""

    @classmethod
    def expecting(cls, target: str, spec: dict[str, Any]) -> dict[str, Any]:
        """A spec that leaves out `expected`, completed from an item's target."""
        return {**spec, "expected": target}

    def require(self) -> None:
        """Raise InputError if something that `check` needs is not installed."""

    def refuse_unless(self, allow_code: bool) -> None:
        if self.executable and not allow_code:
            raise InputError(
                f"The verifier {self.type!r} runs code that the model wrote. "
                "Add --allow-code if you accept that."
            )

    def describe(self) -> str:
        """What to show as Expected."""
        return str(getattr(self, "expected", self.type))

    def spec(self) -> Any:
        """The plain JSON value that builds this verifier again."""
        fields = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return {"type": self.type, **fields}

    def normalized(self, text: str) -> str:
        if self.normalization == "none" or text.isascii():
            return text
        if len(text) > _SHORT:
            # Sorting a run of accents takes quadratic time, so break a run that no language has.
            text = _LONG_RUN.sub(_break_accents, text)
        return unicodedata.normalize(self.normalization, text)
