"""Whether a follow-up helped. Two runs differ by their seeds too, so often that cannot be told."""

from collections.abc import Sequence
from typing import NamedTuple

from contlab.knowledge.findings import figure
from contlab.stats.leader import Spread
from contlab.training.signals.assessment import Assessment

# RL findings often depend on the seed, so one that comes or goes proves nothing.
_LUCK = ("reward_", "kl_", "entropy_")
# Rules of thumb for a repair, where no configuration has been repeated to show the seeds' spread.
_SMALLEST_REPAIR = 0.1  # of the value
_NOISES = 5  # times the curves' own noise


class Effect(NamedTuple):
    """What a follow-up did to the judged value. `helped` is None where it cannot tell."""

    before: float | None
    after: float | None
    helped: bool | None
    edited: Sequence[str] = ()
    """The code files that changed as well, so that the action cannot be credited."""
    why: str = ""
    """How far that can be trusted, as a clause."""

    def is_worse(self, *, lower_is_better: bool) -> bool:
        """It is known not to have helped, and the value moved the wrong way."""
        if self.helped is not False or self.before is None or self.after is None:
            return False
        return self.after > self.before if lower_is_better else self.after < self.before


class Judged(NamedTuple):
    value: float | None
    assessment: Assessment

    @property
    def faults(self) -> set[str]:
        alarms = (each.code for each in self.assessment.findings if each.severity == "alarm")
        return {code for code in alarms if not code.startswith(_LUCK)}

    @property
    def noise(self) -> float:
        noise = self.assessment.signals.get("primary.noise")
        return noise if isinstance(noise, float) else 0.0


def training_effect(parent: Judged, child: Judged, seeds: Spread | None) -> Effect:
    """Of two runs of the same code, the second of which ran to its end."""
    before, after, primary = parent.value, child.value, child.assessment.primary
    if after is None or primary is None:
        return Effect(before, after, False, why="it left no value")
    if before is None:
        return Effect(before, after, True, why="its parent left no value")
    if after == before:
        return Effect(before, after, False, why="the value is the same")
    gain = after - before if primary.direction == "max" else before - after
    if seeds and seeds.deviation:
        beyond = abs(gain) > seeds.between_two
        side = "more than" if beyond else "within"
        why = f"that is {side} the {figure(seeds.between_two)} that seeds could explain"
        return Effect(before, after, gain > 0 if beyond else None, why=why)
    better, worse = (child, parent) if gain > 0 else (parent, child)
    share = abs(gain) / max(abs(before), abs(after))
    cured = worse.faults - better.faults
    if cured and share > max(_SMALLEST_REPAIR, _NOISES * max(parent.noise, child.noise)):
        why = f"{', '.join(sorted(cured))} {'is gone' if gain > 0 else 'appeared'}, on one seed"
        return Effect(before, after, gain > 0, why=why)
    return Effect(before, after, None, why="with one run each, that may be seed noise")
