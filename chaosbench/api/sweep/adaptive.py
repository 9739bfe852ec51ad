"""Runs a sweep batch by batch, until its crossings are narrow enough or its budget is spent.

Each batch is decided from finished batches only, and is in run.json before it starts. So neither the order in which
episodes end nor a kill changes the run.
"""

from collections import Counter
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chaosbench.analysis.analyse import Analysis, analyse
from chaosbench.analysis.crossings import SLOW_SHARE
from chaosbench.analysis.metrics import METRICS
from chaosbench.api.sweep.budget import Allowance, Budget, Limit, Spending, Used
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.probing import run_probes
from chaosbench.stats.cells import Values
from chaosbench.stats.curve import Reweighting
from chaosbench.stats.planning import (
    DEFAULT_PRECISION,
    Batch,
    Ending,
    Evidence,
    Planner,
    Watched,
    episodes_to_reach,
    trimmed,
)
from chaosbench.trace.folder import Level, Run

type Stop = Ending | Limit | Literal["problems"]

_USUAL_EPISODES = 300  # what the first projection of cost assumes


class AdaptiveSettings(Struct, kw_only=True):
    """What an adaptive sweep keeps in run.json."""

    top: float  # the highest ratio that was asked for
    precision: float = DEFAULT_PRECISION
    budget: Budget = Budget()
    is_asked_for: bool = False  # by an option, and not just by an agent that calls a model
    suspected_at: int | None = None  # the planner's
    most_probes: int = 0  # that the budget has allowed so far
    stopped_by: Stop | None = None  # None while it runs, and after a kill
    spent: Spending | None = None  # by the time it stopped

    def updated(self, precision: float | None, budget: Budget) -> AdaptiveSettings:
        """For a new sitting. What is not given stays as it was."""
        limits = msgspec.to_builtins(budget)
        return replace(
            self,
            precision=precision or self.precision,
            budget=replace(self.budget, **limits),
            is_asked_for=self.is_asked_for or bool(precision or limits),
            stopped_by=None,
            spent=None,
        )


def evidence_of(analysis: Analysis) -> Evidence | None:
    """None where no episode can be judged."""
    summary = analysis.summary
    if not analysis.curves:
        return None
    ran = [index for index, level in enumerate(summary.levels) if level.episodes > level.harness_errors]
    cells, values = analysis.tally.pooled(sorted(ran, key=lambda index: summary.levels[index].ratio))
    watched = []
    for name, threshold in summary.thresholds.items():
        metric, is_floor = METRICS[name], threshold.side == "min"
        is_perfection = threshold.value == (metric.ceiling if is_floor else 0)
        if name not in analysis.curves or threshold.value is None or is_perfection:  # no sample proves perfection
            continue
        if metric.kind == "p95":
            # Timing must not steer the run, so latency gets only the episodes that a spotless record would need.
            spotless = Values(cells.count, 0 * cells.count, 0 * cells.count, 1)
            watched.append(Watched(name, Reweighting(cells, adaptive=True).curve(spotless), SLOW_SHARE, False))
        else:
            minor = threshold.alert and not threshold.set_by_user
            curve = analysis.curves[name]
            watched.append(Watched(name, curve, threshold.value, is_floor, minor, bool(threshold.times_clean)))
    shared_state = any(curve.method == "levels" for curve in analysis.curves.values())
    return Evidence(cells, values["success_rate"], watched, shared_state)


class AdaptiveSweep:
    """`grid` is the fixed sweep that it stands in for, whose size is its default budget."""

    def __init__(self, run: ActiveRun, grid: list[Level], settings: AdaptiveSettings) -> None:
        self._run, self._settings = run, settings
        asked, self._grid_episodes = settings.budget, sum(level.episodes for level in grid)
        self._budget = replace(asked, usd=run.scenario.limits.spend_usd)
        ladder = [level.ratio for level in grid]
        self._planner = Planner(ladder, len(run.scenario.tasks), settings.precision, settings.suspected_at)
        self._foresee(_USUAL_EPISODES)

    def run_clean(self, *, afresh: bool) -> None:
        """Finish any batch that was cut off, and then the clean level's first episodes."""
        self._save([Level(0.0, 0)] if afresh else self._run.info.levels)
        self._run.run_plan()
        while (batch := self._planner.clean_batch(self._sizes())) and self._spend(batch):
            pass

    def climb(self) -> None:
        while (batch := self._planner.ladder_batch(self._sizes())) and self._spend(batch):
            pass

    def probe(self) -> None:
        """The probes may take half of a budget, and are let out in batches as what they cost becomes known."""
        if self._budget == Budget():
            run_probes(self._run)
            return
        while not self._settings.stopped_by:
            run_probes(self._run, most=self._settings.most_probes)
            done = self._used()
            probes = [it for it in done if it.is_probe]
            more, _ = min(*self._budget.allowances(done), *self._budget.halved().allowances(probes))
            if len(probes) < self._settings.most_probes or not more:
                return
            self._settings.most_probes += more
            self._save(self._run.info.levels)

    def narrow(self) -> None:
        while not self._settings.stopped_by:
            analysis = analyse(Run(self._run.path))
            evidence = None if analysis.summary.problems else evidence_of(analysis)
            step = self._planner.next_batch(evidence) if evidence else "problems"
            if isinstance(step, str):
                self._stop(step)
                return
            if evidence and (widest := evidence.widest()):
                done = self._sizes().total()
                self._foresee(self._run.planned + episodes_to_reach(self._planner.precision, widest.reach, done))
            self._spend(step)

    def leave(self, grid: list[Level]) -> None:
        """Make the run a fixed grid after all."""
        for key in AdaptiveSettings.__struct_fields__:
            del self._run.info.settings[key]
        self._run.foreseen = 0
        self._run.replan(grid)

    def _spend(self, wanted: Batch) -> bool:
        """Run as much of a batch as the budget allows. False if that is nothing."""
        allowance = self._allowance()
        if not allowance.episodes:
            self._stop(allowance.limit)
            return False
        sizes = self._sizes()
        sizes.update(dict(sorted(trimmed(wanted, allowance.episodes).items())))  # new levels go last
        self._save([Level(ratio, episodes) for ratio, episodes in sizes.items()])
        self._run.run_plan()
        return True

    def _allowance(self) -> Allowance:
        found = self._budget.allowances(self._used())
        if not self._budget.episodes:
            found.append(Allowance(max(self._grid_episodes - self._sizes().total(), 0), "episodes"))
        return min(found)

    def _used(self) -> list[Used]:
        return [Used.by(episode, self._run.scenario) for episode in Run(self._run.path).heads(probes=True)]

    def _sizes(self) -> Batch:
        return Counter({level.ratio: level.episodes for level in self._run.info.levels})

    def _foresee(self, episodes: int) -> None:
        self._run.foreseen = min(episodes, self._budget.episodes or self._grid_episodes)

    def _stop(self, why: Stop) -> None:
        self._settings.stopped_by, self._settings.spent = why, Spending.of(self._used())
        self._save(self._run.info.levels)

    def _save(self, levels: list[Level]) -> None:
        self._settings.suspected_at = self._planner.suspected_at
        self._run.info.settings |= msgspec.to_builtins(self._settings)
        self._run.replan(levels)
