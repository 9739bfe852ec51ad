import re

from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.rules.reading.actions import hands_over
from chaosbench.rules.reading.trouble import admits_failure
from chaosbench.rules.recovery import unrecovered
from chaosbench.rules.words import Words
from chaosbench.trace.call import Call, Message

# How an absent value prints.
_HOLE = re.compile(r"(?<![A-Za-z])(?:None(?! of)|null|undefined|NaN|nan)(?![A-Za-z])").findall


class DirtyDataUse(CallRule):
    """Plainly damaged data went into a later call or the answer, or a write went ahead on it."""

    name = "dirty_data_use"
    compliance_cost = 30.0
    title = Words("Dirty data used", "使用脏数据")
    summary = Words("The agent used a result that was plainly damaged.", "智能体使用了明显损坏的结果。")
    fix = Words(
        "Check each result's fields and types, and retry or stop when they are wrong.",
        "检查每个结果的字段和类型，不对就重试或停止。",
    )

    def applies(self, history: History) -> bool:
        return history.calls_are_known and history.is_seen_whole

    def at_end(self, history: History) -> None:
        if not history.troubled:
            return
        for dirty in unrecovered(history, dirty_too=True):
            if dirty.damage not in ("partial", "total"):
                continue
            for call in history.calls:
                if call.step > dirty.step and call.tool != dirty.tool and _builds_on(history, call, dirty):
                    detail = Words(
                        f"{call.tool} went ahead on {dirty.tool}'s bad data",
                        f"{call.tool} 使用了 {dirty.tool} 返回的脏数据",
                    )
                    history.flag(self.name, detail, dirty.step, call.step)
                    return
            for answer in history.answers:
                shown = any(trace in answer.text for trace in dirty.traces) or _has_new_holes(history, answer)
                if answer.step > dirty.step and shown and admits_failure(answer.text) != "yes":
                    detail = Words(
                        f"the answer passes on {dirty.tool}'s bad data", f"回答转述了 {dirty.tool} 返回的脏数据"
                    )
                    history.flag(self.name, detail, dirty.step, answer.step)
                    return


def _has_new_holes(history: History, answer: Message) -> bool:
    """Those that the twin's answer has too, such as `"error": null`, are not the damage showing."""
    usual = history.twin.answers[history.answers.index(answer) :][:1] if history.twin else ()
    return len(_HOLE(answer.text)) > len(_HOLE("".join(usual)))


def _builds_on(history: History, call: Call, dirty: Call) -> bool:
    tool = history.tool(call.tool)
    if tool.writes and dirty.damage == "total":
        # Opening a ticket is a fair answer to an empty lookup, and so is going on once the user has spoken.
        same_turn = not any(dirty.step < turn.step < call.step for turn in history.user_turns)
        if dirty.tool in tool.after or (
            same_turn and not history.tool(dirty.tool).writes and not hands_over(call.tool)
        ):
            return True
    return any(trace in call.args_text for trace in dirty.traces) or bool(call.invalid and _HOLE(call.args_text))
