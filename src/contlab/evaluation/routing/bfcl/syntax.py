"""Calls written as text: in Python's syntax, which BFCL asks for, or as a JSON list."""

import ast
import json
import operator
import warnings
from collections.abc import Callable
from typing import Any

from contlab.evaluation.routing.decisions import Call
from contlab.models.calls import ToolCall
from contlab.verifiers import jsontext

_LONGEST = 100_000  # characters; bounds the time that parsing takes
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitXor: operator.xor,
}
_LARGEST = 1e100
_HIGHEST_POWER = 400


def json_calls(text: str) -> tuple[ToolCall, ...] | None:
    """From a list of {name, arguments}, or of {NAME: arguments} as in BFCL's result files."""
    try:
        listed = jsontext.loads(text)
    except ValueError:
        return None
    if not isinstance(listed, list):
        return None
    calls = tuple(filter(None, map(_json_call, listed)))
    return calls if len(calls) == len(listed) else None


def _json_call(value: Any) -> ToolCall | None:
    match value:
        case {"function": {"name": str(name), "arguments": given}}:
            pass
        case {"name": str(name), "arguments": given}:
            pass
        case dict() if len(value) == 1:
            ((name, given),) = value.items()
        case _:
            return None
    return ToolCall("", name, given if isinstance(given, str) else json.dumps(given))


def python_calls(text: str) -> tuple[Call, ...] | None:
    """None unless the whole text is calls. Nothing is run, and unnamed arguments are ignored."""
    if len(text) > _LONGEST:
        return None
    source = text.strip("`\n ")
    source = "[" * (not source.startswith("[")) + source + "]" * (not source.endswith("]"))
    try:
        with warnings.catch_warnings(action="ignore"):  # of an escape such as "\d"
            listed = ast.parse(source, mode="eval").body
        return tuple(map(_call, listed.elts)) if isinstance(listed, ast.List) else None
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return None


def _call(node: ast.expr) -> Call:
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    return Call(
        ast.unparse(node.func), {each.arg or "**": _value(each.value) for each in node.keywords}
    )


def _value(node: ast.expr | None) -> Any:
    """What is no literal stands for its text, as a variable does for its name."""
    match node:
        case ast.Constant(value):
            return "..." if value is Ellipsis else value
        case ast.UnaryOp() | ast.BinOp():
            return _number(node)
        case ast.List(elements):
            return list(map(_value, elements))
        case ast.Tuple(elements):
            return tuple(map(_value, elements))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Call(keywords=[_, *_]):
            call = _call(node)
            return {call.tool: call.arguments}
        case ast.Name() | ast.Call() | ast.Subscript():
            return ast.unparse(node)
    raise ValueError("not a value")


def _number(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() as value):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _number(operand)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            first, second = _number(left), _number(right)
            most = _HIGHEST_POWER if isinstance(op, ast.Pow) else _LARGEST
            if abs(first) <= _LARGEST and abs(second) <= most:
                return _ARITHMETIC[type(op)](first, second)
    raise ValueError("not arithmetic on numbers of a sane size")
