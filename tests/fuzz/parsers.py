"""Every parser of what users, their tools or models write."""

from tests.fuzz import evaluations, logs, programs

PARSERS = logs.PARSERS | evaluations.PARSERS | programs.PARSERS
