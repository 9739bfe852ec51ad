"""An agent that is a program: the instruction on standard input, the answer on standard output."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from chaosbench.attach.callable_agent import conversation, transcript
from chaosbench.attach.external.agent_proxy import AgentFailed, AgentProxy
from chaosbench.attach.external.children import Child
from chaosbench.attach.external.logs import LogReader
from chaosbench.attach.external.surroundings import Surroundings, surrounding
from chaosbench.engine.episode import LONGEST_ANSWER, Agent, LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import EpisodeOver
from chaosbench.scenario.agents import CommandSpec
from chaosbench.trace.text import as_data, as_text
from chaosbench.workers.processes import how_it_ended

_MOST_OUTPUT = 4 * LONGEST_ANSWER  # bytes
_DRAIN_SECONDS = 1.0  # a process that left the group could hold the pipes open for ever


@asynccontextmanager
async def command_agent(harness: Harness, spec: CommandSpec) -> AsyncIterator[Agent]:
    proxy = AgentProxy(harness, spec)
    async with proxy.listening(), surrounding(harness, spec, proxy) as surroundings:
        yield _CommandAgent(spec, proxy, surroundings)


class _CommandAgent:
    def __init__(self, spec: CommandSpec, proxy: AgentProxy, surroundings: Surroundings) -> None:
        self._spec = spec
        self._proxy = proxy
        self._surroundings = surroundings

    async def __call__(self, episode: LiveEpisode, text: str) -> Any:
        history = conversation(episode)
        with self._proxy.episodes.turn(episode) as key, self._surroundings.environment(key) as env:
            if self._spec.format == "json":
                given = as_text({"instruction": text, "history": history, "episode": key})
            else:
                given = transcript(history, text)
            output = await self._run(episode, env, given)
        reply = as_data(output)
        return reply if isinstance(reply, dict) and "final_answer" in reply else output

    async def _run(self, episode: LiveEpisode, env: dict[str, str], given: str) -> str:
        try:
            child = Child(self._spec.command, episode.harness.scenario.folders[0], env)
        except OSError as error:
            episode.end("harness_error", f"{self._spec.command[0]} can't start: {error.strerror}")
            raise EpisodeOver from None
        output, log = bytearray(), LogReader(lambda: episode)
        async with child:
            work = (_feed(child, given), _collect(episode, child, output), log.read(child.stderr))
            pumps = [asyncio.create_task(pump) for pump in work]
            try:
                code = await child.exited()
                await asyncio.wait(pumps, timeout=_DRAIN_SECONDS)
            finally:
                for pump in pumps:
                    pump.cancel()
        if code:
            raise AgentFailed(f"it {how_it_ended(code)}. {log.telling_line}".strip())
        return output.decode("utf-8-sig", errors="replace").strip()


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
