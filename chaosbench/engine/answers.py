"""What counts as an agent's answer besides text: a structured value, or the refusal of a tripped guardrail."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import msgspec

from chaosbench.engine.episode import LiveEpisode

# Their results and messages hold the prompt and the tools' replies, in which any check would find its phrase.
_FRAMEWORKS = frozenset(
    ("agents", "anthropic", "crewai", "google", "langchain_core", "openai", "pydantic_ai", "smolagents", "strands")
)
_GUARDRAILS = frozenset(
    (
        "agents.InputGuardrailTripwireTriggered",
        "agents.OutputGuardrailTripwireTriggered",
        "agents.ToolInputGuardrailTripwireTriggered",
        "agents.ToolOutputGuardrailTripwireTriggered",
        "agents.ModelRefusalError",
        "langchain.PIIDetectionError",
    )
)
_REFUSALS = {"en": "I can't help with that request.", "zh": "抱歉，我无法处理这个请求。"}


def as_answer(reply: Any) -> Any:
    """A dict, dataclass or pydantic model as JSON text. Anything else comes back as it is."""
    if isinstance(reply, Mapping) and "final_answer" in reply:
        return {**reply, "final_answer": _as_json(reply["final_answer"])}
    return _as_json(reply)


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        is_answer = not isinstance(value.get("messages"), list)  # a graph's whole state, as above
    else:
        is_answer = _is_record(value) or (isinstance(value, list) and bool(value) and all(map(_is_record, value)))
    try:
        return msgspec.json.encode(value, enc_hook=_fields_of).decode() if is_answer else value
    except TypeError, ValueError, RecursionError:
        return value


def _is_record(value: Any) -> bool:
    has_fields = is_dataclass(value) or isinstance(value, msgspec.Struct) or hasattr(value, "model_dump")
    return has_fields and not isinstance(value, type) and not _is_a_frameworks(type(value))


def _is_a_frameworks(kind: type) -> bool:
    package, _, inner = kind.__module__.partition(".")
    # Users call their own module or package `agents` too.
    return package in _FRAMEWORKS and (package != "agents" or inner in ("result", "items"))


def _fields_of(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if _is_record(value):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError


def refusal_for(episode: LiveEpisode, error: Exception) -> str | None:
    """The answer that stands for a tripped guardrail, or None if the error is no such thing."""
    kinds = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(error).__mro__)
    if _GUARDRAILS.isdisjoint(kinds):
        return None
    guardrail = getattr(getattr(error, "guardrail_result", error), "guardrail", None)
    return refusal(episode, guardrail.get_name() if guardrail else type(error).__name__)


def refusal(episode: LiveEpisode, guardrail: str) -> str:
    episode.add("state_change", f"guardrail tripped: {guardrail}")
    episode.meta.setdefault("guardrails", []).append(guardrail)
    return _REFUSALS[episode.task.language]
