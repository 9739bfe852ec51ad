"""Tells a tool's reply that means failure from one that means the call took effect."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text, is_set

_MAY_BE_ERROR = re.compile(r'"(?:error"|isError"|status(?:_code)?": ?[45])').search


def spellings(call: Call) -> Iterator[str]:
    """A pattern may be written for JSON with a space after each colon and comma, or with none."""
    yield call.result_text
    if not isinstance(data := as_data(call.result_text), str):
        yield from (as_text(data), json.dumps(data, ensure_ascii=False))


def looks_like_error(result: Any) -> bool:
    if isinstance(result, str):
        if result[:5].lower().startswith(("error", "错误")):
            return True
        result = as_data(result) if _MAY_BE_ERROR(result) else None
    if not isinstance(result, dict):
        return False
    status = result.get("status_code") or result.get("status")
    return is_set(result.get("error")) or is_set(result.get("isError")) or (type(status) is int and 400 <= status < 600)
