"""Catches an episode as it takes its worker process down, so that no rerun is needed to find it."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from chaosbench.engine.episode import current
from chaosbench.engine.patches import patched, shared
from chaosbench.workers.processes import kill_descendants
from chaosbench.workers.worker import Worker

_LOOK_EVERY = 0.1
_GRACE = 1.2  # a shorter block, such as a first import, ends by itself and is rerun


def start_watchdog(worker: Worker, loop: asyncio.AbstractEventLoop, seconds: float) -> None:
    """For the rest of the process. `seconds` is an episode's limit."""
    real_exit, pid = os._exit, os.getpid()

    def exit_and_tell(status: int) -> NoReturn:
        try:
            if os.getpid() == pid:  # not a child that the agent forked
                if episode := current.get():
                    worker.accuse(episode, "exiting")
                kill_descendants(pid)
        finally:
            real_exit(status)

    os._exit = exit_and_tell
    threading.Thread(target=_watch_loop, args=(worker, loop, seconds), daemon=True).start()


@shared
@contextmanager
def exits_as_crashes() -> Iterator[None]:
    """For a worker on a thread, whose agent would else end the whole command, perhaps with exit code 0."""
    real_exit, pid = os._exit, os.getpid()

    def exit_episode(status: int) -> NoReturn:
        if current.get() and os.getpid() == pid:
            raise SystemExit(status)
        real_exit(status)

    with patched(os, "_exit", exit_episode):
        yield


def _watch_loop(worker: Worker, loop: asyncio.AbstractEventLoop, seconds: float) -> None:
    seen: object = None
    since = time.monotonic()
    while True:
        time.sleep(_LOOK_EVERY)
        task = asyncio.current_task(loop)
        if (now := (task, worker.stalls.last_tick)) != seen:
            seen, since = now, time.monotonic()
        elif time.monotonic() - since > seconds + _GRACE and (episode := worker.episode_of(task)):
            worker.accuse(episode, "blocking")
            return
