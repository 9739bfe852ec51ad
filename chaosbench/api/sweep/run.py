"""The sweep: run every task at rising noise ratios."""

from math import floor
from typing import Any, Unpack

from chaosbench.errors import BadInput
from chaosbench.runner.active_run import ActiveRun, even_over_tasks
from chaosbench.runner.options import RunKeywords, RunOptions
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.runner.python_api import awaitable, naming_keywords
from chaosbench.scenario.load import Dataset, Source
from chaosbench.trace.folder import Level, RunKind
lazy from chaosbench.api.sweep.conclusion import sweep_conclusion
lazy from chaosbench.runner.publish import Result, publish

MOST_LEVELS = 201


@naming_keywords({"--from": "start", "--to": "stop"})
def sweep(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    start: float = 0.1,
    stop: float = 0.9,
    step: float = 0.1,
    episodes: int = 200,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Find where each metric crosses its threshold, and write the run folder.

    `scenario` is a file or a mapping with the same keys. Code named as `module:name` runs in worker processes;
    given any object instead, such as a closure, the run stays in this process. It works inside a running event
    loop, which it blocks; `asweep` does not. `options` are those of RunOptions, such as `out` and `workers`.
    """
    running = RunOptions(**options)
    ratios = sweep_ratios(start, stop, step)
    prepared = prepare(scenario, agent, dataset, demo="refunds", progress=running.progress)
    each = even_over_tasks(episodes, prepared.scenario)
    info = describe_run(prepared, RunKind.SWEEP, [Level(ratio, each) for ratio in ratios], seed)
    info.fingerprint |= {"--from, --to or --step": str(ratios), "--episodes": str(each)}
    with ActiveRun(prepared.scenario, info, running) as run:
        run.run_plan()
        return publish(run.path, sweep_conclusion, running.lang)


asweep = awaitable(sweep)


def sweep_ratios(start: float, stop: float, step: float) -> list[float]:
    """Ratio 0, and each step from `start` to `stop`."""
    if not 0 <= start <= stop <= 1:
        raise BadInput(f"--from {start:g} --to {stop:g}: ratios run from 0 to 1, and --from can't be above --to.")
    if not step > 0 or (stop - start) / step >= MOST_LEVELS:
        raise BadInput(f"--step {step:g}: that gives more than {MOST_LEVELS} levels. Use a step such as 0.1.")
    steps = floor((stop - start) / step + 1e-9)
    return sorted({0.0, *(round(start + index * step, 9) for index in range(steps + 1))})
