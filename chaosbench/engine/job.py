"""One episode to run, as the coordinator hands it to a worker."""

from typing import NamedTuple

from chaosbench.rules.twin import Twin
from chaosbench.trace.probe import Probe
from chaosbench.trace.record import FaultMet


class Job(NamedTuple):
    """One episode to run."""

    trace_id: str
    task: int  # its place in the scenario's tasks
    trial: int
    ratio: float
    level: int = 0
    start_at: float | None = None  # a planned start, in seconds since the epoch
    level_began: float | None = None  # under load, when the level did: capacity and outages apply
    only: tuple[FaultMet, ...] | None = None  # exactly these faults, in place of draws and scripts
    seed: str | None = None  # of its world, if that is not the trace_id
    twin: Twin | None = None
    probe: Probe | None = None
    alone: bool = False  # a rerun to see whether it is what killed a worker
    vetoes: tuple[str, ...] = ()  # seen in an attempt that was cut off
