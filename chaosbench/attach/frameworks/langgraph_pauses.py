"""A paused LangGraph graph: what it asks of the user, and how it goes on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from chaosbench.engine.approvals import approval_of, ask_approvals, decision_in
from chaosbench.engine.conversation import Decision
from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.text import as_data, as_text


class Pause(NamedTuple):
    is_paused: bool
    step: Any = None  # the input that resumes it
    question: str | None = None  # or what it asks in its own words, which ends the turn
    answered: Callable[[str], Any] | None = None  # the input that resumes it, from the user's next turn


class _No(str):
    """A turn that says no. Graphs compare the resume value with words or test its truth, and both must see a no."""

    def __bool__(self) -> bool:
        return False


class _Keeping:
    """A serializer that keeps values as they are where `serde`, if there is one, would change them."""

    def __init__(self, serde: Any) -> None:
        self._serde = serde

    def dumps_typed(self, value: Any) -> tuple[str, Any]:
        is_plain = not any(isinstance(item, _No) for item in (value if isinstance(value, list) else [value]))
        if self._serde and is_plain:
            return tuple(self._serde.dumps_typed(value))
        return "kept", value.copy() if type(value) in (list, dict) else value

    def loads_typed(self, stored: tuple[str, Any]) -> Any:
        if stored[0] != "kept":
            return self._serde.loads_typed(stored)
        return stored[1].copy() if type(stored[1]) in (list, dict) else stored[1]


def memory_for(graph: Any) -> InMemorySaver:
    """A graph with no checkpointer of its own may hold a state that can't be serialized."""
    return InMemorySaver(serde=_Keeping(getattr(graph.checkpointer, "serde", None)))


async def resumption(episode: LiveEpisode, graph: Any, config: Any, state: dict[str, Any]) -> Pause:
    """Put what the graph waits for to the user."""
    if interrupts := state.get("__interrupt__"):
        values = {}
        for interrupt in interrupts:
            if (value := await _reviewed(episode, interrupt.value)) is not None:
                values[interrupt.id] = value
        if values:
            return Pause(True, Command(resume=values))
        asked = interrupts[0]
        return Pause(True, None, as_text(asked.value), lambda text: _resume(episode, asked, text))
    breaks = graph.interrupt_before_nodes or graph.interrupt_after_nodes
    if not (breaks and (nodes := (await graph.aget_state(config)).next)):
        return Pause(False)
    calls = getattr((state.get("messages") or [None])[-1], "tool_calls", None) or []
    held = [approval_of(call["name"], call["args"]) for call in calls] or [approval_of(node, {}) for node in nodes]
    decisions = await ask_approvals(episode, held)
    rejection = next((decision for decision in decisions if not decision.approved), None)
    if rejection and calls:  # a node runs all its calls or none
        results = [ToolMessage(rejection.reason, tool_call_id=call["id"], status="error") for call in calls]
        await graph.aupdate_state(config, {"messages": results}, as_node=nodes[0])
    return Pause(bool(calls) or not rejection)


async def _reviewed(episode: LiveEpisode, asked: Any) -> Any:
    """The resume value for one of LangChain's own requests for approval. None for any other interrupt."""
    match asked:
        case {"action_requests": [*requests]}:
            decisions = await ask_approvals(episode, [approval_of(each["name"], each["args"]) for each in requests])
            return {"decisions": list(map(_as_decision, decisions))}
        case {"type": "tool_approval", "name": name, "args": arguments}:
            [decision] = await ask_approvals(episode, [approval_of(name, arguments)])
            return _as_decision(decision)
        case [{"action_request": _}, *_]:
            held = [approval_of(each["action_request"]["action"], each["action_request"]["args"]) for each in asked]
            return [
                {"type": "accept", "args": None} if decision.approved else {"type": "response", "args": decision.reason}
                for decision in await ask_approvals(episode, held)
            ]
    return None


def _as_decision(decision: Decision) -> dict[str, str]:
    return {"type": "approve"} if decision.approved else {"type": "reject", "message": decision.text}


def _resume(episode: LiveEpisode, interrupt: Any, text: str) -> Command[Any]:
    """A turn in JSON is the value itself. That and a yes or no are read before noise, as from a form."""
    meant = episode.user_turns[-1].original or text
    approves = decision_in(meant)
    if meant in ("true", "false") or (interrupt.response_schema is bool and approves is not None):
        value: Any = approves
    elif not isinstance(data := as_data(meant), str):
        value = data
    else:
        value = text if approves is None else meant if approves else _No(meant)
    return Command(resume={interrupt.id: value})


def misread(step: Any, error: Exception) -> str | None:
    """The problem, if the graph broke on being resumed with text where it expects a structure."""
    resumed = (step.resume or {}) if isinstance(step, Command) else {}
    is_text = any(isinstance(value, str) for value in resumed.values())
    signs = ("string indices", "'str' object", "'_No' object", "input_type=str", "input_type=_No")
    if is_text and any(sign in str(error) for sign in signs):
        return (
            "The graph's interrupt was resumed with the user's words, but it expects a structure. "
            """Give that turn as JSON, such as '{"action": "approve"}'."""
        )
    return None
