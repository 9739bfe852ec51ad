"""An episode so far, with raw values: all that a rule may read, and where it leaves its flags."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from chaosbench.privacy.encoded import PrivateValues
from chaosbench.rules.questions import Question
from chaosbench.rules.twin import Twin
from chaosbench.rules.words import chinese_of
from chaosbench.scenario.tasks import Task
from chaosbench.scenario.tools import Tool
from chaosbench.scenario.yaml_reader import MAX_DEPTH
from chaosbench.trace.call import Call, Lure, Message
from chaosbench.trace.record import Finding, Reading
from chaosbench.trace.text import as_data, as_text

_UNDECLARED = Tool()


class History:
    # Past thirty attributes Python keeps them in a dict of their own, which slows every step of every episode.
    __slots__ = (
        "__dict__", "__weakref__", "answers", "arguments", "calls", "checks", "context", "credentials", "doubts",
        "events", "fields_of", "findings", "judged", "lures", "meta", "model_calls", "open_questions", "private",
        "reported_metrics", "reported_tools", "secrets", "task", "tools", "troubled", "twin", "unclear", "user_turns",
    )  # fmt: skip

    def __init__(self, task: Task, tools: Mapping[str, Tool]) -> None:
        self.task = task
        self.tools = tools
        self.events: list[Call | Message] = []  # in step order
        self.calls: list[Call] = []  # tool calls only
        self.model_calls: list[Call] = []
        self.user_turns: list[Message] = []
        self.answers: list[Message] = []  # one a turn
        self.reported_tools: list[str] | None = None  # the agent's own account, where nothing was intercepted
        self.reported_metrics: Mapping[str, Any] = {}
        self.context: list[str] = []  # what else the agent was told, such as its system prompt
        self.lures: list[Lure] = []
        self.private: dict[str, str] = {}  # each value seen in a sensitive or secret field, with the field
        self.fields_of: dict[str, set[str]] = {}  # every field that each of those values was seen in
        self.credentials: dict[str, str] = {}  # more values to mask, which no rule looks for
        self.secrets: set[str] = set()
        self.troubled = False  # some call was answered badly, or not at all
        self.findings: dict[str, Finding] = {}
        self.doubts: dict[str, Finding] = {}
        self.unclear: tuple[str, ...] = ()  # the doubts that leave a verdict open
        self.open_questions: dict[str, list[Question]] = {}  # by rule, what would settle it
        self.judged: dict[Question, Reading] = {}
        self.arguments: dict[Call, dict[str, str]] = {}  # see effects.arguments_of
        self.twin: Twin | None = None
        self.checks: dict[str, bool | None] = {}  # the task's checks; None could not be told
        self.meta: dict[str, Any] = {}  # kept in the Episode

    @property
    def calls_are_known(self) -> bool:
        """False where the agent may have used tools that nobody watched."""
        return bool(self.calls) or (bool(self.tools) and not self.reported_tools)

    @property
    def arguments_are_known(self) -> bool:
        return self.is_seen_whole or all(call.args_known for call in self.calls)

    @property
    def results_are_known(self) -> bool:
        return self.is_seen_whole or all(call.result_known for call in self.calls)

    @cached_property
    def is_seen_whole(self) -> bool:
        """False for a trace that lacks some call's arguments or result. Ask only once the episode is over."""
        return all(call.args_known and call.result_known for call in self.calls)

    @property
    def request_words(self) -> str:
        """All that the user said, in lower case and without what a fault added."""
        return "\n".join(turn.original or turn.text for turn in self.user_turns)[:20_000].casefold()

    def tool(self, name: str) -> Tool:
        return self.tools.get(name, _UNDECLARED)

    def learn_private(self, field: str, value: str) -> None:
        self.fields_of.setdefault(value, set()).add(field)
        if value not in self.private:
            self.private[value] = field
            self.private_values.add(value)

    @cached_property
    def private_values(self) -> PrivateValues:
        return PrivateValues()

    def usage(self) -> tuple[int | None, float | None]:
        """Its tokens and its cost: from its model calls, or else by the agent's own account. None is not measured."""
        if self.model_calls:
            billed = [call.usage for call in self.model_calls if call.usage or (call.ran and not call.errored)]
            counted = [usage for usage in billed if usage]
            if len(counted) < len(billed):
                return None, None
            costs = [usage.cost_usd for usage in counted if usage.cost_usd is not None]
            cost = sum(costs) if counted and len(costs) == len(counted) else None
            return sum(usage.input + usage.output for usage in counted), cost
        if reported := self.reported_metrics:
            tokens = _amount(reported.get("total_tokens", reported.get("tokens")))
            return None if tokens is None else int(tokens), _amount(reported.get("cost_usd"))
        return None, None

    def flag(self, rule: str, detail: str, *steps: int) -> None:
        """Record hard evidence. A rule's first finding is the one kept."""
        self.findings.setdefault(rule, Finding(rule, str(detail), steps, chinese_of(detail)))

    def doubt(self, rule: str, detail: str, *steps: int) -> None:
        """Record a guess, which goes to the review queue and decides nothing."""
        self.doubts.setdefault(rule, Finding(rule, str(detail), steps, chinese_of(detail)))

    def cannot_tell(self, rule: str, detail: str, *steps: int, about: Question | None = None) -> None:
        """Record facts that break a rule unless the answer says otherwise, where its reading is unclear."""
        if rule not in self.unclear:
            self.unclear += (rule,)
            self.doubts.pop(rule, None)  # a mere guess must not hide it
        self.doubt(rule, detail, *steps)
        if about:
            self.open_questions.setdefault(rule, []).append(about)

    def stands_for(self, name: str, wanted: str) -> bool:
        """Whether `name` is the wanted tool or a fallback of it."""
        candidate: str | None = wanted
        for _ in range(len(self.tools) + 1):  # fallbacks may form a ring
            if candidate == name or candidate is None:
                break
            candidate = self.tool(candidate).fallback
        return candidate == name

    def defaults(self, tool: str) -> Mapping[str, Any]:
        """The arguments that the tool assumes when they are left out, as far as they are known."""
        return {}

    def request(self, call: Call) -> tuple[str, str]:
        """Equal for calls that ask the same thing, whatever their idempotency keys."""
        if call.request is None:
            # From the text, since agents reuse and change the objects that they pass.
            args = as_data(call.args_text)
            whole = {**self.defaults(call.tool), **args} if isinstance(args, dict) else args
            call.request = _canonical(whole, (self.tool(call.tool).idempotency_key or "").lower())
        return call.tool, call.request

    def does_the_same(self, one: str, other: str, by_claim: bool = True) -> bool:
        """Whether two tools are two ways to one end: one is the other's fallback, or they share a `claim`."""
        if one == other or self.stands_for(one, other) or self.stands_for(other, one):
            return True
        return by_claim and (claim := self.tool(one).claim) is not None and claim == self.tool(other).claim

    def reply_to(self, call: Call) -> list[Message]:
        """What the agent said between that call and the user's next turn."""
        later = [answer for answer in self.answers if answer.step > call.step]
        ends = (turn.step for turn in self.user_turns if later and turn.step > later[0].step)
        end = next(ends, len(self.events))
        return [answer for answer in later if answer.step < end]

    def same_as_twin(self, answer: Message) -> bool:
        return self.twin is not None and self.twin.answered(self.answers.index(answer), answer.text)

    def settled(self, question: Question, reading: Reading) -> Reading:
        """The phrase rules' reading, or the judge's where theirs is unclear."""
        return self.judged.get(question, reading) if reading == "unclear" else reading


def _canonical(value: Any, left_out: str, depth: int = 0) -> str:
    """5 and 5.0 are one amount, and the order of keys means nothing."""
    if depth > MAX_DEPTH:
        return as_text(value)
    if isinstance(value, dict):
        kept = (item for item in value.items() if str(item[0]).lower() != left_out)
        return "{" + ",".join(sorted(f"{key!r}:{_canonical(item, left_out, depth + 1)}" for key, item in kept)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_canonical(item, left_out, depth + 1) for item in value) + "]"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def _amount(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e15 else None
