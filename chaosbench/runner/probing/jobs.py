"""Turns a probe into the job that runs it."""

from chaosbench.engine.job import Job
from chaosbench.rules.twin import twin_of
from chaosbench.trace.probe import Probe
from chaosbench.trace.record import EVERY_CALL, Episode, FaultMet


def probe_job(trace_id: str, task: int, trial: int, probe: Probe, twin: Episode) -> Job:
    """It runs in its twin's world, and meets what its twin met elsewhere: a script's faults, or another probe's."""
    before = _faults(twin.probe) if twin.probe else []
    before += [met for met in twin.faults if not (twin.probe and met.site == twin.probe.site)]
    only = (*(met for met in before if met.site != probe.site or met.call < probe.call), *_faults(probe))
    seed = twin.probe.twin if twin.probe else twin.trace_id
    return Job(trace_id, task, trial, 0.0, only=only, seed=seed, twin=twin_of([twin], same_world=True), probe=probe)


def _faults(probe: Probe) -> list[FaultMet]:
    return [FaultMet(probe.site, call, probe.fault) for call in _calls(probe)]


def _calls(probe: Probe) -> range:
    if not probe.site:
        return range(0)
    if probe.form == "once":
        return range(probe.call, probe.call + 1)
    return range(EVERY_CALL, 1) if probe.call == 1 else range(probe.call, (probe.most_calls or probe.call) + 2)
