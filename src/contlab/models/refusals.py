"""What a server means when it says no, and what to send instead."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from yarl import URL

from contlab import regexes
from contlab.models.calls import CallError, Finish
from contlab.models.finishes import finish_of

AZURE_ADDRESS = (
    "Azure needs no api-version at https://RESOURCE.openai.azure.com/openai/v1. Use that address, "
    "with the deployment's name as the model's."
)

_SHOWN = 400  # characters of a server's message: a few sentences, and not a whole page
_BRIEF_WAIT = 2.0  # seconds. A busy server asks for this little by habit, of that one call only
_ADVICE = {
    401: "Check the key; a NAME@URL model gets one only through --api-key-env.",
    402: "Check the account's credit.",
    403: "Check that the key may use this model.",
    404: "Check the model's name and the address, which usually ends in /v1.",
    405: "Check the address, which usually ends in /v1.",
    407: "Give the proxy's login in HTTP_PROXY, as in http://USER:PASSWORD@HOST:PORT.",
}
_ABOUT_THE_MODEL = regexes.lazy(
    r"(?i)api[ _-]?key|credit balance|model_not_found|(unknown|invalid|no such|not a valid) model|"
    r"model\b.{0,120}\b(not found|does not exist)"
)
_ABOUT_THE_ACCOUNT = regexes.lazy(r"(?i)\b(account|resource|organi[sz]ation|key(?! ID))\b")
_ABOUT_THE_LENGTH = regexes.lazy(r"(?i)context (length|window)|max_(new_)?tokens|token count")
_ABOUT_THE_VALUE = regexes.lazy(
    r"(?i)too (large|long|high|low|small)|context (length|window|size)|exceed|maximum|minimum|"
    r"(less|greater) than|between|at (most|least)|\brange\b"
)
_ABOUT_THE_CONTENT = regexes.lazy(r"(?i)\b(tool|function|schema|properties|messages[.\[])")
_NOT_TAKEN = regexes.lazy(
    r"(?i)support|deprecated|unknown|unrecogni[sz]ed|unexpected|allowed|permitted|\bonly\b|param"
)
_OUT_OF_QUOTA = regexes.lazy(r"insufficient_quota|\"quotaId\":\s*\"\w*PerDay")
_OUT_OF_TOKENS = regexes.lazy(r"(?i)max_\w*tokens or model output limit was reached")
_FILTERED = regexes.lazy(
    r"(?i)content (management|filtering) policy|violating our usage policy|"
    r"by (our|the) safety system|violates usage guidelines|content exists risk|"
    r"content for safety reasons|flagged for possible"
)
# Ollama and llama-server answer 500. A call that ends too soon may have met our cap instead.
_BAD_CALL = regexes.lazy(
    r"(?i)(error parsing|failed to parse) tool call(?!.*(unexpected end|missing closing))"
)
_MODERATED = regexes.lazy(r"(?i)moderation|flagged|guardrail|content (policy|filter)")
_WAIT_IN_WORDS = regexes.lazy(r"(?i)(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+)+)")
_DURATION = regexes.lazy(r"(?i)(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)")
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}

_FALLBACKS = {
    "temperature": None,
    "max_tokens": "max_completion_tokens",
    "max_completion_tokens": None,
    "stream_options": None,
}
_PARAMETER = regexes.lazy(rf"(?<![\w-])({'|'.join(_FALLBACKS)})(?![\w-])")
_NO_SIGNATURE = regexes.lazy(r"missing (a )?`?thought_signature")
_STAND_IN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ErrorDocument(Exception):
    """An error in a server's own form. It comes with status 200 too, in a body or a stream."""

    def __init__(
        self, document: Any, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        self.document, self.status = document, status
        self._headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.message = _said(document)
        self._fields = list(_fields(document))

    def finish(self) -> Finish | None:
        """Some errors say how the model's reply ended, and so are replies."""
        for code in self._values("code", "type", "error_type"):
            if (finish := finish_of(code)) in ("filtered", "malformed"):
                return finish
        if self.status in (200, 500) and _BAD_CALL.search(json.dumps(self.document)):
            return "malformed"
        if self.status not in (200, 400, 403):
            return None
        if _OUT_OF_TOKENS.search(self.message):
            return "length"
        moderated = self.status == 403 and _MODERATED.search(self.message)
        worded = moderated or _FILTERED.search(self.message)
        if self._values("flagged_input") or (
            worded and not _ABOUT_THE_ACCOUNT.search(self.message)
        ):
            return "filtered"
        return None

    def as_error(self, url: URL) -> CallError:
        status, body = self.status, json.dumps(self.document)[: 10 * _SHOWN]
        message = f"HTTP {status} from {url.host}: {self.message}"
        if status == 200:
            message = f"{url.host} sent an error: {self.message}"
            status = 429 if 429 in self._values("code") else 500
        if status == 429 and _OUT_OF_QUOTA.search(body):
            return CallError(message, model_down=True)
        if status in (408, 429) or status >= 500:
            return self._to_retry(message, limited=status in (429, 529))
        if status == 403 and _ABOUT_THE_LENGTH.search(self.message):  # Together's way to say 400
            return CallError(message, refused=True)
        if advice := self._advice(url):
            return CallError(f"{message.rstrip('.')}. {advice}", model_down=True)
        if _ABOUT_THE_MODEL.search(body):
            return CallError(message, model_down=True)
        return CallError(message, refused=True)

    def parameters(self) -> list[str]:
        """Those that it names as parameters, and not as a tool, an argument or a quoted word."""
        if stated := self._values("param"):
            return [name for name in stated if name in tuple(_FALLBACKS)]
        if places := [place for place in self._values("loc") if isinstance(place, list)]:
            return [name for name in _FALLBACKS if [name] in places or ["body", name] in places]
        if _ABOUT_THE_CONTENT.search(text := self.message):
            return []
        return [
            found[1]
            for found in _PARAMETER.finditer(text)
            if text[found.start() - 1 : found.start()] in "'\"`" or _NOT_TAKEN.search(text)
        ]

    def _values(self, *names: str) -> list[Any]:
        return [value for name, value in self._fields if name in names and value]

    def _advice(self, url: URL) -> str | None:
        of_azure = "/openai/deployments/" in url.path or (url.host or "").endswith(".azure.com")
        if re.search(r"(?i)\bapi[ -]version", self.message) and "anthropic" not in self.message:
            return AZURE_ADDRESS
        if self.status == 404 and of_azure:
            return AZURE_ADDRESS
        if self.status < 300:
            return "That is no reply. Check the address, which usually ends in /v1."
        if self.status < 400:
            return (
                "A redirect is not followed, as it could take the key along. Use the new address."
            )
        return _ADVICE.get(self.status)

    def _to_retry(self, message: str, limited: bool) -> CallError:
        asked = _retry_after(self._headers, limited)
        written = [*self._values("retryDelay"), *_WAIT_IN_WORDS.findall(self.message)]
        written += [f"{seconds}s" for seconds in self._values("retry_after", "retry_after_seconds")]
        waits = [
            sum(float(number) * _SECONDS[unit.lower()] for number, unit in parts)
            for each in written
            if (parts := _DURATION.findall(str(each)))
        ]
        wait = max(waits if asked is None else [asked, *waits], default=None)
        for_all = limited and wait is not None and (asked is None or wait > _BRIEF_WAIT)
        return CallError(message, transient=True, limited=limited, retry_after=wait, holds=for_all)


def _fields(document: Any) -> Iterator[tuple[str, Any]]:
    """Each field at any depth, but for a server's echo of the request."""
    unread = [document]
    while unread:
        if isinstance(value := unread.pop(), list):
            unread += value
        elif isinstance(value, dict):
            yield from value.items()
            unread += [inner for name, inner in value.items() if name not in ("input", "body")]


def _said(document: Any) -> str:
    """The sentence inside an error document, wherever this server keeps it."""
    if isinstance(document, list) and document:
        return _said(document[0])
    if isinstance(document, dict):
        for name in ("error", "message", "detail"):
            if document.get(name):
                return _said(document[name])
    text = document if isinstance(document, str) else json.dumps(document)
    return " ".join(text[:_SHOWN].split()).encode(errors="replace").decode()


def _retry_after(headers: Mapping[str, str], limited: bool) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    with suppress(KeyError, ValueError):
        # Together gives seconds here. Others give a moment in time, which is far larger.
        if limited and 0 <= (seconds := float(headers["x-ratelimit-reset"])) <= _SECONDS["h"]:
            return seconds
    return None


class Adaptations:
    """What one model will not take, learnt from its errors and not its name."""

    def __init__(self) -> None:
        self._refused: set[str] = set()
        self._needs_signatures = False

    def learn(self, error: ErrorDocument, sent: dict[str, Any]) -> bool:
        """Whether the request can be sent another way."""
        if _NO_SIGNATURE.search(error.message) and any(map(_is_unsigned, sent.get("messages", ()))):
            self._needs_signatures = True
            return True
        name = next((name for name in error.parameters() if name in sent), None)
        # A value out of range is the user's to mend, unless it is our own default of zero.
        if name is None or (_ABOUT_THE_VALUE.search(error.message) and sent[name] != 0):
            return False
        self._refused.add(name)
        return True

    def apply(self, body: dict[str, Any]) -> tuple[str, ...]:
        """Change `body` to what the server takes, and say what was changed."""
        notes: tuple[str, ...] = ()
        for name, fallback in _FALLBACKS.items() if self._refused else ():
            if name in self._refused and name in body:
                value = body.pop(name)
                if fallback and fallback not in self._refused:
                    body[fallback] = value
                    notes += (f"{name} was refused, and sent as {fallback}",)
                else:
                    notes += (f"{name} was refused and left out, so the server's default held",)
        if self._needs_signatures and any(map(_is_unsigned, body["messages"])):
            body["messages"] = [_signed(m) if _is_unsigned(m) else m for m in body["messages"]]
            notes += ("an earlier tool call had no thought_signature, and got Gemini's stand-in",)
        return notes


def _is_unsigned(message: dict[str, Any]) -> bool:
    """As a dataset's own tool calls are, and those stored by version 0.1."""
    return any("extra_content" not in first for first in (message.get("tool_calls") or ())[:1])


def _signed(message: dict[str, Any]) -> dict[str, Any]:
    first, *others = message["tool_calls"]
    return message | {"tool_calls": [first | {"extra_content": _STAND_IN_SIGNATURE}, *others]}
