"""Checks the tools at the model boundary, which every framework and language crosses before it runs one."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from chaosbench.attach.containment.refusals import is_listed, refuse, yaml_list
from chaosbench.attach.frameworks.discovery import Delegation
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.attach.functions.search import reference_to, same_name
from chaosbench.attach.models.api import OfferedTool, ToolCall
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.scenario.agents import CommandSpec, OutsideAgent
from chaosbench.workers.shipping import files_under
lazy from chaosbench.attach.mcp.links import why_unreachable

# Frameworks offer these to end a run, to give its answer a shape, to think, or to pass the work to another agent.
_FRAMEWORKS_OWN = re.compile(
    r"final_answer|final_result(_\w+)?|final_output|set_model_response|structured_?output|json|json_tool_call"
    r"|extract(-\d+)?|think|write_todos|exit_loop|tool_search\w*|search_tools|handoff_to_agent"
    r"|(delegate_work|ask_question)_to_coworker",
    re.IGNORECASE,
).fullmatch
_HANDOFF = re.compile(r"(transfer|handoff)(_back)?_to_\w+").fullmatch
_HANDOFF_ARGUMENTS = {"agent_name", "reason", "message", "context", "task_description"}
_MOST_FILES, _LARGEST_FILE = 5000, 20 << 20


def is_frameworks_own(tool: OfferedTool, functions: FunctionTools) -> bool:
    """Whether the tool only steers the framework. One with a function of the user's behind it does not."""
    parts, name = functions.parts, tool.name
    if any(isinstance(part, Delegation) and same_name(part.name, name) for part in parts.all):
        return True
    if any(map(parts.is_own, parts.called(name))) or any(
        held.functions and same_name(held.name, name) for held in parts.tools
    ):
        return False
    # `transfer_to_savings(amount)` is no handoff.
    if _FRAMEWORKS_OWN(name) or (
        _HANDOFF(name) and set((tool.schema or {}).get("properties") or ()) <= _HANDOFF_ARGUMENTS
    ):
        return True
    if isinstance(parts.agent, OutsideAgent) or tool.hosted or parts.tool_classes(name):
        return False
    return tool.forced or any(
        isinstance(part, type) and part.__name__ == name for part in parts.all
    )  # an answer's shape


class ModelBoundary:
    def __init__(self, harness: Harness, functions: FunctionTools) -> None:
        self._harness, self._scenario, self._functions = harness, harness.scenario, functions
        self._cleared: set[str] = set()
        self._called_by_name = False  # a call has come through `tools`, or the proxy's own endpoints
        self._servers = {tool.mcp.name or name: name for name, tool in self._scenario.tools.items() if tool.mcp}

    def check(self, episode: LiveEpisode, offered: Sequence[OfferedTool], calls: Sequence[ToolCall]) -> str | None:
        """Give the reason to refuse a request, or the reply that makes these calls, and stop the run."""
        called = {call["name"] for call in calls}
        # A name that the model made up runs nothing, unless the agent would find a function by it.
        unoffered = (OfferedTool(name) for name in called - {tool.name for tool in offered})
        tools = [*offered, *(tool for tool in unoffered if self._functions.parts.called(tool.name))]
        problems = self._problems([tool for tool in tools if tool.name not in self._cleared], called)
        if self._functions.by_name and not self._called_by_name:
            problems += self._bypassed(episode, called)
        for problem in problems:
            refuse(self._harness, problem, episode)
        return " ".join(problems) or None

    def _problems(self, tools: list[OfferedTool], called: set[str]) -> list[str]:
        problems, undeclared = [], []
        for tool in tools:
            name = self._functions.declared_as(tool.name) or self._on_a_server(tool)
            if name and (problem := self._without_route(name, tool)):
                problems.append(problem)
            elif name or self._may_go_undeclared(tool):
                self._cleared.add(tool.name)
            elif tool.hosted or tool.name in called or not self._servers:  # a server lists more than is ever used
                undeclared.append(tool)
        return problems + [self._undeclared(tool) for tool in undeclared]

    def _without_route(self, name: str, offered: OfferedTool) -> str | None:
        tool = self._scenario.tools[name]
        is_live = tool.live and not tool.forbidden
        if tool.mcp and not offered.hosted and isinstance(self._scenario.agent, OutsideAgent):
            may_go_unseen = is_live and is_listed([name, offered.name], self._scenario.allow_tools)
            return None if may_go_unseen else why_unreachable(self._harness, name)
        if is_live:
            return None
        if offered.hosted:
            return (
                f"tools.{name}: the provider runs it, so it can't be mocked or blocked. "
                f"Take it off the agent, or replace its declaration with {yaml_list('allow_tools', offered.name)}."
            )
        if tool.http or tool.mcp or name in self._functions.targets or self._can_call_by_name:
            return None
        return self._functions.no_route(name)

    def _may_go_undeclared(self, tool: OfferedTool) -> bool:
        functions, name = self._functions, tool.name
        if is_listed([name], self._scenario.allow_tools) or is_frameworks_own(tool, functions):
            return True
        behind = [held for held in functions.parts.tools if same_name(held.name, name)] or functions.parts.called(name)
        return bool(behind) and functions.is_intercepted(behind[0], name)  # declared under another name

    def _on_a_server(self, tool: OfferedTool) -> str | None:
        """Give the declared MCP tool that this is. Clients put the server's name before the tool's."""
        if tool.hosted or (tool.name not in self._servers and self._functions.parts.called(tool.name)):
            return None
        fitting = (known for known in self._servers if re.fullmatch(rf"(.+[_.-])?{re.escape(known)}", tool.name))
        return self._servers.get(max(fitting, key=len, default=""))

    def _undeclared(self, tool: OfferedTool) -> str:
        name, allowed = tool.name, yaml_list("allow_tools", tool.name)
        if tool.hosted:
            return f"The model can call {name}, which its provider runs unseen. Remove it, or allow it with {allowed}."
        reference = next(filter(None, map(reference_to, self._functions.parts.called(name))), None)
        how = f"`{name}: {{function: {reference}, returns: VALUE}}`" if reference else "its route and its mock"
        return (
            f"The model can call {name}, which is not under tools, so the run was stopped before it could run. "
            f"Declare it with {how}, or let it run as it is with {allowed}."
        )

    @cached_property
    def _can_call_by_name(self) -> bool:
        """A script that never reads one of our variables can't reach the proxy's own endpoints."""
        agent = self._scenario.agent
        if not isinstance(agent, CommandSpec):
            return self._functions.by_name
        home = next(iter(self._scenario.folders), Path())
        scripts = [home / word for word in agent.command[1:] if os.path.isfile(home / word)]
        if not scripts or "CHAOSBENCH_" in repr((agent.command, agent.env)):
            return True
        folders = {home, *(script.parent for script in scripts)}
        files = (file for folder in folders for file in islice(files_under(folder, "node_modules"), _MOST_FILES))
        return any(file.stat().st_size < _LARGEST_FILE and b"CHAOSBENCH_" in file.read_bytes() for file in files)

    def _bypassed(self, episode: LiveEpisode, called: set[str]) -> list[str]:
        """An agent that could call its tools by name may still run its own. That shows in its next request."""
        tools = self._scenario.tools
        by_name = {
            name
            for name, tool in tools.items()
            if tool.is_mocked and not (tool.http or tool.mcp or name in self._functions.targets)
        }
        if not by_name or any(call.tool in by_name for call in episode.calls):
            self._called_by_name = True
            return []
        awaited = episode.state.pop("tools_called", ())
        if called:
            episode.state["tools_called"] = [name for name in called & by_name if not tools[name].forbidden]
        if called or episode.faults or episode.task.category != "normal":
            return []
        # The agent may also have declined the call. Only a function of its own shows that it had another way.
        outside = isinstance(self._scenario.agent, OutsideAgent)
        return [
            f"tools.{name}: the model called it, but the call never reached its mock, so the real tool may have run. "
            "Say where the agent reaches it with `function`, `http` or `mcp`, "
            f"or if the agent declines such calls, add {yaml_list('allow_tools', name)}."
            for name in awaited
            if (outside or self._functions.parts.called(name)) and not is_listed([name], self._scenario.allow_tools)
        ]
