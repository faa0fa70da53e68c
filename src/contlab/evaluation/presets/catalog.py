"""Find presets by name: the user's own, then those in this folder."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from contlab import settings, workspace
from contlab.errors import InputError, suggest
from contlab.evaluation.presets.format import Preset
from contlab.formats import yamlfile
from contlab.verifiers import SpecError, build

_BUILT_IN = Path(__file__).parent
_NONE = "none"


def user_folder() -> Path:
    """`$CONTLAB_PRESETS`, else `presets/` in the lab's home."""
    return settings.user_folder("CONTLAB_PRESETS", "presets")


def find_preset(name: str | None) -> Preset | None:
    if (key := (_NONE if name is None else name).strip().lower()) == _NONE:
        return None
    if key not in (files := _files()):
        raise InputError(
            f"There is no preset {name!r}; they are {', '.join(files)}.{suggest(key, files)} "
            f"Your own go in {user_folder()}, as NAME.yaml."
        )
    return _load(files[key])


def all_presets() -> list[Preset]:
    return [_load(path) for path in _files().values()]


def built_in() -> list[Preset]:
    return [_packaged(path) for path in _in(_BUILT_IN).values()]


def _files() -> dict[str, Path]:
    return _in(_BUILT_IN) | _in(user_folder())


def _in(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.glob("[!.]*"), key=lambda path: path.stem.lower())
    return {path.stem.lower(): path for path in paths if path.suffix.lower() in (".yaml", ".yml")}


def _load(path: Path) -> Preset:
    if path.parent == _BUILT_IN:
        return _packaged(path)
    text = yamlfile.read_text(path)
    preset = yamlfile.parse(text, Preset, str(path))
    for location, problem in _problems(preset):
        raise InputError(f"{path}, line {yamlfile.line_of(text, location)}: {problem}")
    return preset.saved_as(workspace.as_text(path.stem.lower()), workspace.as_text(path))


@cache
def _packaged(path: Path) -> Preset:
    return yamlfile.load(path, Preset).saved_as(path.stem, None)


def _problems(preset: Preset) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """A user's file may name only the converters that ours do, so it cannot choose code to run."""
    forms = (form for each in built_in() for form in (each, each.loglikelihood))
    known = sorted({form.convert for form in forms if form and form.convert})
    for at, form in (((), preset), (("loglikelihood",), preset.loglikelihood)):
        if form and form.convert is not None and form.convert not in known:
            listed = ", ".join(known)
            yield (*at, "convert"), f"{form.convert!r} is no converter. Use one of {listed}."
    specs: dict[tuple[str, ...], Any] = {("metrics", name): v for name, v in preset.metrics.items()}
    if preset.verifier is not None and not preset.verifies_by_row:
        specs["verifier",] = preset.verifier
    for key, spec in specs.items():
        try:
            build(spec, None)
        except SpecError as error:
            if type(error) is SpecError:  # its subclass asks for the target, which rows will give
                yield (*key, *error.location), str(error)
