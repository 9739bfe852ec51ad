"""Contains Python and Node children. A file that they load as they start asks here before they reach outside."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

from chaosbench.attach.containment import children, connections, databases
from chaosbench.attach.containment.callers import short_path
from chaosbench.attach.containment.refusals import needs_no_stop, refusal_of, refuse
from chaosbench.attach.external.agent_proxy import AgentProxy
from chaosbench.attach.external.children import LONGEST_LINE
from chaosbench.attach.mcp.links import why_unreachable
from chaosbench.attach.mcp.messages import parse
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness

MCP_PROGRAM = "chaosbench-mcp"
ALLOWED = "allowed"  # any other answer is the message to fail with


class Questions:
    """Each is one line, as the bridge writes it: [KEY, [KIND, FOLDER, FILE:LINE, DETAIL...]]."""

    def __init__(self, harness: Harness, proxy: AgentProxy) -> None:
        self._harness, self._proxy = harness, proxy
        self._objections: dict[str, Callable[..., str | None]] = {
            "host": self._host,
            "command": self._command,
            "database": self._database,
        }

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        with closing(await asyncio.start_server(self._answer, "127.0.0.1", 0, limit=LONGEST_LINE)) as listener:
            self.port = listener.sockets[0].getsockname()[1]
            yield

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            match parse(await reader.readline()):
                case [str(key), [str(kind), str(folder), str(line), *details]] if self._proxy.episodes.is_ours(key):
                    episode = self._proxy.episodes.running(key)
                    place = f" ({short_path(line, self._harness.scenario.folders[0])})" if line else ""
                    writer.write(
                        json.dumps(self._objections[kind](episode, folder, place, *details) or ALLOWED).encode()
                    )

    def _host(self, episode: LiveEpisode | None, folder: str, place: str, host: str, port: str = "") -> str | None:
        peer = connections.peer_of((host, port) if port else host if host[:1] == "@" else os.path.join(folder, host))
        if peer is None or connections.is_allowed(self._harness, peer):
            return None
        name = connections.shown(peer)
        if needs_no_stop(self._harness, episode, connections.names_of(peer)):
            return f"{name} is not allowed"
        problem = refusal_of(f"A connection to {name}", place, "allow_hosts", name)
        if self._proxy.stands_for(name):  # to allow it would be to run the real tool
            problem = (
                f"A connection to {name} was refused{place}, since its client ignores https_proxy and http_proxy, "
                "and would miss the mocks. Let it read the environment, or give it a base URL under `base_urls`."
            )
        return refuse(self._harness, problem, episode)

    def _command(self, episode: LiveEpisode | None, folder: str, place: str, *command: str) -> str | None:
        words = children.words_of(command)
        if os.path.basename(words[0]) == MCP_PROGRAM:
            return None
        served = {
            name: tool
            for name, tool in self._harness.scenario.tools.items()
            if tool.mcp and tool.mcp.command and self._is_same(tool.mcp.command, words, folder)
        }
        mocked = [name for name, tool in served.items() if tool.forbidden or not tool.live]
        if served and (os.sep not in words[0] or not mocked):  # by its bare name, PATH leads it to the bridge
            return None
        if problem := mocked and why_unreachable(self._harness, mocked[0]):
            return refuse(self._harness, problem, episode)
        return children.objection(self._harness, words, lambda: place, episode)

    def _is_same(self, declared: list[str], words: list[str], folder: str) -> bool:
        home = self._harness.scenario.folders[0]
        return len(declared) == len(words) and all(
            one == other or (at > 0 and os.path.realpath(home / one) == os.path.realpath(os.path.join(folder, other)))
            for at, (one, other) in enumerate(zip(declared, words, strict=True))
        )

    def _database(self, episode: LiveEpisode | None, folder: str, place: str, database: str) -> str | None:
        path = databases.file_of(database, folder)
        return path and databases.objection(self._harness, path, lambda: place, episode)
