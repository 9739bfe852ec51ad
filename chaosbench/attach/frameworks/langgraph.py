"""LangGraph's graphs, and the LangChain tools in them."""

from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage, convert_to_messages
from langchain_core.tools import BaseTool, StructuredTool, Tool
lazy from langgraph.checkpoint.memory import InMemorySaver

from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.attach.frameworks.discovery import AgentTool
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.errors import BadInput
from chaosbench.trace.text import as_text

# Where graphs, their nodes and the runnables in those keep what they run.
_HOLDERS = ("nodes", "tools_by_name", "bound", "runnable", "fallbacks", "steps", "steps__", "func", "afunc")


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


def agent_for(graph: Any, admit: Admit) -> Agent | None:
    if not any(kind.__module__.startswith("langgraph.") for kind in type(graph).__mro__):
        return None

    if hasattr(graph, "compile"):
        graph = graph.compile()
    if "messages" not in getattr(graph, "channels", ()):
        raise BadInput(
            "agent: the graph's state has no `messages`, so it is not known where the instruction goes. "
            "Name a function that takes the instruction, invokes the graph and returns the answer."
        )

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        own, state = episode.state.get("conversation", (graph, {}))
        if graph.checkpointer and own is graph:  # the user's own store stays clear of test conversations
            own = graph.copy({"checkpointer": InMemorySaver()})
        config = {"configurable": {"thread_id": episode.job.trace_id}, "callbacks": [_Admitting(episode, admit)]}
        state = await own.ainvoke({**state, "messages": [*state.get("messages", ()), HumanMessage(text)]}, config)
        episode.state["conversation"] = own, {} if graph.checkpointer else state
        if paused := state.get("__interrupt__"):
            return as_text(paused[-1].value)
        last = convert_to_messages(state["messages"][-1:])[0]
        return "" if isinstance(last, HumanMessage) else str(last.text)

    return take_turn
