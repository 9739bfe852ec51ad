"""Finds each task's twin among a run's clean episodes."""

from collections import defaultdict

from chaosbench.rules.twin import Twin, twin_of
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode

TWIN_TRIALS = 3  # one clean episode may be a slip of the agent's own


def task_twins(run: Run) -> dict[str, Twin]:
    """By task id. They come from the first trials, so that timing and resuming change nothing."""
    clean: defaultdict[str, list[Episode]] = defaultdict(list)
    trials = run.info.twin_trials or TWIN_TRIALS
    wanted = min(run.info.levels[0].episodes, trials * len(run.info.scenario.get("tasks", ())))
    for episode in run.episodes():
        if episode.level == 0 and episode.trial < trials:
            if episode.outcome != "harness_error":
                clean[episode.task_id].append(episode)
            if not (wanted := wanted - 1):
                break
    same_world = "world" not in run.info.scenario
    return {
        task: twin_of(sorted(episodes, key=lambda episode: episode.trial), same_world=same_world)
        for task, episodes in clean.items()
    }
