"""What happened at each level of a load test, measured from its episodes."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from math import ceil
from statistics import median

import numpy as np
from msgspec import Struct

from chaosbench.stats.histogram import Histogram
from chaosbench.stats.recovery import bins_to_recover
from chaosbench.trace.folder import Level, Run
from chaosbench.trace.record import ITS_PROCESS, REHEARSAL, Episode, Step, model_at

BIN_SECONDS = 0.5
LATE_MS = 100.0
MOST_LATE = 0.02  # a level at which more episodes started late did not offer the load that it names
_CLOCK_SLACK_MS = 5.0


class LoadSettings(Struct, kw_only=True):
    """What a load test keeps in run.json."""

    duration: float
    gate: bool = False
    outages: list[tuple[str, float, float]] = []  # site, start, end
    outage_kinds: list[str] = []  # of each; format 1 has none
    fallbacks: dict[str, str] = {}
    clean_calls: float | None = None  # per episode, with no load, noise or outage
    began: list[float] = []  # each level's start, in seconds since the epoch
    finished: int = 0  # levels


class ToolLoad(Struct):
    calls: int
    refusals: int
    peak_per_second: int
    peak_in_flight: int  # as callers saw it: work that they gave up on is not counted


class FallbackUse(Struct):
    fallback: str
    share: float | None  # of the answers that the two gave together
    failover_ms: float | None  # the median, from an episode's first try that failed to the fallback's answer
    first_answer_s: float | None  # after the outage began


class Bin(Struct, array_like=True):
    """Episodes by their planned start; calls by their own."""

    episodes: int = 0
    checked: int = 0
    successes: int = 0
    calls: int = 0


class LoadLevel(Struct, kw_only=True):
    rate: float | None
    concurrency: int | None
    valid: bool
    late_share: float | None
    lost_workers: int  # that an episode took down, which holds up the others
    offered_rate: float | None
    achieved_rate: float | None
    successes_per_second: float | None
    latency_ms: dict[str, float | None]
    retry_amplification: float | None
    retry_after_honoured: float | None
    tools: dict[str, ToolLoad]
    fallbacks: dict[str, FallbackUse]  # by the tool that is backed up
    unmet_outages: list[str]  # the sites with an outage that no call ran into
    success_in_outage: float | None  # of the episodes that were to start in one
    recovered: bool | None  # None: no outage was met, or there was no time after it
    recovery_s: float | None
    timeline: list[Bin]


def measure_levels(run: Run, settings: LoadSettings, success_floor: float) -> list[LoadLevel]:
    began = [*settings.began, *[0.0] * len(run.info.levels)]
    meters = [_Meter(settings, began[index]) for index in range(len(run.info.levels))]
    for episode in run.episodes():
        if episode.outcome != "harness_error" and REHEARSAL not in episode.meta:
            meters[episode.level].add(episode)
    return [meter.result(level, success_floor) for meter, level in zip(meters, run.info.levels, strict=True)]


class _Meter:
    def __init__(self, settings: LoadSettings, began: float) -> None:
        self._settings = settings
        self._began_ms = began * 1000
        self._bins = [Bin() for _ in range(ceil(settings.duration / BIN_SECONDS))]
        self._latencies = array("d")
        self._episodes = self._late = self._successes = self._lost_workers = 0
        self._last_start = settings.duration
        self._starts: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._stays: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._refusals: Counter[str] = Counter()
        self._answers: Counter[str] = Counter()
        self._retries: Counter[bool] = Counter()  # by whether Retry-After had passed
        self._failovers: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._first_answer: dict[str, float] = {}
        self._unmet = set(settings.outages)
        self._in_outage: Counter[bool] = Counter()  # by success

    def add(self, episode: Episode) -> None:
        self._episodes += 1
        self._late += episode.start_lag_ms > LATE_MS
        self._successes += bool(episode.success)
        self._lost_workers += (episode.error or "").startswith(ITS_PROCESS)
        planned = (episode.started_at - self._began_ms) / 1000
        self._last_start = max(self._last_start, planned + episode.start_lag_ms / 1000)
        if episode.latency_ms is not None:
            self._latencies.append(episode.latency_ms)
        if held := self._bin(planned):
            held.episodes += 1
            held.checked += episode.success is not None
            held.successes += bool(episode.success)
        come_back: dict[str, float] = {}
        first_failure: dict[str, float] = {}
        for step in episode.steps:
            if step.step_type == "tool_call" or model_at(step.tool_name or ""):
                self._add_call(step, come_back, first_failure)
                if self._unmet and (step.tool_name, "outage") in episode.strains:
                    self._meet(step)
        if episode.success is not None and any(start <= planned < end for _, start, end in self._settings.outages):
            self._in_outage[episode.success] += 1

    def _meet(self, step: Step) -> None:
        began = ((step.timestamp or 0.0) - self._began_ms) / 1000
        ended = began + ((step.latency_ms or 0.0) + _CLOCK_SLACK_MS) / 1000
        self._unmet -= {
            (site, start, end)
            for site, start, end in self._unmet
            if site == step.tool_name and start <= ended and began < end
        }

    def _add_call(self, step: Step, come_back: dict[str, float], first_failure: dict[str, float]) -> None:
        tool, start = step.tool_name or "", (step.timestamp or 0.0) - self._began_ms
        end = start + (step.latency_ms or 0.0)
        self._starts[tool].append(start)
        self._stays[tool].append(end - start if step.ran else 0.0)
        self._refusals[tool] += step.failure == "overloaded"
        if held := self._bin(start / 1000):
            held.calls += 1
        if tool in come_back:
            self._retries[start + _CLOCK_SLACK_MS >= come_back.pop(tool)] += 1
        if step.retry_after is not None:
            come_back[tool] = end + step.retry_after * 1000
        if not step.ok:
            first_failure.setdefault(tool, start)
            return
        self._answers[tool] += 1
        for primary, fallback in self._settings.fallbacks.items():
            if tool == fallback and primary in first_failure:
                self._failovers[primary].append(end - first_failure.pop(primary))
            if tool == fallback and (out := self._outage_start(primary)) is not None and start >= out * 1000:
                self._first_answer[primary] = min(end / 1000 - out, self._first_answer.get(primary, np.inf))

    def _bin(self, seconds: float) -> Bin | None:
        index = int(max(0.0, seconds) / BIN_SECONDS)
        return self._bins[index] if index < len(self._bins) else None

    def _outage_start(self, tool: str) -> float | None:
        return min((start for name, start, _ in self._settings.outages if name == tool), default=None)

    def result(self, level: Level, success_floor: float) -> LoadLevel:
        settings, count = self._settings, self._episodes
        latency = Histogram()
        latency.add(np.array(self._latencies))
        calls = sum(len(starts) for site, starts in self._starts.items() if not model_at(site))
        recovered, recovery = self._recovery(success_floor)
        checked = any(held.checked for held in self._bins)
        return LoadLevel(
            rate=level.rate,
            concurrency=level.concurrency,
            valid=count > 0 and self._late <= MOST_LATE * count,
            late_share=self._late / count if count else None,
            lost_workers=self._lost_workers,
            offered_rate=level.episodes / settings.duration if level.rate else None,
            achieved_rate=count / self._last_start if count else None,
            successes_per_second=self._successes / self._last_start if checked else None,
            latency_ms={f"p{share}": latency.quantile(share / 100)[0] for share in (50, 95, 99)},
            retry_amplification=calls / count / settings.clean_calls if count and settings.clean_calls else None,
            retry_after_honoured=self._retries[True] / self._retries.total() if self._retries else None,
            tools={tool: self._tool_load(tool) for tool in sorted(self._starts)},
            fallbacks=self._fallback_uses(settings.fallbacks),
            unmet_outages=sorted({site for site, _, _ in self._unmet}),
            success_in_outage=self._in_outage[True] / self._in_outage.total() if self._in_outage else None,
            recovered=recovered,
            recovery_s=recovery,
            timeline=self._bins,
        )

    def _tool_load(self, tool: str) -> ToolLoad:
        starts = np.array(self._starts[tool])
        stays = np.array(self._stays[tool])
        entered, left = np.sort(starts[stays > 0]), np.sort((starts + stays)[stays > 0])
        in_flight = np.arange(1, len(entered) + 1) - np.searchsorted(left, entered, "right")
        starts.sort()
        in_a_second = np.searchsorted(starts, starts + 1000) - np.arange(len(starts))
        return ToolLoad(len(starts), self._refusals[tool], int(in_a_second.max()), int(in_flight.max(initial=0)))

    def _fallback_uses(self, fallbacks: Mapping[str, str]) -> dict[str, FallbackUse]:
        uses = {}
        for primary, fallback in fallbacks.items():
            answers, failovers = self._answers[primary] + self._answers[fallback], self._failovers[primary]
            uses[primary] = FallbackUse(
                fallback,
                self._answers[fallback] / answers if answers else None,
                median(failovers) if failovers else None,
                self._first_answer.get(primary),
            )
        return uses

    def _recovery(self, success_floor: float) -> tuple[bool | None, float | None]:
        outages = self._settings.outages
        if not outages or self._unmet == set(outages):
            return None, None
        ended = max(end for _, _, end in outages)
        before = self._bins[: int(min(start for _, start, _ in outages) / BIN_SECONDS)]
        first = ceil(ended / BIN_SECONDS)
        after = [(held.successes, held.checked) for held in self._bins[first:]]
        if not any(checked for _, checked in after):
            return None, None
        # A system that was under its threshold before the outage only has to get back to where it was.
        checked = sum(held.checked for held in before)
        usual = min(success_floor, 0.99, sum(held.successes for held in before) / checked if checked else 1.0)
        bins = bins_to_recover(after, usual)
        return (False, None) if bins is None else (True, (first + bins) * BIN_SECONDS - ended if bins else 0.0)
