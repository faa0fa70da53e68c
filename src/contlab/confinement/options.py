"""The consent to run a model's code where it cannot be confined."""

from contextlib import AbstractContextManager

from contlab.confinement import allowing_unconfined
from contlab.options import BaseOptions


class ConfinementOptions(BaseOptions):
    allow_unconfined_code: bool = False
    """Run code that a model wrote even where this system cannot keep it from your files."""


def consent(options: object) -> AbstractContextManager[None]:
    """The command line and Python enter this around a use case. HTTP and MCP never do."""
    return allowing_unconfined(
        isinstance(options, ConfinementOptions) and options.allow_unconfined_code
    )
