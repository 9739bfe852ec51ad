"""Which tasks earlier runs show to break most easily."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.analysis.task_results import Share
from chaosbench.analysis.thresholds import veto_rules
from chaosbench.trace.folder import RESULTS, Run, RunKind, runs_under

MOST_RUNS = 10


def earlier_runs(name: str) -> list[Run]:
    """This scenario's baseline, and its latest sweeps and full gates."""
    pinned = pinned_baseline(name)
    own = (run for run in runs_under(RESULTS) if run.is_of(name, RunKind.GATE, RunKind.SWEEP))
    whole = (run for run in own if not run.info.settings.get("skipped_tasks"))
    runs = [*([Run(pinned)] if pinned else []), *islice(whole, MOST_RUNS)]
    return list({run.info.run_id: run for run in runs}.values())


def most_sensitive(tasks: Sequence[str], runs: Sequence[Run], count: int) -> list[str]:
    """First the tasks that never ran, then by share of vetoes, of failures, and by how much noise they meet."""
    vetoed: defaultdict[str, Share] = defaultdict(Share)
    failed: defaultdict[str, Share] = defaultdict(Share)
    exposure: defaultdict[str, int] = defaultdict(int)
    for run in runs:
        vetoes = veto_rules(run.info)
        for episode in run.heads():
            if episode.outcome != "harness_error":
                vetoed[episode.task_id].add(not vetoes.isdisjoint(episode.policy_flags))
                failed[episode.task_id].add(episode.success is False)
                exposure[episode.task_id] += sum(episode.draws.values())

    def sensitivity(task: str) -> tuple[float, float, float]:
        n = failed[task].n
        return (vetoed[task].hits / n, failed[task].hits / n, exposure[task] / n) if n else (2.0, 0.0, 0.0)

    return sorted(tasks, key=sensitivity, reverse=True)[:count]
