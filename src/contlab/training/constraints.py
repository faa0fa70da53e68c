"""Whether a run meets its experiment's `constraints`."""

import math
from collections.abc import Mapping

from contlab.registry import Series
from contlab.training.experiment import Limit


def last_value(series: Mapping[str, Series], name: str) -> float | None:
    """Of the series with that name, in any letter case. None if it is missing or not finite."""
    found = series.get(name)
    if found is None:
        found = next((each for key, each in series.items() if key.lower() == name.lower()), None)
    last = float(found.values[-1]) if found is not None and len(found.values) else math.nan
    return last if math.isfinite(last) else None


def broken_limits(limits: Mapping[str, Limit], series: Mapping[str, Series]) -> list[str]:
    """The names of those that the run is not known to meet."""
    return [
        name
        for name, limit in limits.items()
        if (value := last_value(series, name)) is None or limit.excess(value) > 0
    ]
