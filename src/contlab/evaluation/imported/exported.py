"""Our own `export`, as JSONL or CSV, from this release or an earlier one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from contlab.errors import ContlabError, InputError
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.datasets.formats import reader_for
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.export_format import FORMULA, JUDGE_KEY, SENT, USED, VERSION
from contlab.evaluation.imported import log as logs
from contlab.evaluation.imported.log import Cell, Log
from contlab.evaluation.imported_suite import EXPECTED
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.prompts import text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.scoring import Scoring
from contlab.evaluation.stored import Evaluation
from contlab.evaluation.suites import suite_for
from contlab.execution.blocking import run_blocking
from contlab.models.calls import Finish, Message, Reply
from contlab.verifiers.base import VERIFIER_VERSION

_SCORING = {
    *("suite", "verifier", "verifier_function", "verifier_version", "judge", "metrics", "classes"),
    *("protocol", "overrides_row_verifiers", "decimal_mark"),
}
_KEPT = {*_SCORING, "samples", "limit", "seed", "selected_on_failure", "imported_from"}
# A file may come from anywhere, so nothing that it names is loaded, and no key is sent for it.
_NEVER_KEPT: Any = {**JUDGE_KEY, "metrics": {"__all__": {"reference": True, **JUDGE_KEY}}}
_NOT_TAGS = {*USED, "classified_as", *SENT, "label_given"}
_ONLY_JSON = {
    "tags",
    "metrics",
    "dimensions",
    "transcript",
    "label",
    "usage",
    "contexts",
    "item",
    "run",
}
_FINISHES: dict[str | None, Finish] = {
    "truncated": "length",
    "repetition": "repetition",
    "malformed": "malformed",
    "filtered": "filtered",
    "refusal": "declined",
}
_DEFUSED = re.compile(f"'(?={FORMULA})")
_TIDIED = BeforeValidator(lambda word: str(word).strip().lower())
_Figure = Annotated[float, Field(gt=-logs.LARGEST, lt=logs.LARGEST)]
_Tokens = Annotated[int, Field(ge=0, lt=logs.MOST_TOKENS)]


class _Usage(BaseModel):
    latency: _Figure | None = None
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    cost: _Figure | None = None
    cached: bool = False
    finish: Finish | None = None


class _Row(BaseModel, coerce_numbers_to_str=True):
    model: str = Field(min_length=1)
    item_id: str
    sample: int = Field(ge=0)
    status: Annotated[Literal["scored", "unscored", "error"], _TIDIED]
    passed: bool | None = None
    score: float | None = Field(None, ge=0, le=1)
    input: str | list[Message] | None = None
    target: str | None = None
    reply: str | None = None
    kind: str | None = None
    reason: str | None = None
    cluster: str | None = None
    tags: dict[str, str] = {}
    dimensions: dict[str, _Figure] = {}
    transcript: list[dict[str, Any]] = []
    item_hash: str | None = None
    metrics: dict[str, _Figure | list[_Figure] | None] = {}
    label: tuple[str, str] | None = None
    usage: list[_Usage] = []
    contexts: list[Any] | None = None
    item: Item | None = None
    run: dict[str, Any] | None = None

    @property
    def asked(self) -> str:
        return text_of(self.input[-1]) if isinstance(self.input, list) else self.input or ""


def read(path: Path, like: Evaluation | None = None) -> Log:
    """`like` is the run that it will be compared with, which fills in what an old file lacks."""
    rows, log = list(_rows(path)), Log("contlab", path, path.name, [], path)
    if not rows:
        raise InputError(f"{path} has no results below its header.")
    plan = next((_plan(path, row.run) for row in rows if row.run), None)
    items = _items(rows, like)
    for row in rows:
        item = items[row.item_id]
        if not item.script.keys().isdisjoint(("expect", "turns")) or (
            plan and plan.suite != "text"
        ):
            item.script[EXPECTED] = row.target or ""
        log.cells.append(Cell(item, _result(row, item), row.asked))
    if plan:
        _follow(log, plan)
    else:
        _guess_scoring(log, like)
    return log


def _rows(path: Path) -> Iterator[_Row]:
    is_table = path.suffix.lower() in (".csv", ".tsv")
    for place, row in _table_rows(path) if is_table else logs.rows(path):
        try:
            yield (read := _Row.model_validate(row))
        except ValidationError as error:
            problem = error.errors()[0]
            column = f"`{problem['loc'][0]}`: " if problem["loc"] else ""
            raise InputError(f"{place}: {column}{problem['msg']}. Export the run again.") from None
        if not all(map(_can_be_shown, (read.input, read.item.input if read.item else None))):
            raise InputError(f"{place}: `input` has no last message. Export the run again.")
        if read.status == "scored" and read.passed is None and read.score is None:
            raise InputError(f"{place}: it is scored, but has no verdict. Export the run again.")


def _can_be_shown(asked: str | list[Message] | None) -> bool:
    return not isinstance(asked, list) or (bool(asked) and isinstance(text_of(asked[-1]), str))


def _table_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for at, cells in reader_for(path)(path, _Row.model_fields.__contains__):
        if isinstance(cells, InputError):
            raise InputError(f"{path}, {at}: {cells}")
        row: dict[str, Any] = {"tags": {}, "metrics": {}}
        given = {name: text[bool(_DEFUSED.match(text)) :] for name, text in cells.items() if text}
        for name, text in given.items():
            if name.startswith("metric:"):
                row["metrics"][name.removeprefix("metric:")] = text
            elif name.lower() in _Row.model_fields.keys() - _ONLY_JSON:
                row[name.lower()] = text
            elif name.lower() not in _NOT_TAGS:
                row["tags"][name.removeprefix("tag:")] = text
        if "label_given" in given:
            row["label"] = row.get("target", ""), given["label_given"]
        yield f"{path}, {at}", row | {"usage": [{name: given.get(name) for name in USED}]}


def _plan(path: Path, run: dict[str, Any]) -> Plan:
    if run.get("version", VERSION) > VERSION:
        raise InputError(f"{path} was exported by a newer contlab. Upgrade to read it.")
    return Plan.model_validate(run["plan"])


def _follow(log: Log, plan: Plan) -> None:
    log.name, log.warnings = plan.dataset.name, plan.warnings
    log.plan = plan.model_dump(include=_KEPT, exclude=_NEVER_KEPT)
    log.prompts = {variant.name: variant.prompt for variant in plan.variants}
    if plan.verifier_version != VERIFIER_VERSION:
        _check_verdicts(log, plan)
    if len(log.cells) < (due := plan.dataset.items * len(plan.variants) * plan.samples):
        log.warn("incomplete", f"{log.path.name} holds {len(log.cells):,} of {due:,} results.")


def _items(rows: list[_Row], like: Evaluation | None) -> dict[str, Item]:
    by_id: dict[str, list[_Row]] = {}
    for row in rows:
        by_id.setdefault(row.item_id, []).append(row)
    items = {id: row.item for id, own in by_id.items() for row in own if row.item}
    known = _Known(like) if like and len(items) < len(by_id) else None
    for id, own in by_id.items():
        if id not in items and known and (found := known.take(own)):
            items[id] = found
    hashes = {item.hash for item in items.values()}
    for id, own in by_id.items():
        if id not in items:
            items[id] = item = _bare_item(own[0])
            item.hash = digest([item.hash, id]) if item.hash in hashes else item.hash
            hashes.add(item.hash)
    return {id: items[id] for id in by_id}


def _bare_item(row: _Row) -> Item:
    """With no --prompt, this is the hash that the dataset's row has."""
    hash = row.item_hash or digest([row.input, row.target, {}])
    item = Item(row.item_id, hash, row.input, row.target, cluster=row.cluster, tags=row.tags)
    item.script = {EXPECTED: row.target or ""} if row.transcript else {}
    return item


class _Known:
    """A run's items, by what an export with no `item` says of them."""

    def __init__(self, like: Evaluation) -> None:
        self._by_hash = {item.hash: item for item in like.items}
        self._by_id = {item.id: item for item in self._by_hash.values()}
        self._by_text: dict[tuple[str, str | None], list[Item]] = {}
        self._suite, self._variants = suite_for(like.plan), like.plan.variants
        for item in reversed(self._by_hash.values()):
            for text in self._texts(item):
                self._by_text.setdefault(text, []).append(item)

    def take(self, rows: list[_Row]) -> Item | None:
        """Each item is given once, so that copies pair one to one."""
        if rows[0].item_hash:
            found = self._by_hash.pop(rows[0].item_hash, None)
        elif (found := self._by_id.get(rows[0].item_id)) and self._fits(found, rows):
            found = self._by_hash.pop(found.hash, None)
        else:
            found = None
            for row in rows:
                alike = self._by_text.get((row.asked, row.target), [])
                while alike and not found:
                    found = self._by_hash.pop(alike.pop().hash, None)
        return found and replace(found, id=rows[0].item_id, cluster=rows[0].cluster)

    def _texts(self, item: Item) -> set[tuple[str, str | None]]:
        """Its input and target as they would be exported: bare, and under each prompt."""
        texts, blank = set(), Result("", "", "", 0, "unscored")
        for variant in (Variant(name="-", model="-"), *self._variants):
            with suppress(InputError):
                said = self._suite.explain(item, variant, blank)
                is_call = not item.script.keys().isdisjoint(("expect", "turns"))
                texts.add((said.asked, said.expected if is_call else item.target))
        return texts

    def _fits(self, item: Item, rows: list[_Row]) -> bool:
        """An id may be only a row's number, so the question must be in what was asked, too."""
        if turns := item.script.get("turns"):
            said = [as_text(t.get("user") if isinstance(t, dict) else t) for t in turns]
            heard = [[str(turn["asked"]) for turn in row.transcript] for row in rows]
            heard = [each for each in heard if len(each) == len(said)]
            if heard:
                return all(map(str.endswith, heard[0], said))
            return any(words and rows[0].asked.endswith(words) for words in said)
        row = rows[0]
        if (row.asked, row.target) in self._texts(item):
            return True
        if item.input is None:
            same = all(item.tags.get(name, text) == text for name, text in row.tags.items())
            return row.target == item.target and bool(row.tags) and same
        asked = text_of(item.input[-1]) if isinstance(item.input, list) else item.input
        return row.target == item.target and asked in row.asked


def _result(row: _Row, item: Item) -> Result:
    said = [str(turn["got"]) for turn in row.transcript] if "turns" in item.script else []
    answered = row.reply is not None or row.status != "error"
    texts = said or [row.reply or ""] * answered
    usage = row.usage if texts else []
    texts = [""] * (len(usage) - len(texts)) + texts
    usage = [_Usage()] * (len(texts) - len(usage)) + usage
    replies = [
        Reply(
            text,
            used.finish or _FINISHES.get(row.kind, "stop"),
            latency=used.latency or 0.0,
            contexts=row.contexts,
            **used.model_dump(exclude={"finish", "latency"}),
        )
        for text, used in zip(texts, usage, strict=True)
    ]
    kind = "call_error" if row.kind == "not_asked" else row.kind  # which only views tell apart
    result = Result(row.model, "", "", row.sample, row.status, replies=replies, kind=kind)
    if row.status == "error":
        result.error = row.reason or "The export gives no reason."
        return result
    if row.status == "scored":
        result.passed, result.score = row.passed, row.score
        result.score = float(bool(row.passed)) if row.score is None else row.score
    result.dimensions, result.metrics, result.label = row.dimensions, row.metrics, row.label
    result.detail = {"message": row.reason} if row.reason else {}
    return result


def _guess_scoring(log: Log, like: Evaluation | None) -> None:
    """The file does not say what scored it. If `like`'s verifier agrees on every reply, it did."""
    log.plan["verifier"] = f"whatever scored {log.path.name}"
    if like is None:
        return
    log.plan = like.plan.model_dump(include=_SCORING, exclude=_NEVER_KEPT)
    checked = _check_verdicts(log, like.plan)
    if not checked or any(cell.result.metrics for cell in log.cells):
        log.warn(
            "scoring_unknown",
            f"{log.path.name} does not say how {'its metrics were' if checked else 'it was'} "
            "scored, so a change of scoring would go unnoticed. A new JSONL export says.",
        )


def _check_verdicts(log: Log, plan: Plan) -> bool:
    """Whether it could. Where `plan` gives a reply another verdict, it is not what scored it."""
    checked, other = run_blocking(_first_other_verdict(log, plan))
    if other:
        log.plan["verifier"] = f"a verifier that scores the reply to item {other!r} otherwise"
        log.plan["overrides_row_verifiers"] = True
    return checked


async def _first_other_verdict(log: Log, plan: Plan) -> tuple[bool, str | None]:
    """Whether the replies could be scored here, and the first item whose verdict then differs."""
    if plan.suite != "text" or plan.judge or plan.verifier_function:
        return False, None
    scoring = Scoring(plan, allow_code=False)
    for cell in log.cells:
        if cell.result.status == "scored" and cell.item.columns:  # else its own verifier is lost
            try:
                today = await scoring.score(cell.item, cell.result.replies[-1])
            except ContlabError:  # such as code, which is not run without consent
                return False, None
            moved = abs((today.score or 0) - (cell.result.score or 0)) > 1e-6
            if today.passed != cell.result.passed or moved:
                return True, cell.item.id
    return True, None
