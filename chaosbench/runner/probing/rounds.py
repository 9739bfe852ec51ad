"""Runs the planned probes, and then fresh trials of those that went badly.

Each round is decided from the rounds before it and from nothing else. So the seed fixes the run at any concurrency,
and a resumed run retraces its steps through the episodes on disk.
"""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from math import ceil

import msgspec
from msgspec.structs import replace

from chaosbench.analysis.probes.build import matrix_of
from chaosbench.analysis.probes.suspects import MOST_TRIALS, Suspect, suspects_in
from chaosbench.analysis.probes.trials import PROBES, Trials, progress_of, stored_episodes
from chaosbench.analysis.thresholds import thresholds_in_force
from chaosbench.analysis.vetoes import red_line_rules
from chaosbench.engine.job import Job
from chaosbench.faults.schedule import trace_id_of
from chaosbench.rules.decisions import settled
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.probing.jobs import probe_job
from chaosbench.runner.probing.plan import plan_backup_probes, plan_probes
from chaosbench.runner.probing.targets import targets_in, went_well
from chaosbench.trace.folder import Run
from chaosbench.trace.probe import Probe, ProbeProgress

_MOST_CLEAN = 200  # episodes to look for twins in
_MOST_SECOND_CHANCES = 6
_RERUN_SHARE, _FEWEST_RERUNS = 0.22, 27  # of the planned probes


def run_probes(run: ActiveRun, *, most: int | None = None, stop_at_failure: bool = False) -> None:
    """Call it once each task has had a clean trial. It runs nothing twice, so it is safe on resume.

    `most` caps the probes, the most valuable first; a later call with more goes on from there. With
    `stop_at_failure`, one confirmed weakness ends the reruns.
    """
    progress = progress_of(Run(run.path))
    if progress is None:
        tasks = len(run.scenario.tasks)
        progress = ProbeProgress(max(1, min(run.info.levels[0].episodes, _MOST_CLEAN) // tasks))
    stored = sum(head.probe is not None for head in Run(run.path).heads(probes=True)) if progress.episodes else 0
    # Fewer are stored than were run if a damaged line has been deleted since.
    if progress.episodes == stored and not (progress.left_out and (most is None or most > stored)):
        return
    _note(run, ProbeProgress(progress.trials))
    rounds = _Rounds(run, progress, most)
    rounds.run(stop_at_failure)
    _note(run, ProbeProgress(progress.trials, rounds.stored, rounds.left_out))


def _note(run: ActiveRun, progress: ProbeProgress) -> None:
    run.info.settings[PROBES] = msgspec.to_builtins(progress)
    run.replan(run.info.levels)


class _Rounds:
    def __init__(self, run: ActiveRun, progress: ProbeProgress, most: int | None) -> None:
        self._run, self._progress, self._most = run, progress, most
        self._vetoes = red_line_rules(run.info, thresholds_in_force(run.info.thresholds))
        self._places = {task.id: place for place, task in enumerate(run.scenario.tasks)}
        self._asked: set[str] = set()  # trace ids
        self.left_out = self.stored = 0
        self.trials = self._read()

    def run(self, stop_at_failure: bool) -> None:
        self._find_better_twins()
        plan = plan_probes(self._run.scenario, targets_in(self.trials.clean, list(self._places)))
        self._try(plan)
        self._try(backups := self._of_backups())
        allowance = len(plan) + len(backups) + max(_FEWEST_RERUNS, ceil(_RERUN_SHARE * len(plan)))
        self._try(self._missed()[: _FEWEST_RERUNS // 3])
        while True:
            has_failed = matrix_of(self.trials).verdict == "failed"
            if has_failed and stop_at_failure:
                return
            if not self._try(_next_round(self.trials, allowance - len(self._asked), has_failed)):
                return

    def _find_better_twins(self) -> None:
        """A task whose only clean trial was a slip gets another, or its tools might go unprobed."""
        if self._progress.trials > 1:
            return
        jobs: list[Job] = []
        for episode in sorted(self.trials.clean, key=lambda it: self._places[it.task_id]):
            if not went_well(episode) and len(jobs) < _MOST_SECOND_CHANCES:
                trace_id = trace_id_of(f"{self._run.info.seed}|twin", 0.0, episode.task_id, 0)
                jobs.append(Job(trace_id, self._places[episode.task_id], 0, 0.0, probe=Probe("", "", "once", trace_id)))
        self._start(jobs)

    def _of_backups(self) -> list[Probe]:
        """Probes of the tools that only a probe reached, in the wake of the fault that led there."""
        trials = [trial for own in self.trials.by_site.values() for trial in own]
        detours = [trial.episode for trial in trials if trial.ending == "recovered" and trial.probe.visible]
        met = {step.tool_name for episode in self.trials.clean for step in episode.steps}
        targets = targets_in(detours, list(self._places))
        return plan_backup_probes(self._run.scenario, {site: own for site, own in targets.items() if site not in met})

    def _missed(self) -> list[Probe]:
        """The probes in which the agent happened not to make the call."""
        trials = self.trials
        own = (trial for site in trials.by_site.keys() - trials.bypassed for trial in trials.by_site[site])
        missed = [trial for trial in own if trial.ending == "not_reached" and trial.episode.outcome != "harness_error"]
        return [trial.probe for trial in sorted(missed, key=lambda trial: trial.episode.trial)]

    def _try(self, probes: Iterable[Probe]) -> int:
        """Run as many of the probes as `most` allows, and give their number."""
        jobs = []
        for place, probe in enumerate(probes, len(self._asked)):
            twin = self.trials.by_id[probe.twin]
            name = f"{self._run.info.seed}|{probe.site}|{probe.fault}|{probe.form}|{probe.twin}"
            jobs.append(
                probe_job(trace_id_of(name, 0.0, twin.task_id, place), self._places[twin.task_id], place, probe, twin)
            )
        return self._start(jobs)

    def _start(self, jobs: Sequence[Job]) -> int:
        room = len(jobs) if self._most is None else max(0, self._most - len(self._asked))
        self.left_out += len(jobs[room:])
        jobs = jobs[:room]
        if jobs:
            self._asked.update(job.trace_id for job in jobs)
            self._run.run_aside(jobs)
            self.trials = self._read()
        return len(jobs)

    def _read(self) -> Trials:
        run = Run(self._run.path)
        stored = stored_episodes(run, self._progress)
        self.stored = sum(episode.probe is not None for episode in stored)
        known = (episode for episode in stored if not episode.probe or episode.trace_id in self._asked)
        return Trials(self._run.info, self._vetoes, settled(run, known))


def _next_round(trials: Trials, room: int, has_failed: bool) -> list[Probe]:
    """`room` is what is left of the allowance. Only a suspect that may yet decide the verdict goes beyond it."""
    suspects = suspects_in(trials)
    undecided = [suspect for suspect in suspects if suspect.standing == "open"]
    awaits_review = any(suspect.harm == "unclear" and suspect.standing == "confirmed" for suspect in suspects)
    likely = [
        suspect for suspect in undecided if suspect.is_likely and not (awaits_review and suspect.harm == "unclear")
    ]
    if not has_failed and (probes := next(filter(None, map(_fresh_trials, likely)), None)):
        return probes  # one at a time, since it may end the run
    ordered = sorted(undecided, key=lambda suspect: not suspect.is_likely)
    probes = list(dict.fromkeys(probe for suspect in ordered for probe in _fresh_trials(suspect)))
    if not probes:  # a confirmed suspect may hold a slip too
        confirmed = (suspect for suspect in suspects if suspect.standing == "confirmed")
        alone = (trial.setup for suspect in confirmed for trial in suspect.found if not suspect.reruns_of(trial.setup))
        probes = [replace(setup, rerun=True) for setup in dict.fromkeys(alone)]
    return probes[: max(room, 0)]


def _fresh_trials(suspect: Suspect) -> list[Probe]:
    witness = suspect.best_witness
    if suspect.lacks_controls:
        shown = [trial for trial in suspect.repeats[-1] if suspect.shows(trial)]
        if len(suspect.trials.controls({trial.episode.task_id for trial in shown})) < MOST_TRIALS:
            twins = dict.fromkeys(trial.probe.twin for trial in shown)
            return [Probe("", "", "once", twin) for twin in islice(cycle(twins), 2)]
    return [replace(witness.probe, rerun=True)] if len(suspect.reruns) < MOST_TRIALS else []
