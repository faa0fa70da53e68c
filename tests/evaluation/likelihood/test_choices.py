import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.evaluation.datasets.columns import Columns
from contlab.evaluation.likelihood.choices import Choices, TargetColumn


def item(choices, target="A"):
    return Columns().item({"input": "Which?", "choices": choices, "target": target}, 1, True)


def right(*rows):
    items, column = [item(*row) for row in rows], TargetColumn()
    for each in items:
        column.add(each, Choices.of(each).readings(each))
    form = column.form()
    return [sorted(Choices.of(each).right(each, form)) for each in items]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=2))
def test_a_list_reads_the_same_however_it_was_written(texts):
    with np.printoptions(threshold=sys.maxsize):
        array = np.array(texts, dtype=object)
        forms = [texts, json.dumps(texts), str(texts), str(array), str({"text": array})]
    assert [Choices.of(item(form)).texts for form in forms] == [texts] * len(forms)


@pytest.mark.parametrize(
    "cell",
    [
        {"text": ["ice", "it's hot"], "label": ["1", "2"]},
        [{"text": "ice", "label": "1"}, {"text": "it's hot", "label": "2"}],
        {"1": "ice", "2": "it's hot"},
        """{'text': array(['ice', "it's hot"], dtype=object), 'label': array(['1', '2'],\n"""
        "      dtype=object)}",
        """[{'text': 'ice', 'label': '1'}\n {'text': "it's hot", 'label': '2'}]""",
    ],
)
def test_labels_outrank_an_index(cell):
    assert Choices.of(item(cell)).texts == ["ice", "it's hot"]
    assert right((cell, "1")) == [[0]]


def test_numbers_stay_as_typed():
    for cell in ("[1.50, 7]", "[1.50 7]"):
        assert Choices.of(item(cell)).texts == ["1.50", "7"]


@pytest.mark.parametrize("target", ["B", "b", "(B)", 1, "1", "1.0", "blue", " Blue "])
def test_a_target_is_a_letter_an_index_or_a_text(target):
    assert right((["red", "blue"], target)) == [[1]]


def test_any_one_of_a_list_is_right():
    assert right((["red", "blue", "green"], [0, 2])) == [[0, 2]]


def test_other_rows_settle_a_number_that_is_also_a_choice():
    doubtful = (["1", "2", "3"], "2")
    assert right(doubtful, (["7", "8"], "8")) == [[1], [1]]
    assert right(doubtful, (["7", "8"], "0")) == [[2], [0]]
    for rows in ([doubtful], [doubtful, (["x", "y"], "A")]):
        with pytest.raises(InputError, match="a choice's text, which are different choices"):
            right(*rows)


@pytest.mark.parametrize(
    ("cell", "target", "problem"),
    [
        (["a", "b"], 2, "an index from 0"),
        (["x", "y"], "C", "names none of the 2 choices"),
        (["x", "y"], "", "no target"),
        (["only"], "A", "from 2 to"),
        (["x", None], "A", "list of texts"),
        ("x, y", "A", "list of texts"),
        ("[" * 50_000, "A", "list of texts"),
        ({"text": ["x", "y"], "label": ["A"]}, "A", "list of texts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused(cell, target, problem):
    with pytest.raises(InputError, match=problem):
        right((cell, target))
