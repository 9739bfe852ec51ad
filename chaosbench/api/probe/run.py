"""Runs each task once without noise, and then the probes."""

from typing import Any, Unpack

from chaosbench.analysis.analyse import analyse
from chaosbench.api.probe.conclusion import probe_conclusion
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.options import RunKeywords, RunOptions
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.runner.probing import run_probes
from chaosbench.runner.publish import Result, publish
from chaosbench.runner.python_api import awaitable, naming_keywords
from chaosbench.scenario.load import Dataset, Source
from chaosbench.trace.folder import Level, Run, RunKind


@naming_keywords()
def probe(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Try each fault on each tool that the tasks reach, and write the run folder.

    The matrix is the result's `summary.probes`, and its `exit_code` is a gate's. `options` are those of RunOptions.
    """
    running = RunOptions(**options)
    prepared = prepare(scenario, agent, dataset, demo="refunds", progress=running.progress)
    info = describe_run(prepared, RunKind.PROBE, [Level(0.0, len(prepared.scenario.tasks))], seed)
    with ActiveRun(prepared.scenario, info, running) as run:
        run.run_clean()
        so_far = analyse(Run(run.path)).summary
        if so_far.probes or not so_far.problems:  # nothing more is spent on a scenario that does not work
            run_probes(run)
        return publish(run.path, probe_conclusion, running.lang)


aprobe = awaitable(probe)
