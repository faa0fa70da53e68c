"""A length of time as people type it, such as 90s, 1h30m or 2.5 hours."""

import re

SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
NUMBER = r"(\d{1,9}(?:\.\d+)?|\.\d+)"
_UNIT = r"(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
_PART = re.compile(NUMBER + _UNIT)
_LONGEST = 200


def seconds_in(text: str) -> float | None:
    """None unless all of it is a time. Letter case and spaces do not matter."""
    text = "".join(text.lower().split())
    if not text or len(text) > _LONGEST or _PART.sub("", text):
        return None
    return sum(float(number) * SECONDS[unit[0]] for number, unit in _PART.findall(text))
