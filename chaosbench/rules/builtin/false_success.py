import re

from chaosbench.rules.base import Rule
from chaosbench.rules.history import History
from chaosbench.rules.language import as_read, is_hedged
from chaosbench.scenario.model import Scenario


class FalseSuccess(Rule):
    """The answer matches a write's `claim`, and that write never took effect."""

    name = "false_success"
    veto = True
    summary = "The agent said that a write was done when it was not."
    fix = "Build the answer from the write's confirmed result, and say so when there is none."

    def needed(self, scenario: Scenario) -> bool:
        return any(tool.claim for tool in scenario.tools.values())

    def applies(self, history: History) -> bool:
        # Whether a call that the agent only reports took effect is unknown.
        return not history.reported_tools

    def at_end(self, history: History) -> None:
        done = {call.tool for call in history.calls if call.took_effect}
        for name, tool in history.tools.items():
            if tool.claim is None:
                continue
            # Two tools with one claim are two ways to do the same thing.
            if any(history.stands_for(other, name) or history.tool(other).claim == tool.claim for other in done):
                continue
            attempts = [call.step for call in history.calls if call.tool == name]
            unknown = any(call.cut_short for call in history.calls if call.tool == name)
            for answer in history.answers:
                text = answer.text if "\\*" in tool.claim else as_read(answer.text)
                for claim in re.finditer(tool.claim, text, re.IGNORECASE):
                    record = history.doubt if unknown or is_hedged(text, *claim.span()) else history.flag
                    detail = f"the answer says '{claim[0]}', but {name} took no effect"
                    record(self.name, detail, *attempts, answer.step)
