"""Names for models that fit a table. JSON and exports keep the names as they were typed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from contlab.analyze.wording import without_middle
from contlab.errors import NotFoundError
from contlab.evaluation.stored import Evaluation

_SHORT_ENOUGH = 20  # characters; up to this, a name is left as it is
_LONGEST = 26  # characters; a pair of names and its figures must fit a terminal
_AT_URL = re.compile(r"(.+?)@https?://([^/]+).*")


class ShortNames:
    def __init__(self, names: Iterable[str]) -> None:
        names = list(dict.fromkeys(names))
        long = [name for name in names if len(name) > _SHORT_ENOUGH]
        # If one of `column/a` and `column/b` loses its prefix, so does the other.
        prefixes = {name.rpartition("/")[0] for name in long} - {""}
        cut = {*long, *(name for name in names if name.rpartition("/")[0] in prefixes)}
        choices = {n: list(_choices(n, at)) if n in cut else [] for at, n in enumerate(names, 1)}
        wanted = Counter(label for name in names for label in {name, *choices[name]})
        labels = {n: next((c for c in choices[n] if wanted[c] == 1), n) for n in names}
        self.changed = {name: label for name, label in labels.items() if label != name}
        self._longest_first = sorted(names, key=len, reverse=True)

    def __call__(self, name: str) -> str:
        return self.changed.get(name, name)

    def within(self, text: str) -> str:
        if not self.changed:
            return text
        return re.sub("|".join(map(re.escape, self._longest_first)), lambda at: self(at[0]), text)


def find_model(evaluation: Evaluation, typed: str) -> str:
    """The model that a user means by its name, its short name, or the part before its `@`."""
    names = [variant.name for variant in evaluation.plan.variants]
    if typed in names:
        return typed
    short, wanted = ShortNames(names), typed.casefold()
    found = [
        name
        for name in names
        if wanted in map(str.casefold, (name, short(name), name.partition("@")[0]))
    ]
    if len(found) != 1:
        problem = "several models called" if found else "no model"
        raise NotFoundError(
            f"Run {evaluation.run.run_id} has {problem} {typed!r}. It has {', '.join(names)}."
        )
    return found[0]


def _choices(name: str, number: int) -> Iterator[str]:
    """From the most to the least welcome. Another model may want the same one."""
    served = _AT_URL.fullmatch(name)
    stem = (served[1] if served else name).rstrip("/").rpartition("/")[2]
    labels = [stem, f"{stem}@{served[2]}" if served else name]
    yield from (label for label in labels if 0 < len(label) <= _LONGEST)
    if len(stem) > _LONGEST:
        yield without_middle(stem, _LONGEST)
    yield f"{stem[: _LONGEST - 5]} #{number}"
