"""A run in progress: its folder, its workers, and which of its episodes are done."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module
from math import ceil
from pathlib import Path
from random import Random
from typing import Any, Self

import msgspec

from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, Refused, RunStopped
from chaosbench.faults.schedule import trace_id_of
from chaosbench.report.terminal.progress import Progress
from chaosbench.rules.twin import Twin
from chaosbench.runner.cost_guard import CostGuard, paid_usd
from chaosbench.runner.inputs import INPUTS, Inputs
from chaosbench.runner.options import RunOptions, within_budget
from chaosbench.runner.twins import TWIN_TRIALS, task_twins
from chaosbench.runner.workers import coordinator_for
from chaosbench.scenario.model import Scenario
from chaosbench.trace.folder import RESULTS, Level, Run, RunInfo, runs_under
from chaosbench.trace.record import Episode, EpisodeHead
from chaosbench.trace.writer import RunWriter
from chaosbench.workers.alerts import Alerts
from chaosbench.workers.budget import Budget
from chaosbench.workers.resources import resources_for


def even_over_tasks(episodes: int, scenario: Scenario) -> int:
    """Rounded up so that each task runs equally often."""
    if episodes < 1:
        raise BadInput(f"--episodes {episodes}: use 1 or more.")
    return ceil(episodes / len(scenario.tasks)) * len(scenario.tasks)


class ActiveRun:
    """Use it in a `with`."""

    def __init__(self, scenario: Scenario, info: RunInfo, options: RunOptions) -> None:
        options.check(scenario)
        self.scenario = scenario = within_budget(scenario, options.max_usd)
        self.info = info
        self.options = options.fitted_to(scenario)
        self.progress = options.progress or Progress(None)
        self.path = self._folder()
        if options.replies and Path(options.replies).resolve().is_relative_to(self.path.resolve()):
            raise BadInput(f"--replies {options.replies}: replies are not redacted. Keep them outside the run folder.")
        self._cost_guard = CostGuard(scenario, options.yes, self.progress)
        self.foreseen = 0  # the episodes expected in all, where the plan holds only the next batch
        self._piloted = False
        self._aside: list[bytes] | None = None
        self._done: dict[int, bytearray] = {}  # by level, one mark for each episode's place
        self._probed: set[str] = set()  # trace ids
        self._twins: list[Twin | None] | None = None  # by task

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.push(self._explain_stop)
            self._writer = stack.enter_context(RunWriter(self.path, self.info, self.options.resume))
            self.info = self._writer.info
            inputs = Inputs(self.info.inputs, self._writer.save_info)
            if self._writer.resumed:
                inputs.refuse_changed(self.scenario, self.path)
            else:
                inputs.add_unwatched(self.scenario)
            self.info.nothing_ran = self._writer.resumed
            if self.options.replies:
                self.info.replies = str(Path(self.options.replies).resolve())
            stack.enter_context(self.progress)
            self.progress.expect(self.planned)
            spent = self._recall() if self._writer.resumed else 0.0
            self._alerts = Alerts(self.path / "alerts.pending")
            shared = resources_for(self.scenario, self.info.notes, spent, self._cost_guard.spend)
            self.resources = shared | {INPUTS: inputs}
            stack.callback(self._writer.save_info)
            stack.callback(self._keep_spend)
            self.coordinator = stack.enter_context(
                coordinator_for(self.scenario, self.options, self.planned, self._store, self.resources, self._alerts)
            )
            import_module("chaosbench.runner.publish")  # slow, so it loads while the workers start
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: Any) -> None:
        self._stack.__exit__(kind, error, traceback)
        if error is None:
            self._alerts.clear()

    @property
    def planned(self) -> int:
        return sum(level.episodes for level in self.info.levels) + len(self._probed)

    def replan(self, levels: list[Level]) -> None:
        """Change how many episodes the levels are to have."""
        self.info.levels = levels
        self._writer.save_info()
        self.progress.expect(self.planned)

    def run_plan(self) -> None:
        """Run what the plan still lacks, in rising order. The clean level ends first, so that noise can't reach it."""
        self.run_clean()
        self._run(job for level in range(1, len(self.info.levels)) for job in self._missing(level))

    def run_clean(self) -> None:
        """Run what the clean level still lacks."""
        self._run(self._missing(0))

    def run_aside(self, probes: Iterable[Job]) -> None:
        """Run and store probes, which belong to no level. Those that are stored already are passed over."""
        jobs = [job for job in probes if job.trace_id not in self._probed]
        self._probed.update(job.trace_id for job in jobs)
        self.progress.expect(self.planned)
        self._run(jobs)

    def _run(self, jobs: Iterable[Job]) -> None:
        jobs = iter(jobs)
        stages = [jobs] if self._piloted else self._cost_guard.in_stages(jobs)
        self._piloted = True
        for stage in stages:
            self.coordinator.run(stage, self.options.concurrency)
        self._writer.save_info()  # with the notes, which the summary reads from disk

    def rehearse(self, jobs: Iterable[Job]) -> list[Episode]:
        """Run episodes that belong to no level, and give them without storing them."""
        aside: list[bytes] = []
        self._aside = aside
        self.coordinator.run(jobs, self.options.concurrency)
        self._aside = None
        return msgspec.json.Decoder(Episode).decode_lines(b"".join(aside))

    def add(self, episodes: Iterable[Episode]) -> None:
        self._writer.add(episodes)

    def set_aside(self, first_level: int) -> list[EpisodeHead]:
        """Move the episodes of that level and later ones to another file, and give all that were ever moved there."""
        other = self.path / "cut-off.jsonl"
        self.progress.advance(-self._writer.move_out(lambda head: head.level >= first_level, other))
        return msgspec.json.Decoder(EpisodeHead).decode_lines(other.read_bytes()) if other.exists() else []

    def _folder(self) -> Path:
        """Without `out`, to resume means the newest run of this command and scenario."""
        info, options = self.info, self.options
        if options.out:
            return Path(options.out)
        if options.resume:
            if last := next((run for run in runs_under(RESULTS) if run.is_of(info.name, info.kind)), None):
                return last.path
            absent = f"{RESULTS}/ holds no {info.kind} of '{info.name}'"
            if options.allow_live_writes:
                raise BadInput(f"--resume: {absent}. Name its folder with --out, or leave --resume out to start anew.")
            self.progress.say(f"{absent}, so this starts one.")  # it may have been cut off before it had a folder
        return RESULTS / info.run_id

    def _missing(self, level: int) -> Iterator[Job]:
        tasks, planned, seed = self.scenario.tasks, self.info.levels[level], self.info.seed
        count = len(tasks)
        # A round that is only begun takes its tasks at random, or the first ones would always run most.
        is_ragged = planned.episodes % count
        order = Random(f"{seed}|{planned.ratio:.9f}").sample(range(count), count) if is_ragged else range(count)
        done = self._marks(level, ceil(planned.episodes / count) * count)
        twins = self._task_twins() if level else [None] * count
        for place in range(planned.episodes):
            trial, task = place // count, order[place % count]
            if not done[trial * count + task]:
                done[trial * count + task] = 1
                trace_id = trace_id_of(seed, planned.ratio, tasks[task].id, trial)
                yield Job(trace_id, task, trial, planned.ratio, level, twin=twins[task])

    def _task_twins(self) -> list[Twin | None]:
        """Made once, from the clean episodes that have run before the first noisy one."""
        if self._twins is None:
            if self.info.twin_trials is None:  # the clean level may grow, and a resumed run must find the same twins
                rounds = self.info.levels[0].episodes // len(self.scenario.tasks)
                self.info.twin_trials = min(TWIN_TRIALS, max(1, rounds))
                self._writer.save_info()
            by_task = task_twins(Run(self.path))
            self._twins = [by_task.get(task.id) for task in self.scenario.tasks]
        return self._twins

    def _marks(self, level: int, places: int) -> bytearray:
        marks = self._done.setdefault(level, bytearray())
        marks += bytes(max(0, places - len(marks)))
        return marks

    def _recall(self) -> float:
        """Mark the episodes that are on disk, and give what they cost."""
        places = {task.id: index for index, task in enumerate(self.scenario.tasks)}
        spent, count = 0.0, 0
        run = Run(self.path)
        for episode in run.episodes(probes=True):  # whole, so that damage among the steps is found
            if episode.task_id not in places or not (episode.probe or self._is_planned(episode)):
                raise BadInput(f"{run.episodes_path}, line {count + 1}: an episode of another run. Use another --out.")
            if episode.probe:
                self._probed.add(episode.trace_id)
            else:
                place = episode.trial * len(places) + places[episode.task_id]
                self._marks(episode.level, place + 1)[place] = 1
            spent += paid_usd(episode, self.scenario)
            count += 1
        self.progress.advance(count)
        self._cost_guard.done = count
        return max(spent, float(self.info.settings.get("spent_usd", 0.0)))

    def _is_planned(self, episode: EpisodeHead) -> bool:
        info = self.info
        own_id = trace_id_of(info.seed, episode.ratio, episode.task_id, episode.trial)
        # A load test's ids also depend on the load.
        return 0 <= episode.level < len(info.levels) and (info.kind.is_under_load or episode.trace_id == own_id)

    def _store(self, lines: bytes, episodes: int) -> None:
        if self._aside is None:
            self._writer.append(lines)
            if self.info.nothing_ran:
                self.info.nothing_ran = False
                self._writer.save_info()
            self.progress.advance(episodes)
        else:
            self._aside.append(lines)
        self._cost_guard.see(lines, episodes, max(self.planned, self.foreseen))

    def _keep_spend(self) -> None:
        """Episodes that were cut off leave no record, but their calls were paid for."""
        if isinstance(budget := self.resources["budget"], Budget) and self.scenario.limits.spend_usd:
            self.info.settings["spent_usd"] = budget.spent_usd

    def _explain_stop(self, kind: object, error: BaseException | None, traceback: object) -> None:
        advice = f"Finished episodes are kept. To go on, run the same command with --out {self.path} --resume"
        if isinstance(error, OSError):
            raise RunStopped(f"Could not write to {self.path}: {error.strerror}. Make room.\n{advice}") from None
        if isinstance(error, Refused):
            self.info.notes[error.problems[0]] = 1
            self._writer.save_info()
        elif isinstance(error, RunStopped):
            raise RunStopped(*error.problems, advice) from None
        if isinstance(error, KeyboardInterrupt):
            self.progress.say(f"Interrupted. {advice}")
        if isinstance(error, BadInput) and hasattr(self, "_writer"):
            self._writer.discard_if_empty()
