"""Which columns hold the input and the target, and which verifier fits the targets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from statistics import median

from contlab.errors import InputError
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.datasets.columns import INPUT_NAMES, TARGET_NAMES
from contlab.evaluation.datasets.rows import as_text
from contlab.evaluation.metrics.retrieval import gold_column
from contlab.evaluation.records import Item
from contlab.evaluation.starter.app import App
from contlab.verifiers import jsontext
from contlab.verifiers.targets import elements

ROWS_READ = 5000  # a file may be sorted by class, so a few hundred could show only one
AGENT_COLUMNS = {"expected_calls", "expected_state", "initial_state"}
_MOST_CLASSES = 200
_SHORT_ANSWER = 8  # words; a longer one can be right in too many ways to match exactly

_CLASS = "label|category|class|intent|sentiment|topic|tag|department|queue|team|priority|emotion"
# From the surest to the least sure. Each is searched for among the words of a column's name.
_INPUTS = (
    "input|question|query|prompt|instruction|problem",
    "text|ticket|message|utterance|email",
    "sentence|review|tweet|comment|body|content|request|document|article|source",
)
_TARGETS = (
    "target|expected|gold|golden|truth|ideal|reference|correct|best",
    "answer",
    _CLASS,
    "solution|output|completion|summary|translation|response",
)
_REPLIES = "reply|response|prediction|predicted|generated|actual|output"
_NEITHER = re.compile(
    r"(.* )?(ids?|uuid|index|idx|url|date|time|timestamp|created at|split|levels?|difficulty)"
    r"|unnamed.*|"
)
_BESIDE_INPUT = re.compile(
    r"contexts?|passage|subject|premise|hypothesis|(sentence|question) ?[12]"
)
_OPTION = re.compile(r"(?:(?:option|choice) ?)?([a-j])|options|choices")
_WORKED = re.compile(r"\n(####|A:|Answer:) ?\$?-?\d[\d,.]{0,30}\Z")
_NUMBER = re.compile(r"[-+]?[$€£]?(0|[1-9][\d,. ]{0,30}|0?[.,]\d+)(e[-+]?\d+)? ?%?", re.IGNORECASE)


@dataclass
class Column:
    name: str
    cells: list[str] = field(default_factory=list)
    """Those that are not empty."""

    @cached_property
    def words(self) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return " ".join(re.findall(r"[^\W_]+", spaced.lower()))

    @cached_property
    def classes(self) -> list[str]:
        return sorted({cell.casefold(): cell for cell in self.cells}.values())

    @cached_property
    def length(self) -> float:
        """Of a typical cell, in words. Some scripts have no spaces, so characters count too."""
        lengths = (max(len(c.split()), 0 if c.isascii() else len(c) / 6) for c in self.cells)
        return median(lengths)

    @property
    def repeats(self) -> bool:
        """It holds a few short values again and again."""
        few = len(self.classes) <= min(_MOST_CLASSES, len(self.cells) / 2)
        return few and self.length <= _SHORT_ANSWER

    def has(self, words: str) -> bool:
        return bool(re.search(rf"\b({words})s?\b", self.words))

    def all_are(self, pattern: str | re.Pattern[str]) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in self.cells)


@dataclass
class Guess:
    input: Column | None
    """None for conversations, which have `turns`."""
    targets: list[Column]
    beside: list[Column]
    """What the question needs as well, such as its options."""
    gold_passages: str | None
    replies: list[Column]
    other_classes: list[Column]
    has_own_checks: bool
    """Its rows say how they are scored."""
    needs_tools: bool


def read_columns(source: str) -> list[Column]:
    columns: dict[str, Column] = {}
    for place, row in islice(open_dataset(source).rows(), ROWS_READ):
        if isinstance(row, InputError):
            raise InputError(f"{source}, {place}: {row}")
        for name, value in row.items():
            column = columns.setdefault(str(name).strip().lower(), Column(str(name).strip()))
            column.cells += filter(None, [as_text(value).strip()])
    if not (filled := [column for column in columns.values() if column.cells]):
        raise InputError(f"{source} has no items. Add a row with an input.")
    return filled


def guess(columns: Sequence[Column], app: App | None) -> Guess:
    names = {column.name.lower() for column in columns}
    free = [c for c in columns if not _NEITHER.fullmatch(c.words) and not _is_passages(c.name)]
    free = [c for c in free if c.name.lower() not in ("verifier", "cluster", "tools", "expect")]
    free = [column for column in free if column.name.lower() not in AGENT_COLUMNS]
    asked = None if "turns" in names else _input(free or columns)
    free = [column for column in free if column is not asked]
    beside = [c for c in free if _BESIDE_INPUT.fullmatch(c.words) or _OPTION.fullmatch(c.words)]
    has_own_checks = bool(names & {"verifier", "expect", "turns"})
    targets = [] if has_own_checks else _targets([c for c in free if c not in beside], app)
    rest = [column for column in free if column not in (*targets, *beside)]
    item = Item("", "", None, tags={c.name.lower(): "" for c in columns if c is not asked})
    gold = gold_column(item, asked_for=bool(app and "contexts" in app.words and not app.takes_row))
    return Guess(
        input=asked,
        targets=targets,
        beside=[column for column in beside if column.name.lower() != gold],
        gold_passages=gold,
        replies=[column for column in rest if column.has(_REPLIES) or column.words == "answer"],
        other_classes=[column for column in rest if column.has(_CLASS)],
        has_own_checks=has_own_checks or bool(names & AGENT_COLUMNS),
        needs_tools=bool(names & AGENT_COLUMNS),
    )


def _is_passages(name: str) -> bool:
    item = Item("", "", None, tags={name.lower(): ""})
    return bool(gold_column(item, asked_for=False)) or name.lower().startswith("retrieved")


def _named(columns: Sequence[Column], usual: Iterable[str], words: Iterable[str]) -> Column | None:
    exact = (c for name in usual for c in columns if c.name.lower() == name)
    # A short name is the thing itself: `answer`, and not `answer length`.
    alike = (sorted((c for c in columns if c.has(w)), key=lambda c: len(c.words)) for w in words)
    return next(exact, None) or next((found[0] for found in alike if found), None)


def _input(columns: Sequence[Column]) -> Column:
    texts = [c for c in columns if not (c.repeats or c.all_are(_NUMBER) or c.has(_TARGETS[0]))]
    texts = [c for c in texts if not c.has(f"answer|{_CLASS}|{_REPLIES}")] or texts
    named = _named(columns, INPUT_NAMES, ()) or _named(texts, (), _INPUTS)
    return named or max(texts or columns, key=lambda column: column.length)


def _targets(columns: Sequence[Column], app: App | None) -> list[Column]:
    """Several are the fields of what the application returns."""
    # Beside `ground_truth`, as in Ragas's older files, `answer` is what the application said.
    usual = _named(columns, ("target", "ground_truth", "ground_truths", *TARGET_NAMES), ())
    for words in (app.returns, app.words) if app and not usual else ():
        fields = [c for c in columns if c.name.lower() in words - {"reply", "contexts"}]
        if len(fields) > 1 and not any("," in column.name for column in fields):
            return fields
    for column in columns if app and not usual else ():
        spelled = app.texts & {each.casefold() for each in column.classes} if app else ()
        if len(spelled) >= max(2, len(column.classes) / 2) and not column.has(_REPLIES):
            return [column]
    # `correct` may say whether a stored reply was, and `reference` may be a link.
    usable = [c for c in columns if not (c.has("correct") and c.all_are("(?i)true|false|0|1"))]
    usable = [c for c in usable if not (c.all_are(r"https?://\S+") or c.name.startswith("__"))]
    repeated = [column for column in usable if column.repeats and len(column.classes) > 1]
    last = repeated[-1:] or (usable if len(usable) == 1 else [])
    return [named] if (named := usual or _named(usable, (), _TARGETS)) else list(last)


def verifiers(found: Guess) -> list[str]:
    """The shorthands that may fit the targets, best first. `f1` is for long answers."""
    if len(found.targets) != 1:
        return ["fields"] if found.targets else []
    target = found.targets[0]
    cells, is_class = target.cells, target.has(_CLASS) and target.length <= _SHORT_ANSWER
    if all(cell.startswith("{") and jsontext.is_json(cell) for cell in cells):
        return ["fields", "json"]
    if target.all_are(r"\(?[A-J]\)?") and not (is_class and not found.beside):
        return ["choice"]
    if target.all_are(_NUMBER) or all(map(_WORKED.search, cells)):
        is_class = is_class or (target.repeats and set(target.classes) <= {"-1", "0", "1"})
        return ["label" if is_class else "number", "exact"]
    if sum(bool(re.search(r"\\(frac|sqrt|boxed|pi)\b", cell)) for cell in cells) > len(cells) / 20:
        return ["math", "exact"]
    has_lists = all(map(elements, cells))
    # Answers repeat too, as in a small set of paraphrases, but each only a few times.
    often = len(target.classes) <= max(2, len(cells) / 4)
    if not has_lists and (is_class or (target.repeats and often)):
        return ["label", "exact"]
    return ["qa" if has_lists or target.length <= _SHORT_ANSWER else "f1", "exact"]
