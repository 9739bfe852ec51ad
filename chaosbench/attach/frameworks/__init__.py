"""Runs frameworks' agent objects. No framework is imported unless the user's code has imported it.

Each adapter has `agent_for(value, admit)`. It may have `as_tool(value)` and `parts_of(value)`, which find its tools,
and `context_type(agent)`, `needs_state(agent)` and `state_draft(agent)`, which say what it must be given.
"""

from typing import Any

from chaosbench.attach.frameworks.discovery import runner_for
from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
lazy from chaosbench.attach.frameworks.context import check_context
lazy from chaosbench.attach.frameworks.coverage import Coverage


def framework_agent(named: Any, harness: Harness) -> Agent | None:
    """None for anything but a framework's agent. Raises BadInput if one of its tools is not declared."""
    adapter = runner_for(named)
    if adapter is None:
        return None

    check_context(harness.scenario, named)
    agent: Agent | None = adapter.agent_for(named, Coverage(named, harness).admit)
    return agent
