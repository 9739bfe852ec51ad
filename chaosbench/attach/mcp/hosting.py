"""Runs a scenario's stdio servers for command agents, which reach them through the bridge."""

import asyncio
import os
import shlex
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from typing import Any

from chaosbench.attach.external.agent_proxy import KeyedEpisodes
from chaosbench.attach.external.children import LONGEST_LINE, Child
from chaosbench.attach.mcp.links import note_link
from chaosbench.attach.mcp.messages import parse
from chaosbench.attach.mcp.over_stdio import StdioRelay
from chaosbench.attach.proxy.addresses import Unattributed
from chaosbench.engine.harness import Harness
from chaosbench.scenario.addresses import expanded


class StdioHost:
    def __init__(self, harness: Harness, episodes: KeyedEpisodes) -> None:
        self._harness = harness
        self._episodes = episodes
        self._links: set[asyncio.Task[Any]] = set()
        declared = (tool.mcp for tool in harness.scenario.tools.values() if tool.mcp)
        self._servers = {tuple(server.command): server for server in declared if server.command}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        listener = await asyncio.start_server(self._connected, "127.0.0.1", 0, limit=LONGEST_LINE)
        self.port = listener.sockets[0].getsockname()[1]
        with closing(listener):
            try:
                yield
            finally:
                for link in self._links:
                    link.cancel()
                await asyncio.gather(*self._links, return_exceptions=True)

    @property
    def commands(self) -> Collection[tuple[str, ...]]:
        return self._servers.keys()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = asyncio.current_task()
        assert link
        self._links.add(link)
        link.add_done_callback(self._links.discard)
        with closing(writer), suppress(ConnectionError, Unattributed, asyncio.CancelledError), ExitStack() as stack:
            match parse(await reader.readline()):
                case [str(key), list(command)]:
                    if not self._episodes.outlives_episodes(key):  # then the link ends with the turn
                        stack.callback(self._episodes.leave, self._episodes.enter(key))
                    if problem := await self._serve(key, tuple(command), reader, writer):
                        self._report(key, problem)

    def _report(self, key: str, problem: str) -> None:
        if episode := self._episodes.running(key):
            episode.setup_problem(problem)
            episode.end("harness_error", problem)
        else:
            self._harness.note(problem)

    async def _serve(
        self, key: str, command: tuple[str, ...], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> str | None:
        """Relay one link to its end. Gives what was wrong with the set-up, if anything."""
        if not command and len(self._servers) == 1:
            [command] = self._servers
        if command not in self._servers and (command or self._servers):
            known = " or ".join(f"`{shlex.join(declared)}`" for declared in self._servers) or "nothing"
            return f"CHAOSBENCH_MCP_COMMAND was refused. Follow it with {known}, as under `mcp`."

        note_link(self._harness, command)

        async def send(line: bytes) -> None:
            if not writer.is_closing():
                writer.write(line)
                await writer.drain()

        async with AsyncExitStack() as stack:
            server = None
            if command:
                env = {**os.environ, **expanded(self._servers[command].env)}
                try:
                    child = Child(command, self._harness.scenario.folders[0], env, capture_stderr=False)
                except OSError as error:
                    return f"The MCP server {command[0]} can't start: {error.strerror}. Fix its command under `mcp`."
                server = await stack.enter_async_context(child)
            if code := await StdioRelay(self._harness, self._episodes, key, server, send).run(reader):
                return f"The MCP server `{shlex.join(command)}` exited with code {code}. Run it by hand to see why."
        return None
