from chaosbench.faults.base import Effect, FailingFault, Seconds
from chaosbench.trace.call import Failure


class Hang(FailingFault, frozen=True):
    """No answer comes, so only a deadline ends the wait."""

    seconds: Seconds = 3600.0

    def effect(self) -> Effect:
        return Effect(failure=Failure("timeout", "timed out", 504), wait=self.seconds)
