"""What an application returned, as a reply: text, `{reply, contexts}`, or a library's object."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from pydantic_core import to_jsonable_python

from contlab.models.calls import CallError, Passage, Reply
from contlab.models.finishes import finish_of

_TEXT = ("reply", "answer", "output_text", "output", "result", "response", "content", "text")
_CONTEXTS = (
    *("contexts", "context", "retrieved_contexts", "source_documents", "source_nodes"),
    *("documents", "passages", "sources"),
)
_BESIDE = {"usage", "cost", "input", "query", "question", "chat_history", "intermediate_steps"}
TEXT_KEYS = ("text", "page_content", "content", "document", "chunk", "passage", "body")
ID_KEYS = (
    *("id", "doc_id", "document_id", "passage_id", "chunk_id", "source", "url", "title"),
    *("file_name", "filename", "file_path", "path"),
)
_HOW = "Return its text, or {'reply': ..., 'contexts': [...]}."


def as_reply(answer: Any) -> Reply:
    """An object that only wraps a text gives that text. Any other is the reply, as JSON."""
    if isinstance(answer, Reply):
        return answer
    match answer:
        case tuple() if hasattr(answer, "_asdict"):
            return as_reply(answer._asdict())
        case tuple((said, list(found))):
            return as_reply({"reply": said, "contexts": found})
        case {"messages": [*_, last]} if _first(last, "content") and not _text_name(answer):
            return as_reply(last)  # a graph's state, whose last message is its answer
    match _first(answer, "choices"):
        case [choice, *_] if message := _first(choice, "message"):
            return _wrapped(
                answer, _first(message, "content") or "", _first(choice, "finish_reason")
            )
    if name := _text_name(answer):
        ended = _first(answer, "stop_reason") or _first(
            _first(answer, "response_metadata"), "finish_reason", "stop_reason"
        )
        return _wrapped(answer, _first(answer, name), ended)
    if isinstance(answer, Mapping) and "contexts" in answer:
        raise CallError(f"The function returned contexts and no reply. {_HOW}")
    return Reply(as_text(answer))


def _text_name(answer: Any) -> str | None:
    """Extracted fields may include a `text` or an `answer`, so one of those is not enough."""
    if isinstance(answer, str):
        return None
    if isinstance(answer, Mapping):
        names = set(answer)
    elif dataclasses.is_dataclass(answer) or hasattr(type(answer), "model_fields"):
        names = set(getattr(answer, "__dict__", None) or answer.__slots__)
        names |= {"output_text"} if hasattr(answer, "output_text") else set()
    else:
        return next((name for name in _TEXT if hasattr(answer, name)), None)
    name = next((name for name in _TEXT if name in names), None)
    wraps = name == "reply" or names - {*_BESIDE, *_CONTEXTS} == {name} or _is_a_models(answer)
    retrieved = isinstance(_first(answer, *_CONTEXTS), list | tuple)
    return name if wraps or retrieved else None


def _is_a_models(answer: Any) -> bool:
    usage = _first(answer, "usage", "usage_metadata")
    counted = _first(usage, "input_tokens", "prompt_tokens", "total_tokens") is not None
    return counted or hasattr(answer, "usage_metadata") or hasattr(answer, "output_text")


def _wrapped(answer: Any, said: Any, ended: Any) -> Reply:
    if isinstance(said, list) and said and all(_first(each, "type") for each in said):
        blocks = [_first(each, "text") for each in said if _first(each, "type") == "text"]
        said = "".join(blocks) if blocks else said
    inner = as_reply(said) if not isinstance(said, Mapping | list | tuple) else Reply(as_text(said))
    found = _first(answer, *_CONTEXTS)
    inner.contexts = None if found is None else as_passages(found)
    if ended and finish_of(str(ended)) == "length":
        inner.finish = "length"
    return with_usage(inner, answer)


def with_usage(reply: Reply, answer: Any) -> Reply:
    """Tokens under OpenAI's or Anthropic's names, and the cost in dollars, where they are given."""
    usage = _first(answer, "usage", "usage_metadata") or answer
    inputs = _amount(_first(usage, "input_tokens", "prompt_tokens"))
    outputs = _amount(_first(usage, "output_tokens", "completion_tokens"))
    reply.input_tokens = reply.input_tokens if inputs is None else int(inputs)
    reply.output_tokens = reply.output_tokens if outputs is None else int(outputs)
    cost = _first(answer, "cost")
    reply.cost = _amount(_first(usage, "cost") if cost is None else cost)
    return reply


def as_text(value: Any) -> str:
    if value is None:
        raise CallError(f"The function returned None. {_HOW}")
    if not isinstance(value, str | int | float) or hasattr(value, "value"):
        value = _as_json(value)
    plain = isinstance(value, str | int | float)
    text = str(value) if plain else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def as_passages(found: Any) -> list[Passage]:
    several = isinstance(found, Iterable) and not isinstance(found, str | Mapping)
    return [_passage(each) for each in (found if several else [found]) if each is not None]


def _passage(found: Any) -> Passage:
    if isinstance(found, list | tuple):
        parts = [each for each in found if each is not None and not _is_score(each)]
        if len(parts) == 2 and all(isinstance(each, str | int) for each in parts):
            return dict(zip(("id", "text"), sorted(map(as_text, parts), key=len), strict=True))
        found = parts[0] if len(parts) == 1 else found
    if isinstance(found, str | Real):
        return as_text(found)
    metadata = _first(found, "metadata", "meta")
    # A vector store makes up an `id`, where the user's own is among the metadata.
    known = {name: _first(metadata, name) for name in ID_KEYS}
    known |= {name: _first(found, name) for name in ID_KEYS if known[name] is None}
    known["text"] = _first(found, *TEXT_KEYS) or _first(metadata, *TEXT_KEYS)
    if known["text"] is None and isinstance(found, Mapping):  # under keys of the user's own
        others = (value for name, value in found.items() if name not in ID_KEYS)
        known["text"] = "\n".join(v for v in others if isinstance(v, str) and " " in v) or None
    passage = {name: as_text(value) for name, value in known.items() if value is not None}
    return passage or as_text(found)


def _is_score(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral)


def _first(holder: Any, *names: str) -> Any:
    """The first of these keys or attributes that has a value."""
    get = holder.get if isinstance(holder, Mapping) else lambda name: getattr(holder, name, None)
    values = map(get, names)
    return next((value for value in values if value is not None and not callable(value)), None)


def _amount(value: Any) -> float | None:
    usable = isinstance(value, int | float) and 0 <= value < 2**40
    return float(value) if usable else None


def _as_json(value: Any) -> Any:
    try:
        return to_jsonable_python(value, fallback=lambda each: each.tolist())  # NumPy's
    except (ValueError, AttributeError) as error:
        raise CallError(f"The function returned {type(value).__name__}. {_HOW}") from error
