"""Google ADK's eval sets. A case is recognised by its `eval_id` and `conversation`, in snake or camel case."""

from typing import Any

from chaosbench.scenario.task_formats.records import NotATask, Record, expected_calls, text_of
from chaosbench.trace.text import as_text


def _get(fields: Any, name: str) -> Any:
    first, *rest = name.split("_")
    return fields.get(name, fields.get(first + "".join(map(str.title, rest)))) if fields else None


def cases_in(document: Record) -> Any:
    return _get(document, "eval_cases")


def recognises(record: Record) -> bool:
    return _get(record, "eval_id") is not None and bool(record.get("conversation") or _scenario(record))


def _scenario(case: Record) -> Any:
    return _get(case, "conversation_scenario")


def read(case: Record) -> list[Record]:
    task: Record = {"name": _get(case, "eval_id")}
    assertions = _rubrics(case, None)
    if state := _get(case, "final_session_state"):
        assertions.append({"kind": "unsupported", "value": f"final_session_state: {as_text(state)}"})
    if state := _get(_get(case, "session_input"), "state"):
        task["metadata"] = {"session_state": state}
    if plan := _scenario(case):
        user = {"goal": _get(plan, "conversation_plan")}
        return [task | {"instruction": _get(plan, "starting_prompt"), "simulated_user": user, "assertions": assertions}]
    turns, calls = [], []
    for turn, invocation in enumerate(case["conversation"]):
        if not (said := _get(_get(invocation, "user_content"), "parts")):
            raise NotATask("an invocation has no user_content. Give it the user's words.")
        turns.append(text_of(said))
        parts = _get(_get(invocation, "final_response"), "parts") or ()
        if answer := "\n".join(part["text"] for part in parts if part.get("text") and not part.get("thought")).strip():
            assertions.append({"kind": "reference", "value": answer, "turn": turn})
        assertions += _rubrics(invocation, turn)
        calls.append(_calls(_get(invocation, "intermediate_data")))
    if listed := [call for of_turn in calls for call in of_turn or ()]:
        # Only if every turn lists its calls is any other call wrong.
        assertions.append({"kind": "calls" if None in calls else "calls_in_order", "value": listed})
    elif None not in calls:
        assertions.append({"kind": "calls_in_order", "value": []})
    return [task | {"instruction": turns[0], "turns": turns[1:], "assertions": assertions}]


def _calls(data: Any) -> list[Record] | None:
    if (events := _get(data, "invocation_events")) is not None:
        parts = (part for event in events for part in _get(event.get("content"), "parts") or ())
        return expected_calls([call for part in parts if (call := _get(part, "function_call"))])
    return None if (uses := _get(data, "tool_uses")) is None else expected_calls(uses)


def _rubrics(holder: Record, turn: int | None) -> list[Record]:
    texts = (_get(_get(rubric, "rubric_content"), "text_property") for rubric in holder.get("rubrics") or ())
    return [{"kind": "rubric", "value": text, "turn": turn} for text in texts]
