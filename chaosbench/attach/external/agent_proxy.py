"""What command and url agents share: a proxy of their own, and a key by which it knows each episode."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from chaosbench.attach.http.dispatch import own_servers
from chaosbench.attach.proxy.addresses import EPISODE_HEADER, Unattributed, episode_url, via
from chaosbench.attach.proxy.authority import Authority, ca_files
from chaosbench.attach.proxy.server import Proxy
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import BadInput
from chaosbench.scenario.addresses import base_url, expanded
from chaosbench.scenario.agents import OutsideAgent

_MODEL_URLS = {"OPENAI_BASE_URL": "https://api.openai.com/v1", "ANTHROPIC_BASE_URL": "https://api.anthropic.com"}
_UNATTRIBUTED = (
    f"A request named no episode, and was refused. Have the agent pass on the {EPISODE_HEADER} header, "
    "or use the URLs that come with each turn, or run with --concurrency 1."
)
_TOO_EARLY = (
    "The service sent a request as it started, outside any episode, and it was refused. "
    "Have it wait for the first turn, or list the host under `allow_hosts`."
)


class AgentFailed(Exception):
    """The agent gave no answer."""


class KeyedEpisodes:
    """A key is 32 hex digits, as a W3C trace id is, and is new for each attempt at an episode."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._prefix = secrets.token_hex(4)
        self._running: dict[str, LiveEpisode] = {}
        self._handlers: dict[LiveEpisode, list[asyncio.Task[Any] | None]] = {}
        self._overlapped = False
        self._standing: dict[str | None, str] = {}  # for each service's own key, that of its latest episode

    def new_standing_key(self) -> str:
        """A key for a process that outlives episodes. It stands for whichever one the process is serving."""
        key = self._new_key()
        self._standing[key] = ""
        return key

    def outlives_episodes(self, key: str) -> bool:
        return key in self._standing

    def is_ours(self, key: str) -> bool:
        return key.startswith(self._prefix)

    def _new_key(self) -> str:
        return self._prefix + secrets.token_hex(12)

    @contextmanager
    def turn(self, episode: LiveEpisode, standing_key: str | None = None) -> Iterator[str]:
        """Give the episode's key. Requests that are still open at the end of the turn are dropped."""
        key = episode.state.setdefault("key", self._new_key())
        if standing_key:
            self._standing[standing_key] = key
        self._running[key], self._handlers[episode] = episode, []
        self._overlapped |= len(self._running) > 1
        try:
            yield key
        finally:
            del self._running[key]
            for handler in self._handlers.pop(episode):
                if handler:
                    handler.cancel()

    def running(self, key: str | None) -> LiveEpisode | None:
        if key and self.is_ours(key):
            return self._running.get(self._standing.get(key, key))
        return next(iter(self._running.values())) if len(self._running) == 1 and not self._overlapped else None

    def enter(self, key: str | None) -> LiveEpisode:
        if (episode := self.running(key)) is None:
            if key and self.is_ours(key) and self._standing.get(key) != "":
                raise Unattributed("this episode is over.")
            problem = _TOO_EARLY if key in self._standing else _UNATTRIBUTED
            self._harness.note(problem)
            raise Unattributed(problem)
        self._handlers[episode].append(asyncio.current_task())
        return episode

    def leave(self, episode: LiveEpisode) -> None:
        if episode in self._handlers and asyncio.current_task() in self._handlers[episode]:
            self._handlers[episode].remove(asyncio.current_task())


class AgentProxy:
    def __init__(self, harness: Harness, spec: OutsideAgent) -> None:
        harness.real_waits |= spec.real_waits
        self.episodes = KeyedEpisodes(harness)
        self.address = ""
        self._base_urls = {name: _model_url(name) for name in _MODEL_URLS if name not in spec.base_urls}
        self._base_urls |= spec.base_urls
        self.authority = Authority() if spec.command else None  # only a child of ours can be made to trust it
        self._proxy = Proxy(
            harness,
            self.episodes,
            others=[*_MODEL_URLS.values(), *self._base_urls.values()],
            episode_headers=(EPISODE_HEADER, "traceparent"),
            authority=self.authority,
            trusted=ca_files(os.environ) + ca_files(expanded(spec.env), harness.scenario.folders[0]),
        )

    @asynccontextmanager
    async def listening(self, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[None]:
        # Handlers take their context from here, and what they send is not the agent's doing.
        with in_mock.set(True):
            async with self._proxy.listening(host, port) as self.address:
                own_servers.add(self.address)  # a service under test may live in this process
                try:
                    yield
                finally:
                    own_servers.discard(self.address)

    def stands_for(self, host: str) -> bool:
        """Whether a tool, an MCP server or a model is at this host and port."""
        return self._proxy.addresses.knows(host)

    def urls(self, key: str) -> dict[str, str]:
        """An episode's own URLs, by the name of the variable for each."""
        base = episode_url(self.address, key)
        servers = self._proxy.addresses.mcp_urls
        return {
            "CHAOSBENCH_URL": base,
            "CHAOSBENCH_TOOLS_URL": f"{base}/tools",
            "CHAOSBENCH_MCP_URL": via(base, servers[0]) if servers else f"{base}/mcp",
            **{name: via(base, url) for name, url in self._base_urls.items()},
        }


def _model_url(name: str) -> str:
    try:
        return base_url(os.environ.get(name) or _MODEL_URLS[name])
    except ValueError as problem:
        raise BadInput(f"{name} in the environment: {problem}") from None
