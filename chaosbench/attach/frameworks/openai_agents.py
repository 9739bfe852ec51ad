"""The openai-agents SDK."""

from collections.abc import Iterator
from functools import partial
from types import FunctionType
from typing import Any, TypeVar, get_args, get_origin

import agents

from chaosbench.attach.frameworks.context import context_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool, Delegation, reachable
from chaosbench.engine.approvals import approval_of, ask_approvals
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.scenario.signatures import typed_signature_of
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
        direct = (other for other in value.handoffs if isinstance(other, agents.Agent))
        yield from (Delegation(agents.Handoff.default_tool_name(other)) for other in direct)
    elif isinstance(value, agents.Handoff):
        yield Delegation(value.tool_name)
        yield value._agent_ref() if value._agent_ref else value.on_invoke_handoff
    elif isinstance(value, agents.FunctionTool):
        yield from (Delegation(value.name), value._agent_instance)


def context_type(first: Any) -> Any:
    """As in `Agent[Context]`, or in the `RunContextWrapper[Context]` that a tool, hook or guardrail takes."""
    for part in reachable(first, _functions_of):
        if isinstance(part, agents.Agent):
            hint = getattr(part, "__orig_class__", None)
        elif isinstance(part, FunctionType):
            hint = next((p.annotation for p in typed_signature_of(part).parameters.values()), None)
        else:
            continue
        if isinstance(origin := get_origin(hint), type) and issubclass(origin, agents.Agent | agents.RunContextWrapper):
            kind = get_args(hint)[0]
            if kind not in (Any, object, None, type(None)) and not isinstance(kind, TypeVar):
                return kind
    return None


def _functions_of(value: Any) -> Iterator[Any]:
    if isinstance(value, AgentTool):
        yield from value.functions
    elif isinstance(value, agents.Handoff):
        yield value.on_invoke_handoff
    elif isinstance(value, agents.Agent):
        yield value.instructions
        yield from (guardrail.guardrail_function for guardrail in value.input_guardrails)
        yield from (guardrail.guardrail_function for guardrail in value.output_guardrails)


class _Admitting(agents.RunHooks[Any]):
    def __init__(self, episode: LiveEpisode, admit: Admit) -> None:
        self._episode = episode
        self._admit = admit

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        self._admit(self._episode, tool.name)


def agent_for(first: Any, admit: Admit) -> Agent | None:
    if not isinstance(first, agents.Agent):
        return None

    kind = context_type(first)

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        agent, items = episode.state.get("conversation", (first, []))
        run = partial(
            agents.Runner.run, hooks=_Admitting(episode, admit), run_config=agents.RunConfig(tracing_disabled=True)
        )
        result = await run(agent, [*items, {"role": "user", "content": text}], context=context_for(episode, kind))
        while held := result.interruptions:
            state = result.to_state()
            decisions = await ask_approvals(episode, [approval_of(item.name or "", item.arguments) for item in held])
            for item, decision in zip(held, decisions, strict=True):
                if decision.approved:
                    state.approve(item)
                else:
                    state.reject(item, rejection_message=decision.reason)
            result = await run(agent, state)
        if episode.task.is_dialogue:
            episode.state["conversation"] = result.last_agent, result.to_input_list()
        return as_text(result.final_output)

    return take_turn
