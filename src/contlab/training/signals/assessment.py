"""One call from a training run to its domain, primary metric, signals and findings."""

import math
import re
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from contlab.errors import InputError
from contlab.execution.snapshots import changed_files
from contlab.knowledge.corpus import Corpus, load_corpus
from contlab.knowledge.findings import Diagnosis, diagnose
from contlab.knowledge.records import Knob, Stage
from contlab.training.experiment import as_text
from contlab.training.signals.classifier import classifier_signals
from contlab.training.signals.ending import ending_signals
from contlab.training.signals.loop import loop_signals
from contlab.training.signals.model import model_kind
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Name, Pairing, Primary
from contlab.training.signals.rewards import COMPANIONS, reward_signals
from contlab.training.stored import Training

Signals = dict[str, float | str]

_OF_THE_LAUNCH = ("ending", "exit_code", "keep", "seconds", "timeout", "has_evaluation")
_FACTS = ("max_steps", "global_step", "best_step", "finished")
_NOT_FITTED = {"bookkeeping", "rate", *COMPANIONS}  # a trend takes time, and these need none
# Whose loop zeroes gradients and switches modes for the user.
_FRAMEWORKS = ("huggingface", "ultralytics", "mmdetection", "catboost")
_LIGHTNINGS_FOLDER = re.compile(r"lightning_logs|version_\d+")
_measured = WeakKeyDictionary[Pairing, Signals]()
"""A parent's signals are needed again for each of its children."""


class Assessment(Diagnosis):
    run_id: str
    domain: str
    stage: Stage
    primary: Primary | None
    picked: str  # a sentence on how the primary metric was picked
    signals: Signals


def assess(
    training: Training, *, metric: str | None = None, corpus: Corpus | None = None
) -> Assessment:
    return assess_observed(Observed.of(training, metric), corpus=corpus)


def assess_observed(observed: Observed, *, corpus: Corpus | None = None) -> Assessment:
    return assess_paired(Pairing(observed, corpus or load_corpus()))


def assess_paired(pairing: Pairing, parent: Pairing | None = None) -> Assessment:
    """With a `parent`, rules can also read its signals, and what changed since."""
    observed, corpus = pairing.observed, pairing.corpus
    stage: Stage = "follow_up_review" if parent else "first_run_review"
    signals = dict(_signals(pairing))
    if parent:
        signals |= _under("parent", _parent_signals(parent, pairing))
        signals |= _under("change", _changes(observed, parent.observed, signals, corpus))
    diagnosis = diagnose(corpus, signals, run=observed.run_id, domain=pairing.domain, stage=stage)
    return Assessment(
        **dict(diagnosis),
        run_id=observed.run_id,
        domain=pairing.domain,
        stage=stage,
        primary=pairing.summary(),
        picked=pairing.sentence(),
        signals={name: _storable(value) for name, value in signals.items()},
    )


def outline(pairing: Pairing) -> Assessment:
    """An assessment with the run's metric and values, but without findings, which are slow."""
    signals = {"run.ending": pairing.observed.ending, "run.keep": pairing.observed.keep}
    return Assessment(
        findings=[],
        not_assessable=[],
        run_id=pairing.observed.run_id,
        domain=pairing.domain,
        stage="first_run_review",
        primary=pairing.summary(),
        picked="",
        signals={name: value for name, value in signals.items() if value},
    )


def _signals(pairing: Pairing) -> Signals:
    if pairing not in _measured:
        _measured[pairing] = _measure(pairing)
    return _measured[pairing]


def _measure(pairing: Pairing) -> Signals:
    parts = {"primary": pairing.primary, "training": pairing.training, "score": pairing.score}
    if pairing.primary and pairing.primary.side != "train":
        parts["validation"] = pairing.primary
    known = pairing.known.items()
    parts |= {key: name for key, name in known if key.partition(".")[2] not in _NOT_FITTED}
    signals = _under("run", _about_run(pairing) | ending_signals(pairing))
    signals |= {f"param.{role}": value for role, (_, value) in pairing.knobs.items()}
    for part, name in parts.items():
        if name:
            signals |= _under(part, _about_series(pairing, name))
    if (chance := _chance_loss(signals)) is not None:
        signals["run.chance_loss"] = chance
    if pairing.has_own_metrics:
        return signals | reward_signals(pairing)
    return signals | classifier_signals(pairing) | loop_signals(pairing)


def _about_series(pairing: Pairing, name: Name) -> Signals:
    curve, primary, metric = pairing.curve(name), pairing.summary(), name.metric
    if name.series in pairing.observed.reading.facts.get("only_records", ()):
        curve = curve.at_best()  # the epochs that were worse are missing
    found = curve.measures | {"side": name.side}
    found |= {"family": metric.family if metric else "score", "metric": metric.id if metric else ""}
    if metric and metric.share:
        found |= curve.shares()
    if primary and primary.best_step is not None:
        found |= curve.since(primary.best_step)
    return found


def _about_run(pairing: Pairing) -> Signals:
    observed, facts = pairing.observed, pairing.observed.reading.facts
    held_out = [name for name in pairing.held_out if name.metric and name.metric.direction]
    if pairing.primary and pairing.primary.side != "train" and pairing.primary in pairing.names:
        held_out.append(pairing.primary)
    found = {
        "format": observed.reading.format,
        "step_name": observed.reading.step_name,
        "last_output": observed.output[:300] or "nothing",
        "evaluations": max((len(pairing.curve(name).values) for name in held_out), default=0),
        "model": model_kind(pairing),
        "own_loop": _has_own_loop(observed),
        "tracks_best": bool(facts.get("best_model_checkpoint")),
        **{name: getattr(observed, name) for name in _OF_THE_LAUNCH},
        **{name: facts.get(name) for name in _FACTS},
    }
    return {
        name: value if isinstance(value, str) else float(value)
        for name, value in found.items()
        if isinstance(value, str | int | float)
    }


def _has_own_loop(observed: Observed) -> bool:
    """Any table with a step and an epoch is read as Lightning's, so its folder has to agree."""
    reading = observed.reading
    if reading.format == "lightning":
        return not any(map(_LIGHTNINGS_FOLDER.search, reading.files))
    return reading.format not in _FRAMEWORKS


def _chance_loss(signals: Signals) -> float | None:
    """The loss of guessing: from the number of classes, else the loss before any validation."""
    classes = signals.get("param.classes")
    if isinstance(classes, float) and classes >= 2:
        return math.log(classes)
    trained, validated = signals.get("train.loss.first_step"), signals.get("val.loss.first_step")
    if isinstance(trained, float) and isinstance(validated, float) and trained <= validated / 4:
        return float(signals["train.loss.first"]) if validated else None
    return None


def _parent_signals(parent: Pairing, child: Pairing) -> Signals:
    """The parent is judged by the child's metric, or not at all."""
    primary = child.summary()
    if primary is None:
        return {}
    judged = parent.judged_by(primary.metric, primary.direction)
    try:
        return {"run": parent.observed.run_id, **_signals(judged)}
    except InputError:
        return {}


def _under(prefix: str, signals: Mapping[str, float | str]) -> Signals:
    return {f"{prefix}.{name}": value for name, value in signals.items()}


def _storable(value: float | str) -> float | str:
    return value if isinstance(value, str) or math.isfinite(value) else str(value)


def _changes(run: Observed, parent: Observed, signals: Signals, corpus: Corpus) -> Signals:
    """Each knob is 1 if a parameter in its role went up, else -1 if one went down, else 0.

    Where the code changed too, no knob is said to have been turned, so no rule can credit one.
    """
    edited = changed_files(parent.code, run.code)
    changed = [
        name for name, value in run.params.items() if parent.params.get(name, value) != value
    ]
    found: Signals = {knob.id: 0.0 for knob in corpus.of(Knob)}
    found |= {"code": len(edited), "code.files": ", ".join(edited)}
    for name in () if edited else changed:
        role = corpus.role_of(run.roles.get(name, name))
        before, after = parent.params[name], run.params[name]
        if role and found[role] != 1 and (way := _way(before, after, corpus.get(Knob, role))):
            found |= {role: way, f"{role}.name": name}
            found |= {f"{role}.before": str(as_text(before)), f"{role}.after": str(as_text(after))}
    return found | {"count": len(changed)} | _outcome(signals)


def _way(before: Any, after: Any, knob: Knob) -> float:
    was, now = knob.amount(before), knob.amount(after)
    return 0.0 if was is None or now is None else float((now > was) - (now < was))


def _outcome(signals: Signals) -> dict[str, float]:
    """The gain over the parent's last value, as a share of it, and the noise in that."""
    before, after = signals.get("parent.primary.last"), signals.get("primary.last")
    if not (isinstance(before, float) and isinstance(after, float) and before):
        return {}
    rise = (after - before) / abs(before)
    noises = [float(signals.get(f"{part}.noise", 0)) for part in ("primary", "parent.primary")]
    return {
        "gain": rise if signals["primary.direction"] == "max" else -rise,
        "noise": math.hypot(*noises),
    }
