"""The datasets that ship with the package: each JSONL file here, and those in `SUITES`.

A suite's rows are expanded from its YAML file, where `<name=text>` marks a copied argument.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contlab.formats import yamlfile

Row = dict[str, Any]

SYSTEM = (
    "Today is Monday, 2026-03-02. In arguments, copy names and quoted text exactly as the user "
    "wrote them, without translating them."
)
_MARK = re.compile(r"<(\w+)=([^>]+)>")
_TYPES: dict[str, Row] = {
    "text": {"type": "string"},
    "texts": {"type": "array", "items": {"type": "string"}},
    "date": {"type": "string", "description": "YYYY-MM-DD"},
    "time": {"type": "string", "description": "HH:MM, 24-hour"},
    "currency": {"type": "string", "description": "ISO 4217 code"},
    **{name: {"type": name} for name in ("integer", "number", "boolean")},
}
_ROUTING_LANGUAGES = ("en", "hi", "hi-Latn", "ko")
_CONVERSATION_LANGUAGES = ("en", "ko")
_TOOLSET = 6  # the first six tools are all that the scenarios call


def read(name: str) -> Row:
    return yamlfile.load(Path(__file__).with_name(f"{name}.yaml"), Row)


def identity(scenario: str, language: str) -> Row:
    return {
        "id": f"{scenario}.{language}",
        "cluster": scenario,
        "language": language,
        "translation_status": "source" if language == "en" else "model-translated",
    }


def _tools() -> list[Row]:
    return [
        {"name": name, "description": tool["does"], "parameters": _parameters(tool["takes"])}
        for name, tool in read("tools").items()
    ]


def _parameters(takes: Row) -> Row:
    properties = {
        name.removesuffix("?"): (
            {"type": "string", "enum": kind} if isinstance(kind, list) else _TYPES[kind]
        )
        for name, kind in takes.items()
    }
    required = [name for name in takes if not name.endswith("?")]
    return {"type": "object", "properties": properties, "required": required}


def words(request: str) -> str:
    return _MARK.sub(r"\2", request)


def in_language(value: Any, language: str) -> Any:
    """A value is the same in every language, unless it is a mapping with an English entry."""
    return value[language] if isinstance(value, dict) and "en" in value else value


def expectation(task: Row, language: str) -> Row:
    """The columns `expect` and `verbatim`. An argument that is marked several times is a list."""
    if "action" in task:
        return {"expect": {"action": task["action"]}}
    marked: dict[str, list[str]] = {}
    for name, text in _MARK.findall(task[language]):
        marked.setdefault(name, []).append(text)
    copied = {name: texts if len(texts) > 1 else texts[0] for name, texts in marked.items()}
    given = {name: in_language(value, language) for name, value in task.get("with", {}).items()}
    return {"expect": {"tool": task["call"], "arguments": copied | given}, "verbatim": [*copied]}


def _tool_routing() -> Iterator[Row]:
    """Rows that share a toolset are neighbours, so a server's prompt cache can reuse it."""
    tools = _tools()
    for size, scenarios in read("tool_routing").items():
        for name, scenario in scenarios.items():
            for language in _ROUTING_LANGUAGES:
                yield {
                    **identity(name, language),
                    "toolset": size,
                    "challenge": scenario["challenge"],
                    "system": SYSTEM,
                    "tools": tools[: int(size)],
                    "input": words(scenario[language]),
                    **expectation(scenario, language),
                }


def _multi_turn() -> Iterator[Row]:
    """A row for each scenario in each language."""
    groups, tools = read("multi_turn"), _tools()[:_TOOLSET]
    asides = groups.pop("asides")
    for focus, scenarios in groups.items():
        for name, written in scenarios.items():
            script = [asides[turn] if isinstance(turn, str) else turn for turn in written]
            has_tools = focus.startswith("tool_") or any("call" in turn for turn in script)
            offer = {"system": SYSTEM, "tools": tools} if has_tools else {}
            for language in _CONVERSATION_LANGUAGES:
                turns = list(_turns(script, focus, language))
                yield {
                    **identity(name, language),
                    "focus": focus,
                    **offer,
                    "turns": turns,
                }


def _turns(script: list[Row], focus: str, language: str) -> Iterator[Row]:
    """A rule is checked from the turn after it is given: how it is acknowledged does not count."""
    rule = called = None
    for turn in script:
        if "result" in turn:
            result = {"tool": called, "result": in_language(turn["result"], language)}
            heard: Row = {"tool_result": result}
        else:
            heard = {"user": words(turn[language])}
        check = _check(turn, language) or ({"verifier": rule} if rule else {})
        yield heard | check | {"capability": _capability(turn, focus, bool(check), called)}
        rule, called = in_language(turn.get("rule", rule), language), turn.get("call", called)


def _check(turn: Row, language: str) -> Row:
    if "call" in turn or "action" in turn:
        return expectation(turn, language)
    if "answer" in turn:
        return {"verifier": {"type": "regex", "mode": "search", "pattern": turn["answer"]}}
    if "says" not in turn:
        return {}
    said = in_language(turn["says"], language)
    if isinstance(said, int):
        return {"verifier": {"type": "regex", "mode": "search", "pattern": rf"(?<!\d){said}(?!\d)"}}
    return {"verifier": {"type": "contains", "expected": said, "case_sensitive": False}}


def _capability(turn: Row, focus: str, checked: bool, called: str | None) -> str | None:
    """A turn that only leads up to the scenario's focus counts as what it is, or not at all."""
    if "result" in turn:
        return "tool_use_result"
    if "call" in turn or turn.get("action") == "DEFER":
        return focus if focus == "correction" and called else "tool_call"
    return focus if (checked and "answer" not in turn) or focus == "tool_absence" else None


SUITES = {"tool-routing": _tool_routing, "multi-turn": _multi_turn}
