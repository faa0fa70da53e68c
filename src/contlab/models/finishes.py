"""Why a reply ended, in any provider's words, and who pays for it."""

import re
from typing import NamedTuple

from contlab import regexes
from contlab.models.calls import Finish, Reply


class _Row(NamedTuple):
    spellings: str
    """Finish reasons and error codes, in lower case."""
    failure: str | None = None
    """The kind of failure that stays in the model's denominator, in every suite."""
    meaning: str = ""


_TABLE: dict[Finish, _Row] = {
    # The verifier decides.
    "stop": _Row(
        "stop stop_sequence end_turn eos eos_token completed tool_calls tool_use function_call"
    ),
    # A failure, which the report puts down to our cap.
    "length": _Row(
        "length max_tokens max_output_tokens model_length model_context_window_exceeded",
        "truncated",
        "The token cap cut the reply off.",
    ),
    # The model's failures.
    "repetition": _Row("repetition", "repetition", "The reply repeated itself until the cap."),
    "malformed": _Row(
        "function_call_filter malformed_function_call malformed_tool_call unexpected_tool_call "
        "too_many_tool_calls schema_enforcement_failed tool_use_failed json_validate_failed "
        "malformed_response",
        "malformed",
        "The provider rejected the model's tool call, or its output failed the schema.",
    ),
    "filtered": _Row(
        "content_filter content_filtered content_policy_violation responsibleaipolicyviolation "
        "moderation_blocked image_content_policy_violation bio_policy guardrail_intervened refusal "
        "safety recitation blocklist prohibited_content spii model_armor sensitive "
        "image_safety image_prohibited_content image_recitation data_inspection_failed",
        "filtered",
        "The provider's content filter blocked the prompt or the reply.",
    ),
    "declined": _Row("", "refusal", "The model declined to answer."),
    # The server's failure: an error, which is tried again and leaves the denominator.
    "error": _Row("error failed cancelled abort other insufficient_system_resource"),
}
_FINISHES = {word: finish for finish, row in _TABLE.items() for word in row.spellings.split()}

UNFINISHED = {row.failure: row.meaning for row in _TABLE.values() if row.failure}
"""The meaning of each failure kind that follows from how a reply ended."""

_SHORTEST_LOOP = 100  # characters: longer than a rule under a table or a row of zeros
_LOOP_SHARE = 5  # a loop fills at least a fifth of the text, or it is not what used the cap up
_RAGGED_END = 8  # characters: the cap may fall inside a character or a list's number
_LIST_NUMBER = regexes.lazy(r"^([ *#]*(?:Step )?)\d+(?=[.):]\W)", re.MULTILINE)


def finish_of(reason: object) -> Finish | None:
    """None for an unknown reason. Gemini joins two, as in `content_filter: PROHIBITED_CONTENT`."""
    if isinstance(reason, str) and reason in _FINISHES:
        return _FINISHES[reason]
    words = (word.strip() for word in str(reason).lower().replace("-", "_").split(":"))
    return next((_FINISHES[word] for word in words if word in _FINISHES), None)


def failure_kind(reply: Reply) -> str | None:
    """The failure that a reply is for the way it ended, whatever its text."""
    return _TABLE[reply.finish].failure


def ends_in_loop(text: str, shortest: int = _SHORTEST_LOOP) -> bool:
    """Whether the text ends with one passage three times or more, apart from a list's numbers."""
    backwards = _LIST_NUMBER.sub(r"\1", text)[::-1][_RAGGED_END:]
    span = max(shortest, len(backwards) // _LOOP_SHARE)
    period = backwards.find(backwards[:span], 1)
    return period > 0 and backwards.startswith(backwards[:period] * 3)
