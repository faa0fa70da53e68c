"""Ask an application over HTTP, as its `HttpTarget` describes."""

import json
from typing import Any

from pydantic_core import to_json
from yarl import URL

from contlab import settings
from contlab.errors import InputError
from contlab.models.answers import as_passages, as_text, with_usage
from contlab.models.calls import CallError, Model, Reply, Request
from contlab.models.connection import Connection, body_of
from contlab.models.http import bearer, whole
from contlab.models.http_target import HttpTarget, at_path
from contlab.models.imports import digest
from contlab.models.network import SHORTEST_REAL_KEY
from contlab.models.refusals import ErrorDocument

_ADVICE = {
    401: "Check the key in `headers`.",
    403: "Check the key in `headers`.",
    404: "Check the `url`.",
    405: "Check the `url` and the `method`.",
    422: "Check the `body`.",
}


def http_model(name: str, target: HttpTarget, key_env: str | None, to_call: bool = True) -> Model:
    """Without `to_call`, as for an estimate, no variable is needed."""
    variables = {each: settings.get(each) or "" for each in (*target.variables(), key_env) if each}
    for variable, value in variables.items():
        if to_call and not (value and value.isprintable()):
            raise InputError(f"{name} needs the environment variable {variable}, on one line.")
    # Another address or setting is another application, and another key is not.
    places = [v for n, v in variables.items() if n != key_env and not target.holds_key(n)]
    asked = digest(to_json([target.model_dump(), places]))
    provider = ApplicationProvider(target, variables, variables.get(key_env or ""), to_call)
    identity = f"http:{target.url}:{asked}"
    return Model(name, provider, identity, group=identity, paced=True, takes_row=True)


class ApplicationProvider:
    def __init__(
        self, target: HttpTarget, variables: dict[str, str], key: str | None, to_call: bool
    ) -> None:
        self._target, self._variables = target, variables
        self._headers = bearer(key)
        # Any value may be a key, so none is in a message. A reply loses only the likely ones.
        self._hidden = sorted(filter(None, variables.values()), key=len, reverse=True)
        keys = (
            value for name, value in variables.items() if target.holds_key(name) or value == key
        )
        self._keys = [each for each in keys if len(each) >= SHORTEST_REAL_KEY]
        url = target.filled(dict.fromkeys(target.columns(), "x"), variables)[0]
        try:
            origin = URL(url).origin() if to_call else URL("http://localhost")
            if origin.scheme not in ("http", "https"):
                raise ValueError
        except ValueError:
            raise InputError(f"{target.url} must give an address like http://HOST/PATH.") from None
        self._origin = origin
        self._connection = Connection(str(origin), next(iter(self._keys), key))

    async def complete(self, request: Request) -> Reply:
        if request.tools or request.continuations:
            message = "An HTTP application gives no native tool calls or log-probabilities."
            raise CallError(message, model_down=True)
        try:
            return self._reply(await self._answer(request))
        except (InputError, ValueError) as error:
            raise CallError(settings.redact(whole(str(error)), self._hidden)) from None
        except CallError as error:
            error.args = (settings.redact(whole(str(error)), self._hidden),)
            raise

    async def close(self) -> None:
        await self._connection.close()

    async def _answer(self, request: Request) -> Any:
        target = self._target
        url, own, body = target.filled(target.values(request), self._variables)
        usual = self._headers | ({} if body is None else {"Content-Type": "application/json"})
        headers = {name.title(): value for name, value in (usual | own).items()}
        data = None if body is None else to_json(body)
        async with self._connection.request(target.method, url, headers, data) as response:
            text = settings.redact((await body_of(response)).decode(errors="replace"), self._keys)
            said: Any = text
            try:
                said = json.loads(text)
            except (ValueError, RecursionError):
                if response.status < 300 and (
                    target.reply or response.content_type != "text/plain"
                ):
                    raise CallError(
                        f"{self._origin} answered {response.content_type} that is not JSON, or is "
                        f"cut short: {text[:200]!r}",
                        transient=True,
                    ) from None
            if response.status >= 300:
                raise self._refusal(ErrorDocument(said, response.status, response.headers))
            return said

    def _refusal(self, error: ErrorDocument) -> CallError:
        if error.status in (408, 429) or not 400 <= error.status < 500:
            return error.as_error(self._origin)
        said = f"HTTP {error.status} from {self._origin.host}: {error.message.rstrip('.')}."
        # Where a column is part of the address, a 404 may be about that item alone.
        is_down = error.status in (401, 405)
        return CallError(f"{said} {_ADVICE.get(error.status, '')}".strip(), model_down=is_down)

    def _reply(self, answer: Any) -> Reply:
        target, failure = self._target, answer.get("error") if isinstance(answer, dict) else None
        try:
            said = at_path(answer, target.reply)
            if said is None or (failure and (said == "" or said is answer)):
                raise LookupError("it is null there")
        except LookupError as error:
            if failure:
                raise ErrorDocument(answer).as_error(self._origin) from None
            raise CallError(f"The answer has no reply at {target.reply!r}: {error}.") from None
        reply = with_usage(Reply(as_text(said)), answer)
        try:
            found = at_path(answer, target.contexts or "contexts")
            reply.contexts = as_passages(found)
        except LookupError as error:
            if target.contexts:
                raise CallError(
                    f"The answer has nothing at {target.contexts!r}: {error}."
                ) from None
        return reply
