from itertools import islice
from typing import Any

from pydantic_core import to_json

from contlab.analyze.failures import Listing
from contlab.cli.flags import flattened
from contlab.cli.output import Json, open_lab, print_json, reader_may_leave
from contlab.evaluation.stored import Evaluation
from contlab.lab import failures as failing

_SHOWN = 10
_PRINTED_AT_ONCE = 100


@flattened()
def failures(options: failing.FailuresOptions, *, json: Json = False) -> None:
    """List a comparison's wrong replies and errors, and what they have in common.

    --item shows one in full.
    """
    if options.limit is None and not json:
        options.limit = _SHOWN
    with open_lab() as store:
        if json and not options.explain_with:
            return _print_json(failing.failures_in_parts(store, options))
        found = failing.failures(store, options)
        samples = Evaluation.find(store, found.run_id).plan.samples
    if json:
        return print_json(found)
    from contlab.cli.failure_list import render

    return render(found, options, samples)


def _print_json(listing: Listing) -> None:
    """What `print_json` would print, but each failure as it is read."""

    def as_json(value: object, **parts: Any) -> str:
        return to_json(value, indent=2, inf_nan_mode="null", ensure_ascii=True, **parts).decode()

    found, cases, last = listing.tallies(), listing.cases(), {"patterns", "explained"}
    with reader_may_leave():
        print(as_json(found, exclude=last).removesuffix("]\n}"), end="")
        separator = ""
        while batch := list(islice(cases, _PRINTED_AT_ONCE)):
            # Inside a second list, for the depth at which they stand in the document.
            nested = as_json([batch]).removeprefix("[\n  [").removesuffix("\n  ]\n]")
            print(separator, nested, sep="", end="", flush=True)
            separator = ","
        found.patterns = listing.patterns()
        print("\n  ]," if separator else "],", as_json(found, include=last)[1:], sep="", flush=True)
