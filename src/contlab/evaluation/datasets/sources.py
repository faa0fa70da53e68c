"""Where rows come from: a file, the Hugging Face hub, a built-in set or memory."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from contlab import progress, settings, workspace
from contlab.errors import InputError, explained, located, suggest
from contlab.evaluation.builtin import SUITES
from contlab.evaluation.datasets.benchmarks import converted, examples_beside, files_in
from contlab.evaluation.datasets.columns import Columns, digest
from contlab.evaluation.datasets.dataset import MAX_ITEMS, Dataset
from contlab.evaluation.datasets.formats import reader_for
from contlab.evaluation.datasets.rows import Rows, as_json
from contlab.evaluation.presets import Preset, Scoring, built_in, find_preset
from contlab.system.paths import expanded

_BUILTIN_FOLDER = Path(__file__).parents[1] / "builtin"
_PATH = re.compile(r"hf://(?:datasets/)?([\w.-]+/[\w.-]+)(?:@(refs/convert/\w+|[^/]+))?(?:/(.*))?")
_BY_ANY_FILE = ("gsm8k", "mmlu", "arc")
"""Any path into these brings its preset. A file of another benchmark is read as it is."""
_HOW = "Write it as hf://datasets/OWNER/NAME/PATH/FILE.parquet, with a * for a split's shards."


def open_dataset(
    source: str | Path | Iterable[Mapping[str, Any]],
    *,
    input: str | None = None,
    target: str | None = None,
    preset: str | None = None,
    scoring: Scoring | None = None,
) -> Dataset:
    """`input` and `target` name those columns, where they do not have the usual names.

    `scoring` picks a preset's form.
    """
    name = str(source) if isinstance(source, str | Path) else ""
    chosen = _preset_for(name, preset, names_columns=bool(input or target))
    if chosen := chosen and chosen.scored_by(scoring):
        input, target = input or chosen.input, target or chosen.target
    columns = Columns(input, target)
    if name.startswith("preset:") and chosen and chosen.download:
        name = chosen.download
    if name.startswith("hf://"):
        return _on_hub(_HubPath.parse(name), columns, chosen)
    if isinstance(source, str | Path) and not name.startswith("builtin:"):
        return _on_disk(workspace.as_text(source), expanded(source), columns, chosen)
    plain = _builtin(name, columns) if name else _in_memory("the given rows", source, columns)
    if chosen is None:
        return plain

    def rows() -> Rows:
        return converted(chosen, [(Path(), plain.rows())], columns.replies)

    return replace(plain, preset=chosen, rows=rows)


def _preset_for(source: str, named: str | None, names_columns: bool) -> Preset | None:
    if source.startswith("preset:"):
        preset = find_preset(source.removeprefix("preset:"))
        if preset is None or preset.download is None:
            raise InputError(f"{source} has no file to download. Give a file, and --preset NAME.")
        return preset if named is None else _same(preset, named)
    if named is not None or names_columns or not source.startswith("hf://"):
        return find_preset(named)
    address = _HubPath.parse(source)
    own = (each for each in built_in() if each.repository == address.repository)
    return next((each for each in own if not address.file or each.name in _BY_ANY_FILE), None)


def _same(preset: Preset, named: str) -> Preset:
    if named.strip().lower() != preset.name:
        raise InputError(f"preset:{preset.name} brings its own preset, so leave --preset out.")
    return preset


def _on_disk(
    name: str, path: Path, columns: Columns, preset: Preset | None, as_examples: bool = False
) -> Dataset:
    if preset and path.is_dir():
        paths = files_in(path, preset)
        path = Path(os.path.commonpath(paths))
        dataset = _in_files(name, paths, columns, preset, as_examples)
    else:
        dataset = replace(_in_files(name, [path], columns, preset, as_examples), path=path)
    if preset is None:
        return dataset
    solved = examples_beside(path, preset.examples.split)
    if (solved := solved or (path if preset.examples.ids else None)) is None:
        return dataset
    examples = partial(_on_disk, workspace.as_text(solved), solved, _asked(columns), preset, True)
    return replace(dataset, examples=examples)


def _on_hub(
    address: "_HubPath", columns: Columns, preset: Preset | None, as_examples: bool = False
) -> Dataset:
    if preset is None:
        return _in_files(str(address), address.download(), columns)
    if preset.download and not address.file:
        address = replace(address, file=_HubPath.parse(preset.download).file)
    paths, file = address.download(), PurePosixPath(address.file)
    if joined := preset.joined_to(file.name):
        with suppress(InputError):  # not every file has one, and a row that needs it says so
            replace(address, file=str(file.parent / joined)).download()
    solved = replace(address, file=str(file.with_name(f"{preset.examples.split}*{file.suffix}")))
    dataset = _in_files(str(address), paths, columns, preset, as_examples)
    return replace(dataset, examples=partial(_on_hub, solved, _asked(columns), preset, True))


def _asked(columns: Columns) -> Columns:
    """For solved examples, which have no stored replies."""
    return Columns(columns.input, columns.target)


def _in_files(
    name: str,
    paths: list[Path],
    columns: Columns,
    preset: Preset | None = None,
    as_examples: bool = False,
) -> Dataset:
    readers = {path: reader_for(path, preset.header if preset else ()) for path in paths}
    top = Path(os.path.commonpath(paths))

    def rows_of(path: Path) -> Rows:
        for at, row in readers[path](path, columns.knows):
            yield f"{path.relative_to(top)}, {at}" if len(paths) > 1 else at, row

    def rows() -> Rows:
        if preset is None:
            return chain.from_iterable(map(rows_of, paths))
        files = ((path, rows_of(path)) for path in paths)
        return converted(preset, files, columns.replies, as_examples)

    hashes = [file_hash(path) for path in paths]
    content = hashes[0] if len(paths) == 1 else digest(hashes)
    return Dataset(name, None, content, columns, rows, preset)


def file_hash(path: Path) -> str:
    with explained(f"{path} cannot be read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def builtin_names() -> list[str]:
    return sorted({*(path.stem for path in _BUILTIN_FOLDER.glob("*.jsonl")), *SUITES})


def _builtin(source: str, columns: Columns) -> Dataset:
    name = source.removeprefix("builtin:").lower()
    files = {path.stem: path for path in _BUILTIN_FOLDER.glob("*.jsonl")}
    if path := files.get(name):
        return _in_files(source, [path], columns)
    if name not in SUITES:
        names = builtin_names()
        raise InputError(
            f"There is no {source}; the built-in sets are {', '.join(names)}.{suggest(name, names)}"
        )
    return _in_memory(source, SUITES[name](), columns)


def _in_memory(name: str, source: Any, columns: Columns) -> Dataset:
    if hasattr(source, "to_dicts"):  # polars
        source = source.to_dicts()
    elif hasattr(source, "iloc"):  # pandas
        source = source.to_dict("records")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError("A dataset is a path, a data frame, or a list with a dict for each row.")
    rows: list[tuple[str, dict[str, Any]]] = []
    content = hashlib.sha256()
    for number, row in enumerate(source, 1):
        with located(f"{name}, row {number}"):
            if not isinstance(row, Mapping):
                raise InputError('a row must be a dict, such as {"input": "…", "target": "…"}.')
            if number > MAX_ITEMS:
                raise InputError(f"past the limit of {MAX_ITEMS:,} items.")
            rows.append((f"row {number}", as_json(row)))
            content.update(digest(rows[-1][1]).encode())
    return Dataset(name, None, content.hexdigest(), columns, lambda: iter(rows))


@dataclass(frozen=True, slots=True)
class _HubPath:
    """An `hf://` path: files of a dataset on the hub, read through the hub's own cache."""

    repository: str
    revision: str | None
    file: str

    @classmethod
    def parse(cls, source: str) -> "_HubPath":
        match = _PATH.fullmatch(source)
        if not match or {"..", ""} & set((match[3] or "-").split("/")):
            raise InputError(f"{source} names no file of a dataset. {_HOW}")
        return cls(match[1], match[2] and unquote(match[2]), match[3] or "")

    def __str__(self) -> str:
        revision = f"@{quote(self.revision, safe='')}" if self.revision else ""
        return f"hf://datasets/{self.repository}{revision}/{self.file}"

    def download(self) -> list[Path]:
        """The one file that this names, or the shards that its `*` matches."""
        if not Path(self.file).suffix:
            raise InputError(f"{self} names no file. {_HOW}")
        try:
            with progress.task(f"Downloading {self.repository}"):
                paths = self._fetch()
        # The client's network errors are those of whichever HTTP library its release uses.
        except Exception as error:
            reason = settings.redact(" ".join(str(error).split()))[:300]
            raise InputError(
                f"{self} cannot be downloaded: {reason}\nCheck the path and the connection, set "
                "HF_TOKEN for a gated dataset, or give the path of a local copy."
            ) from error
        if not paths:
            raise InputError(f"{self} matches no file.")
        return paths

    def _fetch(self) -> list[Path]:
        from huggingface_hub import hf_hub_download, snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        disable_progress_bars()
        options: dict[str, Any] = {
            "repo_type": "dataset",
            "revision": self.revision,
            "token": settings.get("HF_TOKEN"),
            "endpoint": settings.get("HF_ENDPOINT"),
            "cache_dir": settings.get("HF_HUB_CACHE"),
        }
        if "*" not in self.file:
            return [Path(hf_hub_download(self.repository, self.file, **options))]
        folder = snapshot_download(self.repository, allow_patterns=self.file, **options)
        return sorted(Path(folder).glob(self.file))
