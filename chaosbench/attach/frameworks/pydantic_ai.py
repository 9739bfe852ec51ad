"""pydantic-ai."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import Tool
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.toolsets import CombinedToolset, FunctionToolset, PrefixedToolset, RenamedToolset, WrapperToolset

from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text


def as_tool(value: Any) -> AgentTool | None:
    return AgentTool(value.name, (value.function,)) if isinstance(value, Tool) else None


def parts_of(value: Any) -> Iterator[AgentTool]:
    if isinstance(value, AbstractAgent | CombinedToolset):
        for toolset in value.toolsets:
            yield from parts_of(toolset)
    if isinstance(value, AbstractAgent):
        for native in value.root_capability.get_native_tools():
            name = getattr(native, "kind", None) or getattr(native, "__name__", "native_tool")
            if name != "tool_search":  # every agent has it, and it only looks through the agent's own tools
                yield AgentTool(name, ())
    elif isinstance(value, FunctionToolset):
        yield from (AgentTool(name, (tool.function,)) for name, tool in value.tools.items())
    elif isinstance(value, WrapperToolset):
        yield from (replace(tool, name=_outer_name(value, tool.name)) for tool in parts_of(value.wrapped))


def _outer_name(wrapper: Any, name: str) -> str:
    if isinstance(wrapper, RenamedToolset):
        return next((new for new, old in wrapper.name_map.items() if old == name), name)
    return f"{wrapper.prefix}_{name}" if isinstance(wrapper, PrefixedToolset) else name


@dataclass
class _Admitting(AbstractCapability[Any]):
    episode: LiveEpisode
    admit: Admit

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        self.admit(self.episode, call.tool_name)
        return args


def agent_for(agent: Any, admit: Admit) -> Agent | None:
    if not isinstance(agent, AbstractAgent):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        history = episode.state.get("conversation")
        result = await agent.run(text, message_history=history, capabilities=[_Admitting(episode, admit)])
        episode.state["conversation"] = result.all_messages()
        return as_text(result.output)

    return take_turn
