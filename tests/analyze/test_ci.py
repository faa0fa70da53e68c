"""A file as the baseline, the Markdown comment, and the recipes of docs/ci.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from contlab.analyze.exports import markdown
from contlab.errors import InputError
from contlab.evaluation.plan import Judge, MetricSpec
from contlab.lab.api import USE_CASES
from contlab.lab.remote import prepare
from tests.docs.pages import Page
from tests.support.stored_runs import LETTERS, stored_run

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = "<img src=x> @octocat [a](http://x.y) `c` | \\| **b** _i_ &amp; #12 www.x.y\n# H\n```"


def application(answer):
    Path("app.py").write_text(f"def answer(text):\n    return {answer}\n")


@pytest.fixture
def project(cli):
    """With a committed baseline, and no lab."""
    Path("q.csv").write_text("input,target\n" + "".join(f"a {n},A {n}\n" for n in range(30)))
    Path("eval.yaml").write_text("dataset: q.csv\nmodels: [app.py:answer]\nmetrics: {near: chrf}\n")
    application("text.upper()")
    assert cli("compare", "eval.yaml").code == 0
    assert cli("export", "latest", "--out", "baseline.jsonl").code == 0
    shutil.rmtree(".contlab")


@pytest.mark.integration
def test_the_pytest_recipe(project):
    Path("test_quality.py").write_text(Page("ci").texts("python")[0])
    application("text")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_quality.py"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 1 and "did worse by 100.0 points" in ran.stdout, ran.stdout


def test_the_pytest_recipe_passes_the_same_code(project):
    exec(Page("ci").texts("python")[0] + "\ntest_the_application_is_no_worse()", {})
    assert Path(".contlab").is_dir()


@pytest.mark.integration
def test_the_workflows_own_steps(project):
    steps = yaml.safe_load(Page("ci").texts("yaml")[0])["jobs"]["gate"]["steps"]
    script = [step["run"] for step in steps if step.get("run", "").startswith("contlab")]
    application("text")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = [
        subprocess.run(["bash", "-ec", line], env=os.environ | path, check=False) for line in script
    ]
    assert [each.returncode for each in ran] == [0, 1]
    assert "| 1 | a 0 | A 0 | A 0 | a 0 |" in Path("comment.md").read_text()


def test_diff_names_the_code_that_changed(project, cli):
    cli("compare", "eval.yaml")
    application("text")
    cli("compare", "eval.yaml")
    assert "Changed code: app.py" in cli("diff", "previous", "latest").out


def test_a_file_gives_what_its_run_gives_and_leaves_no_run(cli, store):
    def run(share):
        cells = [
            {
                **LETTERS["P" if at % 10 < share else "F"],
                "metrics": {"parts": [at % 3 * share / 2, 1.0]},
                "label": ("ab"[at % 2], "ab"[at % 2] if at % 10 < share else "(none)"),
            }
            for at in range(60)
        ]
        used = lambda at: {"latency": share + at, "input_tokens": share, "output_tokens": 1}  # noqa: E731
        grouped = lambda at: {"cluster": str(at // 2)}  # noqa: E731
        return stored_run(store, {"m": cells}, samples=2, item=grouped, reply=used).run.run_id

    old, new = run(9), run(5)
    cli("export", old, "--out", "old.jsonl"), cli("export", new, "--out", "new.jsonl")
    flags = ("--metric=all", "--metric=latency", "--metric=tokens", "--json")
    wanted = cli("diff", old, new, *flags).json["models"]
    assert len(wanted) == 6
    assert cli("diff", "old.jsonl", "new.jsonl", *flags).json["models"] == wanted
    gated = cli("gate", "latest", "--baseline", "old.jsonl", *flags)
    assert (gated.code, gated.json["baseline_id"], gated.json["models"]) == (1, "old.jsonl", wanted)
    assert len(store.runs()) == 2
    missing = cli("gate", "latest", "--baseline", "gone.jsonl")
    assert missing.code == 2 and "gone.jsonl" in missing.err


def test_a_file_of_an_earlier_release_is_a_baseline_only_if_its_verdicts_stand(cli, store):
    for text, code in (("1", 0), ("2", 1)):
        stored_run(
            store, {"m": "P"}, reply=lambda at, text=text: {"text": text}, verifier_version=0
        )
        cli("export", "latest", "--out", "old.jsonl")
        stored_run(store, {"m": "P"})
        assert cli("gate", "latest", "--baseline", "old.jsonl").code == code


def test_an_export_names_no_setting_and_no_place_on_this_machine(cli, store):
    judge = Judge(model="j", rubric="Be fair.", api_key_env="PRIVATE")
    metrics = {"a": MetricSpec(judge=judge), "b": MetricSpec(function="f", reference="/PRIVATE")}
    plan = {"api_key_env": "PRIVATE", "endpoints": {"m": "PRIVATE"}, "judge": judge}
    stored_run(store, {"m": "P"}, metrics=metrics, **plan)
    exported = cli("export", "latest").out
    assert "Be fair." in exported and "PRIVATE" not in exported


@given(st.lists(st.sampled_from([*"\\`*_~[]()<>|&#@!:;$ \na1/.", "www.", "&lt;"])).map("".join))
def test_any_text_stays_text_in_a_cell(raw):
    tokens = PARSER.parse(f"| h | i |\n|---|---|\n| {markdown.text(raw, 1000)} | end |")
    *_, cell, end = (token.children for token in tokens if token.type == "inline")
    shown = "".join(part.content for part in cell)
    assert {part.type for part in cell} <= {"text"} and end[0].content == "end"
    assert shown.replace("\u200b", "") == " ".join(raw.split())
    assert not re.search(r"@\w|#\d|://|www\.", shown)


def test_a_comment_is_bounded_and_holds_no_markup_of_a_models_or_a_users(cli, store):
    def run(value):
        figures = {f"{MARKUP[:40]}{at}": value for at in range(30)}
        error = {**LETTERS["E"], "error": MARKUP}
        cells = [{**LETTERS["P" if value else "F"], "metrics": figures}] * 30 + [error]
        hostile = lambda at: {"id": f"{at}{MARKUP}", "input": f"{MARKUP}{at}"}  # noqa: E731
        reply = lambda at: {"text": MARKUP * 100}  # noqa: E731
        return stored_run(store, {MARKUP: cells}, item=hostile, reply=reply).run.run_id

    old, new = run(1.0), run(0.0)
    for command in (
        ["gate", new, "--baseline", old, "--metric=all"],
        ["diff", old, new],
        ["export", new],
    ):
        comment = cli(*command, "--format", "md").out
        parts = [part for token in PARSER.parse(comment) for part in token.children or ()]
        assert {part.type for part in parts} <= {
            "text",
            "code_inline",
            "strong_open",
            "strong_close",
        }
        assert "<" not in comment and "@octocat" not in comment and "octocat" in comment
        assert len(comment.encode()) < 60_100


def test_a_request_may_name_only_a_baseline_inside_the_workspace(cli, store, tmp_path_factory):
    stored_run(store, {"m": "PP"})
    outside = tmp_path_factory.mktemp("outside") / "old.jsonl"
    for path in (outside, "old.jsonl"):
        cli("export", "latest", "--out", path)
    asked = {"run": "latest", "metrics": ["latency"], "min": {"accuracy": 1}}
    assert prepare(store, USE_CASES["gate"], asked | {"baseline": "old.jsonl"})().passed
    with pytest.raises(InputError, match="not inside the workspace"):
        prepare(store, USE_CASES["gate"], asked | {"baseline": str(outside)})
