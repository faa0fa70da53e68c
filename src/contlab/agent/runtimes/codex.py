"""OpenAI's Codex as a runtime: only the lab's tools in a review, and its own in a copy."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from contlab import settings
from contlab.agent.runtimes.base import (
    TOOL_SERVER,
    Answer,
    Copy,
    OutOfMoneyError,
    Question,
    RuntimeEvent,
    RuntimeFailure,
    RuntimeStatus,
    thread_event,
    tool_call,
    tool_name,
)
from contlab.agent.runtimes.envelope import strict_schema
from contlab.agent.runtimes.program import Program, tool_server
from contlab.models.calls import Price
from contlab.system.paths import expanded

if TYPE_CHECKING:
    from openai_codex.client import CodexClient

_PROGRAM = Program(
    "codex",
    "openai_codex",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "CODEX_HOME",
    "~/.codex",
    "codex login",
)

# Codex can run a command without reporting it, so a review, which is audited, has no shell.
_NO_SHELL = ("features.shell_tool=false", "features.unified_exec=false")
_FEATURES_OFF = (
    "shell_snapshot view_image image_generation browser_use computer_use "
    "multi_agent plugins apps hooks goals sleep_tool tool_suggest skill_search "
    "api_key_model_discovery unbounded_connection_retries"
)
_OVERRIDES = (
    *(f"features.{feature}=false" for feature in _FEATURES_OFF.split()),
    "agents.enabled=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "check_for_update_on_startup=false",
    'web_search="disabled"',
    "project_doc_max_bytes=0",
)
_PROFILE = "contlab_copy"
_SYSTEM = "/usr"  # `:minimal` opens it, and a container's project is often in /usr/src
_QUIET_ITEMS = {"userMessage", "agentMessage", "reasoning", "plan", "contextCompaction"}
_PLUMBING = {"exec", "wait", "tool_search_call", "update_plan"}
"""Codex's ways to find and reach tools. What they reach is judged by its own name."""
_LISTINGS = {"list_mcp_resources", "list_mcp_resource_templates"}
_SCRIPT_CALL = re.compile(r"""(?<![\w.])tools\s*(?:\.\s*(\w+)|\[\s*["'`](\w+)["'`]\s*\])\s*\(""")


class _Opened(BaseModel):
    """The SDK's own type leaves the permission profile out."""

    thread: dict[str, Any]
    model: str
    profile: dict[str, Any] | None = Field(None, alias="activePermissionProfile")


class Codex:
    def readiness(self) -> RuntimeStatus:
        return _PROGRAM.readiness(_status_command() if _PROGRAM.installed_at() else [])

    def is_priced(self) -> bool:
        return _price(_PROGRAM.model()) is not None

    async def ask(self, question: Question) -> Answer:
        from openai_codex.client import CodexClient, CodexConfig
        from openai_codex.errors import CodexError

        signed_in = await asyncio.to_thread(_PROGRAM.signed_in, _status_command())
        env = _PROGRAM.with_key(question.store.home) if signed_in is None else signed_in
        reach = _confined_to(question.copy, env) if question.copy else _NO_SHELL
        config = CodexConfig(
            config_overrides=(*_OVERRIDES, *reach, *(_provider() if signed_in is None else ())),
            cwd=_PROGRAM.folder(question.store.home, "empty"),
            env=env,
        )
        try:
            # Leaving the block ends the program, which also frees the thread that waits on it.
            with CodexClient(config, lambda *_: {"decision": "decline"}) as client:
                return await asyncio.to_thread(_take_turn, client, question)
        except (CodexError, OSError) as error:
            raise RuntimeFailure(f"Codex stopped: {error}") from error


def _take_turn(client: CodexClient, question: Question) -> Answer:
    client.initialize()
    thread, rollout, model = _open_thread(client, question)
    question.emit(thread_event(thread, question.thread))
    earlier = rollout.stat().st_size if rollout.exists() else 0
    form: dict[str, Any] = {} if question.copy else {"outputSchema": strict_schema()}
    turn = client.turn_start(thread, question.prompt, form).turn
    text, price, spent = "", _price(model), 0.0
    while True:
        notification = client.next_turn_notification(turn.id)
        method, payload = notification.method, _plain(notification.payload)
        if method == "turn/completed":
            break
        if method == "item/completed" and payload["item"]["type"] == "agentMessage":
            text = payload["item"]["text"]
        for event in _events(method, payload, price):
            question.emit(event)
            spent += event.data.get("cost") or 0
        if question.max_cost is not None and spent >= question.max_cost:
            raise OutOfMoneyError("It reached the cost limit.")
    if payload["turn"]["status"] != "completed":
        raise RuntimeFailure(_explain(payload["turn"].get("error") or {}))
    for event in _unreported_calls(rollout, earlier):
        question.emit(event)
    return Answer(text, thread)


def _open_thread(client: CodexClient, question: Question) -> tuple[str, Path, str]:
    from openai_codex.errors import CodexError

    def opened(method: str, **more: str) -> _Opened:
        return client.request(method, params | more, response_model=_Opened)

    params = _thread_params(client, question)
    try:
        resumed = opened("thread/resume", threadId=question.thread) if question.thread else None
    except CodexError:
        resumed = None
    found = resumed or opened("thread/start")
    if question.copy and (found.profile or {}).get("id") != _PROFILE:
        raise RuntimeFailure(
            "Codex did not take the lab's confinement. Remove `sandbox_mode` from its config.toml."
        )
    return found.thread["id"], Path(found.thread.get("path") or ""), found.model


def _thread_params(client: CodexClient, question: Question) -> dict[str, Any]:
    from openai_codex.generated.v2_all import ConfigReadResponse

    users = _plain(client.request("config/read", {}, response_model=ConfigReadResponse).config)
    server = tool_server(question)
    config: dict[str, Any] = {
        "mcp_servers": {name: {"enabled": False} for name in users.get("mcp_servers") or {}}
        | {TOOL_SERVER: server | {"enabled": True, "required": True, "startup_timeout_sec": 60}}
    }
    copy = question.copy
    return {
        **(
            {"cwd": str(copy.folder), "permissions": _PROFILE} if copy else {"sandbox": "read-only"}
        ),
        "approvalPolicy": "never",
        "model": _PROGRAM.model(),
        "developerInstructions": question.instructions,
        "config": config,
    }


def _confined_to(copy: Copy, env: dict[str, str]) -> tuple[str, ...]:
    """Commands and patches reach the copy and the system's programs, and no network or key."""
    home = expanded(env.get(_PROGRAM.home_setting) or _PROGRAM.usual_home)
    access = {
        ":minimal": "read",
        **{str(path): "deny" for path in copy.closed if path.is_relative_to(_SYSTEM)},
        str(_binary().resolve().parents[1]): "read",  # it applies patches itself
        str(copy.root): "write",
    }
    table = ", ".join(f"{_toml(path)}={_toml(how)}" for path, how in access.items())
    return (
        f"default_permissions={_toml(_PROFILE)}",
        f"permissions.{_PROFILE}={{filesystem={{{table}}}, network={{enabled=false}}}}",
        'shell_environment_policy.inherit="core"',
        "allow_login_shell=false",
        # A command that one of the user's rules allows would run outside the sandbox.
        *(_NO_SHELL if any(home.glob("rules/*.rules")) else ()),
    )


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _price(model: str | None) -> Price | None:
    """Codex counts tokens and gives no cost, so the model is priced as `openai/NAME` is."""
    from contlab.models.endpoints import resolve

    return resolve(f"openai/{model}", to_call=False).price if model else None


def _provider() -> tuple[str, ...]:
    """Codex reads an API key only through a provider."""
    fields = {
        "name": "OpenAI",
        "base_url": settings.get(_PROGRAM.base_url) or "https://api.openai.com/v1",
        "wire_api": "responses",
        "env_key": _PROGRAM.key,
        "stream_max_retries": 2,
    }
    defined = (f"model_providers.{TOOL_SERVER}.{k}={json.dumps(v)}" for k, v in fields.items())
    return (f'model_provider="{TOOL_SERVER}"', *defined)


def _status_command() -> list[str]:
    return [str(_binary()), "login", "status"]


def _binary() -> Path:
    from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]

    return Path(bundled_codex_path())


def _plain(payload: Any) -> dict[str, Any]:
    if hasattr(payload, "model_dump"):
        return dict(payload.model_dump(mode="json", by_alias=True, warnings=False))
    return dict(payload.params)


def _events(method: str, payload: dict[str, Any], price: Price | None) -> Iterator[RuntimeEvent]:
    if method == "thread/tokenUsage/updated":
        used = payload["tokenUsage"]["last"]
        tokens = {"input_tokens": used["inputTokens"], "output_tokens": used["outputTokens"]}
        cost = price and price(used["inputTokens"], used["outputTokens"], used["cachedInputTokens"])
        yield RuntimeEvent(kind="usage", data=tokens | {"cost": cost})
    if method not in ("item/started", "item/completed"):
        return
    item = payload["item"]
    if item["type"] in _QUIET_ITEMS or item.get("tool") in _LISTINGS:
        return
    name = f"mcp__{item['server']}__{item['tool']}" if "server" in item else item["type"]
    if method == "item/started":
        yield tool_call(name, item.get("arguments", item.get("command")))
    else:
        parts = (item.get("result") or {}).get("content", []) if "server" in item else []
        yield RuntimeEvent(
            kind="tool_result",
            name=tool_name(name),
            text="\n".join(part.get("text", "") for part in parts),
            data={"ok": item.get("status") == "completed"},
        )


def _unreported_calls(rollout: Path, start: int) -> Iterator[RuntimeEvent]:
    """Calls to tools that are off leave no event, but Codex's own record of the thread has them."""
    with rollout.open("rb") as file:
        file.seek(start)
        records = [json.loads(line) for line in file if line.endswith(b"\n")]
    for item in (record["payload"] for record in records if record["type"] == "response_item"):
        if not item["type"].endswith("_call") or item.get("namespace") == f"mcp__{TOOL_SERVER}":
            continue
        name, script = item.get("name", item["type"]), item.get("input", "")
        inside = [dotted or quoted for dotted, quoted in _SCRIPT_CALL.findall(script)]
        for called in inside if name == "exec" else [name]:
            if called not in _PLUMBING | _LISTINGS and tool_name(called).startswith("runtime:"):
                yield tool_call(called, script or item.get("arguments"))


def _explain(error: dict[str, Any]) -> str:
    message = error.get("message") or "the turn was interrupted"
    refused = '"httpStatusCode": 401' in json.dumps(error) or "unauthorized" in message.lower()
    advice = f" The key or sign-in was refused. {_PROGRAM.how_to_sign_in}" if refused else ""
    return f"Codex gave no answer: {message.rstrip('.')}.{advice}"


RUNTIME = Codex()
