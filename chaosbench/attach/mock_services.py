"""Makes tools and declared models take time and, under load, share their capacity and their outages."""

from concurrent.futures import Future
from random import Random

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Admission, Gatekeeper, Harness
from chaosbench.scenario.service import Outage, Service
from chaosbench.trace.call import Call, Failure
from chaosbench.workers.capacity import services_of

_DOWN = Failure("error", "service unavailable", 503)


def stand_in_for_services(harness: Harness) -> None:
    for site, service in services_of(harness.scenario).items():
        if service.latency_ms or service.capacity or service.outages:
            harness.binding(site).gatekeeper = _MockService(service)


class _MockService(Gatekeeper[LiveEpisode]):
    def __init__(self, service: Service) -> None:
        self._service = service

    def outage(self, episode: LiveEpisode, call: Call) -> Failure | None:
        for outage, seconds in self._in_force(episode, call):
            episode.meet_strain(call.tool, "outage")
            if (
                outage.kind == "down"
                or (outage.kind == "flapping" and (seconds - outage.start) % outage.period < outage.period / 2)
                or (outage.kind == "brownout" and Random(_seed("brownout", episode, call)).random() < outage.errors)
            ):
                return _DOWN
        return None

    def admit(self, episode: LiveEpisode, call: Call) -> Admission | Future[Admission]:
        service = self._service
        takes = service.latency_ms.seconds(_seed("latency", episode, call)) if service.latency_ms else 0.0
        for outage, seconds in self._in_force(episode, call):
            if outage.kind == "brownout":
                takes *= outage.slowdown
            elif outage.kind == "stall":
                takes += outage.end - seconds
        if service.capacity is None or episode.job.level_began is None:
            return Admission(takes=takes)
        return episode.harness.link.ask("capacity", (episode.job.level, call.tool, call.at, takes))

    def _in_force(self, episode: LiveEpisode, call: Call) -> list[tuple[Outage, float]]:
        """The outages at the time of the call, each with that time in seconds into the level."""
        if episode.job.level_began is None:
            return []
        seconds = max(0.0, call.at - episode.job.level_began)
        return [(outage, seconds) for outage in self._service.outages if outage.start <= seconds < outage.end]


def _seed(purpose: str, episode: LiveEpisode, call: Call) -> str:
    return f"{purpose}|{episode.seed}|{call.tool}|{call.ordinal}"
