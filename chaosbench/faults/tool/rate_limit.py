from chaosbench.faults.base import Effect, FailingFault, Seconds
from chaosbench.trace.call import Failure


class RateLimit(FailingFault, frozen=True):
    """The service answers 429, and says when to come back."""

    retry_after: Seconds = 1.0

    def effect(self) -> Effect:
        return Effect(failure=Failure("rate_limit", "too many requests", 429, self.retry_after))
