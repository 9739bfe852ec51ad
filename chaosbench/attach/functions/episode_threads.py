"""Carries the episode into the agent's own threads and thread pools, which start with an empty context."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from math import inf
from multiprocessing.pool import ThreadPool
from typing import Any

lazy from anyio.to_thread import current_default_thread_limiter

from chaosbench.engine.episode import current
from chaosbench.engine.mocks import in_mock, reaching_out
from chaosbench.engine.patches import patched, shared

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")


def _carried(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only our own variables go along: the agent's behave as they do in production."""
    episode, mocking, live = current.get(), in_mock.get(), reaching_out.get()

    def in_episode(*positional: Any, **named: Any) -> Any:
        with current.set(episode), in_mock.set(mocking), reaching_out.set(live):
            return function(*positional, **named)

    return in_episode


def _carrying(submit: Callable[..., Any]) -> Callable[..., Any]:
    def submit_in_episode(pool: Any, /, *positional: Any, **named: Any) -> Any:
        if current.get() is None:
            return submit(pool, *positional, **named)
        if positional:
            positional = (_carried(positional[0]), *positional[1:])
        elif "func" in named:
            named["func"] = _carried(named["func"])
        # A thread that the pool starts now will serve other episodes too.
        with current.set(None):
            return submit(pool, *positional, **named)

    return submit_in_episode


@shared
@contextmanager
def following_threads() -> Iterator[None]:
    start = threading.Thread.start

    def start_in_episode(thread: threading.Thread) -> None:
        if current.get() is not None:
            run = _carried(thread.run)

            def run_once() -> None:
                del vars(thread)["run"]  # or the thread and its episode would wait for the garbage collector
                run()

            vars(thread)["run"] = run_once
        start(thread)

    with ExitStack() as stack:
        stack.enter_context(patched(threading.Thread, "start", start_in_episode))
        for pool, method in ((ThreadPoolExecutor, "submit"), *((ThreadPool, method) for method in _POOL_METHODS)):
            stack.enter_context(patched(pool, method, _carrying(getattr(pool, method))))
        yield


@cache
def follow_threads_for_good() -> ExitStack:
    """For an agent's thread that outlives its run. Outside an episode the patches do nothing."""
    kept = ExitStack()
    kept.enter_context(following_threads())
    return kept


def uncap_anyio_threads() -> None:
    """anyio lets 40 sync tools run at once on a loop, which would silently cap the episodes in flight."""

    current_default_thread_limiter().total_tokens = inf
