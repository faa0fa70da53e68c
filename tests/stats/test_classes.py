"""Classes, amounts and percentiles: their values, their coverage and their false alarms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.stats import classes
from contlab.stats.amounts import PairedQuantiles, Scale, quantile_interval


def labelled(due, got, units=None):
    return classes.Labelled(np.array(due), np.array(got), np.array(units or range(len(due))))


def by_definition(due, got, name):
    hits = sum(a == b == name for a, b in zip(due, got, strict=True))
    precision, recall = hits / (got.count(name) or 1), hits / (due.count(name) or 1)
    f1 = 2 * precision * recall / (precision + recall or 1)
    return {"precision": precision, "recall": recall, "f1": f1}


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 5)), min_size=1, max_size=40))
def test_every_score_is_its_definition_and_lies_in_its_interval(pairs):
    due, got = map(list, zip(*pairs, strict=True))
    names, answers = {*due, *got} - {-1}, labelled(due, got)
    for score in classes.SCORES:
        wanted = {name: by_definition(due, got, name)[score] for name in names}
        value, (low, high) = classes.macro(answers, score)
        assert value == pytest.approx(np.mean(list(wanted.values())))
        assert 0 <= low <= value + 1e-12 and value - 1e-12 <= high <= 1
        for name in names:
            assert (answers.of_class(name, score) or (0, 0))[1] == pytest.approx(wanted[name])


def test_swapping_few_units_is_the_exact_sign_test():
    due = [0, 1] * 20
    worse = [1 - each for each in due[:6]] + due[6:]
    assert classes.macro_difference(labelled(due, worse), labelled(due, due), "f1")[2] == 2 / 64
    units = [at // 3 for at in range(40)]
    sides = labelled(due, worse, units), labelled(due, due, units)
    assert classes.macro_difference(*sides, "f1")[2] == 2 / 4


def test_macro_f1_covers_the_truth_and_seldom_tells_equals_apart():
    rng, covered, alarms = np.random.default_rng(0), 0, 0
    for _ in range(200):
        due = rng.integers(3, size=90)
        a, b = (labelled(due, (due + (rng.random(90) < 0.2)) % 3) for _ in range(2))
        low, high = classes.macro(a, "f1")[1]
        covered += low <= 0.8 <= high
        alarms += classes.macro_difference(a, b, "f1")[2] < 0.05
    assert covered >= 184 and alarms <= 14


def test_a_percentile_and_a_skewed_mean_cover_the_truth():
    rng, units, covered = np.random.default_rng(0), np.arange(150), np.zeros(3)
    for _ in range(200):
        values = rng.lognormal(3, 0.7, 150)
        found = [quantile_interval(values, share, units) for share in (0.5, 0.95)]
        found.append(Scale.around(values, 150).mean_interval(values, units))
        truths = np.exp([3, 3 + 0.7 * 1.645, 3 + 0.7**2 / 2])
        covered += [low <= truth <= high for (low, high), truth in zip(found, truths, strict=True)]
    assert covered.min() >= 182


def test_too_few_values_do_not_bound_a_95th_percentile():
    bounded = [quantile_interval(np.arange(n) * 1.0, 0.95, np.arange(n)) for n in (71, 72)]
    assert bounded == [None, (61, 71)]


@pytest.mark.parametrize("size", [1, 5, 40, 3000])
def test_resampled_percentiles_keep_the_pairs_together(size):
    values, units = np.random.default_rng(0).random(size), np.arange(size)
    drawn = PairedQuantiles(values + 2, values, (units, units), 0.95)
    assert drawn.a - drawn.b == pytest.approx(2)
    assert (drawn.p(drawn.a - drawn.b) < 0.05) == (size > 5)
