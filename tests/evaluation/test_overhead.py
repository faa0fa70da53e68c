"""Work that a run must not do, and the checks that hold where it takes a short cut."""

import importlib.util
from pathlib import Path

import pytest

import contlab
from contlab import confinement
from contlab.errors import InputError
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.drafts import check_confinement
from contlab.evaluation.plan import DatasetRecord, Plan, Variant
from contlab.evaluation.records import Item

CODE = {"type": "python_unittest", "test_source": "def test_it():\n    assert solution"}


@pytest.mark.parametrize("where", ["nowhere", "run", "item"])
def test_a_resume_probes_confinement_only_for_code(monkeypatch, where):
    monkeypatch.setattr(confinement, "refusal", lambda: probes.append(1) or "cannot confine")
    probes, dataset = [], DatasetRecord(name="d", hash="h", items=2)
    plan = Plan(dataset=dataset, variants=[Variant(name="m", model="m")])
    plan.verifier = CODE if where == "run" else None
    items = [Item("1", "a", "q", "t"), Item("2", "b", "q", "t", CODE if where == "item" else None)]
    if where == "nowhere":
        check_confinement(iter(items), plan)
        assert not probes
    else:
        with pytest.raises(InputError, match="cannot confine"):
            check_confinement(iter(items), plan)


@pytest.mark.parametrize("held", [0, 3, 100])
def test_repeats_are_found_on_both_sides_of_what_is_held_in_memory(monkeypatch, held):
    monkeypatch.setattr("contlab.evaluation.datasets.dataset._MOST_KEYS_HELD", held)
    rows, problems = [{"id": each, "input": "same"} for each in "abcac"], []
    items = [item for _, item in open_dataset(rows).items(report=problems.append)]
    assert len({item.hash for item in items}) == 5
    assert [str(each).split("also on ")[1][:5] for each in problems] == ["row 1", "row 3"]


def test_a_function_whose_file_was_edited_since_can_be_compared():
    Path("edited.py").write_text("def answer(question):\n    return question\n")
    spec = importlib.util.spec_from_file_location("edited", Path("edited.py").absolute())
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    Path("edited.py").write_text('def answer(question:\n    """\n')
    assert contlab.compare([{"input": "a", "target": "a"}], module.answer).models[0].passed == 1
