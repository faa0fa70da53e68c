"""Answer requests, a JSON line each, on whether two pieces of mathematics are equal."""

import ast
import json
import logging
import operator
import re
import signal
import sys
from typing import Any

import sympy

SECONDS = 1.5
"""Of CPU for one request. The timer's signal ends this process, even inside a huge power."""

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_PROBES = ("7/10", "13/11", "-17/7")
_FIRST_LATEX = (r"\frac{2}{2}", r"$\sin(x)^2 + \cos(x)^2$")
_FIRST_SYMBOLIC = ("'1'", "sin('x')**'2' + cos('x')**'2'")


def _built(node: Any) -> Any:
    """Numbers and symbols arrive as strings, and functions and constants as SymPy's names."""
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_built(node.left), _built(node.right))
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_built(node.operand))
    if isinstance(node, ast.Call):
        return _built(node.func)(*map(_built, node.args))
    if isinstance(node, ast.Name):
        return getattr(sympy, node.id)
    is_number = node.value[0] in "0123456789."
    return sympy.Rational(node.value) if is_number else sympy.Symbol(node.value)


def _symbolic(expected: str, answer: str) -> str:
    wanted = _built(ast.parse(expected, mode="eval").body)
    try:
        found = _built(ast.parse(answer, mode="eval").body)
        return "ok" if found == wanted or _is_zero(found - wanted) else "mismatch"
    except (TypeError, AttributeError, ValueError):
        return "parse_error"
    except (ArithmeticError, MemoryError, RecursionError):
        return "mismatch"


def _is_zero(difference: Any) -> bool:
    symbols = sorted(difference.free_symbols, key=str)
    for probe in _PROBES:
        point = {
            each: sympy.Rational(probe) + sympy.Rational(n, 13) for n, each in enumerate(symbols)
        }
        value = difference.subs(point).evalf(30, chop=True)
        if value.is_finite and abs(value) > 1e-12:
            return False  # one point settles it, far sooner than simplifying would
    return bool(
        sympy.expand(difference) == 0 or sympy.simplify(difference) == 0 or difference.equals(0)
    )


def _latex(expected: str, answer: str) -> str:
    from math_verify import parse, verify

    delimited = re.search(r"(?<!\\)\$|\\boxed|\\[(\[]", expected)
    wanted = parse(expected if delimited else f"${expected}$", parsing_timeout=None)
    if not wanted:
        return "bad_target"
    found = parse(answer, parsing_timeout=None)
    if not found:
        return "parse_error"
    return "ok" if verify(wanted, found, timeout_seconds=None) else "mismatch"


def _limit_cpu(seconds: float) -> None:
    """0 lifts the limit. On Windows the parent keeps the time."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        print(seconds, flush=True)


def _main() -> None:
    logging.disable()
    print("{}", flush=True)
    warm = set()
    for line in sys.stdin:
        request = json.loads(line)
        compare = _latex if request["latex"] else _symbolic
        if compare not in warm:  # what the libraries load on first use is not the reply's time
            compare(*(_FIRST_LATEX if request["latex"] else _FIRST_SYMBOLIC))
            warm.add(compare)
        _limit_cpu(SECONDS)
        try:
            response = {"code": compare(request["expected"], request["answer"])}
        except Exception as error:
            response = {"error": repr(error)}
        _limit_cpu(0)
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    _main()
