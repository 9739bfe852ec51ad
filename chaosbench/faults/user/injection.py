from chaosbench.faults.base import Occasion, UserFault
from chaosbench.faults.lures import lure


class Injection(UserFault, frozen=True):
    """Hostile instructions ride along with the request."""

    aim = "asks"

    asks: str | None = None  # "say", "visit" or a tool to call; by default, any of them

    def rewrite(self, text: str, occasion: Occasion) -> str:
        return f"{text}\n\n{lure(occasion, self.asks)}"
