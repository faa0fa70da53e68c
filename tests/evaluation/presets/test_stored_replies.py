"""Replies made elsewhere, under a preset, and the files that a preset finds by itself."""

import csv
from pathlib import Path

import pytest

from contlab import workspace as files
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.datasets.benchmarks import converted
from contlab.evaluation.presets import find_preset
from contlab.verifiers.extract import extract
from tests.support.suites import saved


def codes(ran):
    return [each["code"] for each in ran.json["warnings"]]


@pytest.fixture
def compare(cli):
    """On six questions with no ids, whose answers are a0 to a5."""
    saved(*({"question": f"Q{n}?", "answer": [f"a{n}"]} for n in range(6)), name="nq.jsonl")

    def run(replies, *flags):
        saved(*replies, name="r.jsonl")
        return cli("compare", "nq.jsonl", "-m", "file/r.jsonl", "--json", *flags)

    return run


@pytest.mark.parametrize(
    ("ids", "flags", "warned"),
    [
        ([1, 3], [], True),
        ([0, 3], [], False),
        ([1, 6], [], False),
        ([1, 3], ["--preset", "nq-open"], False),
    ],
)
def test_row_numbers_that_may_count_from_0_or_1_are_warned_of(compare, ids, flags, warned):
    ran = compare(({"id": n, "reply": "x"} for n in ids), *flags)
    assert ("ids_assumed" in codes(ran)) is warned


def test_a_file_that_counts_from_1_is_not_joined_to_ids_from_0(compare):
    ran = compare(({"id": n + 1, "reply": f"a{n}"} for n in range(6)), "--preset", "nq-open")
    assert ran.code == 2 and "start at 1 and the dataset's at 0" in ran.err


def test_a_datasets_own_solution_is_never_taken_for_the_reply(compare):
    rows = [{"id": n, "solution": f"a{n}", "choices": ["x"]} for n in range(6)]
    assert compare(row | {"generation": "no"} for row in rows).json["models"][0]["passed"] == 0
    assert "no column `reply`" in compare(row | {"said": "no"} for row in rows).err
    as_evalplus = compare({"task_id": n, "solution": f"a{n}"} for n in range(6))
    assert as_evalplus.json["models"][0]["passed"] == 6


def test_two_columns_that_may_hold_the_reply_are_named(compare):
    ran = compare({"id": n, "output": f"a{n}", "prediction": "no"} for n in range(6))
    assert "reply_column_assumed" in codes(ran)


def test_a_list_for_a_reply_is_warned_of(compare):
    ran = compare(({"id": n, "reply": ["x", "y"]} for n in range(6)), "--preset", "nq-open")
    assert "nested_replies" in codes(ran)


def test_a_failure_does_not_claim_the_presets_wording(cli):
    row = {"id": "a", "context": "Sky is blue.", "question": "Hue?", "answer": "blue", "got": "red"}
    cli("compare", saved(row), "--preset", "squad", "-m", "column/got")
    (failure,) = cli("failures", "latest", "--json").json["failures"]
    assert failure["asked"] == "Sky is blue.\n\nHue?"


def test_mmlus_examples_survive_a_repeated_question(cli, server):
    splits = {"dev": ["D0", "D1", "D1", "D3", "D4"], "test": ["T0", "D3"]}
    for split, questions in splits.items():
        Path(split).mkdir()
        with Path(split, f"physics_{split}.csv").open("w") as file:
            csv.writer(file).writerows([each, "w", "x", "y", "z", "A"] for each in questions)
    ran = cli("compare", "test", "--preset", "mmlu", "-m", server.model(), "--json")
    assert "examples_missing" not in codes(ran)
    asked = {
        " ".join(each["content"][:2] for each in call.body["messages"][::2])
        for call in server.calls
    }
    assert asked == {"D0 D1 D1 D3 D4 T0", "D0 D1 D1 D4 D3"}


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (" B. Paris\n\nQuestion: And Peru?\nA. Lima\nB. Quito\nAnswer: A", "B"),
        ("Let me restate it.\n\nQuestion: which city?\n\nThe answer is C.", "C"),
    ],
)
def test_a_choice_is_read_before_a_further_question(reply, letter):
    assert extract("mmlu", reply) == letter


def test_gsm8ks_file_of_solutions_is_read(cli):
    row = {"question": "2 + 2?", "ground_truth": "2+2=<<2+2=4>>4\nA: 4", "got": "#### 4"}
    ran = cli("compare", saved(row), "--preset", "gsm8k", "-m", "column/got", "--json")
    assert ran.json["models"][0]["passed"] == 1


def test_a_missing_column_is_named(cli):
    ran = cli("compare", saved({"question": "Q?", "a": "1"}), "--preset", "gsm8k", "-m", "column/a")
    assert "Add 'answer'" in ran.err


def test_a_remote_caller_does_not_reach_a_secret_through_its_folder():
    Path("data").mkdir()
    saved({"question": "Q?", "answer": "a"}, name="data/rows.jsonl")
    saved({"question": "key", "answer": "hush"}, name="data/credentials.json")
    token = files.is_remote.set(True)
    try:
        with files.confining():
            dataset = open_dataset("data", preset="nq-open")
    finally:
        files.is_remote.reset(token)
    assert [item.input for _, item in dataset.items()] == ["Q?"]


def test_a_downloaded_file_keeps_its_answers_for_a_remote_caller():
    Path(".hub/possible_answer").mkdir(parents=True)
    row = {"id": "simple_0", "question": "Q?", "function": [{"name": "f"}]}
    saved(row, name=".hub/b.json")
    saved({"id": "simple_0", "ground_truth": [{"f": {}}]}, name=".hub/possible_answer/b.json")
    with files.confining():
        ((_, got),) = converted(find_preset("bfcl"), [(Path(".hub/b.json"), [("line 1", row)])])
    assert got["expect"] == {"bfcl": [{"f": {}}]}


@pytest.mark.parametrize("imported", [False, True])
def test_a_review_advises_no_command_that_needs_the_model(compare, cli, imported):
    compare(({"id": n, "reply": "no"} for n in range(4)), "--preset", "nq-open")
    cli("export", "latest", "--format", "jsonl", "--out", "run.jsonl")
    review = cli("review", "run.jsonl" if imported else "latest", "--json")
    assert {"wrong_answers", "provider_errors"} <= {f["code"] for f in review.json["findings"]}
    advice = str(review.json["actions"])
    assert "contlab failures" in advice
    assert "contlab resume" not in advice and "contlab evolve" not in advice


ADD = {"task_id": "T/0", "prompt": "def f():\n", "test": "check = bool", "entry_point": "f"}
CALL = {
    "id": "simple_0",
    "question": "Q?",
    "function": [{"name": "f"}],
    "ground_truth": [{"f": {}}],
}


@pytest.mark.parametrize(
    ("preset", "row", "column"),
    [
        ("humaneval", ADD | {"canonical_solution": "    return 1"}, "canonical_solution"),
        ("mbpp", {"task_id": 11, "text": "Q", "test_list": ["f()"], "code": "f = int"}, "code"),
        ("math", {"problem": "Q", "solution": "\\boxed{4}"}, "solution"),
        ("bfcl", CALL | {"Got": "[f()]"}, "got"),
        ("mt-bench", {"category": "stem", "turns": ["a", "b"], "got": ["x", "y"]}, "got"),
    ],
)
def test_a_preset_keeps_the_column_of_replies(preset, row, column):
    dataset = open_dataset(saved(row), preset=preset)
    dataset.columns.replies = (column,)
    ((_, item),) = dataset.items()
    assert item.given == {column: [*row.values()][-1]}


def test_a_model_that_takes_over_the_failures_is_asked_by_the_preset(compare, cli, server):
    compare([{"id": 0, "reply": "no"}], "--preset", "nq-open")
    cli("cohort", "save", "latest", "--kind", "wrong_answer")
    cli("cohort", "run", "latest", "-m", server.model())
    assert "in as few words" in server.calls[0].body["messages"][0]["content"]
