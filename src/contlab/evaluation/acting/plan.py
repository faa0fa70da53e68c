"""The tools and rules of an agent's run, as its plan keeps them."""

from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict

from contlab import settings
from contlab.errors import InputError
from contlab.evaluation.plan import Plan
from contlab.system import shell

SUITE = "agent"
MAX_STEPS = 200  # each step sends all the earlier ones again
DEFAULT_STEPS = 20  # rule of thumb: ample for a task of a few calls, and it bounds a loop's bill

Matching = Literal["includes", "ordered", "only", "exact"]


class Source(BaseModel, defer_build=True):
    """Where tools come from: Python code, or an MCP server's command or address."""

    model_config = ConfigDict(frozen=True)

    python: str | None = None
    command: tuple[str, ...] = ()
    url: str | None = None
    folder: str = "."
    """Where paths start and a command runs, from the lab's folder."""

    @property
    def place(self) -> Path:
        return (settings.home().resolve() / self.folder).resolve()

    def __str__(self) -> str:
        return self.python or self.url or shell.join(self.command)


class Listing(BaseModel, defer_build=True):
    """What a source offered when the run began."""

    source: Source
    fingerprint: str
    tools: list[dict[str, Any]] = []
    keeps_state: bool = False


class AgentPlan(BaseModel, defer_build=True):
    version: Literal[1] = 1
    sources: list[Source] = []
    """For each row that names none of its own."""
    state_check: Source | None = None
    max_steps: int = DEFAULT_STEPS
    match_calls: Matching = "includes"
    mcp_key_env: str | None = None
    allow_dataset_code: bool = False
    dataset_folder: str = ""
    listings: list[Listing] = []
    """Of every source, the rows' own and the state check among them."""

    @classmethod
    def of(cls, plan: Plan) -> "AgentPlan":
        return cls.model_validate(plan.suite_options.get(SUITE, {}))

    def listing(self, source: Source) -> Listing:
        return next(each for each in self.listings if each.source == source)


def mcp_source(given: Any, folder: str) -> Source:
    """From an address, a command line, a list of words, or an entry as MCP clients have them."""
    if isinstance(given, dict) and not given.keys() - {"type", "url", "command", "args"}:
        given = given.get("url") or [given.get("command"), *(given.get("args") or ())]
    if isinstance(given, str) and given.strip().lower().startswith(("http://", "https://")):
        source = Source(url=_plain_address(given.strip()))
    else:
        source = Source(command=_words(given), folder=folder)
    if settings.redact(str(source), settings.secrets()) != str(source):
        raise _would_be_stored()
    return source


def _plain_address(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"The MCP server's address cannot be read: {error}.") from error
    if "@" in parts.netloc or any(word in parts.query.lower() for word in ("key", "token")):
        raise _would_be_stored()
    return url


def _words(given: Any) -> tuple[str, ...]:
    try:
        words = shell.split(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InputError(f"The MCP server's command cannot be read: {error}.") from error
    if not (
        isinstance(words, list | tuple)
        and words
        and all(isinstance(word, str | int | float) for word in words)
    ):
        raise InputError(
            "`mcp` is a command, as text or a list of words, or a server's http(s) address. "
            "For a key that the server needs, use --mcp-key-env."
        )
    return tuple(map(str, words))


def _would_be_stored() -> InputError:
    return InputError(
        "The MCP server's command or address holds a key, which would be stored with the run. "
        "Name the key's variable with --mcp-key-env."
    )
