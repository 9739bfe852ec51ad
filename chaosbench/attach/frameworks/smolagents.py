"""smolagents' ToolCallingAgent and CodeAgent."""

import asyncio
import copy
from typing import Any

import smolagents

from chaosbench.attach.frameworks.context import state_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text


def agent_for(agent: Any, admit: Admit) -> Agent | None:
    if not isinstance(agent, smolagents.MultiStepAgent):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        own = episode.state.get("conversation") or episode.state.setdefault("conversation", _with_own_memory(agent))
        given = {} if episode.answers else state_for(episode, text)
        answer = await asyncio.to_thread(own.run, text, reset=False, additional_args=given, return_full_result=False)
        return str(answer) if isinstance(answer, str) else as_text(answer)

    return take_turn


def _with_own_memory(agent: Any) -> Any:
    own = copy.copy(agent)
    own.memory, own.state = smolagents.AgentMemory(agent.system_prompt), {}
    own.logger = smolagents.AgentLogger(smolagents.LogLevel.OFF)
    own.monitor = smolagents.Monitor(agent.model, own.logger)
    own.managed_agents = {name: _with_own_memory(managed) for name, managed in agent.managed_agents.items()}
    if isinstance(getattr(agent, "python_executor", None), smolagents.LocalPythonExecutor):
        own.python_executor = copy.copy(agent.python_executor)
        own.python_executor.state, own.python_executor.custom_tools = dict(agent.python_executor.state), {}
    return own
