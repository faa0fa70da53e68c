"""Figures that measure the verifier are not published as facts about a model."""

import json
import re

import pytest

from contlab.analyze.report import report
from contlab.evaluation.plan import Judge
from contlab.evaluation.stored import Evaluation
from tests.support.stored_runs import stored_run
from tests.support.suites import saved


@pytest.fixture
def sums(server):
    return saved(*({"input": f"What is {n} plus 7?", "target": str(n + 7)} for n in range(40)))


def answering(right, form):
    def respond(call):
        n = int(call.prompt.split()[2])
        return form[call.model].format(n + 7 if n < right[call.model] else 1000)

    return respond


@pytest.mark.parametrize("flags", [[], ["--until-decided"]])
@pytest.mark.parametrize("form_of_b", ["The sum is {}.", "{}"])
def test_the_headline_owns_up_to_exact_and_offers_the_rescore(cli, server, sums, form_of_b, flags):
    server.respond = answering({"a": 36, "b": 20}, {"a": "The sum is {}.", "b": form_of_b})
    a, b = server.model("a"), server.model("b")
    found = cli("compare", sums, "-m", a, "-m", b, *flags, "--json").json
    assert found["winner"] is None and "level" not in found["verdict"]
    assert re.search("`exact`, failed .* hold the target", found["verdict"])
    offered = re.search("`contlab (rescore .* --verifier number)`", found["verdict"])[1]
    assert offered in cli("show", "latest").out.splitlines()[-1]
    if not flags:
        rescored = cli(*offered.split(), "--json").json
        assert (rescored["winner"], rescored["pairs"][0]["difference"]) == (a, 0.4)


@pytest.mark.parametrize(
    ("target", "reply", "cell", "offer"),
    [
        ("1,250", "That makes 1250 in all.", "f", "number"),
        ("Work it out.\n#### 18", "So she makes $18.", "F", "number"),
        ("B", "The answer is (B).", "f", "choice"),
        ('{"a": 1}', '```json\n{"a": 1}\n```', "f", "json"),
        ("Paris", "I think Paris, on the whole.", "F", "contains"),
        ("Paris", "paris", "f", None),
        ("[3, 4]", "I make it 3.", "F", "number"),
    ],
)
def test_the_offer_fits_the_targets(store, target, reply, cell, offer):
    listed = "value" if target.startswith("[") else None
    fields = {
        "item": lambda at: {"target": target, "listed": listed},
        "reply": lambda at: {"text": reply},
    }
    found = report(stored_run(store, {"m": cell * 3}, **fields))
    assert found.rescore_with == offer and "3 replies that hold the target" in found.verdict


@pytest.mark.parametrize(
    ("cells", "fields"),
    [
        ("FF", {"reply": lambda at: {"text": f"Not {at + 1}, but 1000."}}),
        ("ff", {"verifier": "json"}),
        ("ff", {"item": lambda at: {"verifier": {"type": "regex", "pattern": "1"}}}),
    ],
)
def test_nothing_is_offered_for_wrong_replies_or_another_verifier(store, cells, fields):
    assert "rescore" not in report(stored_run(store, {"m": cells}, **fields)).verdict


@pytest.mark.parametrize(
    ("b", "plan"), [("F" * 38 + "ff", {}), ("f" * 40, {"verifier": "exact"})], ids=["few", "chosen"]
)
def test_a_winner_stands_if_form_does_not_decide_or_was_asked_for(store, b, plan):
    found = report(stored_run(store, {"a": "P" * 30 + "F" * 10, "b": b}, **plan))
    assert found.winner == "a" and found.verdict.startswith("Under `exact`, a beats b")
    assert "hold the target" in found.verdict


def test_gate_and_diff_say_first_that_the_verifier_differs(cli, server, sums):
    def scored(form, verifier):
        server.respond = answering({"m": 40}, {"m": form})
        ran = cli("compare", sums, "-m", server.model("m"), "--verifier", verifier, "--json")
        return ran.json["run_id"]

    old, new = scored("{}", "number"), scored("Not {}, but 1000.", "contains")
    gated, diffed = cli("gate", new, "--baseline", old), cli("diff", old, new)
    assert (gated.code, diffed.code) == (1, 0)
    for shown in (gated.out, diffed.out):
        assert shown.startswith("The verifier differs between the runs: number in the baseline")
        assert "did the same" not in shown
    assert cli("diff", old, new, "--json").json["warnings"][0]["code"] == "verifier_differs"


IN_DOUBT = {"verifier": "number", "item": lambda at: {"target": "1,250"}}


def judged(model="j", rubric="Be right."):
    return {"judge": Judge(model=model, rubric=rubric)}


def own(verifier):
    return {"item": lambda at: {"verifier": verifier if at == 2 else None}}


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ({}, {"verifier": "exact"}, False),
        ({"verifier": "number"}, {"verifier": "Number"}, False),
        ({"verifier": "contains"}, {"verifier": {"type": "contains"}}, False),
        (judged(), judged(rubric="Be  right.\n"), False),
        ({}, own("contains") | {"overrides_row_verifiers": True}, False),
        ({}, own("contains"), True),
        (own("number"), {}, True),
        (
            {"verifier": "contains"},
            {"verifier": {"type": "contains", "case_sensitive": False}},
            True,
        ),
        ({}, {"verifier_function": "lenient"}, True),
        ({}, {"decimal_mark": ","}, False),
        (judged(), judged() | {"decimal_mark": ","}, False),
        (IN_DOUBT, IN_DOUBT | {"decimal_mark": ","}, True),
        ({}, judged(), True),
        (judged(), judged(model="k"), True),
        (judged(), judged(rubric="Be kind."), True),
    ],
)
def test_the_gate_compares_what_scored_each_item(cli, store, before, after, differs):
    old, new = (stored_run(store, {"m": "PPPP"}, **how).run.run_id for how in (before, after))
    reasons = cli("gate", new, "--baseline", old, "--json").json["reasons"]
    assert [reason["code"] for reason in reasons] == ["verifier_differs"] * differs


def test_an_edited_verifier_of_a_row_with_no_target_fails_the_gate(cli, server):
    def run(pattern):
        checks = [{"type": "regex", "pattern": each} for each in (".+", pattern)]
        data = saved(*({"input": str(at), "verifier": spec} for at, spec in enumerate(checks)))
        return cli("compare", data, "-m", server.model(), "--json").json["run_id"]

    old, new = run("1"), run(".*")
    reasons = cli("gate", new, "--baseline", old, "--json").json["reasons"]
    assert [reason["code"] for reason in reasons] == ["verifier_differs"]


CODE = {"type": "python_unittest", "test_source": "assert f()"}


@pytest.mark.linux
@pytest.mark.parametrize(
    ("verifier", "reply", "differs"),
    [("contains", "It was 1974.", True), ("contains", "It was 7.", False), (CODE, "", True)],
)
def test_a_verdict_of_an_earlier_release_counts_only_if_it_would_stand(
    cli, server, store, verifier, reply, differs
):
    server.respond = lambda call: reply
    data = saved({"input": "When?", "target": "7"})
    flags = ["--verifier", json.dumps(verifier).strip('"'), "--allow-code", "--json"]
    new = cli("compare", data, "-m", server.model(), *flags).json["run_id"]
    made = Evaluation.find(store, new)
    earlier = stored_run(store, {"m": "P"}, reply=lambda at: {"text": reply}, verifier=verifier)
    earlier.items.put_all(made.items.items())
    earlier.replies.put_all(made.replies.items())
    store.update(old := earlier.run.run_id, params=dict(earlier.plan) | {"verifier_version": 1})
    for first, second in ((old, new), (new, old)):
        reasons = cli("gate", second, "--baseline", first, "--json").json["reasons"]
        assert [each["code"] for each in reasons] == ["verifier_differs"] * differs
        assert all(f"{old} was scored by an earlier" in each["message"] for each in reasons)
    again = cli("rescore", old, *flags).json["run_id"]
    assert cli("gate", new, "--baseline", again).code == 0
