"""Sees to it that no tool of an agent object runs without the scenario's knowledge."""

from collections.abc import Callable
from typing import Any

from chaosbench.attach.containment.refusals import is_listed, refuse, yaml_list
from chaosbench.attach.frameworks.discovery import AgentTool, Delegation
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput

# Told a tool's name just before the framework runs it. It raises if the tool must not run.
Admit = Callable[[LiveEpisode, str], None]


class UncoveredTool(Exception):
    pass


class Coverage:
    def __init__(self, agent: Any, harness: Harness) -> None:
        self._declared = declared = harness.scenario.tools
        self._allowed = harness.scenario.allow_tools
        functions = FunctionTools(harness.scenario)
        self._covered = {name for name, tool in declared.items() if tool.http or tool.mcp or name in functions.targets}
        problems = []
        for part in functions.parts.all:
            if isinstance(part, Delegation):
                self._covered.add(part.name)
            elif isinstance(part, AgentTool):
                name = functions.declared_as(part.name)
                is_allowed = name is None and is_listed([part.name], self._allowed)
                if name in self._covered or is_allowed or functions.is_intercepted(part, part.name):
                    self._covered.add(part.name)
                elif name is None:
                    problems.append(
                        f"tools: the agent has the tool {part.name}, which is not declared. "
                        "Add it with `mock: module:function`, `returns: VALUE` or `live: true`."
                    )
                elif not declared[name].live or declared[name].forbidden:
                    problems.append(
                        f"tools.{name}: the framework or the provider runs it, so it can't be mocked or blocked. "
                        f"Take it off the agent, or replace its declaration with {yaml_list('allow_tools', name)}."
                    )
                else:
                    harness.note(_unseen(name))
        if problems:
            raise BadInput(*dict.fromkeys(problems))

    def admit(self, episode: LiveEpisode, name: str) -> None:
        """Check a tool that appears only while the agent runs, such as one of a dynamic toolset."""
        tool = self._declared.get(name)
        if name in self._covered or (tool is None and is_listed([name], self._allowed)):
            return
        if tool and tool.live and not tool.forbidden:
            episode.setup_problem(_unseen(name))
            return
        problem = f"the agent went to run {name}, which nothing intercepts. Declare it with `function: module:name`."
        episode.end("harness_error", problem)
        raise UncoveredTool(refuse(episode.harness, problem, episode))


def _unseen(name: str) -> str:
    return f"{name} runs where its calls can't be seen, so they meet no faults and no rules."
