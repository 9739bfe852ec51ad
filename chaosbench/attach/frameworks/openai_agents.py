"""The openai-agents SDK."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

import agents

from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool, Delegation
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text

_TOOLS = tuple(get_origin(kind) or kind for kind in get_args(agents.Tool))


def as_tool(value: Any) -> AgentTool | None:
    if not isinstance(value, agents.FunctionTool):
        acts = isinstance(value, _TOOLS) and not isinstance(value, agents.ToolSearchTool)
        return AgentTool(value.name, ()) if acts else None
    if value._agent_instance is not None:
        return None
    if hasattr(value, "__wrapped__"):
        return AgentTool(value.name, (value.__wrapped__,))
    is_own = type(value.on_invoke_tool).__module__.partition(".")[0] != "agents"
    return AgentTool(value.name, (value.on_invoke_tool,) if is_own else (), takes_json=True)


def parts_of(value: Any) -> Iterator[Any]:
    if isinstance(value, agents.Agent):
        yield from (*value.tools, *value.handoffs)
    elif isinstance(value, agents.Handoff):
        yield value._agent_ref() if value._agent_ref else value.on_invoke_handoff
    elif isinstance(value, agents.FunctionTool):
        yield from (Delegation(value.name), value._agent_instance)


class _Admitting(agents.RunHooks[Any]):
    def __init__(self, episode: LiveEpisode, admit: Admit) -> None:
        self._episode = episode
        self._admit = admit

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        self._admit(self._episode, tool.name)


def agent_for(first: Any, admit: Admit) -> Agent | None:
    if not isinstance(first, agents.Agent):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        agent, items = episode.state.get("conversation", (first, []))
        result = await agents.Runner.run(
            agent,
            [*items, {"role": "user", "content": text}],
            hooks=_Admitting(episode, admit),
            run_config=agents.RunConfig(tracing_disabled=True),
        )
        if episode.task.turns:
            episode.state["conversation"] = result.last_agent, result.to_input_list()
        return as_text(result.final_output)

    return take_turn
