"""Verifiers that ask whether two pieces of mathematics are equal, and how they read them."""

import ast
import atexit
import json
import re
import threading
import time
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from contlab import regexes
from contlab.errors import missing_extra
from contlab.verifiers import marks
from contlab.verifiers.base import Verdict, Verifier, VerifierError, excerpt, failed, passed
from contlab.verifiers.sandbox import Child
from contlab.verifiers.text import Substring

_PATIENCE_SECONDS = 120  # only for a stalled machine: the process limits its own CPU time
_LATEX_READ = 3000  # characters; far longer than a final answer, and the parser is slow
_MIXED = regexes.lazy(
    r"(?<![\da-zA-Z.,/^_])(\d{1,9})(?:[ ~\u00a0]|\\[,;: ]| and ){0,3}"
    r"(?:(?<!\d)(\d{1,6}) ?[/\u2044] ?(\d{1,6})(?![\d/^]|\.\d)|([¼-¾⅐-⅞]))"
)
_PROSE = regexes.lazy(
    r"(?<![\\A-Za-z{])[A-Za-z]{3,}|\$|\\boxed|\\[(\[]|[^\x00-\u03ff\u2000-\u22ff]"
)


class _Worker:
    """One process for all replies, since it takes a second to start. A runaway reply ends it."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def compare(self, expected: str, answer: str, latex: bool) -> Verdict:
        with self._lock:
            self._child = self._child or Child("algebra.py")
            try:
                self._child.send({"expected": expected, "answer": answer, "latex": latex})
                line = self._child.answer(time.monotonic() + _PATIENCE_SECONDS)
            except BaseException:
                self._stop()
                raise
            if line:
                return _verdict(json.loads(line))
            status = self._stop()
            if line is not None:
                raise VerifierError(f"The algebra process ended with status {status}.")
        return failed("mismatch", "The answer took too long to work out.", timed_out=True)

    def _stop(self) -> int | None:
        child, self._child = self._child, None
        return child.close() if child else None


def _verdict(response: dict[str, str]) -> Verdict:
    match response.get("code"):
        case "ok":
            return passed()
        case "mismatch":
            return failed("mismatch", "The answer is not equal to the expected one.")
        case "parse_error":
            return failed("parse_error", "No formula could be read from the answer.")
    raise VerifierError(f"The formulas cannot be compared: {response.get('error', 'bad target')}.")


_worker = _Worker()
_is_installed = cache(find_spec)


class _Algebra(Verifier):
    blocks: ClassVar[bool] = True
    one_answer: ClassVar[bool] = True
    unreadable: ClassVar[str] = "parse_error"
    library: ClassVar[str]

    expected: Substring

    def require(self) -> None:
        if not _is_installed(self.library):
            raise missing_extra(f"The verifier {self.type!r}", "math")


class SympyEquiv(_Algebra):
    """The answer is a formula that equals the expected one for all values of its symbols."""

    executable: ClassVar[bool] = True
    library: ClassVar[str] = "sympy"

    type: Literal["sympy_equiv"] = "sympy_equiv"
    symbols: list[Annotated[str, Field(pattern=r"^[^\W\d_]\w*$")]] = Field(default_factory=list)
    """The names of the formula's variables."""

    @model_validator(mode="after")
    def _expects_a_formula(self) -> Self:
        try:
            _as_python(self.expected, self.symbols)
        except ValueError as error:
            raise ValueError(f"expected is not a formula: {error}") from None
        return self

    def judge(self, answer: str) -> Verdict:
        try:
            found = _as_python(answer.strip(), self.symbols)
        except ValueError as error:
            return failed("parse_error", excerpt(f"The answer is not a formula: {error}."))
        return _worker.compare(_as_python(self.expected, self.symbols), found, latex=False)


class MathEquiv(_Algebra):
    """The reply's final answer, in LaTeX or plain, equals the expected one."""

    library: ClassVar[str] = "math_verify"

    type: Literal["math_equiv"] = "math_equiv"

    def judge(self, answer: str) -> Verdict:
        if len(final := _final(answer)) > _LATEX_READ:
            return failed("parse_error", f"The answer is over {_LATEX_READ:,} characters long.")
        return _worker.compare(_final(self.expected, whole=True), final, latex=True)


def _final(text: str, whole: bool = False) -> str:
    """The part that holds the answer. The library reads LaTeX only between delimiters."""
    text = _MIXED.sub(_improper, text)
    if box := marks.last_box(text):
        return rf"\boxed{{{box}}}"
    marked = (marks.after_phrase(text) or text).strip().rstrip(".。").strip("* ")
    if "\n" not in marked and not _PROSE.search(marked):
        return f"${marked}$"
    return text if whole else text[-_LATEX_READ:]


def _improper(mixed: re.Match[str]) -> str:
    """2 3/4 as 11/4. The library would multiply the two parts."""
    parts = (
        unicodedata.normalize("NFKC", mixed[4]).split("\u2044") if mixed[4] else mixed.group(2, 3)
    )
    over, under = map(int, parts)
    return f"{int(mixed[1]) * under + over}/{under}" if over < under else mixed[0]


_LONGEST_FORMULA = 2000  # characters; keeps Python's parser far from its own limits

_CONSTANTS = {"pi": "pi", "π": "pi", "E": "E", "e": "E", "I": "I", "oo": "oo"}
_FUNCTIONS = {
    **{
        name: name
        for names in (
            "sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh",
            "exp log sqrt cbrt Abs sign floor ceiling factorial binomial gamma Min Max Rational",
        )
        for name in names.split()
    },
    "ln": "log",
    "abs": "Abs",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
}
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/", "{": "(", "}": ")"})
_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_TOKEN = regexes.lazy(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?)"
    r"|(?P<name>[^\W\d_]\w*)|(?P<sign>\*\*|[-+*/(),])|(?P<other>\S)"
)


def _as_python(formula: str, symbols: Collection[str]) -> str:
    """A formula as people type it (2x², x^2), with numbers and symbols quoted and other names
    SymPy's. None of it is evaluated.

    Raises ValueError for anything but arithmetic and the functions above.
    """
    if len(formula) > _LONGEST_FORMULA:
        raise ValueError(f"it is longer than {_LONGEST_FORMULA:,} characters")
    source, after_value = "", False
    for token in _tokens(_plain(formula), symbols):
        starts_value = token[0] not in "-+*/),"
        source += ("*" if after_value and starts_value else " ") + token
        after_value = token[-1] in "')" or token in _CONSTANTS.values()
    try:
        tree = ast.parse(source.strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("its brackets or signs do not fit together") from None
    if any(isinstance(node, ast.Tuple | ast.Starred | ast.keyword) for node in ast.walk(tree)):
        raise ValueError("it is not one formula")
    return source.strip()


def _plain(formula: str) -> str:
    while fraction := re.search(r"\\[dt]?frac\{", formula):
        over = marks.braced(formula, fraction.end()) or ""
        second = fraction.end() + len(over) + 2
        under = marks.braced(formula, second) or ""
        rest = formula[second + len(under) + 1 :]
        formula = f"{formula[: fraction.start()]}(({over})/({under})){rest}"
    formula = re.sub(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"^({m[0].translate(_SUPERSCRIPT)})", formula)
    formula = re.sub(r"\\cdot|\\times", "*", formula)
    return re.sub(r"\\left|\\right|\\[,()\[\]]?|\$", " ", formula).translate(_SPELLINGS)


def _tokens(formula: str, symbols: Collection[str]) -> Iterator[str]:
    for token in _TOKEN.finditer(formula):
        text = token[0]
        if token["sign"]:
            yield text
        elif token["number"] or text in symbols:
            yield repr(text)
        elif text in _FUNCTIONS or text in _CONSTANTS:
            yield (_FUNCTIONS | _CONSTANTS)[text]
        elif token["name"] and (len(text) == 1 or set(text) <= set(symbols)):
            yield from map(repr, text)
        else:
            raise ValueError(f"{text[:30]!r} is not a symbol or a known function")
