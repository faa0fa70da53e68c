"""A benchmark's published files under its preset: which they are, and the rows that they give."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from contlab import workspace
from contlab.errors import InputError, located
from contlab.evaluation.datasets.formats import SUFFIXES, reader_for
from contlab.evaluation.datasets.rows import Cells, Rows, as_text
from contlab.evaluation.presets.format import Preset, Row

_SPLIT = re.compile(r"(?<![a-z])(test|validation|valid|val|dev|train)(?![a-z])", re.IGNORECASE)


def files_in(folder: Path, preset: Preset) -> list[Path]:
    """Those of one split, the test split if there are several, with 2.json before 10.json."""
    inside = (path.relative_to(folder) for path in folder.rglob("*"))
    found = {
        folder / path: path.as_posix()
        for path in inside
        if path.suffix.lower() in SUFFIXES and workspace.may_read(folder / path)
        if not any(part.startswith(".") or part == preset.join for part in path.parts)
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
    found = [*twins, *sorted(path.parent.glob(f"{split}*{path.suffix}"))]
    return next((each for each in found if workspace.may_read(each) or _is_split(each, path)), None)


def _is_split(found: Path, like: Path) -> bool:
    return like.is_dir() and found.is_dir()


def joined_file(path: Path, preset: Preset) -> Path | None:
    found = path.parent / preset.join / path.name if preset.join else None
    return found if found and workspace.may_read(found) else None


def converted(
    preset: Preset, files: Iterable[tuple[Path, Rows]], as_examples: bool = False
) -> Rows:
    """The rows of each file as the preset has them. Those without an id count from 0."""
    number, convert = -1, preset.converter
    unused = [*preset.drop, *[preset.examples.reply or ""] * (not as_examples)]
    for path, rows in files:
        more = dict(_joined(path, preset))
        for at, found in rows:
            number += 1
            if isinstance(found, InputError):
                yield at, found
                continue
            try:
                row: Row | None = _with_id(found, preset, number)
                row = row and more.get(row["id"], {}) | row
                if row and (row := convert(row, path.name) if convert else row):
                    yield (
                        at,
                        _finished(row, preset, unused, Cells if type(found) is Cells else dict),
                    )
            except InputError as error:
                yield at, error
            except (AttributeError, LookupError, TypeError, ValueError):
                yield at, _foreign(found, preset)


def _with_id(found: Mapping[Any, Any], preset: Preset, number: int) -> Row:
    row = {str(name).strip().lower(): value for name, value in found.items()}
    own = next((name for name in preset.id if as_text(row.get(name)).strip()), None)
    key = as_text(row.pop(own)).strip() if own else str(number)
    return row | {"id": key}


def _finished(row: Row, preset: Preset, unused: list[str], kind: Callable[[Row], Row]) -> Row:
    if preset.verifies_by_row:
        row["verifier"] = preset.verifier_for(row)
    return kind({name: value for name, value in row.items() if name not in unused})


def _joined(path: Path, preset: Preset) -> Iterator[tuple[str, Row]]:
    if other := joined_file(path, preset):
        for number, (at, found) in enumerate(reader_for(other)(other, preset.id.__contains__)):
            with located(f"{other}, {at}"):
                if isinstance(found, InputError):
                    raise found
            row = _with_id(found, preset, number)
            yield row["id"], row


def _foreign(found: Mapping[Any, Any], preset: Preset) -> InputError:
    columns = ", ".join(str(name)[:60] for name in list(found)[:40])
    return InputError(
        f"not a row of {preset.repository or preset.name}; its columns are {columns}. "
        "Check its answer, or give --preset none."
    )
