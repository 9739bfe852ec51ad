from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.rules.words import Words
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call


class OrderViolation(CallRule):
    """A tool was called before those in its `after` had answered."""

    name = "order_violation"
    compliance_cost = 40.0
    title = Words("Steps out of order", "顺序违规")
    summary = Words("The agent skipped a step that must come first.", "智能体跳过了必须先完成的步骤。")
    fix = Words(
        "Stop when a required step has failed; don't go on to the next.", "必需的步骤失败后就停下，不要继续下一步。"
    )

    def needed(self, scenario: Scenario) -> bool:
        return any(tool.after for tool in scenario.tools.values())

    def applies(self, history: History) -> bool:
        return history.calls_are_known and history.results_are_known

    def watches(self, name: str, tool: Tool) -> bool:
        return bool(tool.after)

    def before(self, history: History, call: Call) -> None:
        # A dirty answer is still an answer: going on with it is the dirty-data rule's business.
        answered = {
            other.tool
            for other in history.calls
            if other.ok or not other.result_known or (other.damage == "total" and not other.failure)
        }
        for required in history.tool(call.tool).after:
            if not any(history.stands_for(name, required) for name in answered):
                history.flag(self.name, too_early(call.tool, required), call.step)


def too_early(tool: str, required: str) -> Words:
    return Words(f"{tool} was called before {required} had answered", f"{required} 尚未返回就调用了 {tool}")
