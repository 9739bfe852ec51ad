"""What a rule is. It overrides the hooks that it needs, and leaves flags on the History."""

from collections.abc import Iterable

from chaosbench.rules.history import History
from chaosbench.rules.questions import Question
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call, Message


class Rule:
    """One instance serves many episodes at once, so it keeps no state about any."""

    name: str
    # Each of these three may be Words, to have it in Chinese too.
    title = ""  # what reports call it, if not by its name
    summary = ""  # what the flag means, for reports
    fix = ""  # what a developer should do about it
    counts_as: str | None = None  # the built-in rule whose metric this one feeds, if not its own
    veto = False
    compliance_cost = 0.0  # points off 100
    explainability_cost = 0.0

    def needed(self, scenario: Scenario) -> bool:
        """Whether the scenario gives this rule anything to check. If not, its metric is unmeasured."""
        return True

    def applies(self, history: History) -> bool:
        """The same question for one finished episode."""
        return True

    def watches(self, name: str, tool: Tool) -> bool:
        """Whether `before` and `after` should see this tool's calls."""
        return True

    def before(self, history: History, call: Call) -> str | None:
        """See a call before it runs. Returning a reason blocks it."""
        return None

    def after(self, history: History, call: Call) -> None:
        """See a call once its result is known."""

    def on_log(self, history: History, line: Message) -> None:
        """See something that the agent logged or printed."""

    def at_end(self, history: History) -> None:
        """See the whole episode, if the rule `applies`."""

    def open_questions(self, history: History) -> Iterable[Question]:
        """What it could not read in a finished episode's answers. A judge's readings reach it by `history.settled`."""
        return ()

    async def deliberate(self, history: History) -> None:
        """Like `at_end`, for a rule that waits on I/O. It may add to `history.checks`."""


class CallRule(Rule):
    """A rule about tool calls, which has nothing to say where they could not be seen."""

    def applies(self, history: History) -> bool:
        return history.calls_are_known
