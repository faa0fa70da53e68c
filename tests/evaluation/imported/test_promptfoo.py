import json
from pathlib import Path

import pytest

from tests.support.eval_logs import KEY, counts, promptfoo_log, warnings
from tests.support.eval_logs import promptfoo_row as row


def test_each_provider_and_prompt_is_a_variant_whatever_the_order_of_rows(cli):
    columns = [("p", "Say"), ("p", "Shout"), ("q", "Say"), ("q", "Say")]
    rows = [
        row(test, at, test >= at, provider=provider, prompt=prompt)
        for test in (2, 0, 1)
        for at, (provider, prompt) in enumerate(columns)
    ]
    made = cli("import", promptfoo_log("out.json", rows), "--json").json
    assert counts(made) == {
        "p | Say": (3, 3, 0),
        "p | Shout": (2, 3, 0),
        "q | Say": (1, 3, 0),
        "q | Say (2)": (0, 3, 0),
    }
    failed = cli("failures", "latest", "--model", "p | Shout", "--json").json["failures"]
    assert [(f["asked"], f["expected"], f["got"]) for f in failed] == [
        ("Shout city 0", "city 0", "no")
    ]


def test_a_failed_call_or_grader_is_an_error_and_both_pass_rates_are_given(cli):
    down = {"response": {"error": "500"}, "failureReason": 2, "gradingResult": None}
    grader = {"componentResults": [{"pass": False, "metadata": {"graderError": True}}]}
    rows = [row(0), row(1, 0, False), row(2, 0, False, **down)]
    rows += [row(3, 0, False, gradingResult=grader)]
    log = promptfoo_log("out.json", rows, stats={"successes": 1, "failures": 2, "errors": 1})
    made = cli("import", log, "--json").json
    assert counts(made) == {"p": (1, 2, 2)}
    assert "is 0.25 in the log, and 0.5 here" in warnings(made)["headline_differs"]


def test_repeats_are_samples_and_named_scores_are_metrics(cli):
    rows = [row(at, city="AB"[at // 2], namedScores={"tone": at / 4}) for at in range(4)]
    made = cli("import", promptfoo_log("out.json", rows), "--json").json
    assert (made["items"], made["samples"]) == (2, 2)
    assert made["models"][0]["metrics"]["tone"]["mean"] == 0.375
    by_tone = cli("import", "out.json", "--metric", "tone", "--json").json
    assert by_tone["models"][0]["mean_score"] == 0.375


def test_a_cached_replys_time_is_unknown(cli):
    cached = row(0, latencyMs=2, response={"output": "x", "cached": True})
    made = cli("import", promptfoo_log("out.json", [cached, row(1, latencyMs=800)]), "--json").json
    assert made["models"][0]["latency_p50"] == 0.8


@pytest.mark.parametrize("layout", ["version 1", "version 2", "jsonl"])
def test_older_layouts_and_jsonl_are_read(cli, layout):
    down = {"response": {"error": "500"}, "gradingResult": None}
    rows = [row(0), row(1, 0, False), row(2, 0, False, **down)]
    for each in rows if layout != "jsonl" else ():
        for key in ("testIdx", "promptIdx", "testCase", "failureReason"):
            each.pop(key, None)
    text = {
        "version 1": json.dumps({"version": 1, "results": rows}),
        "version 2": json.dumps({"results": {"version": 2, "results": rows}}),
        "jsonl": "\n".join(map(json.dumps, rows)),
    }[layout]
    (path := Path("out.jsonl" if layout == "jsonl" else "out.json")).write_text(text)
    assert counts(cli("import", path, "--json").json) == {"p": (1, 2, 1)}


def test_a_new_prompt_and_order_pair_but_a_changed_assertion_is_noticed(cli):
    promptfoo_log("old.json", [row(at, city=city) for at, city in enumerate("ABC")])
    rows = [row(at, 0, city != "A", city=city, prompt="New") for at, city in enumerate("CBA")]
    cli("import", promptfoo_log("new.json", rows))
    changed = cli("diff", "old.json", "latest", "--json").json
    assert (changed["models"][0]["n"], changed["models"][0]["broke"]) == (3, 1)
    assert "verifier_differs" not in warnings(changed)
    rows[0]["testCase"]["assert"][0]["type"] = "icontains"
    cli("import", promptfoo_log("new.json", rows))
    assert cli("gate", "latest", "--baseline", "old.json").code == 1


def test_a_key_in_an_address_or_a_variable_is_not_kept(cli):
    only = row(0, provider=f"https://host/chat?key={KEY}")
    only["vars"]["apiKey"] = KEY
    cli("import", promptfoo_log("out.json", [only]))
    exported = cli("export", "latest").out
    assert "https://host/chat" in exported and KEY not in exported
