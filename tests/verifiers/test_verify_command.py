import json

import pytest

CODE = {"type": "python_unittest", "test_source": "def test_it(): assert x == 1"}


def rows(workspace, *given, name="rows.jsonl"):
    (workspace / name).write_text("".join(json.dumps(row) + "\n" for row in given))
    return name


def test_each_row_gets_a_verdict_and_a_failure_exits_1(cli, workspace):
    short = {"type": "regex", "pattern": r"\w+( \w+){0,2}"}
    file = rows(
        workspace,
        {"verifier": short, "reply": "<think>Keep it short.</think>Deep blue"},
        {"verifier": short, "reply": "Keep it short.</think>Deep blue"},
        {"Verifier": "number", "Target": 8, "Reply": "I get 48"},
        {"verifier": {"type": "exact", "expected": "a"}, "reply": " a\ud83d"},
        {"verifier": "chrf", "target": "cat", "reply": "cat"},
    )
    ran = cli("verify", file, "--json")
    assert ran.code == 1
    assert [(each["passed"], each["code"]) for each in ran.json["results"]] == [
        (True, "ok"),
        (True, "ok"),
        (False, "out_of_tolerance"),
        (False, "mismatch"),
        (None, "ok"),
    ]
    assert "2 passed, 2 failed, 1 with only a score" in cli("verify", file).out


def test_a_reply_is_judged_with_its_whitespace(cli, workspace):
    file = rows(workspace, {"verifier": {"type": "exact", "expected": " a\n"}, "reply": " a\n"})
    assert cli("verify", file).code == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"reply": "a"}', "needs `verifier` and `reply`"),
        ('{"verifier": {"type": "regex", "pattern": "("}, "reply": "a"}', "regular expression"),
        ('{"verifier": "exact", ', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_row_is_named(cli, workspace, line, said):
    (workspace / "rows.jsonl").write_text(f"\ufeff\r\n{line}\r\n")
    ran = cli("verify", "rows.jsonl")
    assert (ran.code, ran.out) == (2, "")
    assert "rows.jsonl, line 2" in ran.err
    assert said in ran.err


@pytest.mark.linux
def test_code_runs_only_when_allowed(cli, workspace, server):
    code = "x = 1"
    file = rows(workspace, {"verifier": CODE, "reply": code, "input": code})
    for command in (("verify", file), ("compare", file, "-m", server.model())):
        ran = cli(*command)
        assert (ran.code, "--allow-code" in ran.err) == (2, True)
    assert not server.calls
    assert cli("verify", file, "--allow-code").code == 0
    compared = cli("compare", file, "-m", server.model(), "--allow-code", "--json")
    assert compared.json["models"][0]["passed"] == 1
