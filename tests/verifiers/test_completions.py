import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.verifiers import build
from contlab.verifiers.child.solutions import blocks_in, completing
from tests.support.datasets import jsonl
from tests.support.server import Say

pytestmark = pytest.mark.usefixtures("consent")

HEAD = 'def double(n: SupportsInt):\n    """Twice n."""\n'
PROMPT = f"from typing import SupportsInt\n\ndef times(a, b):\n    return a * b\n\n{HEAD}"
BODY, WRONG_BODY = "    m = times(2, n)\n    return m\n", "    return 3 * n\n"
WHOLE, WRONG = HEAD + BODY, HEAD + WRONG_BODY
TEST = "def check(candidate):\n    assert candidate(4) == 8\n"


def passes(reply, prompt=PROMPT):
    spec = {"type": "python_completion", "prompt": prompt, "test_source": f"{TEST}check(double)"}
    return build(spec, None).check(reply).passed


@pytest.mark.parametrize(
    "reply",
    [
        BODY,
        BODY.lstrip(),
        WHOLE,
        f"Sure:\n```python\n{WHOLE}```\nUse it so:\n```python\nprint(double(2))\n```",
        f"Sure\n```python\n{BODY}```\nThat's all.",
        f"{BODY}```\nThat's the body.",
        f"{BODY}\nassert double(1) == 5\nprint(double(int(input())))\n",
        f"{BODY}\n\ndef triple(n):\n    return (3 *",
        "    return twice(n)\n\ndef twice(n):\n    return 2 * n\n\nThis isn't hard.",
        f"from __future__ import annotations\n{WHOLE}",
        f"```python\n{WHOLE}assert double(1) == 5\n```",
        f"{HEAD}    import math\n\n{HEAD}    return math.prod([2, n])",
    ],
)
def test_a_sound_reply_passes_in_any_usual_form(reply):
    assert passes(reply)


@pytest.mark.parametrize(
    "reply",
    [
        WRONG_BODY,
        "I would multiply by two.",
        "    return math.prod([2, n])\n",
        f"{BODY}    oops(\n",
        WHOLE.replace("double", "twice"),
        f"{WHOLE}assert double(1) == 5\n",
        f"{WHOLE}\nNo, rather:\n{WRONG}",
    ],
)
def test_nothing_is_mended_for_an_unsound_reply(reply):
    assert passes(reply) is False


PLAIN = "def double(n):\n    return 2 * n\n"


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        (f"{PLAIN}\nThis doubles n, doesn't it?", True),
        (f"Here's the code:\n\n{PLAIN}\nDone", True),
        (f"{PLAIN}```\nThis doubles n.\n```", True),
        (f"{PLAIN}```\n\n```\nThis doubles n.", True),
        (" import math\ndef double(n):\n    return math.prod([2, n])\n", True),
        (f"{PLAIN}\nOr better:\ndef double(n:\n", False),
        (f"{PLAIN.replace('2', '3')}\nThis doubles n.", False),
    ],
)
def test_bare_code_is_found_amid_prose(reply, right):
    spec = {"type": "python_unittest", "test_source": "assert double(4) == 8", "extract": "code"}
    assert build(spec, None).check(reply).passed is right


PROSE = st.sampled_from(
    ["It's simple.\n", "1. Double it\n", "**Note:** (see below\n", "```\n", "\n"]
)


@given(st.lists(PROSE), st.lists(PROSE))
def test_no_prose_around_a_function_changes_it(before, after):
    reply = "".join([*before, WHOLE, *after])
    for blocks in (blocks_in(reply, [], {"double"}), completing(PROMPT, reply, [])):
        [block] = [each for each in blocks if "double" in each.defines]
        assert block.tree and WHOLE in block.source


def humaneval(count):
    task = {"prompt": PROMPT, "entry_point": "double", "canonical_solution": BODY, "test": TEST}
    return jsonl({"task_id": f"HumanEval/{n}", **task} for n in range(count))


@pytest.mark.linux
def test_humaneval_samples_give_pass_at_k(cli):
    completions = [(0, BODY), (0, WRONG_BODY), (1, WRONG_BODY), (1, WRONG_BODY)]
    jsonl([{"task_id": f"HumanEval/{n}", "completion": c} for n, c in completions], "s.jsonl")
    words = ("compare", humaneval(2), "--preset=humaneval", "-m", "file/s.jsonl", "--json")
    assert cli(*words).code == 2
    [model] = cli(*words, "--allow-code").json["models"]
    assert {each["k"]: each["pass_at_k"]["value"] for each in model["tries"]}[2] == 0.5
    assert model["accuracy"] == 0.25


@pytest.mark.linux
def test_a_reply_that_runs_on_to_the_cap_passes_if_its_function_does(cli, server):
    replies = {"whole": f"{BODY}\ndef other(n):\n    return (", "cut": "    m = times(2,"}
    server.respond = lambda call: Say(replies[call.model], "length")
    models = [word for name in replies for word in ("-m", server.model(name))]
    ran = cli("compare", humaneval(1), "--preset=humaneval", *models, "--allow-code", "--json")
    assert {m["model"][:3]: m["passed"] for m in ran.json["models"]} == {"who": 1, "cut": 0}
    assert server.calls[0].prompt == PROMPT
    assert cli("failures", "latest", "--json").json["counts"] == {"truncated": 1}


@pytest.mark.linux
@pytest.mark.parametrize(
    ("text", "setup"),
    [
        ("text", {"test_setup_code": "four = double(2)\r\nimport math"}),
        ("prompt", {"test_imports": ["import math", "four = 4"]}),
    ],
)
def test_mbpp_asks_as_the_paper_does_and_runs_the_setup_after_the_code(cli, server, text, setup):
    asserts = ["assert double(four) == 8", "assert math.isclose(double(1), 2)"]
    rows = [
        {"task_id": n, text: f"Do {n}.", "code": f"code{n}", "test_list": asserts, **setup}
        for n in (4, 3, 2, 11)
    ]
    Path("mbpp.json").write_text(json.dumps(rows))
    server.respond = lambda call: f"{PLAIN}[DONE]\n\n[BEGIN]\ndef double(n): pass"
    flags = ("--preset=mbpp", "--allow-code", "--json")
    ran = cli("compare", "mbpp.json", "-m", server.model(), *flags)
    assert ran.json["models"][0]["passed"] == 4 and "--by split" in ran.err

    def asked(n):
        return (
            f"You are an expert Python programmer, and here is your task: Do {n}. "
            "Your code should pass these tests:\n\n" + "\n".join(asserts) + "\n[BEGIN]\n"
        )

    solved = "".join(f"{asked(n)}code{n}\n[DONE]\n\n" for n in (2, 3, 4))
    assert solved + asked(11) in [call.prompt for call in server.calls]
