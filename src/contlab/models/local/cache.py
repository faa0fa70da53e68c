"""Converted models, kept for each user beside the hub's own cache and named by their content."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from contlab import progress
from contlab.errors import StoreError
from contlab.models.local.llama import Config
from contlab.models.local.sources import ModelFiles

_FORMAT = "v1"
"""Raise it when the same files would be converted, or would answer, differently."""


def root() -> Path:
    return Path(constants.HF_ASSETS_CACHE) / "contlab" / _FORMAT


def prepare(source: ModelFiles, config: Config) -> tuple[str, Path]:
    """The fingerprint of all that shapes the model's replies, and the folder of its weights."""
    paths = {file: source.path(file) for file in source.files()}
    try:
        with progress.task(f"Preparing {source.name}"):
            digests = [f"{file} {digest(path)}" for file, path in paths.items()]
            fingerprint = _hash(_FORMAT, *digests)
            return fingerprint, _converted(source, config, root() / fingerprint)
    except OSError as error:
        raise StoreError(
            f"local/{source.name} could not be converted into {root()}: {error}. "
            "Free some space there, or set HF_HOME to another folder."
        ) from error


def _hash(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:32]


def digest(path: Path) -> str:
    """A file's SHA-256. A large one is read again only when the file system says it changed."""
    stat = path.stat()
    stamp = _hash(path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = root() / "digests" / stamp
    if note.is_file() and len(noted := note.read_text()) == 64:
        return noted
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if stat.st_size > 2**23:
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found)
    return found


def _converted(source: ModelFiles, config: Config, folder: Path) -> Path:
    if folder.is_dir():
        return folder
    from contlab.models.local.convert import convert

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            try:
                convert(source, config, partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
