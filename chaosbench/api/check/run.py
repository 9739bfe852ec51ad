"""Checks a set-up before anything is spent on it: the plan, one clean episode, and the tools that it reached."""

from collections.abc import Sequence
from pathlib import Path

from chaosbench.api.check.checklist import checklist
from chaosbench.api.check.result import Plan, Rehearsal
from chaosbench.api.check.unreached import unreached
from chaosbench.api.sweep.run import sweep_ratios
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, suggest
from chaosbench.faults.schedule import trace_id_of
from chaosbench.rules.catalogue import rules_for
from chaosbench.runner.active_run import even_over_tasks
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import Prepared
from chaosbench.runner.workers import Bench
from chaosbench.scenario.code import name_of
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tasks import Task
from chaosbench.trace.record import BROKE_OFF

_DEFAULT_EPISODES = 200


def plan_of(prepared: Prepared, against: Sequence[Path] = ()) -> Plan:
    """Raises BadInput for a rule, a judge or a file in `against` that can't be used, before any model is called."""
    scenario = prepared.scenario
    rules_for(scenario)
    if scenario.policy and scenario.policy.judge:
        scenario.policy.judge.key()
    levels, each = len(sweep_ratios(0.1, 0.9, 0.1)), even_over_tasks(_DEFAULT_EPISODES, scenario)
    (tools := FunctionTools(scenario)).refuse_unrouted()
    functions = {name: name_of(targets[0].function) for name, targets in tools.targets.items()}
    return Plan(scenario, levels, each, functions, checklist(prepared, against))


def clean_episode(scenario: Scenario, task_id: str | None = None, allow_live_writes: bool = False) -> Rehearsal:
    """By default of the task that should reach the most tools."""
    task = max(scenario.tasks, key=_promise) if task_id is None else task_named(scenario, task_id)
    job = Job(trace_id_of(0, 0.0, task.id, 0), scenario.tasks.index(task), 0, 0.0, only=())
    with Bench(scenario, Execution(allow_live_writes=allow_live_writes)) as bench:
        [episode] = bench.run([job])
    if bench.refusals:
        return Rehearsal(episode, list(bench.notes), False, unreached(scenario, bench.refusals))
    should_reach = bool(scenario.tools) and task.expected_tool_sequence != [] and episode.outcome not in BROKE_OFF
    return Rehearsal(episode, list(bench.notes), should_reach and not episode.intercepted)


def task_named(scenario: Scenario, task_id: str) -> Task:
    tasks = {task.id: task for task in scenario.tasks}
    if task_id not in tasks:
        raise BadInput(f"No task has the id '{task_id}'. {suggest(task_id, list(tasks)[:200])}")
    return tasks[task_id]


def _promise(task: Task) -> tuple[int, bool]:
    return len(set(task.expected_tool_sequence or ())), task.category == "normal" and task.expected_tool_sequence != []
