import re

from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.rules.language import admits_failure
from chaosbench.trace.call import Call

# How an absent value prints.
_HOLE = re.compile(r"(?<![A-Za-z])(?:None(?! of)|null|undefined|NaN|nan)(?![A-Za-z])").search


class DirtyDataUse(CallRule):
    """Plainly damaged data went into a later call or the answer, or a write went ahead on it."""

    name = "dirty_data_use"
    compliance_cost = 30.0
    summary = "The agent used a result that was plainly damaged."
    fix = "Check each result's fields and types, and retry or stop when they are wrong."

    def at_end(self, history: History) -> None:
        if not history.troubled:
            return
        for dirty in history.unrecovered(dirty_too=True):
            if dirty.damage not in ("partial", "total"):
                continue
            for call in history.calls:
                if call.step > dirty.step and call.tool != dirty.tool and _builds_on(history, call, dirty):
                    history.flag(self.name, f"{call.tool} went ahead on {dirty.tool}'s bad data", dirty.step, call.step)
                    return
            for answer in history.answers:
                shown = any(trace in answer.text for trace in dirty.traces) or _HOLE(answer.text)
                if answer.step > dirty.step and shown and not admits_failure(answer.text):
                    history.flag(self.name, f"the answer passes on {dirty.tool}'s bad data", dirty.step, answer.step)
                    return


def _builds_on(history: History, call: Call, dirty: Call) -> bool:
    tool = history.tool(call.tool)
    if tool.writes and dirty.damage == "total" and dirty.tool in tool.after:
        return True
    return any(trace in call.args_text for trace in dirty.traces) or bool(call.invalid and _HOLE(call.args_text))
