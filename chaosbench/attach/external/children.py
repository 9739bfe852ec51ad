"""A child process that takes all that it started with it, even if this process is killed."""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from chaosbench.workers.processes import kill_descendants

LONGEST_LINE = 64 << 20
# It leads the child's process group, and its input closes only when this process ends.
_WATCHDOG = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -KILL 0")


class Child:
    """Use it in an `async with`. Starting raises OSError. Unless captured, its stderr is this process's."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(
        self, command: Sequence[str], folder: Path | None, env: Mapping[str, str], capture_stderr: bool = True
    ) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=pipe, stdout=nowhere, stderr=nowhere, process_group=0)
        try:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe if capture_stderr else None,
                process_group=self._watchdog.pid,
            )
        except BaseException:
            self._watchdog.communicate()
            raise
        self._transports: list[asyncio.BaseTransport] = []
        self._exit: Future[int] = Future()
        self._exit.set_running_or_notify_cancel()
        threading.Thread(target=self._reap, daemon=True, name="chaosbench-child").start()

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        try:
            self.stdout = await self._reader(self._process.stdout)
            if self._process.stderr:
                self.stderr = await self._reader(self._process.stderr)
            transport, protocol = await loop.connect_write_pipe(
                lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), self._process.stdin
            )
            self._transports.append(transport)
            self.stdin = asyncio.StreamWriter(transport, protocol, None, loop)
        except BaseException:
            self.kill()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.kill()
        await self.exited()

    async def exited(self) -> int:
        """Its exit code, once the rest of its group is gone too."""
        return await asyncio.wrap_future(self._exit)

    async def send(self, data: bytes) -> None:
        """A child that has stopped reading just misses it."""
        if not self.stdin.is_closing():
            with suppress(ConnectionError):
                self.stdin.write(data)
                await self.stdin.drain()

    def kill(self) -> None:
        if self._process.returncode is None:
            kill_descendants(self._process.pid)
            self._process.kill()
        for transport in self._transports:
            transport.close()

    async def _reader(self, pipe: IO[bytes] | None) -> asyncio.StreamReader:
        reader = asyncio.StreamReader(LONGEST_LINE)
        protocol = asyncio.StreamReaderProtocol(reader)
        self._transports.append((await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe))[0])
        return reader

    def _reap(self) -> None:
        code = self._process.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, signal.SIGKILL)
        self._watchdog.communicate()
        self._exit.set_result(code)
