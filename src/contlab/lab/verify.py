"""Judge replies that a user already has, as `compare` would have judged them."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from contlab import progress
from contlab.confinement.options import ConfinementOptions
from contlab.errors import InputError, located
from contlab.formats import tabular
from contlab.models.calls import Reply
from contlab.models.reasoning import split_thinking
from contlab.verifiers import Verifier, VerifierError, build
from contlab.verifiers.numbers import DecimalMark
from contlab.verifiers.targets import NumberColumn, Target
from contlab.verifiers.text import INSIDE_A_WORD

_EXAMPLE = '{"verifier": {"type": "exact", "expected": "4"}, "reply": "4"}'


class Judged(BaseModel):
    line: int
    passed: bool | None
    """None for a verifier that gives only a score."""
    code: str
    message: str
    detail: dict[str, Any]
    score: float
    version: int
    unicode_version: str
    measures: dict[str, float | list[float]] = {}
    """Further figures from 0 to 1, such as IFEval's loose verdict."""


class Verified(BaseModel):
    results: list[Judged]

    @property
    def failures(self) -> list[Judged]:
        return [result for result in self.results if result.passed is False]


@dataclass(frozen=True, slots=True)
class _Case:
    line: int
    verifier: Verifier
    reply: str


class VerifyOptions(ConfinementOptions):
    file: Path = Field(kw_only=False)
    """JSONL with a row {verifier, reply} for each reply. A shorthand also needs `target`."""
    allow_code: bool = False
    """Let verifiers run code that a model wrote."""


def verify(options: VerifyOptions) -> Verified:
    """Judge replies against verifiers. Every row is checked before the first is judged."""
    path = options.file
    cases = list(_cases(path, options.allow_code))
    if not cases:
        raise InputError(f"{path} has no rows. Give it one a line, such as {_EXAMPLE}.")
    results = []
    with progress.task("Judging", len(cases)) as task:
        for case in cases:
            try:
                verdict = case.verifier.check(case.reply)
            except VerifierError as error:
                raise VerifierError(f"{path}, line {case.line}: {error}") from error
            results.append(Judged(line=case.line, **asdict(verdict)))
            task.done += 1
    if lines := [result.line for result in results if result.message == INSIDE_A_WORD]:
        others = f", and {len(lines) - 1:,} more" * (len(lines) > 1)
        progress.note(f"Warning: {path}, line {lines[0]}{others}: {INSIDE_A_WORD}")
    return Verified(results=results)


def _cases(path: Path, allow_code: bool) -> Iterator[_Case]:
    rows, numbers = {}, NumberColumn()
    for line, text in enumerate(tabular.lines(path), 1):
        if text.strip():
            with located(f"{path}, line {line}"):
                rows[line] = row = _row(text)
                if target := Target.of(row.get("target")):
                    numbers.add(target, row["verifier"], partial(build, row["verifier"]))
    if numbers.mark is None and (doubt := numbers.doubt()):
        progress.note(f"Warning: {doubt}")
    for line, row in rows.items():
        with located(f"{path}, line {line}"):
            yield _case(line, row, numbers.mark, allow_code)


def _row(text: str) -> dict[str, Any]:
    """Not the dataset reader, which refuses half a character: any reply at all gets a verdict."""
    try:
        row = json.loads(text)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "it is nested too deeply, or has too long a number")
        raise InputError(f"not valid JSON: {reason}. Write one object a line.") from error
    if not isinstance(row, dict):
        raise InputError(f"a row must be one object, such as {_EXAMPLE}.")
    row = {name.strip().lower(): value for name, value in row.items()}
    if row.get("verifier") is None or "reply" not in row:
        found = ", ".join(map(repr, row))[:200] or "none"
        raise InputError(f"a row needs `verifier` and `reply`; its keys are {found}.")
    return row


def _case(line: int, row: dict[str, Any], mark: DecimalMark | None, allow_code: bool) -> _Case:
    target = Target.of(row.get("target"))
    target = target and target._replace(decimal_mark=target.decimal_mark or mark)
    verifier = build(row["verifier"], target)
    verifier.refuse_unless(allow_code)
    split_thinking(reply := Reply(_text(row["reply"]) or ""))
    return _Case(line, verifier, reply.text)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
