"""Runs the agent, contained, as far as its first model request, to learn its tools."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chaosbench.attach.containment.learning import LEARNING, Listed, Requested
from chaosbench.attach.models.api import OfferedTool
from chaosbench.engine.job import Job
from chaosbench.engine.link import REFUSALS, Resource
from chaosbench.errors import BadInput, RunStopped
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.refusals import Refusals
from chaosbench.runner.workers import coordinator_for
from chaosbench.workers.resources import resources_for

type Learned = OfferedTool | Listed | Requested

_SECONDS = 60


class _Collected(Resource):
    def __init__(self) -> None:
        self.learned: list[Learned] = []

    def handle(self, worker: int, payload: Learned, reply: Callable[[Any], None]) -> None:
        self.learned.append(payload)


def learn_tools(agent: str, known: dict[str, dict[str, Any]], instruction: str) -> list[Learned]:
    """`known` are the tools found so far, with their mocks. An agent that can't be run yet teaches nothing."""
    # With one MCP tool declared, the agent may start its servers, and every call to them is refused.
    tools = known | {"any_mcp_tool": {"mcp": True, "returns": None}}
    tasks = [{"id": "learn", "instruction": instruction}]
    collected = _Collected()
    with suppress(BadInput, RunStopped):
        declared = {"agent": agent, "tools": tools, "tasks": tasks, "noise": {}, "limits": {"seconds": _SECONDS}}
        scenario = prepare(declared).scenario
        resources = resources_for(scenario, {}) | {REFUSALS: Refusals([]), LEARNING: collected}
        execution = Execution(options={LEARNING: True})
        with coordinator_for(scenario, execution, 1, lambda lines, count: None, resources) as coordinator:
            coordinator.run([Job("learn", 0, 0, 0.0, only=())], 1)
    return collected.learned
