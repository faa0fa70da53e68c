"""A run's hooks for tools that really run. Only the agent suite has any, and they load lazily."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contlab.evaluation.acting.cautions import idle_columns
from contlab.evaluation.acting.plan import SUITE as AGENT
from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item
from contlab.evaluation.scoring import Scoring
from contlab.evaluation.stored import Evaluation
from contlab.execution.writer import Writer
from contlab.models.limits import Limits

if TYPE_CHECKING:
    from contlab.evaluation.acting.actor import Actor


def equipment_for(plan: Plan) -> "Equipment":
    return _Tools(plan) if plan.suite == AGENT else Equipment(plan)


class Equipment:
    """The hooks of a suite that runs no tools."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def prepare(self, items: Iterable[Item], dataset: Path | None = None) -> None:
        """Before the first call, add the tools on offer, and any warnings, to the plan."""
        warnings = self._plan.warnings
        warnings += [each for each in idle_columns(items) if each not in warnings]

    def provenance(self) -> dict[str, Any]:
        return {}

    def check_unchanged(self, run_id: str) -> None:
        """Refuse to resume if the tools have changed since the run began."""

    def actor(
        self, evaluation: Evaluation, scoring: Scoring, writer: Writer, limits: Limits | None
    ) -> "Actor | None":
        """What makes the attempts in the suite's place. Without `limits` it only scores them."""
        return None


class _Tools(Equipment):
    def prepare(self, items: Iterable[Item], dataset: Path | None = None) -> None:
        from contlab.evaluation.acting import toolboxes

        toolboxes.equip(self._plan, items, dataset)

    def provenance(self) -> dict[str, Any]:
        from contlab.evaluation.acting import toolboxes

        return toolboxes.provenance(self._plan)

    def check_unchanged(self, run_id: str) -> None:
        from contlab.evaluation.acting import toolboxes

        toolboxes.check_same_tools(run_id, self._plan)

    def actor(
        self, evaluation: Evaluation, scoring: Scoring, writer: Writer, limits: Limits | None
    ) -> "Actor":
        from contlab.evaluation.acting.actor import actor_for

        return actor_for(evaluation, scoring, writer, limits)
