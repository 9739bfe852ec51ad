"""Episodes for the proxy alone, where nobody says when one ends."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.engine.sealing import seal
from chaosbench.faults.schedule import trace_id_of
from chaosbench.scenario.tasks import Task
from chaosbench.trace.call import Call
from chaosbench.trace.folder import Level
from chaosbench.trace.record import Episode

MOST_RATIOS = 200
_MOST_OPEN = 10_000
_MOST_HELD = 64 << 20  # characters of raw bodies, over all open episodes
_BATCH = 128
_BATCH_HELD = 1 << 20
_TASK = Task(id="traffic", instruction="Requests through the proxy.")


@dataclass(slots=True, eq=False)
class _Open:
    episode: LiveEpisode
    key: str | None
    requests: int = 0
    active: int = 0
    quiet_since: float = 0.0
    weighed: int = 0  # how many of its events `held` counts
    held: int = 0


class Traffic:
    """Requests with one key are one episode, until it is idle. Each ratio that is used becomes a level."""

    def __init__(
        self, harness: Harness, levels: list[Level], seed: int, idle: float, store: Callable[[list[Episode]], None]
    ) -> None:
        self._harness = harness
        self._seed = seed
        self._idle = idle
        self._store = store
        self._counts = {level.ratio: level.episodes for level in levels}  # of stored episodes
        self._started = sum(self._counts.values())
        self._by_key: dict[str, _Open] = {}  # the one used longest ago comes first
        self._open: dict[LiveEpisode, _Open] = {}
        self._ended: list[LiveEpisode] = []
        self._held = self._ended_held = 0
        self.ratio, self._level = 0.0, 0
        self.sites: set[str] = set()  # where there was an opportunity

    @property
    def levels(self) -> list[Level]:
        return [Level(ratio, episodes) for ratio, episodes in self._counts.items()]

    def set_ratio(self, ratio: float) -> None:
        """It holds from the next request on, so open episodes end here. Raises ValueError."""
        if ratio not in self._counts and len(self._counts) >= MOST_RATIOS and ratio:
            raise ValueError(f"a run can hold {MOST_RATIOS} ratios. Use one that it has had, or 0.")
        if ratio != self.ratio:
            for entry in list(self._by_key.values()):
                self._retire(entry)
        self._counts.setdefault(ratio, 0)
        self.ratio, self._level = ratio, list(self._counts).index(ratio)

    def running(self, key: str | None) -> None:
        """Only a call belongs to an episode here."""

    def enter(self, key: str | None) -> LiveEpisode:
        entry = self._by_key.get(key) if key else None
        if entry and (entry.requests >= self._harness.scenario.limits.calls or entry.episode.abnormal_end):
            self._retire(entry)  # the proxy has no business refusing traffic: a new episode takes over
            entry = None
        if entry is None:
            entry = self._start(key or None)
        if key:
            self._by_key.pop(key, None)
            self._by_key[key] = entry
        entry.requests += 1
        entry.active += 1
        return entry.episode

    def leave(self, episode: LiveEpisode) -> None:
        entry = self._open.get(episode)
        if entry is None:
            return
        entry.active -= 1
        entry.quiet_since = time.time()
        if not entry.active:
            fresh = episode.events[entry.weighed :]
            size = sum(len(call.args_text) + len(call.result_text) for call in fresh if isinstance(call, Call))
            entry.weighed, entry.held, self._held = len(episode.events), entry.held + size, self._held + size
            if entry.key is None:
                self._end(entry)
        while self._by_key and (self._held > _MOST_HELD or len(self._by_key) > _MOST_OPEN):
            self._retire(next(iter(self._by_key.values())))

    def tick(self) -> None:
        """End the idle episodes, and store those that have ended."""
        quiet = time.time() - self._idle
        for entry in [entry for entry in self._by_key.values() if not entry.active and entry.quiet_since < quiet]:
            self._retire(entry)
        self._flush()

    def close(self) -> None:
        self._by_key.clear()
        for entry in list(self._open.values()):
            self._end(entry)
        self._flush()

    def _start(self, key: str | None) -> _Open:
        harness, trial = self._harness, self._started
        self._started += 1
        job = Job(trace_id_of(self._seed, self.ratio, _TASK.id, trial), 0, trial, self.ratio, self._level)
        episode = LiveEpisode(harness, job, _TASK)
        if key:
            episode.meta["episode"] = harness.redactor.token("episode", key)  # it may be a session's cookie
        episode.make_world()
        entry = self._open[episode] = _Open(episode, key)
        return entry

    def _retire(self, entry: _Open) -> None:
        """It takes no more requests, and ends with the last that it has."""
        if entry.key:
            del self._by_key[entry.key]
            entry.key = None
        if not entry.active:
            self._end(entry)

    def _end(self, entry: _Open) -> None:
        episode = entry.episode
        del self._open[episode]
        self._held -= entry.held
        if not entry.active:
            episode.ended = entry.quiet_since  # the idle time is not its latency
        if episode.events or episode.setup_problems or episode.abnormal_end:
            self._ended.append(episode)
            self._ended_held += entry.held
            if len(self._ended) >= _BATCH or self._ended_held > _BATCH_HELD:
                self._flush()

    def _flush(self) -> None:
        ended, self._ended, self._ended_held = self._ended, [], 0
        if ended:
            self._store([seal(episode) for episode in ended])
        for episode in ended:
            self._counts[episode.job.ratio] += 1
            self.sites.update(episode.draws)
