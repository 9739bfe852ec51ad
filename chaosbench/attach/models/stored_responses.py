"""Keeps a conversation that the provider stores in step with what the agent was shown after a model fault.

With the Responses API the provider stores the reply that it sent. A request that builds on a reply that a fault changed
would be refused, or would show the model what the agent never saw.
"""

from dataclasses import dataclass, field

from chaosbench.attach.models.api import Json, at, objects, without
from chaosbench.attach.models.responses import open_calls
from chaosbench.engine.episode import LiveEpisode

_STATE = "faulted_responses"


@dataclass(slots=True)
class _Faulted:
    request: Json  # as it was sent
    stored: Json
    shown: list[Json]  # the items that the agent got


@dataclass(slots=True)
class _Unsettled:
    by_id: dict[object, _Faulted] = field(default_factory=dict)
    by_conversation: dict[str, _Faulted] = field(default_factory=dict)


def remember_fault(episode: LiveEpisode, request: Json, stored: Json, shown: list[Json]) -> None:
    unsettled: _Unsettled = episode.state.setdefault(_STATE, _Unsettled())
    faulted = unsettled.by_id[str(stored.get("id"))] = _Faulted(request, stored, shown)
    if conversation := _conversation(request):
        unsettled.by_conversation[conversation] = faulted


def in_step(episode: LiveEpisode, request: Json) -> Json | None:
    """The request changed so that it fits what the provider has stored, if it otherwise would not."""
    unsettled: _Unsettled | None = episode.state.get(_STATE)
    if unsettled is None:
        return None
    shown = {item.get("id"): _unstored(item) for its in unsettled.by_id.values() for item in _said(its.shown)}
    items = [shown.get(str(item.get("id")), item) if _is_reference(item) else item for item in _input(request)]
    if faulted := unsettled.by_id.get(str(request.get("previous_response_id"))):
        # Go back to the response before, and say the faulted turn as the agent saw it.
        items = [*_input(faulted.request), *map(_unstored, _said(faulted.shown)), *items]
        before = faulted.request.get("previous_response_id")
        return (
            without(request, "previous_response_id")
            | {"input": items}
            | ({"previous_response_id": before} if before else {})
        )
    if faulted := unsettled.by_conversation.pop(_conversation(request), None):
        # A conversation can't go back: close the calls that the agent never got, and add those that only it got.
        stored, seen = open_calls(faulted.stored), open_calls({"output": faulted.shown})
        unseen = [call for call in stored if call["call_id"] not in [other["call_id"] for other in seen]]
        added = [call for call in seen if call["call_id"] not in [other["call_id"] for other in stored]]
        closing = [
            {"type": f"{call['type']}_output", "call_id": call["call_id"], "output": "Not run."} for call in unseen
        ]
        items = [*closing, *map(_unstored, added), *items]
    return None if items == _input(request) else request | {"input": items}


def _conversation(request: Json) -> str:
    return str(at(request, "conversation", "id") or request.get("conversation") or "")


def _input(request: Json) -> list[Json]:
    given = request.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _is_reference(item: Json) -> bool:
    return item.get("type") == "item_reference"


def _said(output: list[Json]) -> list[Json]:
    """Its messages and the agent's calls. Reasoning is refused without the stored item that followed it."""
    calls = open_calls({"output": output})
    return [item for item in output if item["type"] == "message" or item in calls]


def _unstored(item: Json) -> Json:
    if item["type"] == "message":
        return {"role": "assistant", "content": "".join(part.get("text") or "" for part in item["content"])}
    return without(item, "id", "status")
