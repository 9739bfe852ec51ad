"""The options that every job which runs episodes shares."""

from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypedDict

from chaosbench.errors import BadInput
lazy from chaosbench.report.terminal.progress import Progress
lazy from chaosbench.report.words.wording import Language
lazy from chaosbench.scenario.agents import UrlSpec
lazy from chaosbench.scenario.model import Scenario

# Aliases are evaluated only on demand, so that --help can read these options without importing either.
type _Language = Language
type _Progress = Progress


class Help(NamedTuple):
    """What the command line says of an option. One without it is for Python callers only."""

    text: str
    metavar: str | None = None
    least: int | None = None
    short: str | None = None


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How episodes are run, which changes no result."""

    concurrency: Annotated[int, Help("Episodes in flight.", least=1)] = 64
    workers: Annotated[int | None, Help("Worker processes; 0 stays in this one. Default: one a core.", least=0)] = None
    cluster: Annotated[str | None, Help("Run on this Dask scheduler.", "ADDRESS")] = None
    allow_live_writes: Annotated[bool, Help("Let live tools really write.")] = False
    replies: Annotated[str | Path | None, Help("Keep model replies here, unredacted, and reuse them.", "DIR")] = None
    real_waits: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # for adapters: Harness.options

    def fitted_to(self, scenario: Scenario) -> Self:
        """Episodes that are reset run one at a time, or one would meet what another left behind."""
        return self if scenario.reset is None or self.real_waits else replace(self, concurrency=1)

    def check(self, scenario: Scenario) -> None:
        problems = []
        if self.concurrency < 1:
            problems.append(f"--concurrency {self.concurrency}: use 1 or more.")
        if (self.workers or 0) < 0:
            problems.append(f"--workers {self.workers}: use 1 or more, or 0 to stay in this process.")
        if (self.workers or self.cluster) and names_objects(scenario):
            problems.append(
                "Python objects can't be sent to workers. Name them as module:name, or leave workers unset."
            )
        if self.cluster and has_fixed_proxy(scenario):
            problems.append("--cluster: the agent or its proxy has a fixed port here. Remove one of the two.")
        if self.cluster and self.replies:
            problems.append("--cluster: the folder of kept replies is on this machine. Remove one of the two.")
        live = [name for name, tool in scenario.tools.items() if tool.live and tool.writes and not tool.forbidden]
        if live and not self.allow_live_writes:
            problems.append(f"tools: {', '.join(live)} would really write. Mock it, or pass --allow-live-writes.")
        if problems:
            raise BadInput(*problems)


@dataclass(frozen=True, kw_only=True)
class RunOptions(Execution):
    """What sweep, gate and load share, beyond how their episodes are run."""

    out: Annotated[str | Path | None, Help("The run folder. Default: a new one in results/.", "DIR")] = None
    resume: Annotated[bool, Help("Finish a run that was cut off.")] = False
    max_usd: Annotated[float | None, Help("Spend at most so many dollars, as limits.spend_usd does.", "USD")] = None
    yes: Annotated[bool, Help("Go on without asking above a million tokens.", short="-y")] = False
    lang: _Language = "en"
    progress: _Progress | None = None


class LoadKeywords(TypedDict, total=False):
    """The RunOptions that a caller may give, as type checkers need them."""

    workers: int | None
    out: str | Path | None
    replies: str | Path | None
    resume: bool
    allow_live_writes: bool
    max_usd: float | None
    yes: bool
    lang: _Language
    progress: _Progress | None


class RunKeywords(LoadKeywords, total=False):
    concurrency: int
    cluster: str | None


def has_fixed_proxy(scenario: Scenario) -> bool:
    return isinstance(scenario.agent, UrlSpec) and scenario.agent.needs_one_worker


def names_objects(scenario: Scenario) -> bool:
    return any(not isinstance(named, str) or named.startswith("__main__:") for named in scenario.code)


def within_budget(scenario: Scenario, max_usd: float | None) -> Scenario:
    """The scenario with that budget in place of its own."""
    if max_usd is None:
        return scenario
    if not 0 < max_usd < inf:
        raise BadInput(f"--max-usd {max_usd:g}: use an amount above 0.")
    return scenario.model_copy(update={"limits": scenario.limits.model_copy(update={"spend_usd": max_usd})})
