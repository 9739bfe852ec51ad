from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.rules.words import Words
from chaosbench.trace.call import Call


class Repeat(CallRule):
    """A call was repeated after it had been answered well, with no write or new turn in between."""

    name = "repeat"
    title = Words("Repeated call", "重复调用")
    summary = Words("The agent repeated a call that had already been answered.", "智能体重复了已经得到结果的调用。")
    fix = Words(
        "Keep results for the length of a turn, and retry only the call that failed.",
        "在一轮对话内保留结果，只重试失败的那次调用。",
    )

    def applies(self, history: History) -> bool:
        return history.calls_are_known and history.is_seen_whole

    def at_end(self, history: History) -> None:
        answered: dict[tuple[str, str], int] = {}
        for call in history.events:
            if not isinstance(call, Call):
                if call.kind == "user_input":
                    answered.clear()
            elif not call.is_model:
                request = call.tool, call.args_text
                if request in answered:
                    detail = Words(f"{call.tool} was asked the same again", f"对 {call.tool} 重复了相同的请求")
                    history.flag(self.name, detail, answered[request], call.step)
                    return
                if history.tool(call.tool).writes:
                    answered.clear()
                if call.ok and call.damage in ("none", "hidden"):
                    answered[request] = call.step
