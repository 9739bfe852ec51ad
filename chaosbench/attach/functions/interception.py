"""Function tools, intercepted where they stand."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.process import BaseProcess

from chaosbench.attach.functions.call import Route, RouteUnderTest, dispatch, finished, running_live
from chaosbench.attach.functions.code_swap import swapped
from chaosbench.attach.functions.episode_caches import cached_per_episode
from chaosbench.attach.functions.episode_threads import follow_threads_for_good, following_threads, uncap_anyio_threads
from chaosbench.attach.functions.local_tools import redefined
from chaosbench.attach.functions.routing import FunctionTools, named_functions
from chaosbench.attach.functions.targets import Target
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.patches import patched, shared
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of


@contextmanager
def watching_functions(harness: Harness) -> Iterator[None]:
    """Record the calls of the functions that the scenario names, in production. All of them really run."""
    with ExitStack() as stack:
        stack.enter_context(following_threads())
        for route in _routes(Route, harness, named_functions(harness.scenario)):
            stack.enter_context(swapped(route.target.function, dispatch, route, stays=False))
        yield


@contextmanager
def intercepting_functions(harness: Harness, tools: FunctionTools) -> Iterator[None]:
    """Also keeps an episode with its threads, which logs and HTTP need even where no function is a tool."""
    routes = _routes(RouteUnderTest, harness, tools.targets)
    follow_threads_for_good()
    with ExitStack() as stack:
        for route in sorted(routes, key=lambda route: route.target.defined_in is None):
            if enclosing := route.target.defined_in:
                stack.enter_context(redefined(enclosing, route.target.function, partial(dispatch, (route,))))
            else:
                stack.enter_context(swapped(route.target.function, dispatch, route, stays=True))
        for cache in {cache for route in routes for cache in route.target.caches}:
            stack.enter_context(cached_per_episode(cache))
        if routes:
            stack.enter_context(_reporting_processes())
        if routes or "anyio" in sys.modules:
            uncap_anyio_threads()
        stack.callback(finished.add, harness)
        yield


def _routes(kind: type[Route], harness: Harness, tools: dict[str, list[Target]]) -> list[Route]:
    routes: dict[object, Route] = {}
    problems = []
    for name, targets in tools.items():
        for target in targets:
            try:
                route = kind(harness, name, target)
            except ValueError as why:
                problems.append(f"tools.{name}: {why}.")
                continue
            first = routes.setdefault(target.identity, route)
            if first.name != name:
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
        if (episode := current.get()) and not (in_mock.get() or running_live.get()):
            episode.setup_problem(
                "The agent started a process, in which function tools can't be intercepted. "
                "Use threads, or name the function that starts the process as the tool."
            )
        start(process)

    with patched(BaseProcess, "start", start_and_report):
        yield
