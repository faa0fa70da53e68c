"""Inspect's logs: a zip with an entry for each sample, or one JSON document."""

import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from pydantic_core import to_json

from contlab.errors import InputError
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.imported import log as logs
from contlab.evaluation.imported.log import CONTEXT, Cell, Figure, Log, NoSamplesError
from contlab.evaluation.records import Item, Result
from contlab.formats import eval_logs
from contlab.models.calls import Message, Reply, ToolCall
from contlab.registry import Status

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_ENTRY_BYTES = 200 * 2**20  # Inspect splits a larger entry into frames, which zipfile misreads
MAX_UNPACKED_BYTES = 16 * 2**30

_STATUSES: dict[str, Status] = {"success": "done", "cancelled": "cancelled", "error": "failed"}
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json")
_PIECE = 4096  # packed bytes read at a time, so that an entry cannot hide its size for long

Json = dict[str, Any]


def read(path: Path, metric: str | None = None) -> Log:
    if path.suffix.lower() != ".eval":
        header = eval_logs.load(path)
        return _log(path, header, header.get("samples") or [], metric)
    try:
        with zipfile.ZipFile(path) as archive:
            # A later entry replaces an earlier one of its name, as when a sample was retried.
            entries = {entry.filename: entry for entry in archive.infolist()}
            _check_size(path, entries.values())
            first = entries.get("header.json") or entries["_journal/start.json"]
            samples = (
                _entry(path, archive, entries[name]) for name in filter(_SAMPLE.fullmatch, entries)
            )
            return _log(path, _entry(path, archive, first), samples, metric)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be unpacked: {error}. Was it copied whole?") from error


def _check_size(path: Path, entries: Iterable[zipfile.ZipInfo]) -> None:
    sizes = [entry.file_size for entry in entries if _SAMPLE.fullmatch(entry.filename)]
    if sum(sizes) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**30} GB.")


def _entry(path: Path, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    place, data = f"{path}, {entry.filename}", BytesIO()
    if entry.file_size > MAX_ENTRY_BYTES:
        raise InputError(f"{place} unpacks to over the limit of {MAX_ENTRY_BYTES // 2**20} MB.")
    with archive.open(entry) as file:
        copyfileobj(file, data, _PIECE)
    return eval_logs.parse(data.getvalue().decode(errors="replace"), place)


def _log(path: Path, header: Json, samples: Iterable[Json], metric: str | None) -> Log:
    spec, totals = header["eval"], header.get("results") or {}
    model, cluster = logs.safe(spec["model"]), _cluster_key(spec)
    log = Log("Inspect", path, spec["task"], [], None, spec.get("task_id", ""), spec["created"])
    items: dict[str, Item] = {}
    scores, limited = [], 0
    for sample in samples:
        if (own := str(sample["id"])) not in items:
            items[own] = _item(sample, spec["task"], cluster)
        log.cells.append(Cell(items[own], _result(sample, model)))
        scores.append((log.cells[-1].result, dict(_scores(sample))))
        limited += bool(sample.get("limit"))
    if not log.cells:
        raise NoSamplesError(
            f"{path} holds no samples, so there is nothing to compare. "
            "Run the task again without --no-log-samples."
        )
    log.cells.sort(key=lambda cell: (cell.item.id.zfill(20), cell.result.sample))
    logs.set_apart(list(items.values()), items)
    decider = _decide(log, totals, scores, metric)
    log.plan["verifier"] = _described(spec, totals, decider)
    log.plan["samples"] = (spec.get("config") or {}).get("epochs") or 1
    log.tasks = spec["task"], log.plan["verifier"], log.plan["samples"]
    if limited:
        log.warn(
            "truncation",
            f"{model}: one of the task's limits stopped {limited:,} of its samples. Their "
            "verdicts measure the limit as well as the model.",
        )
    _check_whole(log, header)
    logs.check_figures(log, _figures(log, totals, decider))
    return log


def _item(sample: Json, task: str, cluster: str | None) -> Item:
    asked, target, metadata = sample["input"], sample.get("target"), sample.get("metadata") or {}
    item = Item(str(sample["id"]), "", None, tags=logs.tags_of(metadata) | {"task": task})
    item.input = _text(asked, sample) if isinstance(asked, str) else _messages(asked, sample) or ""
    answers = [each for each in (target if isinstance(target, list) else [target]) if each]
    if len(answers) > 1:
        item.target, item.listed = as_text(answers), "value"
    elif answers:
        item.target = str(answers[0])
    item.columns = {"input": "input", "target": "target"}
    item.cluster = as_text(metadata.get(cluster)) or None
    # As a dataset's row is hashed, so that the item also pairs with a run made here.
    item.hash = digest([item.input, item.target, {}])
    if choices := sample.get("choices"):
        lettered = {chr(ord("A") + at): choice for at, choice in enumerate(choices)}
        # Each run may shuffle the choices anew, and the right letter with them.
        right = sorted(lettered.get(answer, answer) for answer in answers)
        item.hash = digest([item.input, right, sorted(choices)])
        listing = "\n\n" + "\n".join(f"{letter}) {text}" for letter, text in lettered.items())
        if isinstance(item.input, str):
            item.input += listing
        else:
            item.input[-1]["content"] += listing
    media = [] if isinstance(asked, str) else [message["content"] for message in asked]
    item.script[CONTEXT] = digest([metadata, sample.get("files"), sample.get("sandbox"), media])
    return item


def _text(content: Any, sample: Json, kind: str = "text") -> str:
    """Long texts are kept once, as attachments. An image or a sound is only named."""
    if isinstance(content, list):
        parts = (
            _text(part.get(kind), sample) if part["type"] == kind else f"[{part['type']}]"
            for part in content
            if (part["type"] == "reasoning") == (kind == "reasoning")
        )
        return "\n".join(parts)
    scheme, _, key = (content := content or "").partition("://")
    attached = (sample.get("attachments") or {}) if scheme in ("attachment", "tc") else {}
    return str(attached.get(key, content))


def _messages(messages: list[Json], sample: Json) -> list[Message]:
    return [{"role": each["role"], "content": _text(each["content"], sample)} for each in messages]


def _result(sample: Json, model: str) -> Result:
    error = sample.get("error")
    answered = not error or (sample.get("output") or {}).get("choices")
    reply = _reply(sample, model) if answered else None
    result = logs.unscored(model, sample.get("epoch", 1) - 1, reply)
    # A task may ask for its failed samples to be scored, but that verdict is not of the model.
    if error:
        logs.fail(result, error["message"])
    return result


def _reply(sample: Json, model: str) -> Reply:
    output = sample.get("output") or {}
    choice = (output.get("choices") or [{}])[0]
    message = choice.get("message") or {}
    content = message.get("content") or ""
    # The sample's total may include grading, so it stands only for an agent's several calls.
    generated = sum(each.get("source") == "generate" for each in sample.get("messages") or [])
    whole = (sample.get("model_usage") or {}).get(model) if generated > 1 else None
    usage = whole or output.get("usage") or {}
    cached, written = (usage.get(f"input_tokens_cache_{way}") or 0 for way in ("read", "write"))
    return logs.reply_of(
        _text(output.get("completion") or content, sample),
        choice.get("stop_reason"),
        reasoning=_text(content, sample, "reasoning") if isinstance(content, list) else "",
        tool_calls=tuple(
            ToolCall(call["id"], call["function"], to_json(call["arguments"]).decode())
            for call in message.get("tool_calls") or []
        ),
        input_tokens=logs.tokens(usage.get("input_tokens", 0) + cached + written)
        if usage
        else None,
        output_tokens=logs.tokens(usage.get("output_tokens")),
        cached_tokens=logs.tokens(cached) or 0,
        reasoning_tokens=logs.tokens(usage.get("reasoning_tokens")) or 0,
        cost=logs.number(usage.get("total_cost")),
        latency=logs.number(sample.get("working_time") if generated > 1 else output.get("time"))
        or 0.0,
    )


def _scores(sample: Json) -> Iterator[tuple[str, tuple[Any, str]]]:
    """Each by name, with its explanation. The parts of a scorer's answer are `SCORER.PART`."""
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    for scorer, score in scores.items():
        value, why = score["value"], _text(score.get("explanation") or score.get("reason"), sample)
        if isinstance(value, dict):
            yield from ((f"{scorer}.{part}", (each, why)) for part, each in value.items())
        else:
            yield scorer, (value, why)


def _value(value: Any) -> float | None:
    """As Inspect reads a score, except that one which it cannot read is none here, and not 0."""
    if not isinstance(value, str):
        return logs.number(value)
    with suppress(ValueError):
        return logs.number(float(value))
    return _GRADES.get(value, _WORDS.get(value.lower()))


def _name(scorer: str | None, part: str | None, names: Iterable[str]) -> str:
    return f"{scorer}.{part}" if f"{scorer}.{part}" in names else scorer or part or ""


def _decide(
    log: Log, totals: Json, scores: list[tuple[Result, Json]], metric: str | None
) -> str | None:
    """By the score in the log's headline, else by the first that runs from 0 to 1."""
    scores = [(result, given) for result, given in scores if result.status != "error"]
    for result, given in scores:
        result.metrics = {name: _value(value) for name, (value, _) in given.items()}
    names = list(dict.fromkeys(name for _, given in scores for name in given))
    headline = totals.get("headline") or {}
    first = [_name(headline.get("scorer"), headline.get("score"), names)]
    first += [_name(s.get("scorer"), s["name"], names) for s in totals.get("scores") or []]
    results = [result for result, _ in scores]
    for name in [metric] if metric else dict.fromkeys([*first, *names]):
        said = [(result, *given[name]) for result, given in scores if name in given]
        partial = sum(value == "P" for _, value, _ in said)
        if logs.decide(results, [name], graded=bool(partial)):
            for result, _, why in said:
                if why and not result.passed and why != result.replies[-1].text:
                    result.detail["message"] = logs.safe(why)
            if partial:
                log.warn(
                    "partial_credit",
                    f"{log.models()[0]}: {partial:,} of its replies got half marks. "
                    "Those are no passes here, so Inspect's accuracy is the mean score.",
                )
            return name
    if metric:
        raise logs.no_such_metric(metric, names, log.path)
    return None


def _described(spec: Json, totals: Json, decider: str | None) -> str:
    """The scorer, and a hash of its options, which may hold a key."""
    if decider is None:
        return "no scorer of Inspect's"
    listed = [(each["name"], each.get("options")) for each in spec.get("scorers") or []]
    listed += [(each.get("scorer"), each.get("params")) for each in totals.get("scores") or []]
    options = next((given for name, given in listed if f"{decider}.".startswith(f"{name}.")), None)
    return f"Inspect's {decider}" + (f" (options {digest(options)[:6]})" if options else "")


def _cluster_key(spec: Json) -> str | None:
    """The metadata by which the task clusters its standard error."""
    lists = [spec.get("metrics"), *(each.get("metrics") for each in spec.get("scorers") or [])]
    metrics = (each for listed in lists if isinstance(listed, list) for each in listed)
    return next(filter(None, ((m.get("options") or {}).get("cluster") for m in metrics)), None)


def _check_whole(log: Log, header: Json) -> None:
    spec, status = header["eval"], header.get("status", "started")
    planned = len((spec.get("dataset") or {}).get("sample_ids") or []) * log.plan["samples"]
    due = (header.get("results") or {}).get("total_samples") or planned
    log.status = _STATUSES.get(status, "interrupted")
    if log.status != "done" or len(log.cells) < due:
        ended = {"failed": "ended in an error", "interrupted": "had not ended"}
        how = "" if log.status == "done" else f" The run {ended.get(log.status, 'was cancelled')}."
        log.warn(
            "incomplete",
            f"{log.models()[0]}: {log.path.name} holds {len(log.cells):,} of "
            f"{f'{due:,}' if due else 'its'} samples, and the rates are of those alone.{how}",
        )
    if header.get("invalidated"):
        log.warn("invalidated", f"{log.path.name} has samples that were marked as invalid.")


def _figures(log: Log, totals: Json, decider: str | None) -> Iterator[Figure]:
    """Each score's first figure, the deciding score's before the others."""
    results = [cell.result for cell in log.cells]
    names = {name for result in results for name in result.metrics}
    named = [(_name(s.get("scorer"), s["name"], names), s) for s in totals.get("scores") or []]
    headline = (totals.get("headline") or {}).get("metric")
    for name, score in sorted(named, key=lambda each: each[0] != decider):
        figures = score.get("metrics") or {}
        kind = headline if headline in figures else next(iter(figures), None)
        if kind and (reported := logs.number(figures[kind]["value"])) is not None:
            reducer = score.get("reducer") or "mean"
            cause = "" if kind in ("accuracy", "mean") else f"{kind} need not be a mean"
            yield Figure(
                f"{kind} of {name} for {log.models()[0]}",
                reported,
                logs.values_of(results, name),
                cause if reducer == "mean" else f"Inspect reduces the epochs by {reducer}",
            )
