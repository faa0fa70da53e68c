"""One attempt's Python tools, with the state that they act on."""

import inspect
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from contlab.evaluation.acting import values
from contlab.evaluation.acting.session import ToolFailedError, explained
from contlab.evaluation.acting.signatures import Signature
from contlab.evaluation.acting.thread import Thread

Owner = Any
"""A list of functions, or else a class or an object whose methods are the tools."""

_OUTAGES = ("Connect", "Timeout", "RateLimit")
"""In the name of an exception or one of its bases, as HTTP and database clients have them."""


def methods(kind: type) -> list[str]:
    """The public ones, without those that pydantic adds."""
    own = (base for base in kind.__mro__ if not base.__module__.startswith("pydantic"))
    return [
        name
        for name in dict.fromkeys(name for base in own for name in vars(base))
        if not (name.startswith("_") or name in ("state", "model_post_init"))
        and isinstance(
            inspect.getattr_static(kind, name), FunctionType | staticmethod | classmethod
        )
    ]


def tools_of(owner: Owner) -> dict[str, Callable[..., Any]]:
    """Those of a class are fit only to be described, since its constructor is not run."""
    if isinstance(owner, list):
        return {
            each.func.__name__ if isinstance(each, partial) else each.__name__: each
            for each in owner
        }
    if inspect.isclass(owner):
        found = {name: inspect.getattr_static(owner, name) for name in methods(owner)}
        return {name: each.__get__(object(), owner) for name, each in found.items()}
    return {name: getattr(owner, name) for name in methods(type(owner))}


def global_states(modules: Iterable[ModuleType]) -> list[dict[str, Any]]:
    found = (vars(module).get(name) for module in modules for name in ("state", "STATE"))
    return [each for each in found if isinstance(each, dict)]


class PythonSession:
    def __init__(self, state: dict[str, Any]) -> None:
        self.thread = Thread()
        self.check: Callable[..., Any] | None = None
        self._state = deepcopy(state)
        self._modules: list[ModuleType] = []
        self._objects: list[Any] = []
        """Those that hold a state of their own."""
        self._tools: dict[str, Callable[..., Any]] = {}

    def start(self, owners: list[Owner], modules: list[ModuleType]) -> None:
        self._modules, given = modules, dict(self._state)
        for held in global_states(modules):
            held.update(given)
            self._state = held
        owners = list({id(each): each for each in owners}.values())
        for owner in owners:
            if _takes_state(owner):
                owner = owner(state=self._state)
                self._objects += [owner] * hasattr(owner, "state")
            elif not isinstance(owner, list):
                self._objects.append(owner := _started(owner, given, strict=len(owners) == 1))
            self._tools |= tools_of(owner)

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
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
        return str(await self.thread.run(lambda: values.result_text(result)))

    async def state(self) -> dict[str, Any]:
        return dict(await self.thread.run(self._end_state))

    def _end_state(self) -> dict[str, Any]:
        is_shared = any(Signature(each).takes_state for each in self._tools.values())
        state = dict(self._state) if is_shared or not self._objects else {}
        for held in (*global_states(self._modules), *map(_state_of, self._objects)):
            state |= held
        return values.stored_state(state)


def _takes_state(owner: Owner) -> bool:
    return inspect.isclass(owner) and "state" in inspect.signature(owner).parameters


def _started(owner: Owner, state: dict[str, Any], strict: bool) -> Any:
    """Each key of the state goes to the constructor's parameter, or else to the attribute."""
    left = dict(state)
    if inspect.isclass(owner):
        parameters = inspect.signature(owner).parameters
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        owner = owner(**{name: left.pop(name) for name in state if is_open or name in parameters})
    if isinstance(held := getattr(owner, "state", None), dict) and held is owner.state:
        held.update(left)
        return owner
    for name, value in left.items():
        if known := next((each for each in (f"_{name}", name) if hasattr(owner, each)), None):
            setattr(owner, known, value)
        elif strict:
            raise TypeError(
                f"initial_state has {name!r}, which is neither a parameter nor an attribute "
                f"of {type(owner).__name__}"
            )
    return owner


def _state_of(owner: Any) -> dict[str, Any]:
    held = getattr(owner, "state", None)
    if isinstance(held := held() if inspect.ismethod(held) else held, dict):
        return held
    own = getattr(owner, "__dict__", {}).items()
    return {name.lstrip("_"): value for name, value in own} | values.attributes(owner)
