import json
from pathlib import Path

import pytest

from contlab.evaluation.stored import Evaluation
from tests.docs.pages import Page
from tests.support.server import Say
from tests.support.suites import results, saved

NAMES = "arc bfcl gsm8k hellaswag humaneval ifeval math mbpp mmlu mmlu-pro mt-bench nq-open squad"
OWN = "version: 1\nsummary: Ours.\nsource: Our wiki\n"


def pro(number, worked=""):
    asked = {"question_id": number, "question": f"Q{number}?", "options": ["x", "y", "N/A"]}
    return asked | {"answer": "B", "cot_content": worked, "category": "law"}


@pytest.fixture
def compare(cli, server):
    """On one question of MMLU-Pro, with its examples beside it."""
    worked = "A: Let's think step by step. Hm. The answer is (B)."
    saved(*(pro(number, worked) for number in range(5)), name="validation.jsonl")
    saved(pro(70), name="test.jsonl")
    return lambda *flags: cli(
        "compare", "test.jsonl", "--preset", "mmlu-pro", "-m", server.model(), "--json", *flags
    )


def summary(store):
    return Evaluation.find(store, "latest").plan.protocol.summary


def codes(ran):
    return [each["code"] for each in ran.json["warnings"]]


def own(text, name="ours"):
    Path(".contlab/presets").mkdir(parents=True, exist_ok=True)
    Path(f".contlab/presets/{name}.yaml").write_text(text)


def test_mmlu_pro_is_asked_as_its_authors_ask(compare, server, store):
    compare()
    asked = "Question:\nQ{}?\nOptions:\nA. x\nB. y\nAnswer: Let's think step by step."
    solved = "".join(f"{asked.format(number)} Hm. The answer is (B).\n\n" for number in range(5))
    (message,) = server.calls[0].body["messages"]
    opening, _, rest = message["content"].partition("\n\n\n\n")
    assert "about law." in opening and rest == solved + asked.format(70)
    assert server.calls[0].body["max_tokens"] == 2048
    assert summary(store).startswith("The category's five worked examples")


@pytest.mark.parametrize(
    ("reply", "passed"),
    [
        (Say("The answer is (B).\n\nQuestion:\nThe answer is (A). And", "length"), True),
        (Say("hm.\n\nQuestion:\nThe answer is (B)."), False),
        (Say("**Question:** why? The answer is (B)."), True),
        (Say("The answer is (B). So so so so", "length"), True),
        (Say("Let me look at B and", "length"), False),
    ],
)
def test_a_reply_that_runs_on(reply, passed, compare, server, store):
    server.respond = lambda call: reply
    compare()
    assert [result.passed for result in results(store)] == [passed]


@pytest.mark.parametrize(
    ("flags", "parts"),
    [
        (["--prompt", "{question}"], "prompt"),
        (["--shots", 0, "--max-tokens", 9], "token cap, number of examples"),
        (["--verifier", "choice"], "scorer"),
        (["--system", "Be brief."], "system prompt"),
        (["--param", 'stop=["END"]'], "stop words"),
    ],
)
def test_a_flag_overrides_the_preset_and_the_report_says_so(flags, parts, compare, cli):
    assert compare(*flags).code == 0
    report = " ".join(cli("show", "latest").out.split())
    assert f"Not the published protocol. This run changes: {parts}. As published" in report


def test_flags_that_repeat_the_protocol_change_nothing(compare, store):
    compare("--shots", 5, "--max-tokens", 2048, "--metric", "contains")
    assert "Not the published" not in summary(store)


def test_a_rescore_with_another_verifier_is_not_the_protocol(compare, cli, store):
    compare()
    cli("rescore", "latest", "--verifier", "choice")
    assert "changes: scorer." in summary(store)


def test_missing_examples_are_a_warning_only_where_a_model_is_asked(compare, cli, store):
    Path("validation.jsonl").unlink()
    asked = compare()
    assert asked.code == 0 and "examples_missing" in codes(asked)
    assert "validation split is not beside" in asked.err and "solved examples" in summary(store)
    replies = saved({"id": 70, "reply": "answer is B"})
    given = cli("compare", "test.jsonl", "--preset", "mmlu-pro", "-m", f"file/{replies}", "--json")
    assert given.json["models"][0]["passed"] == 1 and "examples_missing" not in codes(given)
    assert "Not the published" not in summary(store)


def test_rows_count_from_0_only_under_a_preset(cli, server, store):
    name = saved({"question": "2+2?", "answer": "#### 4"})
    for preset, first in (("gsm8k", "0"), ("none", "1")):
        cli("compare", name, "--preset", preset, "-m", server.model())
        assert results(store)[0].item_id == first


def test_the_list_has_the_thirteen_and_the_users_own(cli):
    own(OWN)
    listed = cli("presets", "--json").json
    assert [each["name"] for each in listed] == [*NAMES.split(), "ours"]
    assert all("http" in each["source"] and each["download"] for each in listed[:-1])
    assert "ours (yours)" in cli("presets").out


def test_the_preset_in_the_manual_works(cli, server, store):
    own(Page("presets").texts("yaml")[0], "tickets")
    name = saved({"ticket": "T-1", "text": "Refund me", "team": "billing", "notes": "x"})
    server.respond = lambda call: "Billing.\nTicket: Help"
    assert cli("compare", name, "--preset", "tickets", "-m", server.model()).code == 0
    assert [(each.item_id, each.passed, each.tags) for each in results(store)] == [
        ("T-1", True, {})
    ]


def test_a_spec_is_built_from_each_rows_columns_and_the_flag_outranks_it(cli, server, store):
    own(f"{OWN}verifier: {{type: regex, pattern: {{column: Shape}}}}\n")
    name = saved(*({"input": shape, "target": "7", "shape": shape} for shape in (r"\d", "x")))
    server.respond = lambda call: "7"
    for flags, verdicts in (([], [True, False]), (["--verifier", "exact"], [True, True])):
        cli("compare", name, "--preset", "ours", "-m", server.model(), *flags)
        assert [result.passed for result in results(store)] == verdicts


def test_a_users_preset_never_passes_for_the_published_one(cli, server, store):
    own(OWN, "MMLU")
    cli("compare", saved({"input": "Hi"}), "--preset", "mmlu", "-m", server.model())
    assert Evaluation.find(store, "latest").plan.protocol.name == "mmlu (your own preset)"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("promt: x", "promt: unknown key"),
        ("shots: -1", "greater than or equal to 0"),
        ("verifier: nmber", "Did you mean 'number'?"),
        ("metrics: {a: {type: exact, trimm: true}}", "Did you mean 'trim'?"),
        ("convert: os:system", "is no converter"),
        ("convert: contlab.workspace:keep_upload", "is no converter"),
        ("loglikelihood: {summary: x, convert: 'os:system'}", "is no converter"),
        ("join: ../secrets", "join"),
        ("download: https://example.org/a.csv", "download"),
    ],
)
def test_a_fault_in_a_users_preset_names_its_line(line, message, cli):
    own(OWN + line)
    ran = cli("check", saved({"input": "Hi"}), "--preset", "ours")
    assert ran.code == 2 and "ours.yaml, line 4: " in ran.err and message in ran.err


@pytest.mark.parametrize(
    ("name", "message"), [("mmlupro", "Did you mean 'mmlu-pro'?"), ("ours", "no file to download")]
)
def test_a_preset_that_cannot_be_downloaded(name, message, cli):
    own(OWN)
    assert message in cli("check", f"preset:{name}").err


@pytest.mark.parametrize("name", ["nq-open", "mmlu-pro"])
def test_published_verdicts_are_ours_item_by_item(name, shared_data, cli, store):
    folder = shared_data / "replies"
    (entry,) = [e for e in json.loads((folder / "index.json").read_text()) if e["name"] == name]
    replies = folder / entry["replies"]
    cli("compare", folder / entry["dataset"], "--preset", name, "-m", f"file/{replies}")
    published = map(json.loads, replies.read_text().strip().split("\n"))
    ours = {result.item_id: result.passed for result in results(store)}
    assert ours == {row["id"]: row["passed"] for row in published}
