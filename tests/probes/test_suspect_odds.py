"""The chance of blaming a fault wrongly, summed over every way that the trials can go."""

from collections import Counter
from itertools import product
from math import comb

import pytest

from chaosbench.stats.suspects import Count, beyond_slips, beyond_twins


def chance_to_reach(odds, rate, most=40):
    paths, reached = {0: 1.0}, 0.0
    for trials in range(1, most + 1):
        following = Counter()
        for (bad, chance), failed in product(paths.items(), (0, 1)):
            following[bad + failed] += chance * (rate if failed else 1 - rate)
        paths = {bad: chance for bad, chance in following.items() if beyond_slips(Count(bad, trials)) < odds}
        reached += following.total() - sum(paths.values())
    return reached


def test_slips_seldom_look_like_a_bug_and_a_half_time_bug_nearly_always_does():
    assert chance_to_reach(200, 0.1) < 1 / 200
    assert chance_to_reach(200, 0.5) > 0.97


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5, 0.8])
def test_a_task_that_fails_as_often_without_the_fault_is_seldom_blamed_on_it(rate):
    def chance(bad):
        return comb(8, bad) * rate**bad * (1 - rate) ** (8 - bad)

    pairs = product(range(9), repeat=2)
    assert sum(chance(a) * chance(b) for a, b in pairs if beyond_twins(Count(a, 8), Count(b, 8)) >= 50) < 1 / 50
    assert beyond_twins(Count(8, 8), Count(0, 8)) >= 50
