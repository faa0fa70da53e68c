"""The failure kinds that every suite shares, in the order in which they are tried."""

from contlab.models.finishes import UNFINISHED

MEANINGS = {
    "call_error": "No reply came from the model or a tool. Not counted against the model.",
    "not_asked": "A limit on cost or calls was reached first. Not counted against the model.",
    "verifier_error": "The reply could not be scored. Not counted against the model.",
    **UNFINISHED,
    "empty_response": "The reply holds no text.",
    "envelope": "The right tool, in the wrong wrapper.",
    "format": "Right in a form that the verifier rejects, or no tool call can be read.",
    "partial_answer": "Some of the answer is there.",
    "wrong_answer": "Another answer than the one expected.",
    "retrieval": "No gold passage was retrieved.",
    "generation": "A gold passage was retrieved, and the answer is still wrong.",
    "missed_abstention": "A call where BLOCK or DEFER was due.",
    "wrong_abstention": "No call where one was due, or the other abstention.",
    "wrong_tool": "A call to another tool than the one expected.",
    "bad_arguments": "The right tool, with other arguments.",
    "desynced": "The script gave the result of a call that was never made.",
    "instruction_dropped": "An earlier instruction was no longer followed.",
    "context_lost": "A fact from earlier in the conversation was not used.",
    "correction_ignored": "A correction was not taken up.",
    "spurious_call": "A tool was called where an answer in words was due.",
    "step_limit": "The agent had given no answer when its steps ran out.",
    "missing_call": "A call that was due was never made.",
    "extra_call": "A call was made that was not due.",
    "wrong_order": "The right calls, in another order.",
    "tool_failed": "A tool raised an error, and the task then failed. The tool may be at fault.",
    "wrong_state": "The agent left another state than the one expected.",
}

ERRORS = ("call_error", "not_asked", "verifier_error")
"""The kinds of a result that has no verdict, and that `resume` tries again."""

_TEXT = (*UNFINISHED, "empty_response", "format", "partial_answer", "wrong_answer")
_RAG = ("retrieval", "generation")
_AGENT = ("step_limit", "missing_call", "extra_call", "wrong_order", "tool_failed", "wrong_state")
_TOOLS = (*UNFINISHED, "envelope", "format", "missed_abstention", "wrong_abstention")


def kinds_of(suite: str) -> list[str]:
    """The kinds that a suite's classifier gives to a scored failure."""
    if suite == "text":
        return [*_TEXT, *_RAG]
    if suite == "agent":
        return [*_TEXT, "wrong_tool", "bad_arguments", *_AGENT]
    if "routing" in suite:
        return [*_TOOLS, "wrong_tool", "bad_arguments"]
    return [kind for kind in MEANINGS if kind not in (*ERRORS, *_RAG, *_AGENT)]


def kind_of_error(kind: str | None, message: str | None) -> str:
    """A call that our own limit held back is stored as one that failed, so that it is retried."""
    from contlab.models.budget import NOT_ASKED

    if kind in (None, "call_error") and (message or "").startswith(NOT_ASKED):
        return "not_asked"
    return kind or "call_error"


def as_kind(typed: str) -> str:
    return "_".join(typed.lower().replace("-", " ").split())
