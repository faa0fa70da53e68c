"""The tags of a run's items. Names match in any letter case, as columns do."""

from collections.abc import Iterator

from contlab.analyze.outcomes import Outcomes, is_large
from contlab.errors import InputError, suggest
from contlab.evaluation.stored import Evaluation

MOST_VALUES = 1000  # a tag with more values is an id, and groups nothing


def tags(evaluation: Evaluation) -> dict[str, int]:
    """Each tag with how many values it has, counted no further than one past `MOST_VALUES`."""
    seen: dict[str, set[int]] = {}
    for item in evaluation.labels():
        for name, value in (*item.tags.items(), ("cluster", item.cluster)):
            if value and len(values := seen.setdefault(name, set())) <= MOST_VALUES:
                values.add(hash(value))
    return {name: len(values) for name, values in seen.items()}


def cached_tags(evaluation: Evaluation) -> dict[str, int]:
    """As `tags`, kept with a large run's index once the run has ended."""
    if not is_large(evaluation) or evaluation.store.is_alive(evaluation.run.run_id):
        return tags(evaluation)
    return Outcomes(evaluation).cached("tags", dict[str, int], lambda: tags(evaluation))


def tag_values(evaluation: Evaluation, tag: str) -> Iterator[str | None]:
    """Item by item. A tag that no item has is an error, once they have all gone by."""
    found = False
    for item in evaluation.labels():
        yield (value := item.value(tag))
        found = found or value is not None
    if not found:
        known = tags(evaluation)
        have = f"Its tags are {', '.join(sorted(known))}." if known else "It has none."
        raise InputError(
            f"No item of run {evaluation.run.run_id} has the tag {tag!r}.{suggest(tag, known)} "
            f"{have} Every extra column of a dataset is a tag."
        )
