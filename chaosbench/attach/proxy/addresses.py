"""What a request's target means: which episode it is of, and which upstream it may go to."""

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

from aiohttp import web

from chaosbench.attach.http.exchange import Routes
from chaosbench.attach.proxy.tunnels import Tunnel
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.addresses import web_url
from chaosbench.scenario.model import Scenario

EPISODE_HEADER = "X-Chaosbench-Episode"
PREFIX = "/_chaosbench"

_OWN = re.compile(rf"{PREFIX}(?:/e/([^/?]+))?(?:/(tools|mcp|ratio|via)(?=[/?]|$))?(.*)", re.DOTALL).match
_ORIGIN = re.compile(r"(?i)(https?://([^/?]*))(.*)", re.DOTALL)
_HOST = re.compile(r"/?([^/?]*)(.*)", re.DOTALL)


class Unattributed(Exception):
    """A request belongs to no episode that is running."""


class Episodes(Protocol):
    def enter(self, key: str | None) -> LiveEpisode:
        """The episode for a request with this key. Raises Unattributed."""

    def leave(self, episode: LiveEpisode) -> None: ...

    def running(self, key: str | None) -> LiveEpisode | None:
        """The episode of a message that is no call, if it has one."""


class RequestTarget(NamedTuple):
    episode: str | None
    door: str | None  # one of the proxy's own: tools, mcp or ratio
    origin: str | None  # where the client meant it to go, if it said
    path: str  # with the query


class Destination(NamedTuple):
    url: str
    configured: bool  # it is at one of the upstreams
    tool: str | None = None
    path_values: dict[str, str] | None = None


def split_origin(url: str) -> tuple[str, str, str]:
    """The origin, its host and port, and the rest."""
    parts = _ORIGIN.match(url)
    assert parts, url
    return parts[1], parts[2], parts[3]


def episode_url(address: str, key: str) -> str:
    return f"http://{address}{PREFIX}/e/{key}"


def via(base: str, url: str) -> str:
    """What stands for `url` at the proxy whose URL is `base`."""
    _, host, rest = split_origin(url)
    return f"{base}/via/{host}{rest}"


class Addresses:
    """`upstream` takes what nothing else claims. `others` are reached by name, as are the scenario's own."""

    def __init__(
        self, scenario: Scenario, upstream: str | None, others: Iterable[str], episode_headers: Iterable[str]
    ) -> None:
        self.upstream = upstream
        self.own = ""  # the proxy's host and port, once it listens
        self._episode_headers = [name.lower() for name in episode_headers]
        self._routes = Routes(scenario.tools)
        self._tools = scenario.tools
        tools = scenario.tools.values()
        self.mcp_urls = list(dict.fromkeys(tool.mcp.url for tool in tools if tool.mcp and tool.mcp.url))
        declared = [tool.url for tool in tools if tool.url]
        self._tool_origins = list(dict.fromkeys(_origin_of(url) for url in declared if "{" not in split_origin(url)[1]))
        self._host_patterns = {re.sub(r"\{\w+\}", "*", split_origin(url)[1].lower()) for url in declared}
        self._has_routes = bool(declared)
        known = [*self._tool_origins, *self.mcp_urls, *others, *([upstream] if upstream else [])]
        self._origins = {split_origin(origin)[1]: origin for origin in map(_origin_of, known)}
        self._upstream_path = split_origin(upstream)[2] if upstream else ""

    def knows(self, host: str) -> bool:
        """Whether a tool, an MCP server or a model is at this host and port."""
        spellings = (host, host.removesuffix(":443"), host.removesuffix(":80"))
        return any(
            name in self._origins or any(fnmatchcase(name, pattern) for pattern in self._host_patterns)
            for name in spellings
        )

    def target(self, request: web.BaseRequest, tunnel: Tunnel | None = None) -> RequestTarget:
        """Raises ValueError for a target that is neither a path nor a URL."""
        path, origin, door = request.raw_path, None, None
        episode = self._key_in(request.headers)
        if tunnel and path.startswith("/"):
            episode = tunnel.episode or episode
            origin = None if tunnel.origin == f"http://{self.own}" else tunnel.origin
        elif not path.startswith("/"):  # the client has this as its http_proxy
            if not _ORIGIN.match(path):
                raise ValueError("the request's target is neither a path nor a URL.")
            episode = proxy_user(request) or episode
            origin, host, path = split_origin(path)
            origin, path = None if host == self.own else _origin_of(origin), "/" + path.removeprefix("/")
        if origin is None and (own := _OWN(path)) and own[3][:1] in ("", "/", "?"):
            episode, door, path = own[1] or episode, own[2], own[3]
            if door == "via" and (named := _HOST.match(path)):
                door, path = None, named[2]
                origin = self._origins.get(named[1].lower()) or _origin_of(f"https://{named[1]}")
        return RequestTarget(episode, door, origin, path)

    def _key_in(self, headers: Mapping[str, str]) -> str | None:
        for name in self._episode_headers:
            if value := headers.get(name):
                return value[3:35] if name == "traceparent" else value  # its trace id
        return None

    def destination(self, method: str, target: RequestTarget) -> Destination | None:
        """None for a bare path that nothing claims."""
        path = target.path
        if target.origin:
            url = target.origin + path
            found = self._routes.match(method, url)
            if found and self.upstream and not self._tools[found[0]].live and not url.startswith(self.upstream):
                url = self._at_upstream(self.upstream, path)  # the declared host may be production
            return Destination(url, target.origin in self._origins.values(), *found or ())
        default = self._at_upstream(self.upstream, path) if self.upstream else None
        if self._has_routes:
            for url in (*([default] if default else ()), *(origin + path for origin in self._tool_origins)):
                if found := self._routes.match(method, url):
                    return Destination(default or url, True, *found)
        if default is None and self.mcp_urls:
            default = next((url for url in self.mcp_urls if split_origin(url)[2] == path), None)
        return Destination(default, True) if default else None

    def _at_upstream(self, upstream: str, path: str) -> str:
        if self._upstream_path:
            # An upstream that is one endpoint, as an MCP server is, answers at the root and at its own path.
            bare, mark, query = path.partition("?")
            if bare in ("/", self._upstream_path):
                return upstream + mark + query
        return upstream + path


def _origin_of(url: str) -> str:
    return web_url(split_origin(url)[0])


def proxy_user(request: web.BaseRequest) -> str | None:
    """The user name in the client's http_proxy, which can carry an episode."""
    with suppress(ValueError):
        written = request.headers.get("Proxy-Authorization", "").partition(" ")[2]
        return b64decode(written).decode().partition(":")[0] or None
    return None
