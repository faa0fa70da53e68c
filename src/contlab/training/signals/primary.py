"""Read what a run's series are from their names, and pick the metric that it is judged by."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from contlab.errors import InputError, suggest
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import as_step, recognise
from contlab.knowledge.records import GENERAL, Direction, Metric
from contlab.registry import Series
from contlab.training.signals.curves import Curve
from contlab.training.signals.observed import Observed

Side = Literal["train", "val", "test"]
_SIDES: dict[str, Side] = {
    **dict.fromkeys(["train", "training", "learn", "trn", "tr", "dtrain"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "eval", "evaluation"], "val"),
    **dict.fromkeys(["dev", "heldout", "holdout", "vld", "oob", "dval", "dvalid"], "val"),
    **dict.fromkeys(["test", "testing", "dtest"], "test"),
}

_SIDE_PREFIX = re.compile(r"^(train|valid|val|test|eval)(?=loss|acc|err)")
_SHORT_SIDE = re.compile(r"^v[al]?[ _]?(?=(?:acc|accuracy|f1|auc)$)")  # `v_loss` is a critic's
_NO_POINTS = Series(np.empty(0), np.empty(0))


class Name(NamedTuple):
    series: str
    side: Side
    metric: Metric | None
    stem: str  # the name without its side, which a training series shares with its twin
    rank: tuple[int, int]  # lower for a plainer, more usual spelling


def read_names(
    names: Iterable[str], sides: Mapping[str, str], corpus: Corpus, positive: Container[str] = ()
) -> list[Name]:
    """`sides` holds what the log's layout says, which outranks the names.

    A series in `positive` has values above zero, so it is no negated loss whatever its name:
    `neg_loss` is then the loss on negative pairs.
    """
    read = {name: _read(name, corpus, name in positive) for name in names}
    said = {name: _SIDES.get(sides.get(name, ""), side) for name, (side, *_) in read.items()}
    stems = {
        side: {read[name][2] for name in read if said[name] == side} for side in ("train", "val")
    }
    return [
        Name(name, said[name] or _unsaid_side(metric, stem, stems), metric, stem, rank)
        for name, (_, metric, stem, rank) in read.items()
    ]


def _unsaid_side(metric: Metric | None, stem: str, stems: Mapping[str, set[str]]) -> Side:
    """`loss` is on training data beside `val_loss`, but on held-out data beside `train:loss`."""
    if stem in stems["val"] or (metric and metric.in_training):
        return "train"
    if metric is None or metric.family == "loss":
        return "train" if metric or stem not in stems["train"] else "val"
    return "val" if metric.held_out or stems["train"] else "train"


@lru_cache(maxsize=4096)
def _read(
    name: str, corpus: Corpus, is_positive: bool
) -> tuple[Side | None, Metric | None, str, tuple[int, int]]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=^Tr)(?=[A-Z])", "_", name).lower()
    spaced = _SHORT_SIDE.sub("val_", spaced)
    words = re.findall(r"[^\W_]+", _SIDE_PREFIX.sub(r"\1_", spaced))
    # TRL's `rewards/valid_json` is named after a reward function.
    sides = [_SIDES[word] for word in takewhile("rewards".__ne__, words) if word in _SIDES]
    stem = "_".join(word for word in words if word not in _SIDES)
    # The last mention decides: `loss_scale` is no loss, and `eval_recall_set_loss` is one.
    mentions = [
        ((match.end(), len(match[0]), -place), metric, place)
        for metric in corpus.of(Metric)
        if not (is_positive and metric.id == "negated_loss")
        for place, pattern in enumerate(metric.names)
        for match in re.finditer(rf"(?<![^_])(?:{pattern})(?![^_])", stem)
    ]
    if not mentions:
        return _side(sides), None, stem, (0, 0)
    (_, length, _), metric, place = max(mentions, key=lambda mention: mention[0])
    return _side(sides), metric, stem, (place, 0 if length == len(stem) else 1)


def _side(sides: list[Side]) -> Side | None:
    """`eval_train_loss` is on training data, and `train/val_loss` on validation data.

    verl calls its validation `val/test_score`.
    """
    if sides == ["val", "test"]:
        return "val"
    return sides[-1] if sides else None


def _as_result(name: Name, corpus: Corpus) -> Name:
    """A run that logs each score once is reporting results, held out unless a name says not."""
    if name.stem.startswith("best_"):
        side, metric, stem, rank = _read(name.series.lower().replace("best", ""), corpus, True)
        name = Name(name.series, side or name.side, metric, stem, rank)
    unsaid = _read(name.series, corpus, True)[0] is None
    is_score = name.metric and name.metric.direction and not name.metric.in_training
    return name._replace(side="val") if unsaid and is_score else name


class Primary(BaseModel):
    metric: str
    direction: Direction
    best_value: float | None
    best_step: int | float | None
    last_value: float | None  # None if the run ended in NaN


class Pairing:
    """Which series is the primary metric, the training loss and the score, and in what domain."""

    def __init__(self, observed: Observed, corpus: Corpus) -> None:
        self.observed, self.corpus = observed, corpus
        logged = dict.fromkeys([*observed.series, *observed.reading.empty])
        positive = {name for name, each in observed.series.items() if (each.values > 0).any()}
        self.names = read_names(logged, observed.reading.splits, corpus, positive)
        self._curves: dict[str, Curve] = {}
        self._others: dict[tuple[str, Direction], Pairing] = {}
        if all(self._length(name) <= 1 and "loss" not in name.stem for name in self.names):
            self.names = [_as_result(name, corpus) for name in self.names]
        # A script with two splits often calls the second one `test`, and watches it as it trains.
        watched = [name for name in self.names if name.side == "test" and self._length(name) > 1]
        if not any(name.side == "val" and _is_goal(name) for name in self.names):
            self.held_out = watched
        else:
            self.held_out = [name for name in self.names if name.side == "val"]

    @cached_property
    def known(self) -> dict[str, Name]:
        """The series that stands for each metric on each side, by signal name: `val.loss`."""
        trained = [name for name in self.names if name.side == "train"]
        found: dict[str, Name] = {}
        for side, names in (("val", self.held_out), ("train", trained)):
            for name in sorted(names, key=self._preference):
                if name.metric:
                    found.setdefault(f"{side}.{name.metric.id}", name)
        for name in sorted(self.names, key=self._preference):
            if name.metric and not _is_goal(name):
                found.setdefault(f"any.{name.metric.id}", name)
        return found

    @cached_property
    def domain(self) -> str:
        facts: dict[str, float | str] = {"run.format": self.observed.reading.format}
        facts |= {f"{key}.points": self._length(name) for key, name in self.known.items()}
        facts |= {f"{key}.stem": name.stem for key, name in self.known.items()}
        facts |= {f"param.{role}": value for role, (_, value) in self.knobs.items()}
        return self.observed.domain or recognise(self.corpus, facts)

    @cached_property
    def has_own_metrics(self) -> bool:
        """In RL, say, a loss is no measure of the model, and 0 is a value like any other."""
        return not all(playbook.training for playbook in self.corpus.playbooks(self.domain))

    @cached_property
    def knobs(self) -> dict[str, tuple[str, float]]:
        """The name and value of the numeric parameter in each role."""
        found: dict[str, tuple[str, float]] = {}
        params, roles = self.observed.params, self.observed.roles
        for name in sorted(params, key=lambda name: (name not in roles, name.count("."))):
            role = self.corpus.role_of(roles.get(name, name))
            if role and isinstance(params[name], int | float) and abs(params[name]) < 1e300:
                found.setdefault(role, (name, float(params[name])))
        return found

    @property
    def evaluated(self) -> Mapping[str, float | None]:
        """What the experiment's `evaluate` printed. It outranks the script's own word."""
        return self.observed.reading.facts.get("evaluated") or {}

    @cached_property
    def primary(self) -> Name | None:
        if self.observed.metric:
            return self._asked_for(self.observed.metric)
        if self.evaluated:
            named = {name.series: name for name in self.names if _is_goal(name)}
            return next((named[each] for each in self.evaluated if each in named), None)
        goals = self._goals("val")
        measured = [name for name in goals if self._length(name)]
        return next(iter(measured or goals or self._goals("train")), None)

    @cached_property
    def training(self) -> Name | None:
        """What the optimiser saw: the training loss, else the primary metric on training data."""
        if self.primary and self.primary.side == "train" and _is_loss(self.primary):
            return self.primary
        trained = [name for name in self.names if name.side == "train" and self._length(name) > 1]
        twins = [name for name in trained if self.primary and name.stem == self.primary.stem]
        losses = [name for name in twins if _is_loss(name)]
        others = [name for name in self._goals("train") if self._length(name) > 1]
        if self.has_own_metrics:
            return next(iter(twins or others), None)
        loss = [name for name in others if name is self.known.get("train.loss")]
        return next(iter(losses or loss or twins or others), None)

    @cached_property
    def score(self) -> Name | None:
        """The preferred validation metric that is not a loss."""
        goals = self._goals("val")
        return next((name for name in goals if name.metric and name.metric.family == "score"), None)

    def judged_by(self, metric: str, direction: Direction) -> "Pairing":
        """The same run, with this as its primary metric."""
        if (metric, direction) == (self.observed.metric, self.observed.direction):
            return self
        if (metric, direction) not in self._others:
            observed = replace(self.observed, metric=metric, direction=direction)
            self._others[metric, direction] = Pairing(observed, self.corpus)
        return self._others[metric, direction]

    def curve(self, name: Name) -> Curve:
        if name.series not in self._curves:
            logged = self.observed.series.get(name.series, _NO_POINTS)
            valid = np.isfinite(logged.values)
            if name.metric and name.metric.id == "loss":
                valid &= ~self._false_zeros(logged)
            self._curves[name.series] = Curve(name.series, logged, valid, self._direction(name))
        return self._curves[name.series]

    def measured(self, key: str) -> Curve | None:
        """The curve of a known metric, such as `val.loss`, if it has a value."""
        curve = self.curve(self.known[key]) if key in self.known else None
        return curve if curve and len(curve.values) else None

    def summary(self) -> Primary | None:
        if self.primary is None:
            return None
        curve = self.curve(self.primary)
        if curve.name in self.evaluated:
            value, steps = self.evaluated[curve.name], curve.logged.steps
            return Primary(
                metric=curve.name,
                direction=curve.direction,
                best_value=value,
                best_step=as_step(steps[-1]) if len(steps) else None,
                last_value=value,
            )
        measured = len(curve.values) > 0
        return Primary(
            metric=curve.name,
            direction=curve.direction,
            best_value=float(curve.values[curve.best]) if measured else None,
            best_step=as_step(curve.steps[curve.best]) if measured else None,
            last_value=float(curve.values[-1]) if measured and not curve.ends_broken else None,
        )

    def sentence(self) -> str:
        """What was picked, and why."""
        if self.primary is None:
            listed = ", ".join(name.series for name in self.names[:12])
            return (
                f"No series is a metric that the corpus knows ({listed}). "
                "Name one with --metric NAME:min or --metric NAME:max."
                if listed
                else "The run logged no series."
            )
        better = "lower" if self._direction(self.primary) == "min" else "higher"
        if self.primary.series in self.evaluated:
            why = "as the experiment's `evaluate` measured it"
        elif self.observed.metric:
            why = "as asked"
        elif self.primary in self.held_out:
            kind = "" if self.domain == GENERAL else f" in {self.domain.replace('_', ' ')}"
            why = f"the usual choice{kind} among this log's held-out metrics"
        else:
            why = "because the log has no held-out metric"
            if self.has_own_metrics and not _is_loss(self.primary):
                why = f"what {self.domain.replace('_', ' ')} sets out to raise"
        paired = self.training and self.training is not self.primary
        beside = f", beside {self.training.series}" if self.training and paired else ""
        return f"Judged by {self.primary.series} ({better} is better){beside}: {why}."

    def _length(self, name: Name) -> int:
        return len(self.observed.series.get(name.series, _NO_POINTS).values)

    def _preference(self, name: Name) -> tuple[object, ...]:
        """A curve before a single point, then the script's own choice, then the plainest name."""
        is_chosen = name.series == self.observed.reading.facts.get("chosen_by")
        return -min(self._length(name), 2), not is_chosen, name.rank

    def _goals(self, side: str) -> list[Name]:
        """The metrics on one side that a run could be judged by, the preferred first."""
        playbooks = [*self.corpus.playbooks(self.domain), *self.corpus.playbooks(GENERAL)]
        first = [f"{side}.{metric}" for playbook in playbooks for metric in playbook.primary]
        keys = dict.fromkeys([*([f"{side}.loss"] if side == "train" else []), *first, *self.known])
        if self.has_own_metrics and (own := self.corpus.playbooks(self.domain)):
            keys = dict.fromkeys(f"{side}.{id}" for each in own for id in each.primary) or keys
        found = [self.known[key] for key in keys if key in self.known and key.startswith(side)]
        return sorted(filter(_is_goal, found), key=lambda name: self._length(name) < 2)

    def _asked_for(self, metric: str) -> Name:
        names = {name.series.lower(): name for name in self.names}
        found = next((name for name in self.names if name.series == metric), None)
        found = found or names.get(metric.lower())
        if found is None and (self.observed.ending not in (None, "finished") or not self.names):
            return read_names([metric], {}, self.corpus)[0]  # it died before it could log this
        if found is None:
            logged = [name.series for name in self.names]
            raise InputError(
                f"The log has no series {metric!r}.{suggest(metric, logged)} "
                f"It has {', '.join(logged[:40])}."
            )
        if not (self.observed.direction or _is_goal(found)):
            raise InputError(
                f"The corpus does not know whether lower or higher is better for {metric!r}. "
                f"Say so with --metric {metric}:min or :max, or `direction:` in experiment.yaml."
            )
        return found

    def _direction(self, name: Name) -> Direction:
        twin = self.observed.direction and self.primary and self.primary.stem == name.stem
        declared = self.observed.direction if twin else None
        return declared or (name.metric and name.metric.direction) or "min"

    def _false_zeros(self, loss: Series) -> np.ndarray:
        """Trainers that filter out NaN log a loss of 0.0 in its place.

        A loss that came down to 0.0 by degrees, with sound gradients, is real.
        """
        zero: np.ndarray = loss.values == 0
        real = loss.values[~zero & np.isfinite(loss.values)]
        if not zero.any():
            return zero
        before = loss.values[: np.argmax(zero)]
        sudden = not self.has_own_metrics and not (
            len(real) and len(before) and abs(before[-1]) < max(0.02 * abs(real[0]), 1e-3)
        )
        norm = self.known.get("train.grad_norm")
        norms = self.observed.series.get(norm.series if norm else "", _NO_POINTS)
        exploded = np.isin(loss.steps, norms.steps[~np.isfinite(norms.values)])
        false: np.ndarray = zero & (sudden | exploded)
        return false


def _is_loss(name: Name) -> bool:
    return bool(name.metric and name.metric.family == "loss")


def _is_goal(name: Name) -> bool:
    return bool(name.metric and name.metric.direction)
