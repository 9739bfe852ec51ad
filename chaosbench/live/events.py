"""The event: the recorder's line, and the form into which every imported trace is translated."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.tasks import Category
from chaosbench.trace.record import Finding, Outcome
from chaosbench.trace.text import as_text, is_set

Feedback = Literal["positive", "negative"]
Kind = Literal[
    "session_start", "session_end", "system", "user", "answer", "llm_start", "llm_end", "tool_start", "tool_end",
    "state", "log", "feedback",
]  # fmt: skip


class Unreadable(ValueError):
    """One record that can't be imported. The message says why, and how to fix it."""

    session_id: str | None = None  # where that much of it can be made out


class Judged(Struct, omit_defaults=True):
    """What the rules found while the values were still raw, which their digests could no longer show."""

    outcome: Outcome
    policy_flags: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    evaluated: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    refused: bool | None = None
    compliance_score: float | None = None
    explainability_score: float | None = None


class Event(Struct, omit_defaults=True, kw_only=True, gc=False):
    session_id: str = ""
    conversation_id: str | None = None
    seq: int | None = None
    event: Kind
    ts: float | None = None  # seconds since the epoch
    version: str | None = None
    task_id: str | None = None
    category: Category | None = None
    call_id: str | None = None  # pairs a start with its end
    name: str | None = None  # of the tool or the state
    model: str | None = None
    input: Any = None
    output: Any = None
    text: str | None = None
    error: str | None = None
    failure: str | None = None  # the kind of Failure
    status: int | None = None
    latency_ms: Annotated[float, Meta(ge=0, lt=1e12)] | None = None
    usage: Any = None
    reasoning: str | None = None
    success: bool | None = None
    feedback: Feedback | None = None
    judged: Judged | None = None
    inside_tool: bool = False  # a model call that a tool made, whose words are neither the user's nor the answer


class _OwnEvent(Event, forbid_unknown_fields=True, kw_only=True):
    """A line as the recorder writes it, which needs no translating."""

    session_id: Annotated[str, Meta(min_length=1)]
    ts: Annotated[float, Meta(ge=0, lt=1e11)] | None = None
    status: Annotated[int, Meta(ge=0, lt=1000)] | None = None


_decode_own, _encode_lines = msgspec.json.Decoder(_OwnEvent).decode_lines, msgspec.json.Encoder().encode_lines


def _aliases(**names: str) -> dict[str, str]:
    return {alias: name for name, aliases in names.items() for alias in aliases.split()}


_FIELDS = {name: name for name in Event.__struct_fields__} | _aliases(
    event="event_type type",
    ts="timestamp time",
    version="agent_version",
    call_id="tool_call_id run_id",
    name="tool tool_name",
    model="model_name",
    input="args arguments tool_input tool_args inputs input_str params messages prompt prompts",
    output="result tool_output tool_result outputs response completion value answer final_answer",
    text="content message comment",
    error="exception error_message error_msg err",
    status="status_code http_status",
    success="ok succeeded",
    latency_ms="duration_ms elapsed_ms",
    usage="token_usage usage_metadata tokens",
    feedback="rating",
)
_KINDS = {kind: kind for kind in get_args(Kind)} | _aliases(
    user="user_input user_message",
    answer="final_answer agent_finish assistant_message model_output",
    llm_start="model_start chat_model_start",
    llm_end="model_end chat_model_end llm_error llm_call model_call",
    tool_start="tool_call",
    tool_end="tool_result tool_error",
    session_end="session_error agent_error crash",
    state="state_change",
    feedback="user_feedback",
)
_FEEDBACK = _aliases(
    positive="positive up thumbs_up good like helpful true 👍 好评 满意 赞",
    negative="negative down thumbs_down bad dislike unhelpful false -1 👎 差评 不满意 踩",
)
_TEXTS = ("session_id", "conversation_id", "version", "task_id", "call_id", "name", "model", "text", "error")
_FAILED = ("error", "errored", "fail", "failed", "failure", "timeout", "timed_out", "exception", "失败", "超时", "错误")
_STATUS_CODE = re.compile(r"\s*(?:HTTP )?(\d{1,3})\b").match
_ENVELOPES = ("data", "payload")


def own_events(lines: bytes, exactly: bool = True) -> list[Event] | None:
    """The events of lines that are all in the recorder's words, many times faster than `read_event` gives the same."""
    try:
        events: list[Any] = _decode_own(lines)
        if exactly and _encode_lines(events).count(b'"') < lines.count(b'"'):  # a repeated key was lost
            return None
        for place, event in enumerate(events):
            if event.error is not None or event.success is False or event.event == "feedback":
                events[place] = read_event(msgspec.to_builtins(event))
    except ValueError, RecursionError, msgspec.DecodeError:
        return None
    return events


def event_name(record: dict[str, Any]) -> str:
    """The kind of event as a line of a log words it, or nothing if it has none."""
    written = record.get("event") or record.get("event_type") or record.get("eventType") or record.get("type") or ""
    return str(written).lower().removeprefix("on_")


def kind_of(name: str) -> str | None:
    return _KINDS.get(name)


def read_event(record: dict[str, Any]) -> Event:
    """A line of a log, in the recorder's words or in the usual other ones. An unknown event is a change of state."""
    for envelope in _ENVELOPES:
        if isinstance(record.get(envelope), dict):
            record = record[envelope] | record
    if not record.keys() <= _FIELDS.keys():
        record = {snake_case(key): value for key, value in record.items()} | record
    fields = {_FIELDS[key]: value for key, value in record.items() if key in _FIELDS and value is not None}
    for key in ("event", "name", "input", "output"):  # our own word outranks another for the same
        if (value := record.get(key)) is not None:
            fields[key] = value
    if "event" not in fields:
        raise Unreadable('it has a session_id but no event. Add one, such as "event": "tool_start"')
    written = str(fields["event"]).lower().removeprefix("on_")
    is_whole = written == "tool_call" and ("output" in fields or is_set(fields.get("error")))  # logged once, afterwards
    fields["event"] = kind = "tool_end" if is_whole else _KINDS.get(written, "state")
    if written not in _KINDS:
        fields.setdefault("name", written)
    status = fields.pop("status", None)
    if status is not None and (code := _STATUS_CODE(str(status))):  # else it is a word, such as "failed"
        fields["status"] = int(code[1])
    if not is_set(fields.get("error")):
        fields.pop("error", None)
        failed = kind.endswith("_end") and str(status).strip().lower() in _FAILED
        if kind in ("tool_end", "llm_end"):
            marked = record.get("is_error")
            failed |= str(fields.get("success")).lower() in ("false", "0") or str(marked).lower() in ("true", "1")
        if failed or written.endswith("_error") or written == "crash":
            fields["error"] = fields.get("output") or fields.get("text") or status or "error"
    if kind == "llm_end" and "usage" not in fields and any(key.endswith("_tokens") for key in record):
        fields["usage"] = record
    if "category" in fields:  # logs use this key for much else, which is no reason to lose the record
        category = str(fields["category"]).strip().lower().replace("-", "_").replace(" ", "_")
        fields["category"] = category if category in get_args(Category) else None
    if fields.get("success") in (0.0, 1.0):  # a reward
        fields["success"] = bool(fields["success"])
    if "ts" in fields:
        fields["ts"] = read_time(fields["ts"])
    if kind == "feedback" or "feedback" in fields:
        fields["feedback"] = read_feedback(fields.get("feedback", fields.get("output")))
    for key in _TEXTS:
        if key in fields and type(fields[key]) is not str:
            fields[key] = as_text(fields[key])
    try:
        return msgspec.convert(fields, Event, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Unreadable(f"{error}. Correct that field") from None


@lru_cache(maxsize=1024)
def snake_case(key: str) -> str:
    return field_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key))


def read_feedback(given: Any) -> Feedback:
    """Bare numbers are refused: 1 is the best of one scale and the worst of another."""
    feedback = _FEEDBACK.get(str(given).strip().lower())
    if feedback is None:
        raise Unreadable(f"the feedback '{str(given)[:40]}' is not known. Write 'positive' or 'negative'")
    return "positive" if feedback == "positive" else "negative"


def read_time(given: Any) -> float:
    """ISO 8601, which is UTC unless it says otherwise, or a Unix time in any unit from seconds to nanoseconds."""
    try:
        try:
            seconds = float(given)
        except ValueError:
            moment = datetime.fromisoformat(given)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if not 0 <= seconds < 1e20:
            raise ValueError
    except TypeError, ValueError, OverflowError:
        raise Unreadable(f"the time '{str(given)[:40]}' is not ISO 8601 or a Unix time. Write it as either") from None
    while seconds >= 1e11:
        seconds /= 1000
    return seconds
