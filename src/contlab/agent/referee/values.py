"""Parameters' values in the text of an experiment's file.

A line keeps a new value as an edit to its copy of that file. So it is switched, and handed over,
as any other change is.
"""

import json
from collections.abc import Mapping

import yaml

from contlab.agent.referee.guard import RefusalError
from contlab.errors import InputError
from contlab.formats import yamlfile
from contlab.knowledge.corpus import load_corpus
from contlab.training.experiment import Experiment, Value


def read(text: str) -> dict[str, Value]:
    return yamlfile.parse(text, Experiment, "The experiment").values


def seed_of(experiment: Experiment) -> str | None:
    corpus, params = load_corpus(), experiment.params
    names = sorted(params, key=lambda name: params[name].role is None)
    return next((n for n in names if corpus.role_of(params[n].role or n) == "seed"), None)


def checked(experiment: Experiment, asked: Mapping[str, Value]) -> dict[str, Value]:
    """Those of `asked` that are new, each in its own type."""
    try:
        given = experiment.with_values(asked).values
    except InputError as error:
        raise RefusalError(str(error)) from error
    changes = {name: given[name] for name in asked if given[name] != experiment.values[name]}
    for name in changes:
        if name == seed_of(experiment):
            raise RefusalError(f"{name} is the seed, and the lab picks every seed.")
        if not experiment.params[name].bounded:
            raise RefusalError(f"{name} has no bounds or choices, so a change may not set it.")
    return changes


def written(text: str, changes: Mapping[str, Value]) -> str:
    """Only the values are replaced, so comments and layout stay."""
    expected = read(text) | dict(changes)
    for name, value in changes.items():
        node = yaml.compose(text, yaml.SafeLoader)
        for key in ("params", name, "value"):
            if isinstance(node, yaml.MappingNode):
                node = next((inner for each, inner in node.value if each.value == key), None)
        if isinstance(node, yaml.ScalarNode):
            text = text[: node.start_mark.index] + json.dumps(value) + text[node.end_mark.index :]
    try:
        if read(text) == expected:
            return text
    except InputError:
        pass
    raise RefusalError(
        f"The value of {', '.join(changes)} is shared through a YAML anchor, so it cannot be set."
    )
