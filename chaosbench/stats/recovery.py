"""When success comes back after a disturbance."""

from collections.abc import Sequence

from scipy import special

_SURE = 0.002  # for each of many bins, so that chance alone seldom prolongs an outage


def bins_to_recover(bins: Sequence[tuple[int, int]], usual: float) -> int | None:
    """From each later bin's (successes, episodes): how many pass before success stays at its `usual` share.

    None if it does not come back. A stretch has recovered when neither it nor any of its bins is surely lower,
    and it is within a tenth of the usual share, so that a few last episodes can't pass for a recovery.
    """
    recovered = None
    wins = total = 0
    for index in reversed(range(len(bins))):
        wins, total = wins + bins[index][0], total + bins[index][1]
        if _surely_lower(*bins[index], usual):
            break
        if total and wins >= 0.9 * usual * total and not _surely_lower(wins, total, usual):
            recovered = index
    return recovered


def _surely_lower(wins: int, total: int, usual: float) -> bool:
    return total > 0 and bool(special.bdtr(wins, total, usual) < _SURE)
