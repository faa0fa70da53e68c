"""Whether calls of the right tools have the arguments that are due."""

from functools import partial
from typing import Any
from unicodedata import normalize

from contlab.evaluation.routing.decisions import Call, Failure
from contlab.evaluation.routing.matching import assigned
from contlab.verifiers import jsontext


def other_arguments(due: tuple[Call, ...], made: tuple[Call, ...]) -> Failure | None:
    """Unless the calls, as many of each tool as are due, pair off in some order."""
    differences = [
        {at: _differences(each, call) for at, call in enumerate(made) if call.tool == each.tool}
        for each in due
    ]
    takers = assigned([[at for at, found in each.items() if not found] for each in differences])
    if not (unpaired := [taker for taker in range(len(due)) if taker not in takers.values()]):
        return None
    left = (found for at, found in differences[unpaired[0]].items() if at not in takers)
    nearest = min(left, key=len)
    tool = f"{due[unpaired[0]].tool}: " if len(due) > 1 else ""
    return "bad_arguments", f"{tool}{'; '.join(nearest)}."


def _differences(due: Call, made: Call) -> list[str]:
    if due.arguments is None:
        return []
    given = made.arguments or {}
    right = {name: [own, *due.alternatives.get(name, ())] for name, own in due.arguments.items()}
    return [
        *(f"{name} is missing" for name in right if name not in given and name not in due.optional),
        *(
            f"{name} was not asked for"
            for name in given
            if name not in right and name not in due.optional
        ),
        *(
            f"{name} is {jsontext.dumps(given[name])}, "
            f"not {' or '.join(map(jsontext.dumps, values))}"
            for name, values in right.items()
            if name in given and _comparable(given[name]) not in map(_comparable, values)
        ),
    ]


def _comparable(value: Any) -> Any:
    """Korean and Hindi letters can each be stored in two ways."""
    return jsontext.canonical(jsontext.with_strings(value, partial(normalize, "NFC")))
