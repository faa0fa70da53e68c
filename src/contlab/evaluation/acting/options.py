"""The options that put tools to a comparison's models, and let them run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from contlab.errors import InputError
from contlab.evaluation.acting.plan import MAX_STEPS, SUITE, AgentPlan, Matching, Source, mcp_source
from contlab.evaluation.applications import from_lab
from contlab.options import BaseOptions, Plain

_Calling = Literal["json", "native"]
_RULES = {"max_steps", "match_calls", "mcp_key_env", "allow_dataset_code"}


class AgentOptions(BaseOptions):
    tools: Annotated[_Calling | str | list[str], Plain(_Calling)] = "json"
    """How tools are offered to a model: described in the prompt, with a JSON reply, or by the
    provider's own function calling."""
    toolbox: Annotated[Any, Plain(list[str])] = ()
    """Python tools that really run: FILE.py, FILE.py:FUNCTION or FILE.py:CLASS."""
    mcp: Annotated[Any, Plain(str)] = None
    """An MCP server whose tools really run: its command, or its http(s) address."""
    mcp_key_env: str | None = None
    """The variable that holds the key which that server needs."""
    max_steps: int | None = Field(None, ge=1, le=MAX_STEPS)
    """The most replies that an agent may take over one item. [default: 20]"""
    match_calls: Matching | None = None
    """How an agent's tool calls are compared with `expected_calls`. [default: includes]"""
    state_check: Annotated[Any, Plain(str)] = None
    """FILE.py:FUNCTION that says whether an agent's end state is right."""
    allow_dataset_code: bool = False
    """Run the code and commands in the dataset's `toolbox` and `mcp` columns, unconfined."""

    @model_validator(mode="before")
    @classmethod
    def _tools_as_toolbox(cls, values: Any) -> Any:
        """`tools` is also where people first try to name them."""
        tools = values.get("tools", "json") if isinstance(values, Mapping) else "json"
        if tools in ("json", "native"):
            return values
        if isinstance(tools, str) and tools.isalnum():
            raise InputError(f"`tools` is json, native or a file of Python tools, not {tools!r}.")
        toolbox = [*_listed(values.get("toolbox") or ()), *_listed(tools)]
        return {name: v for name, v in values.items() if name != "tools"} | {"toolbox": toolbox}

    def agent_options(self) -> dict[str, Any]:
        """For `Plan.suite_options`. Empty if none was given."""
        given, here = self.model_dump(include=_RULES, exclude_defaults=True), from_lab(Path.cwd())
        sources = [_python_source(each, here) for each in _listed(self.toolbox or ())]
        if sources := sources + ([mcp_source(self.mcp, here)] if self.mcp else []):
            given["sources"] = list(dict.fromkeys(sources))
        if self.state_check:
            given["state_check"] = _python_source(self.state_check, here)
        return {SUITE: AgentPlan(**given).model_dump(mode="json")} if given else {}


def _python_source(given: Any, folder: str) -> Source:
    from contlab.evaluation.acting.python import source_of

    return source_of(given, folder)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
