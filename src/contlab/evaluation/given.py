"""Replies that exist already, in a column of the dataset or in a file, as a run takes them in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from contlab.errors import InputError, suggest
from contlab.evaluation.datasets.rows import as_text, parse_json
from contlab.evaluation.passages import passages
from contlab.evaluation.plan import Notice, Plan, Variant
from contlab.evaluation.records import Item
from contlab.evaluation.reply_files import CONTEXT_NAMES, ReplyFile, Row, first_of
from contlab.evaluation.stored import cell_key, reply_key
from contlab.models.calls import Reply
from contlab.models.reasoning import split_thinking
from contlab.models.stored import stored_source
from contlab.system.paths import expanded


def reply_columns(variants: Iterable[Variant]) -> tuple[str, ...]:
    sources = filter(None, (stored_source(variant.model) for variant in variants))
    return tuple(where.strip().lower() for kind, where in sources if kind == "column")


def are_all_given(variants: Iterable[Variant]) -> bool:
    return all(stored_source(variant.model) for variant in variants)


class GivenReplies:
    """For each variant that asks nothing, an item's rows: one for each sample."""

    def __init__(self, variants: Iterable[Variant]) -> None:
        self._files: dict[str, ReplyFile] = {}
        self._sources: dict[int, Callable[[Item], list[Row]]] = {}
        for number, variant in enumerate(variants):
            match stored_source(variant.model):
                case ("file", path):
                    self._files[variant.name] = file = ReplyFile.read(expanded(path))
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
        if not self._sources:  # most runs, which need not read their items again
            return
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
        found = first_of(item.tags, (f"{name}_contexts", *CONTEXT_NAMES))
        reply = item.given.get(name)
        return [] if reply is None else [{"reply": reply, "contexts": found}]

    return rows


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
