"""Decides what becomes of a request that any client in this process is about to send."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary, WeakSet

from chaosbench.attach.containment.callers import users_line
from chaosbench.attach.containment.refusals import container, is_listed, refuse, refuse_request
from chaosbench.attach.http.exchange import Routes
from chaosbench.attach.http.tool_calls import call_tool
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.models.other_traffic import hold_to_limits
from chaosbench.attach.models.recognition import recognise
from chaosbench.attach.models.relay import call_model
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.scenario.addresses import host_names

# The `host:port` of each server of our own, such as the proxy, which puts requests on the call path itself.
own_servers: set[str] = set()
_DOWNLOADS = ("openaipublic.blob.core.windows.net",)  # tiktoken's vocabularies, which frameworks fetch on first use
# By harness, what is told the method and the URL of each request that is refused.
on_refusal: WeakKeyDictionary[Harness, Callable[[str, str], None]] = WeakKeyDictionary()
_routes: dict[Harness, Routes] = {}
_under_test: WeakSet[Harness] = WeakSet()  # also after their runs, for the threads that outlive those


@contextmanager
def dispatching(harness: Harness, under_test: bool) -> Iterator[None]:
    _routes[harness] = Routes(harness.scenario.tools)
    if under_test:
        _under_test.add(harness)
    try:
        yield
    finally:
        del _routes[harness]


def in_episode_under_test() -> bool:
    return (episode := current.get()) is not None and episode.harness in _under_test


async def dispatch(transit: Transit) -> Reply | None:
    """What the client is to get, or None to let the request go untouched. Raises NoReply."""
    if in_mock.get() or (own_servers and urlsplit(transit.url).netloc in own_servers):
        return None
    episode = current.get()
    if episode is None:
        await _stray(transit)
        return None
    harness = episode.harness
    if episode.ended is not None and harness not in _under_test:
        return None
    routes = _routes.get(harness) or Routes(harness.scenario.tools)
    matched = routes.match(transit.method, transit.url)
    request = None if matched else await recognise(transit)
    if matched and transit.answerable:
        return await call_tool(episode, *matched, transit)
    if request and transit.answerable:
        return await call_model(episode, request, transit)
    if harness in _under_test and (matched or (request and container())):
        problem = (
            f"A request to {matched[0] if matched else 'a model'} came from urllib.request or http.client, "
            f"which can't be intercepted, and was refused{users_line()}. "
            "Declare the function that sends it with `function: module:name`, or run the agent as a `command`."
        )
        raise NoReply("refused", refuse(harness, problem))
    _contain(transit)
    return await hold_to_limits(episode, transit) if harness in _under_test and transit.leaves_process else None


def _contain(transit: Transit) -> None:
    if transit.leaves_process and (harness := container()) and not is_allowed(harness, transit.url):
        if tell := on_refusal.get(harness):
            tell(transit.method, transit.url)
        raise NoReply("refused", refuse_request(harness, current.get(), *host_names(transit.url), place=users_line()))


def is_allowed(harness: Harness, url: str) -> bool:
    address = url.partition("?")[0].rstrip("/")
    # The MCP adapter intercepts tool calls at the session, and lets the rest of the protocol through.
    if any(tool.mcp and tool.mcp.url == address for tool in harness.scenario.tools.values()):
        return True
    return is_listed(host_names(url), (*harness.scenario.allow_hosts, *_DOWNLOADS))


async def _stray(transit: Transit) -> None:
    """A request from no episode is a host program's own business, unless it is for a tool or a model."""
    for harness, routes in list(_routes.items()):
        if harness not in _under_test:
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
        return
    _contain(transit)
