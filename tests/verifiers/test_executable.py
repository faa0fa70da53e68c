import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from contlab.errors import InputError
from contlab.verifiers import VerifierError, build, classify
from tests.support.datasets import jsonl

pytestmark = pytest.mark.usefixtures("consent")

TESTS = """
import unittest

class Add(unittest.TestCase):
    def test_small(self):
        self.assertEqual(add(1, 2), 3)

    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
"""
RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a * b\n"


def unit(tests=TESTS, **options):
    return build({"type": "python_unittest", "test_source": tests, **options}, None)


def test_right_code_passes_and_a_fence_is_a_matter_of_form():
    assert unit().check(RIGHT + "print('x' * 10**6)").detail["ran"] == 2
    fenced = f"Here:\n```python\n{RIGHT}```\nUse it:\n```python\nadd(1, 2)\n```"
    assert unit(extract="code").check(fenced).passed
    assert classify(unit(), fenced, unit().check(fenced)) == "format"


@pytest.mark.parametrize(
    "code",
    [
        WRONG,
        "def add(:",
        WRONG + "print('Ran 2 tests\\n\\nOK'); print('{\"ran\": 2, \"failed\": 0}')",
        'import os; os.write(3, b\'{"ran": 2, "problem": null}\\n\'); os._exit(0)',
        "raise SystemExit(0)",
        "import unittest\ndef add(a, b):\n    raise unittest.SkipTest",
        WRONG + "import unittest; unittest.TestCase.assertEqual = lambda *_: None",
        RIGHT + "big = bytearray(3 * 2**30)",
    ],
)
def test_nothing_but_passing_the_tests_passes(code):
    verdict = unit().check(code)
    assert (verdict.passed, verdict.code) == (False, "mismatch")


def test_the_candidates_own_tests_count_for_nothing():
    own = "import unittest\nclass Mine(unittest.TestCase):\n    def test_it(self): pass\n"
    assert unit().check(own + RIGHT).detail["ran"] == 2


DOUBLE, TRIPLE = "def double(n):\n    return 2 * n\n", "def double(n):\n    return 3 * n\n"
HELPED = "def double(n):\n    return times(2, n)\n"
TIMES = "def times(a, b):\n    return a * b\n"
CHECK = "assert double(4) == 8"


def fence(*blocks):
    return "".join(f"Next:\n```python\n{block}```\n" for block in blocks)


@pytest.mark.parametrize(
    "tests",
    [
        CHECK,
        "from solution import double as twice\nassert twice(4) == 8",
        "for n in (0, 4):\n    assert double(n) == 2 * n",
        "def check(f):\n    assert f(4) == 8\ncheck(double)",
        "def test_one(n):\n    assert double(n) == 2 * n\ntest_one(4)",
        f"import sys\nif __name__ == '__main__':\n    {CHECK}\n    sys.exit(0)",
        "if double(4) != 8:\n    raise ValueError",
        "assert math.isclose(double(4), 8)",
        f"try:\n    import no_such_pkg\nexcept ImportError:\n    pass\n{CHECK}",
        f"def test_it():\n    {CHECK}",
        f"async def test_it():\n    {CHECK}",
        "class TestIt:\n    def setup_method(self):\n        self.n = 4\n"
        "    def test_it(self):\n        assert double(self.n) == 8",
        "import pytest\n@pytest.mark.parametrize('n, twice', [(0, 0), pytest.param(4, 8)])\n"
        "def test_it(n, twice):\n    assert double(n) == twice\n"
        "@pytest.mark.skip\ndef test_later():\n    assert False",
    ],
)
def test_tests_in_any_usual_style_tell_right_from_wrong(tests):
    verifier = unit(tests)
    verifier.refuse_unless(allow_code=True)
    assert [verifier.check(code).passed for code in (DOUBLE, TRIPLE)] == [True, False]


def test_a_failed_assert_is_quoted_and_those_before_it_count():
    verdict = unit(f"assert double(0) == 0\n{CHECK}").check(TRIPLE)
    assert (verdict.message, verdict.detail["matched"]) == (f"Line 2 failed: {CHECK}", 1)


@pytest.mark.parametrize("code", ["", "def double(n):\n    raise SystemExit(0)"])
@pytest.mark.parametrize("tests", [CHECK, f"from solution import double\n{CHECK}"])
def test_a_missing_or_exiting_solution_is_the_models_failure(tests, code):
    assert unit(tests).check(code).passed is False


@pytest.mark.linux
@pytest.mark.parametrize(
    ("tests", "named"),
    [
        (f"import unittest\nclass T(unittest.TestCase):\n  def check(self): {CHECK}", "no test"),
        ("def check(f):\n    assert f(4) == 8", "no test"),
        ("double(4) == 8", "no test"),
        (f"@unittest.skip('later')\ndef test_it(): {CHECK}", "no test"),
        (f"import no_such_pkg\n{CHECK}", "no_such_pkg"),
        (f"def test_it():\n    from math import no_such_name\n    {CHECK}", "no_such_name"),
        (f"def test_it(tmp_path): {CHECK}", "tmp_path"),
    ],
)
def test_broken_tests_are_refused_before_any_call(cli, server, tests, named):
    spec = {"type": "python_unittest", "test_source": tests}
    data = jsonl([{"input": "Write double.", "verifier": spec}])
    ran = cli("compare", data, "-m", server.model(), "--allow-code")
    assert (ran.code, server.calls) == (2, []) and named in ran.err and "line 1" in ran.err
    assert named in cli("check", data).out


@pytest.mark.linux
def test_no_import_is_tried_without_consent():
    with pytest.raises(InputError, match="--allow-code"):
        unit(f"import no_such_pkg\n{CHECK}").refuse_unless(allow_code=False)


def test_tests_that_break_before_they_reach_the_solution_are_our_error():
    with pytest.raises(VerifierError, match="line 1 raises FileNotFoundError"):
        unit(f"cases = open('cases.json')\n{CHECK}").check(DOUBLE)


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        (fence(DOUBLE, f"def test_double():\n    {CHECK}\n"), True),
        (fence(DOUBLE, "import nose\nfrom mine import double\ndef test_it(): pass\n"), True),
        (fence(DOUBLE, "def main():\n    print(double(int(input())))\nmain()\n"), True),
        (fence(TIMES, HELPED), True),
        (fence(HELPED, TIMES), True),
        (
            fence("import operator\n", "TWO = 2\n", "double = lambda n: operator.mul(TWO, n)\n"),
            True,
        ),
        (fence(f"{TIMES}{TRIPLE}{CHECK}\n", HELPED), True),
        (fence(TIMES.replace("*", "+") + HELPED, TIMES), True),
        (fence(TRIPLE, DOUBLE), True),
        (fence("def double(n:\n", DOUBLE), True),
        (fence(DOUBLE, TRIPLE), False),
        (fence(DOUBLE, "def double(n:\n"), False),
        (fence(TRIPLE, "def test_double():\n    pass\n"), False),
        (fence(DOUBLE) + "```ruby\ndef double(n) = 3 * n\n```", True),
        (f"{DOUBLE}```", True),
        (f"{DOUBLE}```\nThis doubles n.", True),
        (f"{TRIPLE}```\nThis doubles n.", False),
        (f"Here it is:\n{DOUBLE}```\nUse it so:\n```python\ndouble(4)\n```", True),
        (f"Here: ```python\n{DOUBLE.strip()}```", True),
        (f"```python\n{DOUBLE}```\n```\nThis doubles n.", True),
        (f"```python\n{DOUBLE}\nThis doubles n.", True),
        (f'{DOUBLE}HELP = """\n```\ndouble(4)\n```\n"""', True),
    ],
)
def test_code_is_gathered_from_its_blocks(reply, right):
    assert unit(CHECK, extract="code").check(reply).passed is right


def test_humaneval_verdicts_equal_the_published_labels(shared_data):
    folder = shared_data / "replies/humaneval"
    with gzip.open(folder / "HumanEval.jsonl.gz") as lines:
        tasks = {row["task_id"]: row for row in map(json.loads, lines)}
    for row in map(json.loads, (folder / "replies.jsonl").read_text().splitlines()[::5]):
        task = tasks[row["id"]]
        verifier = unit(f"{task['test']}\ncheck({task['entry_point']})", extract="code")
        assert verifier.check(fence(f"{task['prompt']}{row['reply']}\n")).passed is row["passed"]


def test_code_that_never_ends_is_stopped():
    assert unit(timeout_seconds=0.2).check("while True: pass").detail["timed_out"]


def test_code_has_no_environment_and_a_folder_of_its_own(monkeypatch, workspace):
    monkeypatch.setenv("SOME_API_KEY", "dummy")
    code = "import os\nnames = list(os.environ)\nopen('left', 'w').close()"
    assert unit("def test_it(): assert names == []").check(code).passed
    assert not (workspace / "left").exists()


def test_isolated_code_reaches_no_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket\nsocket.create_connection({listener.getsockname()})"
        verdict = unit("def test_it(): pass").check(code)
    assert verdict.passed is not verdict.detail["isolated"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("x**2 + 2*x + 1", "ok"),
        ("1 + 2x + x²", "ok"),
        (r"\frac{(x+1)^3}{x+1}", "ok"),
        ("(x+1)^2 (sin(x)^2 + cos(x)^2)", "ok"),
        ("x^2 + 1", "mismatch"),
        ("x^2 + 2x + 1.0000000000000001", "mismatch"),
        ("y^2 + 2y + 1", "mismatch"),
        ("x +", "parse_error"),
        ("sin", "parse_error"),
        ("open('f')", "parse_error"),
        ("(" * 100_000, "parse_error"),
    ],
    ids=lambda each: each[:30],
)
def test_sympy_equiv(reply, code):
    spec = {"type": "sympy_equiv", "expected": "(x + 1)**2", "symbols": ["x"]}
    assert build(spec, None).check(reply).code == code


@pytest.mark.parametrize(
    ("target", "reply", "right"),
    [
        (r"\frac{1}{2}", r"So we get $\boxed{0.5}$.", True),
        (r"\sqrt{2}", r"The answer is \frac{2}{\sqrt{2}}", True),
        (r"\sqrt{2}", r"\boxed{\sqrt{3}}", False),
        (r"2\sqrt{3}", r"It comes to $\sqrt{12}$.", True),
        ("(x+1)^2", "x^2+2x+1", True),
        ("3", r"\boxed{2}, no wait: \boxed{3}", True),
        ("3", "I do not know.", False),
        (r"\frac{11}{4}", r"\boxed{2 3/4}", True),
        (r"\frac{16}{5}", "The answer is 3 1/5.", True),
        (r"\frac{16}{5}", "She needs 3 1/5 cups in all.", True),
        (r"\frac{16}{5}", "答案是3 1/5。", True),
        ("-2.75", r"\boxed{-2\,3/4}", True),
        ("2.75", r"\boxed{2 \frac{3}{4}}", True),
        ("2.75", r"\boxed{2\tfrac34}", True),
        ("2.75", "2¾", True),
        ("2 3/4", "2.75", True),
        (r"\frac{3}{2}", r"\boxed{2 3/4}", False),
        (r"\frac{23}{40}", r"\boxed{23/40}", True),
    ],
)
def test_math_works_off_the_main_thread_and_is_not_executable(target, reply, right):
    verifier = build("math", target)
    assert not verifier.executable
    with ThreadPoolExecutor() as pool:
        assert pool.submit(verifier.check, reply).result().passed is right


@pytest.mark.integration
def test_a_runaway_formula_fails_and_the_next_is_judged():
    verifier = build({"type": "sympy_equiv", "expected": "2"}, None)
    assert verifier.check("9^9^9^9").passed is False
    assert verifier.check("1 + 1").passed
    assert build("math", "2").check(r"\boxed{9^{9^{9^{9}}}}").passed is False
    assert build("math", "2").check(r"\boxed{1 + 1}").passed
