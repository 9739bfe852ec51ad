"""The proxy alone: real traffic in, faults on the wire, and the same run folder as any other run."""

import asyncio
import gc
import os
import signal
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from chaosbench.api.proxy.setup import ProxyOptions, set_up
from chaosbench.attach.external.children import Child
from chaosbench.attach.mcp.over_stdio import StdioRelay
from chaosbench.attach.mcp.own_streams import own_streams
from chaosbench.attach.mock_services import stand_in_for_services
from chaosbench.attach.proxy.addresses import PREFIX, split_origin
from chaosbench.attach.proxy.control import AdjustableProxy
from chaosbench.attach.proxy.traffic import Traffic
from chaosbench.engine.harness import Harness
from chaosbench.engine.link import Resource, local_link
from chaosbench.errors import BadInput, RunStopped
from chaosbench.report.terminal.progress import Progress
from chaosbench.report.words.wording import Language
from chaosbench.runner.prepare import describe_run
from chaosbench.trace.folder import RESULTS, Level, Run, RunKind
from chaosbench.trace.record import Episode
from chaosbench.trace.writer import RunWriter, writing_to
from chaosbench.workers.resources import Notes
from chaosbench.workers.worker import new_loop
lazy from chaosbench.api.proxy.conclusion import proxy_conclusion
lazy from chaosbench.runner.publish import Result

DEFAULT_PORT = 8700
_TICK = 0.25
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_STOPS = (signal.SIGINT, signal.SIGTERM)


class ProxyRun:
    """`async with run.serving()` gives the proxy's URL, on the caller's own loop."""

    def __init__(self, options: ProxyOptions, progress: Progress | None = None) -> None:
        self._options = options
        self._say = (progress or Progress(None)).say
        prepared, self._upstream = set_up(options)
        # A command's arguments, and a URL's path, may hold credentials.
        before = split_origin(self._upstream)[0] if self._upstream else "".join(options.command[:1]) or None
        self._info = describe_run(prepared, RunKind.PROXY, [], options.seed, {"upstream": before, "idle": options.idle})
        self.path = Path(options.out) if options.out else RESULTS / self._info.run_id
        wire = {"forwards_undeclared": before is not None}
        self._resources: dict[str, Resource] = {}
        self._harness = Harness(prepared.scenario, link=local_link(self._resources), real_waits=True, options=wire)
        stand_in_for_services(self._harness)
        self._write_error: OSError | None = None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str | None]:
        options = self._options
        async with AsyncExitStack() as stack:
            writer = self._writer = stack.enter_context(RunWriter(self.path, self._info, options.resume))
            self._info = writer.info
            self._resources["notes"] = Notes(self._info.notes)
            self._traffic = Traffic(self._harness, self._levels_so_far(), options.seed, options.idle, self._store)
            self._traffic.set_ratio(options.ratio)
            self._save()
            async with AsyncExitStack() as running:
                running.callback(self._traffic.close)
                try:
                    url = await self._listen(running)
                except BadInput:
                    writer.discard_if_empty()
                    raise
                stack.callback(self._save)
                running.callback(asyncio.create_task(self._keep_time()).cancel)
                yield url
        if self._write_error:
            raise RunStopped(f"Could not write to {self.path}: {self._write_error.strerror}. Later episodes are lost.")

    def set_ratio(self, ratio: float) -> None:
        self._traffic.set_ratio(ratio)
        self._save()
        self._say(f"The ratio is now {ratio:g}.")

    async def relay_streams(self) -> int | None:
        """Serve MCP on this process's standard streams. Gives the server's exit code if it ended first."""
        command = self._options.command
        async with own_streams() as (client, send), AsyncExitStack() as stack:
            try:
                child = Child(command, None, os.environ, capture_stderr=False) if command else None
            except OSError as error:
                raise BadInput(f"{command[0]} can't start: {error.strerror}. Check that it runs by itself.") from None
            server = await stack.enter_async_context(child) if child else None
            return await StdioRelay(self._harness, self._traffic, "stdio", server, send).run(client)

    async def _listen(self, stack: AsyncExitStack) -> str | None:
        options = self._options
        if options.on_streams and options.port is None:
            return None
        server = AdjustableProxy(
            self._harness,
            self._traffic,
            self.set_ratio,
            upstream=self._upstream,
            episode_headers=[options.episode_header],
        )
        port = DEFAULT_PORT if options.port is None else options.port
        address = await stack.enter_async_context(server.listening(options.host, port))
        if self._upstream and split_origin(self._upstream)[1].replace("localhost", "127.0.0.1") == address:
            raise BadInput(
                f"--upstream: {address} is the proxy's own address. Name the real service, or use another --port."
            )
        return f"http://{address}"

    def _levels_so_far(self) -> list[Level]:
        counts = Counter(head.level for head in Run(self.path).heads())
        return [Level(level.ratio, counts[index]) for index, level in enumerate(self._info.levels)]

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            self._traffic.tick()

    def _store(self, episodes: list[Episode]) -> None:
        try:
            if not self._write_error:
                self._writer.add(episodes)
        except OSError as error:  # a full disk must not take the traffic down
            self._write_error = error
            self._say(f"Could not write to {self.path}: {error.strerror}. Traffic still passes, unrecorded.")

    def _save(self) -> None:
        self._info.levels = self._traffic.levels
        self._info.shares |= {site: self._harness.binding(site).site.shares for site in sorted(self._traffic.sites)}
        try:
            self._writer.save_info()
        except OSError as error:
            self._write_error = error


def proxy(options: ProxyOptions, lang: Language = "en", progress: Progress | None = None) -> Result:
    """Serve until SIGINT or SIGTERM, or until an MCP client leaves. Then write the summary and the report."""
    run = ProxyRun(options, progress)
    handlers = {stop: signal.getsignal(stop) for stop in _STOPS}
    try:
        with _seldom_collecting(), asyncio.Runner(loop_factory=new_loop) as runner:
            code = runner.run(_serve(run, options, progress or Progress(None)))
        # An MCP client sends SIGTERM soon after it leaves.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        from chaosbench.runner.publish import publish

        with writing_to(run.path):
            result = publish(run.path, proxy_conclusion, lang)
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
    if code:
        raise RunStopped(f"The MCP server exited with code {code}. What passed until then is in {run.path}.")
    return result


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """With its usual settings, the garbage collector takes a tenth of a busy proxy's time."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


async def _serve(run: ProxyRun, options: ProxyOptions, progress: Progress) -> int | None:
    loop = asyncio.get_running_loop()
    async with run.serving() as url:
        until: asyncio.Future[int | None] = (
            asyncio.create_task(run.relay_streams()) if options.on_streams else loop.create_future()
        )
        for stop in _STOPS:
            loop.add_signal_handler(stop, until.cancel)
        progress.say(f"Listening on {url or 'standard input'} at ratio {options.ratio:g}. Recording to {run.path}")
        if url:
            progress.say(f"Change the ratio with: curl -X PUT -d 0.5 {url}{PREFIX}/ratio")
            progress.say("Ctrl-C stops it and writes the report.")
        with suppress(asyncio.CancelledError):
            return await until
    return None
