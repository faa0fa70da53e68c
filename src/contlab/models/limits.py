"""The user's limits on calls. They change how a run goes, never what it asks."""

from typing import Literal

from pydantic import ConfigDict, Field

from contlab.models.calls import Model
from contlab.options import Documented


class Limits(Documented):
    model_config = ConfigDict(defer_build=True)

    concurrency: int = Field(32, ge=1, le=4096)
    """The most calls in flight, over all models."""
    timeout: float | None = Field(None, gt=0, allow_inf_nan=False)
    """Seconds to wait for one attempt. [default: 300]"""
    cache: bool | None = None
    """Reuse replies to the same request. On by default for hosted and local models."""
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    """Make no call that could take the whole run past this many US dollars."""
    max_calls: int | None = Field(None, ge=0)
    """Make at most this many calls."""
    executor: Literal["local", "ray"] = "local"
    """ray runs local models and verifiers on the cluster at RAY_ADDRESS."""

    def limits(self) -> "Limits":
        """The limits alone, out of options that hold more."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    def over(self, earlier: "Limits") -> "Limits":
        """`earlier`, with the limits that were given here."""
        given = self.model_fields_set & Limits.model_fields.keys()
        return earlier.model_copy(update={name: getattr(self, name) for name in given})

    def caches(self, model: Model) -> bool:
        return model.stable if self.cache is None else self.cache
