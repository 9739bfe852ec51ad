"""What the coordinator and its workers say to each other."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.scenario.model import Scenario

type Attach = Callable[[Harness], AbstractAsyncContextManager[Agent]]


@dataclass(frozen=True)
class Setup:
    """All that a worker needs before its first job."""

    scenario: Scenario
    attach: Attach
    mask_key: bytes
    real_waits: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # from the command, for adapters


class Jobs(NamedTuple):
    jobs: list[Job]
    concurrency: int


class Stop(NamedTuple):
    pass


class Ready(NamedTuple):
    checks_nothing: bool  # see Harness


class Done(NamedTuple):
    """Finished episodes, already encoded. With none, it says that the worker's loop still turns."""

    trace_ids: list[str]
    lines: bytes
    crowded_out: list[str]  # cancelled, or out of time while the loop stalled: perhaps a neighbour's doing
    needs_restart: bool  # an agent's thread or task outlived its episode, and only a new process ends that


class Snapshot(NamedTuple):
    """The record so far of an episode, to stand for it if it takes the worker down."""

    trace_id: str
    line: bytes
    caught: Literal["exiting", "blocking"] | None = None  # it is doing so now


class Fatal(NamedTuple):
    problems: tuple[str, ...]
    bad_input: bool


class Gone(NamedTuple):
    how: str
    blameless: bool = False  # its machine was lost, which is no episode's doing
    from_outside: bool = False  # by a signal that people and systems send
