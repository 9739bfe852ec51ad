"""Lines up the episodes of two runs by ratio, task and trial."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaosbench.analysis.metrics import METRICS
from chaosbench.stats.intervals import Floats
from chaosbench.trace.folder import Run
from chaosbench.trace.record import EpisodeHead
from chaosbench.trace.usage import REUSED

_COLUMNS = {name: column for column, name in enumerate(METRICS)}


@dataclass(frozen=True)
class Pairs:
    """Each array has one row a pair. `level` and `task` are places in the shared ratios and tasks."""

    level: NDArray[np.int64]
    task: NDArray[np.int64]
    old: NDArray[np.float32]  # a column for each metric, NaN where it was not measured
    new: NDArray[np.float32]

    def values(self, metric: str) -> tuple[Floats, Floats]:
        return self.old[:, _COLUMNS[metric]].astype(float), self.new[:, _COLUMNS[metric]].astype(float)


def pair_episodes(old: Run, new: Run, ratios: Sequence[float], tasks: Sequence[str]) -> Pairs:
    (old_keys, old_values), (new_keys, new_values) = (_table(run, ratios, tasks) for run in (old, new))
    keys, in_old, in_new = np.intersect1d(old_keys, new_keys, return_indices=True)
    level, task = np.divmod(keys % (len(ratios) * len(tasks)), len(tasks))
    return Pairs(level, task, old_values[in_old], new_values[in_new])


def _table(run: Run, ratios: Sequence[float], tasks: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    levels = {ratio: place for place, ratio in enumerate(ratios)}
    places = {task: place for place, task in enumerate(tasks)}
    keys: list[int] = []
    values = [np.empty((0, len(METRICS)), np.float32)]
    for batch in run.batches(EpisodeHead):
        kept = [e for e in batch if e.ratio in levels and e.task_id in places and e.outcome != "harness_error"]
        keys += ((e.trial * len(levels) + levels[e.ratio]) * len(places) + places[e.task_id] for e in kept)
        table = np.array([list(map(metric.of, kept)) for metric in METRICS.values()], np.float32).T
        # A kept reply comes at once, so its episode says nothing of latency.
        table[[place for place, e in enumerate(kept) if REUSED in e.meta], _COLUMNS["latency_p95_ms"]] = np.nan
        values.append(table)
    return np.array(keys, np.int64), np.concatenate(values)
