"""Episodes that were in flight when their worker went down, and are rerun until the culprit is alone."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from chaosbench.engine.messages import Job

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
        """In smaller groups."""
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
            "way only at times, or only under concurrency, so its success is overstated. Mend that first."
            for incident in incidents
        ]
