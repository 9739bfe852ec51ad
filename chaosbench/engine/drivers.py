"""Drives a call along the call path, doing the waiting and the running that the path itself leaves out.

`run` gives the tool's result; without one, the tool's mock answers. It may set `status`, `errored`, `usage`
and `reasoning` on the call. Afterwards the call holds what the agent is to see.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, Protocol

from chaosbench.engine.call_path import ABANDONED, TIMED_OUT, begin, finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Admission, Gatekeeper
from chaosbench.engine.link import ALERTS, LIVE_WRITE
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.threads import run_apart
from chaosbench.errors import EpisodeOver
from chaosbench.trace.call import Call

type Run = Callable[[], Any]


class Waiter(Protocol):
    """How a caller waits: by yielding to its event loop, or by blocking its thread."""

    async def sleep(self, episode: LiveEpisode, seconds: float) -> None: ...
    async def wait[Value](self, future: Future[Value]) -> Value: ...


class OnLoop:
    async def sleep(self, episode: LiveEpisode, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait[Value](self, future: Future[Value]) -> Value:
        return await asyncio.wrap_future(future)


class Blocking:
    """It never yields, so a coroutine that waits only through it runs to its end in one step."""

    async def sleep(self, episode: LiveEpisode, seconds: float) -> None:
        episode.sleep(seconds)
        if episode.ended is not None:
            raise EpisodeOver

    async def wait[Value](self, future: Future[Value]) -> Value:
        return future.result()


ON_LOOP, BLOCKING = OnLoop(), Blocking()


async def drive(episode: LiveEpisode, call: Call, run: Run | None = None, waiter: Waiter = ON_LOOP) -> None:
    binding = begin(episode, call)
    if binding.recorded:
        run = partial(binding.recorded.answer, episode, call, episode.state.setdefault("replayed", {}))
    try:
        if call.runs and binding.gatekeeper:
            await take_turn(binding.gatekeeper, episode, call, waiter)
        if call.runs and binding.writes_live:
            # It waits until it is on record, so that no kill can lead to its episode being run again.
            await waiter.wait(episode.harness.link.ask(ALERTS, (episode.job.trace_id, LIVE_WRITE)))
        if call.runs:
            call.cut_short = True
            uncontained = reaching_out.set(True) if run and binding.tool.live else None
            try:
                result = run() if run else binding.mock.answer(episode.world, call.args)
                if waiter is BLOCKING:
                    result = run_apart(result) if inspect.iscoroutine(result) else result
                elif (run or binding.mock.is_async) and inspect.isawaitable(result):
                    result = await result
                call.result = result
            except Exception as error:
                call.error = error
            finally:
                if uncontained:
                    reaching_out.reset(uncontained)
            call.ran, call.cut_short = True, False
        if call.wait:
            await waiter.sleep(episode, bounded_wait(call))
    except BaseException:
        call.failure = ABANDONED
        raise
    finally:
        if not call.streaming:
            finish(episode, call)


def drive_sync(episode: LiveEpisode, call: Call, run: Run | None = None) -> None:
    """`drive` for a caller that blocks."""
    for _ in drive(episode, call, run, BLOCKING).__await__():
        raise RuntimeError("a blocking call waited on the event loop")


async def take_turn(gatekeeper: Gatekeeper[Any], episode: LiveEpisode, call: Call, waiter: Waiter) -> None:
    """Wait until what the episodes share lets the call go, or refuses it."""

    async def hold(admission: Admission) -> None:
        if held := _admit(episode, call, admission):
            await waiter.sleep(episode, held)
            if episode.ended is not None:
                raise EpisodeOver

    await wait_for_admission(partial(gatekeeper.admit, episode, call), hold, waiter)


async def wait_for_admission(
    ask: Callable[[], Admission | Future[Admission]],
    hold: Callable[[Admission], Awaitable[None]],
    waiter: Waiter = ON_LOOP,
) -> None:
    """Ask, and hold on as told, until the answer is not to ask again."""
    while True:
        asked = ask()
        admission = await waiter.wait(asked) if isinstance(asked, Future) else asked
        await hold(admission)
        if not admission.ask_again:
            return


def _admit(episode: LiveEpisode, call: Call, admission: Admission) -> float:
    call.wait += admission.takes
    if admission.overloaded:
        episode.meet_strain(call.tool, "overload")
    if admission.failure:
        call.runs, call.failure = False, admission.failure
    episode.excused += admission.held
    call.at += admission.held
    return admission.held


def bounded_wait(call: Call) -> float:
    if call.deadline is not None and call.wait >= call.deadline:
        call.failure = TIMED_OUT
        return call.deadline
    return call.wait
