"""Read replies that exist already, from a column of the dataset or from a file, and join them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contlab import progress, workspace
from contlab.errors import InputError, located, suggest
from contlab.evaluation.datasets.columns import INPUT_NAMES, label
from contlab.evaluation.datasets.formats import reader_for
from contlab.evaluation.datasets.rows import as_json, as_text, parse_json
from contlab.evaluation.passages import passages
from contlab.evaluation.plan import Notice, Plan, Variant
from contlab.evaluation.records import Item
from contlab.evaluation.stored import cell_key, reply_key
from contlab.models.calls import Reply
from contlab.models.reasoning import split_thinking
from contlab.models.stored import stored_source

_ID_NAMES = ("id", "item_id", "question_id", "task_id", "key", "doc_id")
_REPLY_NAMES = (
    *("reply", "response", "completion", "output", "prediction", "model_outputs", "result"),
    *("model_output", "generation", "generated_text"),
)
_CONTEXT_NAMES = ("retrieved_contexts", "retrieved", "contexts")

Row = Mapping[str, Any]
"""With `reply`, and perhaps `contexts`."""


def reply_columns(variants: Iterable[Variant]) -> tuple[str, ...]:
    sources = filter(None, (stored_source(variant.model) for variant in variants))
    return tuple(where.strip().lower() for kind, where in sources if kind == "column")


def are_all_given(variants: Iterable[Variant]) -> bool:
    return all(stored_source(variant.model) for variant in variants)


class GivenReplies:
    """For each variant that asks nothing, an item's rows: one for each sample."""

    def __init__(self, variants: Iterable[Variant]) -> None:
        self._files: dict[str, _ReplyFile] = {}
        self._sources: dict[int, Callable[[Item], list[Row]]] = {}
        for number, variant in enumerate(variants):
            match stored_source(variant.model):
                case ("file", path):
                    self._files[variant.name] = file = _ReplyFile.read(Path(path).expanduser())
                    self._sources[number] = file.rows_for
                case ("column", name):
                    self._sources[number] = _in_column(name.strip().lower())

    def samples(self) -> int:
        """As many as the files hold for each item."""
        return max((file.samples() for file in self._files.values()), default=1)

    def check(self, items: Iterable[Item], plan: Plan, *, whole: bool = True) -> None:
        """Refuse what cannot be joined, and warn of what may mislead. `whole`: no item is left."""
        for file in self._files.values():
            plan.warnings += file.joined(items, plan.samples, whole)
        for number, source in self._sources.items():
            name, total, empty, nested = plan.variants[number].name, 0, 0, 0
            for item in items:
                for row in source(item):
                    total += 1
                    empty += row["reply"] == ""
                    nested += isinstance(_unwrapped(row)["reply"], list | dict)
            if not total:
                raise InputError(f"{name} has no reply for any item.{_other_columns(item, name)}")
            if name not in self._files and plan.samples > 1:
                raise InputError(f"{name} has one reply for each item, so --samples must be 1.")
            if empty and not (plan.protocol and plan.protocol.blank):
                message = (
                    f"{name} is empty for {empty:,} of {total:,} replies, which are scored "
                    "as they are. Where no reply was ever made, make it null or leave its row out."
                )
                plan.warnings.append(Notice(code="empty_replies", message=message))
            if nested and plan.protocol and plan.suite == "text":
                message = (
                    f"{name} has a list or an object for {nested:,} of {total:,} replies, which "
                    "are scored as JSON text. Give the reply's text alone, a row for each sample."
                )
                plan.warnings.append(Notice(code="nested_replies", message=message))

    def keyed(self, items: Iterable[tuple[str, Item]], samples: int) -> Iterator[tuple[str, Reply]]:
        for key, item in items:
            for number, source in self._sources.items():
                for sample, row in enumerate(source(item)[:samples]):
                    for turn, reply in enumerate(_replies(row, "turns" in item.script)):
                        yield reply_key(cell_key(key, number, sample), turn), reply


def _other_columns(item: Item, name: str) -> str:
    if not name.lower().startswith("column/"):
        return ""
    names = [*item.columns.values(), *item.tags, *item.given]
    return f"{suggest(name.partition('/')[2].lower(), names)} The columns are {', '.join(names)}."


def _in_column(name: str) -> Callable[[Item], list[Row]]:
    def rows(item: Item) -> list[Row]:
        found = _first(item.tags, (f"{name}_contexts", *_CONTEXT_NAMES))
        reply = item.given.get(name)
        return [] if reply is None else [{"reply": reply, "contexts": found}]

    return rows


def _first(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((row[name] for name in names if name in row), None)


def _reply_names(row: Mapping[str, Any]) -> list[str]:
    """Outside EvalPlus's and FastChat's files, `solution` and `choices` are the dataset's own."""
    if names := [name for name in _REPLY_NAMES if name in row]:
        return names
    if row.keys() >= {"task_id", "solution"}:
        return ["solution"]
    match as_json(row.get("choices")):
        case [{"turns": _}, *_]:
            return ["choices"]
    return []


def _unwrapped(row: Row) -> Row:
    """A cell may hold `{reply, contexts}`, as an application returns it."""
    said = row["reply"]
    return said if isinstance(said, dict) and "reply" in said else row


def _replies(row: Row, is_conversation: bool) -> Iterator[Reply]:
    row = _unwrapped(row)
    said, contexts = row["reply"], row.get("contexts")
    if is_conversation and isinstance(said, str) and said.startswith('["'):
        with suppress(InputError):
            said = parse_json(said)
    for text in said if is_conversation and isinstance(said, list) else [said]:
        reply = Reply(as_text(text).encode(errors="replace").decode(), contexts=passages(contexts))
        split_thinking(reply)
        yield reply


@dataclass
class _ReplyFile:
    name: str
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    places: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    by_input: bool = False
    """It has no ids, and quotes each item's input."""
    from_zero: bool = False
    """Its ids count the dataset's rows from 0, where the dataset's own count from 1."""
    candidates: list[str] = field(default_factory=list)
    """Where several columns might hold the replies. The first is read."""

    @classmethod
    def read(cls, path: Path) -> "_ReplyFile":
        file, models = cls(workspace.as_text(path)), set()
        for place, found in reader_for(path)(
            path, {*_ID_NAMES, *INPUT_NAMES, *_REPLY_NAMES, "solution", "choices"}.__contains__
        ):
            with located(f"{file.name}, {place}"):
                if isinstance(found, InputError):
                    raise found
                row = {str(name).strip().lower(): value for name, value in found.items()}
                file._add(row, place)
                models.add(as_text(row.get("model")))
        if len(models) > 1 and any(len(places) > 1 for places in file.places.values()):
            raise InputError(
                f"{file.name} holds replies of several models ({', '.join(sorted(models)[:5])}). "
                "Give each a file of its own."
            )
        return file

    def _add(self, row: dict[str, Any], place: str) -> None:
        columns = f"the columns are {', '.join(list(row)[:40])}"
        self.by_input = self.by_input if self.places else row.keys().isdisjoint(_ID_NAMES)
        if not (key := label(as_text(_first(row, INPUT_NAMES if self.by_input else _ID_NAMES)))):
            raise InputError(f"no id to join the reply to its item by; {columns}.")
        self.places[key].append(place)
        has_failed = row.get("error") or row.get("status") == "error"
        if not (names := _reply_names(row)) and not has_failed:
            raise InputError(f"no column `reply`; {columns}. Rename the one with the replies.")
        if names[1:] and names[0] != "reply":
            self.candidates = names
        reply = as_json(_first(row, names))
        contexts = as_json(_first(row, _CONTEXT_NAMES))
        match reply:
            case [{"turns": _}, *_]:  # FastChat's `choices`, one for each sample
                self.rows[key] += ({"reply": each["turns"], "contexts": None} for each in reply)
            case _ if reply is not None and not (has_failed and reply == ""):
                self.rows[key].append({"reply": reply, "contexts": contexts})

    def rows_for(self, item: Item) -> list[Row]:
        return self.rows.get(self._key(item), [])

    def _key(self, item: Item) -> str:
        if self.by_input:
            return label(as_text(item.input))
        return str(int(item.id) - 1) if self.from_zero else item.id

    def samples(self) -> int:
        counts = {key: max(len(at), len(self.rows.get(key, ()))) for key, at in self.places.items()}
        if len(set(counts.values())) > 1:
            key = max(counts, key=counts.__getitem__)
            raise InputError(
                f"{self.name}, {self.places[key][-1]}: the id {key!r:.80} is also on "
                f"{self.places[key][0]}. Remove one or, if they are samples, give --samples."
            )
        return max(counts.values(), default=1)

    def joined(self, items: Iterable[Item], samples: int, whole: bool) -> Iterator[Notice]:
        by_number = not self.by_input and all("id" not in item.columns for item in items)
        if by_number and "0" in self.places:
            self.from_zero = True
            progress.note(f"The dataset has no ids, so id 0 of {self.name} is its first row.")
        keys = [self._key(item) for item in items]
        strays = self.places.keys() - keys
        if self.places and len(strays) == len(self.places):
            raise InputError(
                f"No id of {self.name} is an item's: it has {min(strays)!r:.80}, and the dataset "
                f"{keys[0]!r:.80}. Give both an `id` column, or name the dataset's --preset."
            )
        if len(strays) == 1 and _are_one_apart(self.places, keys):
            raise InputError(
                f"The ids of {self.name} start at {min(self.places, key=int)} and the dataset's at "
                f"{min(keys, key=int)}, so each reply would meet another item. Renumber the file."
            )
        if by_number and whole and not self.from_zero and keys[-1] not in self.places:
            yield Notice(
                code="ids_assumed",
                message=f"The dataset has no ids, and {self.name} has neither 0 nor {keys[-1]}, so "
                "id 1 is taken for the first row. If the file counts from 0, its figures are "
                "wrong: give the dataset an `id` column, or name its --preset.",
            )
        if self.candidates:
            yield Notice(
                code="reply_column_assumed",
                message=f"{self.name} has the columns {', '.join(self.candidates)}, and the first "
                "is scored. If another holds the replies, rename that one `reply`.",
            )
        if strays and whole:
            yield Notice(
                code="unmatched_replies",
                message=f"{len(strays):,} of the ids in {self.name}, such as "
                f"{min(strays)!r:.80}, are no item's. Check that the replies are to this dataset.",
            )
        if (most := max(map(len, self.rows.values()), default=0)) > samples:
            progress.note(
                f"{self.name} has up to {most} replies an item. The first {samples} count."
            )


def _are_one_apart(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Both number the same rows, one from 0 and the other from 1."""
    counted = [set(map(str, range(start, start + len(ours)))) for start in (0, 1)]
    return [set(ours), set(theirs)] in (counted, counted[::-1])
