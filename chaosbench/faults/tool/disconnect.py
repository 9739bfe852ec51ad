from chaosbench.faults.base import Effect, FailingFault
from chaosbench.trace.call import Failure


class Disconnect(FailingFault, frozen=True):
    """The tool ran, and the connection broke before its answer was whole."""

    def effect(self) -> Effect:
        return Effect(runs=True, failure=Failure("disconnect", "connection reset by peer", 502))
