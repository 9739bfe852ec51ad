"""Drives a call along the call path, doing the waiting and the running that the path itself leaves out.

`run` gives the tool's result; without one, the tool's mock answers. It may set `status`, `errored`, `usage`
and `reasoning` on the call. Afterwards the call holds what the agent is to see.
"""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from chaosbench.engine.alerts import ALERTS, LIVE_WRITE
from chaosbench.engine.call_path import ABANDONED, TIMED_OUT, begin, finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Admission
from chaosbench.engine.threads import run_apart
from chaosbench.errors import EpisodeOver
from chaosbench.trace.call import Call

Run = Callable[[], Any]


async def drive(episode: LiveEpisode, call: Call, run: Run | None = None) -> None:
    binding = begin(episode, call)
    if binding.recorded and not episode.harness.watch_only:
        run = binding.recorded.runner(episode, call)
    try:
        if call.runs and binding.gatekeeper:
            asked = binding.gatekeeper.admit(episode, call)
            if held := admit(episode, call, await asyncio.wrap_future(asked) if isinstance(asked, Future) else asked):
                await asyncio.sleep(held)
        if call.runs and binding.writes_live and not episode.harness.watch_only:
            await asyncio.wrap_future(_announce_write(episode))
        if call.runs:
            call.cut_short = True
            try:
                result = run() if run else binding.mock.answer(episode.world, call.args)
                call.result = await result if (run or binding.mock.is_async) and inspect.isawaitable(result) else result
            except Exception as error:
                call.error = error
            call.ran, call.cut_short = True, False
        if call.wait:
            await asyncio.sleep(bounded_wait(call))
    except BaseException:
        call.failure = ABANDONED
        raise
    finally:
        finish(episode, call)


def drive_sync(episode: LiveEpisode, call: Call, run: Run | None = None) -> None:
    binding = begin(episode, call)
    if binding.recorded and not episode.harness.watch_only:
        run = binding.recorded.runner(episode, call)
    try:
        if call.runs and binding.gatekeeper:
            asked = binding.gatekeeper.admit(episode, call)
            if held := admit(episode, call, asked.result() if isinstance(asked, Future) else asked):
                episode.sleep(held)
        if call.runs and binding.writes_live and not episode.harness.watch_only:
            _announce_write(episode).result()
        if call.runs:
            call.cut_short = True
            try:
                result = run() if run else binding.mock.answer(episode.world, call.args)
                call.result = run_apart(result) if inspect.iscoroutine(result) else result
            except Exception as error:
                call.error = error
            call.ran, call.cut_short = True, False
        if call.wait:
            episode.sleep(bounded_wait(call))
            if episode.ended is not None:
                raise EpisodeOver
    except BaseException:
        call.failure = ABANDONED
        raise
    finally:
        finish(episode, call)


def admit(episode: LiveEpisode, call: Call, admission: Admission) -> float:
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


def _announce_write(episode: LiveEpisode) -> Future[Any]:
    """A live write waits until it is on record, so that no kill can lead to its episode being run again."""
    return episode.harness.link.ask(ALERTS, (episode.job.trace_id, LIVE_WRITE))
