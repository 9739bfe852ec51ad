import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import ROOT

from chaosbench.analysis.checks import Rigor, ThresholdTest
from chaosbench.stats.evidence import Sample, p_above, p_below
from chaosbench.stats.paired import sign_test

benchmark = runpy.run_path(ROOT / "benchmarks" / "gate_errors.py")
Case = benchmark["Case"]


@given(st.integers(1, 2000), st.floats(0, 1), st.floats(0.01, 0.99))
def test_rates_get_the_exact_binomial_test(n, share, threshold):
    hits = round(share * n)
    sample = Sample.of_rate(hits, n)
    assert p_above(sample, threshold) == pytest.approx(stats.binom.sf(hits - 1, n, threshold), abs=1e-7)
    assert p_below(sample, threshold, 1.0) == pytest.approx(stats.binom.cdf(hits, n, threshold), abs=1e-7)
    assert sign_test(hits, n - hits) == pytest.approx(stats.binom.sf(hits - 1, n, 0.5), abs=1e-7)


@pytest.mark.parametrize(
    ("threshold", "is_floor", "ceiling", "value", "few", "enough", "then"),
    [
        (90, True, 100, 100, 28, 29, "passed"),
        (90, True, 100, 60, 2, 3, "failed"),
        (3.4, False, None, 2, 5, 10, "passed"),
        (2, False, None, 2, 58, 59, "passed"),
        (1, True, 1, 1, 58, 59, "passed"),
        (0, False, 1, 0, 58, 59, "passed"),
    ],
)
def test_a_few_equal_values_prove_nothing(threshold, is_floor, ceiling, value, few, enough, then):
    test = ThresholdTest(threshold, is_floor, ceiling, Rigor())
    assert test.status(Sample(few, value, 0)) == "undecided"
    assert test.status(Sample(enough, value, 0)) == then
    assert few < test.needed(Sample(few, value, 0)) <= enough


def test_one_exception_breaks_a_threshold_with_no_slack():
    assert ThresholdTest(1, True, 1, Rigor()).status(Sample.of_rate(999, 1000)) == "failed"


@pytest.mark.parametrize("n", [5, 30, 200])
@pytest.mark.parametrize(
    ("values", "chances", "is_floor"),
    [([100, 0], [0.9, 0.1], True), ([100, 80, 40], [0.7, 0.2, 0.1], True), ([2, 3, 8], [0.7, 0.2, 0.1], False)],
)
def test_a_skewed_mean_at_its_threshold_seldom_passes(values, chances, is_floor, n):
    test = ThresholdTest(
        np.dot(values, chances) + (1e-6 if is_floor else -1e-6), is_floor, 100 if is_floor else None, Rigor()
    )
    draws = np.random.default_rng(0).choice(values, (2000, n), p=chances)
    passes = [test.status(Sample.of_sums(n, row.sum(), (row**2).sum())) == "passed" for row in draws]
    assert np.mean(passes) <= 0.055


def test_the_gate_keeps_its_error_rates():
    chances = benchmark["exact_chances"]
    assert 0.01 < chances(Case(0.8499, 0, 200, 200))["passed"] <= 0.05
    assert 0.01 < chances(Case(0.8499, 0, 200, 1000))["passed"] <= 0.05
    assert chances(Case(0.9, 0.1, 200, 1000))["passed"] >= 0.9
    assert benchmark["real_gates"](Case(0.9, 0.1, 200, 1000), 2) == {"passed": 2}


def test_the_default_looks_keep_the_error_rates_and_spare_a_sound_agent():
    chances = benchmark["exact_chances"]
    on_the_line = chances(Case(0.8499, 0))
    assert on_the_line["passed"] <= 0.05
    assert chances(Case(0.85, 0))["failed"] <= 0.025
    assert chances(Case(0.9, 0.1))["passed"] >= 0.9
    assert chances(Case(1.0, 0.1))["episodes"] == pytest.approx(45)


def test_an_unchanged_agent_is_seldom_a_regression_and_a_worse_one_usually_is():
    comparisons, chance = runpy.run_path(ROOT / "benchmarks" / "adaptive_comparisons.py"), np.random.default_rng(0)

    def share(new, episodes, runs):
        case = comparisons["Case"](0.9, new, 1, (episodes,))
        return sum(comparisons["compared"](case, chance)[0] for _ in range(runs)) / runs

    assert share(0.9, 200, 400) <= 0.05
    assert share(0.85, 1000, 100) >= 0.9
