"""This process's standard streams as one side of an MCP link. They may be pipes, files or a terminal."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, redirect_stdout, suppress

from chaosbench.attach.external.children import LONGEST_LINE
from chaosbench.attach.mcp.over_stdio import Send
from chaosbench.engine.threads import EpisodeThreads


@asynccontextmanager
async def own_streams() -> AsyncIterator[tuple[asyncio.StreamReader, Send]]:
    """Whatever else is printed meanwhile goes to stderr, where it can't break the protocol."""
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(LONGEST_LINE)
    threads, in_turn = EpisodeThreads(), asyncio.Lock()

    def listen() -> None:
        with suppress(RuntimeError, CancelledError):  # the loop has closed
            with suppress(OSError):
                while data := os.read(0, 1 << 16):
                    loop.call_soon_threadsafe(reader.feed_data, data)
            loop.call_soon_threadsafe(reader.feed_eof)

    async def send(line: bytes) -> None:
        # Shielded, since half a line would break every message after it.
        await asyncio.shield(write(line))

    async def write(line: bytes) -> None:
        async with in_turn:
            await asyncio.wrap_future(threads.submit(_write_all, line))

    threading.Thread(target=listen, daemon=True).start()
    try:
        with redirect_stdout(sys.stderr):
            yield reader, send
    finally:
        threads.shutdown()


def _write_all(data: bytes) -> None:
    unwritten = memoryview(data)
    with suppress(BrokenPipeError):
        while unwritten:
            unwritten = unwritten[os.write(1, unwritten) :]
