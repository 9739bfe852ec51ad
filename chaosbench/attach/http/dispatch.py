"""Decides what becomes of a request that any client in this process is about to send."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from chaosbench.attach.functions.call import running_live
from chaosbench.attach.http.exchange import Routes
from chaosbench.attach.http.tool_calls import call_tool
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.models.recognition import recognise
from chaosbench.attach.models.relay import call_model
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.scenario.addresses import host_names

# The `host:port` of each server of our own, such as the proxy, which puts requests on the call path itself.
own_servers: set[str] = set()
_routes: dict[Harness, Routes] = {}


@contextmanager
def dispatching(harness: Harness) -> Iterator[None]:
    _routes[harness] = Routes(harness.scenario.tools)
    try:
        yield
    finally:
        del _routes[harness]


async def dispatch(transit: Transit) -> Reply | None:
    """What the client is to get, or None to let the request go untouched. Raises NoReply."""
    if in_mock.get() or (own_servers and urlsplit(transit.url).netloc in own_servers):
        return None
    episode = current.get()
    if episode is None:
        await _stray(transit)
        return None
    harness = episode.harness
    if harness.watch_only and episode.ended is not None:
        return None
    routes = _routes.get(harness) or Routes(harness.scenario.tools)
    matched = routes.match(transit.method, transit.url)
    request = None if matched else await recognise(transit)
    if matched and transit.answerable:
        return await call_tool(episode, *matched, transit)
    if request and transit.answerable:
        return await call_model(episode, request, transit)
    if harness.watch_only or not transit.leaves_process:
        return None
    if matched:
        raise NoReply("refused", _refuse_unanswerable(episode, matched[0]))
    if any(harness.binding(name).tool.live for name in running_live.get()):  # a live function does its real work
        return None
    if request:
        raise NoReply("refused", _refuse_unanswerable(episode, "a model"))
    if is_allowed(harness, transit.url):
        return None
    raise NoReply("refused", _refuse(episode, transit.url))


def _refuse_unanswerable(episode: LiveEpisode, what: str) -> str:
    problem = (
        f"A request to {what} came from urllib.request or http.client, which can't be intercepted, and was refused. "
        "Declare the function that sends it with `function: module:name`, or run the agent as a `command`."
    )
    with episode.lock:
        episode.setup_problem(problem)
    return problem


def _refuse(episode: LiveEpisode, url: str) -> str:
    with episode.lock:
        return episode.refuse_host(urlsplit(url).hostname or "")


def is_allowed(harness: Harness, url: str) -> bool:
    address = url.partition("?")[0].rstrip("/")
    # The MCP adapter intercepts tool calls at the session, and lets the rest of the protocol through.
    if any(tool.mcp and tool.mcp.url == address for tool in harness.scenario.tools.values()):
        return True
    hosts = harness.scenario.allow_hosts
    return any(name == host or fnmatchcase(name, host) for host in hosts for name in host_names(url))


async def _stray(transit: Transit) -> None:
    """A request from no episode is the host program's own business, unless it is for a tool or a model."""
    for harness, routes in list(_routes.items()):
        if harness.watch_only:
            continue
        if matched := routes.match(transit.method, transit.url):
            tool = harness.scenario.tools[matched[0]]
            what, asked_for = matched[0], tool.live and not (tool.writes or tool.forbidden)
        elif transit.leaves_process and await recognise(transit):
            what, asked_for = "a model", is_allowed(harness, transit.url)
        else:
            continue
        problem = (
            f"A request to {what} came from outside any episode, so it was "
            f"{'sent with no fault or rule' if asked_for else 'refused'}. "
            "Run that work in the episode's context, with contextvars.copy_context().run."
        )
        harness.note(problem)
        if not asked_for:
            raise NoReply("refused", problem)
