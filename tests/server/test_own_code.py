"""A request runs none of the user's code and reads nothing outside, however it is put."""

import json
from pathlib import Path

import pytest

from contlab.errors import InputError
from contlab.lab.api import USE_CASES
from contlab.lab.remote import prepare
from tests.lab.test_applications import write

SHELL, OUTSIDE = "only from the command line", "not inside the workspace"
HTTP = {"name": "a", "http": {"url": "http://127.0.0.1:1/", "body": "{input}"}}


@pytest.fixture(autouse=True)
def inner_workspace(workspace, monkeypatch):
    write("outside.csv", "id,reply\n1,secret\n")
    write("in/sub/d.csv", "input,target,old\na,a,a\n")
    for folder in ("in", "in/sub"):
        write(f"{folder}/app.py", "open(__file__ + '.ran', 'w')\ndef f(q): return q")
    monkeypatch.chdir("in")
    yield
    assert not list(Path().rglob("*.ran"))


CASES = [
    ({"models": ["app.py:f"]}, SHELL),
    ({"models": ["app:f"]}, SHELL),
    ({"verifier": "app.py:f"}, SHELL),
    ({"metrics": ["m=app.py:f"]}, SHELL),
    ({"metrics": ['m={"verifier": "app.py:f"}']}, SHELL),
    ({"metrics": ['m={"function": "app.py:f"}']}, SHELL),
    ({"models": ["file/{outside}"]}, OUTSIDE),
    ({"models": ["hf/{outside}"]}, OUTSIDE),
    ({"metrics": ["m={outside}"]}, OUTSIDE),
    ({"metrics": ['m={"judge": "openai/m", "rubric": "{outside}"}']}, OUTSIDE),
    ({"metrics": ['m={"judge": "local/{outside}", "rubric": "relevance"}']}, OUTSIDE),
]


def filled(values, workspace):
    text = json.dumps({"models": ["column/old"]} | values)
    return json.loads(text.replace("{outside}", str(workspace / "outside.csv")))


@pytest.mark.parametrize(("values", "said"), CASES)
def test_in_a_request(api, workspace, values, said):
    body = {"dataset": "sub/d.csv"} | filled(values, workspace)
    for name in ("compare", "estimate"):
        answer = api.post(f"/api/lab/{name}", json=body)
        assert answer.status_code >= 400 and said in answer.text


@pytest.mark.parametrize(
    ("values", "said"),
    [
        *CASES,
        ({"models": [HTTP]}, SHELL),
        ({"variants": [HTTP]}, SHELL),
        ({"variants": "v.yaml"}, SHELL),
        ({"toolbox": "app.py"}, SHELL),
        ({"tools": "app.py"}, SHELL),
        ({"mcp": "python app.py"}, SHELL),
        ({"allow-code": True}, SHELL),
        ({"api_key_env": "HOME"}, SHELL),
        ({"dataset": "../../outside.csv"}, OUTSIDE),
        ({"rubric": "../../outside.csv"}, OUTSIDE),
        ({"variants": "../../outside.csv"}, OUTSIDE),
        ({"verifier": "../../outside.csv"}, OUTSIDE),
    ],
)
def test_in_an_eval_file(store, workspace, values, said):
    write("sub/v.yaml", json.dumps([HTTP]))
    write("sub/eval.yaml", json.dumps({"dataset": "d.csv"} | filled(values, workspace)))
    for name in ("compare", "estimate", "check"):
        with pytest.raises(InputError, match=said):
            prepare(store, USE_CASES[name], {"dataset": "sub/eval.yaml"}, for_agent=True)


def test_an_eval_file_that_names_no_code_runs(store):
    write("sub/old.csv", "id,reply\n1,a\n")
    write("sub/eval.yaml", "dataset: d.csv\nmodels: [file/old.csv]")
    report = prepare(store, USE_CASES["compare"], {"dataset": "sub/eval.yaml"})()
    assert (report.models[0].model, report.models[0].passed) == ("file/old.csv", 1)


def test_a_baseline_is_inside_the_workspace(store):
    with pytest.raises(InputError, match=OUTSIDE):
        prepare(store, USE_CASES["gate"], {"run": "latest", "baseline": "../outside.csv"})


def test_a_run_that_a_person_started_can_be_looked_into_and_resumed(store, cli):
    write("sub/mine.py", "import os\ndef f(q): return 'b' * os.path.getsize(__file__ + '.up')")
    write("sub/eval.yaml", "dataset: d.csv\nmodels: [mine.py:f]\nmetrics: {mine: chrf}")
    assert cli("compare", "sub/eval.yaml").code == 4
    write("sub/mine.py.up", "1")

    def asked(name, /, **values):
        return prepare(store, USE_CASES[name], {"run": "latest"} | values)()

    assert asked("resume").models[0].n == 1
    assert len(asked("failures", models=["mine.py:f"]).failures) == 1
    assert asked("gate", baseline="latest", metrics=["mine"]).passed
    asked("save_cohort", name="wrong")
    again = USE_CASES["run_cohort"]
    assert prepare(store, again, {"cohort": "wrong"})().calls == 1
    with pytest.raises(InputError, match="what an application is sent"):
        prepare(store, again, {"cohort": "wrong", "params": {"path": "x"}})()
