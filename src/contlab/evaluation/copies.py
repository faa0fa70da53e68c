"""Find the items that repeat one another, so that they count as one piece of evidence."""

import re
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any
from unicodedata import normalize

import msgspec
import numpy as np
from numpy.typing import NDArray

from contlab.evaluation.plan import Plan
from contlab.evaluation.records import AGENT_COLUMNS, CHOICE_COLUMNS, Item

Positions = NDArray[np.intp]

_FIELD = re.compile(r"\{([^{}\n]+)\}")
_TOKEN = re.compile(r"\w+|\S")
_canonical = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


@dataclass(frozen=True)
class Copies:
    """Both arrays have an entry for each item, which is the position of another or its own."""

    originals: Positions
    """The first item that asks and expects the same."""
    units: Positions
    """The first of all the items that are tied to it, as copies or by a cluster."""

    @property
    def repeats(self) -> Positions:
        """The items that repeat an earlier one."""
        return np.flatnonzero(self.originals != np.arange(len(self.originals)))

    def warning(self, id_at: Callable[[int], str]) -> str | None:
        if not len(repeats := self.repeats):
            return None
        copy, original = id_at(repeats[0]), id_at(self.originals[repeats[0]])
        return (
            f"Items repeat: {len(repeats):,} of {len(self.originals):,} "
            f"{'is a copy' if len(repeats) == 1 else 'are copies'} of another, as {copy!r} is of "
            f"{original!r}. Tests and intervals take an item and its copies as one piece of "
            "evidence, but every copy weighs on a rate, so remove them."
        )


def find_copies(items: Iterable[Item], plan: Plan, *, any_target: bool = False) -> Copies:
    """Ids, spacing, letter case and columns that no prompt or rubric quotes make no difference.

    With `any_target`, the same question is a copy whichever answer it expects.
    """
    templates = [variant.prompt or "" for variant in plan.variants]
    templates += [plan.judge.rubric] if plan.judge else []
    quoted = sorted({name.strip().lower() for text in templates for name in _FIELD.findall(text)})
    quoted += CHOICE_COLUMNS if plan.suite == "loglikelihood" else ()
    contents, clusters = array("Q"), array("q")
    first_of: dict[str, int] = {}
    for at, item in enumerate(items):
        content = [_loose(item.input), any_target or _loose(item.target or item.verifier)]
        if quoted:
            content += [_loose(item.tags.get(name)) for name in quoted]
        if item.script and (script := _loose_script(item.script, any_target)):
            content.append(script)
        contents.frombytes(blake2b(_canonical(content), digest_size=8).digest())
        clusters.append(at if item.cluster is None else first_of.setdefault(item.cluster, at))
    _, first, same = np.unique(contents, return_index=True, return_inverse=True)
    return Copies(first[same], _joined(first[same], np.asarray(clusters, np.intp)))


def copy_weights(originals: NDArray[Any]) -> NDArray[np.float64]:
    """A weight for each entry, such that those with the same original sum to 1."""
    _, group, sizes = np.unique(originals, return_inverse=True, return_counts=True)
    return np.asarray(1 / sizes[group])


def _loose_script(script: dict[str, Any], any_target: bool) -> dict[str, Any]:
    # `context` is of an imported item: its files, images and the like.
    names = ("system", "turns", "context", *AGENT_COLUMNS, *(() if any_target else ("expect",)))
    found = {name: _loose(script.get(name)) for name in names} | {"tools": script.get("tools")}
    return {name: value for name, value in found.items() if value is not None}


def _loose(value: Any) -> Any:
    if isinstance(value, str):
        return " ".join(_TOKEN.findall(normalize("NFC", value.casefold())))
    if isinstance(value, dict):
        return {name: _loose(each) for name, each in value.items()}
    return [_loose(each) for each in value] if isinstance(value, list) else value


def _joined(originals: Positions, clusters: Positions) -> Positions:
    """Connected components, since a copy may sit in another cluster than its original."""
    roots = clusters.copy()

    def root(at: int) -> int:
        while roots[at] != at:
            roots[at] = roots[roots[at]]
            at = roots[at]
        return at

    for at in np.flatnonzero(clusters != clusters[originals]).tolist():
        low, high = sorted((root(at), root(originals[at])))
        roots[high] = low
    while (roots != (higher := roots[roots])).any():
        roots = higher
    return roots
