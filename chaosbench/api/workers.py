"""Starts the workers for a scenario."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from chaosbench.api.resources import resources_for
from chaosbench.attach.wiring import attach
from chaosbench.engine.alerts import Alerts
from chaosbench.engine.cluster import connect
from chaosbench.engine.coordinator import Coordinator
from chaosbench.engine.executors import Executor, InProcess, LocalProcess
from chaosbench.engine.link import Resource
from chaosbench.engine.messages import Job, Setup
from chaosbench.engine.processes import marking
from chaosbench.errors import BadInput
from chaosbench.scenario.agents import UrlSpec
from chaosbench.scenario.model import Scenario
from chaosbench.trace.record import Episode
from chaosbench.trace.redact import mask_key

DEFAULT_CONCURRENCY = 64
_MOST_DEFAULT_WORKERS = 8
_EPISODES_PER_WORKER = 100  # with fewer, starting a process costs more than it saves


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How episodes are run, which changes no result."""

    concurrency: int = DEFAULT_CONCURRENCY
    workers: int | None = None  # 0 runs them in this process
    cluster: str | None = None
    allow_live_writes: bool = False
    real_waits: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # for adapters: Harness.options

    def check(self, scenario: Scenario) -> None:
        problems = []
        if self.concurrency < 1:
            problems.append(f"--concurrency {self.concurrency}: use 1 or more.")
        if (self.workers or 0) < 0:
            problems.append(f"--workers {self.workers}: use 1 or more, or 0 to stay in this process.")
        if (self.workers or self.cluster) and _names_objects(scenario):
            problems.append(
                "Python objects can't be sent to workers. Name them as module:name, or leave workers unset."
            )
        if self.cluster and _has_fixed_proxy(scenario):
            problems.append("--cluster: agent.proxy_port is an address on this machine. Remove one of the two.")
        live = [name for name, tool in scenario.tools.items() if tool.live and tool.writes and not tool.forbidden]
        if live and not self.allow_live_writes:
            problems.append(f"tools: {', '.join(live)} would really write. Mock it, or pass --allow-live-writes.")
        if problems:
            raise BadInput(*problems)


@contextmanager
def coordinator_for(
    scenario: Scenario,
    execution: Execution,
    episodes: int,
    sink: Callable[[bytes, int], None],
    resources: Mapping[str, Resource],
    alerts: Alerts | None = None,
) -> Iterator[Coordinator]:
    execution.check(scenario)
    with ExitStack() as stack:
        executor: Executor
        if execution.cluster:
            cluster = executor = stack.enter_context(connect(execution.cluster, scenario))
            workers = execution.workers or cluster.size
        elif execution.workers == 0 or _names_objects(scenario):
            executor, workers = InProcess, 1
        else:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            executor = partial(LocalProcess, marker=stack.enter_context(marking()))
            workers = execution.workers or min(cores, _MOST_DEFAULT_WORKERS, 1 + episodes // _EPISODES_PER_WORKER)
        if _has_fixed_proxy(scenario):
            workers = 1  # one address has one listener
        setup = Setup(scenario, attach, mask_key(), execution.real_waits, execution.options)
        with Coordinator(setup, executor, min(workers, execution.concurrency), sink, resources, alerts) as coordinator:
            yield coordinator


class Bench:
    """Workers for a few episodes that belong to no run folder: a check, a replay, a test."""

    def __init__(self, scenario: Scenario, execution: Execution | None = None) -> None:
        self._execution = execution or Execution()
        self._lines: list[bytes] = []
        self.notes: dict[str, int] = {}
        self._workers = coordinator_for(
            scenario,
            self._execution,
            1,
            lambda lines, _: self._lines.append(lines),
            resources_for(scenario, self.notes),
        )

    def run(self, jobs: Iterable[Job]) -> list[Episode]:
        """In the order that they ended. Jobs given together need different trace ids."""
        self._lines.clear()
        self._coordinator.run(jobs, self._execution.concurrency)
        return msgspec.json.Decoder(Episode).decode_lines(b"".join(self._lines))

    def __enter__(self) -> "Bench":
        self._coordinator = self._workers.__enter__()
        return self

    def __exit__(self, *details: Any) -> None:
        self._workers.__exit__(*details)


def _has_fixed_proxy(scenario: Scenario) -> bool:
    return isinstance(scenario.agent, UrlSpec) and scenario.agent.proxy_port is not None


def _names_objects(scenario: Scenario) -> bool:
    return any(not isinstance(named, str) or named.startswith("__main__:") for named in scenario.code)
