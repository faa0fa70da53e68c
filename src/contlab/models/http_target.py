"""Any JSON endpoint as a model: how a variant describes it, and how its templates are filled."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, urlsplit

from pydantic import ConfigDict, field_validator, model_validator

from contlab import regexes
from contlab.errors import InputError, suggest
from contlab.models.calls import Request
from contlab.options import Documented

_SLOT = regexes.lazy(r"\$\{(\w+)\}|\{\{ ?(\w[\w .-]{0,80}?) ?\}\}|\{(\w[\w .-]{0,80})\}")
_UNQUOTED = regexes.lazy(r'("(?:[^"\\]|\\.)*+")|(\{\{ ?\w[\w .-]{0,80}\}\}|\{\w[\w .-]{0,80}\})')
_STEP = regexes.lazy(r"[^.\[\]]+")
_MAY_BE_SECRET = regexes.lazy(r"(?i)key|token|auth|secret|cookie|pass|sig")
_SECRET = regexes.lazy(
    r"(?i)authorization|cookie|password|secret|(api|access|auth|subscription|functions)[_-]?"
    r"(key|token)|^(x-)?(key|token|sig)$"
)


class HttpTarget(Documented):
    """`${NAME}` in `url`, `headers` or `body` is an environment variable, read for each run."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    url: str
    """The address. It may hold {input} or any {column}."""
    body: Any = None
    """JSON to send. Its texts may hold {input}, {messages} or any {column}."""
    reply: str = ""
    """Where the reply is in the answer, as in choices.0.text. By default, the whole answer."""
    contexts: str | None = None
    """Where the retrieved passages are, as in sources or sources.*.text."""
    headers: dict[str, str] = {}
    """Write a key as ${NAME}, and set that environment variable."""
    method: Literal["POST", "GET", "PUT"] = "POST"

    @field_validator("method", mode="before")
    @classmethod
    def _upper(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("body")
    @classmethod
    def _parsed(cls, body: Any) -> Any:
        """JSON that was written as text is parsed first, so that no value can break out of it."""
        if not (isinstance(body, str) and re.match(r'\s*(\{\s*"|\[)', body)):
            return body
        try:
            return json.loads(_UNQUOTED.sub(lambda match: match[1] or f'"{match[2]}"', body))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the body is not JSON: {error}") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.match(r"(?i)https?://[^/{]|https?://\$\{|\$\{", self.url):
            raise ValueError("the url must look like http://127.0.0.1:8000/ask")
        address = urlsplit(self.url)
        if _columns(address.netloc):
            raise ValueError("a column cannot choose the url's host")
        if "@" in address.netloc:
            raise ValueError("a login in the url would be stored with the run; use a header")
        for name, value in self._fields():
            if _SECRET.search(name) and isinstance(value, str) and "{" not in value:
                raise ValueError(
                    f"the value of {name} would be stored with the run; write ${{NAME}} in its "
                    "place, and set that environment variable"
                )
        if not self.columns():
            raise ValueError(
                "neither the body nor the url names a column, so every item would be asked the "
                'same; write a body such as {question: "{input}"}, with the quotes'
            )
        return self

    def columns(self) -> list[str]:
        return _columns([self.url, self.body, self.headers])

    def variables(self) -> list[str]:
        texts = _texts([self.url, self.body, self.headers])
        return [match[1] for text in texts for match in _SLOT.finditer(text) if match[1]]

    def holds_key(self, variable: str) -> bool:
        """By its own name, or by that of the header or field where it stands."""
        names = [name for name, value in self._fields() if f"${{{variable}}}" in str(value)]
        return any(map(_MAY_BE_SECRET.search, (variable, *names)))

    def _fields(self) -> list[tuple[str, Any]]:
        body = self.body.items() if isinstance(self.body, dict) else ()
        fields = (*self.headers.items(), *parse_qsl(urlsplit(self.url).query), *body)
        return [(str(name), value) for name, value in fields]

    def values(self, request: Request) -> dict[str, Any]:
        """What the templates may name, once they are known to carry all that the request holds."""
        *earlier, last = request.messages
        system = [each["content"] for each in earlier if each["role"] == "system"]
        values: dict[str, Any] = {"prompt": last.get("content"), "sample": request.sample}
        values |= {"max_tokens": request.max_tokens, "temperature": request.temperature}
        values |= request.row or {}
        values |= {name.lower(): value for name, value in request.params.items()}
        values |= {"input": last.get("content"), "messages": request.messages}
        values |= {"system": system[0]} if system else {}
        used = self.columns()
        for name in (name for name in used if name not in values):
            raise InputError(
                f"The http template has {{{name}}}, which is no column.{suggest(name, values)} "
                f"It can use {', '.join(f'{{{each}}}' for each in values)}, and never the target."
            )
        if "messages" not in used and len(earlier) > ("system" in used):
            raise InputError(
                "The item has a system prompt or earlier turns, which the http body would leave "
                'out. Put "{messages}" in it.'
            )
        return values

    def filled(
        self, values: Mapping[str, Any], variables: Mapping[str, str]
    ) -> tuple[str, dict[str, str], Any]:
        """The url, the headers and the body. Each is filled in one pass, so data stays data."""

        def text(template: str, escape: Callable[[str], str] = str) -> str:
            def value(match: re.Match[str]) -> str:
                if match[1]:
                    whole_address = escape is not str and match.start() <= len("https://")
                    return (str if whole_address else escape)(variables[match[1]])
                found = values[_name(match)]
                return escape(found if isinstance(found, str) else _json(found))

            return _SLOT.sub(value, template)

        def fill(template: Any) -> Any:
            if isinstance(template, dict):
                return {name: fill(inner) for name, inner in template.items()}
            if isinstance(template, list):
                return list(map(fill, template))
            if not isinstance(template, str):
                return template
            alone = _SLOT.fullmatch(template)
            return values[_name(alone)] if alone and not alone[1] else text(template)

        headers = {name: text(value) for name, value in self.headers.items()}
        return text(self.url, lambda value: quote(value, safe="")), headers, fill(self.body)


def at_path(document: Any, path: str) -> Any:
    """`a.0.b` or `a[0].b`. `*` stands for every element. Raises LookupError, with what is there."""
    return _follow(document, _STEP.findall(path.removeprefix("$")))


def _follow(value: Any, steps: list[str]) -> Any:
    for place, step in enumerate(steps):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step == "*":
            return [_follow(each, steps[place + 1 :]) for each in value]
        else:
            if isinstance(value, list):
                with suppress(ValueError, IndexError):
                    value = value[int(step)]
                    continue
            there = f"the keys {', '.join(value)}" if isinstance(value, dict) else _json(value)
            raise LookupError(f"in place of {step!r} it has {there[:200]}")
    return value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _name(match: re.Match[str]) -> str:
    return (match[2] or match[3]).strip().lower()


def _columns(template: Any) -> list[str]:
    matches = (match for text in _texts(template) for match in _SLOT.finditer(text))
    return [_name(match) for match in matches if not match[1]]


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for inner in template.values() if isinstance(template, dict) else template:
            yield from _texts(inner)
