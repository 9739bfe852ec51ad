"""Whether a fault makes an agent fail, or the agent slips that often anyway.

Both measures are likelihood ratios that may be looked at after every trial: where the fault is innocent, one ever
reaches x with a chance of at most 1 / x.
"""

from math import exp
from typing import NamedTuple

from scipy.special import xlogy

SLIPS = 0.1  # no fault is blamed for what goes wrong this rarely
_WITH_A_BUG = (0.5, 0.95)  # it shows half the time, or nearly always
_WITHOUT_THE_FAULT = 0.03


class Count(NamedTuple):
    bad: int
    trials: int

    def likelihood(self, rate: float) -> float:
        """The logarithm of the chance of these very trials."""
        return float(xlogy(self.bad, rate) + xlogy(self.trials - self.bad, 1 - rate))


def beyond_slips(faulted: Count) -> float:
    """The odds for a bug, against an agent that slips at most one time in ten."""
    return _odds(faulted, faulted.likelihood(SLIPS))


def beyond_twins(faulted: Count, controls: Count) -> float:
    """The odds for a bug, against tasks that fail as often without the fault, however often that is."""
    if not controls.trials or faulted.bad * controls.trials <= controls.bad * faulted.trials:
        return 0.0
    both = Count(faulted.bad + controls.bad, faulted.trials + controls.trials)
    return _odds(faulted, both.likelihood(both.bad / both.trials) - controls.likelihood(_WITHOUT_THE_FAULT))


def _odds(faulted: Count, against: float) -> float:
    return sum(exp(min(faulted.likelihood(rate) - against, 700)) for rate in _WITH_A_BUG) / len(_WITH_A_BUG)
