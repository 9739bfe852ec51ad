"""τ-bench's results, recognised by `traj` and `reward`, and τ²-bench's, by `simulations` or `termination_reason`."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

from chaosbench.live.events import Event
from chaosbench.live.importers.formats.chat import transcript_events
from chaosbench.live.importers.messages import role_of
from chaosbench.live.importers.shapes import Record, Transcripts, text_or_none

_ENDINGS = {
    **dict.fromkeys(("agent_error", "context_window_exceeded", "unexpected_error"), "crashed"),
    **dict.fromkeys(("max_steps", "timeout", "too_many_errors"), "hit_limit"),
}
_NOT_THE_AGENTS = ("user_error", "infrastructure_error")


def _session(messages: list[Record], name: Any, task_id: Any, reward: Any, model: Any = None) -> list[Event]:
    # The simulated user ends with a marker, and may have tools of its own.
    said = [
        message | {"tool_calls": None} if role_of(message) == "user" else message
        for message in messages
        if message.get("requestor") != "user" and str(message.get("content")).strip() != "###STOP###"
    ]
    events = transcript_events({"messages": said, "model": model}) if said else [Event(event="session_start")]
    start = events[0]
    start.session_id, start.task_id = text_or_none(name) or "", text_or_none(task_id)
    start.success = abs(float(reward) - 1) <= 1e-6 if reward is not None and isfinite(float(reward)) else None
    return events


def _read_first(result: Record) -> Iterator[list[Event]]:
    name = f"{result['task_id']}-{result.get('trial', 0)}"
    error = text_or_none((result.get("info") or {}).get("error"))
    yield [
        *_session(result["traj"], name, result["task_id"], result["reward"]),
        Event(event="session_end", error=error),
    ]


def _read_second(record: Record) -> Iterator[list[Event]]:
    info = record.get("info") or {}
    model, policy = (info.get("agent_info") or {}).get("llm"), (info.get("environment_info") or {}).get("policy")
    for run in record.get("simulations", [record]):
        reason = run.get("termination_reason")
        reward = None if reason in _NOT_THE_AGENTS else (run.get("reward_info") or {}).get("reward")
        messages = [it for message in run.get("messages") or () for it in message.get("tool_messages") or [message]]
        for message in messages:
            if role_of(message) == "tool":
                message["tool_call_id"] = message.get("id")
        events = _session(messages, run.get("id"), run["task_id"], reward, model)
        # The greeting that opens a simulation is fixed text, not a model's.
        if len(events) > 1 and events[1].event == "llm_end" and not events[1].usage:
            del events[1]
        if text := run.get("policy") or policy:
            events.append(Event(event="system", text=str(text)))
        if reason not in _NOT_THE_AGENTS:
            events.append(
                Event(event="session_end", error=reason if reason in _ENDINGS else None, failure=_ENDINGS.get(reason))
            )
        yield events


FIRST = Transcripts("τ-bench", lambda record: "traj" in record and "reward" in record, _read_first)
SECOND = Transcripts(
    "τ²-bench",
    lambda record: (
        isinstance(record.get("simulations"), list) or {"termination_reason", "reward_info"} <= record.keys()
    ),
    _read_second,
)
