"""Runs a recorded episode again, with exactly its faults and its world."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from chaosbench.analysis.probes.endings import Terms, ending_of
from chaosbench.analysis.probes.matrix import Ending
from chaosbench.analysis.symptoms import NOT_REPLAYABLE, Symptom, all_symptoms, gravest
from chaosbench.analysis.thresholds import veto_rules
from chaosbench.api.replay.regression import check_savable, save_regression
from chaosbench.api.replay.result import Replay
from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, suggest
from chaosbench.faults import shrink as shrinking
from chaosbench.faults.shrink import Faults
from chaosbench.runner.options import Execution
from chaosbench.runner.probing.jobs import probe_job
from chaosbench.runner.python_api import naming_keywords
from chaosbench.runner.reload import changes, reloaded
from chaosbench.runner.twins import task_twins
from chaosbench.runner.workers import Bench
from chaosbench.scenario.load import Dataset, Source
from chaosbench.scenario.model import Scenario
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, Outcome

_OUTCOMES: dict[Ending, Outcome] = {"silent": "failed_silently", "said_so": "unchecked", "recovered": "unchecked"}


@naming_keywords()
def replay(
    run: str | Path,
    trace_id: str,
    *,
    agent: Any = None,
    scenario: Source | None = None,
    dataset: Dataset | None = None,
    failure: str | None = None,
    tries: int = 3,
    shrink: bool = False,
    budget: int = 200,
    save: str | Path | None = None,
    workers: int | None = None,
    allow_live_writes: bool = False,
    replies: str | Path | None = None,
) -> Replay:
    """Rerun an episode up to `tries` times, until its failure comes back. The run folder is only read.

    `failure` picks one of its rules or its outcome; by default, its vetoes, or else how it failed. `shrink` looks for
    the fewest faults that still cause it, in at most `budget` more episodes. `save` adds it to a task file.
    `replies` is a folder of kept model replies; by default, the one that the run used.
    """
    recorded = Run(run)
    if recorded.info.kind in NOT_REPLAYABLE:
        raise BadInput(
            f"{run}: `chaosbench {recorded.info.kind}` made this run, so there is no agent to rerun. "
            "Read the episode with `chaosbench show`, or turn it into a task with `chaosbench harvest`."
        )
    if min(tries, budget) < 1:
        raise BadInput(f"--tries {tries} --budget {budget}: use 1 or more for each.")
    original, vetoes = recorded.episode(trace_id), veto_rules(recorded.info)
    target = None if save is None else Path(save).absolute()

    probe = original.probe
    twin = recorded.episode(probe.twin) if probe and probe.twin != original.trace_id else None

    def symptoms(episode: Episode) -> list[Symptom]:
        outcome = episode.outcome
        if probe and probe.site and twin:  # a probe is judged by how it fails
            ending = ending_of(episode, probe, twin, Terms.of(recorded.info, ()))
            outcome = _OUTCOMES.get(ending, outcome)
        return all_symptoms(outcome, episode.policy_flags, episode.error, vetoes)

    sought = _sought(symptoms(original), failure)
    execution = Execution(
        replies=_replies_folder(recorded, replies),
        concurrency=1,
        workers=workers,
        allow_live_writes=allow_live_writes,
        real_waits=recorded.info.kind.is_under_load,
    )
    with reloaded(recorded, scenario, agent, dataset) as prepared:
        place = _place_of(original, prepared.scenario)
        task = prepared.scenario.tasks[place]
        if target:
            check_savable(target, task)
        if probe and twin:
            job = probe_job(original.trace_id, place, original.trial, probe, twin)
        else:
            usual = task_twins(recorded).get(task.id) if original.level else None
            job = Job(original.trace_id, place, original.trial, original.ratio, only=original.faults, twin=usual)
        with Bench(prepared.scenario, execution) as bench:

            def rerun(faults: Faults) -> Episode:
                return bench.run([job._replace(only=faults)])[0]

            result = _reproduce(original, sought, partial(rerun, job.only or ()), symptoms, tries)
            result.given, result.seed = job.only or (), job.seed
            if shrink and result.reproduced:
                _shrink(result, rerun, symptoms, budget)
            result.obstacle = result.obstacle or next(iter(bench.notes), None) or _missing_strain(result)
        result.changed = changes(recorded, prepared, agent is not None)
    if target and result.episode.outcome != "harness_error":
        result.saved = save_regression(target, task, result)
    return result


def _replies_folder(recorded: Run, given: str | Path | None) -> Path | None:
    """With the run's own replies, a model's failure comes back exactly and costs nothing."""
    if given is not None:
        return Path(given).absolute()
    kept = recorded.info.replies
    return Path(kept) if kept and Path(kept).is_dir() else None


def _sought(found: list[Symptom], failure: str | None) -> list[Symptom]:
    if failure is None:
        return gravest(found)
    if named := [symptom for symptom in found if symptom.label in (failure, failure.removesuffix("_rate"))]:
        return named
    advice = suggest(failure, [symptom.label for symptom in found]) if found else "It has none: leave the option out."
    raise BadInput(f"--failure {failure}: the episode has no such failure. {advice}")


def _place_of(episode: Episode, scenario: Scenario) -> int:
    ids = [task.id for task in scenario.tasks]
    if episode.task_id not in ids:
        raise BadInput(f"The task '{episode.task_id}' is no longer in the scenario. Name its file with --dataset.")
    return ids.index(episode.task_id)


def _reproduce(
    original: Episode,
    sought: list[Symptom],
    rerun: Callable[[], Episode],
    symptoms: Callable[[Episode], list[Symptom]],
    tries: int,
) -> Replay:
    made = 0
    while True:
        episode, made = rerun(), made + 1
        found, obstacle = symptoms(episode), _obstacle(original, episode)
        came_back = [symptom for symptom in sought if symptom.shows_in(found)]
        if came_back or obstacle or not sought or made == tries:
            others = [symptom for symptom in found if symptom not in symptoms(original)]
            return Replay(original, episode, made, sought, came_back, others, obstacle)


def _obstacle(original: Episode, episode: Episode) -> str | None:
    if episode.outcome == "harness_error":
        return episode.error or "the harness broke"
    if episode.setup_problems:
        return episode.setup_problems[0]
    if original.intercepted and not episode.intercepted and not episode.model_calls:
        return "no tool call was intercepted, so the agent met none of the tools' faults"
    if original.success is False and episode.success is None:
        return "the task's checks gave no verdict"
    return None


def _missing_strain(result: Replay) -> str | None:
    """Or a failure that the load caused would look fixed."""
    if not (result.sought and result.original.strains):
        return None
    met = " and ".join(f"an {kind} of {tool}" for tool, kind in result.original.strains)
    return f"it met {met}, which a replay does not repeat. Run `chaosbench load` again."


def _shrink(
    result: Replay, rerun: Callable[[Faults], Episode], symptoms: Callable[[Episode], list[Symptom]], budget: int
) -> None:
    # Only the very same failure counts here, or the search would slide to another bug that needs fewer faults.
    wanted = {found for found in symptoms(result.episode) if any(it.shows_in([found]) for it in result.came_back)}
    failing = {_met(result.episode): result.episode}

    def attempt(faults: Faults) -> Faults | None:
        episode = rerun(faults)
        if not wanted <= set(symptoms(episode)):
            return None
        failing[_met(episode)] = episode
        return _met(episode)

    result.shrunk = shrinking.shrink(_met(result.episode), attempt, budget)
    kept = set(result.shrunk.faults)
    result.episode = failing[max((met for met in failing if kept.issuperset(met)), key=len)]


def _met(episode: Episode) -> Faults:
    return tuple(replace(fault, forced=False) for fault in episode.faults)
