"""From a run folder to its summary and curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, groupby

import numpy as np
from msgspec.structs import replace

from chaosbench.analysis.crossings import crossing_of, first_crossing, mark_probed, safe_ratio, under_witnesses
from chaosbench.analysis.metrics import METRICS, Metric
from chaosbench.analysis.probes.build import read_probes
from chaosbench.analysis.probes.endings import without_recalled_writes
from chaosbench.analysis.problems import problems_of
from chaosbench.analysis.summary import Estimate, LevelSummary, Summary, steady
from chaosbench.analysis.tally import Tally
from chaosbench.analysis.thresholds import Threshold, own_vetoes, thresholds_in_force
from chaosbench.analysis.vetoes import red_line_rules
from chaosbench.rules.decisions import settled
from chaosbench.stats.curve import Curve, Reweighting
from chaosbench.stats.intervals import Floats, bounded_interval
from chaosbench.stats.tasks import clustered_error, pass_k
from chaosbench.trace.folder import Level, Run, StoredThreshold
from chaosbench.trace.record import EpisodeHead

# With no call intercepted, these would only say that nothing was seen.
_FROM_CALLS = [
    name
    for name, metric in METRICS.items()
    if metric.dimension == "compliance" or name in ("tool_calls", "repeat_rate", "duplicate_write_rate")
]


@dataclass(frozen=True)
class Analysis:
    run: Run
    summary: Summary
    curves: dict[str, Curve]  # none if levels share a ratio; latency's is the share of episodes over its threshold
    tally: Tally


Observer = Callable[[list[EpisodeHead]], object]


def analyse(
    run: Run, overrides: Mapping[str, StoredThreshold] | None = None, observers: Sequence[Observer] = ()
) -> Analysis:
    """`overrides` go over the run's own thresholds. `observers` see each batch of episodes in the one pass."""
    info = run.info
    in_force = thresholds_in_force({**info.thresholds, **(overrides or {})})
    tally = Tally(info, in_force)
    probes, probe_episodes = read_probes(run, red_line_rules(info, in_force))
    for episode in probe_episodes:
        tally.note_remarks(episode)
    heads = settled(run, run.heads())
    if probes and probes.bypassed:
        heads = (without_recalled_writes(head, probes.bypassed) for head in heads)
    for batch in map(list, batched(heads, 512, strict=False)):
        tally.add(batch)
        for observer in observers:
            observer(batch)
    problems = problems_of(info, tally, probes)
    blind = _FROM_CALLS if any(problem.kind == "nothing_intercepted" for problem in problems) else []
    levels = [_level(tally, index, level, blind) for index, level in enumerate(info.levels)]
    measured = [name for name in METRICS if any(level.metrics[name].n for level in levels)]
    ran = sorted(
        (index for index, level in enumerate(levels) if level.episodes > level.harness_errors),
        key=lambda index: levels[index].ratio,
    )
    one_a_ratio = len({levels[index].ratio for index in ran}) == len(ran)
    if one_a_ratio:
        curves = _curves(tally, ran, in_force, measured, apart=info.kind.is_under_load, adaptive=info.is_adaptive)
    else:
        curves = {
            name: _worst_curve(tally, ran, levels, name, threshold)
            for name, threshold in in_force.items()
            if name in measured
        }
    clean = next((level.metrics for level in levels if not level.ratio), None)
    for name, threshold in in_force.items():
        if threshold.times_clean and clean and (value := clean[name].value) is not None:
            in_force[name] = replace(threshold, value=steady(threshold.times_clean * value))
    crossings = {name: crossing_of(name, threshold, curves.get(name), levels) for name, threshold in in_force.items()}
    mark_probed(crossings, probes, info)
    own = own_vetoes(info)
    safe = None if problems else under_witnesses(safe_ratio(crossings, in_force), own, levels)
    first = first_crossing(crossings, in_force)
    vetoed = any(crossing.witness for crossing in crossings.values()) or any(
        level.witnesses.keys() & own for level in levels
    )
    if probes and probes.has_red_line:
        safe, vetoed = safe and 0.0, True
    is_open = tally.unclear or (probes and probes.verdict != "passed")
    uneasy = is_open or first or safe is None or any(crossing.near for crossing in crossings.values())
    summary = Summary(
        run_id=info.run_id,
        kind=info.kind,
        name=info.name,
        policy_version=info.policy_version,
        health="red" if vetoed else "yellow" if uneasy else "green",
        safe_ratio=safe,
        first_crossing=first,
        levels=levels,
        crossings=crossings,
        thresholds=in_force,
        unmeasured=[name for name in METRICS if name not in measured],
        problems=problems,
        to_review=tally.to_review,
        blame=tally.blame.rank(
            {name: threshold for name, threshold in in_force.items() if crossings[name].ratio is not None}
        ),
        causes=tally.causes.causes(),
        unclear=tally.unclear,
        probes=probes,
    )
    return Analysis(run, summary, curves if one_a_ratio else {}, tally)


def _curves(
    tally: Tally,
    levels: list[int],
    in_force: Mapping[str, Threshold],
    metrics: list[str],
    apart: bool,
    adaptive: bool = False,
) -> dict[str, Curve]:
    if not levels:
        return {}
    cells, values = tally.pooled(levels)
    weights = Reweighting(cells, values["success_rate"], apart, adaptive)
    return {
        name: weights.curve(values[name], in_force[name].times_clean if name in in_force else None)
        for name in metrics
        if METRICS[name].kind != "p95" or name in in_force
    }


def _worst_curve(tally: Tally, ran: list[int], levels: list[LevelSummary], name: str, threshold: Threshold) -> Curve:
    """Where levels differ by load, a threshold holds at a ratio only if it holds at the worst of them."""

    def harm(index: int) -> float:
        value = levels[index].metrics[name].value
        return -np.inf if value is None else -value if threshold.side == "min" else value

    worst = [max(alike, key=harm) for _, alike in groupby(ran, lambda index: levels[index].ratio)]
    return _curves(tally, worst, {name: threshold}, [name], apart=True)[name]


def _level(tally: Tally, index: int, planned: Level, blind: list[str]) -> LevelSummary:
    level = tally.levels[index]
    sums = tally.level_sums(index)
    metrics = {name: Estimate() if name in blind else _estimate(metric, sums[name]) for name, metric in METRICS.items()}
    metrics["latency_p95_ms"] = Estimate(*level.latency.quantile(0.95), level.latency.count)
    tasks = sorted((wins, trials) for wins, trials in level.tasks.values())
    return LevelSummary(
        ratio=planned.ratio,
        episodes=level.episodes,
        planned=planned.episodes,
        harness_errors=level.harness_errors,
        opportunities=level.opportunities,
        faults=level.faults,
        outcomes=dict(sorted(level.outcomes.items())),
        pass_k=pass_k(tasks),
        success_clustered_error=clustered_error(tasks),
        metrics=metrics,
        witnesses=dict(sorted(level.witnesses.items())),
    )


def _estimate(metric: Metric, sums: Floats) -> Estimate:
    count, total, squares = sums
    if not count:
        return Estimate()
    mean = float(total / count)
    if metric.kind == "rate":
        return Estimate.of_rate(mean, count, int(count))
    if top := metric.ceiling:
        low, high = bounded_interval(mean / top, 1 / count, total / top / count**2, squares / (top * count) ** 2)
        return Estimate(steady(mean), steady(float(low) * top), steady(float(high) * top), int(count))
    spread = squares / count - mean**2
    return Estimate.of_mean(mean, spread * (spread > 1e-12 * mean**2) / max(count - 1, 1), count, int(count))
