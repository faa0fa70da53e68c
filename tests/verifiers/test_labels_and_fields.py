import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.verifiers import build

TICKETS = ["billing", "card_lost", "card", "spam", "not spam", "other", "C", "C++"]


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("Billing", "billing"),
        ("**card lost**.", "card_lost"),
        ("Card-Lost", "card_lost"),
        ("This is not spam.", "not spam"),
        ("It is about billing, not a card.", "billing"),
        ("The user mentions a card and spam.\n\nCategory: billing", "billing"),
        ("billing. It also mentions a card.", "billing"),
        ("A card is mentioned, as is spam.\nbilling", "billing"),
        ('```json\n{"reason": "spam?", "Label": "billing"}\n```', "billing"),
        ("The answer is other.", "other"),
        ("It is written in C++", "C++"),
        ("Some other thing", "(none)"),
        ("billing or spam", "(none)"),
        ("billings", "(none)"),
        ("", "(none)"),
    ],
)
def test_the_class_that_a_reply_names(reply, named):
    verdict = build({"type": "label", "classes": TICKETS}, "billing").check(reply)
    assert (verdict.label, verdict.passed) == (("billing", named), named == "billing")


@pytest.mark.parametrize(
    ("reply", "named"),
    [("-1", "-1"), ("1.0", "1"), ("I rate it 1", "1"), ("10", "(none)"), ("0.1", "(none)")],
)
def test_classes_that_are_numbers(reply, named):
    assert build({"type": "label", "classes": [-1, 0, 1]}, "1").check(reply).label[1] == named


def test_no_idea_is_not_the_class_no():
    verifier = build({"type": "label", "classes": ["yes", "no"]}, "no")
    assert [verifier.check(r).passed for r in ("I have no idea", "No, it is not.")] == [False, True]


def test_a_label_in_a_field_of_both_target_and_reply():
    spec = {"type": "label", "field": "team", "classes": ["a1", "b2"]}
    verifier = build(spec, '{"team": "a1", "note": "b2"}')
    assert verifier.check('{"note": "a1", "team": "b2"}').label == ("a1", "b2")


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=6), st.text())
def test_a_class_passes_as_itself_and_any_reply_gets_a_label(classes, reply):
    spec = {"type": "label", "classes": classes, "expected": classes[0], "normalization": "none"}
    assert build(spec, None).check(classes[0]).passed
    assert build(spec, None).check(reply).label[1] in (*classes, "(none)")


TARGET = '{"name": "Ada  King", "total": 12.5, "zip": "007", "to": {"city": "Oslo"}, "po": null}'


@pytest.mark.parametrize(
    ("changes", "wrong"),
    [
        ({}, []),
        ({"name": " ada king", "total": "12.50", "extra": 1, "po": ""}, []),
        ({"zip": 7}, ["zip"]),
        ({"to": "Oslo", "po": "X1"}, ["to.city", "po"]),
        ({"total": True}, ["total"]),
    ],
)
def test_fields_are_judged_one_by_one(changes, wrong):
    reply = f"Here you are:\n```json\n{json.dumps(json.loads(TARGET) | changes)}\n```"
    verdict = build("fields", TARGET).check(reply)
    assert [name for name, right in verdict.measures.items() if not right] == [
        f"field.{name}" for name in wrong
    ]
    assert (verdict.passed, verdict.score) == (not wrong, pytest.approx(1 - len(wrong) / 5))


def test_a_reply_with_no_object_gets_no_field_right_not_even_a_null_one():
    verdict = build("fields", TARGET).check("I cannot tell.")
    assert (verdict.passed, list(verdict.measures.values())) == (False, [0.0] * 5)


def test_fields_needs_an_object():
    with pytest.raises(InputError, match="--target name,amount"):
        build("fields", "Ada")


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), VALUES, min_size=1, max_size=4))
def test_an_object_has_all_its_own_fields(value):
    assert build("fields", json.dumps(value)).check(json.dumps(value)).score == 1
