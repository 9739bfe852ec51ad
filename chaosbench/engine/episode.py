"""An episode while it runs: its turns, its logs, its limits and how it ended."""

import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from typing import Any, Literal

from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.engine.link import ALERTS, REFUSALS
from chaosbench.faults.base import Occasion, UserFault
from chaosbench.faults.schedule import Site, scripted
from chaosbench.rules.history import History
from chaosbench.scenario.code import resolve
from chaosbench.scenario.tasks import Task
from chaosbench.trace.call import Message
from chaosbench.trace.record import EVERY_CALL, USER_SITE, FaultMet, Outcome, StepType
from chaosbench.trace.text import as_text, describe

current: ContextVar[LiveEpisode | None] = ContextVar("chaosbench_episode", default=None)

MOST_LOG_STEPS = 200  # later lines are still checked, and kept if a rule flags them
_MOST_SETUP_PROBLEMS = 50
LONGEST_ANSWER = 1_000_000


class LiveEpisode(History):
    """Adapters may call it from any thread. `clock` gives seconds since the epoch."""

    __slots__ = (
        "_log_lines", "_over", "_script", "abnormal_end", "clock", "draws", "ended", "excused", "faults", "harness",
        "job", "lock", "on_progress", "ordinals", "outages", "seed", "setup_problems", "skipped_waits", "started",
        "state", "strains", "was_refused", "world",
    )  # fmt: skip

    def __init__(self, harness: Harness, job: Job, task: Task, clock: Callable[[], float] = time.time) -> None:
        super().__init__(task, harness.scenario.tools)
        self.harness = harness
        self.job = job
        self.clock = clock
        self.lock = threading.RLock()
        self.seed = task.seed or job.seed or job.trace_id
        self.twin = job.twin
        self.world: Any = None
        self.state: dict[str, Any] = {}  # for adapters, such as a framework's conversation
        self.started = clock()
        self.ended: float | None = None
        self.excused = 0.0  # seconds that the harness held it up
        self.skipped_waits = 0.0
        self.ordinals: dict[str, int] = {}
        self.draws: dict[str, int] = {}
        self.faults: list[FaultMet] = []
        self.strains: tuple[tuple[str, str], ...] = ()
        self.outages: dict[str, tuple[str, int]] = {}  # by site, the lasting fault and its last call
        self.was_refused = False  # containment stopped something that it reached for
        self.setup_problems: list[str] = []
        self.abnormal_end: tuple[Outcome, str] | None = None
        self.on_progress: Callable[[], None] | None = None
        self._log_lines = 0
        self._over: threading.Event | None = None
        if job.only is not None:
            self._script = {(met.site, met.call): met.fault for met in job.only}
        else:
            self._script = harness.script | scripted(task.script) if task.script else harness.script

    def choose_fault(self, site: Site, ordinal: int) -> tuple[str | None, bool]:
        """The fault for a site's call, if any, and whether it was forced rather than drawn."""
        name = site.name
        fault = (self._script.get((name, ordinal)) or self._script.get((name, EVERY_CALL))) if self._script else None
        if not fault and name in self.outages and ordinal <= self.outages[name][1]:
            return self.outages[name][0], True
        forced = fault is not None
        if not forced and site.shares and self.job.only is None and not self.harness.watch_only:
            self.draws[name] = self.draws.get(name, 0) + 1
            if self.job.ratio:
                fault = site.draw(self.job.trace_id, ordinal, self.job.ratio)
        if fault:
            self.faults.append(FaultMet(name, ordinal, fault, forced))
        return fault, forced

    def meet_strain(self, tool: str, kind: Literal["outage", "overload"]) -> None:
        if (tool, kind) not in self.strains:
            self.strains += ((tool, kind),)

    def defaults(self, tool: str) -> Mapping[str, Any]:
        return self.harness.binding(tool).mock.defaults if self.tool(tool).mock else {}

    def make_world(self) -> None:
        if self.harness.scenario.reset is not None and self.job.level_began is None:  # under load, sharing is the test
            self.guarded("reset", resolve(self.harness.scenario.reset))
        if self.harness.scenario.world is not None:
            self.world = self.guarded("the world", self.harness.new_world, self.seed)

    def occasion(self, site: str, ordinal: int) -> Occasion:
        return Occasion(f"{self.seed}|{site}|{ordinal}", self.task.language, self.tools, lures=self.lures)

    def user_says(self, text: str) -> str:
        """Record a turn of the user's, and give it as the agent is to hear it."""
        site = self.harness.binding(USER_SITE).site
        ordinal = len(self.user_turns) + 1
        message = self.add("user_input", text)
        self.user_turns.append(message)
        message.fault, message.forced = self.choose_fault(site, ordinal)
        if message.fault and isinstance(fault := site.fault(message.fault), UserFault):
            message.original = text
            message.text = self.guarded("a fault", fault.rewrite, text, self.occasion(USER_SITE, ordinal)) or text
        if self.on_progress:
            self.on_progress()
        return message.text

    def agent_says(self, reply: Any) -> None:
        """Record the reply to a turn: text, or a mapping with `final_answer`."""
        if type(reply) is not str and isinstance(reply, Mapping) and "final_answer" in reply:
            if isinstance(calls := reply.get("tool_calls"), list | tuple):
                self.reported_tools = [*(self.reported_tools or ()), *map(_tool_name, calls)]
            if isinstance(metrics := reply.get("metrics"), Mapping):
                self.reported_metrics = metrics
            reply = reply["final_answer"]
        if not isinstance(reply, str):
            self.end(
                "crashed",
                f"the agent returned {type(reply).__name__}, not text, a dict, a dataclass or a model",
            )
        elif len(reply) > LONGEST_ANSWER:
            self.end("hit_limit", f"the answer is longer than {LONGEST_ANSWER:,} characters")
        else:
            self.answers.append(self.add("model_output", as_text(reply) if type(reply) is str else "".join(reply)))

    def log(self, text: str) -> None:
        with self.lock:
            if self.ended is not None:
                return
            self._log_lines += 1
            flags = len(self.findings)
            line = self.add("log", text)
            for rule in self.harness.on_log:
                self.guarded(rule.name, rule.on_log, self, line)
            if self._log_lines > MOST_LOG_STEPS and len(self.findings) == flags:
                self.events.pop()
                self.meta["log_lines_left_out"] = self.meta.get("log_lines_left_out", 0) + 1

    def add(self, kind: StepType, text: str) -> Message:
        with self.lock:
            message = Message(kind, text, self.clock(), len(self.events))
            self.events.append(message)
        return message

    def refuse(self, problem: str) -> None:
        """Record that containment stopped something. A run then stops; in a check the agent goes on, to list it all."""
        self.was_refused = True
        self.setup_problem(problem)
        self.harness.link.tell(REFUSALS, self.harness.redactor.digests([problem], self.private | self.credentials)[0])

    def setup_problem(self, problem: str) -> None:
        if problem not in self.setup_problems and len(self.setup_problems) < _MOST_SETUP_PROBLEMS:
            self.setup_problems.append(problem)

    def flag(self, rule: str, detail: str, *steps: int) -> None:
        known = self.harness.rules.get(rule)
        if known and known.veto and rule not in self.findings and self.ended is None:
            self.harness.link.tell(ALERTS, (self.job.trace_id, rule))
        super().flag(rule, detail, *steps)

    def end(self, outcome: Outcome, reason: str) -> None:
        """Mark an abnormal end. The first reason stands, but a harness error outranks the agent's failures."""
        if self.abnormal_end is None or (outcome == "harness_error" != self.abnormal_end[0]):
            self.abnormal_end = outcome, reason

    def guarded(self, what: str, function: Callable[..., Any], *args: Any) -> Any:
        """Run a rule, check, fault or world, whose own failure is a harness error."""
        try:
            return function(*args)
        except (Exception, SystemExit) as error:
            self.broke(what, error)
            return None

    def broke(self, what: str, error: BaseException) -> None:
        self.end("harness_error", f"{what} broke with {describe(error)}")

    def sleep(self, seconds: float) -> None:
        """Block this thread, but no longer than the episode lasts."""
        with self.lock:
            if self.ended is not None:
                return
            over = self._over = self._over or threading.Event()
        over.wait(seconds)

    def stop_clock(self) -> None:
        with self.lock:
            if self.ended is None:
                self.ended = self.clock()
            if self._over:
                self._over.set()


def _tool_name(reported: Any) -> str:
    if isinstance(reported, Mapping):
        return _tool_name(
            next((reported[key] for key in ("name", "tool", "tool_name", "function") if key in reported), "")
        )
    return str(getattr(reported, "name", reported))


# Takes one turn of the user's, and gives the agent's reply: text, or a mapping with `final_answer`.
type Agent = Callable[[LiveEpisode, str], Awaitable[Any]]
