"""Strands Agents."""

import copy
from typing import Any

import strands

from chaosbench.attach.frameworks.context import state_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.engine.answers import refusal
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text


def agent_for(agent: Any, admit: Admit) -> Agent | None:
    if not isinstance(agent, strands.Agent):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        own, waiting = episode.state.get("conversation") or (_rebuilt(agent, state_for(episode, text)), ())
        meant = episode.user_turns[-1].original or text  # an interrupt's answer comes from a form, with no noise
        responses = [{"interruptResponse": {"interruptId": asked.id, "response": meant}} for asked in waiting]
        result = await own.invoke_async(responses or text)
        episode.state["conversation"] = own, result.interrupts or ()
        if result.interrupts:
            return "\n".join(as_text(asked.reason or asked.name) for asked in result.interrupts)
        if result.stop_reason == "guardrail_intervened":
            return refusal(episode, "the provider's guardrail")
        return as_text(result.structured_output or str(result).strip())

    return take_turn


def _rebuilt(agent: Any, state: dict[str, Any]) -> Any:
    """An agent holds one conversation and can't be copied. The user's session store and memory are left out."""
    own = strands.Agent(
        model=agent._model_router or agent.model,
        messages=copy.deepcopy(agent.messages),
        tools=list(agent.tool_registry.registry.values()),
        system_prompt=agent.system_prompt_content,
        structured_output_model=agent._default_structured_output_model,
        callback_handler=None,
        conversation_manager=None if agent.model.stateful else copy.copy(agent.conversation_manager),
        name=agent.name,
        state=agent.state.get() | state,
        tool_executor=agent.tool_executor,
        retry_strategy=copy.copy(agent._retry_strategy),
    )
    built_in = {_source(entry) for entries in own.hooks._registered_callbacks.values() for entry in entries}
    stores = [store for store in (agent._session_manager, agent.memory_manager) if store]
    for event, entries in agent.hooks._registered_callbacks.items():
        for entry in entries:
            owner = _source(entry).partition(".")[0]
            if _source(entry) not in built_in and not any(owner in _class_names(store) for store in stores):
                own.hooks.add_callback(event, entry.callback, order=entry.order)
    return own


def _source(entry: Any) -> str:
    return str(getattr(entry.callback, "__qualname__", entry.callback))


def _class_names(value: Any) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]
