"""The options that give a comparison's models tools to run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from contlab.evaluation.acting import python
from contlab.evaluation.acting.plan import (
    MAX_STEPS,
    SUITE,
    AgentPlan,
    Matching,
    Source,
    mcp_source,
)
from contlab.options import BaseOptions, Plain


class AgentOptions(BaseOptions):
    toolbox: Annotated[Any, Plain(list[str])] = ()
    """Python tools that really run: FILE.py, FILE.py:FUNCTION or FILE.py:CLASS."""
    mcp: Annotated[Any, Plain(str)] = None
    """An MCP server whose tools really run: its command, or its http(s) address."""
    mcp_key_env: str | None = None
    """The variable that holds the key which that server needs."""
    max_steps: int | None = Field(None, ge=1, le=MAX_STEPS)
    """The most replies that an agent may take over one item. [default: 20]"""
    match_calls: Matching | None = None
    """How an agent's calls are held to `expected_calls`. [default: includes]"""
    state_check: Annotated[Any, Plain(str)] = None
    """FILE.py:FUNCTION that says whether an agent's end state is right."""
    trust_dataset: bool = False
    """Run the code and commands in the dataset's `toolbox` and `mcp` columns, unconfined."""

    @model_validator(mode="before")
    @classmethod
    def _tools_as_toolbox(cls, values: Any) -> Any:
        return _with_toolbox(values) if isinstance(values, Mapping) else values

    def agent_options(self) -> dict[str, Any]:
        """For `Plan.suite_options`. Empty if none was given."""
        named = AgentOptions.model_fields.keys()
        given = in_folder({name: getattr(self, name) for name in named}, Path.cwd())
        given["sources"] = [*given.pop("toolbox", ()), *filter(None, [given.pop("mcp", None)])]
        given = {name: value for name, value in given.items() if value}
        return {SUITE: AgentPlan(**given).model_dump(mode="json")} if given else {}


def in_folder(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Options whose tools are named from `folder`, as those of a file in it are."""
    found, folder = _with_toolbox(values), folder.resolve()
    if toolbox := found.get("toolbox"):
        found["toolbox"] = [python.source_of(each, folder) for each in _listed(toolbox)]
    if (check := found.get("state_check")) is not None:
        found["state_check"] = python.source_of(check, folder)
    if (server := found.get("mcp")) is not None and not isinstance(server, Source):
        found["mcp"] = mcp_source(server, folder)
    return found


def _with_toolbox(values: Mapping[str, Any]) -> dict[str, Any]:
    """`tools` says how tools are put to a model, but it is also where people first name them."""
    found = dict(values)
    tools = found.get("tools")
    if tools and not (isinstance(tools, str) and not {".", ":"} & set(tools)):
        found["toolbox"] = [*_listed(found.get("toolbox") or ()), *_listed(found.pop("tools"))]
    return found


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
