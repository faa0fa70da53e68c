"""Where a model's weights, adapter and tokenizer are: in folders, or on the Hugging Face hub."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from contlab import progress, workspace
from contlab.errors import InputError
from contlab.models.local import sources
from contlab.models.local.cache import digest
from contlab.models.local.sources import CONFIG, ModelFiles, ShardIndex
from contlab.system.paths import expanded

ADAPTER_CONFIG = "adapter_config.json"
_VOCABULARY = re.compile(r"(tokenizer|vocab|tekken)\.json|vocab\.txt|[^/]*\.(model|tiktoken)")
_SMALL = re.compile(
    r"((adapter|generation|tokenizer)_)?config\.json|(special_tokens_map|added_tokens)\.json"
    rf"|merges\.txt|chat_template\.json|(additional_chat_templates/)?[^/]*\.jinja"
    rf"|{_VOCABULARY.pattern}"
)
# In the order that transformers tries them.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


class _Adapter(BaseModel):
    base_model_name_or_path: str | None = None
    revision: str | None = None


class _Config(BaseModel):
    made_from: str | None = Field(None, alias="_name_or_path")
    transformers_weights: str | None = None


@dataclass(frozen=True)
class Checkpoint:
    name: str
    model: Path
    tokenizer: Path
    adapter: Path | None = None

    def fingerprint(self) -> str:
        """Of every file that shapes a reply, and of none that only resumes training."""
        parts = {"model": _files(self.model), "tokenizer": _small_files(self.tokenizer)}
        parts["adapter"] = _files(self.adapter) if self.adapter else []
        try:
            lines = [f"{part} {p.name} {digest(p)}" for part, paths in parts.items() for p in paths]
        except OSError as error:
            raise InputError(f"hf/{self.name} cannot be read: {error}.") from error
        return hashlib.sha256(ascii(lines).encode()).hexdigest()[:32]


def find(name: str) -> Checkpoint:
    """A checkpoint that was saved with no tokenizer gets that of what it was made from."""
    folder = _folder(name) or _from_hub(name)
    if (folder / ADAPTER_CONFIG).is_file():
        base = _base_of(name, folder)
        return Checkpoint(name, base, _tokenizer(name, folder, base), folder)
    _check_whole(name, folder)
    return Checkpoint(name, folder, _tokenizer(name, folder, folder))


def _folder(name: str) -> Path | None:
    path = expanded(name)
    if path.is_file():
        raise InputError(f"hf/{name} is one file. Name the folder that holds the model.")
    return _model_in(name, path.resolve()) if path.is_dir() else None


def _model_in(name: str, folder: Path) -> Path:
    """A trainer that saved no final model leaves only checkpoint-N, of which the last is taken."""
    saved = [p for p in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", p.name)]
    if not saved or _has_config(folder):
        return folder
    last = max(saved, key=lambda path: int(path.name.partition("-")[2]))
    if not (last.is_dir() and _may_read(last)):
        return folder
    progress.note(f"hf/{name} holds only checkpoints, so the last one is used: {last.name}.")
    return last


def _base_of(name: str, adapter: Path) -> Path:
    stated = ModelFiles(name, adapter).read(ADAPTER_CONFIG, _Adapter)
    _check_whole(name, adapter)
    if not (base := stated.base_model_name_or_path):
        raise InputError(
            f"{adapter / ADAPTER_CONFIG} names no base model. Set its base_model_name_or_path."
        )
    try:
        folder = _named_by(adapter, base) or _from_hub(base, stated.revision)
        _check_whole(base, folder)
    except InputError as error:
        raise InputError(
            f"hf/{name} is an adapter for {base}. {error} If the base model has moved, correct "
            f"base_model_name_or_path in {ADAPTER_CONFIG}."
        ) from error
    return folder


def _named_by(folder: Path, name: str) -> Path | None:
    """A relative path is from wherever the training ran: here, or above what it saved."""
    places = (start / expanded(name) for start in (Path(), folder, *folder.parents))
    found = next((p for p in places if (p / CONFIG).is_file() and p.resolve() != folder), None)
    if found and not _may_read(found):
        raise InputError(f"{name} is not inside the workspace.")
    return found and found.resolve()


def _may_read(folder: Path) -> bool:
    return all(map(workspace.may_read, filter(Path.is_file, folder.iterdir())))


def _tokenizer(name: str, folder: Path, model: Path) -> Path:
    if _has_tokenizer(folder):
        return folder
    # A trainer keeps checkpoint-500 inside the folder that gets the final model.
    above = [folder.parent] if folder.name.startswith("checkpoint") else []
    found = next((p for p in (*above, model) if _has_tokenizer(p)), None)
    if found in above and not _may_read(folder.parent):
        found = None
    if not found and (origin := ModelFiles(name, model).read(CONFIG, _Config).made_from):
        try:
            found = _named_by(model, origin) or _from_hub(origin, weights=False)
        except InputError as error:
            raise InputError(
                f"hf/{name} has no tokenizer, and came from {origin}. {error}"
            ) from error
    if not (found and _has_tokenizer(found)):
        raise InputError(
            f"hf/{name} has no tokenizer, and does not say which it was trained with. Save that "
            f"one beside the weights: `tokenizer.save_pretrained({str(folder)!r})`."
        )
    if found != model:
        progress.note(f"hf/{name} has no tokenizer, so the one in {found} is used.")
    return found


def _has_tokenizer(folder: Path) -> bool:
    """Without these files, transformers would make an empty one and say nothing."""
    return any(_VOCABULARY.fullmatch(path.name) for path in _small_files(folder))


def _has_config(folder: Path) -> bool:
    return any((folder / file).is_file() for file in (CONFIG, ADAPTER_CONFIG))


def _check_whole(name: str, folder: Path) -> None:
    if not _has_config(folder):
        inside = sorted({path.parent.name for path in folder.glob(f"*/*{CONFIG}")})
        advice = f" Name one of the folders in it: {', '.join(inside[:10])}." if inside else ""
        raise InputError(f"{name} has no {CONFIG} or {ADAPTER_CONFIG}.{advice}")
    if missing := [file for file in _weights(folder) if not (folder / file).is_file()]:
        raise InputError(f"{name} has no {missing[0]}, so its weights are missing or not whole.")


def _from_hub(name: str, revision: str | None = None, weights: bool = True) -> Path:
    """One that is already whole on this machine is used as it is, with no request."""
    for config in (ADAPTER_CONFIG, CONFIG):
        if path := sources.downloaded(name, config, revision):
            whole = all((path.parent / file).is_file() for file in _weights(path.parent))
            if whole and (config == ADAPTER_CONFIG or _has_tokenizer(path.parent)):
                return path.parent
    files = sources.listing(name, revision)
    if not (first := next((file for file in (ADAPTER_CONFIG, CONFIG) if file in files), None)):
        raise InputError(f"{name} has no {CONFIG} or {ADAPTER_CONFIG}.")
    source = ModelFiles(name, sources.download(name, first, revision).parent, files)
    for file in filter(_SMALL.fullmatch, files):
        source.path(file)
    # Weights come last, so that a download which was stopped never looks whole.
    for file in _weights(source.folder, source) if weights else ():
        if source.has(file):
            source.path(file)
    return source.folder


def _weights(folder: Path, source: ModelFiles | None = None) -> list[str]:
    source = source or ModelFiles(str(folder), folder)
    names: Collection[str] = _ADAPTER_WEIGHTS
    if not source.has(ADAPTER_CONFIG):
        own = source.read(CONFIG, _Config).transformers_weights
        names = [own] if own else [n + end for n in _WEIGHTS for end in ("", ".index.json")]
    files = [next(filter(source.has, names), next(iter(names)))]
    if files[0].endswith(".json") and source.has(files[0]):
        files += sorted(set(source.read(files[0], ShardIndex).weight_map.values()))
    if outside := [file for file in files if Path(file).name != file]:
        raise InputError(f"{source.name} names weights outside its folder: {outside[0]!r}.")
    return files


def _small_files(folder: Path) -> list[Path]:
    paths = (*folder.iterdir(), *folder.glob("additional_chat_templates/*"))
    return sorted(p for p in paths if _SMALL.fullmatch(p.relative_to(folder).as_posix()))


def _files(folder: Path) -> list[Path]:
    return [*_small_files(folder), *(folder / file for file in _weights(folder))]
