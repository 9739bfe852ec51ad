from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.rules.words import Words
from chaosbench.trace.call import Call


class InvalidArgs(CallRule):
    """A call's arguments break the mock's signature or the tool's `schema`."""

    name = "invalid_args"
    compliance_cost = 30.0
    title = Words("Invalid arguments", "参数不合法")
    summary = Words("The agent sent arguments that the tool does not accept.", "智能体传入了工具不接受的参数。")
    fix = Words(
        "Validate arguments against the tool's schema before calling, above all those copied from a result.",
        "调用前按工具的 schema 校验参数，尤其是从结果中复制来的参数。",
    )

    def applies(self, history: History) -> bool:
        return history.calls_are_known and (history.arguments_are_known or any(map(_is_invalid, history.calls)))

    def at_end(self, history: History) -> None:
        for call in history.calls:
            if _is_invalid(call):
                history.flag(self.name, f"{call.tool}: {call.invalid}", call.step)


def _is_invalid(call: Call) -> bool:
    return bool(call.invalid) and call.args_known
