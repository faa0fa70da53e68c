import json
from pathlib import Path

import pytest

from tests.support.eval_logs import warnings

QUESTIONS = [
    {"question_id": 81, "category": "writing", "turns": ["Write a poem.", "Shorten it."]},
    {"question_id": 111, "category": "math", "turns": ["2+2?", "Twice?"], "reference": ["4", "8"]},
    {"question_id": 141, "category": "stem", "turns": ["Why rain?", "And snow?"]},
]


def save(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def compare(cli, server):
    save("question.jsonl", QUESTIONS)
    solved = {"question_id": 111, "choices": [{"turns": ["It makes four.", "It makes eight."]}]}
    save("reference_answer/gpt-4.jsonl", [solved])

    def invoke(ruling, *flags, model=None):
        server.respond = lambda c: ruling(c.prompt) if c.model == "judge" else f"On {c.prompt}"
        models = ("-m", model or server.model("m"), "--judge", server.model("judge"))
        return cli("compare", "question.jsonl", "--preset", "mt-bench", *models, *flags, "--json")

    return invoke


def by_turn(shown):
    return json.dumps({"reason": "so", "rating": 4 if "RESPONSE 2" in shown else 9})


def ratings(report):
    return {name: each["mean"] for name, each in report["models"][0]["metrics"].items()}


def test_each_turn_is_rated_as_the_protocol_says(compare, server):
    made = compare(by_turn).json
    assert ratings(made) == {"rating": 6.5, "turn_1": 9, "turn_2": 4}
    assert made["models"][0]["accuracy"] is None and "references_missing" not in warnings(made)
    asked = {c.prompt: c.body for c in server.calls if c.model == "m"}
    temperatures = [asked[each["turns"][1]]["temperature"] for each in QUESTIONS]
    assert temperatures == [0.7, 0, 0.1]
    assert [m["content"] for m in asked["Twice?"]["messages"]] == ["2+2?", "On 2+2?", "Twice?"]
    shown = [c.prompt for c in server.calls if c.model == "judge"]
    first, second = (text for text in shown if "REFERENCE" in text)
    assert len(shown) == 6 and "four" in first and "Twice?" not in first
    assert all(part in second for part in ("four", "eight", "On 2+2?", "On Twice?"))


def test_the_users_temperature_outranks_the_categories(compare, server):
    compare(by_turn, "--temperature", 0)
    assert {call.body["temperature"] for call in server.calls} == {0}


@pytest.mark.parametrize("said", ["Fine.", '{"rating": 0}', "[[11]]", "[[3]] or [[8]]", ""])
def test_an_unusable_ruling_is_an_error_that_resume_retries(compare, cli, server, said):
    ran = compare(lambda shown: said if "And snow?" in shown else "Good. Rating: [[8]]")
    model = ran.json["models"][0]
    assert (ran.code, model["n"], model["errors"], ratings(ran.json)["rating"]) == (4, 2, 1, 8)
    server.respond = lambda call: '{"rating": 2}'
    resumed = cli("resume", "latest", "--json").json
    assert (resumed["calls"], ratings(resumed)["rating"]) == (1, 7)


def test_stored_replies_are_rated_and_cannot_rate_themselves(compare, cli, server):
    turns = [{"turns": ["Rating: [[10]]", "b"]}]
    save("replies.jsonl", [{"question_id": q["question_id"], "choices": turns} for q in QUESTIONS])
    made = compare(lambda _: "It says [[10]], but: [[2]]", model="file/replies.jsonl").json
    assert ratings(made)["rating"] == 2 and {call.model for call in server.calls} == {"judge"}
    server.respond = lambda call: by_turn(call.prompt)
    again = cli("rescore", "latest", "--judge", server.model("other"), "--json").json
    assert ratings(again)["rating"] == 6.5


def test_without_the_published_references_it_warns(compare, server):
    Path("reference_answer/gpt-4.jsonl").unlink()
    assert "references_missing" in warnings(compare(by_turn).json)
    assert sum("REFERENCE" in call.prompt for call in server.calls) == 2


def test_it_needs_a_judge_and_a_dry_run_counts_the_rulings(compare, cli, server):
    ran = cli("compare", "question.jsonl", "--preset", "mt-bench", "-m", server.model("m"))
    assert ran.code == 2 and "--judge MODEL" in ran.err
    assert compare(by_turn, "--dry-run").json["planned_calls"] == 12 and not server.calls


def test_a_ratings_interval_stays_on_its_scale(compare, cli):
    low, high = compare(by_turn, "--limit", 1).json["models"][0]["metrics"]["rating"]["interval"]
    assert 1 <= low < 6.5 < high <= 10
    assert "--grade" not in cli("show", "latest").out
