"""What goes to a model and what comes back, whoever serves it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import Any, Literal, Protocol

from contlab.errors import InputError

Message = dict[str, Any]
"""A chat message in OpenAI's form. Other providers translate from it."""

MAX_TOKENS = 1024  # holds a worked answer, and bounds the bill for one that runs on

Finish = Literal["stop", "length", "repetition", "malformed", "filtered", "declined", "error"]
"""`finishes` says who pays for each. No suite sees `error`, which only records what was billed."""


Passage = str | dict[str, Any]
"""What a retriever found: a text or an id, or an object with a `text` and an `id`."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[Message]
    max_tokens: int = MAX_TOKENS
    temperature: float = 0.0
    params: dict[str, Any] = field(default_factory=dict)
    """Anything else that the server takes."""
    tools: list[dict[str, Any]] | None = None
    """Each `{name, description, parameters}`, for the provider's own function calling."""
    sample: int = 0
    """Tells repeats of one request apart, so that the cache does not answer them alike."""
    continuations: list[str] | None = None
    """Texts to weigh after the messages, in place of generating. See `Reply.logprobs`."""
    row: dict[str, Any] | None = None
    """The item's `id` and columns, without its target. Only for a model that `takes_row`."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which need not parse."""
    extra_content: dict[str, Any] | None = None
    """Gemini's thought signature, which must come back with this call."""


@dataclass(slots=True)
class Reply:
    text: str
    finish: Finish = "stop"
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    image: str | None = None
    """A data: URL as it lands; once a run has kept it, the name of its file."""
    input_tokens: int | None = None
    """With cache reads and writes included, as `output_tokens` includes `reasoning_tokens`."""
    output_tokens: int | None = None
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    latency: float = 0.0
    """In seconds. 0 is unknown, as for a reply made elsewhere."""
    first_token: float | None = None
    cost: float | None = None
    """In US dollars. None is unknown."""
    cached: bool = False
    """Came from the lab's reply cache, so its latency and cost belong to an earlier run."""
    adapted: tuple[str, ...] = ()
    """How what was really sent differed from the request."""
    raised_cap: int | None = None
    """The cap of a second try, after reasoning used up the first. Usage covers both."""
    cache_write_tokens: int = 0
    hour_write_tokens: int = 0
    """Those of `cache_write_tokens` that are kept for an hour, at a higher price."""
    carried: dict[str, Any] | None = None
    """Fields that must come back in this reply's message, such as signed thinking."""
    contexts: list[Passage] | None = None
    """The passages that an application retrieved, best first."""
    logprobs: list[float] | None = None
    """The log-probability of each of the request's `continuations`."""

    @property
    def shown(self) -> str:
        """The text and the native calls, for a person to read."""
        calls = (f"{call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, (self.text, *calls)))


class DownloadError(InputError):
    """The Hugging Face hub could not be reached, or would not give a model."""


@dataclass(eq=False, repr=False)
class CallError(Exception):
    """No reply came. This is never a fact about the model."""

    message: InitVar[str]
    """Kept only in `args`, which is where keys are hidden."""
    _: KW_ONLY
    transient: bool = False
    """Another attempt may work."""
    model_down: bool = False
    """Any other request would fail too: a bad key, an unknown model, a dead server."""
    limited: bool = False
    """The provider asks for less load."""
    refused: bool = False
    """The server read this request and will not take it."""
    retry_after: float | None = None
    holds: bool = False
    """`retry_after` is for every call to this model."""
    billed: Reply | None = None
    """What was paid for, although it cannot be used."""


class Provider(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Make one attempt, or raise `CallError`. `ModelClient` owns time-outs and retries."""

    async def close(self) -> None: ...


class Price(Protocol):
    def __call__(
        self, inputs: int, outputs: int, cached: int, written: int = 0, for_an_hour: int = 0
    ) -> float:
        """US dollars. `inputs` includes those read from the provider's cache and written to it."""


@dataclass(frozen=True, eq=False)
class Model:
    """A name, resolved to what answers for it."""

    name: str
    provider: Provider
    identity: str
    """Changes whenever the replies could: an address and a name, or a fingerprint of weights."""
    group: str
    """Models in one group share a limit, as the models of one provider do."""
    limit: int | None = None
    """The most calls that the group takes at once."""
    stable: bool = False
    """The identity can be trusted to change with the model, so the cache is on by default."""
    price: Price | None = None
    timeout: float = 300
    paced: bool = False
    """A server answers for it, which may limit the rate of calls."""
    takes_row: bool = False
    """Its requests carry the item's columns."""
    stored: bool = False
    """Its replies exist already, so reading one is no call."""
    cache_version: str = ""
    """What else the replies depend on. A change empties the cache, and does not bar a resume."""
    cacheable: Callable[[], bool] = lambda: True
    """Whether the reply that has just come may be cached."""
    provenance: dict[str, Any] | None = None
    """For the user's own code: what a run keeps of it."""
    weighs: bool | None = False
    """It answers a request's `continuations`. None where only asking can tell."""


OTHER_PROVIDERS: dict[str, Callable[[str, str], Model]] = {}
"""Providers from layers above, by prefix. Each takes the whole name and what follows the prefix."""
