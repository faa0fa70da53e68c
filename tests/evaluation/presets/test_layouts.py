"""Rows of our own, in the layouts that the benchmarks' authors publish."""

import json
from pathlib import Path

import pytest

from contlab.errors import InputError
from contlab.evaluation.datasets import open_dataset
from tests.support.suites import results, saved


def written(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text))
    return name


def items(source, preset, **options):
    return [item for _, item in open_dataset(source, preset=preset, **options).items()]


@pytest.mark.parametrize(
    "text",
    [
        '"Is it, or not?",answer,None,007,"x\ny",C\n',
        '\ufeff"Is it, or not?";answer;None;007;"x\ny";c\r\n;;;;;\r\n',
        '"Is it, or not?",answer,None,007,"x\ny",C,\n',
        'Question,A,B,C,D,Answer\n"Is it, or not?",answer,None,007,"x\ny",C\n',
    ],
)
def test_mmlus_csv_loses_no_row_to_a_header(text):
    (item,) = items(written("world_law_test.csv", text), "mmlu")
    assert item.input == "Is it, or not?\n\nA. answer\nB. None\nC. 007\nD. x\ny"
    assert (item.id, item.target, item.tags) == ("0", "C", {"subject": "world_law"})


def test_a_short_row_of_mmlu_names_its_line():
    with pytest.raises(InputError, match="line 2: this row has 5 cells, but 6 are due"):
        items(written("law_test.csv", "Q,w,x,y,z,A\nR,w,x,y,A\n"), "mmlu")


@pytest.mark.parametrize("source", ["data", "data/test", "data/test/law_test.csv"])
def test_mmlus_folders_give_each_subject_its_five_examples_in_order(source, cli, server):
    for subject in ("art", "law"):
        written(f"data/test/{subject}_test.csv", f"{subject}?,w,x,y,z,A\n")
        rows = (f"{subject} {number},w,x,y,z,B\n" for number in range(5))
        written(f"data/dev/{subject}_dev.csv", "".join(rows))
    assert cli("compare", source, "--preset", "mmlu", "-m", server.model()).code == 0
    (call,) = [call for call in server.calls if call.prompt.startswith("law?")]
    examples = [message["content"][:5] for message in call.body["messages"][:-1:2]]
    assert examples == [f"law {number}" for number in range(5)]


def test_a_folder_of_several_splits_is_not_mixed():
    for split in ("train", "validation"):
        written(f"nq/{split}.jsonl", '{"question": "q", "answer": ["a"]}\n')
    with pytest.raises(InputError, match="holds the splits train, validation"):
        items("nq", "nq-open")


def test_maths_folder_of_a_file_a_problem():
    for number, solution in ((10, r"$\boxed{1}$, so $\boxed{\frac{1}{2}}$"), (2, r"$\boxed 9$")):
        written(f"MATH/test/algebra/{number}.json", {"problem": f"P{number}", "solution": solution})
    found = [(item.id, item.input, item.target, item.tags) for item in items("MATH", "math")]
    assert found == [("0", "P2", "9", {}), ("1", "P10", r"\frac{1}{2}", {})]


def test_arcs_own_jsonl():
    choices = [{"text": "ice", "label": "1"}, {"text": "steam", "label": "2"}]
    name = saved({"id": "X_1", "question": {"stem": "Gas?", "choices": choices}, "answerKey": "2"})
    (asked,), (weighed,) = items(name, "arc"), items(name, "arc", scoring="loglikelihood")
    assert (asked.id, asked.input, asked.target) == ("X_1", "Gas?\n\nA. ice\nB. steam", "B")
    assert (weighed.input, json.loads(weighed.tags["choices"])) == ("Gas?", ["ice", "steam"])


SWAG = {
    "ind": 24,
    "activity_label": "Home",
    "ctx_a": "[header] How to brew [title] Boil water.",
    "ctx_b": "then I",
    "endings": ["[step] Pour.", "Run."],
}


def test_hellaswag_is_worded_as_lm_eval_words_it_and_its_ind_is_no_id():
    first, second = items(saved(*[SWAG | {"label": 1}] * 2), "hellaswag", scoring="loglikelihood")
    assert (first.input, first.target) == ("Home: How to brew. Boil water. Then i", "B")
    assert (json.loads(first.tags["choices"]), second.id) == ([" Pour.", "Run."], "1")


def test_hellaswags_test_split_is_explained():
    with pytest.raises(InputError, match="Use its validation split"):
        items(saved(SWAG), "hellaswag")


def squad(*answers):
    questions = [
        {"id": f"q{at}", "question": f"Who {at}?", "answers": [{"text": text} for text in texts]}
        for at, texts in enumerate(answers)
    ]
    articles = [{"title": "T", "paragraphs": [{"context": "Ann Lee won.", "qas": questions}]}]
    return written("dev.json", {"version": "any", "data": articles})


@pytest.mark.parametrize("preset", ["squad", None])
def test_squads_nested_layout(preset):
    first, second = items(squad(["Ann", ".", "Ann Lee", "Ann"], []), preset)
    assert (first.id, first.input, first.reference.answers) == ("q0", "Who 0?", ["Ann", "Ann Lee"])
    assert (first.tags["context"], second.target) == ("Ann Lee won.", "unanswerable")


def test_a_fault_in_squads_layout_names_its_place():
    name = written("dev.json", {"data": [{"paragraphs": [{"context": "c", "qas": [{}]}]}]})
    with pytest.raises(InputError, match="article 1, paragraph 1, question 1: not in SQuAD's"):
        items(name, None)


def test_an_empty_prediction_says_that_there_is_no_answer(cli, store):
    predictions = written("predictions.json", {"q0": "", "q1": "", "q2": "the Ann", "q3": "Ann"})
    dataset = squad([], ["Ann"], ["Ann Lee"], [])
    ran = cli("compare", dataset, "--preset", "squad", "-m", f"file/{predictions}", "--json")
    assert [result.passed for result in results(store)] == [True, False, False, False]
    assert ran.json["models"][0]["metrics"]["f1"]["mean"] == pytest.approx((1 + 2 / 3) / 4)
    assert "empty_replies" not in [each["code"] for each in ran.json["warnings"]]


@pytest.mark.parametrize(("second", "may_decline"), [([], True), (["Lee"], False)])
def test_only_squad_2_offers_no_answer_and_then_on_every_question(second, may_decline, cli, server):
    cli("compare", squad(["Ann"], second), "--preset", "squad", "-m", server.model())
    assert ["unanswerable" in call.prompt for call in server.calls] == [may_decline] * 2


def test_nq_open_saved_as_csv_keeps_its_lists():
    (item,) = items(written("nq.csv", "question,answer\nwho,\"['Ann', 'Bo']\"\n"), "nq-open")
    assert (item.id, item.reference.answers) == ("0", ["Ann", "Bo"])
