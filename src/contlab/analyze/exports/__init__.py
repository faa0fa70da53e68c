"""A run's results in other programs' formats, as a stream of text."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Literal

from contlab.evaluation.stored import Evaluation

Format = Literal["jsonl", "csv", "html", "junit", "md"]

SUFFIXES: dict[Format, str] = {
    "jsonl": ".jsonl",
    "csv": ".csv",
    "html": ".html",
    "junit": ".xml",
    "md": ".md",
}
MEDIA_TYPES: dict[Format, str] = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "html": "text/html",
    "junit": "application/xml",
    "md": "text/markdown",
}
_WRITERS = {
    "jsonl": "rows:jsonl",
    "csv": "rows:csv",
    "html": "page:html",
    "junit": "junit:junit",
    "md": "markdown:md",
}


def export(evaluation: Evaluation, format: Format, *, file: bool = False) -> Iterator[str]:
    """Encode it as UTF-8. A CSV `file` starts with the mark by which spreadsheets know that."""
    if file and format == "csv":
        yield "\ufeff"
    yield from resolve_name(f"{__name__}.{_WRITERS[format]}")(evaluation)
