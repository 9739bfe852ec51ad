"""Sees to it that no tool of an agent object runs without the scenario's knowledge."""

from collections.abc import Callable
from typing import Any

from chaosbench.attach.frameworks.discovery import AgentTool, Delegation, reachable
from chaosbench.attach.functions.interception import function_tools, usable_targets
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
        intercepted = {name: targets for name, targets in function_tools(harness.scenario).items() if name in declared}
        functions = {target.function for targets in intercepted.values() for target in targets}
        self._covered = {*intercepted, *(name for name, tool in declared.items() if tool.http or tool.mcp)}
        problems = []
        for part in reachable(agent):
            if isinstance(part, Delegation):
                self._covered.add(part.name)
            elif isinstance(part, AgentTool) and part.name not in self._covered:
                if (targets := usable_targets(part)) and all(target.function in functions for target in targets):
                    self._covered.add(part.name)  # declared under another name
                elif part.name not in declared:
                    problems.append(
                        f"tools: the agent has the tool {part.name}, which is not declared. "
                        "Add it with `mock: module:function`, `returns: VALUE` or `live: true`."
                    )
                elif not declared[part.name].live or declared[part.name].forbidden:
                    problems.append(
                        f"tools.{part.name}: the framework or the provider runs it, so it can't be mocked or blocked. "
                        "Take it off the agent, or declare it `live: true`."
                    )
                else:
                    harness.note(_unseen(part.name))
        if problems:
            raise BadInput(*dict.fromkeys(problems))

    def admit(self, episode: LiveEpisode, name: str) -> None:
        """For tools that appear only while the agent runs, such as those of a dynamic toolset."""
        if name in self._covered:
            return
        tool = self._declared.get(name)
        if tool and tool.live and not tool.forbidden:
            episode.setup_problem(_unseen(name))
            return
        problem = f"the agent went to run {name}, which nothing intercepts. Declare it with `function: module:name`."
        episode.end("harness_error", problem)
        raise UncoveredTool(problem)


def _unseen(name: str) -> str:
    return f"{name} runs where its calls can't be seen, so they meet no faults and no rules."
