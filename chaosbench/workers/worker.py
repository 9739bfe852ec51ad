"""Runs jobs on one event loop. Every executor runs this same code."""

import asyncio
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from typing import Any, Literal

import msgspec
lazy import uvloop

from chaosbench.engine.capture import capturing, flush_printed, logging_as_in_production
from chaosbench.engine.conversation import converse
from chaosbench.engine.episode import Agent, LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.engine.link import Answer, Link
from chaosbench.engine.records import record_of
from chaosbench.engine.sealing import deliberate, seal
from chaosbench.engine.threads import EpisodeThreads
from chaosbench.errors import BadInput, EpisodeOver
from chaosbench.trace.text import describe
from chaosbench.workers.messages import Done, Fatal, Jobs, Ready, Setup, Snapshot
from chaosbench.workers.stalls import TICK, Stalls

_BATCH = 128
# More episodes in flight a tick. Thousands that start together also wake together, and hold each other up.
_RAMP = 200
_GRACE = 0.5  # seconds for a cancelled agent to unwind
_encode = msgspec.json.Encoder().encode


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()

    return uvloop.new_event_loop()


class Worker:
    def __init__(self, setup: Setup, post: Callable[[Any], None], loop: asyncio.AbstractEventLoop) -> None:
        self._setup = setup
        self._link = Link(post)
        self._loop = loop
        self._threads = EpisodeThreads()
        self._loop.set_default_executor(self._threads)
        self._loop.set_exception_handler(lambda loop, context: None)  # agents' stray errors are unredacted
        self._stopped = self._loop.create_future()
        self._waiting: deque[Job] = deque()
        self._concurrency = 1
        self._ramp = _RAMP
        self._slots_taken = 0
        self._planned = 0
        self._cancels = 0
        # In order of start: each episode's task, and how long the loop had been stalled and blocked by then.
        self._running: dict[LiveEpisode, tuple[asyncio.Task[Any] | None, float, float]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.stalls = Stalls(loop, self._flush)  # a loop that moves from one short block to the next is alive
        self._last_flush = time.monotonic()
        self._done = Done([], b"", [], False)
        self._lines: list[bytes] = []
        self._flushing = threading.Lock()
        self._flush_planned = False
        self._needs_restart = False

    def deliver(self, message: Any) -> None:
        """Take a message from the coordinator, on any thread."""
        if isinstance(message, Answer):
            self._link.answered(message)
        else:
            self._loop.call_soon_threadsafe(self._receive, message, context=Context())

    def episode_of(self, task: object) -> LiveEpisode | None:
        return next((episode for episode, (own, *_) in list(self._running.items()) if own is task), None)

    def accuse(self, episode: LiveEpisode, caught: Literal["exiting", "blocking"]) -> None:
        """Tell the coordinator, from any thread, which episode is the end of this worker."""
        self._flush()
        with episode.lock:
            self._link.post(Snapshot(episode.job.trace_id, _encode(record_of(episode, [])), caught))

    def run(self) -> None:
        """Serve until told to stop."""
        asyncio.set_event_loop(self._loop)
        main = self._loop.create_task(self._serve())
        while not main.done():
            with suppress(SystemExit, KeyboardInterrupt, RuntimeError, asyncio.CancelledError):
                self._loop.run_until_complete(main)  # an agent's own task can raise these out of the loop
        self.stalls.stop()
        self._threads.shutdown()

    async def _serve(self) -> None:
        setup = self._setup
        try:
            self._harness = Harness(
                setup.scenario,
                link=self._link,
                mask_key=setup.mask_key,
                real_waits=setup.real_waits,
                options=setup.options,
            )
            self._seconds = setup.scenario.limits.seconds
            with capturing():
                async with setup.attach(self._harness) as agent:
                    self._agent: Agent = agent
                    with logging_as_in_production():
                        await self._until_stopped()
        except BadInput as bad:
            self._link.post(Fatal(bad.problems, bad_input=True))
        except Exception:
            self._link.post(Fatal((traceback.format_exc(),), bad_input=False))

    async def _until_stopped(self) -> None:
        self._link.post(Ready(self._harness.checks_nothing))
        self.stalls.start()
        self._tick()
        while not self._stopped.done():
            with suppress(asyncio.CancelledError):  # by an agent that cancels every task that it can see
                await asyncio.shield(self._stopped)
        self._waiting.clear()
        for episode in self._running:
            episode.stop_clock()
        self._running.clear()
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_GRACE)

    def _receive(self, message: Any) -> None:
        if not isinstance(message, Jobs):
            if not self._stopped.done():
                self._stopped.set_result(None)
            return
        self._concurrency = message.concurrency
        for job in message.jobs:
            if job.start_at is None:
                self._waiting.append(job)
            else:
                self._planned += 1
                self._start_on_time(job, job.start_at)
        self._fill()

    def _start_on_time(self, job: Job, start_at: float) -> None:
        # The loop's clock stands still within a turn, so a timer can fire early.
        if (early := start_at - time.time()) > 0.0005:
            self._loop.call_later(early, self._start_on_time, job, start_at)
        elif not self._stopped.done():
            self._planned -= 1
            self._start(job)

    def _fill(self) -> None:
        while self._waiting and self._slots_taken < min(self._concurrency, self._ramp):
            self._start(self._waiting.popleft())

    def _start(self, job: Job) -> None:
        self._slots_taken += 1
        task = self._loop.create_task(self._play(job), context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _play(self, job: Job) -> None:
        harness = self._harness
        task = harness.scenario.tasks[job.task]
        episode = harness.in_flight[job.trace_id] = LiveEpisode(harness, job, task)
        self._running[episode] = asyncio.current_task(), self.stalls.stalled(), self.stalls.blocked
        if job.alone:
            episode.on_progress = lambda: self._snapshot(episode)
        cancels = self._cancels
        episode.make_world()
        current.set(episode)
        try:
            await converse(self._agent, episode)
        except EpisodeOver:
            episode.end("crashed", "it used the tools of an episode that had ended")
        except GeneratorExit:
            raise
        except BaseException as error:
            if self._is_anothers_doing(error, cancels) and episode in self._running and not job.alone:
                del self._running[episode]
                self._crowd_out(episode)
            episode.end("crashed", describe(error))
        current.set(None)
        if episode not in self._running:
            return
        if "run_again" in episode.state:  # its model provider failed in a way that a retry could not hide
            del self._running[episode]
            self._crowd_out(episode)
            return
        if self._is_overdue(episode):
            self._time_out(episode)
            return
        flush_printed(episode)
        del self._running[episode]
        if harness.deliberating and episode.abnormal_end is None:
            episode.stop_clock()
            await deliberate(episode)
        self._conclude(episode)

    def _is_anothers_doing(self, error: BaseException, cancels_before: int) -> bool:
        """A neighbour may cancel an episode's task, and ending one at its limit cancels what it shares with others."""
        task = asyncio.current_task()
        from_outside = (task is not None and task.cancelling() > 0) or self._cancels > cancels_before
        return isinstance(error, asyncio.CancelledError) and from_outside

    def _snapshot(self, episode: LiveEpisode) -> None:
        steps = len(episode.events)
        if steps < 100 or steps % 50 == 0:
            self._link.post(Snapshot(episode.job.trace_id, _encode(record_of(episode, []))))

    def _is_overdue(self, episode: LiveEpisode) -> bool:
        over = time.time() - episode.started - episode.excused - self._seconds
        return over > 0 and over > self._held_up(episode)

    def _held_up(self, episode: LiveEpisode) -> float:
        """Seconds for which its neighbours blocked the loop. Under load, that is part of what is measured."""
        if episode.job.start_at is not None:
            return 0.0
        return self.stalls.blocked_by_others(episode, self._running[episode][2])

    def _time_out(self, episode: LiveEpisode) -> None:
        stalled = self.stalls.stalled() - self._running[episode][1] - self._held_up(episode)
        del self._running[episode]
        job = episode.job
        if stalled > self._seconds / 5 and not job.alone and job.start_at is None:
            self._crowd_out(episode)
        else:
            flush_printed(episode)
            episode.end("hit_limit", f"it ran for more than {self._seconds:g} s (limits.seconds)")
            self._conclude(episode)

    def _crowd_out(self, episode: LiveEpisode) -> None:
        episode.stop_clock()
        with self._flushing:
            self._done.crowded_out.append(episode.job.trace_id)
        self._release(episode)

    def _conclude(self, episode: LiveEpisode) -> None:
        try:
            line = _encode(seal(episode))
            with self._flushing:
                self._lines.append(line)
                self._done.trace_ids.append(episode.job.trace_id)
        except Exception:
            self._link.post(Fatal((traceback.format_exc(),), bad_input=False))
        self._release(episode)

    def _release(self, episode: LiveEpisode) -> None:
        self._harness.in_flight.pop(episode.job.trace_id, None)
        self._slots_taken -= 1
        self._fill()
        if len(self._lines) >= _BATCH or not (self._slots_taken or self._planned):
            self._flush()
        elif not (self._waiting or self._planned or self._flush_planned):
            self._flush_planned = True
            self._loop.call_later(0.002, self._flush)

    def _flush(self) -> None:
        with self._flushing:
            lines = b"\n".join([*self._lines, b""])
            self._link.post(self._done._replace(lines=lines, needs_restart=self._needs_restart))
            self._done, self._lines = Done([], b"", [], False), []
        self._flush_planned = False
        self._last_flush = time.monotonic()

    def _tick(self) -> None:
        if self._stopped.done():
            return
        now = time.monotonic()
        self.stalls.tick()
        self._loop.call_later(TICK, self._tick)
        self._ramp = self._slots_taken + _RAMP
        self._fill()
        overdue = []
        for episode in self._running:
            if time.time() - episode.started <= self._seconds:
                break
            if self._is_overdue(episode):
                overdue.append(episode)
        for episode in overdue:
            task = self._running[episode][0]
            self._time_out(episode)
            if task:
                self._cancels += 1
                task.cancel()
                self._loop.call_later(_GRACE, self._check_gone, episode, task)
        if self._lines or self._done.crowded_out or now - self._last_flush > 0.25:
            self._flush()

    def _check_gone(self, episode: LiveEpisode, task: asyncio.Task[Any]) -> None:
        if not task.done() or episode in list(self._threads.busy_with.values()):
            self._needs_restart = True
