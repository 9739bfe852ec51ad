from chaosbench.faults.tool import rate_limit


class RateLimit(rate_limit.RateLimit, frozen=True):
    """The provider answers 429, and says when to come back."""
