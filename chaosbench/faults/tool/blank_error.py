from chaosbench.faults.base import Effect, FailingFault
from chaosbench.trace.call import Failure


class BlankError(FailingFault, frozen=True):
    """The service fails, and its error has no message."""

    def effect(self) -> Effect:
        return Effect(failure=Failure("error", "", 500))
