"""A step after hundreds of runs looks closely at few of them, and still knows of them all."""

from dataclasses import replace
from itertools import product

import numpy as np

from contlab.agent.search.history import best_run
from contlab.agent.search.informative import MOST, most_informative
from contlab.agent.search.steps import Search
from contlab.knowledge.corpus import load_corpus
from contlab.training.experiment import Param
from tests.agent.search.test_steps import bowl, search


def valued(like, value, **params):
    primary = like.assessment.primary.model_copy(update={"best_value": value, "last_value": value})
    assessment = like.assessment.model_copy(update={"primary": primary})
    return replace(like, params=params, assessment=assessment)


def many(count):
    like, points = bowl(0, 0), np.random.default_rng(0).random((count, 2)).tolist()
    return [
        valued(like, 0.1 + (a - 0.8) ** 2 + (b - 0.25) ** 2, a=a, b=b, kind="p") for a, b in points
    ]


def test_few_runs_are_all_kept_and_of_many_the_first_the_best_and_the_newest():
    runs = many(500)
    assert list(most_informative(runs[:MOST], lambda run: run)) == runs[:MOST]
    ranked = sorted(runs, key=lambda run: run.value)
    chosen = most_informative(runs, lambda run: None if run is ranked[1] else run)
    assert len(chosen) == MOST and ranked[1] not in chosen
    assert {runs[0], *runs[-5:], ranked[0], *ranked[2:10]} < chosen.keys()


def test_a_step_diagnoses_few_runs_and_is_the_same_as_if_all_were():
    runs, asked = many(500), []
    lazy = [
        replace(run, diagnose=lambda run=run: asked.append(run) or run.assessment) for run in runs
    ]
    step = search(lazy, tuned="ab").next_step(5)
    assert step == search(runs, tuned="ab").next_step(5) and len(asked) <= MOST
    found = best_run(runs).params | step.changes
    assert abs(found["a"] - 0.8) + abs(found["b"] - 0.25) < 0.15


def test_a_run_that_is_left_out_is_not_repeated():
    like, points = bowl(0, 0), list(product(range(10), repeat=2))
    runs = [valued(like, 1.0 + a + b, a=a, b=b) for a, b in points]
    declared = {name: Param(value=0, min=0, max=9) for name in "ab"}
    assert Search(declared, runs[0], runs, load_corpus()).next_step(5) is None
    del runs[points.index((7, 8))]
    assert Search(declared, runs[0], runs, load_corpus()).next_step(5).changes == {"a": 7, "b": 8}
