"""promptfoo's results: a row for each test under each provider and prompt."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.datasets.columns import TARGET_NAMES, digest
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.imported import log as logs
from contlab.evaluation.imported.log import CONTEXT, Cell, Figure, Log
from contlab.evaluation.records import Item, Result
from contlab.formats import eval_logs
from contlab.verifiers.base import excerpt

_ERROR = 2  # as a `failureReason`; 1 is a failed assertion
_REFERENCES = ("equals", "contains", "icontains")
_SCORING = ("type", "value", "threshold", "weight", "transform", "rubricPrompt")
_LABEL_LENGTH = 48

Json = dict[str, Any]


def read(path: Path, metric: str | None = None) -> Log:
    document = _document(path)
    summary = document["results"] if isinstance(document["results"], dict) else document
    rows = sorted(summary["results"], key=lambda row: row.get("promptIdx") or 0)
    if not (names := _column_names(rows)):
        raise InputError(f"{path} holds no results, so there is nothing to compare.")
    if len(((summary.get("table") or {}).get("head") or {}).get("prompts") or []) > len(names):
        raise InputError(
            f"{path} has columns whose rows cannot be told apart. Give each provider and prompt "
            "its own label, or export the results with a newer promptfoo."
        )
    title = (document.get("config") or {}).get("description")
    log = Log("promptfoo", path, logs.safe(title or path.stem), [], None)
    log.id, log.created = document.get("evalId") or "", summary.get("timestamp") or ""
    for item, sample, row in _placed(_tests(rows)):
        result = _result(row, names[_column(row)], sample)
        log.cells.append(Cell(item, result, logs.last_message(row["prompt"].get("raw"))))
    log.cells.sort(key=lambda cell: list(names.values()).index(cell.result.variant))
    items = log.items()
    logs.set_apart(items, (item.tags.get("description") for item in items))
    logs.set_apart(items, (item.verifier for item in items))
    logs.set_apart(items, (item.id for item in items))
    for item in items:
        item.script[CONTEXT] = digest(item.verifier)
    log.plan["verifier"] = "promptfoo's assertions"
    if metric:
        _decide_by(log, metric)
    else:
        _check(log, summary.get("stats") or {})
    log.tasks = sorted((item.hash, item.verifier) for item in items), len(log.cells) // len(names)
    return log


def _document(path: Path) -> Json:
    """JSONL has the rows alone."""
    first = eval_logs.first_row(path)
    if first and "results" not in first:
        return {"results": [row for _, row in logs.rows(path)]}
    document = eval_logs.load(path)
    return document if isinstance(document, dict) else {"results": document}


def _provider(row: Json) -> str:
    provider = row.get("provider") or "model"
    return str(provider.get("label") or provider["id"] if isinstance(provider, dict) else provider)


def _prompt(row: Json) -> str:
    label = str(row["prompt"].get("label") or row["prompt"].get("display") or "")
    return label.removeprefix(f"[{_provider(row)}] ")  # as older versions write it


def _column(row: Json) -> object:
    return row["promptIdx"] if "promptIdx" in row else (_provider(row), _prompt(row))


def _column_names(rows: list[Json]) -> dict[object, str]:
    """A lone prompt is not named, so that its column still pairs after the prompt was edited."""
    columns = {_column(row): (_provider(row), _prompt(row)) for row in rows}
    several = len({prompt for _, prompt in columns.values()}) > 1
    labels = (
        logs.safe(provider) + f" | {_shortened(logs.safe(prompt))}" * several
        for provider, prompt in columns.values()
    )
    return dict(zip(columns, logs.numbered(labels), strict=True))


def _shortened(label: str) -> str:
    """Prompts often begin alike, so a hash keeps their columns apart in any order."""
    line = " ".join(label.split())
    return line if len(line) <= _LABEL_LENGTH else f"{line[:_LABEL_LENGTH]}… {digest(line)[:4]}"


def _vars(row: Json) -> Json:
    """Without those that promptfoo adds for a run."""
    given = (row.get("testCase") or {}).get("vars") or row.get("vars") or {}
    return {
        name: value
        for name, value in given.items()
        if not (name.startswith("_") or name == "sessionId" or logs.is_secret(name))
    }


def _tests(rows: list[Json]) -> list[list[Json]]:
    """The rows of each test. Older files number no tests, so there the variables tell."""
    tests: dict[Any, list[Json]] = defaultdict(list)
    seen: Counter[object] = Counter()
    for row in sorted(rows, key=lambda row: row.get("testIdx") or 0):
        seen[key := (_column(row), given := digest(_vars(row)))] += 1
        tests[row.get("testIdx", (given, seen[key]))].append(row)
    return list(tests.values())


def _placed(tests: list[list[Json]]) -> Iterator[tuple[Item, int, Json]]:
    """`--repeat` numbers each repeat as a test. Here it is a sample of the same item."""
    alike: dict[str, list[tuple[Item, list[Json]]]] = defaultdict(list)
    for rows in tests:
        item = _item(rows)
        alike[digest([item.hash, item.verifier, item.tags])].append((item, rows))
    repeats, number = math.gcd(*map(len, alike.values())), 0
    for group in alike.values():
        for at, (own, rows) in enumerate(group):
            if at % repeats == 0:
                item, number = own, number + 1
                item.id = str(number)
            yield from ((item, at % repeats, row) for row in rows)


def _item(rows: list[Json]) -> Item:
    test, given = rows[0].get("testCase") or {}, _vars(rows[0])
    checks = test.get("assert") or next(filter(None, map(_graded_by, rows)), [])
    texts = {name: as_text(value) for name, value in given.items()}
    target = next((name for name in texts if name.lower() in TARGET_NAMES), None)
    asked = {name: text for name, text in texts.items() if name != target}
    lines = (f"{name}: " * (len(asked) > 1) + text for name, text in asked.items())
    return Item(
        "",
        digest(given),
        "\n".join(lines) or as_text(rows[0]["prompt"].get("raw")),
        texts[target] or None if target else _reference(checks, texts),
        _described(checks, test.get("threshold")),
        tags=logs.tags_of((test.get("metadata") or {}) | asked)
        | ({"description": str(test["description"])} if test.get("description") else {}),
        columns={"input": "input", "target": "target"},
    )


def _components(row: Json) -> list[Json]:
    grading = row.get("gradingResult") or {}
    return list(filter(None, grading.get("componentResults") or [grading]))


def _graded_by(row: Json) -> list[Json]:
    return [each["assertion"] for each in _components(row) if each.get("assertion")]


def _reference(checks: list[Json], texts: dict[str, str]) -> str | None:
    """The one text that the assertions look for, so that the replies can be scored again."""
    values = [as_text(each.get("value")) for each in checks if each.get("type") in _REFERENCES]
    if len(values) != 1:
        return None
    value = texts.get(values[0].strip("{ }"), values[0]) if "{{" in values[0] else values[0]
    return None if "{{" in value or value.startswith("file://") else value or None


def _described(checks: list[Json], threshold: Any) -> str:
    """The assertions in short, and a hash of all in them that bears on the verdict."""
    if not checks:
        return "no assertion"
    words = (f"{each.get('type')} {excerpt(as_text(each.get('value')), 60)}" for each in checks)
    mark = digest([_scoring(checks), threshold])[:6]
    return logs.safe("assert " + "; ".join(map(str.strip, words))) + f" ({mark})"


def _scoring(checks: list[Json]) -> list[Any]:
    return [[*map(each.get, _SCORING), _scoring(each.get("assert") or [])] for each in checks]


def _result(row: Json, name: str, sample: int) -> Result:
    response, grading = row.get("response") or {}, row.get("gradingResult") or {}
    # A cached reply's time and tokens are the cache's.
    usage = {} if response.get("cached") else response.get("tokenUsage") or {}
    reply = logs.reply_of(
        as_text(response.get("output")),
        response.get("finishReason"),
        input_tokens=logs.tokens(usage.get("prompt")),
        output_tokens=logs.tokens(usage.get("completion")),
        cost=logs.number(response.get("cost", row.get("cost") or None)),
        latency=0.0 if response.get("cached") else (logs.number(row.get("latencyMs")) or 0) / 1000,
    )
    result, error = logs.unscored(name, sample, reply), response.get("error") or row.get("error")
    # `error` also holds the reason of a failed assertion.
    unanswered = not grading and (response.get("error") or (error and "output" not in response))
    if not row["success"] and (row.get("failureReason") == _ERROR or unanswered):
        result.replies = result.replies if reply.text and not response.get("error") else []
        logs.fail(result, error or "promptfoo gives no reason.")
    elif not row["success"] and _only_grader_failed(row):
        logs.fail(result, error or grading.get("reason"))
    else:
        score = logs.number(row.get("score", row["success"]))
        result.metrics = {k: logs.number(v) for k, v in (row.get("namedScores") or {}).items()}
        if score is None or not 0 <= score <= 1:
            result.metrics["promptfoo_score"], score = score, float(row["success"])
        logs.rule(result, bool(row["success"]), score)
        if result.kind == "partial_answer":  # the score is of the other assertions
            result.kind = "wrong_answer"
        if not result.passed:
            result.detail["message"] = logs.safe(grading.get("reason") or error or "")
    return result


def _only_grader_failed(row: Json) -> bool:
    failed = [each for each in _components(row) if not each.get("pass")]
    return bool(failed) and all((each.get("metadata") or {}).get("graderError") for each in failed)


def _decide_by(log: Log, metric: str) -> None:
    results = [cell.result for cell in log.cells if cell.result.status == "scored"]
    for result in results:
        result.status, result.passed, result.score, result.kind = "unscored", None, None, None
    if not logs.decide(results, [metric]):
        names = dict.fromkeys(name for result in results for name in result.metrics)
        raise logs.no_such_metric(metric, names, log.path)
    for item in log.items():
        item.verifier += f", for {metric}"


def _check(log: Log, stats: Json) -> None:
    items = log.items()
    if unchecked := sum(item.verifier == "no assertion" for item in items):
        log.warn(
            "no_assertions",
            f"{unchecked:,} of {len(items):,} tests have no assertion, and promptfoo passes any "
            "reply to those.",
        )
    with suppress(KeyError, ZeroDivisionError):
        total = stats["successes"] + stats["failures"] + stats.get("errors", 0)
        results = [cell.result for cell in log.cells]
        cause = f"the file holds {len(results):,} of {total:,} results"
        if len(results) == total:
            cause = "promptfoo counts an error, or a grader that gave no verdict, against the model"
        passes = [float(each.passed) for each in results if each.passed is not None]
        logs.check_figures(
            log, [Figure("the pass rate", stats["successes"] / total, passes, cause)]
        )
