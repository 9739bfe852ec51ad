"""Finds out which episodes keep a worker's loop from turning, so that their neighbours are not charged for it."""

import asyncio
import threading
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

from chaosbench.engine.episode import LiveEpisode, current

TICK = 0.05  # seconds between the loop's own signs of life
_SAMPLE_EVERY = 0.02


class Stalls:
    """While the loop's tick is late, a thread samples whose code is running. `on_progress` hears of each change."""

    def __init__(self, loop: asyncio.AbstractEventLoop, on_progress: Callable[[], None]) -> None:
        self.last_tick = time.monotonic()
        self.blocked = 0.0  # seconds of stalls in which some episode's code was seen running
        self._stalled = 0.0
        self._by_episode: WeakKeyDictionary[LiveEpisode, float] = WeakKeyDictionary()
        self._loop = loop
        self._on_progress = on_progress
        self._stopped = threading.Event()

    def start(self) -> None:
        self.last_tick = time.monotonic()
        threading.Thread(target=self._sample, daemon=True, name="chaosbench-stalls").start()

    def stop(self) -> None:
        self._stopped.set()

    def tick(self) -> None:
        self._stalled, self.last_tick = self.stalled(), time.monotonic()

    def stalled(self) -> float:
        """Seconds so far for which the loop stood still, whoever's doing it was."""
        return self._stalled + max(0.0, self._lateness())

    def blocked_by_others(self, episode: LiveEpisode, blocked_before: float) -> float:
        return max(0.0, self.blocked - blocked_before - self._by_episode.get(episode, 0.0))

    def _lateness(self) -> float:
        return time.monotonic() - self.last_tick - 2 * TICK

    def _sample(self) -> None:
        seen: object = None
        sampled = time.monotonic()
        while not self._stopped.wait(_SAMPLE_EVERY if self._lateness() > 0 else TICK):
            since, sampled = sampled, time.monotonic()
            if (late := self._lateness()) > 0 and (task := asyncio.current_task(self._loop)):
                if episode := task.get_context().get(current):
                    seconds = min(late, sampled - since)
                    self._by_episode[episode] = self._by_episode.get(episode, 0.0) + seconds
                    self.blocked += seconds
                if task is not seen:
                    seen = task
                    self._on_progress()
