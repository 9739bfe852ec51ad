"""Groups bad episodes by what went wrong, and finds the faults that each group met more often than chance."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from chaosbench.analysis.exposure import Columns, Exposure
from chaosbench.analysis.summary import Cause, Trigger
from chaosbench.analysis.symptoms import Symptom, all_symptoms, gravest
from chaosbench.stats.blame import beyond_chance
from chaosbench.stats.intervals import Floats
from chaosbench.trace.record import EpisodeHead

MOST_CAUSES = 20
MOST_TRIGGERS = 4
_MOST_GROUPS = 500


class _Group:
    def __init__(self, columns: Columns, first: EpisodeHead) -> None:
        self.count = 0
        self.without_faults = 0
        self.lowest_ratio = first.ratio
        self.example = first
        self.imposed: Counter[tuple[str, str]] = Counter()  # by a script or the load, so that chance plays no part
        self.checks: Counter[tuple[str, ...]] = Counter()
        self.faults, self.struck = np.zeros((2, len(columns.pairs)))  # how many faults, and in how many episodes
        self.draws: dict[float, Floats] = {}  # by ratio and site

    def add(self, episodes: list[EpisodeHead], draws: Floats, faults: Floats) -> None:
        sizes, ratios = [len(it.faults) for it in episodes], np.array([it.ratio for it in episodes])
        fewest = min(sizes)
        self.count += len(episodes)
        self.without_faults += sum(not (it.faults or it.strains) for it in episodes)
        for episode in episodes:
            if met := {*episode.strains, *((it.site, it.fault) for it in episode.faults if it.forced)}:
                self.imposed.update(met)
        self.lowest_ratio = min(self.lowest_ratio, float(ratios.min()))
        simplest = (episode for episode, size in zip(episodes, sizes, strict=True) if size == fewest)
        self.example = min(self.example, *simplest, key=lambda it: (len(it.faults), it.ratio, it.trace_id))
        self.checks.update([episode.failed_checks for episode in episodes])
        self.faults += faults.sum(axis=0)
        self.struck += np.count_nonzero(faults, axis=0)
        for ratio in np.unique(ratios[draws.any(axis=1)]).tolist():
            self.draws[ratio] = self.draws.get(ratio, 0) + draws[ratios == ratio].sum(axis=0)

    def triggers(self, columns: Columns) -> list[Trigger]:
        expected, variance = np.zeros((2, len(columns.pairs)))
        for ratio, draws in sorted(self.draws.items()):
            chance = ratio * columns.shares
            expected += chance * draws[columns.site_of_pair]
            variance += chance * (1 - chance) * draws[columns.site_of_pair]
        # On the scale of square roots, a count is close to normal even when it is small.
        with np.errstate(divide="ignore", invalid="ignore"):
            surprise = 2 * (np.sqrt(self.faults) - np.sqrt(expected)) * np.sqrt(expected / variance)
        sure = np.flatnonzero((variance > 0) & (surprise > beyond_chance(int(np.count_nonzero(variance)))))
        ranked = sorted(sure.tolist(), key=lambda pair: -surprise[pair])
        drawn = [Trigger(*columns.pairs[pair], int(self.struck[pair])) for pair in ranked]
        imposed = [Trigger(*pair, count) for pair, count in sorted(self.imposed.items())]
        return sorted(imposed + drawn[:MOST_TRIGGERS], key=lambda it: -it.episodes)[:MOST_TRIGGERS]


class CauseTally:
    """An episode counts under each veto that it drew, else under how it failed, else under each other flag."""

    def __init__(self, columns: Columns, vetoes: Collection[str]) -> None:
        self._columns = columns
        self._vetoes = vetoes
        self._groups: dict[Symptom, _Group] = {}

    def add(self, episodes: Sequence[EpisodeHead], exposure: Exposure) -> None:
        alike: defaultdict[tuple[str, tuple[str, ...], str | None], list[int]] = defaultdict(list)
        for row, episode in enumerate(episodes):
            if episode.success is False or episode.policy_flags or episode.error:
                alike[episode.outcome, episode.policy_flags, episode.error].append(row)
        members: defaultdict[Symptom, list[int]] = defaultdict(list)
        for (outcome, flags, error), rows in alike.items():
            for symptom in gravest(all_symptoms(outcome, flags, error, self._vetoes)):
                members[symptom] += rows
        for symptom, rows in members.items():
            if symptom not in self._groups and len(self._groups) >= _MOST_GROUPS:
                symptom = Symptom(symptom.kind, "")
            if symptom not in self._groups:
                self._groups[symptom] = _Group(self._columns, episodes[rows[0]])
            self._groups[symptom].add([episodes[row] for row in rows], exposure.draws[rows], exposure.faults[rows])

    def causes(self) -> list[Cause]:
        """Vetoes, then failures, then lesser flags; the commonest of each first."""

        def place(symptom: Symptom) -> tuple[bool, bool, int, Symptom]:
            return symptom.kind != "veto", symptom.kind == "flagged", -self._groups[symptom].count, symptom

        return [self._cause(symptom) for symptom in sorted(self._groups, key=place)[:MOST_CAUSES]]

    def _cause(self, symptom: Symptom) -> Cause:
        (kind, name), group = symptom, self._groups[symptom]
        example, by_rule = group.example, symptom.is_rule
        finding = next((it.detail for it in example.findings if it.rule == name), None)
        return Cause(
            kind=kind,
            rule=name if by_rule else None,
            error=None if by_rule else name or None,
            checks=() if by_rule else max(sorted(group.checks), key=group.checks.__getitem__),
            count=group.count,
            without_faults=group.without_faults,
            lowest_ratio=group.lowest_ratio,
            triggers=group.triggers(self._columns),
            example=example.trace_id,
            example_task=example.task_id,
            example_faults=example.faults,
            detail=finding if by_rule else example.error,
        )
