"""A worker's line to the coordinator, usable from any thread."""

from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from chaosbench.engine.messages import Answer, Ask


class Link:
    def __init__(self, post: Callable[[Any], None]) -> None:
        self.post = post
        self._tickets = count()
        self._waiting: dict[int, Future[Any]] = {}

    def tell(self, service: str, payload: Any) -> None:
        self.post(Ask(service, payload, None))

    def ask(self, service: str, payload: Any) -> Future[Any]:
        ticket = next(self._tickets)
        future = self._waiting[ticket] = Future()
        future.set_running_or_notify_cancel()  # a caller that gives up does not take the question back
        self.post(Ask(service, payload, ticket))
        return future

    def answered(self, answer: Answer) -> None:
        self._waiting.pop(answer.ticket).set_result(answer.value)
