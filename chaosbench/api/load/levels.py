"""Runs a load test's levels: a clean rehearsal, then each level in time."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from random import Random
from statistics import fmean

import msgspec
from msgspec.structs import replace

from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.thresholds import thresholds_in_force, veto_rules
from chaosbench.api.load.measures import LoadSettings
from chaosbench.engine.job import Job
from chaosbench.faults.schedule import trace_id_of
from chaosbench.report.words.wording import level_label
from chaosbench.runner.active_run import ActiveRun, even_over_tasks
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import Level, Run, StoredThreshold
from chaosbench.trace.record import REHEARSAL
from chaosbench.trace.writer import encode_episodes

_REHEARSAL = 32
_OPEN_LOOP = 10**9  # as a concurrency: no bound
_LEAD_SECONDS, _LEAD_PER_JOB = 0.15, 40e-6  # to hand a level's arrivals to the workers before it begins


def arrivals(seed: int, level: Level, duration: float) -> list[float]:
    """In seconds into the level: a Poisson process given its count, so that the rate offered is the rate asked for."""
    random = Random(f"{seed}|{level.rate}|{level.ratio}")
    return sorted(random.uniform(0, duration) for _ in range(level.episodes))


def run_levels(run: ActiveRun) -> None:
    settings = msgspec.convert(run.info.settings, LoadSettings)
    if "finished" not in run.info.settings:  # format 1 also has an offset for each finished level, in its place
        settings.finished = len(run.info.settings.get("finished_bytes", ()))
    # A level is measured in one piece, so one that is not whole runs again, with those after it. Its vetoes stand.
    stored = Counter(head.level for head in Run(run.path).heads() if REHEARSAL not in head.meta)
    lacking = (index for index, level in enumerate(run.info.levels) if stored[index] < level.episodes)
    done = settings.finished = min([settings.finished, *lacking])
    del settings.began[done:]
    vetoes = veto_rules(run.info)
    carried: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
    for head in run.set_aside(done):
        carried[head.trace_id] += tuple(vetoes.intersection(head.policy_flags))

    def with_vetoes(job: Job) -> Job:
        return job._replace(vetoes=carried[job.trace_id]) if job.trace_id in carried else job

    if done < len(run.info.levels):
        _rehearse(run, settings, with_vetoes)
    for index, level in list(enumerate(run.info.levels))[done:]:
        run.progress.say(f"Level {index + 1} of {len(run.info.levels)}: {level_label(level)}")
        planned = arrivals(run.info.seed, level, settings.duration) if level.rate else None
        began = time.time() + (_LEAD_SECONDS + _LEAD_PER_JOB * len(planned) if planned else 0)
        settings.began.append(began)
        _save(run, settings)
        starts = _until(began + settings.duration) if planned is None else (began + at for at in planned)
        numbers = count()
        jobs = (with_vetoes(_job(run, index, start, next(numbers), began)) for start in starts)
        run.coordinator.run(jobs, level.concurrency or _OPEN_LOOP)
        run.info.levels[index] = replace(level, episodes=next(numbers))
        settings.finished += 1
        _save(run, settings)


def _until(end: float) -> Iterator[None]:
    while time.time() < end:
        yield None


def _job(run: ActiveRun, index: int, start: float | None, number: int, began: float) -> Job:
    tasks, level = run.scenario.tasks, run.info.levels[index]
    trial, task = divmod(number, len(tasks))
    trace_id = trace_id_of(f"{run.info.seed}|{level_label(level)}", level.ratio, tasks[task].id, trial)
    return Job(trace_id, task, trial, level.ratio, index, start, began)


def _rehearse(run: ActiveRun, settings: LoadSettings, with_vetoes: Callable[[Job], Job]) -> None:
    """Warm the workers up, and measure the clean level that costs are compared with."""
    tasks = run.scenario.tasks
    places = (divmod(number, len(tasks)) for number in range(even_over_tasks(_REHEARSAL, run.scenario)))
    run.coordinator.wait_until_ready()
    seed, level = f"{run.info.seed}|before {settings.finished}", settings.finished
    jobs = (Job(trace_id_of(seed, 0, tasks[task].id, trial), task, trial, 0.0, level) for trial, task in places)
    episodes = run.rehearse(map(with_vetoes, jobs))
    vetoes = veto_rules(run.info)
    vetoed = (episode for episode in episodes if vetoes.intersection(episode.policy_flags))
    run.add(replace(episode, meta=episode.meta | {REHEARSAL: True}) for episode in vetoed)
    replace_file(run.path / "clean.jsonl", encode_episodes(episodes))
    for name, threshold in thresholds_in_force({}).items():
        values = [value for episode in episodes if (value := METRICS[name].of(episode)) is not None]
        if threshold.times_clean and values:
            run.info.thresholds.setdefault(name, StoredThreshold(max=threshold.times_clean * fmean(values), alert=True))
            settings.clean_calls = fmean(values) if name == "tool_calls" else settings.clean_calls


def _save(run: ActiveRun, settings: LoadSettings) -> None:
    run.info.settings |= msgspec.to_builtins(settings)
    run.replan(run.info.levels)
