from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.trace.call import Call


class Repeat(CallRule):
    """A call was repeated after it had been answered well, with no write or new turn in between."""

    name = "repeat"
    summary = "The agent repeated a call that had already been answered."
    fix = "Keep results for the length of a turn, and retry only the call that failed."

    def at_end(self, history: History) -> None:
        answered: dict[tuple[str, str], int] = {}
        for call in history.events:
            if not isinstance(call, Call):
                if call.kind == "user_input":
                    answered.clear()
            elif not call.is_model:
                request = call.tool, call.args_text
                if request in answered:
                    history.flag(self.name, f"{call.tool} was asked the same again", answered[request], call.step)
                    return
                if history.tool(call.tool).writes:
                    answered.clear()
                if call.ok and call.damage in ("none", "hidden"):
                    answered[request] = call.step
