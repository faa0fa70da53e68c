"""The user's code by name: `app.py:fn`, `dir/app.py:Class.method` or `package.module:fn`.

Modules keep their usual names, so that pickles and frameworks find them. Where a name is taken,
as by the `app.py` or `prompts.py` of another folder, the folder's own file is imported under a
private package instead. What is loaded is always what the files hold now.
"""

import builtins
import hashlib
import importlib
import inspect
import os
import re
import sys
import threading
import traceback
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from contlab.errors import InputError, suggest
from contlab.models import reads
from contlab.models.sources import find_top, is_own, place_of, root_of, sources, usual_spec

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(?:(?P<file>[^\n]+\.py)|(?P<module>{_DOTTED})):(?P<name>{_DOTTED})")
_lock = threading.RLock()
_loading = ContextVar("loading", default=False)
_searched: dict[Path, tuple[Path, ...]] = {}
"""For each folder that code was loaded from, where that code's imports are looked for first."""


def is_reference(text: object) -> bool:
    return isinstance(text, str) and "://" not in text and bool(_REFERENCE.fullmatch(text))


def load(reference: str, folder: Path | None = None) -> Any:
    """The object that `reference` names, from `folder` or else the current one.

    For `Class.method`, that method of a new `Class()`.
    """
    found = locate(reference, folder)
    with _lock, redirect_stdout(sys.stderr):
        token = _loading.set(True)
        try:
            return _attribute(_imported(found), found)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{reference} cannot be loaded. {_explained(error)}") from error
        finally:
            _loading.reset(token)


def fingerprint(reference: str, folder: Path | None = None) -> str:
    """Changes with the code: that of its file, and of the user's own files that it imports."""
    found = locate(reference, folder)
    return digest(found.name.encode(), *sorted(sources(found.file, found.folders).values()))


@dataclass(frozen=True)
class Code:
    """All that a loaded reference was made from."""

    found: "Located"
    files: dict[Path, str]
    """A hash of each of its sources, and of each text file that they read as they loaded."""
    read: reads.Reads
    """Every file that they read as they loaded, an index too."""
    read_later: reads.Reads
    """For those who call it to add to. A change to one of these loads it afresh."""

    @property
    def fingerprint(self) -> str:
        return digest(*(each.encode() for each in sorted(self.files.values())))


def code_of(reference: str, folder: Path | None = None) -> Code:
    """For a reference that has been loaded."""
    found = locate(reference, folder)
    files = sources(found.file, found.folders)
    loaders = [each for each in _loaders(files).values() if isinstance(each, _Loader)]
    read = {path: stamp for each in loaders for path, stamp in each.read.items()}
    read = {path: stamp for path, stamp in read.items() if path not in files}
    hashes = {path: stamp[:16] for path, stamp in read.items() if reads.is_text(path)}
    hashes |= {path: digest(source) for path, source in files.items()}
    later = next((each.read_later for each in loaders if Path(each.path) == found.file), {})
    for each in loaders:
        later |= each.read_later
    return Code(found, dict(sorted(hashes.items())), read, later)


def digest(*contents: bytes) -> str:
    """Alike for a checkout with either kind of line ending."""
    parts = (hashlib.sha256(each.replace(b"\r\n", b"\n")).digest() for each in contents)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def where(error: BaseException) -> str:
    """The last line of the user's own code that an exception passed, or nothing."""
    places = [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [(file, line) for file, line in places if file.endswith(".py") and is_own(Path(file))]
    return f"{_shown(Path(own[-1][0]))}, line {own[-1][1]}" if own else ""


@dataclass(frozen=True)
class Located:
    file: Path
    module: tuple[str, ...]
    """The parts of its name, from the first of `folders`."""
    name: str
    folders: tuple[Path, ...]


def locate(reference: str, folder: Path | None = None) -> Located:
    """Find a reference's file, without running any of it."""
    if not (parts := _REFERENCE.fullmatch(reference)):
        raise InputError(f"Name a function as FILE.py:NAME or MODULE:NAME, not {reference!r}.")
    folder = (folder or Path.cwd()).resolve()
    importlib.invalidate_caches()
    if parts["file"]:
        file = (folder / os.path.expanduser(parts["file"])).resolve()  # noqa: PTH111
        if not file.is_file():
            near = suggest(file.name, (each.name for each in file.parent.glob("*.py")))
            raise InputError(f"{reference}: there is no file {_shown(file)}.{near}")
        root = root_of(file)
        module = file.relative_to(root).with_suffix("").parts
        module = module[:-1] if module[-1] == "__init__" else module
    else:
        module = tuple(parts["module"].split("."))
        root, file = _module_file(reference, module, folder)
    return Located(file, module, parts["name"], tuple(dict.fromkeys((root, file.parent, folder))))


def _module_file(reference: str, module: Sequence[str], folder: Path) -> tuple[Path, Path]:
    top = find_top(module[0], (folder, folder / "src"))
    places = map(Path, top.submodule_search_locations or [top.origin or ""]) if top else ()
    for root in (place.resolve().parent for place in places):
        path = root.joinpath(*module)
        for file in filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))):
            return root, file
    raise InputError(
        f"{reference}: there is no module {'.'.join(module)} in {folder}, or installed beside "
        "contlab. A model is named as PROVIDER/NAME or NAME@URL, and a function as FILE.py:NAME."
    )


def _imported(found: Located) -> ModuleType:
    if not is_own(found.file):
        return importlib.import_module(".".join(found.module))
    root = found.folders[0]
    _searched[root] = found.folders
    sys.path += [str(each) for each in found.folders if str(each) not in sys.path]
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    _forget_edited(sources(found.file, found.folders))
    if "." in found.module[-1] or found.file.with_suffix("").joinpath("__init__.py").exists():
        return _by_file(found.file, f"{_private(root)}_{digest(bytes(found.file))}")
    return importlib.import_module(_prefix(found.module[0], (root,)) + ".".join(found.module))


def _by_file(file: Path, name: str) -> ModuleType:
    """For a file that no import could name, such as `app.v2.py`."""
    if name not in sys.modules:
        loader = _Loader(name, str(file))
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, loader, origin=str(file)))
        module.__file__ = str(file)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _loaders(files: Collection[Path]) -> dict[str, Any]:
    """Of the modules from these files, and of those that they imported by a computed name."""
    names, found = {file.name for file in files}, {}
    for name, module in list(sys.modules.items()):
        # A subclass may be a library's lazy module, which a look would wake.
        file = type(module) is ModuleType and name != "__main__" and vars(module).get("__file__")
        if file and file.rpartition(os.sep)[2] in names and Path(file).resolve() in files:
            found[name] = vars(module).get("__loader__")
    ours = (each for each in found.values() if isinstance(each, _Loader))
    more = {path.resolve() for each in ours for path in each.opened if path.suffix == ".py"}
    return found if more <= {*files} else _loaders({*files, *more})


def _forget_edited(files: Collection[Path]) -> None:
    """Unless each of these that is loaded is known to be as its file is, all are loaded again."""
    loaders = _loaders(files)
    if all(isinstance(each, _Loader) and each.is_current() for each in loaders.values()):
        return
    for name in loaders:
        module, (package, _, last) = sys.modules.pop(name), name.rpartition(".")
        if vars(sys.modules.get(package, module)).get(last) is module:
            vars(sys.modules.get(package, module)).pop(last)


def _prefix(top: str, folders: Sequence[Path]) -> str:
    """What must stand before a name for an import to reach the module in `folders`."""
    place = place_of(find_top(top, folders))
    return "" if not place or place == place_of(usual_spec(top)) else f"{_private(place.parent)}."


def _private(folder: Path) -> str:
    name = f"_contlab_{digest(bytes(folder))}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
    return name


class _Loader(SourceFileLoader):
    """Never uses a `.pyc`, which misses an edit that keeps the size within one second."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self.source = b""
        self.read: reads.Reads = {}
        self.read_later: reads.Reads = {}

    @property
    def opened(self) -> reads.Reads:
        return self.read_later | self.read

    def is_current(self) -> bool:
        unchanged = all(reads.stamp(path) == stamp for path, stamp in self.opened.items())
        return unchanged and Path(self.path).is_file() and self.get_data(self.path) == self.source

    def get_code(self, fullname: str) -> CodeType:
        self.source = self.get_data(self.path)
        return compile(self.source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        root = next((each for each in Path(self.path).parents if each in _searched), None)
        if root:
            own = {"__import__": _Importer(root), "print": _print_aside}
            vars(module)["__builtins__"] = vars(builtins) | own
        code = self.get_code(module.__name__)  # a read of its importer's
        if not _loading.get():
            exec(code, vars(module))  # what it reads counts for the call that imports it
            return
        # A file that it writes now, such as an index, is one that it will read the next time.
        with reads.noting(self.read, written_too=True):
            exec(code, vars(module))
        self.read = {path: reads.stamp(path) for path in self.read}


def _print_aside(*values: Any, file: Any = None, **options: Any) -> None:
    """Our stdout may be a JSON document or a protocol."""
    is_ours = file is None and sys.stdout is sys.__stdout__
    print(*values, file=sys.stderr if is_ours else file, **options)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and is_own(Path(spec.loader.path)):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Importer:
    """The `import` statement of one folder's modules, which looks in that folder first."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._prefixes: dict[str, str] = {}

    def __call__(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if not level and top not in self._prefixes:
            self._prefixes[top] = _prefix(top, _searched[self._root])
        prefix = "" if level else self._prefixes[top]
        module = builtins.__import__(prefix + name, globals, locals, fromlist, level)
        return sys.modules[prefix + top] if prefix and not fromlist else module


def _attribute(module: ModuleType, found: Located) -> Any:
    held: Any = module
    for name in found.name.split("."):
        if inspect.isclass(held) and inspect.isfunction(inspect.getattr_static(held, name, None)):
            held = held()
        if not hasattr(held, name):
            public = [each for each in dir(held) if not each.startswith("_")]
            own = [
                n
                for n in public
                if getattr(vars(module).get(n), "__module__", "") == module.__name__
            ]
            hint = suggest(name, public) or (f" It has {', '.join(own[:12])}." if own else "")
            raise InputError(f"{_shown(found.file)} has no {found.name!r}.{hint}")
        held = getattr(held, name)
    return held


def _explained(error: BaseException) -> str:
    said = error.msg if isinstance(error, SyntaxError) else str(error)
    text = ": ".join(filter(None, (where(error), type(error).__name__, said))).rstrip(".") + "."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"{text} It runs in contlab's Python, {sys.executable}. Install contlab in your "
            "project's environment, and run it from there."
        )
    if isinstance(error, SystemExit):
        return f'{text} Put what runs as a script under `if __name__ == "__main__":`.'
    return text


def _shown(file: Path) -> Path:
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
