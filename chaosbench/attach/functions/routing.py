"""Works out which function each tool is: the one named with `function:`, or the one that the agent holds."""

from typing import Any

from chaosbench.attach.containment.refusals import is_listed
from chaosbench.attach.frameworks.discovery import AgentTool
from chaosbench.attach.functions.local_tools import local_targets
from chaosbench.attach.functions.search import AgentParts, reference_to, same_name
from chaosbench.attach.functions.targets import Target, targets_of
from chaosbench.errors import BadInput
from chaosbench.scenario.agents import OutsideAgent
from chaosbench.scenario.code import name_of, resolve
from chaosbench.scenario.model import Scenario


def named_functions(scenario: Scenario) -> dict[str, list[Target]]:
    """Give the targets of each `function:`. Raises BadInput for those that can't be intercepted."""
    problems: list[str] = []
    found = {
        name: _targets(name, resolve(tool.function), _last_name(tool.function), problems)
        for name, tool in scenario.tools.items()
        if tool.function is not None
    }
    if problems:
        raise BadInput(*problems)
    return found


class FunctionTools:
    """Raises BadInput for a tool that can't be intercepted."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.targets = named_functions(scenario)
        self.parts = AgentParts(resolve(scenario.agent))
        # Then a tool that is declared with no route is called by its name: through `tools`, or at the proxy.
        self.by_name = isinstance(scenario.agent, OutsideAgent) or self.parts.reaches_tools_by_name
        self._add_held()
        for name in () if self.by_name else self._without_route():
            classes = [target for tool in self.parts.tool_classes(name) for target in usable_targets(tool)]
            self.targets[name] = classes or local_targets(self.parts.functions, name)
        self.targets = {name: targets for name, targets in self.targets.items() if targets}
        for target in (target for targets in self.targets.values() for target in targets):
            if target.receiver is not None:
                target.siblings = [part for part in self.parts.all if type(part) is type(target.receiver)]

    def _add_held(self) -> None:
        tools = self._scenario.tools
        named = [target for targets in self.targets.values() for target in targets]
        # An undeclared tool is intercepted only to be refused, unless it may be the way to a declared service.
        has_services = any(tool.http or tool.mcp for tool in tools.values())
        problems: list[str] = []
        for held in self.parts.tools:
            name = self.declared_as(held.name)
            if name and held.functions and not (tools[name].http or tools[name].mcp):
                self.targets.setdefault(name, []).extend(_targets(name, held, held.name, problems))
            elif not (name or has_services or is_listed([held.name], self._scenario.allow_tools)):
                unnamed = (each for each in usable_targets(held) if not any(known.includes(each) for known in named))
                self.targets.setdefault(held.name, []).extend(unnamed)
        if problems:
            raise BadInput(*problems)

    def declared_as(self, name: str) -> str | None:
        tools = self._scenario.tools
        return name if name in tools else next((known for known in tools if same_name(known, name)), None)

    def is_intercepted(self, function: Any, name: str) -> bool:
        """Whether the function, or the framework's tool, is a declared tool under any name."""
        known = [target for tool, targets in self.targets.items() if tool in self._scenario.tools for target in targets]
        targets = usable_targets(function, name)
        return bool(targets) and all(any(each.includes(target) for each in known) for target in targets)

    def _without_route(self) -> list[str]:
        tools = self._scenario.tools
        return [name for name, tool in tools.items() if not (tool.http or tool.mcp or self.targets.get(name))]

    def no_route(self, name: str) -> str:
        """Say that the tool has no route, and how to give it one."""
        tool = self._scenario.tools[name]
        mock = resolve(tool.mock)
        references = (reference_to(function) for function in self.parts.called(name) if function is not mock)
        if reference := next(filter(None, references), None):
            fix = f"Add `function: {reference}`."
        else:
            fix = "Say where the agent reaches it with `function`, `http` or `mcp`, or remove it."
        instead = "block it" if tool.forbidden else "its mock"
        return f"tools.{name}: nothing leads the agent's calls to {instead}, so the real tool would run. {fix}"

    def refuse_unrouted(self) -> None:
        """Raise BadInput for each mocked tool that no call could reach."""
        if self.by_name or self.parts.only_talks:
            return
        tools, held = self._scenario.tools, {self.declared_as(tool.name) for tool in self.parts.tools}
        # One that the agent holds, but its provider runs, is refused in other words.
        unrouted = [name for name in self._without_route() if name not in held]
        if names := [name for name in unrouted if tools[name].is_mocked and not tools[name].forbidden]:
            raise BadInput(*map(self.no_route, names))


def usable_targets(held: Any, name: str = "") -> list[Target]:
    try:
        return targets_of(held, held.name if isinstance(held, AgentTool) else name)
    except ValueError:
        return []


def _targets(name: str, named: Any, known_as: str, problems: list[str]) -> list[Target]:
    try:
        return targets_of(named, known_as)
    except ValueError as why:
        problems.append(f"tools.{name}: can't be intercepted, since {why}. Name a function that calls it.")
        return []


def _last_name(reference: Any) -> str:
    return name_of(reference).replace(":", ".").rpartition(".")[2]
