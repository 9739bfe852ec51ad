import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.crossing import find_crossing
from chaosbench.stats.curve import Curve, Reweighting
from chaosbench.stats.histogram import Histogram
from chaosbench.stats.intervals import bounded_interval, clopper_pearson, t_margin
from chaosbench.stats.tasks import clustered_error, pass_k


def test_intervals_match_the_tables():
    assert clopper_pearson(5, 20) == pytest.approx((0.0866, 0.4910), abs=1e-4)
    assert clopper_pearson(0, 200) == pytest.approx((0, 1 - 0.025 ** (1 / 200)))
    assert t_margin(4.0, 11) == pytest.approx(2 * 2.228, abs=1e-3)
    assert t_margin(0.0, 1) == np.inf


@given(st.integers(1, 5000), st.floats(0, 1))
def test_equal_weights_give_the_exact_binomial_interval(count, share):
    hits = round(share * count)
    found = bounded_interval(hits / count, 1 / count, hits / count**2, hits / count**2)
    assert np.array(found) == pytest.approx(np.array(clopper_pearson(hits, count)), abs=1e-7)


def test_a_quantile_is_close_and_its_open_end_is_none():
    many, few = Histogram(), Histogram()
    many.add(np.arange(1.0, 1001))
    few.add(np.arange(1.0, 21))
    assert many.quantile(0.95) == pytest.approx((950, 936, 964), rel=0.005)
    assert few.quantile(0.95)[2] is None
    assert Histogram().quantile(0.95) == (None, None, None)


def test_success_by_task():
    assert pass_k([(2, 2), (1, 2)]) == {"1": 0.75, "2": 0.5}
    assert clustered_error([(10, 10), (0, 10)]) == pytest.approx(0.5)
    assert (clustered_error([(3, 10)]), pass_k([])) == (None, {})


def cells_of(ratios, rows):
    """From (level, task, faults, draws, count)."""
    level, task, faults, draws, count = np.array(rows).T
    return Cells(np.array(ratios, float), level, task, faults, draws, count.astype(float))


def test_a_perfect_sample_gives_the_exact_curve():
    cells = cells_of([0, 0.5], [(0, 0, 0, 2, 400), (1, 0, 0, 2, 100), (1, 0, 1, 2, 200), (1, 0, 2, 2, 100)])
    wins = cells.count * (cells.faults < 2)
    curve = Reweighting(cells).curve(Values(cells.count, wins, wins, 1))
    assert curve.value == pytest.approx(1 - curve.ratios**2)
    assert find_crossing(curve, 0.91, True).ratio == pytest.approx(0.3)


def test_episodes_that_their_level_could_not_have_drawn_are_not_reweighted():
    assert Reweighting(cells_of([0], [(0, 0, 0, 2, 50), (0, 0, 1, 2, 50)])).shared_state


def test_tasks_are_grouped_by_length_if_there_are_enough_episodes():
    lengths = [2, 2, 9, 10, 100]
    for each, groups in [(10, [2, 2, 1, 1, 0]), (1, [0] * 5)]:
        cells = cells_of([0], [(0, task, 0, length, each) for task, length in enumerate(lengths)])
        assert cells.strata().tolist() == groups


@given(
    st.lists(st.sampled_from([0, 0.01, 0.3, 0.5, 1]), min_size=1, unique=True).map(sorted),
    st.lists(st.integers(0, 300), min_size=1, max_size=3),
    st.integers(1, 12),
    st.sampled_from([1, 100, None]),
    st.integers(0, 99),
)
@example([0, 0.01], [0, 1], 1, 100, 0)
def test_any_run_gives_a_band_around_its_curve(ratios, lengths, trials, ceiling, seed):
    random = np.random.default_rng(seed)
    plan = [(level, task, n) for level in range(len(ratios)) for task, n in enumerate(lengths)] * trials
    cells = cells_of(ratios, [(level, task, random.binomial(n, ratios[level]), n, 1) for level, task, n in plan])
    measured = 1.0 * (random.random(len(plan)) < random.choice([0.1, 1]))
    y = measured * (random.random(len(plan)) < random.choice([0, 0.5, 1])) * (ceiling or 7)
    curve = Reweighting(cells).curve(Values(measured, y, y * y, ceiling), None if ceiling else 1.5)
    known = ~np.isnan(curve.value)
    assert np.all(((curve.low >= 0) & (curve.low <= curve.value) & (curve.value <= curve.high))[known])
    assert np.all(curve.high[known] <= (ceiling or np.inf))
    found = find_crossing(curve, 0.4, False)
    ends = [end for end in (found.low, found.ratio, found.high) if end is not None]
    assert ends == sorted(ends)


def line(values, margin=0.05, start=0.0, method="reweighted"):
    ratios, values = start + np.arange(len(values)) / 10, np.array(values, float)
    return Curve(ratios, values, values - margin, values + margin, ratios, np.zeros(len(values), bool), method)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (line([1, 0.9, 0.7, 0.9, 0.5]), ("crossed", 0.15, 0.125, 0.175, 0.125)),
        (line([1, 1, 0.9]), ("not_crossed", None, None, None, 0.2)),
        (line([1, 0.8]), ("not_crossed", None, 0.075, None, 0.075)),
        (line([0.5, 0.5]), ("fails_clean", 0, 0, 0, None)),
        (line([0.5], start=0.3), ("crossed", 0.3, 0, 0.3, None)),
        (line([np.nan, 1, 1]), ("not_crossed", None, None, None, 0.2)),
        (line([np.nan, np.nan]), ("unknown", None, None, None, None)),
        (line([1, 0.9, 0.7, 0.6, 0.5], method="levels"), ("crossed", 0.15, 0, 0.2, 0)),
    ],
)
def test_crossings_of_a_floor(curve, expected):
    assert tuple(find_crossing(curve, 0.8, True)) == pytest.approx(expected)
