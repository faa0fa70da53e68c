"""A result ends with one or two commands that work when they are pasted."""

import ast
from pathlib import Path

import pytest

import contlab.cli
from tests.support.logs import experiment
from tests.support.suggestions import next_steps, parse


@pytest.fixture
def after(cli):
    """Runs a command, and gives those that it suggests."""

    def steps(*words, code=0):
        ran = cli(*words)
        assert ran.code == code, ran.err
        return next_steps(ran.out)

    return steps


def test_every_suggestion_in_the_source_parses():
    """Also on paths that no test takes. A word that is computed stands as `1`."""
    checked = 0
    for file in Path(contlab.cli.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            match node:
                case ast.Call(ast.Name("print_next"), [_, ast.Constant(name), *rest]):
                    rest = [each for each in rest if not isinstance(each, ast.Starred)]
                    if name != "deploy" or isinstance(rest[0], ast.Constant):
                        parse([name, *map(_word, rest)])
                        checked += 1
    assert checked > 60


def _word(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_word, node.values))
    return node.value if isinstance(node, ast.Constant) else "1"


def test_following_the_suggestions_leads_through_an_evaluation(cli, after):
    rows = "".join(f"q{at},{'yes' if at < 3 else 'no'}\n" for at in range(15))
    Path("my data.csv").write_text(f"input,target\n{rows}")
    Path("app.py").write_text("def answer(question):\n    return 'yes'\n")
    compare, gate = after("init")
    assert after("check", "eval.yaml") == after(*compare, "--estimate") == [compare]
    (failures,) = after(*compare)
    more, save = after(*failures)
    assert after(*more) == [save]
    (again,) = after(*save)
    after(*again)
    after(*compare)
    (diff,) = after(*gate)
    assert after(*diff)[0][0] == "failures"
    exported = cli("export", "latest", "--out", "old run.jsonl")
    assert exported.out == ""
    after(*next_steps(exported.err)[0])
    after(*after("runs")[0])
    for words in (compare, failures, save, gate, diff, ["runs"], ["check", "eval.yaml"]):
        ran = cli(*words, "--json")
        assert ran.json and "contlab " not in ran.err
    piped = cli("export", "latest")
    assert "contlab " not in piped.out + piped.err


def test_following_the_suggestions_leads_through_training(after):
    (review,) = after("run", experiment())
    (go_on,) = after(*review)
    assert go_on[0] == "continue"
    *_, lineage = after(*go_on[:-1], 1, "--yes")
    after(*after(*lineage)[0])
    assert after("diff", "previous", "latest")[0][0] == "review"
    logs, review = after("run", experiment("raise ValueError"), code=4)
    assert logs[0] == "logs" and after(*review)


def test_a_failed_check_suggests_itself_as_it_was_typed(after):
    Path("bad one.csv").write_text("id,q,target\n1,a,b\n1,c,d\n")
    typed = ["check", "bad one.csv", "--input", "q"]
    assert after(*typed, code=1) == [typed]


def test_failures_with_errors_and_further_pages_still_end_with_two(cli, after):
    Path("data.csv").write_text("input,target\n" + "".join(f"{at},x\n" for at in range(12)))
    Path("app.py").write_text("def answer(question):\n    return str(1 // int(question))\n")
    cli("compare", "data.csv", "-m", "app.py:answer")
    assert [words[0] for words in after("failures", "latest")] == ["failures", "resume"]


@pytest.mark.parametrize(
    "typed",
    ["runs", "cache clear", "presets", "models", "study --list", "corpus search qqq", "ledger ."],
)
def test_a_listing_suggests_a_command_with_nothing_to_fill_in(after, typed):
    experiment()
    assert not any(word.isupper() for words in after(*typed.split()) for word in words)


def test_previous_is_the_earlier_training_run_of_the_same_name(cli):
    ids = [cli("run", experiment(name=name), "--json").json["run_id"] for name in "aba"]
    assert cli("diff", "previous", "latest", "--json").json["before"]["run_id"] == ids[0]
    assert "Give the ids of two runs" in cli("diff", "previous", ids[1]).err
