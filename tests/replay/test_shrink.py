from random import Random

from hypothesis import given
from hypothesis import strategies as st

from chaosbench.faults.shrink import shrink
from chaosbench.trace.record import FaultMet

FAULTS = tuple(FaultMet(f"tool{number}", 1, "error") for number in range(30))


@given(st.sets(st.sampled_from(FAULTS), max_size=3))
def test_it_keeps_just_the_faults_that_are_needed(needed):
    found = shrink(FAULTS, lambda faults: faults if needed <= set(faults) else None, 300)
    assert (set(found.faults), found.finished) == (needed, True)


def test_later_faults_move_up_when_a_retry_is_cut():
    def retrying(faults):
        by_call = {fault.call: fault for fault in faults}
        met = []
        while len(met) + 1 in by_call:
            met.append(by_call[len(met) + 1])
        return tuple(met) if any(fault.fault == "empty" for fault in met) else None

    faults = (FaultMet("a", 1, "error"), FaultMet("a", 2, "timeout"), FaultMet("a", 3, "empty"))
    assert shrink(faults, retrying, 100).faults == (FaultMet("a", 1, "empty"),)


def test_an_agent_that_varies_seldom_misleads_it():
    def result(seed):
        random = Random(seed)
        return shrink(
            FAULTS[:6], lambda met: met if random.random() < (0.6 if FAULTS[4] in met else 0.03) else None, 200
        )

    assert sum(result(seed).faults == (FAULTS[4],) for seed in range(200)) >= 170


def test_it_stops_at_the_budget_with_faults_that_did_fail():
    runs = []

    def attempt(faults):
        runs.append(faults)
        return faults if {FAULTS[0], FAULTS[9]} <= set(faults) else None

    found = shrink(FAULTS, attempt, 12)
    assert (len(runs), found.episodes, found.finished) == (12, 12, False)
    assert {FAULTS[0], FAULTS[9]} <= set(found.faults) < set(FAULTS)
