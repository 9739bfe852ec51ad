"""Runs a scenario's stdio servers for command agents, which reach them through the bridge."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from chaosbench.attach.external.children import LONGEST_LINE, Child
from chaosbench.attach.mcp import bridge
from chaosbench.attach.mcp.messages import parse
from chaosbench.attach.mcp.over_stdio import StdioRelay
from chaosbench.attach.proxy.addresses import Episodes, Unattributed
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.scenario.addresses import expanded


class StdioHost:
    def __init__(self, harness: Harness, episodes: Episodes) -> None:
        self._harness = harness
        self._episodes = episodes
        declared = (tool.mcp for tool in harness.scenario.tools.values() if tool.mcp)
        self._servers = {tuple(server.command): server for server in declared if server.command}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        listener = await asyncio.start_server(self._connected, "127.0.0.1", 0, limit=LONGEST_LINE)
        self._port = listener.sockets[0].getsockname()[1]
        with closing(listener), TemporaryDirectory(prefix="chaosbench-") as self._folder:
            yield

    def write_launcher(self, key: str) -> Path:
        """A program that knows its episode, since MCP clients don't pass their environment on."""
        words = [sys.executable, "-I", "-S", bridge.__file__, str(self._port), key]
        path = Path(self._folder, key)
        path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n', encoding="utf-8")
        path.chmod(0o700)
        return path

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, Unattributed, asyncio.CancelledError):
            match parse(await reader.readline()):
                case [str(key), list(command)]:
                    episode = self._episodes.enter(key)
                    try:
                        await self._serve(episode, key, tuple(command), reader, writer)
                    finally:
                        self._episodes.leave(episode)

    async def _serve(
        self,
        episode: LiveEpisode,
        key: str,
        command: tuple[str, ...],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        if not command and len(self._servers) == 1:
            [command] = self._servers
        if command not in self._servers and (command or self._servers):
            known = " or ".join(f"`{shlex.join(declared)}`" for declared in self._servers) or "nothing"
            return episode.setup_problem(f"CHAOSBENCH_MCP_COMMAND was refused. Follow it with {known}, as under `mcp`.")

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
                    return episode.end("harness_error", f"the MCP server {command[0]} can't start: {error.strerror}")
                server = await stack.enter_async_context(child)
            if code := await StdioRelay(self._harness, self._episodes, key, server, send).run(reader):
                episode.end("harness_error", f"the MCP server `{shlex.join(command)}` exited with code {code}")
        return None
