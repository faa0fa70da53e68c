"""eval.yaml, its schema, and `init`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

import contlab
from contlab.lab import init
from tests.docs.pages import ROOT, Page
from tests.lab.test_applications import write

ROWS = "question,answer\na,A\nb,B\nc,x\n"
START = "dataset: d.csv\nmodels: [app.py:f]\n"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def project():
    write("evals/d.csv", ROWS)
    write("evals/app.py", "HOW = open('how.txt').read()\ndef f(q): return getattr(q, HOW)()")
    write("evals/how.txt", "upper")
    write("evals/eval.yaml", START)


@pytest.fixture(scope="module")
def validator():
    Draft7Validator.check_schema(schema := json.loads(init.schema()))
    return Draft7Validator(schema)


def passed(report):
    return {row["model"]: row["passed"] for row in report["models"]}


def test_every_path_starts_from_the_files_own_folder(cli, project, server, store, validator):
    write("evals/loose.yaml", "{type: exact, case_sensitive: false}")
    write("evals/old.csv", "id,reply\n1,A\n2,no\n3,no\n")
    write("evals/pkg/m.py", "def size(reply): return len(reply)")
    text = f"""
dataset: d.csv
model:
  - app.py:f
  - file/old.csv
  - {{name: terse, model: "{server.model()}", system: Be brief., max-tokens: 7}}
verifier: loose.yaml
metrics: {{strict: {{type: exact}}, size: "pkg.m:size"}}
max-tokens: 9
tag: nightly
"""
    write("evals/eval.yaml", text)
    validator.validate(yaml.safe_load(text))
    report = cli("compare", "evals/eval.yaml", "--json").json
    assert passed(report) == {"app.py:f": 2, "file/old.csv": 1, "terse": 2}
    assert {
        name: m["mean"]
        for name, m in report["models"][2]["metrics"].items()
        if name in ("strict", "size")
    } == {"strict": 0, "size": 1}
    assert server.calls[0].body["max_tokens"] == 7
    run = store.get(report["run_id"])
    assert (run.tags, run.params["eval_file"]) == (["nightly"], "../evals/eval.yaml")
    assert not Path("evals/.contlab").exists()


def test_only_flags_that_were_given_override_it(cli, project):
    write("evals/eval.yaml", START + "samples: 2\nlimit: 2\nmetrics: [exact]")
    assert cli("compare", "evals/eval.yaml", "--json").json["calls"] == 4
    ran = cli("compare", "evals/eval.yaml", "--samples", "1", "--metric", "chrf", "--json")
    assert ran.json["calls"] == 2
    assert {"exact", "chrf"} <= ran.json["models"][0]["metrics"].keys()
    assert contlab.compare("evals/eval.yaml", limit=3).calls == 6


def test_a_flags_path_starts_from_where_it_was_typed(cli, project):
    write("app.py", "def g(q): return 'X'")
    write("v.yaml", "{type: exact, case_sensitive: false}")
    flags = "-m", "app.py:g", "-m", "app.py:f", "--verifier", "v.yaml"
    report = cli("compare", "evals/eval.yaml", *flags, "--json").json
    assert passed(report) == {"app.py:g": 1, "app.py:f": 2}


def test_a_verifier_flag_replaces_the_files_judge(cli, project, server):
    write("evals/eval.yaml", START + f"judge: {server.model()}\nrubric: relevance")
    assert cli("compare", "evals/eval.yaml", "--verifier", "exact").code == 0
    assert not server.calls


def test_check_and_a_dry_run_read_it_and_call_nothing(cli, project):
    assert cli("check", "evals/eval.yaml", "--json").json["items"] == 3
    assert cli("compare", "evals/eval.yaml", "--dry-run", "--json").json["items"] == 3
    write("evals/eval.yaml", START.replace(":f", ":ff"))
    ran = cli("check", "evals/eval.yaml")
    assert ran.code == 1 and "Did you mean 'f'" in ran.out
    write("evals/old.csv", "old,target\na,a")
    write("evals/eval.yaml", "dataset: old.csv\nmodel: column/old")
    assert cli("check", "evals/eval.yaml").code == 0
    assert cli("runs", "--json").json == []


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("verifer: qa", 3, "Did you mean 'verifier'"),
        ("providers: []", 3, "Did you mean 'models'"),
        ("variants:\n- name: a\n  modle: b", 5, "Did you mean 'model'"),
        ("variants:\n- name: a\n  http:\n    url: x\n    repyl: b", 7, "Did you mean 'reply'"),
        ("metrics:\n  a: chrf\n  b:\n    rubrik: relevance", 6, "Did you mean 'rubric'"),
        ("metrics:\n  a:\n    type: exact\n    trimm: true", 6, "Did you mean 'trim'"),
        ("verifier:\n  type: exact\n  trimm: true", 5, "Did you mean 'trim'"),
        ("verifier: lable", 3, "Did you mean 'label'"),
        ("limit: 2\nconcurrency: 0", 4, "greater than or equal to 1"),
        ("allow-unconfined-code: true", 3, "Give --allow-unconfined-code on the command line"),
    ],
)
def test_a_fault_gets_its_line_and_the_schema_finds_it_too(cli, validator, text, line, said):
    write("eval.yaml", START + text)
    ran = cli("compare", "eval.yaml")
    assert ran.code == 2 and f"eval.yaml, line {line}: " in ran.err and said in ran.err
    assert not validator.is_valid(yaml.safe_load(START + text))


def test_the_schema_takes_the_examples_and_the_manuals(validator):
    texts = [path.read_text() for path in ROOT.glob("examples/*/eval*.yaml")]
    texts += [each for each in Page("applications").texts("yaml") if "dataset:" in each]
    assert len(texts) > 3
    for text in texts:
        validator.validate(yaml.safe_load(text))


def test_a_run_has_the_commit_of_the_files_own_repository(cli, project, store):
    def git(*words):
        command = ["git", "-C", "evals", "-c", "user.name=t", "-c", "user.email=t@t", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def state():
        found = store.get(cli("compare", "evals/eval.yaml", "--json").json["run_id"]).provenance
        return found["commit"], found["dirty"]

    git("init")
    git("add", "app.py")
    git("commit", "-m", "without the eval file")
    assert state() == (git("rev-parse", "HEAD"), True)
    git("add", ".")
    git("commit", "-m", "all")
    assert state() == (git("rev-parse", "HEAD"), False)
    write("evals/app.py", "def f(q): return q")
    assert state()[1] is True


def test_from_a_csv_and_an_app_to_a_gate_in_three_commands(cli):
    rows = [
        f"{word} {n},{team}"
        for n in range(15)
        for word, team in (("refund", "billing"), ("crash", "bugs"))
    ]
    write("tickets.csv", "\n".join(["Ticket,Category", *rows]))
    write("app.py", "def classify(text): return 'billing' if 'refund' in text else 'bugs'")
    assert cli("init").code == 0
    assert cli("compare", "eval.yaml").code == 0
    assert cli("gate", "latest", "--min-accuracy", "0.8").code == 0
    write("app.py", "def classify(text): return 'billing'")
    assert cli("compare", "eval.yaml").code == 0
    assert cli("gate", "latest", "--min-accuracy", "0.8").code == 1
    assert cli("gate", "latest", "--baseline", "previous").code == 1


PLAIN = "def helper(x): ...\ndef answer(q): return helper(q) or 'A'\ndef main(args): answer(args)"
LONG = "one two three four five six seven eight nine ten"


@pytest.mark.parametrize(
    ("table", "app", "chosen"),
    [
        ("question,answer\nq,4\nr,5.5", PLAIN, ("question", "answer", "number", [])),
        ("question,answer\nq,007\nr,008", PLAIN, ("question", "answer", "qa", ["f1"])),
        ("query,expectedAnswer\nq,Paris\nr,Rome", PLAIN, ("query", "expectedAnswer", "qa", ["f1"])),
        (
            f"prompt,ground_truth\nq,{LONG}\nr,x {LONG}",
            PLAIN,
            ("prompt", "ground_truth", "f1", ["f1"]),
        ),
        (
            "id,Review Text,sentiment\n1,good,1\n2,bad,0",
            PLAIN,
            ("Review Text", "sentiment", "label", []),
        ),
        ("question,A,B,answer\nq,x,y,A\nr,x,y,B", PLAIN, ("question", "answer", "choice", [])),
        ('input,target\nq,"{""a"": 1}"\nr,"{""a"": 2}"', PLAIN, ("input", "target", "fields", [])),
        (
            "Frage;Antwort\nWo liegt Bonn?;Rhein\nWo liegt Ulm?;Donau",
            PLAIN,
            ("Frage", "Antwort", "qa", ["f1"]),
        ),
        (
            "text,label,priority\nx,a,P0\ny,b,P1",
            "def answer(q): return 'P0' if q else 'P1'",
            ("text", "priority", "label", []),
        ),
        ("question\nq\nr", PLAIN, ("question", None, None, [])),
        (
            "email,team,order,lang\nhello,a,1,en\nhi,b,2,en",
            "def answer(q): return {'team': 'a', 'order': 1}",
            ("email", "team,order", "fields", []),
        ),
        (
            "question,answer,gold_docs\nq,Paris,d1\nr,Rome,d2",
            "def answer(q): return {'reply': 'Paris', 'contexts': ['d1']}",
            ("question", "answer", "qa", ["f1", "recall", "mrr"]),
        ),
    ],
)
def test_a_starter_fits_its_dataset_and_runs(cli, validator, table, app, chosen):
    write("my data.csv", table)
    write(
        "docs.jsonl", '{"id": "d1", "text": "one"}\n{"id": "d2", "text": "two"}\n' * bool(chosen[1])
    )
    write("app.py", app)
    started = cli("init", "--json").json
    assert tuple(started[key] for key in ("input", "target", "verifier", "metrics")) == chosen
    text = Path("eval.yaml").read_text()
    assert text.startswith("# yaml-language-server: $schema=eval.schema.json")
    validator.validate(yaml.safe_load(text))
    row = cli("compare", "eval.yaml", "--json").json["models"][0]
    assert (row["model"], row["errors"]) == ("app.py:answer", 0)
    assert set(chosen[3]) <= row["metrics"].keys()


def test_with_no_app_a_starter_scores_stored_replies_or_instructs_a_model(cli, server):
    write("a.csv", "text,label,prediction\nx,true,true\ny,no: never,true")
    write("b.csv", "text,label\nx,true\ny,no: never")
    cli("init", "a.csv")
    assert passed(cli("compare", "eval.yaml", "--json").json) == {"column/prediction": 1}
    Path("eval.yaml").unlink()
    cli("init", "b.csv")
    cli("compare", "eval.yaml", "-m", server.model())
    assert "no: never, true" in server.calls[0].body["messages"][0]["content"]


def test_init_overwrites_nothing(cli):
    write("d.csv", ROWS)
    write("eval.schema.json", "mine")
    assert cli("init").code == 0
    write("eval.yaml", "mine")
    assert cli("init").code == 2
    assert Path("eval.yaml").read_text() == Path("eval.schema.json").read_text() == "mine"


def test_init_prefers_a_dataset_in_this_folder_to_a_better_named_one_below(cli):
    Path("examples").mkdir()
    Path("examples/questions.csv").write_text("input,target\na,b\nc,d\n")
    Path("tickets.csv").write_text("ticket,label\nIt broke today,bug\nHow much is it?,sales\n")
    assert cli("init", "--json").json["dataset"] == "tickets.csv"
