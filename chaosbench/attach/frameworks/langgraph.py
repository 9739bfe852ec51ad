"""LangGraph's graphs, and the LangChain tools in them."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage, convert_to_messages
from langchain_core.tools import BaseTool, StructuredTool, Tool

from chaosbench.attach.frameworks.context import context_for, not_given, sample_line, state_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text
lazy from chaosbench.attach.frameworks.langgraph_pauses import memory_for, misread, resumption

# Where graphs, their nodes and the runnables in those keep what they run.
_HOLDERS = ("nodes", "tools_by_name", "bound", "runnable", "fallbacks", "steps", "steps__", "func", "afunc")
_FINISHED = object()


def as_tool(value: Any) -> AgentTool | None:
    if not isinstance(value, BaseTool):
        return None
    if isinstance(value, StructuredTool | Tool):
        return AgentTool(value.name, tuple(function for function in (value.func, value.coroutine) if function))
    own = (method for method in ("_run", "_arun") if getattr(type(value), method) is not getattr(BaseTool, method))
    return AgentTool(value.name, tuple(getattr(value, method) for method in own))


def parts_of(value: Any) -> Iterator[Any]:
    return (getattr(value, holder, None) for holder in _HOLDERS)


class _Admitting(BaseCallbackHandler):
    raise_error = True
    run_inline = True

    def __init__(self, episode: LiveEpisode, admit: Admit) -> None:
        self._episode = episode
        self._admit = admit

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **details: Any) -> None:
        self._admit(self._episode, serialized["name"])


def _compiled(graph: Any) -> Any:
    """None for what is not a graph."""
    if not any(kind.__module__.startswith("langgraph.") for kind in type(graph).__mro__):
        return None
    return graph.compile() if hasattr(graph, "compile") else graph


def context_type(graph: Any) -> Any:
    return getattr(graph, "context_schema", None)


def _inputs(graph: Any) -> dict[str, Any]:
    """The type of each value that the graph takes and has no default for."""
    builder = getattr(graph, "builder", None)
    if builder is None:
        return {}
    schema = builder.input_schema
    optional = {name for name, field in getattr(schema, "model_fields", {}).items() if not field.is_required()}
    optional |= getattr(schema, "__optional_keys__", set())
    return {
        name: channel.ValueType
        for name, channel in builder.schemas[schema].items()
        if type(channel).__name__ == "LastValue" and name not in optional and not hasattr(schema, name)
    }


def needs_state(graph: Any) -> bool:
    return (graph := _compiled(graph)) is not None and "messages" not in getattr(graph, "channels", ())


def state_draft(graph: Any) -> list[str]:
    """A state also holds what the graph works out, so beside `messages` its fields are only offered."""
    graph = _compiled(graph)
    inputs = {name: kind for name, kind in _inputs(graph).items() if name != "messages"}
    asked = None
    if needs_state(graph):
        asked = next((name for name, kind in inputs.items() if str in (kind, *get_args(kind))), None)
    lines = [
        f"  # {line.strip()}" for name, kind in inputs.items() if name != asked and (line := sample_line(name, kind))
    ]
    return [f'  {asked}: "{{instruction}}"', *lines] if asked else lines


def agent_for(named: Any, admit: Admit) -> Agent | None:
    if (graph := _compiled(named)) is None:
        return None
    chats = not needs_state(graph)

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        # Pausing needs a checkpointer, and the user's own stays clear of test conversations.
        own, before = episode.state.get("conversation") or (graph.copy({"checkpointer": memory_for(graph)}), None)
        config = {"configurable": {"thread_id": episode.job.trace_id}, "callbacks": [_Admitting(episode, admit)]}
        given = state_for(episode, text) if before is None or not chats else {}
        step: Any = given
        if chats:
            # Without a reducer, new messages would replace the conversation.
            replaces = type(graph.channels["messages"]).__name__ == "LastValue"
            earlier = before.get("messages", ()) if before and replaces else given.get("messages", ())
            step = {**given, "messages": [*earlier, HumanMessage(text)]}
        if asking := episode.state.pop("asking", None):
            step = asking(text)
        while step is not _FINISHED:
            try:
                state = await own.ainvoke(step, config, context=context_for(episode, context_type(graph)))
            except Exception as error:
                _blame_the_scenario(episode, error, _inputs(graph).keys() - given.keys(), step)
                raise
            state = state if isinstance(state, dict) else {"output": state}
            episode.state["conversation"] = own, state
            pause = await resumption(episode, own, config, state)
            if pause.question is not None:
                episode.state["asking"] = pause.answered
                return pause.question
            step = pause.step if pause.is_paused else _FINISHED
        return _answer_in(state, before or {}, given, chats)

    return take_turn


def _blame_the_scenario(episode: LiveEpisode, error: Exception, absent: set[str], step: Any) -> None:
    """With no fault in play, a missing input or a resume value of the wrong shape is the scenario's to fix."""
    if episode.faults or episode.troubled:
        return
    if problem := misread(step, error):
        episode.setup_problem(problem)
        episode.end("harness_error", problem)
    elif isinstance(error, KeyError | TypeError | ValueError):
        for name in absent:
            if error.args == (name,) or re.search(rf"missing .*'{name}'|^{name}\n +Field required", str(error), re.M):
                not_given(episode, "input_state", f"`{name}` from its state")


def _answer_in(state: dict[str, Any], before: dict[str, Any], given: dict[str, Any], chats: bool) -> str:
    if not chats:
        made = {name: value for name, value in state.items() if name not in given}
        return as_text(next(iter(made.values())) if len(made) == 1 else made)
    last = convert_to_messages(state["messages"][-1:])[0]
    structured = state.get("structured_response")
    # One that is left from an earlier turn is not this turn's answer.
    if structured is not None and (structured != before.get("structured_response") or last.type == "tool"):
        return as_text(structured)
    return "" if isinstance(last, HumanMessage) else str(last.text)
