"""The user's function or endpoint as a model."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

import contlab
from contlab.errors import InputError
from contlab.models.answers import as_reply
from contlab.models.calls import CallError
from contlab.models.http_target import HttpTarget, at_path
from tests.support.server import refuse

KEY = "a-very-secret-value-123"


@pytest.fixture(autouse=True)
def dataset(workspace, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("d.csv", "id,Question,Category,answer\n1,a,x,A\n2,b,y,B\n")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def replies(cli, run="latest"):
    return [json.loads(line) for line in cli("export", run, "--format", "jsonl").out.splitlines()]


def compared(cli, *more):
    report = cli("compare", "d.csv", "-m", "app.py:f", "--json", *more).json
    return report["calls"], report["models"][0]["passed"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_gets_the_row_without_its_target(cli, kind):
    write("app.py", f"{kind} f(q, row): return f\"{{q}} {{row['Category']}} {{sorted(row)}}\"")
    assert cli("compare", "d.csv", "-m", "app.py:f").code == 0
    assert replies(cli)[0]["reply"] == "a x ['category', 'id', 'input', 'question']"


@pytest.mark.parametrize(
    ("signature", "expected"),
    [("q, x=3", "int"), ("q, x=None", "Row"), ("q, x: str | None = None", "NoneType")],
)
def test_a_second_parameter_that_is_a_setting_keeps_its_default(cli, signature, expected):
    write("app.py", f"def f({signature}): return type(x).__name__")
    cli("compare", "d.csv", "-m", "app.py:f")
    assert replies(cli)[0]["reply"] == expected


def test_params_reach_the_parameters_of_their_name(cli):
    write("app.py", "def f(q, k=1): return q * k")
    ran = cli("compare", "d.csv", "-m", "app.py:f", "--param", "k=3", "--param", "kk=1")
    assert "no parameter 'kk'" in ran.err
    assert replies(cli)[0]["reply"] == "aaa"


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    "fault", ["1 / 0", "sys.exit(1)", "raise asyncio.CancelledError", "return"]
)
def test_an_exception_is_an_error_and_never_a_failure(cli, kind, fault):
    write("app.py", f"import asyncio, sys\n{kind} f(q):\n if q == 'a': {fault}\n return q.upper()")
    ran = cli("compare", "d.csv", "-m", "app.py:f", "--json")
    row = ran.json["models"][0]
    assert (ran.code, row["n"], row["passed"], row["errors"]) == (4, 1, 1, 1)


def test_calls_run_together_and_time_out(cli, quick_retries):
    write(
        "app.py",
        "import threading\nboth = threading.Barrier(2)\n"
        "def f(q):\n both.wait(20)\n return q.upper()\ndef hang(q): threading.Event().wait(20)",
    )
    assert compared(cli) == (2, 2)
    ran = cli("compare", "d.csv", "-m", "app.py:hang", "--timeout", "0.01", "--json")
    assert ran.json["models"][0]["errors"] == 2


def test_nothing_that_an_application_prints_reaches_stdout():
    write(
        "app.py",
        "import atexit, logging, os, sys\nprint('loading')\n"
        "atexit.register(os.write, 1, b'bye')\nlogging.basicConfig(stream=sys.__stdout__)\n"
        "def f(q):\n print(q); logging.error(q); os.system('echo hi'); sys.stdout.write(q)\n"
        " sys.__stdout__.write(q)\n return q.upper()",
    )
    command = [sys.executable, "-m", "contlab", "compare", "d.csv", "-m", "app.py:f", "--json"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["models"][0]["passed"] == 2
    assert all(word in ran.stderr for word in ("loading", "hi", "bye"))


def test_the_cache_is_off_unless_asked_for(cli):
    write("app.py", "def f(q): return q.upper()")
    runs = [compared(cli, *flags) for flags in (["--cache"], ["--cache"], [])]
    assert runs == [(2, 2), (0, 2), (2, 2)]


@pytest.mark.parametrize(
    ("app", "file", "text"),
    [
        ("from helper import HOW", "helper.py", "HOW = '{}'"),
        ("def how():\n import helper\n return helper.HOW", "helper.py", "HOW = '{}'"),
        ("HOW = __import__('h' + 'y').HOW", "hy.py", "HOW = '{}'"),
        ("HOW = open('how.txt').read()", "how.txt", "{}"),
        ("HOW = open('how.bin').read()", "how.bin", "{}"),
        ("def how(): return open('how.txt').read()", "how.txt", "{}"),
        ("import functools\n@functools.cache\ndef how(): return open('p').read()", "p", "{}"),
        (
            "import importlib\ndef how(): return importlib.import_module('h' + 'x').HOW",
            "hx.py",
            "HOW = '{}'",
        ),
    ],
)
def test_the_cache_never_serves_a_reply_from_older_code(cli, app, file, text):
    write("app.py", f"def how(): return HOW\n{app}\ndef f(q): return getattr(q, how())()")
    write(file, text.format("upper"))
    assert compared(cli, "--cache") == (2, 2)
    write(file, text.format("lower"))
    assert compared(cli, "--cache") == (2, 0)


def test_the_cache_tells_python_functions_apart_by_what_they_close_over():
    asked = []

    def made(settings):
        def helper(text):
            return text + settings["suffix"]

        def f(text):
            asked.append(text)
            return helper(text.upper())

        return f

    reports = [contlab.compare("d.csv", [made({"suffix": s})], cache=True) for s in ("", "", "!")]
    assert [(each.calls, each.models[0].passed) for each in reports] == [(2, 2), (0, 2), (2, 0)]


def test_a_python_function_resumes_whatever_became_of_its_state():
    state = {"up": False, "seen": []}

    def f(text):
        state["seen"] += [Ticket(text, 1)]
        return text.upper() if state["up"] else 1 / 0

    first = contlab.compare("d.csv", [f])
    state["up"] = True
    assert contlab.resume(first.run_id, [f]).models[0].passed == 2


def test_a_run_keeps_its_source_and_resumes_from_any_folder_until_that_changes(
    cli, store, monkeypatch, workspace
):
    write("app.py", "import os, part\ndef f(q):\n assert os.path.exists('up')\n return part.go(q)")
    write("part.py", "go = str.upper")
    first, second = (cli("compare", "d.csv", "-m", "app.py:f", "--json").json for _ in range(2))
    kept = store.get(first["run_id"]).provenance["code"]["app.py:f"]
    assert "part.go(q)" in kept["source"] and set(kept["files"]) == {"app.py", "part.py"}
    write("up", "")
    write("other/app.py", "def f(q): return 'the wrong file'")
    monkeypatch.chdir("other")
    assert cli("resume", first["run_id"], "--json").json["models"][0]["passed"] == 2
    assert Path.cwd() == workspace / "other"
    write("../part.py", "go = str.lower")
    refused = cli("resume", second["run_id"])
    assert refused.code == 2 and "app.py:f has changed" in refused.err


@dataclass
class Document:
    page_content: str
    metadata: dict = field(default_factory=dict)
    id: str | None = None


@dataclass
class Ticket:
    text: str
    amount: float


@pytest.mark.parametrize(
    ("answer", "text", "contexts"),
    [
        ({"reply": "a", "contexts": ["p", 7]}, "a", ["p", "7"]),
        ({"reply": "a", "contexts": []}, "a", []),
        ({"reply": {"team": "x"}}, '{"team": "x"}', None),
        ({"answer": "a"}, "a", None),
        (("a", [("d1", "some text", 0.9)]), "a", [{"id": "d1", "text": "some text"}]),
        (
            {"input": "q", "answer": "a", "context": [Document("p", {"id": 3}, "made-up")]},
            "a",
            [{"id": "3", "text": "p"}],
        ),
        ({"text": "é", "amount": 2}, '{"text": "é", "amount": 2}', None),
        (Ticket("t", 2.5), '{"text": "t", "amount": 2.5}', None),
        (["a", "b"], '["a", "b"]', None),
        (SimpleNamespace(content=[SimpleNamespace(type="text", text="a")]), "a", None),
        (4, "4", None),
        ({"text": "t", "usage": "home", "n": 1}, '{"text": "t", "usage": "home", "n": 1}', None),
        ({"choices": [{"message": {"content": "a"}}]}, "a", None),
        ({"choices": ["a"]}, '{"choices": ["a"]}', None),
        ({"messages": [{"content": "q"}, SimpleNamespace(content="a")]}, "a", None),
    ],
)
def test_the_shapes_that_applications_return(answer, text, contexts):
    reply = as_reply(answer)
    assert (reply.text, reply.contexts) == (text, contexts)


@pytest.mark.parametrize("answer", [None, object(), {"contexts": []}, {"reply": None}])
def test_what_holds_no_reply_is_an_error(answer):
    with pytest.raises(CallError):
        as_reply(answer)


def test_usage_and_cost_are_taken_where_given(cli):
    write("app.py", "def f(q): return {'reply': q, 'usage': {'prompt_tokens': 3}, 'cost': 0.25}")
    assert cli("compare", "d.csv", "-m", "app.py:f", "--json").json["models"][0]["cost"] == 0.5
    assert as_reply({"reply": "", "usage": {"prompt_tokens": 3}}).input_tokens == 3


@pytest.fixture
def endpoint(server, quick_retries):
    server.respond = lambda call: web.json_response(
        {"data": [{"text": call.body["q"].upper()}], "hits": [{"text": "p"}]}
    )

    def compare(**changes):
        http = {"url": f"{server.url}/messages", "body": {"q": "{input}"}, "reply": "data.0.text"}
        return contlab.compare("d.csv", variants=[{"name": "api", "http": http | changes}])

    return compare


def test_an_endpoint_is_asked_with_its_template(endpoint, server, store):
    report = endpoint(body={"q": "{input}", "meta": ["{Category}!", 2]}, contexts="hits.*.text")
    assert (report.models[0].model, report.models[0].passed) == ("api", 2)
    assert {"q": "a", "meta": ["x!", 2]} in [call.body for call in server.calls]


def test_a_cohort_is_asked_of_its_endpoint_again_or_of_a_function(endpoint, server, cli):
    working, server.respond = server.respond, lambda _: web.json_response({"data": [{"text": "?"}]})
    endpoint()
    server.respond = working
    write("app.py", "def f(q): return q.upper()")
    cli("cohort", "save", "latest", "--name", "wrong")
    for flags, name in (((), "api"), (("-m", "app.py:f"), "app.py:f")):
        row = cli("cohort", "run", "wrong", *flags, "--json").json["models"][0]
        assert (row["model"], row["passed"]) == (name, 2)


def test_an_endpoint_is_retried_and_resumed(endpoint, server, cli):
    working = server.respond
    server.respond = lambda call: refuse([503, 429][call.number % 2], Retry_After=0)
    assert endpoint().models[0].errors == 2
    failed = len(server.calls)
    server.respond = lambda call: refuse(500) if call.number == failed + 1 else working(call)
    assert cli("resume", "latest", "--json").json["models"][0]["passed"] == 2


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (lambda: web.json_response({"other": 1}), "keys other"),
        (lambda: web.json_response({"data": [{"text": None}]}), "null"),
        (lambda: web.json_response({"error": "index is down"}), "index is down"),
        (lambda: web.Response(text="<html>", content_type="text/html"), "not JSON"),
        (lambda: refuse(422, "q is missing"), "Check the `body`"),
    ],
)
def test_an_answer_with_no_reply_is_an_error(endpoint, server, cli, response, said):
    server.respond = lambda _: response()
    assert endpoint().models[0].errors == 2
    assert said in cli("export", "latest", "--format", "jsonl").out


def test_a_key_is_sent_and_never_kept(endpoint, server, monkeypatch, cli):
    monkeypatch.setenv("MY_APP", KEY)
    server.respond = lambda call: (
        refuse(400, f"bad {call.headers['X-Api-Key']}")
        if call.body["q"] == "a"
        else web.json_response({"data": [{"text": call.headers["X-Api-Key"]}]})
    )
    endpoint(headers={"X-Api-Key": "${MY_APP}"}, url=server.url + "/messages?key=${MY_APP}")
    assert server.calls[0].headers["X-Api-Key"] == server.calls[0].request.query["key"] == KEY
    assert "[hidden]" in cli("export", "latest", "--format", "jsonl").out
    stored = [path.read_bytes() for path in Path(".contlab").rglob("*") if path.is_file()]
    assert stored and not any(KEY.encode() in each for each in stored)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, "would be stored"),
        ({"url": "http://127.0.0.1:1/?api_key=abc"}, "would be stored"),
        ({"url": "http://{category}/"}, "must look like"),
        ({"headers": {"X-Key": "${UNSET_FOR_TESTS}"}}, "UNSET_FOR_TESTS"),
        ({"body": {"q": {"input": None}}}, "with the quotes"),
        ({"body": {"q": "{questoin}"}}, "Did you mean 'question'"),
        ({"body": {"q": "{answer}"}}, "never the target"),
    ],
)
def test_a_bad_endpoint_is_refused_before_any_call(endpoint, server, changes, said):
    with pytest.raises(InputError, match=said):
        endpoint(**changes)
    assert not server.calls


@given(st.text(st.sampled_from('${}"\\\n&/? aé') | st.characters(codec="utf-8")) | st.just("${K}"))
def test_text_stays_text_in_a_body_and_an_address(text):
    from urllib.parse import parse_qs, urlsplit

    for body in ({"a": "{input}", "b": "<{{input}}>"}, '{"a": {input}, "b": "<{input}>"}'):
        target = HttpTarget(url="http://127.0.0.1/ask?q={input}", body=body)
        url, _, sent = target.filled({"input": text}, {"K": KEY})
        assert sent == {"a": text, "b": f"<{text}>"}
        assert parse_qs(urlsplit(url).query, keep_blank_values=True) == {"q": [text]}


@pytest.mark.parametrize("path", ["a.1.b", "a[1].b", "$.a[-1].b"])
def test_paths_into_an_answer(path):
    assert at_path({"a": [{}, {"b": 5}]}, path) == 5
