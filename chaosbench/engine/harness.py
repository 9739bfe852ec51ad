"""A scenario made ready to run: everything that episodes share, worked out once."""

import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cached_property
from typing import Any, NamedTuple

lazy from faker import Faker

from chaosbench.engine.link import Link, local_link
from chaosbench.engine.mocks import Mock
from chaosbench.engine.recorded_tools import RecordedTool
from chaosbench.faults.schedule import Site, scripted
from chaosbench.rules.base import Rule
from chaosbench.rules.catalogue import rules_for
from chaosbench.rules.history import History
from chaosbench.scenario.code import resolve
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.signatures import parameters_of
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.record import USER_SITE, is_model_site

_MOST_UNDECLARED = 10_000


class Admission(NamedTuple):
    held: float = 0.0  # seconds to wait before running, on the harness's account: not the agent's time or latency
    takes: float = 0.0  # seconds until the answer comes
    failure: Failure | None = None
    overloaded: bool = False  # it was refused, or waits in a queue
    ask_again: bool = False  # after `held`: waiting in steps keeps the time off the agent's account


class Gatekeeper[Episode: History]:
    """Stands for something that episodes share, such as a service's capacity or a budget."""

    def outage(self, episode: Episode, call: Call) -> Failure | None:
        """A failure forced on this call, which is then not a draw."""
        return None

    def admit(self, episode: Episode, call: Call) -> Admission | Future[Admission]:
        """Asked just before a call runs."""
        return Admission()

    def finished(self, episode: Episode, call: Call) -> None:
        """Told how the call ended."""


class Binding:
    """One site, with the faults, rules and mock that apply there."""

    def __init__(self, name: str, scenario: Scenario, rules: list[Rule], watch_only: bool) -> None:
        self.name = name
        self.tool = tool = scenario.tools.get(name) or Tool()
        self.site = Site(name, scenario)
        is_tool = name != USER_SITE and not is_model_site(name)
        watching = [rule for rule in rules if is_tool and rule.watches(name, tool)]
        self.before = [rule for rule in watching if _overrides(rule, "before")]
        self.after = [rule for rule in watching if _overrides(rule, "after")]
        self.secret_fields = {field.lower() for field in tool.secret}
        self.private_fields = self.secret_fields | {field.lower() for field in tool.sensitive}
        self.error_when = re.compile(tool.error_when).search if tool.error_when else None
        self.is_live = tool.live or watch_only  # the real tool answers
        self.writes_live = tool.live and tool.writes and not watch_only
        self.gatekeeper: Gatekeeper[Any] | None = None
        recording = None if watch_only else tool.recording
        self.recorded = RecordedTool(name, tool, recording, scenario.tasks) if recording else None

    @cached_property
    def mock(self) -> Mock:
        """For a tool with no mock, this still checks arguments against its `schema`."""
        return Mock(self.name, self.tool)


class Harness:
    """`watch_only` is for traffic that is recorded or imported: rules flag, but nothing is blocked or limited."""

    def __init__(
        self,
        scenario: Scenario,
        *,
        link: Link | None = None,
        mask_key: bytes | None = None,
        real_waits: bool = False,
        watch_only: bool = False,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.scenario = scenario
        self.link = link or local_link({})
        self.real_waits = real_waits
        self.watch_only = watch_only
        self.options = options or {}
        self.redactor = scenario.redactor(mask_key)
        self.script = scripted(scenario.script)
        self.rules = {rule.name: rule for rule in rules_for(scenario)}
        self.on_log = [rule for rule in self.rules.values() if _overrides(rule, "on_log")]
        self.at_end = [(rule, _overrides(rule, "at_end")) for rule in self.rules.values()]
        self.deliberating = [rule for rule in self.rules.values() if _overrides(rule, "deliberate")]
        # Then crashes alone would make up the success rate.
        self.checks_nothing = bool(scenario.tasks) and not (
            self.deliberating or any(task.is_checked for task in scenario.tasks)
        )
        self.in_flight: dict[str, History] = {}  # the live episodes, by trace_id
        self.play_user: Callable[..., Awaitable[Any]] | None = None  # gives a simulated user's next move
        self._bindings: dict[str, Binding] = {}

    def binding(self, site: str) -> Binding:
        binding = self._bindings.get(site)
        if binding is None:
            binding = Binding(site, self.scenario, list(self.rules.values()), self.watch_only)
            if len(self._bindings) < _MOST_UNDECLARED or site in self.scenario.tools:
                self._bindings[site] = binding
        return binding

    def note(self, problem: str) -> None:
        """Count a problem that belongs to no episode. The run then can't be a clean result."""
        self.link.tell("notes", self.redactor.text(problem))

    def new_world(self, seed: str) -> Any:
        make = resolve(self.scenario.world)
        if "fake" not in parameters_of(make):
            return make()
        self._faker.seed_instance(seed)
        self._faker.unique.clear()
        return make(fake=self._faker)

    @cached_property
    def _faker(self) -> Any:

        return Faker()


def _overrides(rule: Rule, hook: str) -> bool:
    return getattr(type(rule), hook) is not getattr(Rule, hook)
