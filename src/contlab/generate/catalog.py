"""The templates and studies that have a name: those that we ship, and the workspace's own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from contlab import settings, workspace
from contlab.errors import InputError, NotFoundError, suggest
from contlab.generate.templates import Template
from contlab.system.paths import expanded

SHIPPED = Path(__file__).with_name("shipped")

_SUFFIXES = (".yaml", ".yml", ".json")


class _Named(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def path(self) -> Path: ...


E = TypeVar("E", bound=_Named)


@dataclass
class Catalog(Generic[E]):
    noun: str
    read: Callable[[Path], E]
    entries: dict[str, E] = field(default_factory=dict)
    problems: dict[Path, str] = field(default_factory=dict)
    """A file that cannot be read does not keep the others from being used."""

    def add(self, path: Path) -> None:
        try:
            entry = self._open(path)
        except InputError as error:
            self.problems[path] = workspace.as_text(str(error))
            return
        if (other := self.entries.setdefault(entry.id, entry)) is not entry:
            self.problems[path] = (
                f"{path} is not used: {other.path} has the id {entry.id!r} too. Give it its own."
            )

    def named(self, name: str) -> E:
        """By id alone, so a name from a browser opens no file."""
        if entry := self.entries.get(name.strip().lower()):
            return entry
        raise NotFoundError(
            f"There is no {self.noun} {name!r}.{suggest(name, self.entries)} "
            f"There are {', '.join(self.entries)}."
            + "".join(f"\n{problem}" for problem in self.problems.values())
        )

    def find(self, name: str, folder: Path = Path()) -> E:
        """By id, or by the path of a file."""
        is_path = name.lower().endswith(_SUFFIXES) or "/" in name
        return self._open(folder / expanded(name)) if is_path else self.named(name)

    def _open(self, path: Path) -> E:
        if path.is_file() and not (is_shipped(path) or workspace.may_read(path)):
            raise InputError(f"{path} leads out of the workspace. Copy the file there.")
        return self.read(path)


def gather(noun: str, folder: str, read: Callable[[Path], E]) -> Catalog[E]:
    catalog = Catalog(noun, read)
    for root in (SHIPPED, settings.workspace()):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix.lower() in _SUFFIXES[:2] and not path.name.startswith("."):
                catalog.add(path)
    return catalog


def templates() -> Catalog[Template]:
    return gather("template", "templates", Template)


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(SHIPPED.resolve())
