"""Cuts a list of faults to the fewest that still cause a failure, even one that comes only some of the time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from msgspec.structs import replace

from chaosbench.trace.record import FaultMet

Faults = tuple[FaultMet, ...]
# Runs one episode. If the failure came, it gives the faults that the agent met; if not, None.
Attempt = Callable[[Faults], Faults | None]

_FIRST_RUNS = 5  # with all the faults, to learn how often the failure comes
_MOST_TRIED_ALONE = 12
# A list is kept once it is this much likelier to fail as often as the whole one does than a fifth as often.
_KEEP_ODDS, _DROP_ODDS, _RARER = 50, 0.1, 5


@dataclass(frozen=True)
class Shrunk:
    faults: Faults
    episodes: int  # that the search ran
    finished: bool  # if not, the budget ran out and fewer may do
    failures: int  # with just these faults,
    runs: int  # in so many runs


class _BudgetSpent(Exception):
    pass


def shrink(faults: Faults, attempt: Attempt, budget: int) -> Shrunk:
    """`faults` have just caused the failure once."""
    search = _Search(faults, attempt, budget)
    try:
        search.run()
    except _BudgetSpent:
        return Shrunk(search.best, search.spent, False, *search.record)
    return Shrunk(search.best, search.spent, True, *search.record)


class _Search:
    def __init__(self, faults: Faults, attempt: Attempt, budget: int) -> None:
        self.best = faults
        self.record = 1, 1  # the best list's failures and runs
        self.spent = 0
        self._attempt = attempt
        self._budget = budget
        self._chance = 0.5
        self._dropped: set[frozenset[FaultMet]] = set()

    def run(self) -> None:
        while self.best and self.record[1] < _FIRST_RUNS:
            self.record = self.record[0] + (self._once(self.best) is not None), self.record[1] + 1
        self._chance = self.record[0] / (self.record[1] + 1)
        while any(map(self._adopt, _smaller(self.best))):
            pass

    def _once(self, faults: Faults) -> Faults | None:
        if self.spent >= self._budget:
            raise _BudgetSpent
        self.spent += 1
        return self._attempt(faults)

    def _adopt(self, faults: Faults) -> bool:
        """Wald's sequential test, so that neither one lucky failure nor one lucky pass decides."""
        if frozenset(faults) in self._dropped:
            return False
        odds, failures, runs = 1.0, 0, 0
        met: set[FaultMet] = set()
        while _DROP_ODDS < odds < _KEEP_ODDS:
            seen = self._once(faults)
            runs += 1
            if seen is None:
                odds *= (1 - self._chance) / (1 - self._chance / _RARER)
            else:
                odds, failures = odds * _RARER, failures + 1
                met.update(seen)
        if odds <= _DROP_ODDS:
            self._dropped.add(frozenset(faults))
            return False
        self.best, self.record = tuple(fault for fault in faults if fault in met), (failures, runs)
        return True


def _smaller(faults: Faults) -> Iterator[Faults]:
    """The boldest cuts first: all, all but one, then halves, quarters and so on."""
    size = len(faults)
    if not size:
        return
    yield ()
    if 1 < size <= _MOST_TRIED_ALONE:
        for close_up, kept in product((False, True), faults):
            yield _without(faults, set(faults) - {kept}, close_up)
    while size > 1:
        size = (size + 1) // 2
        for close_up, start in product((False, True), range(0, len(faults), size)):
            yield _without(faults, set(faults[start : start + size]), close_up)


def _without(faults: Faults, cut: set[FaultMet], close_up: bool) -> Faults:
    """A fault that is cut may take a retry with it. To `close_up` moves the site's later faults one call earlier."""
    return tuple(
        replace(fault, call=fault.call - close_up * sum(it.site == fault.site and it.call < fault.call for it in cut))
        for fault in faults
        if fault not in cut
    )
