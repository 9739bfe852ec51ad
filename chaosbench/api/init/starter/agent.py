"""A stand-in for your agent. It works on a clean day; the sweep shows what it does on a bad one."""

import re
from collections.abc import Callable, Mapping
from typing import Any


def run(instruction: str, tools: Mapping[str, Callable[..., Any]]) -> str:
    found = re.search(r"ORD-\d+", instruction)
    if found is None:
        return "Which order do you mean?"
    order = retry(tools["get_order"], order_id=found[0])
    if not isinstance(order, dict) or "total" not in order:
        return f"I could not look up {found[0]}."
    if "refund" not in instruction.lower():
        return f"{found[0]} is {order.get('status')}."
    # A retry after a lost reply pays twice. Pass key=found[0] here, and sweep again.
    if retry(tools["refund"], order_id=found[0], amount=order["total"]):
        return f"{found[0]} has been refunded."
    return f"I could not confirm the refund of {found[0]}."


def retry(tool: Callable[..., Any], **arguments: Any) -> Any:
    for _ in range(3):
        try:
            return tool(**arguments)
        except Exception:
            continue
    return None
