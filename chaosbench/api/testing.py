"""Episodes for a test to assert on: what the `chaos` fixture gives."""

import asyncio
import inspect
import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

from rich.console import Console

from chaosbench.api.check.run import task_named
from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, RunStopped
from chaosbench.faults.schedule import trace_id_of
from chaosbench.report.terminal.timeline import print_timeline
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench
from chaosbench.scenario.load import Source
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.noise import script_entry
from chaosbench.trace.record import Episode

# By tool, "<user>" or "<model>": the fault for its first call, or one for each call, with None for a clean one.
Faults = Mapping[str, str | Sequence[str | None]]

_MOST_SHOWN = 3


class Chaos:
    """Everything runs in this process, so closures, fixtures and monkeypatches apply. `show` gets timelines."""

    def __init__(self, show: Callable[[str], object]) -> None:
        self._show = show

    def run(self, agent: Any = None, task: str | Mapping[str, Any] | None = None, **options: Any) -> Episode:
        """One episode. It takes the options of `run_many`."""
        return self.run_many(agent, task, trials=1, **options)[0]

    async def arun(self, agent: Any = None, task: str | Mapping[str, Any] | None = None, **options: Any) -> Episode:
        return (await self.arun_many(agent, task, trials=1, **options))[0]

    async def arun_many(
        self, agent: Any = None, task: str | Mapping[str, Any] | None = None, **options: Any
    ) -> list[Episode]:
        """An async function runs on the test's own loop, so it can use async fixtures."""
        if inspect.iscoroutinefunction(agent):
            agent = _on_loop(agent, asyncio.get_running_loop())
        return await asyncio.to_thread(self.run_many, agent, task, **options)

    def run_many(
        self,
        agent: Any = None,
        task: str | Mapping[str, Any] | None = None,
        *,
        trials: int = 100,
        ratio: float = 0.0,
        faults: Faults | None = None,
        seed: int = 0,
        scenario: Source | None = None,
        task_id: str | None = None,
        allow_live_writes: bool = False,
        **keys: Any,
    ) -> list[Episode]:
        """`task` is an instruction or a task's fields; `task_id` picks one of the scenario's instead.

        `keys` are a scenario's, such as `tools`, `world` and `noise`. Raises RunStopped where the episodes show
        nothing about the agent, so that such a test can't pass.
        """
        __tracebackhide__ = True
        if not 0 <= ratio <= 1 or trials < 1:
            raise BadInput(f"ratio={ratio}, trials={trials}: use a ratio from 0 to 1, and 1 trial or more.")
        if keys and not isinstance(scenario, Mapping | None):
            raise BadInput(f"{', '.join(keys)}: a scenario file is used as it is. Put this in {scenario}.")
        source = {**(scenario or {}), **keys} if keys and isinstance(scenario, Mapping | None) else scenario
        fields = _task_fields(source, agent, task, task_id) | ({"script": _script(faults)} if faults else {})
        declared = prepare(source, agent, [fields]).scenario
        name = declared.tasks[0].id
        with Bench(declared, Execution(workers=0, allow_live_writes=allow_live_writes)) as bench:
            episodes = bench.run(Job(trace_id_of(seed, ratio, name, n), 0, n, ratio) for n in range(trials))
        episodes.sort(key=lambda episode: episode.trial)
        for episode in sorted(episodes, key=_is_fine)[:_MOST_SHOWN]:
            console = Console(file=(text := io.StringIO()), force_terminal=False)
            print_timeline(console, episode)
            self._show(text.getvalue())
        if problems := [*bench.notes, *_problems(declared, episodes, bool(faults))]:
            raise RunStopped("\n".join(dict.fromkeys(problems)))
        return episodes


def _task_fields(source: Source | None, agent: Any, task: Any, task_id: str | None) -> dict[str, Any]:
    if (task is None) == (task_id is None):
        raise BadInput("Give either a task, such as an instruction, or the task_id of one in the scenario.")
    if task_id is None:
        return {"id": "task", **({"instruction": task} if isinstance(task, str) else task)}
    named = task_named(prepare(source, agent).scenario, task_id)
    return {field: getattr(named, field) for field in named.model_fields_set}


def _script(faults: Faults) -> list[dict[str, Any]]:
    return [
        script_entry(site, fault, [call])
        for site, listed in faults.items()
        for call, fault in enumerate([listed] if isinstance(listed, str) else listed, 1)
        if fault is not None
    ]


def _is_fine(episode: Episode) -> bool:
    return episode.outcome in ("succeeded", "unchecked") and not episode.policy_flags


def _problems(scenario: Scenario, episodes: list[Episode], is_scripted: bool) -> list[str]:
    problems = [f"Harness error: {episode.error}" for episode in episodes if episode.outcome == "harness_error"]
    problems += [problem for episode in episodes for problem in episode.setup_problems]
    struck = any(met.forced for episode in episodes for met in episode.faults)
    if is_scripted and scenario.tasks[0].script and not struck:
        problems.append("No scripted fault struck: the agent never made those calls, or they were not intercepted.")
    return problems


def _on_loop(agent: Callable[..., Any], loop: asyncio.AbstractEventLoop) -> Callable[..., Any]:
    @wraps(agent)
    async def on_loop(*positional: Any, **named: Any) -> Any:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(agent(*positional, **named), loop))

    return on_loop
