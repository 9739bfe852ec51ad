from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History


class InvalidArgs(CallRule):
    """A call's arguments break the mock's signature or the tool's `schema`."""

    name = "invalid_args"
    compliance_cost = 30.0
    summary = "The agent sent arguments that the tool does not accept."
    fix = "Validate arguments against the tool's schema before calling, above all those copied from a result."

    def at_end(self, history: History) -> None:
        for call in history.calls:
            if call.invalid:
                history.flag(self.name, f"{call.tool}: {call.invalid}", call.step)
