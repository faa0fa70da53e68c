"""Python functions and classes as tools. Each attempt runs their file anew, on its own thread."""

import inspect
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pydantic_core import from_json, to_json

from contlab.errors import InputError
from contlab.evaluation.acting.plan import Listing, Source
from contlab.evaluation.acting.session import ToolFailedError
from contlab.evaluation.acting.signatures import Signature
from contlab.evaluation.acting.thread import Thread
from contlab.evaluation.acting.trajectory import NOT_JSON
from contlab.models import imports

_GIVEN: dict[str, Any] = {}
"""What was given from Python as an object, by the name that its run keeps for it."""
_copies = count()
_INHERITED = ("__builtins__", "__package__", "__file__", "__path__")
_OUTAGES = ("Connect", "Timeout")
"""In the name of an exception or one of its bases, as HTTP and database clients have them."""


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
    if str(source).startswith("<"):
        if str(source) not in _GIVEN:
            raise InputError(
                f"{source} was given from Python, so only that program can use it again. "
                "To resume elsewhere, name it as FILE.py:NAME."
            )
        return _GIVEN[str(source)]
    return imports.load(str(source), source.place)


def fingerprint(source: Source) -> str:
    if not str(source).startswith("<"):
        return imports.fingerprint(_module_of(source), source.place)
    return imports.digest(code_of(source).encode(errors="replace"))


def code_of(source: Source) -> str:
    if not str(source).startswith("<"):
        file = imports.locate(_module_of(source), source.place).file
        return file.read_text(errors="replace")
    given = loaded(source)
    with suppress(OSError, TypeError):
        return inspect.getsource(given if hasattr(given, "__name__") else type(given))
    return ""


def explained(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, str(error))))


def _name_in_file(source: Source) -> str:
    return str(source).rpartition(":")[2] if imports.is_reference(str(source)) else ""


def _module_of(source: Source) -> str:
    """A reference to the name of its module."""
    return f"{str(source).removesuffix(f':{_name_in_file(source)}')}:__name__"


class PythonToolbox:
    """`hidden` is a function that is no tool, although it may stand among them."""

    def __init__(self, sources: Sequence[Source], hidden: Source | None = None) -> None:
        self._sources, self._hidden = sources, _name_in_file(hidden) if hidden else ""
        self._files = {each: _compiled(each) for each in sources if not str(each).startswith("<")}

    async def listings(self) -> list[Listing]:
        found = []
        for source in self._sources:
            modules = _Modules(self._files)
            try:
                owner = self._owner(source, modules)
                signatures = {name: Signature(each) for name, each in self._unbound(owner)}
                tools = [each.declared(name) for name, each in signatures.items()]
                keeps_state = (
                    not isinstance(owner, list)
                    or any(each.takes_state for each in signatures.values())
                    or bool(modules.with_state())
                )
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
            code = fingerprint(source)
            found.append(
                Listing(source=source, fingerprint=code, tools=tools, keeps_state=keeps_state)
            )
        return found

    @asynccontextmanager
    async def session(self, state: dict[str, Any]) -> AsyncIterator["_Session"]:
        modules = _Modules(self._files)
        session = _Session(deepcopy(state), modules)
        try:
            await session.thread.run(
                lambda: session.start([self._owner(each, modules) for each in self._sources])
            )
            yield session
        finally:
            session.thread.end()
            modules.forget()

    def _owner(self, source: Source, modules: "_Modules") -> Any:
        """A list of functions, or else a class or an object whose methods are the tools."""
        if source not in self._files:
            found = loaded(source)
            found = found if callable(found) else deepcopy(found)
        elif name := _name_in_file(source):
            loaded(source)  # for its message, if there is no such name
            found = modules.of(source)
            for part in name.split("."):
                found = getattr(found() if inspect.isclass(found) else found, part)
        else:
            found = modules.of(source)
        if inspect.ismodule(found):
            return self._in_module(found)
        if inspect.isclass(found) or not (callable(found) or isinstance(found, list | tuple)):
            return found
        return [found] if callable(found) else list(found)

    def _in_module(self, module: ModuleType) -> Any:
        own = [
            name
            for name, each in vars(module).items()
            if getattr(each, "__module__", None) == module.__name__
            and not name.startswith("_")
            and name not in ("main", self._hidden)
        ]
        members = [getattr(module, name) for name in getattr(module, "__all__", own)]
        functions = [each for each in members if inspect.isroutine(each)]
        classes = [each for each in members if inspect.isclass(each) and _methods(each)]
        return classes[0] if len(classes) == 1 and not functions else functions

    def _unbound(self, owner: Any) -> Iterator[tuple[str, Callable[..., Any]]]:
        """As `_tools`, without running a class's constructor."""
        if not inspect.isclass(owner):
            yield from _tools(owner)
            return
        for name in _methods(owner):
            yield name, inspect.getattr_static(owner, name).__get__(object(), owner)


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
        self._made: dict[str, ModuleType] = {}

    def of(self, source: Source) -> ModuleType:
        original, code = self._files[source]
        if (module := self._made.get(code.co_filename)) is None:
            module = ModuleType(f"{original.__name__}_{next(_copies)}_copy")
            vars(module).update({k: v for k, v in vars(original).items() if k in _INHERITED})
            # Dataclasses and pydantic look a class's module up by name.
            self._made[code.co_filename] = sys.modules[module.__name__] = module
            exec(code, vars(module))
        return module

    def with_state(self) -> list[tuple[ModuleType, str]]:
        return [
            (module, name)
            for module in self._made.values()
            for name in ("state", "STATE")
            if isinstance(vars(module).get(name), dict)
        ]

    def forget(self) -> None:
        for module in list(self._made.values()):
            sys.modules.pop(module.__name__, None)


def _methods(kind: type) -> list[str]:
    """The public ones, without those of a library's base class."""
    own = (base for base in kind.__mro__ if not base.__module__.startswith("pydantic"))
    names = dict.fromkeys(name for base in own for name in vars(base))
    return [
        name
        for name in names
        if not name.startswith(("_", "model_"))
        and name != "state"
        and isinstance(
            inspect.getattr_static(kind, name), type(_methods) | staticmethod | classmethod
        )
    ]


def _tools(owner: Any) -> list[tuple[str, Callable[..., Any]]]:
    if isinstance(owner, list):
        return [(getattr(each, "func", each).__name__, each) for each in owner]
    return [(name, getattr(owner, name)) for name in _methods(type(owner))]


class _Session:
    def __init__(self, state: dict[str, Any], modules: _Modules) -> None:
        self.thread = Thread()
        self._state, self._modules = state, modules
        self._objects: list[Any] = []
        self._tools: dict[str, Callable[..., Any]] = {}

    def start(self, owners: list[Any]) -> None:
        given = dict(self._state)
        for module, name in self._modules.with_state():
            vars(module)[name].update(self._state)
            self._state = vars(module)[name]
        for owner in owners:
            if not isinstance(owner, list):
                owner = self._started(owner, given)
                self._objects.append(owner)
            self._tools |= _tools(owner)

    def _started(self, owner: Any, given: dict[str, Any]) -> Any:
        """Each key of the state goes to the constructor's parameter, or else the attribute."""
        left = dict(given)
        if inspect.isclass(owner):
            parameters = inspect.signature(owner).parameters
            if "state" in parameters:
                return owner(state=self._state)
            is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
            owner = owner(**{k: left.pop(k) for k in given if is_open or k in parameters})
        held = getattr(owner, "state", None)
        for name, value in left.items():
            if isinstance(held, dict) and "state" in getattr(owner, "__dict__", ()):
                held[name] = value
            elif hasattr(owner, name):
                setattr(owner, name, value)
            elif len(self._tools) + len(self._objects) == 0:
                raise TypeError(
                    f"initial_state has {name!r}, which is neither a parameter nor an attribute "
                    f"of {type(owner).__name__}"
                )
        return owner

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        for module, held in self._modules.with_state():
            self._state = vars(module)[held]
        bound = Signature(self._tools[name]).bound(arguments, self._state)
        try:
            result = await self.thread.run(bound)
            result = await result if inspect.isawaitable(result) else result
            if inspect.isgenerator(result):
                result = await self.thread.run(lambda: list(result))
        except (Exception, SystemExit) as error:
            names = (base.__name__ for base in type(error).__mro__)
            if isinstance(error, ImportError) or any(w in n for n in names for w in _OUTAGES):
                raise
            raise ToolFailedError(explained(error)) from error
        if isinstance(result, str):
            return result
        return to_json(result, inf_nan_mode="strings", fallback=_fields).decode()

    async def state(self) -> dict[str, Any]:
        state: dict[str, Any] = await self.thread.run(self._end_state)
        return state

    def _end_state(self) -> dict[str, Any]:
        state = {} if self._objects and not self._takes_state() else dict(self._state)
        for module, name in self._modules.with_state():
            state |= vars(module)[name]
        for each in self._objects:
            held = getattr(each, "state", None)
            held = held() if inspect.ismethod(held) else held
            state |= held if isinstance(held, dict) else _fields(each)
        return {str(name): _as_json(value) for name, value in state.items()}

    def _takes_state(self) -> bool:
        return any(Signature(each).takes_state for each in self._tools.values())


def _fields(value: Any) -> Any:
    """What stands for a value that JSON has no form for."""
    if hasattr(value, "tolist"):
        return value.tolist()
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    if isinstance(value, Sequence):
        return list(value)
    if not names or type(value).__str__ is not object.__str__:
        return str(value)
    return {name: getattr(value, name) for name in names if not name.startswith("_")}


def _as_json(value: Any) -> Any:
    try:
        return from_json(to_json(value, inf_nan_mode="strings"))
    except ValueError:
        return NOT_JSON
