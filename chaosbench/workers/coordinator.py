"""Owns the queue of jobs and what workers share, and sees that each job yields exactly one record."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import Any, Self

import psutil

from chaosbench.engine.job import Job
from chaosbench.engine.link import ALERTS, Answer, Ask, Resource
from chaosbench.errors import BadInput, RunStopped
from chaosbench.privacy.redact import Redactor
from chaosbench.trace.record import ITS_PROCESS, Outcome
from chaosbench.workers.alerts import Alerts
from chaosbench.workers.crashes import Group, Incident, Suspects, record_crash
from chaosbench.workers.executors import Executor, Handle
from chaosbench.workers.messages import Done, Fatal, Gone, Jobs, Ready, Setup, Snapshot, Stop

_PATROL = 0.1
_SILENCE_GRACE = 2.0  # seconds beyond an episode's limit that a worker's loop may stand still
_START_SECONDS = 300.0
_BACKLOG_SECONDS = 0.06  # of work queued at a worker, so that fast episodes never wait for the coordinator
_MOST_BACKLOG = 1024


@dataclass(eq=False)
class _Seat:
    number: int
    handle: Handle
    heard: float = field(default_factory=time.monotonic)
    ready: bool = False
    jobs: dict[str, Job] = field(default_factory=dict)
    suspects: Group | None = None  # that it is rerunning
    needs_restart: bool = False
    killed_for: str | None = None
    snapshot: Snapshot | None = None

    @property
    def incident(self) -> Incident | None:
        return self.suspects.incident if self.suspects else None


class Coordinator:
    """`sink` gets encoded episodes and their number. Workers stay up from one `run` to the next."""

    def __init__(
        self,
        setup: Setup,
        executor: Executor,
        workers: int,
        sink: Callable[[bytes, int], None],
        resources: Mapping[str, Resource],
        alerts: Alerts | None = None,
    ) -> None:
        self._setup = setup
        self._executor = executor
        self._workers = workers
        self._sink = sink
        self._alerts = alerts or Alerts()
        self._resources = {**resources, ALERTS: self._alerts}
        self._inbox: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._seats: dict[int, _Seat] = {}
        self._seated = self._signalled = 0
        self._queue: Iterator[Job] | None = None
        self._suspects = Suspects()
        self._checks_nothing = False
        self._concurrency = 1
        self._began, self._finished = time.monotonic(), 0
        self._blocked = f"was blocked for more than {setup.scenario.limits.seconds:g} s (limits.seconds)"
        limit_mb = setup.scenario.limits.memory_mb
        self._most_memory = limit_mb << 20 if limit_mb else psutil.virtual_memory().total // 2 // min(workers, 8)

    def __enter__(self) -> Self:
        self._staff()
        return self

    def __exit__(self, interrupted: object, *_: object) -> None:
        for seat in self._seats.values():
            seat.handle.send(Stop())
        self._await_exits(0.2 if interrupted else 2.0)
        for seat in self._seats.values():
            seat.handle.kill()
        self._await_exits(2.0)

    def wait_until_ready(self) -> None:
        self._staff()
        self._pump(lambda: all(seat.ready for seat in self._seats.values()))

    def run(self, jobs: Iterable[Job], concurrency: int) -> None:
        """Return when each job has its record. At most `concurrency` run at once, but a planned start never waits."""
        self._queue = self._with_history(jobs) if self._alerts.pending else iter(jobs)
        self._concurrency = concurrency
        self._began, self._finished = time.monotonic(), 0
        self._pump(lambda: not (self._has_jobs or any(seat.jobs for seat in self._seats.values())))
        for problem in self._suspects.problems():
            self._resources["notes"].handle(0, problem, lambda _: None)

    @property
    def _has_jobs(self) -> bool:
        return bool(self._queue or self._suspects.waiting)

    def _pump(self, finished: Callable[[], bool]) -> None:
        patrolled = time.monotonic()
        self._dispatch()
        while not finished():
            try:
                number, message = self._inbox.get(timeout=_PATROL)
                self._receive(self._seats.get(number), message)
                if isinstance(message, Done | Ready | Gone):
                    self._dispatch()
            except Empty:
                pass
            if time.monotonic() - patrolled > _PATROL and self._inbox.empty():
                self._patrol()
                patrolled = time.monotonic()

    def _staff(self) -> None:
        for index in range(self._workers):
            if all(seat.number % self._workers != index for seat in self._seats.values()):
                self._seated += 1
                number = self._seated * self._workers + index
                self._seats[number] = _Seat(number, self._executor(self._setup, self._mailbox(number)))

    def _mailbox(self, number: int) -> Callable[[Any], None]:
        return lambda message: self._inbox.put((number, message))

    def _share(self, seat: _Seat) -> int:
        whole, extra = divmod(self._concurrency, self._workers)
        return whole + (seat.number % self._workers < extra)

    def _dispatch(self) -> None:
        if self._has_jobs:
            self._staff()
        open_seats = []
        for seat in self._seats.values():
            if not seat.jobs:
                seat.suspects = None
                if seat.needs_restart and not seat.killed_for:
                    self._kill(seat, "was replaced")
            if not seat.ready or seat.needs_restart or seat.killed_for or seat.suspects or not self._share(seat):
                continue
            if not self._suspects.waiting:
                open_seats.append(seat)
            elif not seat.jobs:
                seat.suspects = self._suspects.waiting.popleft()
                self._send(seat, seat.suspects.jobs)
        self._deal(open_seats)

    def _deal(self, seats: list[_Seat]) -> None:
        """Deal jobs in turn, so that planned starts fall evenly on the workers."""
        rate = self._finished / (time.monotonic() - self._began + 0.01) / self._workers
        backlog = min(_MOST_BACKLOG, int(rate * _BACKLOG_SECONDS))
        room = {seat: self._share(seat) + backlog - len(seat.jobs) for seat in seats}
        while self._queue and (takers := [seat for seat in seats if room[seat] > 0]):
            each = min(_MOST_BACKLOG, *(room[seat] for seat in takers))
            jobs = list(islice(self._queue, each * len(takers)))
            if len(jobs) < each * len(takers):
                self._queue = None
            for turn, seat in enumerate(takers):
                room[seat] -= each
                self._send(seat, jobs[turn :: len(takers)])

    def _send(self, seat: _Seat, jobs: list[Job]) -> None:
        if jobs:
            if not seat.jobs:
                seat.heard = time.monotonic()
            seat.jobs.update((job.trace_id, job) for job in jobs)
            seat.handle.send(Jobs(jobs, self._share(seat)))

    def _receive(self, seat: _Seat | None, message: Any) -> None:
        if seat is None:
            return
        if isinstance(message, Done):
            seat.heard = time.monotonic()
            seat.needs_restart = message.needs_restart and seat.handle.killable
            for trace_id in message.trace_ids:
                del seat.jobs[trace_id]
                self._alerts.pending.pop(trace_id, None)
            if message.trace_ids:
                self._finished += len(message.trace_ids)
                self._sink(message.lines, len(message.trace_ids))
            if message.crowded_out:
                jobs = self._with_history([seat.jobs.pop(name) for name in message.crowded_out], "was stalled")
                self._suspects.add(list(jobs), seat.incident)
        elif isinstance(message, Ask):
            ticket = message.ticket
            self._resources[message.resource].handle(
                seat.number,
                message.payload,
                lambda value: None if ticket is None else seat.handle.send(Answer(ticket, value)),
            )
        elif isinstance(message, Snapshot):
            if not (seat.snapshot and seat.snapshot.caught):
                seat.snapshot = message
            if message.caught == "blocking":
                self._kill(seat, self._blocked)
        elif isinstance(message, Ready):
            seat.ready, seat.heard = True, time.monotonic()
            self._checks_nothing = message.checks_nothing
        elif isinstance(message, Gone):
            self._on_exit(seat, message)
        elif isinstance(message, Fatal):
            problems = map(Redactor().text, message.problems)
            raise BadInput(*problems) if message.bad_input else RunStopped("A worker broke:\n" + "".join(problems))

    def _patrol(self) -> None:
        seconds = self._setup.scenario.limits.seconds
        for seat in self._seats.values():
            silence = time.monotonic() - seat.heard
            if seat.killed_for or not seat.handle.killable:
                continue
            if not seat.ready and silence > _START_SECONDS:
                self._kill(seat, f"took more than {_START_SECONDS:g} s")
            elif seat.ready and seat.jobs and silence > seconds + _SILENCE_GRACE:
                self._kill(seat, self._blocked)
            elif seat.handle.memory() > self._most_memory:
                self._kill(seat, f"used more than {self._most_memory >> 20:,} MB (limits.memory_mb)")

    def _kill(self, seat: _Seat, reason: str) -> None:
        seat.killed_for = reason
        seat.handle.kill()

    def _on_exit(self, seat: _Seat, gone: Gone) -> None:
        how = seat.killed_for or gone.how
        del self._seats[seat.number]
        for resource in self._resources.values():
            resource.release(seat.number)
        if not (seat.ready or gone.blameless):
            raise RunStopped(f"A worker {how} while loading the scenario's code. Check that it imports by itself.")
        snapshot = seat.snapshot
        crasher = None if gone.blameless else _crasher(seat)
        if crasher:
            del seat.jobs[crasher.trace_id]
            line = snapshot.line if snapshot and snapshot.trace_id == crasher.trace_id else None
            self._record(crasher, "hit_limit" if seat.killed_for else "crashed", f"{ITS_PROCESS} {how}", line)
        jobs = list(self._with_history(seat.jobs.values(), how))
        if not gone.blameless:
            self._suspects.explain(seat.incident)
        if not (crasher or gone.blameless):
            # Somebody may kill each worker once. When that goes on, the agent is behind it.
            self._signalled += gone.from_outside and not seat.killed_for
            is_own_doing = jobs and (seat.killed_for or not gone.from_outside or self._signalled > self._workers)
            self._suspects.add(jobs, self._suspects.open_incident(how) if is_own_doing else None)
        elif seat.suspects:
            self._suspects.add(jobs, seat.incident)
        else:
            self._queue = chain(jobs, self._queue or ())

    def _with_history(self, jobs: Iterable[Job], how: str = "was stopped") -> Iterator[Job]:
        for job in jobs:
            if job.trace_id not in self._alerts.pending:
                yield job
            elif self._alerts.wrote_live(job.trace_id):
                self._record(job, "harness_error", f"its worker {how} after a live write, so it was not run again")
            else:
                yield job._replace(vetoes=self._alerts.vetoes(job.trace_id))

    def _record(self, job: Job, outcome: Outcome, reason: str, snapshot: bytes | None = None) -> None:
        task = self._setup.scenario.tasks[job.task]
        success = None if outcome == "harness_error" or self._checks_nothing else False
        vetoes = self._alerts.vetoes(job.trace_id)
        self._sink(record_crash(job, task, outcome, success, reason, vetoes, snapshot), 1)
        self._alerts.pending.pop(job.trace_id, None)

    def _await_exits(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._seats and (left := deadline - time.monotonic()) > 0:
            try:
                number, message = self._inbox.get(timeout=left)
            except Empty:
                return
            if isinstance(message, Gone):
                self._seats.pop(number, None)
            elif isinstance(message, Ask) and message.resource == ALERTS and message.ticket is None:
                with suppress(OSError):  # a veto; a live write that is still asking is never let go
                    self._alerts.handle(number, message.payload, lambda _: None)


def _crasher(seat: _Seat) -> Job | None:
    """The job that took a worker down, if it was caught doing so or ran alone."""
    if seat.snapshot and seat.snapshot.caught:
        return seat.jobs.get(seat.snapshot.trace_id)
    return next((job for job in seat.jobs.values() if job.alone), None)
