"""Agent objects of openai-agents, LangGraph and pydantic-ai. None of them is imported unless the user's code was.

Each adapter has `as_tool(value)`, `parts_of(value)` and `agent_for(value, admit)`.
"""

from typing import Any

from chaosbench.attach.frameworks.discovery import adapter_for
from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
lazy from chaosbench.attach.frameworks.coverage import Coverage


def framework_agent(named: Any, harness: Harness) -> Agent | None:
    """None for anything but a framework's agent. Raises BadInput if one of its tools is not declared."""
    adapter = adapter_for(named)
    if adapter is None:
        return None

    agent: Agent | None = adapter.agent_for(named, Coverage(named, harness).admit)
    return agent
