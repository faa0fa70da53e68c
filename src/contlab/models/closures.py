"""What a function that was given from Python depends on, read from memory and not from files."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from contlab.models.sources import is_own, root_of, source_text, sources

_MUTATORS = {"append", "add", "extend", "update", "pop", "setdefault", "insert", "remove", "clear"}
_DEEPEST = 40  # far from Python's recursion limit


class Closure:
    def __init__(self, function: Any) -> None:
        self.code: list[str] = []
        """The helpers that it reaches, and the texts, such as prompts, that they name."""
        self.values: list[str] = []
        """Settings and data. They may change between two calls with no harm to a resumed run."""
        self._seen: dict[tuple[int, int], Any] = {}
        self._root = function
        self._visit(function, self.code, 0)

    def _visit(self, value: Any, texts: list[str], depth: int) -> None:
        if isinstance(value, str | bytes):
            texts.append(repr(value))
        elif isinstance(value, int | float | Path | None):
            self.values.append(repr(value))
        elif (id(value), id(texts)) not in self._seen and depth < _DEEPEST:
            self._seen[id(value), id(texts)] = value
            is_code = isinstance(value, FunctionType | MethodType | partial | type)
            with suppress(Exception):  # a proxy may raise anything when it is looked at
                for inner in list(self._inside(value, texts)):
                    stays = is_code or inner is type(value)
                    self._visit(inner, texts if stays else self.values, depth + 1)

    def _inside(self, value: Any, texts: list[str]) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            yield from self._named_by(value, texts)
        elif isinstance(value, partial):
            yield from (value.func, *value.args, *value.keywords.values())
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, Mapping):
            yield from (part for pair in list(value.items()) for part in pair)
        elif isinstance(value, list | tuple | set | frozenset):
            yield from sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        elif isinstance(value, type):
            own = [each for each in value.__mro__ if _is_users(inspect.getmodule(each))]
            yield from (v for each in own for n, v in vars(each).items() if n[:2] != "__")
            yield from (vars(each).get(name) for each in own for name in ("__init__", "__call__"))
        elif not isinstance(value, ModuleType):
            # A library's object may hold a prompt or a model's name, but its insides are noise.
            held = getattr(value, "__dict__", {})
            yield from (each for name, each in list(held.items()) if name[:1] != "_")
            yield from (type(value), held.get("__wrapped__"), held.get("__func__"))

    def _named_by(self, function: FunctionType, texts: list[str]) -> Iterator[Any]:
        code = function.__code__
        yield vars(function).get("__wrapped__")
        if not is_own(Path(code.co_filename)) or code.co_filename.startswith("<frozen"):
            return
        blocks = list(_blocks(code))
        constants = [c for b in blocks for c in b.co_consts if not isinstance(c, CodeType)]
        compiled = [b.co_code.hex() + repr(b.co_names) for b in blocks]
        compiled += [repr(sorted(map(repr, c)) if type(c) is frozenset else c) for c in constants]
        # Its own source is in its identity already, but the file may be newer than what runs.
        (self.values if function is self._root else texts).extend(compiled)
        names = dict.fromkeys(name for block in blocks for name in block.co_names)
        reached = {name: function.__globals__.get(name) for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                reached[name] = cell.cell_contents
        changed = _changed_by(function)
        yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        for value in (value for name, value in reached.items() if name not in changed):
            yield value
            if _is_users(value):
                yield from (vars(value).get(name) for name in names)
        if any(name not in function.__globals__ for name in names):
            self.values += _imported_late(code, names)


def _imported_late(code: CodeType, names: Mapping[str, Any]) -> list[str]:
    """The files beside it that an import inside the function may name."""
    root = root_of(Path(code.co_filename).resolve())
    paths = (root.joinpath(*name.split(".")) for name in names if name)
    files = (f for path in paths for f in (path.with_suffix(".py"), path / "__init__.py"))
    found = (sources(file, [root]) for file in files if file.is_file())
    return [repr(source) for each in found for source in each.values()]


def _changed_by(function: FunctionType) -> set[str]:
    """Names that it assigns to or adds to, such as a counter: its state, and not its settings."""
    changed = set()
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(textwrap.dedent(source_text(function)))):
            match node:
                case (
                    ast.Name(name, ast.Store())
                    | ast.Subscript(ast.Name(name), _, ast.Store())
                    | ast.Attribute(ast.Name(name), _, ast.Store())
                ):
                    changed.add(name)
                case ast.Attribute(ast.Name(name), method) if method in _MUTATORS:
                    changed.add(name)
    return changed


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _blocks(inner)


def _is_users(module: Any) -> bool:
    if not isinstance(module, ModuleType):
        return False
    file = vars(module).get("__file__")
    return is_own(Path(file)) if file else module.__name__ == "__main__"
