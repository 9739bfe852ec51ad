"""An agent that is a program: the instruction on standard input, the answer on standard output."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from chaosbench.attach.callable_agent import conversation, transcript
from chaosbench.attach.external.agent_proxy import AgentFailed, AgentProxy
from chaosbench.attach.external.children import Child
from chaosbench.attach.http.uploads import NO_UPLOADS
from chaosbench.attach.mcp.hosting import StdioHost
from chaosbench.engine.episode import LONGEST_ANSWER, Agent, LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import EpisodeOver
from chaosbench.scenario.addresses import expanded, host_names
from chaosbench.scenario.agents import CommandSpec
from chaosbench.scenario.model import Scenario
from chaosbench.trace.text import as_data, as_text
from chaosbench.workers.processes import how_it_ended

_MOST_OUTPUT = 4 * LONGEST_ANSWER  # bytes
_LONGEST_LOG_LINE = 100_000
_DRAIN_SECONDS = 1.0  # a process that left the group could hold the pipes open for ever


@asynccontextmanager
async def command_agent(harness: Harness, spec: CommandSpec) -> AsyncIterator[Agent]:
    proxy = AgentProxy(harness, spec)
    stdio = StdioHost(harness, proxy.episodes)
    async with proxy.listening(), stdio.listening():
        yield _CommandAgent(harness, spec, proxy, stdio)


class _CommandAgent:
    def __init__(self, harness: Harness, spec: CommandSpec, proxy: AgentProxy, stdio: StdioHost) -> None:
        self._spec = spec
        self._proxy = proxy
        self._stdio = stdio
        self._folder = harness.scenario.folders[0]
        direct = ",".join((proxy.address, *_reached_directly(harness.scenario)))
        self._env = {**os.environ, **NO_UPLOADS, "no_proxy": direct, "NO_PROXY": direct}

    async def __call__(self, episode: LiveEpisode, text: str) -> Any:
        history = conversation(episode)
        with ExitStack() as stack:
            key = stack.enter_context(self._proxy.episodes.turn(episode))
            launcher = self._stdio.write_launcher(key)
            stack.callback(launcher.unlink, missing_ok=True)
            outer = f"http://{key}:x@{self._proxy.address}"
            env = (
                self._env | self._proxy.urls(key) | {"CHAOSBENCH_EPISODE": key, "CHAOSBENCH_MCP_COMMAND": str(launcher)}
            )
            env |= dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), outer)
            if self._spec.format == "json":
                given = as_text({"instruction": text, "history": history, "episode": key})
            else:
                given = transcript(history, text)
            output = await self._run(episode, env | expanded(self._spec.env), given)
        reply = as_data(output)
        return reply if isinstance(reply, dict) and "final_answer" in reply else output

    async def _run(self, episode: LiveEpisode, env: dict[str, str], given: str) -> str:
        try:
            child = Child(self._spec.command, self._folder, env)
        except OSError as error:
            episode.end("harness_error", f"{self._spec.command[0]} can't start: {error.strerror}")
            raise EpisodeOver from None
        output, last_log = bytearray(), [""]
        async with child:
            work = (_feed(child, given), _collect(episode, child, output), _log(episode, child, last_log))
            pumps = [asyncio.create_task(pump) for pump in work]
            try:
                code = await child.exited()
                await asyncio.wait(pumps, timeout=_DRAIN_SECONDS)
            finally:
                for pump in pumps:
                    pump.cancel()
        if code:
            raise AgentFailed(f"it {how_it_ended(code)}. {last_log[0]}".strip())
        return output.decode("utf-8-sig", errors="replace").strip()


def _reached_directly(scenario: Scenario) -> list[str]:
    """The allowed hosts, as `no_proxy` suffixes, but for any that would take a tool's calls past the proxy."""
    urls = (url for tool in scenario.tools.values() for url in (tool.url, tool.mcp and tool.mcp.url) if url)
    names = [name for url in urls for name in host_names(url)]
    suffixes = (host.removeprefix("*") for host in scenario.allow_hosts)
    return [suffix or "*" for suffix in suffixes if not any(f".{name}".endswith(suffix) for name in names)]


async def _feed(child: Child, given: str) -> None:
    await child.send(given.encode(errors="replace") + b"\n")
    child.stdin.close()


async def _collect(episode: LiveEpisode, child: Child, output: bytearray) -> None:
    while piece := await child.stdout.read(1 << 16):
        output += piece
        if len(output) > _MOST_OUTPUT:
            episode.end("hit_limit", f"it wrote more than {_MOST_OUTPUT:,} bytes to standard output")
            return child.kill()
    return None


async def _log(episode: LiveEpisode, child: Child, last: list[str]) -> None:
    """`last` is kept at the line most likely to say why it failed."""
    unfinished = b""
    while (piece := await child.stderr.read(1 << 12)) or unfinished:
        *lines, unfinished = (unfinished + piece).split(b"\n")
        if not piece or len(unfinished) > _LONGEST_LOG_LINE:
            lines, unfinished = [*lines, unfinished], b""
        for line in filter(None, (raw.decode(errors="replace").rstrip() for raw in lines)):
            episode.log(line)
            if "Error" in line or "Error" not in last[0]:
                last[0] = line
        await asyncio.sleep(0)  # a flood of logs must not hold up other episodes
