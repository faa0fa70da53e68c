"""Gather a run's patterns, keep those that tell something, and give each its examples."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from contlab.analyze.cases import Cases
from contlab.analyze.kinds import ERRORS
from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.patterns import counted, traits
from contlab.analyze.patterns.records import By, Example, Group, Pattern
from contlab.analyze.wording import excerpt

_MOST_OF_ONE_SORT = 5
_LEAST_SHARE = 0.02  # of the failures; what is rarer explains little, and hides what does
_EXAMPLES, _EXAMPLE_LENGTH = 3, 160
_CATCH_ALL = (
    "wrong_answer:",
    "partial_answer:",
    *(f"{kind}:" for kind in ERRORS),
    traits.TEST_FAILS,
)


def patterns(outcomes: Outcomes, rows: Rows, among: Rows, passes: Rows) -> list[Pattern]:
    """Of the failures in `rows`, the largest first. Every one is in the pattern of its kind.

    `among` are the results that they were chosen from, and `passes` those whose metrics count.
    """
    asked = rows[outcomes.kinds[rows] != outcomes.number("not_asked")]
    found = [*counted.fields(outcomes, asked), *traits.groups(outcomes, asked)]
    found = [each for each in found if len(each.rows) >= _LEAST_SHARE * len(asked)]
    found += [*counted.tags(outcomes, rows, among), *counted.metrics(outcomes, passes)]
    kept = [*_telling(outcomes, found), *counted.kinds(outcomes, rows)]
    kept.sort(key=lambda g: (g.by == "metric", g.summary.startswith(_CATCH_ALL), -len(g.rows)))
    return described(outcomes, kept)


def _telling(outcomes: Outcomes, groups: list[Group]) -> Iterator[Group]:
    """The largest of each sort. Samples or models that fail one item alike make no pattern."""
    taken = Counter[By]()
    for group in sorted(groups, key=lambda each: -len(each.rows)):
        if taken[group.by] < _MOST_OF_ONE_SORT and np.ptp(outcomes.results["item"][group.rows]):
            taken[group.by] += 1
            yield group


def described(outcomes: Outcomes, groups: Iterable[Group]) -> list[Pattern]:
    cases, results = Cases(outcomes.evaluation), outcomes.results

    def examples(rows: Rows) -> Iterator[Example]:
        firsts = np.unique(results["item"][rows], return_index=True)[1][:_EXAMPLES]
        for case in cases.at(outcomes.keys(rows[firsts])):
            texts = {"expected": case.expected, "asked": case.asked, "got": case.got}
            short = {name: excerpt(text, _EXAMPLE_LENGTH) for name, text in texts.items()}
            yield Example(model=case.model, item_id=case.item_id, sample=case.sample, **short)

    def by_model(rows: Rows) -> dict[str, int]:
        counts = np.bincount(results["variant"][rows]).tolist()
        return {model: n for model, n in zip(outcomes.models, counts, strict=False) if n}

    return [
        Pattern(
            by=group.by,
            summary=group.summary,
            count=len(group.rows),
            models=by_model(group.rows),
            p=group.p,
            examples=list(examples(group.rows)),
        )
        for group in groups
    ]
