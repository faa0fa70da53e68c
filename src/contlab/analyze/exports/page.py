"""One HTML file with no script and nothing to fetch, fit to send to a colleague."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from contlab.analyze import tables, wording
from contlab.analyze.cases import Case, Cases, Sent
from contlab.analyze.kinds import MEANINGS
from contlab.analyze.outcomes import UNSCORED, Outcomes, Rows
from contlab.analyze.report import early_gate_of, report_on
from contlab.evaluation.stored import Evaluation

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_EXAMPLES_OF_A_KIND = 5  # enough to see a pattern, in a file that is fit to send
_UNSCORED_SHOWN = 200  # with no verdict, the replies are all that there is to read


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    return environment.get_template(name)


def _printable(value: object) -> object:
    """HTML has no way to write a control character. What a macro made is clean already."""
    is_text = isinstance(value, str) and not hasattr(value, "__html__")
    return _CONTROL.sub("\ufffd", str(value)) if is_text else value


def html(evaluation: Evaluation) -> Iterator[str]:
    outcomes = Outcomes(evaluation)
    made = report_on(outcomes, early_gate_of(outcomes))
    widest = max((abs(end) for pair in made.pairs for end in pair.interval), default=0)
    return template("page.html.jinja").generate(
        report=made,
        run=evaluation.run,
        plan=evaluation.plan,
        examples=_examples(outcomes),
        firsts={m: _shown(outcomes, outcomes.of_model(m)[:1]) for m in outcomes.models},
        failed={kind for model in made.models for kind in model.kinds},
        meanings=MEANINGS,
        words=wording,
        tables=tables,
        widest=max(widest, 0.01),
    )


def _shown(outcomes: Outcomes, rows: Rows) -> list[tuple[Case, Sent]]:
    cases, keys = Cases(outcomes.evaluation), outcomes.keys(rows)
    return list(zip(cases.at(keys), map(cases.sent_at, keys), strict=True))


def _examples(outcomes: Outcomes) -> dict[str, list[tuple[Case, Sent]]]:
    """Spread evenly over each kind, so that no one model or stretch of the file fills the list."""
    found = {}
    for kind in outcomes.counted(outcomes.kinds):
        rows = np.flatnonzero(outcomes.kinds == outcomes.number(kind))
        spread = np.unique(np.linspace(0, len(rows) - 1, _EXAMPLES_OF_A_KIND).astype(int))
        found[kind] = _shown(outcomes, rows[spread])
    unscored = np.flatnonzero(outcomes.results["status"] == UNSCORED)[:_UNSCORED_SHOWN]
    return found | ({"unscored": _shown(outcomes, unscored)} if len(unscored) else {})
