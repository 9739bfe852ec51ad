"""What all workers share, and a worker's line to it, which is usable from any thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from itertools import count
from typing import Any, NamedTuple


class Resource:
    """Something that the coordinator holds for all workers, such as capacity or a budget. It may raise RunStopped."""

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        raise NotImplementedError

    def release(self, worker: int) -> None:
        """The worker is gone, and its leases end with it."""


class Link:
    def __init__(self, post: Callable[[Any], None]) -> None:
        self.post = post
        self._tickets = count()
        self._waiting: dict[int, Future[Any]] = {}

    def tell(self, resource: str, payload: Any) -> None:
        self.post(Ask(resource, payload, None))

    def ask(self, resource: str, payload: Any) -> Future[Any]:
        ticket = next(self._tickets)
        future = self._waiting[ticket] = Future()
        future.set_running_or_notify_cancel()  # a caller that gives up does not take the question back
        self.post(Ask(resource, payload, ticket))
        return future

    def answered(self, answer: Answer) -> None:
        self._waiting.pop(answer.ticket).set_result(answer.value)


def local_link(resources: Mapping[str, Resource]) -> Link:
    """For a process with no coordinator. A question to any other resource is answered with None."""

    def post(ask: Ask) -> None:
        def reply(value: Any) -> None:
            if ask.ticket is not None:
                link.answered(Answer(ask.ticket, value))

        if resource := resources.get(ask.resource):
            resource.handle(0, ask.payload, reply)
        else:
            reply(None)

    link = Link(post)
    return link


class Answer(NamedTuple):
    ticket: int
    value: Any


class Ask(NamedTuple):
    resource: str
    payload: Any
    ticket: int | None


ALERTS = "alerts"  # the resource's name
REFUSALS = "refusals"  # the resource that hears of what containment stopped
LIVE_WRITE = "<live write>"
