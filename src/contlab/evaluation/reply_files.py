"""A file of replies made elsewhere, and how its rows meet a dataset's items."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contlab import progress, workspace
from contlab.errors import InputError, located
from contlab.evaluation.datasets.columns import INPUT_NAMES, label
from contlab.evaluation.datasets.formats import reader_for
from contlab.evaluation.datasets.rows import as_json, as_text
from contlab.evaluation.plan import Notice
from contlab.evaluation.records import Item

_ID_NAMES = ("id", "item_id", "question_id", "task_id", "key", "doc_id")
_REPLY_NAMES = (
    *("reply", "response", "completion", "output", "prediction", "model_outputs", "result"),
    *("model_output", "generation", "generated_text"),
)
CONTEXT_NAMES = ("retrieved_contexts", "retrieved", "contexts")

Row = Mapping[str, Any]
"""With `reply`, and perhaps `contexts`."""


@dataclass
class ReplyFile:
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
    def read(cls, path: Path) -> "ReplyFile":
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
        if not (key := label(as_text(first_of(row, INPUT_NAMES if self.by_input else _ID_NAMES)))):
            raise InputError(f"no id to join the reply to its item by; {columns}.")
        self.places[key].append(place)
        has_failed = row.get("error") or row.get("status") == "error"
        if not (names := _reply_names(row)) and not has_failed:
            raise InputError(f"no column `reply`; {columns}. Rename the one with the replies.")
        if names[1:] and names[0] != "reply":
            self.candidates = names
        reply = as_json(first_of(row, names))
        contexts = as_json(first_of(row, CONTEXT_NAMES))
        match reply:
            case [{"turns": _}, *_]:  # FastChat's `choices`, one for each sample
                if not all(isinstance(each, dict) and "turns" in each for each in reply):
                    raise InputError("one of the choices has no `turns`. Fill or remove it.")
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


def first_of(row: Mapping[str, Any], names: Iterable[str]) -> Any:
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
