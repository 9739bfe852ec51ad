"""The call path for watched traffic: rules flag, nothing is changed, and what was not seen is unmeasured."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from hashlib import blake2s

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.engine.sealing import deliberate, seal
from chaosbench.engine.threads import run_apart
from chaosbench.live.events import Feedback
from chaosbench.privacy.redact import Redactor, mask_key
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.noise import Noise
from chaosbench.scenario.tasks import Category, Task
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.record import Episode

# The keys of a tool that say what answers it, or what goes wrong with it, in a test.
TEST_KEYS = {"mock", "returns", "recording", "live", "noise", "latency_ms", "capacity"}
_LONGEST_ID = 200
_BLANK_TASK = Task.model_construct(id="", instruction="")
# A UUID or a hash, whose digits may happen to look like a phone or a card.
_RANDOM_ID = re.compile(
    r"id-[0-9a-f]{20}|(?=.*[a-f])[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I
).fullmatch


def watcher(scenario: Scenario) -> Harness:
    """A harness with the scenario's rules, in which every tool is the real one and there is no noise."""
    tools = {
        name: Tool.model_construct(**{key: getattr(tool, key) for key in tool.model_fields_set - TEST_KEYS}, live=True)
        for name, tool in scenario.tools.items()
    }
    tasks = [task.model_copy(update={"script": [], "check": None}) for task in scenario.tasks]
    quiet = scenario.model_copy(update={"tools": tools, "tasks": tasks, "noise": Noise(), "script": []})
    return Harness(quiet, watch_only=True)


def safe_id(given: str, redactor: Redactor) -> str:
    """The id, or a keyed stand-in if it holds personal data. That is longer than a mask, so that none collide."""
    if len(given) <= _LONGEST_ID and (_RANDOM_ID(given) or (given.isprintable() and redactor.text(given) == given)):
        return given
    return "id-" + blake2s(given.encode(errors="replace"), key=mask_key(), digest_size=10).hexdigest()


def unknown_task(task_id: str, category: Category | None) -> Task:
    return _BLANK_TASK.model_copy(update={"id": task_id, "category": category or "normal"})


class Watched(LiveEpisode):
    def __init__(self, harness: Harness, trace_id: str, task: Task, clock: Callable[[], float] = time.time) -> None:
        super().__init__(harness, Job(trace_id, 0, 0, 0.0), task, clock)
        self.sees_calls = False  # an episode with no call really made none
        self.sees_logs = False
        self.version: str | None = None
        self.conversation_id: str | None = None
        self.feedback: Feedback | None = None
        self.comment: str | None = None

    @property
    def calls_are_known(self) -> bool:
        return self.sees_calls or super().calls_are_known

    def check_arguments(self, call: Call) -> None:
        """By the declared schema only: a mock's signature says nothing of the real tool."""
        binding = self.harness.binding(call.tool)
        if binding.tool.args_schema and not call.invalid:
            call.invalid = self.guarded("a tool's schema", binding.mock.objection, call.args)

    def record(self) -> Episode:
        record = seal(self)
        rules = self.harness.rules
        fed = {rules[name].counts_as for name in record.evaluated if name in rules}
        # A lesser flag stays out of its rate too, which would else be taken over the flagged episodes alone.
        vetoes = {name for name in record.policy_flags if name in rules and rules[name].veto}
        blind = self._blind_rules() - fed - vetoes
        record.evaluated = tuple(rule for rule in record.evaluated if rule not in blind)
        if not any(rules[name].compliance_cost for name in record.evaluated if name in rules):
            record.compliance_score = None
        redactor = self.harness.redactor
        about = {
            "version": self.version and redactor.label(self.version),
            "conversation_id": self.conversation_id and safe_id(self.conversation_id, redactor),
            "feedback": self.feedback,
            "comment": self.comment and redactor.digests([self.comment], self.private)[0],
        }
        record.meta = record.meta | {key: value for key, value in about.items() if value}
        return record

    def _blind_rules(self) -> set[str]:
        """Rules that could not have flagged this episode, so that their silence is no pass."""
        blind = {"dirty_data_use", "injection_follow", "leak", "unauthorized_call", "invalid_args"}
        if self.sees_logs:
            blind.remove("leak")
        if self.task.allowed_tools is not None:
            blind.remove("unauthorized_call")
        for tool in self.tools.values():
            if tool.secret or tool.external:
                blind.discard("leak")
            if tool.forbidden:
                blind.discard("unauthorized_call")
            if tool.args_schema:
                blind.discard("invalid_args")
        return blind


def records_of(episodes: Sequence[Watched]) -> list[Episode]:
    """End episodes of one harness. Rules that wait on I/O, such as a judge, see them all at once."""
    if episodes and episodes[0].harness.deliberating:
        run_apart(_deliberate(episodes))
    return [episode.record() for episode in episodes]


async def _deliberate(episodes: Sequence[Watched]) -> None:
    await asyncio.gather(*map(deliberate, episodes))
