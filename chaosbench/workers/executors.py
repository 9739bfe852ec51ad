"""Where a worker runs: on a thread of this process, or in a process that can be killed."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

import psutil

from chaosbench.workers.messages import Gone, Setup, Stop
from chaosbench.workers.processes import how_it_ended, kill_descendants
lazy from chaosbench.workers.watchdog import exits_as_crashes
lazy from chaosbench.workers.worker import Worker, new_loop

Post = Callable[[Any], None]
_LIST_EVERY = 0.5  # seconds, since finding a worker's descendants reads every process
_SENT_SIGNALS = (9, signal.SIGTERM)  # Windows has no name for SIGKILL

# Kept from one in-process run to the next, since an agent's module-level clients stay tied to their first loop.
_idle_loops: list[AbstractEventLoop] = []


@atexit.register
def _close_idle_loops() -> None:
    with warnings.catch_warnings(action="ignore"):  # about the connections that those clients still hold
        for loop in _idle_loops:
            loop.close()


class Handle(Protocol):
    """A started worker. Its messages go to the `post` that it was started with, and the last one is Gone."""

    killable: bool

    def send(self, message: Any) -> None: ...
    def kill(self) -> None: ...
    def memory(self) -> int: ...


Executor = Callable[[Setup, Post], Handle]


class InProcess:
    """For closures and tests. An agent that never gives way can't be stopped here."""

    killable = False

    def __init__(self, setup: Setup, post: Post) -> None:

        try:
            self._loop = _idle_loops.pop()
        except IndexError:
            self._loop = new_loop()
        self._worker = Worker(setup, post, self._loop)
        self._post = post
        threading.Thread(target=self._run, daemon=True, name="chaosbench-worker").start()

    def _run(self) -> None:

        try:
            with exits_as_crashes():
                self._worker.run()
            _idle_loops.append(self._loop)
        finally:
            self._post(Gone("stopped"))

    def send(self, message: Any) -> None:
        self._worker.deliver(message)

    def kill(self) -> None:
        self.send(Stop())

    def memory(self) -> int:
        return 0


class LocalProcess:
    killable = True

    def __init__(self, setup: Setup, post: Post, marker: str, cwd: Path | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "chaosbench.workers.worker_process", marker],
            env=os.environ | {marker: "1"},
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # so that Ctrl-C reaches only the coordinator, and one signal ends the family
        )
        self._family, self._listed = [psutil.Process(self._process.pid)], time.monotonic()
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self.send(sys.path)
        self.send(setup)
        reader = threading.Thread(target=self._read, args=(post,), daemon=True)
        reader.start()
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._reap, args=(reader, post), daemon=True).start()

    def send(self, message: Any) -> None:
        self._outbox.put(pickle.dumps(message))  # a stuck worker must not block the coordinator

    def kill(self) -> None:
        if self._process.returncode is None:
            kill_descendants(self._process.pid)
        self._process.kill()

    def memory(self) -> int:
        """Of the worker, or of the largest process that it started."""
        if time.monotonic() - self._listed > _LIST_EVERY:
            self._listed = time.monotonic()
            with suppress(psutil.Error):
                self._family[1:] = self._family[0].children(recursive=True)
        return max(map(_resident, self._family))

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while message := self._outbox.get():
                pipe.write(message)
                pipe.flush()

    def _read(self, post: Post) -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                post(pickle.load(pipe))

    def _reap(self, reader: threading.Thread, post: Post) -> None:
        code = self._process.wait()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._outbox.put(None)
        reader.join(2)
        post(Gone(how_it_ended(code), from_outside=-code in _SENT_SIGNALS))


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
