"""Messages that are alike but for their particulars: quoted text, arguments, lists and numbers."""

import re
from collections.abc import Collection
from functools import lru_cache

MASK = "…"
_LONGEST = 400  # characters that are compared
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""
_PARTICULAR = re.compile(
    rf"({_QUOTED}"
    rf"|(?<=\w\()(?:{_QUOTED}|[^()\"]|\([^()]*+\))++"
    rf"|\[(?:{_QUOTED}|[^\[\]\"]|\[[^\[\]]*+\])*+\]"
    rf"|\{{(?:{_QUOTED}|[^{{}}\"]|\{{[^{{}}]*+\}})*+\}}"
    r"|(?<![\w-])(?=[\w-]{0,7}\d)[\w-]{12,}+"  # the id of a request
    r"|(?<!\w)(?<!HTTP )-?\d++(?:[.,:/-]\d++)*+)"
)


@lru_cache(maxsize=4096)
def masked(message: str) -> str:
    return _PARTICULAR.sub(MASK, message[:_LONGEST])


def shared(messages: Collection[str]) -> str:
    """Of messages with one mask: that mask, with the particulars that all of them have."""
    split = [_PARTICULAR.split(each[:_LONGEST]) for each in messages]
    if len({len(each) for each in split}) > 1:
        return masked(next(iter(messages)))
    return "".join(parts[0] if len({*parts}) == 1 else MASK for parts in zip(*split, strict=True))
