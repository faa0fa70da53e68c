"""Errors that a user can act on. Their text is plain, so that every surface can show it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ContlabError(Exception):
    """Shown as a message, never as a traceback."""

    exit_code = 2


class InputError(ContlabError):
    """Bad usage or input. Says where, what was found and what to do next."""


class NotFoundError(InputError):
    """A run, checkpoint or other named thing does not exist."""


class ConflictError(InputError):
    """The thing is in use, or has been done already."""


class StoreError(ContlabError):
    """The lab's folder cannot be read or written."""


class LockedError(StoreError):
    """Another program holds the lab's database, so trying again may work."""


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f"{feature} needs the {extra!r} extra. In a checkout, run `uv sync --extra {extra}`; "
        f"elsewhere, install contlab again from the same place with `[{extra}]` after its name."
    )


def suggest(word: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence to append to an error when `word` looks like a typo, else nothing."""
    close = get_close_matches(word, list(known), n=1, cutoff=likeness)
    return f" Did you mean {close[0]!r}?" if close else ""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place`, such as a file and a line, before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


@contextmanager
def explained(problem: str, kind: type[ContlabError] = InputError) -> Iterator[None]:
    """Report an OSError as `problem`, followed by the system's reason."""
    try:
        yield
    except OSError as error:
        raise kind(f"{problem}: {error.strerror}.") from error
