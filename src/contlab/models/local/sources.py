"""A model's files, from a folder or from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, HFValidationError
from pydantic import BaseModel, ValidationError
from tqdm import tqdm  # type: ignore[import-untyped]

from contlab import progress, settings
from contlab.errors import InputError
from contlab.models.calls import DownloadError
from contlab.system.paths import expanded

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
TEMPLATE = "chat_template.jinja"
SPECIAL_TOKENS = "special_tokens_map.json"
SMALL_FILES = (CONFIG, GENERATION_CONFIG, TOKENIZER, TOKENIZER_CONFIG, TEMPLATE, SPECIAL_TOKENS)
_WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"

Model = TypeVar("Model", bound=BaseModel)


class ShardIndex(BaseModel):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class ModelFiles:
    """A model's files: in a folder, or on the hub and downloaded as they are needed."""

    name: str
    folder: Path
    on_hub: frozenset[str] = frozenset()
    """Files that are not in the folder yet, and can be downloaded into it."""

    def has(self, file: str) -> bool:
        return file in self.on_hub or (self.folder / file).is_file()

    def path(self, file: str) -> Path:
        if not self.has(file):
            raise self.unsupported(f"it has no {file}")
        if not (self.folder / file).is_file():
            download(self.name, file, revision=self.folder.name)
        return self.folder / file

    def read(self, file: str, schema: type[Model]) -> Model:
        """A JSON file as `schema`. One that is absent gives the schema's defaults, if any."""
        required = any(field.is_required() for field in schema.model_fields.values())
        text = self.text(file) if required or self.has(file) else "{}"
        try:
            return schema.model_validate_json(text)
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"{step}: " for step in problem["loc"][:1])
            raise InputError(f"{self.folder / file}: {where}{problem['msg']}.") from error

    def text(self, file: str) -> str:
        try:
            return self.path(file).read_text("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{self.folder / file} cannot be read: {error}.") from error

    def weight_files(self) -> list[str]:
        if self.has(_WEIGHTS) or not self.has(_SHARD_INDEX):
            return [_WEIGHTS]
        return sorted(set(self.read(_SHARD_INDEX, ShardIndex).weight_map.values()))

    def files(self) -> list[str]:
        """All that shapes the model's replies."""
        return [*filter(self.has, (*SMALL_FILES, _SHARD_INDEX)), *self.weight_files()]

    def unsupported(self, reason: str) -> InputError:
        return _unsupported(self.name, reason)


def find_model(name: str) -> ModelFiles:
    """A hub model that is already whole on this machine is used as it is, with no request."""
    if folder := _folder(name):
        return ModelFiles(name, folder)
    if config := downloaded(name, CONFIG):
        source = ModelFiles(name, config.parent)
        if all(map(source.has, [TOKENIZER, TOKENIZER_CONFIG, *source.weight_files()])):
            return source
    files = listing(name)
    if CONFIG not in files:
        raise _unsupported(name, f"it has no {CONFIG}")
    source = ModelFiles(name, download(name, CONFIG).parent, files)
    # Weights come last, so that a download which was stopped never looks whole.
    for file in files.intersection(SMALL_FILES):
        source.path(file)
    return source


def find_tokenizer(name: str) -> ModelFiles:
    if folder := _folder(name):
        return ModelFiles(name, folder)
    if path := downloaded(name, TOKENIZER):
        return ModelFiles(name, path.parent)
    if TOKENIZER not in listing(name):
        raise InputError(f"{name} has no {TOKENIZER}. Name a model that has one.")
    return ModelFiles(name, download(name, TOKENIZER).parent)


def _unsupported(name: str, reason: str) -> InputError:
    return InputError(
        f"local/{name} cannot run here: {reason}. Try hf/{name}, which needs the 'hf' extra. Or "
        "serve it with Ollama and name it ollama/NAME, or with llama-server and name it "
        "NAME@http://127.0.0.1:8080/v1."
    )


def _folder(name: str) -> Path | None:
    path = expanded(name)
    if name and path.is_dir():
        return path
    if path.is_file():
        raise _unsupported(name, "it is one file, not a folder with a config and safetensors")
    return None


def downloaded(name: str, file: str, revision: str | None = None) -> Path | None:
    with _asking_hub(name):
        found = hub.try_to_load_from_cache(name, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def listing(name: str, revision: str | None = None) -> frozenset[str]:
    with _asking_hub(name):
        token = settings.get("HF_TOKEN")
        info = hub.HfApi().model_info(name, revision=revision, timeout=30, token=token)
    return frozenset(file.rfilename for file in info.siblings or ())


def download(name: str, file: str, revision: str | None = None) -> Path:
    with _asking_hub(name), progress.task(f"Downloading {name}") as task:
        task.detail = f"MB of {file}"
        token, bar = settings.get("HF_TOKEN"), _bar_for(task)
        return Path(hub.hf_hub_download(name, file, revision=revision, token=token, tqdm_class=bar))


def _bar_for(task: progress.Task) -> Any:
    """The hub's client reports to a tqdm class. This one draws nothing and moves `task`."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)
            task.total, task.done = total and total / 1e6, initial / 1e6

        def update(self, n: float | None = 1) -> None:
            task.done += (n or 0) / 1e6

    return Bar


@contextmanager
def _asking_hub(name: str) -> Iterator[None]:
    try:
        yield
    # The client's network errors are those of whichever HTTP library its release uses.
    except Exception as error:
        raise DownloadError(settings.redact(_explain(name, error))) from error


def _explain(name: str, error: BaseException) -> str:
    if isinstance(error, HFValidationError):
        return f"{name!r} is neither a folder nor a Hugging Face id of the form OWNER/MODEL."
    refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
    status = refusal.response.status_code if isinstance(refusal, HfHubHTTPError) else None
    if isinstance(refusal, GatedRepoError):
        return f"{name} is gated. Accept its terms on its Hugging Face page, then set HF_TOKEN."
    if status in (401, 403, 404):
        return (
            f"{name} is not a folder, and the Hugging Face hub does not offer it (HTTP {status}). "
            "Check the spelling; for a private or gated model, set HF_TOKEN."
        )
    return (
        f"{name} is not on this machine, and could not be downloaded from the Hugging Face hub: "
        f"{str(error).rstrip('.')}. Check the network and the disk, then try again."
    )
