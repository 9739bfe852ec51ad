"""Tells a tool's reply that means failure from one that means the call took effect."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text, is_set

# Most replies hold none of these, and need no decoding.
_FAILURE_KEYS = ('"err', "Err", "_error", '"iserror', "ucce", '"ok"', '"code"')
_WRITE_MAY_FAIL = re.compile(r"false|fail|err|declined|denied|reject|refus|unsucc|not_found|失败|错误").search
_BAD_STATUS = re.compile(r'"status(?:_?[cC]ode)?": ?"?[45e]').search
_WRITE_MAY_FAIL = re.compile(r"false|fail|err|declined|denied|reject|refus|unsucc|not_found|失败|错误").search
_SAYS_ERROR = re.compile(r"\s*(?:error|错误|exception\b|traceback \()", re.IGNORECASE).match
_SAYS_FAILED = re.compile(
    r"\W*(?:(?:\w+ ){0,3}(?:failed|failure|unsuccessful)\b(?!\W*0)|(?:could ?n[o']t|can ?n?[o']t|unable to)\b"
    r"|(?:\w+ )?(?:declined|denied|rejected)\b|false$|[^，。,.]{0,8}失败|无法|未能)",
    re.IGNORECASE,
).match
_FAILED_STATES = {"fail", "failed", "failure", "error", "errored", "unsuccessful", "not_found", "失败", "错误"}
_REFUSALS = {"declined": "declin", "denied": "deny", "rejected": "reject", "refused": "refus"}  # with a tool's verb
_STATE_KEYS = ("status", "state", "result", "outcome")
_CODE_KEYS = ("errcode", "errorcode", "errno")
_GOOD_CODES = ("0", "200", "201", "202", "204", "ok", "success")
_FAILING_CODE = re.compile(r"-\d+|[45]\d\d(?:\d\d)?|.*(?:error|fail|invalid|denied|declined|not_?found).*").fullmatch
_ENVELOPE = {"code", "msg", "message", "data", "result", "detail", "details", "requestid", "traceid"}


def spellings(call: Call) -> Iterator[str]:
    """A pattern may be written for JSON with a space after each colon and comma, or with none."""
    yield call.result_text
    if not isinstance(data := as_data(call.result_text), str):
        yield from (as_text(data), json.dumps(data, ensure_ascii=False))


def reports_failure(call: Call, tool: Tool) -> bool:
    """A lookup may find that something else failed, so more replies mean failure from a write than from a read."""
    text = call.result_text
    if text.lstrip()[:1] != "{":
        return bool(_SAYS_ERROR(text) or (tool.writes and _write_failed(text[:200], call.tool)))
    may_fail = _may_fail(text) or (tool.writes and _WRITE_MAY_FAIL(text.lower()))
    if not may_fail or not isinstance(data := as_data(text), dict):
        return False
    fields = {key.lower().replace("_", ""): value for key, value in data.items()}
    if _is_error(fields):
        return True
    if not tool.writes:
        return fields.get("status") == "error" and "id" not in fields
    states = (fields.get(key) for key in _STATE_KEYS)
    return _denies_its_verb(fields, call.tool) or any(_is_failed_state(state, call.tool) for state in states)


def _may_fail(text: str) -> bool:
    """Spares most lookups' replies from being decoded. Plain searches are several times faster than one pattern."""
    return any(map(text.__contains__, _FAILURE_KEYS)) or _BAD_STATUS(text) is not None


def _is_error(fields: dict[str, Any]) -> bool:
    if any(is_set(fields.get(key)) for key in ("error", "iserror", "errormessage")):
        return True
    if any(fields.get(key) in (False, "false") for key in ("success", "ok", "succeeded")):
        return True
    errors = fields.get("errors")
    if is_set(errors) and not isinstance(errors, int) and not _holds_data(fields.get("data")):
        return True
    if any(is_set(fields.get(key)) and str(fields[key]).lower() not in _GOOD_CODES for key in _CODE_KEYS):
        return True
    if fields.keys() <= _ENVELOPE and is_set(code := fields.get("code")) and str(code).lower() not in _GOOD_CODES:
        explained = "msg" in fields or "message" in fields
        if explained and (_FAILING_CODE(str(code).lower()) or ("data" in fields and fields["data"] is None)):
            return True
    status = fields.get("statuscode") or fields.get("status")
    return type(status) is int and 400 <= status < 600


def _holds_data(data: Any) -> bool:
    """GraphQL gives errors beside the part that worked, and null for the part that did not."""
    return any(data.values()) if isinstance(data, dict) else bool(data)


def _write_failed(text: str, tool: str) -> bool:
    found = _SAYS_FAILED(text)
    return found is not None and not _is_its_purpose(found[0].lower(), tool)


def _is_failed_state(state: Any, tool: str) -> bool:
    if not isinstance(state, str):
        return state is False
    state = state.lower()
    failed = state in _FAILED_STATES or state in _REFUSALS or state.endswith(("_failed", "_declined"))
    return failed and not _is_its_purpose(state, tool)


def _is_its_purpose(state: str, tool: str) -> bool:
    """`reject_claim` has worked when it answers "rejected", and so has `set_status` whatever it answers."""
    name = tool.lower()
    verbs = (verb for word, verb in (_REFUSALS | {"fail": "fail"}).items() if word in state)
    return "status" in name or any(verb in name for verb in verbs)


def _denies_its_verb(fields: dict[str, Any], tool: str) -> bool:
    """As `refund_order` does with {"refunded": false}."""
    name = tool.lower()
    return any(
        value is False and key.endswith("ed") and len(key) > 5 and key[:-3] in name for key, value in fields.items()
    )
