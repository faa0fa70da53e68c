"""Which function of an app.py answers, read from its source and without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contlab.errors import InputError, explained

_ANSWERING = re.compile(
    r"answer|ask|classify|predict|respond|reply|extract|triage|route|chat|query|rag|pipeline|agent"
    r"|generate|solve|run|app|invoke|handle|translate|summari[sz]e"
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class App:
    function: str
    others: list[str]
    """Further functions that could be the one."""
    takes_row: bool
    words: frozenset[str]
    """The keys and fields that its code spells, in lower case."""
    returns: frozenset[str]
    """Those of them in the function's own `return` statements."""
    texts: frozenset[str]
    """Its string literals, in lower case, among which a classifier has its classes."""


def read_app(path: Path) -> App | None:
    """None if no function in it takes an input."""
    with explained(f"{path} cannot be read"):
        source = path.read_bytes()
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. Mend it first.") from None
    except (RecursionError, MemoryError):  # as Python's parser gives up
        raise InputError(f"{path} is nested too deeply for Python. Mend it first.") from None
    found = {name: (node, count) for name, node, count in _functions(tree)}
    called = set(_helpers(tree))

    def promise(name: str) -> tuple[bool, bool, bool, int]:
        node = found[name][0]
        is_answering = any(map(_ANSWERING.fullmatch, node.name.split("_")))
        return name != "main", node.name not in called, is_answering, node.lineno

    if not (ranked := sorted(found, key=promise, reverse=True)):
        return None
    node, count = found[ranked[0]]
    returned = (each for each in ast.walk(node) if isinstance(each, ast.Return))
    returns = frozenset(word for each in returned for word in _keys(each))
    constants = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant))
    texts = frozenset(each.casefold() for each in constants if isinstance(each, str))
    return App(ranked[0], ranked[1:], count > 1, frozenset(_keys(tree)), returns, texts)


def _functions(tree: ast.Module) -> Iterator[tuple[str, _Function, int]]:
    """Each public one that can be called with an input and perhaps a row, and how many it needs."""
    for top in tree.body:
        owner, nodes = (f"{top.name}.", top.body) if isinstance(top, ast.ClassDef) else ("", [top])
        for node in nodes:
            if isinstance(node, _Function) and not node.name.startswith("_"):
                given = [*node.args.posonlyargs, *node.args.args]
                given = [each for each in given if each.arg not in ("self", "cls")]
                if given and (needed := len(given) - len(node.args.defaults)) <= 2:
                    yield owner + node.name, node, needed


def _helpers(tree: ast.Module) -> Iterator[str]:
    """What its functions call, but for `main`, and for a function's namesake in another object."""
    for top in tree.body:
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(node, _Function) and node.name != "main" and _is_step(node):
                calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
                names = (getattr(each, "id", "") or getattr(each, "attr", "") for each in calls)
                yield from (name for name in names if name != node.name)


def _is_step(node: _Function) -> bool:
    """One that takes nothing, such as a loop that reads the keyboard, may call the answerer."""
    return node.name == "__init__" or any(a.arg not in ("self", "cls") for a in node.args.args)


def _keys(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys):
                texts = (key.value for key in keys if isinstance(key, ast.Constant))
                yield from (text.lower() for text in texts if isinstance(text, str))
            case ast.keyword(str(name)) | ast.AnnAssign(ast.Name(name)):
                yield name.lower()
