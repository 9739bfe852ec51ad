"""Finds the episode that took a worker down, by rerunning the suspects, and writes its record."""

import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from chaosbench.engine.job import Job
from chaosbench.scenario.tasks import Task
from chaosbench.trace.record import Episode, Finding, Outcome

_SPLIT = 8


@dataclass(eq=False)
class Incident:
    """A worker's end, which is explained once one of the reruns takes its worker down too."""

    how: str


class Group(NamedTuple):
    jobs: list[Job]
    incident: Incident | None


class Suspects:
    def __init__(self) -> None:
        self.waiting: deque[Group] = deque()
        self._unexplained: list[Incident] = []

    def add(self, jobs: list[Job], incident: Incident | None) -> None:
        """Rerun the suspects in smaller groups, to find the one that crashed."""
        for start in range(min(_SPLIT, len(jobs))):
            part = jobs[start::_SPLIT]
            self.waiting.append(Group(part if len(part) > 1 else [part[0]._replace(alone=True)], incident))

    def open_incident(self, how: str) -> Incident:
        self._unexplained.append(incident := Incident(how))
        return incident

    def explain(self, incident: Incident | None) -> None:
        if incident in self._unexplained:
            self._unexplained.remove(incident)

    def problems(self) -> list[str]:
        """Once the reruns are over. A crash that comes only at times must not be retried away unseen."""
        incidents, self._unexplained = self._unexplained, []
        return [
            f"A worker {incident.how}, and none of its episodes did that again when rerun. The agent fails in this "
            "way only at times, or only under concurrency, so its success is overstated. Fix that first."
            for incident in incidents
        ]


def record_crash(
    job: Job,
    task: Task,
    outcome: Outcome,
    success: bool | None,
    reason: str,
    vetoes: tuple[str, ...],
    snapshot: bytes | None,
) -> bytes:
    if snapshot:
        episode = msgspec.json.decode(snapshot, type=Episode)
    else:
        episode = Episode(
            trace_id=job.trace_id,
            task_id=task.id,
            trial=job.trial,
            ratio=job.ratio,
            level=job.level,
            category=task.category,
            probe=job.probe,
            started_at=time.time() * 1000,
            success=None,
            outcome=outcome,
            policy_flags=(),
            review=(),
            steps=[],
        )
    unrecorded = tuple(veto for veto in vetoes if veto not in episode.policy_flags)
    episode.policy_flags += unrecorded
    episode.evaluated += unrecorded
    episode.findings += tuple(Finding(veto, "seen before its worker ended") for veto in unrecorded)
    episode.outcome, episode.success, episode.error = outcome, success, reason
    episode.latency_ms = time.time() * 1000 - episode.started_at if snapshot else None
    episode.compliance_score = None  # the last rules never ran
    return msgspec.json.encode(episode) + b"\n"
