"""Function tools, intercepted where they stand: named with `function:`, or found on the agent by their names."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.process import BaseProcess
from typing import Any

from chaosbench.attach.frameworks.discovery import tools_of
from chaosbench.attach.functions.call import Route, dispatch, finished, running_live
from chaosbench.attach.functions.code_swap import swapped
from chaosbench.attach.functions.episode_caches import cached_per_episode
from chaosbench.attach.functions.episode_threads import follow_threads_for_good, following_threads, uncap_anyio_threads
from chaosbench.attach.functions.targets import Target, targets_of
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.patches import patched, shared
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of, resolve
from chaosbench.scenario.model import Scenario


@contextmanager
def intercepting_functions(harness: Harness) -> Iterator[None]:
    """Also keeps an episode with its threads, which logs and HTTP need even where no function is a tool."""
    routes = _routes(harness)
    with ExitStack() as stack:
        stack.enter_context(following_threads())
        for route in routes:
            stack.enter_context(swapped(route.target.function, dispatch, route, stays=not harness.watch_only))
        if not harness.watch_only:
            follow_threads_for_good()
            for cache in {cache for route in routes for cache in route.target.caches}:
                stack.enter_context(cached_per_episode(cache))
            if routes:
                stack.enter_context(_reporting_processes())
            if routes or "anyio" in sys.modules:
                uncap_anyio_threads()
            stack.callback(finished.add, harness)
        yield


def function_tools(scenario: Scenario, on_agent: bool = True) -> dict[str, list[Target]]:
    """The functions to intercept for each tool. Raises BadInput for those that can't be."""
    found: dict[str, list[Target]] = {}
    problems = []

    def add(name: str, named: Any, known_as: str) -> None:
        try:
            found.setdefault(name, []).extend(targets_of(named, known_as))
        except ValueError as why:
            problems.append(f"tools.{name}: can't be intercepted, since {why}. Name a function that calls it.")

    for name, tool in scenario.tools.items():
        if tool.function is not None:
            add(name, resolve(tool.function), name_of(tool.function).replace(":", ".").rpartition(".")[2])
    named = {target.function for targets in found.values() for target in targets}
    # An undeclared tool is intercepted only to be refused, unless it may be the way to a declared service.
    has_services = any(tool.http or tool.mcp for tool in scenario.tools.values())
    for held in tools_of(resolve(scenario.agent)) if on_agent else ():
        declared = scenario.tools.get(held.name)
        if declared and held.functions and not (declared.http or declared.mcp):
            add(held.name, held, held.name)
        elif not declared and not has_services:
            found.setdefault(held.name, []).extend(t for t in usable_targets(held) if t.function not in named)
    if problems:
        raise BadInput(*problems)
    return {name: _distinct(targets) for name, targets in found.items() if targets}


def usable_targets(held: Any) -> list[Target]:
    try:
        return targets_of(held, held.name)
    except ValueError:
        return []


def _distinct(targets: list[Target]) -> list[Target]:
    return list({(target.function, id(target.receiver)): target for target in targets}.values())


def _routes(harness: Harness) -> list[Route]:
    routes: dict[tuple[Any, int], Route] = {}
    problems = []
    for name, targets in function_tools(harness.scenario, on_agent=not harness.watch_only).items():
        for target in targets:
            try:
                route = Route(harness, name, target)
            except ValueError as why:
                problems.append(f"tools.{name}: {why}.")
                continue
            first = routes.setdefault((target.function, id(target.receiver)), route)
            if first is not route:
                problems.append(
                    f"tools.{name}: it and {first.name} are both {name_of(target.function)}, so their calls can't be "
                    "told apart. Give each a function of its own."
                )
    if problems:
        raise BadInput(*dict.fromkeys(problems))
    return list(routes.values())


@shared
@contextmanager
def _reporting_processes() -> Iterator[None]:
    start = BaseProcess.start

    def start_and_report(process: BaseProcess) -> None:
        episode = current.get()
        if episode and not (episode.harness.watch_only or in_mock.get() or running_live.get()):
            episode.setup_problem(
                "The agent started a process, in which function tools can't be intercepted. "
                "Use threads, or name the function that starts the process as the tool."
            )
        start(process)

    with patched(BaseProcess, "start", start_and_report):
        yield
