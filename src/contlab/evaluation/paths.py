"""Options that name files, as they read from another folder."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contlab import settings, workspace
from contlab.errors import InputError
from contlab.evaluation.options import named_models
from contlab.evaluation.plan import Variant
from contlab.models import imports
from contlab.models.sources import is_own
from contlab.system.paths import expanded, relative

_NO_PATHS = ("prompt", "system", "rubric_text", "params", "input", "target", "tags", "name", "http")
_NAMED = re.compile(r"(?i)((?:[\w@ -]+=)?(file/|local/|hf/)?)([^\n]{1,1000})")


@contextmanager
def working_in(folder: Path | None) -> Iterator[None]:
    """As if the command had been typed there, but with the same lab.

    The whole process moves, since the user's code opens its own files by relative names.
    A server stays, because its current folder is the bound of every request.
    """
    if folder is None or folder.resolve() == Path.cwd() or workspace.is_remote.get():
        yield
        return
    before = os.environ.get("CONTLAB_HOME", "")
    os.environ["CONTLAB_HOME"] = str(settings.home())
    try:
        with chdir(folder):
            yield
    finally:
        os.environ["CONTLAB_HOME"] = before
        if not before:
            del os.environ["CONTLAB_HOME"]


def moved(options: Mapping[str, Any], source: Path, to: Path) -> dict[str, Any]:
    """`options`, whose paths start from `source`, with paths that start from `to`."""
    if source.resolve() == to.resolve():
        return dict(options)
    models = options.get("models")
    if models and not (isinstance(models, list) and isinstance(models[0], Variant)):
        options = {**options, "models": dict(named_models(models))}  # named as they were typed
    return {name: _Move(source, to).option(name, value) for name, value in options.items()}


@dataclass(frozen=True)
class _Move:
    source: Path
    to: Path

    def option(self, name: str, value: Any) -> Any:
        if name in _NO_PATHS or (name == "dataset" and not isinstance(value, str | Path)):
            return value
        if isinstance(value, Variant):
            return value.model_copy(update={"model": self._text(value.model)})
        if isinstance(value, Path):
            is_file = value.suffix or (self.source / value).exists()  # else a built-in's name
            return Path(self._path(value)) if is_file else value
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list | tuple):
            return [self.option(name, each) for each in value]
        if isinstance(value, Mapping) and "type" not in value:  # a verifier's spec names no file
            is_named = name in ("models", "metrics")
            return {key: self.option("" if is_named else key, each) for key, each in value.items()}
        return value

    def _text(self, given: str) -> str:
        if not (match := _NAMED.fullmatch(given)):
            return given
        lead, provider, name = match.groups()
        if imports.is_reference(name):
            with suppress(InputError):
                if is_own((found := imports.locate(name, self.source)).file):
                    return f"{lead}{relative(found.file, self.to)}:{found.name}"
            return given
        # A bare word is a shorthand, even where a file has its name.
        may_be_path = provider or re.search(r"[./]", name)
        exists = may_be_path and os.path.exists(self.source / name)  # noqa: PTH110
        return lead + self._path(name) if exists else given

    def _path(self, name: str | Path) -> str:
        is_absolute = expanded(name).is_absolute()
        return str(name) if is_absolute else relative(self.source / name, self.to)
