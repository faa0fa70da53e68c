import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.verifiers import build
from contlab.verifiers.extract import extract, is_settled
from contlab.verifiers.targets import Target


@pytest.mark.parametrize(
    ("target", "reply", "passed", "f1"),
    [
        ("The Eiffel Tower", " eiffel  tower.", True, 1),
        (["14 December 1972 UTC", "December 1972"], "14 december 1972", False, 6 / 7),
        (["Bobby Scott", "Bob Russell"], "Bob Russell!", True, 1),
        (["Bobby Scott", "Bob Russell"], "Bobby Scott, Bob Russell", False, 2 / 3),
        ("a mini-game", "mini - game", False, 0),
        ("theatre", "atre", False, 0),
        ("New York, New York", "New York", False, 2 / 3),
        (["1,000"], "1000", True, 1),
        ("Röntgen", "RO\u0308NTGEN", True, 1),
    ],
)
def test_squads_exact_match_and_f1(target, reply, passed, f1):
    assert build("qa", Target.of(target)).check(reply).passed is passed
    overlap = build("f1", Target.of(target)).check(reply)
    assert (overlap.passed, overlap.score) == (None, pytest.approx(f1))


SHORT = st.text("ab THE.,-", min_size=1, max_size=12).filter(str.strip)


@given(SHORT, SHORT)
def test_f1_is_symmetric_and_whole_for_a_match(one, other):
    score = build("f1", one).check(other).score
    assert 0 <= score == build("f1", other).check(one).score <= 1
    assert score == 1 or not build("qa", one).check(other).passed


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("The answer is (B).\n\nSo the answer is (C).", "B"),
        ("Answer: A. No, the answer is D", "D"),
        ("The answer is **(E)**, not F", "E"),
        ("Answer: A or answer: B\nAnswer: C", "B"),
        ("**Answer:**\n\nG, not H", "G"),
        ("Not A. I choose J!", "J"),
        ("the answer is (K)", None),
    ],
)
def test_mmlu_pros_three_steps(reply, letter):
    assert extract("mmlu-pro", reply) == letter


PIECES = ["answer is ", "Answer:", "answer:", "(", " ", "\n", "A", "C", "K", "x"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_mmlu_pros_steps_find_what_backtracking_patterns_find(reply):
    steps = (r"answer is \(?([A-J])", r".*[aA]nswer:\s*([A-J])", r"(?s).*\b([A-J])\b")
    found = next(filter(None, (re.search(step, reply) for step in steps)), None)
    assert extract("mmlu-pro", reply) == (found and found[1])


@pytest.mark.parametrize(
    ("reply", "passed"),
    [
        ("#### 1,200\n\nHow many pens?\n#### 7", True),
        ("#### 1. Count the eggs\nThere are 1200.", True),
        ("#### 7\nOr 1200", False),
        ("So 1200.0 eggs. #### 1200. ", True),
    ],
)
def test_gsm8k_takes_the_first_marked_number(reply, passed):
    verifier = build({"type": "numeric_tolerance", "extract": "gsm8k"}, "2*600=1200\n#### 1,200")
    assert verifier.check(reply).passed is passed


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (" B\n\nWhich is a gas?\nA. ice\nB. sand\nC. steam\nAnswer: C", "B"),
        ("A. Ice is solid.\nB. Sand too.\nThe answer is C.", "C"),
        ("d", "D"),
    ],
)
def test_a_letter_alone_on_the_first_line_is_the_choice(reply, letter):
    assert extract("mmlu", reply) == letter


def test_a_number_that_the_cap_may_have_cut_is_not_settled():
    assert [is_settled("gsm8k", each) for each in ("#### 12", "#### 12\nAnd")] == [False, True]


@pytest.mark.parametrize(
    ("target", "reply", "passed"),
    [
        (r"\frac{1}{2}", r"\boxed{0.5}", True),
        (r"\frac{3}{4}", r"\boxed{1} or rather \boxed{\dfrac34}", True),
        (r"\frac{1}{72}", r"\boxed{\frac1{72}}", True),
        (r"\frac{3}{4}", r"\boxed{3/4}", True),
        (r"\frac{1}{4}", r"\boxed{0.25}", False),
        (r"90^\circ", r"\boxed{x = 90}", True),
        (r"2\sqrt3\text{ cm}", r"\boxed{2 \sqrt{3}}", True),
        (r"\left( 1, .5 \right)", r"\boxed{(1,0.5)}", True),
        (r"\$5", r"Final Answer: The final answer is $5$. I hope it is correct.", True),
        ("5", "It could be 5 or 6", False),
        ("-5", r"\boxed{5}", False),
    ],
)
def test_maths_own_comparison(target, reply, passed):
    assert build({"type": "latex_match"}, target).check(reply).passed is passed
