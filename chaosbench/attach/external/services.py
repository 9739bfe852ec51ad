"""Copies of a service that the run starts. Each serves one episode at a time, so its requests need no header."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from yarl import URL

from chaosbench.attach.external.agent_proxy import KeyedEpisodes
from chaosbench.attach.external.children import Child
from chaosbench.attach.external.logs import LogReader
from chaosbench.attach.external.surroundings import Surroundings
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput, EpisodeOver
from chaosbench.scenario.agents import PORT, UrlSpec
from chaosbench.workers.processes import how_it_ended

_START_SECONDS = 60
_PROBE_SECONDS = 5
_PAUSE = 0.05
_WAITING_STEP = 0.25


async def answers(url: URL) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(url.host, url.port), _PROBE_SECONDS)
    except OSError:
        return False
    writer.close()
    return True


class Copy:
    """One process of the service. It is started when first needed, and again after a turn that went wrong."""

    def __init__(self, harness: Harness, spec: UrlSpec, surroundings: Surroundings, episodes: KeyedEpisodes) -> None:
        self._harness, self._spec, self._surroundings, self._episodes = harness, spec, surroundings, episodes
        self._stack = AsyncExitStack()
        self._exit: asyncio.Future[int] | None = None
        self.key = self.url = ""

    @property
    def is_up(self) -> bool:
        return self._exit is not None and not self._exit.done()

    def discard(self) -> None:
        """It may still be working on its last turn, which must not reach into the next episode."""
        self._exit = None

    async def stop(self) -> None:
        self._exit = None
        await self._stack.aclose()

    async def start(self) -> None:
        """Raises BadInput."""
        await self.stop()
        port = str(URL(self._spec.url).port if self._spec.has_fixed_port else _free_port())
        self.key, self.url = self._episodes.new_standing_key(), self._spec.url.replace(PORT, port)
        url = URL(self.url)
        if await answers(url):
            raise BadInput(f"agent.url: something already answers at {url.origin()}. Stop it, or remove agent.command.")
        env = self._stack.enter_context(self._surroundings.environment(self.key)) | {"PORT": port}
        env |= {name: env[name].replace(PORT, port) for name in self._spec.env}
        command = [word.replace(PORT, port) for word in self._spec.command or ()]
        try:
            child = await self._stack.enter_async_context(Child(command, self._harness.scenario.folders[0], env))
        except OSError as error:
            raise BadInput(f"agent.command: {command[0]} can't start: {error.strerror}.") from None
        log = LogReader(lambda: self._episodes.running(self.key))
        exited = asyncio.create_task(child.exited())
        for task in (exited, asyncio.create_task(log.read(child.stdout)), asyncio.create_task(log.read(child.stderr))):
            self._stack.callback(task.cancel)
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                while not exited.done():
                    if await answers(url):
                        self._exit = exited
                        return
                    await asyncio.sleep(_PAUSE)
        what = how_it_ended(exited.result()) if exited.done() else f"ran for {_START_SECONDS} s"
        said = self._harness.redactor.text(log.telling_line)
        raise BadInput(
            f"agent.command {what} without answering at {url.origin()}. "
            f"Have it listen on the port in $PORT, or pass it {PORT}. {said}".strip()
        )


class Copies:
    def __init__(self, copies: list[Copy]) -> None:
        self._free = asyncio.LifoQueue[Copy]()  # the last one used is up, so no more are started than are needed
        for copy in reversed(copies):
            self._free.put_nowait(copy)

    async def lease(self, episode: LiveEpisode) -> Copy:
        """The episode's own copy, until its task ends. The wait for it is not the agent's time."""
        if "service" not in episode.state:
            getting = asyncio.create_task(self._take(episode, asyncio.current_task()))
            try:
                while not getting.done():
                    episode.excused += _WAITING_STEP
                    before = episode.clock()
                    await asyncio.wait([getting], timeout=_WAITING_STEP)
                    episode.excused += episode.clock() - before - _WAITING_STEP
            finally:
                getting.cancel()
            episode.state["service"] = getting.result()
        copy: Copy = episode.state["service"]
        return copy

    async def _take(self, episode: LiveEpisode, holder: asyncio.Task[object] | None) -> Copy:
        copy = await self._free.get()
        assert holder
        holder.add_done_callback(lambda _: self._free.put_nowait(copy))
        if not copy.is_up:
            try:
                await copy.start()
            except BadInput as problem:
                episode.end("harness_error", str(problem))
                raise EpisodeOver from None
        return copy


@asynccontextmanager
async def running_copies(
    harness: Harness, spec: UrlSpec, surroundings: Surroundings, episodes: KeyedEpisodes
) -> AsyncIterator[Copies]:
    copies = [Copy(harness, spec, surroundings, episodes) for _ in range(1 if spec.has_fixed_port else spec.copies)]
    async with AsyncExitStack() as stack:
        for copy in copies:
            stack.push_async_callback(copy.stop)
        await copies[0].start()
        yield Copies(copies)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port
