"""Targets that are lists, and the separators of a column of numbers."""

import json

import duckdb
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.verifiers import build, classify
from contlab.verifiers.printed import structure
from contlab.verifiers.targets import Target, elements
from tests.support.datasets import jsonl
from tests.support.server import refuse

CITY = ["Mumbai", "Bombay"]


def verdicts(cli, run="latest"):
    rows = cli("export", run, "--format", "jsonl").out.splitlines()
    return [json.loads(row)["passed"] for row in rows]


@pytest.mark.parametrize(
    ("spec", "target", "right", "wrong"),
    [
        ("exact", CITY, ["Bombay", "Mumbai", '["Mumbai", "Bombay"]'], ["Delhi"]),
        ("exact", ["Bombay", "", None], ["Bombay"], ["null"]),
        ("contains", CITY, ["It is Bombay."], ["Delhi"]),
        ("number", [3, 4], ["3", "It is 4."], ["3.4", "5"]),
        ("number", ["three", "3"], ["3"], ["4"]),
        ("choice", ["A", "C"], ["A", "Answer: C"], ["B"]),
        ("math", ["1/2", "3"], [r"\boxed{0.5}", "3"], ["4"]),
        ({"type": "chrf", "threshold": 0.9}, CITY, ["Bombay"], ["Delhi"]),
        ({"type": "numeric_tolerance", "abs_tol": 0.1}, [3, 4], ["3.05"], ["3.5"]),
        (["contains", {"type": "format_constraint", "max_length": 7}], CITY, ["Bombay!"], ["Goa"]),
        ("json", [3, 4], ["[3,4]"], ["3", "[4,3]"]),
        ({"type": "set_equality"}, CITY, ['["Bombay", "Mumbai"]'], ['["Bombay"]', "Bombay"]),
        ({"type": "ordered_equality"}, [3, 4], ["[3, 4]"], ["3"]),
        ("exact", [[3], [4]], ["[[3], [4]]"], ["[3]"]),
        ("contains", "[1, 2, 3]", ["Sorted: [1, 2, 3]"], ["[3, 2, 1]"]),
    ],
)
def test_any_answer_of_a_list_is_right_unless_the_list_is_the_answer(spec, target, right, wrong):
    verifier = build(spec, Target.of(target))
    assert [reply for reply in right + wrong if verifier.check(reply).passed] == right


def test_two_numbers_in_a_cell_are_an_interval_under_math():
    verifier = build("math", Target("[-2, 7]", "cell"))
    assert [verifier.check(rf"\boxed{{{each}}}").passed for each in ("[-2,7]", 7)] == [True, False]


def test_a_list_keeps_the_kinds_of_failure_and_the_need_for_consent():
    verifier, reply = build("exact", Target.of(CITY)), "It is Bombay."
    assert classify(verifier, reply, verifier.check(reply)) == "format"
    assert verifier.describe() == "Mumbai or Bombay"
    with pytest.raises(InputError, match="--allow-code"):
        build({"type": "sympy_equiv"}, Target.of(["1", "2"])).refuse_unless(False)
    with pytest.raises(InputError, match="no number"):
        build("number", Target.of(CITY))


@given(
    st.lists(
        st.text("ab ,'\"\\[]é\n\xa0\u200b", min_size=1).filter(str.strip), min_size=1, max_size=4
    )
)
def test_a_list_reads_back_however_it_was_printed(answers):
    for text in (json.dumps(answers), repr(answers), f"[{' '.join(map(repr, answers))}]"):
        assert elements(text) == structure(text) == answers
    assert structure(f"{{'a': array({text}, dtype=object), 'b': ({text}, 1)}}") == {
        "a": answers,
        "b": [answers, 1],
    }


def test_a_backslash_that_python_would_not_print_makes_no_list():
    assert elements(r"['\frac{1}{2}', '\rho']") == elements(r"['\ud83d']") == []


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv", "numpy.csv", "xlsx"])
def test_a_list_arrives_from_every_format(cli, server, suffix):
    name = f"set.{suffix}"
    source = jsonl([{"input": reply, "target": CITY} for reply in ("Bombay", "Delhi")], "set.jsonl")
    frame = pandas.read_json(source, lines=True)
    if suffix == "parquet":
        duckdb.read_json(source).write_parquet(name)
    elif suffix == "xlsx":
        frame.to_excel(name, index=False)
    elif suffix != "jsonl":
        frame = duckdb.read_json(source).df() if "numpy" in suffix else frame
        frame.to_csv(name, index=False)
    assert "Any one answer" in cli("compare", name, "-m", server.model()).err
    assert verdicts(cli) == [True, False]
    cli("rescore", "latest", "--verifier", "contains")
    assert verdicts(cli) == [True, False]


def test_a_turn_and_a_row_to_verify_take_a_list_too(cli, server):
    cli("compare", jsonl([{"turns": [{"user": "Bombay", "target": CITY}]}]), "-m", server.model())
    assert verdicts(cli) == [True]
    assert (
        cli("verify", jsonl([{"verifier": "exact", "target": CITY, "reply": "Bombay"}])).code == 0
    )


@pytest.mark.parametrize(("verifier", "shown"), [("exact", "Mumbai"), ("json", json.dumps(CITY))])
def test_a_solved_example_shows_one_right_reply(cli, server, verifier, shown):
    data = jsonl([{"input": text, "target": CITY} for text in "ab"])
    cli("compare", data, "-m", server.model(), "--shots", 1, "--verifier", verifier)
    assert server.calls[0].body["messages"][1]["content"] == shown


GERMAN = {"1.25": "1,250", "0.5": "0,5", "12.75": "12,75", "2400": "2.400"}


def column(replies_and_targets):
    """A dataset whose replies, from a server that echoes, are the keys."""
    return jsonl(
        {"input": reply, "target": target} for reply, target in replies_and_targets.items()
    )


@pytest.mark.parametrize("verifier", ["number", '{"type": "numeric_tolerance"}'])
def test_one_decimal_comma_settles_the_column(cli, server, verifier):
    ran = cli("compare", column(GERMAN), "-m", server.model(), "--verifier", verifier)
    assert verdicts(cli) == [True] * 4 and "decimal comma" in ran.err
    assert cli("check", column(GERMAN), "--verifier", verifier, "--json").json["warnings"] == []
    rows = [{"verifier": verifier, "target": t, "reply": reply} for reply, t in GERMAN.items()]
    assert cli("verify", jsonl(rows, "rows.jsonl")).code == 0


@pytest.mark.parametrize(
    ("target", "right", "wrong"),
    [
        ("1,250", ["1,25", "1,250", "1.250", "Es sind 1,25 kg."], ["1250", "250"]),
        ("2.400", ["2.400", "2,400", "2 400", "2.400,00 €"], ["2.4", "2,4"]),
        ("3,14159", ["3.14159", r"\boxed{3{,}14159}"], ["14159"]),
        ("1\u202f250,5", ["1250.5", "1,250.5"], ["250.5"]),
        ("567", ["567"], ["1234,567"]),
    ],
)
def test_a_reply_may_follow_a_comma_column_or_not(target, right, wrong):
    verifier = build("number", Target(target, decimal_mark=","))
    assert [reply for reply in right + wrong if verifier.check(reply).passed] == right


@given(st.decimals(0, 10**9, places=3))
def test_a_number_means_the_same_in_either_convention(value):
    english = f"{value:,f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert build("number", Target(german, decimal_mark=",")).check(f"{value:f}").passed
    assert build("number", Target(english, decimal_mark=".")).check(f"{value:f}").passed


def test_a_sample_a_rescore_a_resume_and_a_cohort_keep_the_columns_mark(cli, server):
    data = column({f"{n}.25": f"{n},250" for n in range(1, 40)} | {"0.5": "0,5"})
    cli("compare", data, "-m", server.model(), "--limit", 3)
    assert "0.5" not in [call.prompt for call in server.calls]
    cli("rescore", "latest", "--verifier", "number")
    assert verdicts(cli) == [True] * 3
    echo, server.respond = server.respond, lambda call: "0" if call.number % 2 else refuse(400)
    cli("compare", data, "-m", server.model(), "--limit", 3, "--verifier", "number")
    cli("cohort", "save", "latest")
    server.respond = echo
    cli("resume", "latest")
    assert sorted(verdicts(cli)) == [False, True, True]
    cli("cohort", "run", "latest")
    assert verdicts(cli) == [True]


@pytest.mark.parametrize("others", [{"7": "7"}, {"0.5": "0,5", "12.75": "12.75"}])
def test_a_column_that_shows_neither_mark_or_both_gets_a_warning(cli, server, others):
    data, model = column({"1250": "1,250", **others}), server.model()
    assert "two ways" not in cli("compare", data, "-m", model).err
    assert "'1,250' can be read in two ways" in cli("rescore", "latest", "--verifier=number").err
    assert "two ways" in cli("compare", data, "-m", model, "--verifier=number").err
    assert all(verdicts(cli))
    (warning,) = cli("check", data, "--verifier=number", "--json").json["warnings"]
    advice = warning["message"].split("'")[3]
    assert "two ways" not in cli("rescore", "latest", "--verifier", advice).err
    assert verdicts(cli) == [False] + [True] * len(others)


def test_a_row_with_a_verifier_for_text_says_nothing_of_numbers(cli, server):
    rows = [{"input": "1250", "target": "1,250"}, {"input": "3,4", "target": "3,4"}]
    rows[1]["verifier"] = "exact"
    cli("compare", jsonl(rows), "-m", server.model(), "--verifier=number")
    assert verdicts(cli) == [True, True]


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx"])
def test_a_stored_number_is_no_text_to_be_read_by_the_columns_mark(cli, server, suffix):
    targets = {"1.125": 1.125, "0.75": 0.75, "0.5": "0,5", "2400": "2.400"}
    frame = pandas.DataFrame({"input": list(targets), "target": list(targets.values())})
    frame.to_excel("set.xlsx", index=False)
    frame.to_json("set.jsonl", orient="records", lines=True)
    cli("compare", f"set.{suffix}", "-m", server.model(), "--verifier=number")
    assert verdicts(cli) == [True] * 4
    rows = [{"verifier": "number", "target": t, "reply": reply} for reply, t in targets.items()]
    assert cli("verify", jsonl(rows, "rows.jsonl")).code == 0


@pytest.mark.parametrize(
    "target", ["1.125::float", "1.125::double", "1.125::decimal(4, 3)", "[1.125::double]"]
)
def test_a_number_in_parquet_is_not_ambiguous(cli, target):
    duckdb.sql(f"select 'q' as input, {target} as target").write_parquet("set.parquet")
    assert cli("check", "set.parquet", "--verifier=number", "--json").json["warnings"] == []


@pytest.mark.parametrize(("working", "warned"), [("3 * 0.5 = 1.5", False), ("3 * 5 = 15", True)])
def test_the_working_of_a_solution_can_show_the_decimal_point(cli, working, warned):
    data = column({"a": f"{working}\n#### 15", "b": "2000 + 125\n#### 2,125"})
    assert len(cli("check", data, "--verifier=number", "--json").json["warnings"]) == warned


@pytest.mark.parametrize("form", [lambda spec: spec, lambda spec: [spec]], ids=["alone", "listed"])
def test_a_specs_text_that_is_only_inside_a_word_passes_with_a_warning(cli, server, form):
    spec = form({"type": "contains", "expected": "no"})
    for reply, warned in (("I do not know.", True), ("I know: no.", False)):
        data = jsonl([{"input": reply, "verifier": spec}])
        report = cli("compare", data, "-m", server.model(), "--json").json
        assert report["models"][0]["passed"] == 1
        assert [each["code"] for each in report["warnings"]] == ["inside_word"] * warned
        ran = cli("verify", jsonl([{"verifier": spec, "reply": reply}], "rows.jsonl"))
        assert (ran.code, "inside a longer word" in ran.err) == (0, warned)


@pytest.mark.parametrize("target", ["(3.25)", "($1,200)", "3.25-", "#DIV/0!"])
def test_a_spreadsheets_negative_or_error_is_not_read_as_its_digits(cli, target):
    ran = cli(
        "check", column({"a": "(3)", "b": "12,-", "c": target}), "--verifier=number", "--json"
    )
    (problem,) = ran.json["problems"]
    assert "line 3" in problem and "plain number" in problem
