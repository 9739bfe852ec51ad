"""The sweep: run every task at rising noise ratios."""

from dataclasses import replace
from math import floor
from typing import Any, Unpack

from chaosbench.api.sweep.budget import Budget
from chaosbench.errors import BadInput
from chaosbench.runner.active_run import ActiveRun, even_over_tasks
from chaosbench.runner.options import RunKeywords, RunOptions
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.runner.python_api import awaitable, naming_keywords
from chaosbench.scenario.load import Dataset, Source
from chaosbench.trace.folder import Level, Run, RunKind
lazy from chaosbench.api.sweep.adaptive import AdaptiveSettings, AdaptiveSweep
lazy from chaosbench.api.sweep.conclusion import sweep_conclusion
lazy from chaosbench.runner.probing import run_probes
lazy from chaosbench.runner.publish import Result, publish

MOST_LEVELS = 201
GRID_EPISODES = 200
_FINEST = 0.001


@naming_keywords({"--from": "start", "--to": "stop"})
def sweep(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    start: float = 0.1,
    stop: float = 0.9,
    step: float = 0.1,
    episodes: int | None = None,
    precision: float | None = None,
    max_episodes: int | None = None,
    max_tokens: int | None = None,
    probes: bool = True,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Find where each metric crosses its threshold, and write the run folder.

    `episodes` runs so many at each level. Without it the sweep adapts, if the agent calls a model or `precision`,
    `max_episodes` or `max_tokens` is given: it spends episodes where they narrow the crossings. Any other agent gets
    200 a level. With `probes`, it also tries each fault on each tool.

    `scenario` is a file or a mapping with the same keys. Code named as `module:name` runs in worker processes;
    given any object instead, such as a closure, the run stays in this process. It works inside a running event
    loop, which it blocks; `asweep` does not. `options` are those of RunOptions, such as `out` and `workers`.
    """
    running = RunOptions(**options)
    ratios, budget = sweep_ratios(start, stop, step), Budget(max_episodes, max_tokens)
    _check_stopping(ratios, episodes, precision, budget)
    if max_tokens:  # a budget is consent
        running = replace(running, yes=True)
    prepared = prepare(scenario, agent, dataset, demo="refunds", progress=running.progress)
    each = even_over_tasks(GRID_EPISODES if episodes is None else episodes, prepared.scenario)
    grid = [Level(ratio, each) for ratio in ratios]
    info = describe_run(prepared, RunKind.SWEEP, grid, seed)
    info.fingerprint |= {"--from, --to or --step": str(ratios), "--episodes": str(each)}
    info.fingerprint |= {} if probes else {"--no-probes": "True"}
    with ActiveRun(prepared.scenario, info, running) as run:
        if episodes is not None and run.info.is_adaptive:
            raise BadInput(f"{run.path}: this sweep adapts, so it can't go on with --episodes. Use --precision.")
        adaptive = _begin_adaptive(run, grid, precision, budget) if episodes is None and len(grid) > 1 else None
        if adaptive:
            adaptive.climb()
            if probes:
                adaptive.probe()
            adaptive.narrow()
        else:
            run.run_plan()
            if probes and len(grid) > 1:  # last, so that a breaker which they open can't reach a level
                run_probes(run)
        return publish(run.path, sweep_conclusion, running.lang)


asweep = awaitable(sweep)


def _begin_adaptive(run: ActiveRun, grid: list[Level], precision: float | None, budget: Budget) -> AdaptiveSweep | None:
    """Run the first clean episodes, which show whether the agent calls a model. None if the grid is to be run."""
    stored = Run(run.path)
    done = sum(1 for _ in stored.heads())
    settings = stored.settings(AdaptiveSettings) if run.info.is_adaptive else AdaptiveSettings(top=grid[-1].ratio)
    settings = settings.updated(precision, budget)
    if done and not run.info.is_adaptive:
        if not settings.is_asked_for:
            return None
        if done < sum(level.episodes for level in grid):
            raise BadInput(f"{run.path}: finish this fixed grid first, with no --precision and no budget.")
    adaptive = AdaptiveSweep(run, grid, settings)
    adaptive.run_clean(afresh=not done)
    if settings.is_asked_for or any(episode.model_calls or episode.tokens for episode in stored.heads()):
        return adaptive
    adaptive.leave(grid)
    return None


def _check_stopping(ratios: list[float], episodes: int | None, precision: float | None, budget: Budget) -> None:
    given = {"--precision": precision, "--max-episodes": budget.episodes, "--max-tokens": budget.tokens}
    problems = []
    for option, value in given.items():
        if value is None:
            continue
        if episodes is not None:
            problems.append(f"{option} is for a sweep that adapts, and --episodes fixes the grid. Leave one out.")
        elif len(ratios) < 2:
            problems.append(f"{option}: with no ratio above 0 there is no crossing to narrow. Use --episodes.")
        elif option == "--precision" and not _FINEST <= value <= 0.5:
            problems.append(f"--precision {value:g}: use a ratio from {_FINEST} to 0.5, such as 0.05.")
        elif value <= 0:
            problems.append(f"{option} {value:g}: use an amount above 0.")
    if problems:
        raise BadInput(*problems)


def sweep_ratios(start: float, stop: float, step: float) -> list[float]:
    """Ratio 0, and each step from `start` to `stop`."""
    if not 0 <= start <= stop <= 1:
        raise BadInput(f"--from {start:g} --to {stop:g}: ratios run from 0 to 1, and --from can't be above --to.")
    if not step > 0 or (stop - start) / step >= MOST_LEVELS:
        raise BadInput(f"--step {step:g}: that gives more than {MOST_LEVELS} levels. Use a step such as 0.1.")
    steps = floor((stop - start) / step + 1e-9)
    return sorted({0.0, *(round(start + index * step, 9) for index in range(steps + 1))})
