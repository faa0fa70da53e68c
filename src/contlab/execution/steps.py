"""Prepare one command of a job, and clear up after it. The supervisor imports this."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from contlab.execution.jobs import Bounds, Step
from contlab.system import paths

_LOADED_AS_CODE = re.compile(r"\.(py[cdiowx]?|so|sh|r|jl|js|toml|cfg|ini|ya?ml|_pth)$", re.I)
_A_MODEL = re.compile(r"^(model|weights|params|pred|checkpoint|ckpt|best|last|out|submi)", re.I)


class UnconfinedError(Exception):
    """The step must be confined, and this machine cannot do that."""


@contextmanager
def prepared(step: Step, env: Mapping[str, str]) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The words to start, and their environment."""
    if step.outputs:
        _copy_outputs(Path(step.outputs), Path(step.cwd))
    if step.bounds is None:
        yield step.command, {**env, **step.env}
        return
    from contlab.confinement import programs

    with tempfile.TemporaryDirectory("-contlab", ignore_cleanup_errors=True) as made:
        scratch = Path(made).resolve()
        harmless = programs.environment(step.command, env, scratch)
        yield _confined(step, step.bounds, scratch), harmless | step.env
    for folder in map(Path, step.bounds.results):
        for link in stray_links(folder):
            with suppress(OSError):
                link.parent.chmod(0o755)
                link.unlink()


def _confined(step: Step, bounds: Bounds, scratch: Path) -> list[str]:
    from contlab import confinement
    from contlab.confinement import programs

    named = (method for method in confinement.METHODS if method.name == bounds.method)
    method = next(named, None) or confinement.in_force()
    if method is None and bounds.optional:
        return step.command
    if method is None:
        raise UnconfinedError(f"Its machine cannot confine edited code. {confinement.problems()}")
    try:
        return method.command(
            step.command,
            readable=[*programs.tools(), *map(Path, bounds.readable)],
            writable=[scratch, *map(Path, bounds.writable)],
            closed=map(Path, bounds.closed),
            devices=programs.gpu_devices(),
        )
    except confinement.UnavailableError as error:
        raise UnconfinedError(f"{method.name} cannot confine edited code: {error}.") from error


def _copy_outputs(source: Path, target: Path) -> None:
    """Plain files that no program would load as code. Only an older model is replaced."""
    for parent, folders, names in os.walk(source):
        place = target / Path(parent).relative_to(source)
        folders[:] = [
            each
            for each in folders
            if not (each[0] == "." or any(paths.is_link(at / each) for at in (Path(parent), place)))
        ]
        for name in names:
            file, is_code = Path(parent, name), name[0] == "." or _LOADED_AS_CODE.search(name)
            is_free = _A_MODEL.search(name) or not os.path.lexists(place / name)
            if is_free and not (is_code or file.is_symlink()):
                with suppress(OSError):
                    place.mkdir(parents=True, exist_ok=True)
                    (place / name).unlink(missing_ok=True)
                    shutil.copy2(file, place / name)


def stray_links(folder: Path) -> Iterator[Path]:
    """The lab and the holdout would follow one to a file that its maker could not open."""
    walked = (Path(at, name) for at, folders, names in os.walk(folder) for name in folders + names)
    for path in chain([folder], walked):
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder):
            yield path
