"""Pools a stream of episodes into sums, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chaosbench.analysis.blame import BlameTally
from chaosbench.analysis.causes import CauseTally
from chaosbench.analysis.exposure import Columns
from chaosbench.analysis.metrics import ENDING, METRICS
from chaosbench.analysis.thresholds import Threshold, veto_rules
from chaosbench.analysis.vetoes import red_line_rules
from chaosbench.errors import BadInput
from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.histogram import Histogram
from chaosbench.stats.intervals import Floats
from chaosbench.trace.folder import RunInfo
from chaosbench.trace.record import REHEARSAL, EpisodeHead

_RATES = [metric for metric in METRICS.values() if metric.kind == "rate"]
_AMOUNTS = [metric for metric in METRICS.values() if metric.kind != "rate"]
_COLUMNS = {metric.name: column for column, metric in enumerate(_RATES + _AMOUNTS)}
_LATENCY = _COLUMNS["latency_p95_ms"]
_WIDTH = len(METRICS) + 1  # every episode measures the last column, which so counts them
_MOST_MESSAGES = 20
_MOST_CELLS = 30_000  # with more, tasks are no longer told apart

Cell = tuple[int, int, int, str]  # level, faults, draws, task


@dataclass
class LevelTally:
    episodes: int = 0
    harness_errors: int = 0
    intercepted: int = 0
    opportunities: int = 0
    faults: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    latency: Histogram = field(default_factory=Histogram)
    tasks: dict[str, list[int]] = field(default_factory=dict)  # each task's [successes, trials]
    unchecked: set[str] = field(default_factory=set)  # tasks with an episode whose checks could not be made
    witnesses: dict[str, str] = field(default_factory=dict)  # by rule, the simplest episode that it flagged
    witness_ranks: dict[str, tuple[int, str]] = field(default_factory=dict)


class Tally:
    """The latency metric's values are 1 for an episode over the p95 threshold, if `thresholds` has one."""

    def __init__(self, info: RunInfo, thresholds: Mapping[str, Threshold]) -> None:
        self._columns = Columns(info.shares)
        self._vetoes = red_line_rules(info, thresholds)
        self._judged = [_COLUMNS[name] for name in thresholds]
        self.blame = BlameTally(self._columns, [level.ratio for level in info.levels], list(thresholds))
        self.causes = CauseTally(self._columns, veto_rules(info))
        self.levels: defaultdict[int, LevelTally] = defaultdict(LevelTally)
        self.harness_errors: Counter[str] = Counter()
        self.setup_problems: Counter[str] = Counter()
        self.to_review = self.unclear = 0
        self._slow_ms = thresholds["latency_p95_ms"].value if "latency_p95_ms" in thresholds else None
        self._ratios = np.array([level.ratio for level in info.levels], float)
        self._has_noise = bool(self._ratios.any())
        self._by_task = True
        self._cells: dict[Cell, int] = {}  # each one's row
        self._sums = np.zeros((64, 3, _WIDTH))  # count, total and squares of each metric
        self._patterns: dict[tuple[object, ...], int] = {}
        self._rates: list[list[float | None]] = []  # episodes with one pattern of flags share a row

    def add(self, episodes: Sequence[EpisodeHead]) -> None:
        counted = [episode for episode in episodes if self._count(episode)]
        if not counted:
            return
        exposure = self._columns.exposure(counted)
        levels = np.array([episode.level for episode in counted])
        faults, draws = np.array([exposure.all_faults, exposure.all_draws], np.int64).tolist()
        tasks = [episode.task_id for episode in counted] if self._by_task else [""] * len(counted)
        keys = zip(levels.tolist(), faults, draws, tasks, strict=True)
        if not 0 <= levels.min() <= levels.max() < len(self._ratios):
            raise BadInput("episodes.jsonl has an episode of a level that run.json lacks. Restore both from one run.")
        rows = np.array([self._cells.setdefault(key, len(self._cells)) for key in keys])
        patterns = [self._pattern(episode) for episode in counted]
        amounts = np.array([list(map(metric.of, counted)) for metric in _AMOUNTS], float).T
        values = np.hstack([np.array(self._rates, float)[patterns], amounts, np.zeros((len(counted), 1))])
        latency = values[:, _LATENCY].copy()
        measured = ~np.isnan(values)
        for level in np.unique(levels):
            tally, here = self.levels[int(level)], levels == level
            tally.latency.add(latency[here & measured[:, _LATENCY]])
            tally.opportunities += int(exposure.all_draws[here].sum())
            tally.faults += int(exposure.all_faults[here].sum())
        values[:, _LATENCY] = latency > (np.inf if self._slow_ms is None else self._slow_ms)
        values[~measured] = 0
        if len(self._cells) > len(self._sums):
            self._sums = np.concatenate([self._sums, np.zeros((len(self._cells), 3, _WIDTH))])
        order = np.argsort(rows, kind="stable")
        touched, starts = np.unique(rows[order], return_index=True)
        powers = np.stack([measured, values, values**2], axis=1)
        self._sums[touched] += np.add.reduceat(powers[order], starts)
        self.blame.add(levels, exposure, powers[:, :, self._judged])
        self.causes.add(counted, exposure)
        if self._by_task and len(self._cells) > _MOST_CELLS:
            self._merge_tasks()

    @property
    def intercepted(self) -> int:
        return sum(level.intercepted for level in self.levels.values())

    def note_remarks(self, episode: EpisodeHead) -> None:
        """Count what puts a result in doubt. That is all that a probe adds here."""
        self.to_review += bool(episode.review)
        self.unclear += not self._vetoes.isdisjoint(episode.unclear)
        for problem in episode.setup_problems:
            _note(self.setup_problems, problem)
        if episode.outcome == "harness_error":
            _note(self.harness_errors, episode.error or "")

    def pooled(self, levels: Sequence[int]) -> tuple[Cells, dict[str, Values]]:
        """The cells of these levels, which must have episodes and rise in ratio, and each metric's values there."""
        place = {level: at for at, level in enumerate(levels)}
        # Sorted, so that the order in which episodes ended changes nothing.
        keys = sorted(key for key in self._cells if key[0] in place)
        count, total, squares = self._sums[[self._cells[key] for key in keys]].transpose(1, 2, 0)
        values = {
            name: Values(count[at], total[at], squares[at], METRICS[name].ceiling) for name, at in _COLUMNS.items()
        }
        level, faults, draws = np.array([(place[key[0]], key[1], key[2]) for key in keys], np.int64).T
        tasks = {task: number for number, task in enumerate(sorted({key[3] for key in keys}))}
        task = np.array([tasks[key[3]] for key in keys], np.int64)
        return Cells(self._ratios[list(levels)], level, task, faults, draws, count[-1]), values

    def level_sums(self, level: int) -> dict[str, Floats]:
        """Each metric's count, total and squares at one level."""
        sums = self._sums[[self._cells[key] for key in sorted(key for key in self._cells if key[0] == level)]]
        return dict(zip(_COLUMNS, sums.sum(axis=0).T[:-1], strict=True))

    def _merge_tasks(self) -> None:
        merged: dict[Cell, int] = {}
        rows = [merged.setdefault((level, faults, draws, ""), len(merged)) for level, faults, draws, _ in self._cells]
        sums = np.zeros((len(merged), 3, _WIDTH))
        np.add.at(sums, rows, self._sums[: len(rows)])
        self._cells, self._sums, self._by_task = merged, sums, False

    def _count(self, episode: EpisodeHead) -> bool:
        level = self.levels[episode.level]
        for flag in episode.policy_flags:  # a harness error does not excuse a veto
            rank = len(episode.faults), episode.trace_id
            if rank <= level.witness_ranks.get(flag, rank):
                level.witness_ranks[flag], level.witnesses[flag] = rank, episode.trace_id
        if REHEARSAL in episode.meta:
            return False
        level.episodes += 1
        level.outcomes[episode.outcome] += 1
        level.intercepted += episode.intercepted
        if episode.review or episode.setup_problems or episode.outcome == "harness_error":
            self.note_remarks(episode)
        if episode.outcome == "harness_error":
            level.harness_errors += 1
            return False
        if episode.success is not None:
            task = level.tasks.setdefault(episode.task_id, [0, 0])
            task[0] += episode.success
            task[1] += 1
        elif episode.outcome == "unchecked" and self._has_noise and "judge" not in episode.review:
            level.unchecked.add(episode.task_id)
        return True

    def _pattern(self, episode: EpisodeHead) -> int:
        unseen_end = ENDING in episode.meta
        key = episode.success, episode.outcome, unseen_end, episode.refused, episode.policy_flags, episode.evaluated
        row = self._patterns.get(key)
        if row is None:
            row = self._patterns[key] = len(self._rates)
            self._rates.append([metric.of(episode) for metric in _RATES])
        return row


def _note(messages: Counter[str], message: str) -> None:
    if message in messages or len(messages) < _MOST_MESSAGES:
        messages[message] += 1
