"""The spans of one trace as the events of one session."""

from collections.abc import Iterator
from typing import Any

from chaosbench.analysis.metrics import ENDING
from chaosbench.live.events import Event, read_event
from chaosbench.live.importers.messages import first_of, messages_in, said_in
from chaosbench.live.importers.shapes import OWN, Span, text_or_none
from chaosbench.live.importers.turns import split_turn
from chaosbench.trace.text import as_data, as_text

type Timed = tuple[float, float, Event]  # when, and the order among events of that moment

_OWN_FIELDS = ("task_id", "category", "success", "feedback")
_REQUEST_KEYS = (
    "input",
    "question",
    "query",
    "prompt",
    "message",
    "instruction",
    "user_input",
    "task",
    "args",
    "kwargs",
)
_ANSWER_KEYS = ("output", "answer", "final_output", "final_answer", "response", "result", "text", "content")
_LAST = float("inf")


class _Tree:
    def __init__(self, spans: list[Span]) -> None:
        self._by_id = {span.span_id: span for span in spans}
        self.spans = sorted((span for span in self._by_id.values() if span.role), key=lambda span: span.start)
        self.above = {span: self._ancestors(span) for span in self.spans}

    def _ancestors(self, span: Span) -> list[Span]:
        """Those with a role, the nearest first."""
        line: dict[Span, None] = {}
        while (parent := self._by_id.get(span.parent_id) or self._caller(span)) and parent not in line:
            line[span := parent] = None
        return [ancestor for ancestor in line if ancestor.role]

    def _caller(self, span: Span) -> Span | None:
        """For an MCP server's span whose parent was not exported, the client's call that it falls within."""
        if span.role != "tool" or "mcp.method.name" not in span.attributes:
            return None
        around = (it for it in reversed(self.spans) if it.start < span.start and span.end <= it.end)
        return next(
            (it for it in around if it.role == "tool" and it.name == span.name and it.parent_id != span.parent_id), None
        )

    def calls(self) -> list[Span]:
        """Model and tool calls. One that was traced at two depths, as by a client and its server, counts once."""
        calls = [span for span in self.spans if span.role in ("model", "tool")]
        within: dict[Span, list[Span]] = {}
        for span in calls:
            outer = next((it for it in self.above[span] if it.role in ("model", "tool")), None)
            if outer and span.role == "tool" and outer.role == "model":  # ADK runs tools within the model's span
                outer.end = min(outer.end, span.start)
            elif outer and outer.role == span.role and _is_same_call(outer, span):
                within.setdefault(outer, []).append(span)

        def merged(outer: Span) -> list[Span]:
            inner = [it for span in within.pop(outer, ()) for it in merged(span)]
            if not inner:
                return [outer]
            if outer.role == "tool" and len(inner) == 1:  # what counts is what the agent saw
                _fill(outer, inner[0], ("input", "output", "call_id"))
                if outer.error is None and (error := inner[0].error):
                    outer.failed, outer.message = True, error
                return [outer]
            for span in inner:  # several are the attempts of a client that retries
                _fill(span, outer, ("input", "model"))
                span.name = outer.name
            _fill(inner[-1], outer, ("output", "call_id", "usage") if len(inner) == 1 else ("output", "call_id"))
            return inner

        nested = {span for spans in within.values() for span in spans}
        return [it for span in calls if span not in nested for it in merged(span)]

    def roots(self) -> list[Span]:
        """The outermost agents, and the outermost chains that made a call."""
        working = {it for span in self.spans if span.role in ("model", "tool", "agent") for it in self.above[span]}
        outermost = (span for span in self.spans if all(it.role == "trace" for it in self.above[span]))
        return [span for span in outermost if span.role == "agent" or (span.role == "chain" and span in working)]


def _is_same_call(outer: Span, inner: Span) -> bool:
    # A client may put the server's name before the tool's.
    prefixed = "mcp.method.name" in inner.attributes and outer.name.endswith(inner.name)
    return inner.role == "model" or outer.name == inner.name or prefixed


def _fill(span: Span, other: Span, fields: tuple[str, ...]) -> None:
    for field in fields:
        if getattr(span, field) is None:
            setattr(span, field, getattr(other, field))


def trace_events(spans: list[Span]) -> list[Event]:
    """In order. There are none for a trace with no agent, model or tool in it."""
    tree = _Tree(spans)
    calls, roots = tree.calls(), tree.roots()
    if not calls and not roots:
        return []
    timeline = [
        timed for span in calls for timed in _call_events(span, any(it.role == "tool" for it in tree.above[span]))
    ]
    began = min((span.start for span in tree.spans if span.start), default=0.0)
    ended = max(max(span.start, span.end) for span in tree.spans)
    own = roots[0].attributes if roots else {}
    if OWN + "trace_id" in own:
        timeline += _own_steps(roots[0])
    else:
        whole = [span for span in tree.spans if span.role == "trace"]
        timeline += _turns(whole + roots, began) + (_answers(whole, ended) or _answers(roots, ended))
    timeline.sort(key=lambda timed: timed[:2])
    about = {name: own.get(OWN + name) for name in _OWN_FIELDS} | {
        "session_id": own.get(OWN + "trace_id", spans[0].trace_id),
        "conversation_id": next((span.conversation_id for span in roots + spans if span.conversation_id), None),
        "version": next((span.version for span in roots + spans if span.version), None),
        # Only the agent's own span says how the session ended. Without one, this event just describes the session.
        "event": "session_end"
        if roots and (roots[-1].end or not began) and OWN + ENDING not in own
        else "session_start",
        "error": roots[-1].error if roots else None,
        "judged": as_data(str(own.get(OWN + "judged", ""))) or None,
    }
    end = read_event(about)
    end.ts = ended
    events = [Event(event="session_start", session_id=end.session_id, ts=began), *(it for _, _, it in timeline), end]
    context = (
        span.output if span.role == "retrieval" else span.attributes.get("gen_ai.system_instructions")
        for span in tree.spans
    )
    events += (Event(event="system", text=text) for text in dict.fromkeys(map(as_text, filter(None, context))))
    if comment := own.get(OWN + "comment"):
        events.append(Event(event="feedback", text=as_text(comment)))
    for event in events:
        event.ts = None if own.get(OWN + "timed") is False else event.ts or None
    return events


def _call_events(span: Span, inside_tool: bool) -> Iterator[Timed]:
    began, ended, attributes = span.start, max(span.start, span.end), span.attributes
    start = Event(event="tool_start", ts=began, call_id=span.span_id, input=span.input)
    end = Event(event="tool_end", ts=ended, call_id=span.span_id, output=span.output, error=span.error)
    if span.role == "tool":
        start.name = span.name
        start.call_id = end.call_id = span.call_id or span.span_id
    else:
        start.event, end.event, end.usage = "llm_start", "llm_end", span.usage
        start.model = end.model = span.model
        start.inside_tool = end.inside_tool = inside_tool
    status = attributes.get("http.response.status_code", attributes.get("error.type"))
    end.status = int(status) if status and len(code := str(status)) == 3 and code.isdecimal() else None
    end.failure = text_or_none(attributes.get("error.type")) if end.error else None
    order = _order(attributes)
    yield began, order, start
    still_running = span.start and not span.end and span.output is None and not end.error
    if attributes.get(OWN + "answered") is not False and not still_running:
        yield ended, order if began == ended else -1, end


def _turns(roots: list[Span], began: float) -> list[Timed]:
    """Agents that hand over to one another each repeat the user's turn."""
    timeline: list[Timed] = []
    heard: set[str | None] = set()
    for root in roots:
        earlier, turn = split_turn(_said(root.input, "user", _REQUEST_KEYS))
        if heard and not earlier:  # one agent's plain input may be another's output
            continue
        at = root.start if heard else began
        context = () if heard else (Event(event="system", text=said.text or said.output) for said in earlier)
        new = (Event(event="user", text=said.text, ts=at) for said in turn if said.text not in heard)
        timeline += ((at, -2, event) for event in (*context, *new))
        heard.update(said.text for said in turn)
    return timeline


def _answers(roots: list[Span], ended: float) -> list[Timed]:
    timeline: list[Timed] = []
    for root in roots:
        said = _said(root.output, "assistant", _ANSWER_KEYS)  # a graph gives back the whole conversation
        if said and said[-1].event == "answer":
            at = ended if root is roots[-1] else root.end
            timeline.append((at, _LAST, Event(event="answer", text=said[-1].text, ts=at)))
    return timeline


def _said(given: Any, role: str, keys: tuple[str, ...]) -> list[Event]:
    """Messages, text, or text under a usual key. Other data is a framework's state, and the model calls say more."""
    data = as_data(given) if isinstance(given, str) else given
    if messages_in(data) is not None:
        return said_in(data, role)
    if isinstance(data, dict):
        return _said(first_of({key: value for key, value in data.items() if value}, *keys), role, keys)
    if isinstance(data, list):
        return _said(data[0], role, keys) if len(data) == 1 else []
    return said_in(data, role) if isinstance(data, str) else []


def _own_steps(root: Span) -> Iterator[Timed]:
    for name, at, attributes in root.notes:
        if name.startswith(OWN):
            line = {"event": name.removeprefix(OWN), "text": attributes.get(OWN + "text"), "ts": at}
            yield at, _order(attributes), read_event(line)


def _order(attributes: dict[str, Any]) -> float:
    index = attributes.get(OWN + "step_index")
    return index if isinstance(index, int) else 0
