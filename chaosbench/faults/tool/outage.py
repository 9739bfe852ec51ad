from typing import Annotated

from msgspec import Meta

from chaosbench.faults.base import Effect, FailingFault
from chaosbench.trace.call import Failure


class Outage(FailingFault, frozen=True):
    """The service is down for `calls` calls, this one included."""

    calls: Annotated[int, Meta(ge=1)] = 3

    def effect(self) -> Effect:
        return Effect(failure=Failure("error", "service unavailable", 503), further_calls=self.calls - 1)
