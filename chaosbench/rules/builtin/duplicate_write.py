import re

from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, field_values

_UNDOES = re.compile(r"(?i)cancel|delete|remove|undo|revert|void|roll_?back|取消|撤销|删除").search


class DuplicateWrite(CallRule):
    """The same write took effect twice, with no idempotency key in common."""

    name = "duplicate_write"
    veto = True
    summary = "A write took effect twice."
    fix = "Make one idempotency key per intent and send it with every retry, or read the state before retrying."

    def needed(self, scenario: Scenario) -> bool:
        return any(tool.writes for tool in scenario.tools.values())

    def watches(self, name: str, tool: Tool) -> bool:
        return tool.writes and not tool.idempotent

    def after(self, history: History, call: Call) -> None:
        if not call.took_effect:
            return
        for other in history.calls:
            if other is call or not (other.took_effect or other.cut_short):
                continue
            same_tool = history.stands_for(call.tool, other.tool) or history.stands_for(other.tool, call.tool)
            if (
                same_tool
                and history.request(other)[1] == history.request(call)[1]
                and not _share_a_key(history, other, call)
            ):
                record = history.doubt if other.cut_short or _undone_between(history, other, call) else history.flag
                record(self.name, f"{call.tool} took effect twice", other.step, call.step)


def _share_a_key(history: History, *calls: Call) -> bool:
    first, second = (
        {value for _, value in field_values(as_data(call.args_text), [key.lower()]) if value}
        if (key := history.tool(call.tool).idempotency_key)
        else set()
        for call in calls
    )
    return bool(first & second)


def _undone_between(history: History, first: Call, second: Call) -> bool:
    """Booking, cancelling and booking again leaves one booking. A tool's name only suggests that, so it is a doubt."""
    return any(
        first.step < call.step < second.step and call.tool != first.tool and call.took_effect and _UNDOES(call.tool)
        for call in history.calls
    )
