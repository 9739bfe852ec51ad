"""From a run folder to its summary and curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from chaosbench.governance.crossings import crossing_of, first_crossing, safe_ratio
from chaosbench.governance.metrics import METRICS, Bar, Metric, bars
from chaosbench.governance.summary import Estimate, LevelSummary, Problem, Summary
from chaosbench.governance.tally import Tally
from chaosbench.stats.curve import Curve, Reweighting
from chaosbench.stats.intervals import Floats, clopper_pearson, t_margin
from chaosbench.stats.tasks import clustered_error, pass_k
from chaosbench.trace.folder import Level, Limit, Run, RunInfo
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
    curves: dict[str, Curve]  # of the measured metrics; latency's is the share of episodes over its threshold
    tally: Tally


Observer = Callable[[list[EpisodeHead]], object]


def analyse(run: Run, limits: Mapping[str, Limit] | None = None, observers: Sequence[Observer] = ()) -> Analysis:
    """`limits` go over the run's own thresholds. `observers` see each batch of episodes in the one pass."""
    info = run.info
    in_force = bars({**info.thresholds, **(limits or {})})
    tally = Tally(info, in_force)
    for batch in run.batches(EpisodeHead):
        tally.add(batch)
        for observer in observers:
            observer(batch)
    problems = _problems(info, tally)
    blind = _FROM_CALLS if any(problem.kind == "nothing_intercepted" for problem in problems) else []
    levels = [_level(tally, index, level, blind) for index, level in enumerate(info.levels)]
    measured = [name for name in METRICS if any(level.metrics[name].n for level in levels)]
    curves = _curves(tally, info, in_force, measured)
    for name, bar in in_force.items():
        if bar.times_clean and levels and not levels[0].ratio and (clean := levels[0].metrics[name].value) is not None:
            clean = float(curves[name].value[0]) if name in curves else clean
            in_force[name] = replace(bar, value=bar.times_clean * clean)
    crossings = {name: crossing_of(name, bar, curves.get(name), levels) for name, bar in in_force.items()}
    safe = None if problems else safe_ratio(crossings, in_force)
    first = first_crossing(crossings, in_force)
    vetoed = any(crossing.witness for crossing in crossings.values())
    uneasy = first or safe is None or any(crossing.near for crossing in crossings.values())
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
        blame=tally.blame.rank({name: bar for name, bar in in_force.items() if crossings[name].ratio is not None}),
        causes=tally.causes.causes(),
    )
    return Analysis(run, summary, curves, tally)


def _curves(tally: Tally, info: RunInfo, in_force: Mapping[str, Bar], measured: list[str]) -> dict[str, Curve]:
    ratios = [level.ratio for level in info.levels]
    if not measured or ratios != sorted(set(ratios)):  # levels that differ by load lie on no one curve
        return {}
    weights = Reweighting(tally.cells(ratios), tally.values("success_rate"))
    return {
        name: weights.curve(tally.values(name), in_force[name].times_clean if name in in_force else None)
        for name in measured
        if METRICS[name].kind != "p95" or name in in_force
    }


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
        low, high = clopper_pearson(total, count)
        return Estimate(mean, float(low), float(high), int(count))
    margin = float(t_margin((squares / count - mean**2) / max(count - 1, 1), count))
    if not np.isfinite(margin):
        return Estimate(mean, None, None, int(count))
    ceiling = 100.0 if metric.name.endswith("_score") else np.inf
    return Estimate(mean, max(0.0, mean - margin), min(ceiling, mean + margin), int(count))


def _problems(info: RunInfo, tally: Tally) -> list[Problem]:
    problems = [Problem("harness_error", *seen) for seen in tally.harness_errors.most_common()]
    problems += [Problem("setup", *seen) for seen in (*tally.setup_problems.most_common(), *info.notes.items())]
    ran = sum(level.episodes for level in tally.levels.values())
    missing = sum(max(0, level.episodes - tally.levels[index].episodes) for index, level in enumerate(info.levels))
    if missing:
        problems.append(Problem("incomplete", f"{missing:,} episodes have not run. Finish with --resume.", missing))
    elif not ran:
        problems.append(Problem("incomplete", "The run holds no episode."))
    if ran and info.scenario.get("tools") and not tally.intercepted:
        message = (
            "Tools are declared, but no call was intercepted. Give the agent a `tools` parameter, "
            "or say where it reaches each tool with `function`, `http` or `mcp`."
        )
        problems.append(Problem("nothing_intercepted", message))
    return problems
