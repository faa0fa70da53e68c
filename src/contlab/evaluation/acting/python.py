"""Python functions and classes as tools. Each attempt runs their file anew."""

import inspect
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from copy import deepcopy
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from contlab.errors import InputError, suggest
from contlab.evaluation.acting.instances import (
    Owner,
    PythonSession,
    global_states,
    methods,
    tools_of,
)
from contlab.evaluation.acting.plan import Listing, Source
from contlab.evaluation.acting.session import explained
from contlab.evaluation.acting.signatures import Signature
from contlab.models import imports
from contlab.models.sources import source_text

_GIVEN: dict[str, Any] = {}
"""What was given from Python as an object, by the name that its run keeps for it."""
_copies = count()
_INHERITED = ("__builtins__", "__package__", "__file__", "__path__")


def source_of(given: Any, folder: str) -> Source:
    if isinstance(given, str | Path):
        return Source(python=str(given), folder=folder)
    if isinstance(given, dict | int | float | None):
        raise InputError(
            f"Name Python tools as FILE.py, FILE.py:FUNCTION or FILE.py:CLASS, not {given!r}."
        )
    name = f"<{getattr(given, '__name__', type(given).__name__)} at {id(given):#x}>"
    _GIVEN[name] = given
    return Source(python=name)


def loaded(source: Source) -> Any:
    """The object that a source names."""
    if _is_given(source):
        if str(source) not in _GIVEN:
            raise InputError(
                f"{source} was given from Python, so only that program can use it again. "
                "To resume elsewhere, name it as FILE.py:NAME."
            )
        return _GIVEN[str(source)]
    return imports.load(str(source), source.place)


def fingerprint(source: Source) -> str:
    if not _is_given(source):
        return imports.fingerprint(_module_of(source), source.place)
    return imports.digest(code_of(source).encode(errors="replace"))


def code_of(source: Source) -> str:
    if not _is_given(source):
        file = imports.locate(_module_of(source), source.place).file
        return file.read_text("utf-8", errors="replace")
    given = loaded(source)
    return source_text(given if hasattr(given, "__name__") else type(given))


def _is_given(source: Source) -> bool:
    return str(source).startswith("<")


def _name_in_file(source: Source) -> str:
    return str(source).rpartition(":")[2] if imports.is_reference(str(source)) else ""


def _module_of(source: Source) -> str:
    """A reference to the name of its module."""
    return f"{str(source).removesuffix(f':{_name_in_file(source)}')}:__name__"


class PythonToolbox:
    """`check` is a function that is no tool, although it may stand among them."""

    def __init__(self, sources: Sequence[Source], check: Source | None = None) -> None:
        self._sources, self._check = sources, check
        named = (*sources, check) if check else sources
        self._files = {each: _compiled(each) for each in named if not _is_given(each)}

    async def listings(self) -> list[Listing]:
        return list(map(self._listing, self._sources))

    def _listing(self, source: Source) -> Listing:
        modules = _Modules(self._files)
        try:
            owner, method = self._owner(source, modules)
            found = {n: Signature(f) for n, f in tools_of(owner).items() if method in (None, n)}
            tools = [each.declared(name) for name, each in found.items()]
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            problem = explained(error).partition("\n")[0].partition(" Set `arbitrary")[0]
            raise InputError(f"{source} cannot be offered as tools. {problem}") from error
        finally:
            modules.forget()
        if not tools:
            raise InputError(
                f"{source} has no tool. Write public functions there, or name a class or "
                "a function as FILE.py:NAME."
            )
        keeps_state = not isinstance(owner, list) or any(e.takes_state for e in found.values())
        return Listing(
            source=source,
            fingerprint=fingerprint(source),
            tools=tools,
            keeps_state=keeps_state or bool(global_states(modules.made.values())),
        )

    @asynccontextmanager
    async def session(self, state: dict[str, Any]) -> AsyncIterator[PythonSession]:
        modules, session = _Modules(self._files), PythonSession(state)

        def start() -> None:
            owners = [self._owner(each, modules)[0] for each in self._sources]
            session.start(owners, list(modules.made.values()))
            # A check beside the tools must see the globals that this attempt's tools changed.
            if self._check and modules.holds(self._check):
                session.check = getattr(modules.of(self._check), _name_in_file(self._check), None)

        try:
            await session.thread.run(start)
            yield session
        finally:
            session.thread.end()
            modules.forget()

    def _owner(self, source: Source, modules: "_Modules") -> tuple[Owner, str | None]:
        """With the name of a method, if the source is that one alone."""
        if _is_given(source):
            found = _unwrapped(loaded(source))
            found = found if callable(found) or inspect.ismodule(found) else deepcopy(found)
        else:
            found = modules.of(source)
        for name in filter(None, _name_in_file(source).split(".")):
            if not hasattr(found, name):
                raise InputError(f"{source}: there is no {name!r}.{suggest(name, dir(found))}")
            if not inspect.ismodule(found) and inspect.isroutine(getattr(found, name)):
                return found, name
            found = getattr(found, name)
        if inspect.ismodule(found := _unwrapped(found)):
            return self._in_module(found), None
        if inspect.isclass(found) or not (callable(found) or isinstance(found, list | tuple)):
            return found, None
        return [found] if callable(found) else list(map(_unwrapped, found)), None

    def _in_module(self, module: ModuleType) -> Owner:
        own = [
            name
            for name, each in vars(module).items()
            if getattr(_unwrapped(each), "__module__", None) == module.__name__
            and not name.startswith("_")
            and name not in ("main", _name_in_file(self._check) if self._check else "")
        ]
        members = [_unwrapped(getattr(module, name)) for name in getattr(module, "__all__", own)]
        functions = [each for each in members if inspect.isroutine(each)]
        classes = [each for each in members if inspect.isclass(each) and methods(each)]
        return classes[0] if len(classes) == 1 and not functions else functions


def _unwrapped(tool: Any) -> Any:
    """LangChain's `@tool` makes an object of a function."""
    if not any(base.__name__ == "BaseTool" for base in type(tool).__mro__):
        return tool
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool


def _compiled(source: Source) -> tuple[ModuleType, CodeType]:
    """Once, so that an edit during a run does not reach its later attempts."""
    reference, folder = _module_of(source), source.place
    try:
        module = sys.modules[imports.load(reference, folder)]
    except InputError as error:
        raise InputError(str(error).replace(reference, str(source))) from error
    file = imports.locate(reference, folder).file
    return module, compile(file.read_bytes(), file, "exec", dont_inherit=True)


class _Modules:
    """One attempt's copies of the tools' files, so that their globals are its own."""

    def __init__(self, files: dict[Source, tuple[ModuleType, CodeType]]) -> None:
        self._files = files
        self.made: dict[str, ModuleType] = {}

    def of(self, source: Source) -> ModuleType:
        original, code = self._files[source]
        if (module := self.made.get(code.co_filename)) is None:
            module = ModuleType(f"{original.__name__}_{next(_copies)}_copy")
            vars(module).update({k: v for k, v in vars(original).items() if k in _INHERITED})
            # Dataclasses and pydantic look a class's module up by name.
            self.made[code.co_filename] = sys.modules[module.__name__] = module
            exec(code, vars(module))
        return module

    def holds(self, source: Source) -> bool:
        return source in self._files and self._files[source][1].co_filename in self.made

    def forget(self) -> None:
        for module in list(self.made.values()):
            sys.modules.pop(module.__name__, None)
