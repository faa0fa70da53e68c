"""The template language: a small part of Python, exact and bounded, whose faults name a line."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import singledispatchmethod
from typing import Any

from contlab.errors import InputError, suggest
from contlab.expressions import OPERATORS, Code, Compiler
from contlab.formats import yamlfile
from contlab.generate import values
from contlab.generate.values import FUNCTIONS, Scope, number, whole

MAX_SOURCE = 2000  # characters; keeps Python's parser far from its own limits
FAULTS = (ValueError, TypeError, ArithmeticError, RecursionError)

_FIELD = re.compile(r"\{\{(.{0,2000}?)\}\}(?!\})", re.DOTALL)
_LITERALS = {"true": True, "false": False, "null": None}


def _power(base: Any, exponent: Any) -> Fraction:
    if abs(whole(exponent)) * (values.bits_of(number(base)) - 2) > values.MAX_BITS:
        raise values.too_large()
    return Fraction(base) ** whole(exponent)


_OPERATORS: dict[type, Callable[..., Any]] = OPERATORS | {
    ast.Mult: lambda a, b: number(a) * number(b),
    ast.Div: lambda a, b: Fraction(number(a)) / number(b),
    ast.FloorDiv: operator.floordiv,
    ast.Mod: lambda a, b: number(a) % number(b),
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}


def _compiled(source: str, known: Collection[str], used: set[str]) -> Code:
    """Adds the `known` names that it reads to `used`. Raises ValueError."""
    if len(source) > MAX_SOURCE:
        raise ValueError(f"an expression may have at most {MAX_SOURCE:,} characters")
    try:
        tree = ast.parse(f"({source.strip()}\n)", mode="eval")
        return _Compiler(known, used).code(tree.body)
    except SyntaxError as error:
        raise ValueError(f"not an expression ({error.msg})") from None
    except (RecursionError, MemoryError):
        raise ValueError("nested too deeply") from None


def _element(container: Any, key: Any) -> Any:
    try:
        return container[key if isinstance(container, dict) else whole(key)]
    except LookupError:
        raise ValueError(f"there is no element {values.text(key)[:40]!r}") from None


def _part(parts: Any, *bounds: Any) -> Any:
    return parts[slice(*(None if bound is None else whole(bound) for bound in bounds))]


class _Compiler(Compiler):
    def __init__(self, known: Collection[str], used: set[str], own: Collection[str] = ()) -> None:
        self._known, self._used, self._own = known, used, own

    def operation(self, node: ast.AST) -> Callable[..., Any]:
        if type(node) not in _OPERATORS:
            raise ValueError("the operators are + - * / // % ** == != < <= > >= in, and, or, not")
        return _OPERATORS[type(node)]

    def applied(self, function: Callable[..., Any], *parts: Code) -> Code:
        return lambda scope: scope.weighed(function(*[scope.weighed(p(scope)) for p in parts]))

    def code(self, node: ast.AST | None) -> Code:
        code = super().code(node)
        if isinstance(node, ast.BoolOp):
            return lambda scope: scope.spend(len(node.values)) or code(scope)
        return code

    @singledispatchmethod
    def term(self, node: ast.AST | None) -> Code:
        if node is None:
            return lambda _: None
        raise ValueError(f"{ast.unparse(node)[:60]!r} is not part of the template language")

    @term.register
    def _constant(self, node: ast.Constant) -> Code:
        value = Scope({}).weighed(values.exact(node.value))
        return lambda _: value

    @term.register
    def _name(self, node: ast.Name) -> Code:
        if node.id in self._own:
            return operator.itemgetter(node.id)
        if node.id in self._known:
            self._used.add(node.id)
            return operator.itemgetter(node.id)
        if node.id in _LITERALS:
            return lambda _: _LITERALS[node.id]
        raise ValueError(
            f"{node.id!r} is not known here.{suggest(node.id, self._known)} "
            f"The names so far are {', '.join(self._known) or 'none'}"
        )

    @term.register
    def _conditional(self, node: ast.IfExp) -> Code:
        test, yes, no = map(self.code, (node.test, node.body, node.orelse))
        return lambda scope: yes(scope) if test(scope) else no(scope)

    @term.register
    def _call(self, node: ast.Call) -> Code:
        name = ast.unparse(node.func)[:60]
        if name not in FUNCTIONS:
            raise ValueError(
                f"{name!r} is not a function.{suggest(name, FUNCTIONS)} "
                f"The functions are {', '.join(FUNCTIONS)}"
            )
        if node.keywords:
            raise ValueError(f"{name} takes its arguments by position, not by name")
        return self.applied(FUNCTIONS[name], *map(self.code, node.args))

    @term.register
    def _list(self, node: ast.List | ast.Tuple) -> Code:
        return self.applied(lambda *parts: list(parts), *map(self.code, node.elts))

    @term.register
    def _mapping(self, node: ast.Dict) -> Code:
        keys, parts = (self.code(ast.List(each)) for each in (node.keys, node.values))  # type: ignore[arg-type]
        return self.applied(lambda *columns: dict(zip(*columns, strict=True)), keys, parts)

    @term.register
    def _subscript(self, node: ast.Subscript) -> Code:
        container, at = self.code(node.value), node.slice
        if isinstance(at, ast.Slice):
            return self.applied(_part, container, *map(self.code, (at.lower, at.upper, at.step)))
        key = self.code(at)
        return lambda scope: scope.weighed(_element(container(scope), key(scope)))

    @term.register
    def _f_string(self, node: ast.JoinedStr) -> Code:
        return self.applied(lambda *parts: "".join(parts), *map(self.code, node.values))

    @term.register
    def _field(self, node: ast.FormattedValue) -> Code:
        if node.format_spec or node.conversion != -1:
            raise ValueError("an f-string takes no format; use fixed(number, decimals)")
        return self.applied(values.text, self.code(node.value))

    @term.register
    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Code:
        inner, loops = self, []
        for loop in node.generators:
            source, names = inner.code(loop.iter), _loop_names(loop.target)
            inner = _Compiler(self._known, self._used, [*inner._own, *names])
            loops.append((names, source, [inner.code(test) for test in loop.ifs]))
        element = inner.code(node.elt)
        return lambda scope: [scope.weighed(element(each)) for each in _turns(loops, Scope(scope))]


def _loop_names(target: ast.expr) -> list[str]:
    parts = target.elts if isinstance(target, ast.Tuple) else [target]
    if not all(isinstance(part, ast.Name) for part in parts):
        raise ValueError("`for` takes one name, or several with commas between them")
    return [ast.unparse(part) for part in parts]


def _turns(loops: list[tuple[list[str], Code, list[Code]]], scope: Scope) -> Iterator[Scope]:
    (names, source, tests), *inner = loops
    for value in source(scope):
        scope.spend(1 + len(tests))
        scope.update(zip(names, value if len(names) > 1 else [value], strict=True))
        if all(test(scope) for test in tests):
            yield from _turns(inner, scope) if inner else [scope]


@dataclass(frozen=True)
class Place:
    """A key of a YAML file, with the names that are defined there. It compiles what it holds."""

    name: str
    content: str
    location: tuple[str | int, ...] = ()
    known: Collection[str] = ()
    used: set[str] = field(default_factory=set)

    def at(self, *steps: str | int) -> "Place":
        return replace(self, location=(*self.location, *steps))

    def knowing(self, names: Collection[str]) -> "Place":
        return replace(self, known=list(names), used=set())

    def error(self, problem: object, quoted: str = "") -> InputError:
        line = yamlfile.line_of(self.content, self.location)
        below = self.content.split("\n")[line - 1 :]
        line += next((at for at, text in enumerate(below) if quoted and quoted in text), 0)
        if isinstance(problem, ZeroDivisionError):
            problem = "division by zero; rule it out with `exclude`"
        where = ".".join(map(str, self.location)) + (f": {quoted[:60]!r}" if quoted else "")
        return InputError(f"{self.name}, line {line}: {where}: {str(problem).rstrip('.')}.")

    @contextmanager
    def reporting(self, quoted: str = "") -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            raise self.error(error, quoted) from None

    def constant(self, value: Any) -> Any:
        with self.reporting():
            return values.exact(value)

    def value(self, written: Any) -> Code:
        """Text is an expression, unless it holds `{{ }}`. Anything else is data."""
        if isinstance(written, str) and not _FIELD.search(written):
            return self._expression(written)
        return self.data(written)

    def data(self, written: Any) -> Code:
        """Any YAML value, with its `{{ }}` filled in. A lone `{{ }}` keeps its type."""
        if isinstance(written, dict):
            named = {key: self.at(key).data(part) for key, part in written.items()}
            return lambda scope: {key: part(scope) for key, part in named.items()}
        if isinstance(written, list):
            parts = [self.at(index).data(part) for index, part in enumerate(written)]
            return lambda scope: [part(scope) for part in parts]
        if isinstance(written, str) and "{{" in written:
            pieces = _FIELD.split(written)
            alone = len(pieces) == 3 and not pieces[0] + pieces[2]
            return self._expression(pieces[1]) if alone else self.text(written)
        value = self.constant(written)
        return lambda _: value

    def text(self, written: str) -> Code:
        pieces: Sequence[str] = _FIELD.split(written)
        if any("{{" in piece for piece in pieces[::2]):
            raise self.error("a {{ is not closed; for the braces themselves, write {{ '{{' }}")
        fields = [
            (self._expression(expression), after)
            for expression, after in zip(pieces[1::2], pieces[2::2], strict=True)
        ]

        def run(scope: Scope) -> str:
            filled = [values.text(code(scope)) + after for code, after in fields]
            return pieces[0] + "".join(filled)

        return run

    def _expression(self, written: str) -> Code:
        quoted = written.strip().partition("\n")[0]
        with self.reporting(quoted):
            code = _compiled(written, self.known, self.used)

        def run(scope: Scope) -> Any:
            try:
                return scope.weighed(code(scope))
            except FAULTS as error:
                raise self.error(error, quoted) from None

        return run
