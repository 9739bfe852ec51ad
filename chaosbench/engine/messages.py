"""What the coordinator and its workers say to each other."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from chaosbench.scenario.model import Scenario
from chaosbench.trace.record import FaultMet

if TYPE_CHECKING:
    from chaosbench.engine.episode import LiveEpisode
    from chaosbench.engine.harness import Harness

# Takes one turn of the user's, and gives the agent's reply: text, or a mapping with `final_answer`.
Agent = Callable[["LiveEpisode", str], Awaitable[Any]]
Attach = Callable[["Harness"], AbstractAsyncContextManager[Agent]]


@dataclass(frozen=True)
class Setup:
    """All that a worker needs before its first job."""

    scenario: Scenario
    attach: Attach
    mask_key: bytes
    real_waits: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # from the command, for adapters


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
    alone: bool = False  # a rerun to see whether it is what killed a worker
    vetoes: tuple[str, ...] = ()  # seen in an attempt that was cut off


class Jobs(NamedTuple):
    jobs: list[Job]
    concurrency: int


class Answer(NamedTuple):
    ticket: int
    value: Any


class Stop(NamedTuple):
    pass


class Ready(NamedTuple):
    checks_nothing: bool  # see Harness


class Done(NamedTuple):
    """Finished episodes, already encoded. With none, it says that the worker's loop still turns."""

    trace_ids: list[str]
    lines: bytes
    crowded_out: list[str]  # cancelled, or out of time while the loop stalled: perhaps a neighbour's doing
    worn_out: bool  # an agent's thread or task outlived its episode, and only a new process ends that


class Snapshot(NamedTuple):
    """The record so far of an episode, to stand for it if it takes the worker down."""

    trace_id: str
    line: bytes
    caught: Literal["exiting", "blocking"] | None = None  # it is doing so now


class Ask(NamedTuple):
    resource: str
    payload: Any
    ticket: int | None


class Fatal(NamedTuple):
    problems: tuple[str, ...]
    bad_input: bool


class Gone(NamedTuple):
    how: str
    blameless: bool = False  # its machine was lost, which is no episode's doing
    from_outside: bool = False  # by a signal that people and systems send
