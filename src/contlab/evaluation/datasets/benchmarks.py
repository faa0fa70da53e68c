"""A benchmark's published files under its preset: which they are, and the rows that they give."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from contlab import settings, workspace
from contlab.errors import InputError, located
from contlab.evaluation.datasets.formats import SUFFIXES, reader_for
from contlab.evaluation.datasets.rows import Cells, Rows, as_text
from contlab.evaluation.presets.format import Preset, Row

_SPLIT = re.compile(r"(?<![a-z])(test|validation|valid|val|dev|train)(?![a-z])", re.IGNORECASE)


def _may_read(found: Path) -> bool:
    """Over HTTP or MCP, a file that nobody named is passed over if it is named like a secret."""
    if workspace.is_remote.get():
        try:
            workspace.for_agent(str(found), settings.home())
        except InputError:
            return False
    return workspace.may_read(found)


def files_in(folder: Path, preset: Preset) -> list[Path]:
    """Those of one split, the test split if there are several, with 2.json before 10.json."""
    joined = (preset.join or "").partition("/")[0]
    inside = (path.relative_to(folder) for path in folder.rglob("*"))
    found = {
        folder / path: path.as_posix()
        for path in inside
        if path.suffix.lower() in SUFFIXES and _may_read(folder / path)
        if not any(part.startswith(".") or part == joined for part in path.parts)
    }
    splits = {path: {*_SPLIT.findall(name.lower())} for path, name in found.items()}
    paths = [path for path in found if "test" in splits[path]] or list(found)
    if not paths:
        raise InputError(f"{folder} holds no file of a dataset.")
    if len(named := {min(splits[path]) for path in paths if splits[path] - {"test"}}) > 1:
        raise InputError(f"{folder} holds the splits {', '.join(sorted(named))}. Name one's file.")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), found[path]))


def examples_beside(path: Path, split: str) -> Path | None:
    """As in test/law_test.csv and dev/law_dev.csv, or test-0.parquet and dev-1.parquet."""

    def renamed(name: str) -> str:
        return _SPLIT.sub(lambda own: split.title() if own[0].istitle() else split, name)

    whole = path.absolute()
    name, folder = renamed(whole.name), whole.parent.parent / renamed(whole.parent.name)
    twins = [each for each in (path.parent / name, folder / name) if each.absolute() != whole]
    if path.is_dir():
        return next(filter(Path.is_dir, twins), None)
    others = sorted(path.parent.glob(f"{split}*{path.suffix}"))
    return next(filter(_may_read, [*twins, *others]), None)


def converted(
    preset: Preset,
    files: Iterable[tuple[Path, Rows]],
    replies: Iterable[str] = (),
    as_examples: bool = False,
) -> Rows:
    """The rows of each file as the preset has them. Those without an id count from 0.

    The columns named in `replies` stay as they are.
    """
    number, convert = -1, preset.converter
    unused = [*preset.drop, *[preset.examples.reply or ""] * (not as_examples)]
    for path, rows in files:
        more = _Joined(path, preset)
        for at, found in rows:
            number += 1
            if isinstance(found, InputError):
                yield at, found
                continue
            try:
                row = _with_id(found, preset, number)
                row = more.columns_for(row["id"]) | row
                given = {name: row[name] for name in replies if name in row}
                if made := convert(row, path.name) if convert else row:
                    made = _finished(made, preset, unused) | given
                    yield at, Cells(made) if type(found) is Cells else made
            except InputError as error:
                yield at, error
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                yield at, _foreign(found, preset, error)


def _with_id(found: Mapping[Any, Any], preset: Preset, number: int) -> Row:
    row = {str(name).strip().lower(): value for name, value in found.items()}
    own = next((name for name in preset.id if as_text(row.get(name)).strip()), None)
    key = as_text(row.pop(own)).strip() if own else str(number)
    return row | {"id": key}


def _finished(row: Row, preset: Preset, unused: list[str]) -> Row:
    if preset.verifies_by_row:
        row["verifier"] = preset.verifier_for(row)
    return {name: value for name, value in row.items() if name not in unused}


class _Joined:
    """The further columns of each id, from the file in the preset's `join` folder."""

    def __init__(self, path: Path, preset: Preset) -> None:
        self._rows = dict(_joined(path, preset))
        self._last_two, self._previous = list(self._rows)[-2:], ""

    def columns_for(self, key: str) -> Row:
        # BFCL joins by position, and one file ends on ..._1052-79-0 but its answers on -279-0.
        if key not in self._rows and self._last_two[:-1] == [self._previous]:
            is_typo = key.partition("-")[0] == self._last_two[-1].partition("-")[0]
            key = self._last_two[-1] if is_typo else key
        self._previous = key
        return self._rows.get(key, {})


def _joined(path: Path, preset: Preset) -> Iterator[tuple[str, Row]]:
    beside = preset.joined_to(path.name)
    may_read = _may_read if workspace.may_read(path) else Path.is_file  # else it is the hub's
    if beside and may_read(other := path.parent / beside):
        for number, (at, found) in enumerate(reader_for(other)(other, lambda _: True)):
            with located(f"{other}, {at}"):
                if isinstance(found, InputError):
                    raise found
            row = _with_id(found, preset, number)
            yield row["id"], row


def _foreign(found: Mapping[Any, Any], preset: Preset, error: Exception) -> InputError:
    fix = f"Add {error!s:.60}" if isinstance(error, KeyError) else "Check its options and answer"
    columns = ", ".join(str(name)[:60] for name in list(found)[:40])
    return InputError(
        f"not a row of {preset.repository or preset.name}; its columns are {columns}. "
        f"{fix}, or give --preset none."
    )
