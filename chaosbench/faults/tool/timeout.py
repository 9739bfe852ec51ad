from chaosbench.faults.base import Effect, FailingFault, Seconds
from chaosbench.trace.call import Failure


class Timeout(FailingFault, frozen=True):
    """The caller times out, and the tool never ran."""

    seconds: Seconds = 30.0

    def effect(self) -> Effect:
        return Effect(failure=Failure("timeout", "timed out", 504), wait=self.seconds, wait_is_real=False)
