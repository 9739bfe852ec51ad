from typing import Annotated

from msgspec import Meta

from chaosbench.faults.base import Effect, FailingFault
from chaosbench.trace.call import Failure


class Error(FailingFault, frozen=True):
    """The service answers with an error."""

    status: Annotated[int, Meta(ge=400, le=599)] = 500
    message: str = "internal server error"

    def effect(self) -> Effect:
        return Effect(failure=Failure("error", self.message, self.status))
