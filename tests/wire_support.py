"""Real servers on loopback for the tests of the proxy."""

import asyncio
import re
import signal
import socket
import ssl
import subprocess
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web
from support import COMMAND

from chaosbench.api.proxy.run import ProxyRun
from chaosbench.api.proxy.setup import ProxyOptions
from chaosbench.trace.folder import Run


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def service(handler, authority=None):
    """Gives the URL of a server that answers every request with `handler`. With a trustme authority, it speaks TLS."""
    tls = None
    if authority:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1", "localhost").configure_cert(tls)
    runner = web.ServerRunner(
        web.Server(handler, auto_decompress=False, handler_cancellation=True), shutdown_timeout=0.1
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@contextmanager
def in_background(serving):
    """Enter an async context manager on a loop of its own, for a test that blocks."""
    given, done = Future(), Future()

    async def serve():
        async with serving as value:
            given.set_result(value)
            await asyncio.wrap_future(done)

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(asyncio.run, serve())
        try:
            wait([given, served], return_when=FIRST_COMPLETED)
            yield given.result() if given.done() else served.result()
        finally:
            done.set_result(None)
        served.result()


def proxied(**options):
    """The proxy on the test's own loop, recording to `run`. Entering it gives its URL."""
    return ProxyRun(ProxyOptions(**{"port": 0, "ratio": 0, "out": "run", **options})).serving()


def recorded(folder="run"):
    return list(Run(folder).episodes())


@contextmanager
def proxy_process(*arguments):
    """The real program, stopped as a user would. Gives the process, with its `url`, and `said` once it has ended."""
    command = [*COMMAND, "proxy", "--port", "0", "--out", "run", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as process:
        try:
            first = process.stdout.readline()
            assert first.startswith("Listening"), first + process.stdout.read()
            process.url = re.search(r"http://\S+", first)[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.said = process.communicate(timeout=120)[0]
    assert "Traceback" not in process.said, process.said
