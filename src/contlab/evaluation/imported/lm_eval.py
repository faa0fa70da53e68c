"""lm-eval's output: a results file, and beside it a file of samples for each task."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from contlab import workspace
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.imported import log as logs
from contlab.evaluation.imported.log import CONTEXT, Cell, Figure, Log, NoSamplesError
from contlab.evaluation.records import Item
from contlab.formats import eval_logs
from contlab.models.calls import Reply

_STAMP = r"_\d{4}-\d\d-\d\dT[\d.:-]+"
_JSON = ".[jJ][sS][oO][nN]"
_SAMPLES_NAME = re.compile(rf"(?:samples_)?(.+?)({_STAMP})?")
_NUMBER = re.compile(r"-?\d{1,9}\.\d+(e-?\d+)?")
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")
_NOT_METRICS = frozenset(
    ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
)
# For these a sample holds an ingredient of the total, and not its own share of it.
_NOT_MEANS = ("perplexity", "weighted_perplexity", "bits_per_byte", "bypass")

Json = dict[str, Any]


def read(path: Path, metric: str | None = None) -> Log:
    """`path` is a results file, for all its tasks, or one task's samples."""
    source = results_file(path)
    totals = eval_logs.load(source) if source else {}
    model, tasks = _model(totals, path), {}
    for task, rows in _samples(path, source, totals):
        if cells := _cells(task, rows, (totals.get("configs") or {}).get(task) or {}, model):
            tasks[task] = cells
    if not tasks:
        raise NoSamplesError(
            f"{path} has no file beside it that holds samples, so there is nothing to compare. "
            "Run lm-eval again with --log_samples."
        )
    name = next(iter(tasks)) if len(tasks) == 1 else _title(totals, tasks)
    log = Log("lm-eval", path, name, [cell for cells in tasks.values() for cell in cells], None)
    stamp = re.search(_STAMP, path.stem)
    log.created = stamp[0][1:] if stamp else ""
    log.id = model + log.created if stamp else ""
    _decide(log, tasks, totals, metric)
    items = log.items()
    uses = Counter(item.hash for item in items)
    for item in items if len(tasks) > 1 else ():
        item.id = f"{item.tags['task']}/{item.id}"
        # Two tasks may ask one document in two ways, which is not two pieces of evidence.
        item.cluster = item.hash if uses[item.hash] > 1 else None
    logs.set_apart(items, (item.tags["task"] for item in items))
    logs.set_apart(items, (item.id.rpartition("/")[2] for item in items))
    log.tasks = [(task, cells[0].item.verifier) for task, cells in tasks.items()]
    _check_whole(log, tasks, totals, whole=path == source)
    logs.check_figures(log, _figures(model, tasks, totals, whole=path == source))
    return log


def results_file(path: Path) -> Path | None:
    """The file itself, or the results that these samples belong to."""
    if path.suffix.lower() == ".json" and "doc_id" not in (eval_logs.first_row(path) or {}):
        return path if isinstance(eval_logs.load(path), dict) else None
    stamp = re.search(_STAMP, path.stem)
    names = path.parent.glob(f"*{stamp[0]}{_JSON}" if stamp else f"results{_JSON}")
    found = (p for p in sorted(names) if workspace.may_read(p) and not p.name.startswith("samples"))
    return next((each for each in found if eval_logs.tool_of(each) == "lm-eval"), None)


def _samples(path: Path, source: Path | None, totals: Json) -> Iterator[tuple[str, Iterable[Json]]]:
    """Python's `simple_evaluate` gives them among the results."""
    known = sorted(totals.get("results") or {}, key=len, reverse=True)
    if path != source:
        yield _task(path, known), (row for _, row in logs.rows(path))
    elif totals.get("samples"):
        yield from sorted(totals["samples"].items())
    else:
        stamp = re.search(_STAMP, path.stem)
        found: dict[str, list[Path]] = {}
        for file in sorted(path.parent.glob(f"*{stamp[0] if stamp else ''}{_JSON}*")):
            if file != path and workspace.may_read(file) and (task := _task(file, known)) in known:
                found.setdefault(task, []).append(file)
        # Without a time in their names, two files of one task may be of two models.
        for task, (file, *others) in sorted(found.items()):
            if not others and eval_logs.tool_of(file) == "lm-eval":
                yield task, (row for _, row in logs.rows(file))


def _task(file: Path, known: list[str]) -> str:
    """Older files are named after the model's arguments, and then the task."""
    match = _SAMPLES_NAME.fullmatch(file.stem)
    name = match[1] if match else file.stem
    return next((task for task in known if f"_{name}".endswith(f"_{task}")), logs.safe(name))


def _model(totals: Json, path: Path) -> str:
    config = totals.get("config") or {}
    given = config.get("model_args") or {}
    if isinstance(given, str):
        given = dict(pair.partition("=")[::2] for pair in given.split(","))
    # Where the arguments name no model, lm-eval makes up eight characters for `model_name`.
    own = re.sub("^[a-z0-9]{8}$", "", totals.get("model_name") or "")
    names = (own, *map(given.get, _MODEL_ARGUMENTS), config.get("model"))
    name = next(filter(None, names), path.resolve().parent.name.replace("__", "/") or "model")
    revision = given.get("revision") or "main"
    return logs.safe(name if revision == "main" else f"{name} at {revision}")


def _cells(task: str, rows: Iterable[Json], config: Json, model: str) -> list[Cell]:
    """A document has a row for each filter. Older rows do not name theirs, but come in order."""
    filters = [each["name"] for each in config.get("filter_list") or []] or ["none"]
    pooled = {
        str(m["metric"])
        for m in config.get("metric_list") or []
        if m.get("aggregation") in _NOT_MEANS
    }
    cells: dict[Any, Cell] = {}
    seen: Counter[Any] = Counter()
    for row in rows:
        if (number := row["doc_id"]) not in cells:
            cells[number] = _cell(task, row, config, model)
        unnamed = filters[seen[number]] if seen[number] < len(filters) else f"{seen[number] + 1}"
        seen[number] += 1
        for name in row.get("metrics") or [key for key in row if key not in _NOT_METRICS]:
            value = _value(row.get(name))
            if value is not None and name not in pooled and name not in _NOT_MEANS:
                cells[number].result.metrics[_name(name, row.get("filter", unnamed))] = value
    return [cells[number] for number in sorted(cells)]


def _name(metric: str, filter: str) -> str:
    return metric if filter == "none" else f"{metric},{filter}"


def _value(value: Any) -> float | list[float] | None:
    """A list of verdicts has one for each part. Any other list is for a corpus metric."""
    if isinstance(value, list) and value and all(isinstance(part, bool) for part in value):
        return list(map(float, value))
    if isinstance(value, str):  # as NumPy's own types are saved
        value = {"True": 1, "False": 0}.get(
            value, float(value) if _NUMBER.fullmatch(value) else None
        )
    return logs.number(value)


def _cell(task: str, row: Json, config: Json, model: str) -> Cell:
    given, doc = row.get("arguments") or [], row["doc"]
    requests = (
        [list(each.values()) for each in given.values()] if isinstance(given, dict) else given
    )
    prompt = requests[0][0] if requests else ""
    sent = logs.last_message(prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt)
    question = _without_examples(sent, doc, config)
    # Of the document alone, as the prompt differs by model, template and examples.
    item = Item(str(row["doc_id"]), digest(doc), question, as_text(row.get("target")) or None)
    item.tags = logs.tags_of(doc if isinstance(doc, dict) else {}) | {"task": task}
    item.columns = {"input": "input", "target": "target"}
    item.script[CONTEXT] = digest([task, item.hash])
    first = row["resps"][0]
    first = first[0] if isinstance(first, list) and first else first
    if isinstance(first, list):
        reply = _weighed(item, requests, [float(each[0][0]) for each in row["resps"]])
    else:
        reply = Reply(as_text(first))
    result = logs.unscored(model, 0, reply)
    extracted = (row.get("filtered_resps") or [None])[0]
    if isinstance(extracted, str) and extracted.strip() != reply.text.strip():
        result.detail["message"] = f"lm-eval's first filter read {extracted[:200]!r}."
    return Cell(item, result)


def _without_examples(prompt: str, doc: Any, config: Json) -> str:
    """From the gap before the document's longest text."""
    values = doc.values() if isinstance(doc, dict) and config.get("num_fewshot") else ()
    texts = [text for each in values if isinstance(each, str) and (text := each.strip()) in prompt]
    if not (longest := max(texts, key=len, default="")):
        return prompt
    gap = config.get("fewshot_delimiter") or "\n\n"
    start = prompt.rfind(gap, 0, prompt.rfind(longest))
    return prompt if start < 0 else prompt[start + len(gap) :]


def _weighed(item: Item, requests: list[list[Any]], logprobs: list[float]) -> Reply:
    """The likeliest choice, in words, as the target then is too."""
    if len(requests) < 2:
        return Reply(f"log-probability {logprobs[0]:.4g}")
    # `acc_mutual_info` weighs each choice once more, with no context.
    choices = [as_text(each[1]).strip() for each in requests if each[0] or not requests[0][0]]
    if len(set(choices)) == 1:  # as in WinoGrande; the log does not say which context is right
        choices = [as_text(each[0]).rpartition("\n")[2] + as_text(each[1]) for each in requests]
        item.input, item.target = "\nor: ".join(choices), None
    elif item.target and item.target.isdecimal() and int(item.target) < len(choices):
        item.target = choices[int(item.target)]
    return Reply(choices[max(range(len(choices)), key=logprobs.__getitem__)])


def _decide(log: Log, tasks: dict[str, list[Cell]], totals: Json, metric: str | None) -> None:
    """By each task's first metric that runs from 0 to 1, under its first filter."""
    every: dict[str, None] = {}
    lower, deciders = set[str](), {}
    for task, cells in tasks.items():
        results = [cell.result for cell in cells]
        names = dict.fromkeys(name for result in results for name in result.metrics)
        better = (totals.get("higher_is_better") or {}).get(task) or {}
        lower |= {name for name in names if better.get(name.partition(",")[0]) is False}
        every |= names
        wanted = [name for name in names if name not in lower and metric in (None, name)]
        deciders[task] = decider = logs.decide(results, wanted)
        for cell in cells:
            cell.item.verifier = f"lm-eval's {decider}" if decider else "no verdict of lm-eval's"
            if cell.result.passed is not False or decider != next(iter(names)):
                cell.result.detail.clear()
    if metric and not any(deciders.values()):
        raise logs.no_such_metric(metric, every, log.path)
    if undecided := [task for task, decider in deciders.items() if not decider]:
        log.warn(
            "unscored_tasks",
            f"The samples of {_listed(undecided)} have no {metric or 'score from 0 to 1'}, so they "
            "are unscored. `contlab rescore` can score their replies.",
        )
    log.plan["verifier"] = "lm-eval's metrics"
    log.plan["metrics"] = {name: {"direction": "min"} for name in sorted(lower)}


def _under(group: str, totals: Json) -> set[str]:
    """The tasks of a group, at any depth. A task stands for itself."""
    inner, found = totals.get("group_subtasks") or {}, [group]
    for name in found:
        found += (each for each in inner.get(name) or [] if each not in found)
    return {name for name in found if not inner.get(name)}


def _title(totals: Json, tasks: Iterable[str]) -> str:
    groups = (name for name in totals.get("groups") or {} if _under(name, totals) == set(tasks))
    return next(groups, _listed(list(tasks)))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def _due(task: str, totals: Json) -> int:
    return int(((totals.get("n-samples") or {}).get(task) or {}).get("effective") or 0)


def _check_whole(log: Log, tasks: dict[str, list[Cell]], totals: Json, whole: bool) -> None:
    short = [
        f"{len(tasks.get(task, ())):,} of {f'{due:,}' if due else 'those'} for {task}"
        for task in (totals.get("configs") or {} if whole else tasks)
        if len(tasks.get(task, ())) < max(due := _due(task, totals), 1)
    ]
    if short:
        log.warn(
            "incomplete",
            f"{log.models()[0]}: samples are missing, and the rates are of those that are here: "
            f"{_listed(short)}.",
        )
    if len(tasks) > 1:
        log.warn(
            "pooled_tasks",
            f"The rates pool the items of {len(tasks)} tasks. `contlab show --by task` gives each.",
        )


def _figures(model: str, tasks: dict[str, list[Cell]], totals: Json, whole: bool) -> list[Figure]:
    figures = []
    for name, reported in (totals.get("results") or {}).items():
        under = _under(name, totals)
        if not (under <= tasks.keys() or (whole and under == {name})):
            continue
        results = [cell.result for task in under for cell in tasks.get(task, ())]
        for key, value in reported.items():
            metric, comma, filter = key.partition(",")
            if comma and not metric.endswith("_stderr") and logs.number(value) is not None:
                values = logs.values_of(results, _name(metric, filter))
                if len(results) < max(sum(_due(task, totals) for task in under), 1):
                    cause = "samples are missing"
                else:
                    cause = "it is no plain mean of the samples"
                label = f"{_name(metric, filter)} of {name} for {model}"
                figures.append(Figure(label, value, values, cause))
    return figures
