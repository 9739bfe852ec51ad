"""pydantic-ai."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, Tool, ToolDenied
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.toolsets import CombinedToolset, FunctionToolset, PrefixedToolset, RenamedToolset, WrapperToolset

from chaosbench.attach.frameworks.context import context_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool, Delegation
from chaosbench.engine.approvals import approval_of, ask_approvals
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text


def as_tool(value: Any) -> AgentTool | None:
    return AgentTool(value.name, (value.function,)) if isinstance(value, Tool) else None


def parts_of(value: Any) -> Iterator[AgentTool | Delegation]:
    yield from _tools_in(value)
    outputs = getattr(value, "_output_toolset", None)
    yield from (Delegation(output.name) for output in getattr(outputs, "_tool_defs", ()))


def context_type(agent: Any) -> Any:
    kind = getattr(agent, "deps_type", None)
    return None if kind in (Any, object, type(None)) else kind


def _tools_in(value: Any) -> Iterator[AgentTool]:
    if isinstance(value, AbstractAgent | CombinedToolset):
        for toolset in value.toolsets:
            yield from _tools_in(toolset)
    if isinstance(value, AbstractAgent):
        for native in value.root_capability.get_native_tools():
            name = getattr(native, "kind", None) or getattr(native, "__name__", "native_tool")
            if name != "tool_search":  # every agent has it, and it only looks through the agent's own tools
                yield AgentTool(name, ())
    elif isinstance(value, FunctionToolset):
        yield from (AgentTool(name, (tool.function,)) for name, tool in value.tools.items())
    elif isinstance(value, WrapperToolset):
        yield from (replace(tool, name=_outer_name(value, tool.name)) for tool in _tools_in(value.wrapped))


def _outer_name(wrapper: Any, name: str) -> str:
    if isinstance(wrapper, RenamedToolset):
        return next((new for new, old in wrapper.name_map.items() if old == name), name)
    return f"{wrapper.prefix}_{name}" if isinstance(wrapper, PrefixedToolset) else name


@dataclass
class _Watching(AbstractCapability[Any]):
    episode: LiveEpisode
    admit: Admit

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        self.admit(self.episode, call.tool_name)
        return args

    async def handle_deferred_tool_calls(self, ctx: Any, *, requests: DeferredToolRequests) -> DeferredToolResults:
        held = requests.approvals
        decisions = await ask_approvals(self.episode, [approval_of(call.tool_name, call.args) for call in held])
        return requests.build_results(
            approvals={
                call.tool_call_id: decision.approved or ToolDenied(decision.reason)
                for call, decision in zip(held, decisions, strict=True)
            }
        )


def agent_for(agent: Any, admit: Admit) -> Agent | None:
    if not isinstance(agent, AbstractAgent):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        history = episode.state.get("conversation")
        deps = context_for(episode, context_type(agent))
        result = await agent.run(text, message_history=history, deps=deps, capabilities=[_Watching(episode, admit)])
        episode.state["conversation"] = result.all_messages()
        return as_text(result.output)

    return take_turn
