"""The functions of the user's that score a run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from contlab.evaluation.metrics.functions import Function, found_again
from contlab.evaluation.plan import MetricSpec, Plan
from contlab.evaluation.scoring import VerifierFunction


@dataclass(frozen=True)
class Scorers:
    verifier: VerifierFunction | None = None
    metrics: Mapping[str, Function] = field(default_factory=dict)
    kept: Collection[str] = ()
    """The metrics that a rescore leaves as they are, and so needs no function for."""

    def completed(self, plan: Plan) -> "Scorers":
        """With the functions that the plan names by their files."""
        verifier = self.verifier
        if not verifier and plan.verifier_reference and not plan.keeps_verdicts:
            named = MetricSpec(reference=plan.verifier_reference, source=plan.verifier_source)
            verifier = found_again(str(plan.verifier_function), named, {})
        metrics = {
            name: found_again(name, spec, self.metrics)
            for name, spec in plan.metrics.items()
            if spec.function and name not in self.kept
        }
        return Scorers(verifier, metrics, self.kept)
