"""The user's own files that some code depends on, found by reading its imports."""

import ast
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from tokenize import TokenError
from typing import Any

_INSTALLED = {"site-packages", "dist-packages"}
_NOT_OWN = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])


def source_text(code: Any) -> str:
    """Of a function or a class. Empty where its file is gone, or has been edited beyond reading."""
    with suppress(OSError, TypeError, SyntaxError, TokenError):
        return inspect.getsource(code)
    return ""


def is_own(path: Path) -> bool:
    """Not Python's, an installed library's or ours."""
    return _INSTALLED.isdisjoint(path.parts) and not any(map(path.is_relative_to, _NOT_OWN))


def root_of(file: Path) -> Path:
    """The folder that holds the file, or the outermost package that it is part of."""
    return next(each for each in file.parents if not (each / "__init__.py").is_file())


def find_top(name: str, folders: Sequence[Path]) -> ModuleSpec | None:
    """A top-level module: from the first of `folders` that has it, or else as Python finds it."""
    local = (PathFinder.find_spec(name, [str(folder)]) for folder in folders)
    found, usual = [spec for spec in local if spec], usual_spec(name)
    # A folder with no `__init__.py` gives way to any real module of its name.
    real = (spec for spec in (*found, usual) if spec and spec.origin)
    return next(real, found[0] if found else usual)


def usual_spec(name: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError):
        return find_spec(name)
    return None


def place_of(spec: ModuleSpec | None) -> Path | None:
    """A package's folder, or a module's file."""
    if spec and (folders := list(spec.submodule_search_locations or ())):
        return Path(folders[0]).resolve()
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def sources(file: Path, folders: Sequence[Path]) -> dict[Path, bytes]:
    """`file` and every own file that it imports, directly or not, at the top or in a function."""
    found: dict[Path, bytes] = {}
    packages = [each for each in file.parents if root_of(file) in each.parents]
    waiting = [file, *(each / "__init__.py" for each in packages)]
    while waiting:
        if (path := waiting.pop().resolve()) in found or not os.access(path, os.R_OK):
            continue
        found[path] = path.read_bytes()
        for level, (top, *inner) in _imports(found[path]) if is_own(path) else ():
            if level:
                start = path.parents[min(level, len(path.parents)) - 1]
                waiting += _files(start, [top, *inner])
            elif (place := _place(top, folders)) and is_own(place):
                waiting += _files(place, inner) if place.is_dir() else [place]
    return found


def _place(top: str, folders: Sequence[Path]) -> Path | None:
    if top in sys.stdlib_module_names and not any((f / f"{top}.py").exists() for f in folders):
        return None
    return place_of(find_top(top, folders))


def _files(package: Path, names: Sequence[str]) -> Iterator[Path]:
    """What importing `names`, one inside the other, from a package's folder would run."""
    candidates = [package / "__init__.py"]
    for name in names:
        candidates += [package / f"{name}.py", package / name / "__init__.py"]
        candidates += package.glob("*.py") if name == "*" else ()
        package /= name
    return filter(Path.is_file, candidates)


@lru_cache(maxsize=1024)
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    """How many dots lead each import, and the parts of its name."""
    found: list[tuple[int, str]] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import(names):
                    found += [(0, each.name) for each in names]
                case ast.ImportFrom(module, names, level):
                    found += [(level, f"{module or ''}.{each.name}") for each in names]
                case ast.Call(
                    ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                    [ast.Constant(str(name)), *_],
                ) if name.strip("."):
                    found.append((len(name) - len(name.lstrip(".")), name))
    return [(level, name.lstrip(".").split(".")) for level, name in found]
