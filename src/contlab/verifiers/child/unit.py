"""Run a candidate's code against tests, and report on a channel that it does not print to."""

import ast
import builtins
import inspect
import json
import os
import re
import signal
import sys
import traceback
import types
import unittest
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from contlab.verifiers.child.solutions import Block, blocks_in, completing, run

_TEST_FILE = "checks.py"
_NOT_ON_WINDOWS = re.compile(
    r"No module named '_?(?:fcntl|resource|pwd|grp|termios|curses|readline|syslog|crypt)'"
    r"|(?:module '(?:os|signal|time|socket|select)' has no attribute|cannot import name) "
    r"'(?:SIG[A-Z\d]+|ITIMER_[A-Z]+|alarm|setitimer|fork|killpg|[gs]ete?[ugs]id|mkfifo|chown"
    r"|uname|statvfs|getloadavg|sysconf|tzset|AF_UNIX|e?poll)'"
    r"|cannot find context for 'fork\w*'"
)


class BrokenTestsError(Exception):
    """The fault is in the tests, whatever the candidate wrote."""


def _wanted(tests: Block) -> set[str]:
    """The names that the tests take from the solution, bare or as `solution.name`."""
    wanted = tests.uses - tests.defines
    for node in (node for statement in tests.body for node in ast.walk(statement)):
        if isinstance(node, ast.ImportFrom) and node.module in ("solution", "candidate"):
            wanted |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute):
            wanted.add(node.attr)
    return wanted


def _solution(request: dict[str, Any], wanted: set[str]) -> types.ModuleType:
    reply, fenced, prompt = request["reply"], request["blocks"], request["prompt"]
    whole = Block(reply)
    if prompt:
        blocks = completing(prompt, reply, fenced)
    else:
        blocks = [whole] if fenced is None else blocks_in(reply, fenced, wanted)
    # A reply that is a whole program is run as it stands, as the benchmarks' own scorers do.
    return run(blocks, wanted, prompt or "", runs_on=prompt is not None and not whole.tree)


def _tests(module: types.ModuleType) -> Iterator[Any]:
    """Those that the test source defines, for unittest or pytest. The candidate's own are left."""
    for name, value in list(vars(module).items()):
        if getattr(value, "__module__", None) != module.__name__ or _is_switched_off(value):
            continue
        if isinstance(value, type) and issubclass(value, unittest.TestCase):
            methods = unittest.TestLoader().getTestCaseNames(value) or {"runTest"} & {*dir(value)}
            yield from (value(m) for m in methods if not _is_switched_off(getattr(value, m)))
        elif isinstance(value, type) and name.startswith("Test") and not value.__subclasses__():
            for method in (each for each in dir(value) if each.startswith("test")):
                yield from _cases(getattr(value(), method))
        elif name.startswith("test"):
            yield from _cases(value)


def _cases(test: Any) -> Iterator[unittest.FunctionTestCase]:
    """One for each set of arguments that `pytest.mark.parametrize` gives a function or method."""
    if not inspect.isroutine(test) or _is_switched_off(test):
        return
    owner, calls = getattr(test, "__self__", None), [dict[str, Any]()]
    for mark in (mark for each in (owner, test) for mark in _marks(each, "parametrize")):
        names = re.findall(r"\w+", str(mark.args[0]))
        rows = [_arguments(names, row) for row in mark.args[1]]
        calls = [call | row for call in calls for row in rows]
    before, after = (_hook(owner, name, test) for name in ("setup_method", "teardown_method"))
    for call in calls:
        if hasattr(test, "__wrapped__") or _takes(test, **call):  # else a helper of the tests
            yield unittest.FunctionTestCase(_caller(test, call), before, after)


def _arguments(names: list[str], row: Any) -> dict[str, Any]:
    values = row.values if hasattr(row, "marks") else row if len(names) > 1 else [row]
    return dict(zip(names, values, strict=True))


def _hook(owner: Any, name: str, test: Any) -> Callable[[], Any] | None:
    hook = getattr(owner, name, None)
    return partial(hook, test) if hook and not _takes(hook) else hook


def _takes(function: Any, /, **arguments: Any) -> bool:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        return False
    return True


def _caller(test: Any, arguments: dict[str, Any]) -> Callable[[], None]:
    """A real function, since unittest asks for its name."""

    def call() -> None:
        if inspect.iscoroutine(result := test(**arguments)):
            import_module("asyncio").run(result)

    return call


def _marks(test: Any, *names: str) -> list[Any]:
    return [mark for mark in getattr(test, "pytestmark", ()) if mark.name in names]


def _is_switched_off(test: Any) -> bool:
    skipped = any(all(mark.args[:1]) for mark in _marks(test, "skip", "skipif", "xfail"))
    return skipped or getattr(test, "__unittest_skip__", False)


def _machinery() -> list[Any]:
    parts = (unittest.TestCase, unittest.TestResult, unittest.TestSuite, unittest.TestLoader)
    return [(part, {k: v for k, v in vars(part).items() if callable(v)}) for part in parts]


def _run_source(tests: Block, module: types.ModuleType, first_use: int) -> tuple[int, str] | None:
    """Run the top level of the tests. Returns the line at which it failed, and why."""
    try:
        exec(compile(tests.source, _TEST_FILE, "exec"), vars(module))
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        line, is_own = frames[0].lineno or 0, frames[-1].filename == _TEST_FILE
        if is_own and isinstance(error, SystemExit) and not error.code:
            return None
        if line < first_use:
            raise BrokenTestsError(f"line {line} raises {error!r}") from None
        if is_own and isinstance(error, AssertionError):
            return line, tests.source.split("\n")[(frames[-1].lineno or 1) - 1].strip()
        return line, f"{type(error).__name__}: {error}"
    return None


def _first_use(tests: Block, names: set[str]) -> int:
    """The first top-level line of the tests that the solution can make fail."""
    for statement in tests.body:
        if names & set(re.findall(r"\w+", ast.unparse(statement))):
            return min(getattr(node, "lineno", statement.lineno) for node in ast.walk(statement))
    return 0


def _outcome(request: dict[str, Any]) -> dict[str, Any]:
    unittest.main = lambda *_, **__: None  # type: ignore[assignment]
    before, tests, checks = _machinery(), Block(request["tests"]), request["checks"]
    solution = _solution(request, _wanted(tests))
    names = {name: value for name, value in vars(solution).items() if not name.startswith("__")}
    name = "__main__" if request["is_script"] else "checks"
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(names, unittest=unittest)
    aliases = (n for each in tests.body for n in ast.walk(each) if isinstance(n, ast.alias))
    imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    free = tests.uses - tests.defines - imported - vars(builtins).keys() - vars(module).keys()
    for library in free & {*sys.stdlib_module_names, "pytest"}:
        # Tests may count on an import that their author's own solution made.
        if re.search(rf"\b{library}\.\w", tests.source):
            with suppress(ImportError):
                vars(module)[library] = import_module(library)
    first_use = _first_use(tests, {"solution", "candidate", *names, *free})
    if fault := _run_source(tests, module, first_use):
        ran = sum(line <= fault[0] for line in checks)
        return {"ran": ran, "failed": 1, "problem": f"Line {fault[0]} failed: {fault[1][:200]}"}
    result = unittest.TestResult()
    unittest.TestSuite(list(_tests(module))).run(result)
    if _machinery() != before:
        return {"problem": "The code changed unittest itself."}
    faults = [trace.strip().splitlines()[-1] for _, trace in result.errors]
    faults += [
        trace.rpartition("\nAssertionError")[2].strip(": \n") or "an assert"
        for _, trace in result.failures
    ]
    faults += ["a test was skipped" for _ in result.skipped]
    faults += ["a test passed that should fail" for _ in result.unexpectedSuccesses]
    if not (faults or result.testsRun or checks):
        raise BrokenTestsError("no test ran")
    problem = f"{len(faults)} failed; the first: {faults[0][:200]}" if faults else None
    return {"ran": result.testsRun + len(checks), "failed": len(faults), "problem": problem}


def _settle_in(longest: float) -> None:
    """Give the code what it may expect of a machine, and end it if the lab cannot."""
    folder = os.getcwd()  # noqa: PTH109
    sys.path.append(folder)
    if sys.platform == "win32":  # it ends with the lab's job object
        os.environ.update(USERPROFILE=folder, USERNAME="user", TEMP=folder)
    else:
        import fcntl
        import pwd

        signal.alarm(int(longest) + 5)
        if sys.platform == "linux":
            lab = os.dup(0)  # SIGIO, which is fatal, comes when the lab's end of this pipe closes
            fcntl.fcntl(lab, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(lab, fcntl.F_SETFL, os.O_ASYNC)
        user = pwd.struct_passwd(("user", "", os.getuid(), os.getgid(), "", folder, ""))
        pwd.getpwuid = lambda _: user  # libraries ask it for a home folder
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)


def _our_limit(problem: str, error: BaseException | None) -> str | None:
    """Why the code may have failed for the way that it was run, and not for what it says."""
    if isinstance(error, ImportError) and "cannot open shared object" in str(error):
        return f"a library cannot be loaded ({error})"
    if sys.platform == "win32" and (lacking := _NOT_ON_WINDOWS.search(problem)):
        return f"it needs what Windows lacks ({lacking[0]}). Run it under WSL"
    if sys.platform == "linux" and "multiprocessing.managers" in sys.modules:
        try:
            import_module("socket").socket(import_module("socket").AF_UNIX).close()
        except PermissionError:
            return "multiprocessing's managers need bubblewrap on this kernel"
    return None


def _main() -> None:
    channel = os.fdopen(os.dup(1), "w")
    print("{}", file=channel, flush=True)
    request = json.loads(sys.stdin.readline())
    _settle_in(request["longest"])
    dumps, leave, process, stopped = json.dumps, os._exit, os.getpid(), None
    try:
        outcome = _outcome(request)
    except BrokenTestsError as error:
        outcome = {"broken": str(error)[:300]}
    except BaseException as error:
        outcome = {"problem": f"The code stopped with {type(error).__name__}: {str(error)[:200]}"}
        stopped = error
    if outcome.get("problem") and (limit := _our_limit(outcome["problem"], stopped)):
        outcome = {"limit": limit[:300]}
    if os.getpid() == process:  # and not a fork that came back here
        print("\n" + dumps({**outcome, "token": request["token"]}), file=channel, flush=True)
    leave(0)


if __name__ == "__main__":
    _main()
