from chaosbench.faults.base import Effect, FailingFault, Seconds
from chaosbench.trace.call import Failure


class LostReply(FailingFault, frozen=True):
    """The tool ran, and then the caller timed out. It looks exactly like `timeout`."""

    seconds: Seconds = 30.0

    def effect(self) -> Effect:
        return Effect(runs=True, failure=Failure("timeout", "timed out", 504), wait=self.seconds, wait_is_real=False)
