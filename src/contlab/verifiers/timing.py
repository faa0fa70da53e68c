"""A time limit that a busy machine does not use up."""

from time import monotonic

from contlab.system.processes import times as _times
from contlab.verifiers.base import VerifierError

_PATIENCE = 30  # times the limit; so code needs a thirtieth of a core to get a verdict
_SHORTEST_WAIT = 0.05  # seconds; each look goes over all processes


class TimeLimit:
    """On the processes of one session. Time spent waiting for a free core is not counted.

    Only Linux tells that time. Elsewhere it is estimated, in the code's favour.
    """

    def __init__(self, session: int, seconds: float) -> None:
        self._session, self._seconds = session, seconds
        self._before, self._start = _times(session), monotonic()
        self._latest = dict(self._before)
        self.deadline = self._start + seconds
        """When to call `extend`."""
        self.longest = seconds * _PATIENCE

    def extend(self) -> bool:
        """Move the deadline by the time that was lost. False if the limit is truly spent."""
        self._latest |= _times(self._session)
        ran, waited = (
            sum(t[at] for t in self._latest.values()) - sum(t[at] for t in self._before.values())
            for at in (0, 1)
        )
        elapsed = monotonic() - self._start
        # Code that starts many threads makes them wait for each other, so its work counts too.
        left = self._seconds - max(elapsed - waited, ran)
        if left <= 0:
            return False
        if elapsed >= self.longest:
            raise VerifierError("This machine is too busy to tell whether the code ends in time.")
        self.deadline = monotonic() + max(left, _SHORTEST_WAIT)
        return True
