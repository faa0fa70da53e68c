"""The flags of the training scripts in a folder, read from their source without running them."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_MAX_SCRIPTS = 50
_MAX_BYTES = 200_000


@dataclass(frozen=True)
class Flag:
    spelling: str
    default: object


@dataclass(frozen=True)
class Script:
    name: str
    flags: dict[str, Flag]
    """Those of its argparse flags that take one value, by the name under which it holds them."""


def scripts_in(folder: Path) -> Iterator[Script]:
    for path in islice(sorted(folder.glob("*.py")), _MAX_SCRIPTS):
        with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_BYTES:
                yield Script(path.name, dict(_flags(path.read_bytes())))


def _flags(source: bytes) -> Iterator[tuple[str, Flag]]:
    if b"add_argument" not in source:
        return
    with warnings.catch_warnings(action="ignore"):  # of its escapes, which are not our concern
        tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(attr="add_argument"), names, keywords):
                given = {each.arg: _constant(each.value) for each in keywords}
                longs = [n for n in map(_constant, names) if isinstance(n, str) and n[:2] == "--"]
                if longs and given.keys().isdisjoint(("action", "nargs")):
                    name = str(given.get("dest") or longs[0][2:]).replace("-", "_")
                    yield name, Flag(longs[0], given.get("default"))


def _constant(node: ast.expr) -> object:
    return node.value if isinstance(node, ast.Constant) else None
