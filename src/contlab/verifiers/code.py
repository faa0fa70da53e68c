"""The verifiers that run a model's Python against tests."""

import ast
import json
import os
import re
import secrets
import site
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field, field_validator

from contlab import confinement
from contlab.errors import InputError
from contlab.verifiers import marks
from contlab.verifiers.base import Verdict, Verifier, VerifierError, excerpt, failed, passed
from contlab.verifiers.sandbox import Child
from contlab.verifiers.timing import TimeLimit

# More at once than there are cores would starve sound code into a time-out.
_CORES = threading.Semaphore(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
_IMPORT_SECONDS = 120
"""Enough for the largest libraries on a busy machine."""
_SOLUTION = ("solution", "candidate")
_FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef


class PythonUnittest(Verifier):
    """The answer is Python that passes the tests. They see its names, also as `solution`."""

    executable: ClassVar[bool] = True
    blocks: ClassVar[bool] = True

    type: Literal["python_unittest"] = "python_unittest"
    test_source: str = Field(min_length=1)
    """The tests: `assert` lines, `unittest` cases, or pytest-style functions."""
    timeout_seconds: float = Field(default=10, gt=0, le=3600)
    """How long the code and its tests may run."""

    @field_validator("test_source")
    @classmethod
    def _holds_tests(cls, source: str) -> str:
        _read_tests(source)
        return source

    def refuse_unless(self, allow_code: bool) -> None:
        super().refuse_unless(allow_code or confinement.is_unconfined_allowed())
        if refusal := confinement.refusal():
            raise InputError(refusal)
        try:
            _check_imports(self.test_source)
        except VerifierError as error:
            raise InputError(str(error)) from error

    def _check(self, answer: str) -> Verdict:
        if self.extract != "code":
            return super()._check(answer)
        return self._verdict(_Reply(answer, _fenced(answer)))

    def judge(self, answer: str) -> Verdict:
        return self._verdict(_Reply(answer))

    def _verdict(self, reply: "_Reply") -> Verdict:
        if refusal := confinement.refusal():
            raise VerifierError(refusal)
        outcome = _run(self.test_source, self.timeout_seconds, reply)
        if broken := outcome.get("broken"):
            raise VerifierError(f"The tests themselves are broken: {broken}. Mend test_source.")
        if limit := outcome.get("limit"):
            raise VerifierError(f"The code cannot be judged here: {limit}.")
        if (problem := outcome.pop("problem")) is None:
            return passed(**outcome)
        _check_imports(self.test_source)  # this may not be the machine that checked the items
        matched = max(0, outcome.get("ran", 0) - outcome.get("failed", 0))
        return failed("mismatch", excerpt(problem, 300), matched=matched, **outcome)

    def describe(self) -> str:
        return f"Python that passes these tests:\n{self.test_source.strip()}"


class PythonCompletion(PythonUnittest):
    """As code benchmarks ask: the reply finishes a function, or writes it whole.

    Prose is left out. So are the model's own tests, unless the reply is one bare program.
    """

    reads_unfinished: ClassVar[bool] = True

    type: Literal["python_completion"] = "python_completion"  # type: ignore[assignment]
    extract: Literal["code"] = "code"
    normalization: Literal["none"] = "none"
    prompt: str = Field(default="", description="Code that ends with the function to finish.")

    @field_validator("prompt")
    @classmethod
    def _ends_in_a_function(cls, prompt: str) -> str:
        if prompt and not re.search(r"^(?:async +)?(?:def|class) +\w", prompt, re.MULTILINE):
            raise ValueError("it holds no function to finish. Leave it out if there is none")
        return prompt

    def _check(self, answer: str) -> Verdict:
        return self._verdict(_Reply(answer, _fenced(answer), self.prompt))


class _Reply(NamedTuple):
    reply: str
    blocks: list[str] | None = None
    """Its fenced code. None if the whole reply must be code."""
    prompt: str | None = None
    """Not None for a completion."""


def _fenced(reply: str) -> list[str]:
    found = marks.code_blocks(reply)
    python = [code for language, code in found if language[:2] in ("", "py")]
    return python or [code for _, code in found]


def _run(tests: str, seconds: float, reply: _Reply) -> dict[str, Any]:
    token, read = secrets.token_hex(), _read_tests(tests)
    request = {**reply._asdict(), "tests": tests, **read._asdict()}
    with _CORES, closing(Child("unit.py", _editable(read.imports))) as child:
        limit = TimeLimit(child.session, seconds)
        child.send({**request, "longest": limit.longest + seconds, "token": token})
        return _awaited(child, limit, token, seconds) | {"isolated": child.confined}


def _awaited(child: Child, limit: TimeLimit, token: str, seconds: float) -> dict[str, Any]:
    while True:
        try:
            line = child.read(limit.deadline)
        except TimeoutError:
            if limit.extend():
                continue
            return {"problem": f"The tests did not end in {seconds:g} s.", "timed_out": True}
        if not line:
            return {"problem": "The code ended before the tests did."}
        if token.encode() in line:
            return {key: value for key, value in json.loads(line).items() if key != "token"}


def _editable(imports: list[str]) -> dict[str, Path]:
    """The user's own packages that the tests import, by file name. All others stay closed."""
    names = {statement.split()[1].partition(".")[0] for statement in imports}
    return {path.name: path for name in names if (path := _editable_package(name))}


@lru_cache(maxsize=256)
def _editable_package(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() and name not in sys.stdlib_module_names else None
    if spec is None or not spec.origin or not spec.has_location:
        return None
    path = Path(spec.origin).resolve()
    if any(path.is_relative_to(Path(each).resolve()) for each in site.getsitepackages()):
        return None
    return path.parent if spec.submodule_search_locations else path


def _check_imports(tests: str) -> None:
    for statement in _read_tests(tests).imports:
        if problem := _import_problem(statement):
            raise VerifierError(
                f"The tests cannot run `{statement}`: {problem}. Install it beside contlab; "
                "the model's own code is imported from `solution`."
            )


@lru_cache(maxsize=1024)
def _import_problem(statement: str) -> str | None:
    """Tried where the tests will run, since that process sees fewer packages than this one."""
    outcome = _run(f"{statement}\nassert True", _IMPORT_SECONDS, _Reply(statement))
    problem = outcome.get("problem") or outcome.get("limit")
    return str(problem).removeprefix("The code stopped with ").rstrip(".") if problem else None


class _Tests(NamedTuple):
    checks: list[int]
    """The lines of the top-level statements that assert something."""
    is_script: bool
    """It has no test function, so it is run as `__main__`."""
    imports: list[str]


@lru_cache(maxsize=256)
def _read_tests(source: str) -> _Tests:
    """Raises ValueError for a source that could pass no solution, or test none."""
    try:
        compile(tree := ast.parse(source, "test_source"), "test_source", "exec")
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"not Python: {error}") from None
    defined = {each.name: each for each in tree.body if isinstance(each, _FUNCTION | ast.ClassDef)}
    called = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    is_script = "setattr" not in called  # which can add tests to a class
    for test, unfilled in _test_functions(tree, tree):
        if unfilled and test not in called:
            raise ValueError(
                f"{test} takes the fixture {unfilled[0]!r}, and pytest's fixtures are not "
                "provided. Make the value inside the test"
            )
        is_script &= bool(unfilled)
    checks = [
        each.lineno
        for each in tree.body
        if not isinstance(each, _FUNCTION | ast.ClassDef) and _asserts(each, dict(defined))
        if is_script or not ast.unparse(each).startswith("if __name__")
    ]
    if is_script and not checks:
        raise ValueError(
            "it holds no test that would run. Write `assert` lines, or functions or "
            "unittest.TestCase methods whose names start with `test`"
        )
    return _Tests(checks, is_script, list(_imports(tree)))


def _test_functions(
    scope: ast.Module | ast.ClassDef, tree: ast.Module
) -> Iterator[tuple[str, list[str]]]:
    """The name of each test that is not skipped, and the parameters that nothing gives it."""
    bases = [ast.unparse(base) for each in tree.body for base in getattr(each, "bases", ())]
    for node in scope.body:
        decorators = [
            ast.unparse(d) for each in (scope, node) for d in getattr(each, "decorator_list", ())
        ]
        if any(re.match(r"[\w.]*\b(?:skip|fixture)\b", each) for each in decorators):
            continue
        if isinstance(node, ast.ClassDef):
            if node.name.startswith("Test") or node.bases or node.name in bases:
                yield from _test_functions(node, tree)
        elif isinstance(node, _FUNCTION) and node.name.startswith(("test", "runTest")):
            names = [each.arg for each in node.args.args]
            required = names[scope is not tree : len(names) - len(node.args.defaults)]
            given = re.findall(r"\w+", " ".join(decorators))
            is_wrapped = not all(re.search(r"\bmark\.", each) for each in decorators)
            yield node.name, [name for name in required if not (is_wrapped or name in given)]


def _asserts(tree: ast.AST, unread: dict[str, Any]) -> bool:
    """Whether running it checks anything, itself or through a definition in `unread`."""
    for node in ast.walk(tree):
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        if isinstance(node, ast.Assert | ast.Raise) or name.startswith(("assert", "raises")):
            return True
        if name in unread and _asserts(unread.pop(name), unread):
            return True
    return False


def _imports(tree: ast.AST) -> Iterator[str]:
    """The import statements that are under no condition, and do not name the solution."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (f"import {each.name}" for each in node.names if each.name not in _SOLUTION)
        elif isinstance(node, ast.ImportFrom) and node.module not in _SOLUTION:
            yield ast.unparse(node)
        elif isinstance(node, _FUNCTION | ast.ClassDef):
            yield from _imports(node)
