"""How hard one worker presses one model, which eases when the provider fails and recovers as it answers."""

import threading
import time
from collections.abc import Callable
from math import inf
from random import Random

_POLL_SECONDS = 0.05
_FIRST_DELAY, _LONGEST_DELAY = 0.25, 15.0
_LEAST_GROWTH = 0.1  # of the window, for each answer


class Backoff:
    """A window of requests in flight, halved once for each round of failures, as in TCP. Any thread may call it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.window = inf
        self.answers = 0
        self._clock = clock
        self._lock = threading.Lock()
        self._random = Random()  # it sets only when a retry is sent, never a result
        self._in_flight = self._round = 0
        self._paused_until = -inf
        self._failing_since: float | None = None

    def enter(self) -> tuple[int | None, float]:
        """A ticket to `leave` with, or else None and the seconds to wait before asking again."""
        with self._lock:
            if (paused := self._paused_until - self._clock()) > 0 or self._in_flight + 1 > self.window:
                return None, max(paused, _POLL_SECONDS)
            self._in_flight += 1
            return self._round, 0.0

    def leave(self) -> None:
        with self._lock:
            self._in_flight -= 1

    def answered(self) -> None:
        with self._lock:
            self.answers += 1
            self._failing_since = None
            self.window += max(1 / self.window, _LEAST_GROWTH)

    def failed(self, ticket: int | None) -> float:
        """Give the seconds for which the provider has now failed every request."""
        with self._lock:
            if ticket in (self._round, None):
                self._round += 1
                self.window = max(1.0, min(self.window, self._in_flight + 1) / 2)
            if self._failing_since is None:
                self._failing_since = self._clock()
            return self._clock() - self._failing_since

    def delay(self, failures: int, retry_after: float) -> float:
        """The seconds until a request's next try. What the provider asks for holds for all requests."""
        with self._lock:
            self._paused_until = max(self._paused_until, self._clock() + retry_after)
            longest = min(_FIRST_DELAY * 2.0 ** min(failures - 1, 10), _LONGEST_DELAY)
            return retry_after + self._random.uniform(longest / 2, longest)
