"""Threads for sync agents and tools: as many as are asked for, in their episode's context."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from chaosbench.engine.episode import LiveEpisode, current


class EpisodeThreads(ThreadPoolExecutor):
    """A loop's default executor. The standard one caps concurrency, drops the context and can block exit for ever."""

    def __init__(self) -> None:
        super().__init__(1)
        self.busy_with: dict[int, LiveEpisode | None] = {}  # by thread
        self._work: SimpleQueue[tuple[Future[Any], Callable[[], Any], LiveEpisode | None] | None] = SimpleQueue()
        self._idle: list[None] = []
        self._started = 0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        context = copy_context()
        self._work.put((future, lambda: context.run(fn, *args, **kwargs), current.get()))
        try:
            self._idle.pop()
        except IndexError:
            self._started += 1
            threading.Thread(target=self._serve, daemon=True, name="chaosbench-agent").start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._started):
            self._work.put(None)

    def _serve(self) -> None:
        thread = threading.get_ident()
        while work := self._work.get():
            future, function, self.busy_with[thread] = work
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except StopIteration as error:  # an asyncio future refuses it, and would never resolve
                    future.set_exception(RuntimeError(repr(error)))
                except BaseException as error:
                    future.set_exception(error)
            del self.busy_with[thread], work, future, function
            self._idle.append(None)


def run_apart(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """On a thread of its own, because this one may already be running a loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, asyncio.run, coroutine).result()
