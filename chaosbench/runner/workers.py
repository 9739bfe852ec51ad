"""Starts the workers for a scenario."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.engine.job import Job
from chaosbench.engine.link import REFUSALS, Resource
from chaosbench.privacy.redact import mask_key
from chaosbench.runner.inputs import INPUTS, Inputs, attach_and_watch
from chaosbench.runner.options import Execution, has_fixed_proxy, names_objects
from chaosbench.runner.refusals import Refusals
from chaosbench.scenario.model import Scenario
from chaosbench.trace.record import Episode
from chaosbench.workers.alerts import Alerts
from chaosbench.workers.cluster import connect
from chaosbench.workers.coordinator import Coordinator
from chaosbench.workers.executors import Executor, InProcess, LocalProcess
from chaosbench.workers.messages import Setup
from chaosbench.workers.processes import marking
from chaosbench.workers.resources import resources_for

_MOST_DEFAULT_WORKERS = 8
_EPISODES_PER_WORKER = 100  # with fewer, starting a process costs more than it saves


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
        elif execution.workers == 0 or names_objects(scenario):
            executor, workers = InProcess, 1
        else:
            cores = os.process_cpu_count() or 1
            executor = partial(LocalProcess, marker=stack.enter_context(marking()))
            workers = execution.workers or min(cores, _MOST_DEFAULT_WORKERS, 1 + episodes // _EPISODES_PER_WORKER)
        if has_fixed_proxy(scenario):
            workers = 1  # one address has one listener
        kept = {"replies": str(Path(execution.replies).resolve())} if execution.replies else {}
        setup = Setup(scenario, attach_and_watch, mask_key(), execution.real_waits, execution.options | kept)
        resources = {INPUTS: Inputs({}), REFUSALS: Refusals(), **resources}
        with Coordinator(setup, executor, min(workers, execution.concurrency), sink, resources, alerts) as coordinator:
            yield coordinator


class Bench:
    """Workers for a few episodes that belong to no run folder: a check, a replay, a test."""

    def __init__(self, scenario: Scenario, execution: Execution | None = None) -> None:
        self._execution = (execution or Execution()).fitted_to(scenario)
        self._lines: list[bytes] = []
        self.notes: dict[str, int] = {}
        self.refusals: list[str] = []
        self._workers = coordinator_for(
            scenario,
            self._execution,
            1,
            lambda lines, _: self._lines.append(lines),
            resources_for(scenario, self.notes) | {REFUSALS: Refusals(self.refusals)},
        )

    def run(self, jobs: Iterable[Job]) -> list[Episode]:
        """In the order that they ended. Jobs given together need different trace ids."""
        self._lines.clear()
        self._coordinator.run(jobs, self._execution.concurrency)
        return msgspec.json.Decoder(Episode).decode_lines(b"".join(self._lines))

    def __enter__(self) -> Bench:
        self._coordinator = self._workers.__enter__()
        return self

    def __exit__(self, *details: Any) -> None:
        self._workers.__exit__(*details)
