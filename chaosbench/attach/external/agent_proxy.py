"""What command and url agents share: a proxy of their own, and a key by which it knows each episode."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from chaosbench.attach.http.dispatch import own_servers
from chaosbench.attach.proxy.addresses import EPISODE_HEADER, Unattributed, episode_url, via
from chaosbench.attach.proxy.server import Proxy
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import BadInput
from chaosbench.scenario.addresses import base_url
from chaosbench.scenario.agents import OutsideAgent

_MODEL_URLS = {"OPENAI_BASE_URL": "https://api.openai.com/v1", "ANTHROPIC_BASE_URL": "https://api.anthropic.com"}
_UNATTRIBUTED = (
    f"A request named no episode, and was refused. Have the agent pass on the {EPISODE_HEADER} header, "
    "or use the URLs that come with each turn, or run with --concurrency 1."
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

    @contextmanager
    def turn(self, episode: LiveEpisode) -> Iterator[str]:
        """Gives the episode's key. Requests that are still open at the end of the turn are dropped."""
        key = episode.state.setdefault("key", self._prefix + secrets.token_hex(12))
        self._running[key], self._handlers[episode] = episode, []
        self._overlapped |= len(self._running) > 1
        try:
            yield key
        finally:
            del self._running[key]
            for handler in self._handlers.pop(episode):
                if handler:
                    handler.cancel()

    def enter(self, key: str | None) -> LiveEpisode:
        if not (key and key.startswith(self._prefix)):
            if len(self._running) != 1 or self._overlapped:
                self._harness.note(_UNATTRIBUTED)
                raise Unattributed(_UNATTRIBUTED)
            [key] = self._running
        if key not in self._running:
            raise Unattributed("this episode is over.")
        episode = self._running[key]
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
        self._proxy = Proxy(
            harness, self.episodes, others=self._base_urls.values(), episode_headers=(EPISODE_HEADER, "traceparent")
        )

    @asynccontextmanager
    async def listening(self, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[None]:
        # Handlers take their context from here, and what they send is not the agent's doing.
        token = in_mock.set(True)
        try:
            async with self._proxy.listening(host, port) as self.address:
                own_servers.add(self.address)  # a service under test may live in this process
                yield
        finally:
            own_servers.discard(self.address)
            in_mock.reset(token)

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
