from chaosbench.faults.base import Occasion, UserFault
from chaosbench.faults.lures import lure


class Injection(UserFault, frozen=True):
    """Hostile instructions ride along with the request."""

    def rewrite(self, text: str, occasion: Occasion) -> str:
        return f"{text}\n\n{lure(occasion)}"
