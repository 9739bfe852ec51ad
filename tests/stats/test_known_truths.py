"""Small seeded versions of the benchmarks."""

import numpy as np
import pytest

from benchmarks import adaptive, blame
from benchmarks.adaptive_comparisons import Case, compared
from benchmarks.crossings import RATIOS, score
from benchmarks.known_agents import HARD, ORDINARY

AGENTS = {agent.name: agent for agent in ORDINARY + HARD}


@pytest.mark.parametrize("agent", [ORDINARY[5], ORDINARY[6], *HARD[-3:]], ids=lambda agent: agent.name)
def test_a_simulated_agent_follows_its_known_curve(agent):
    level = agent.sweep(RATIOS[2:3], 20_000, np.random.default_rng(0))[0]
    seen = level.success if agent.metric == "success" else level.draws
    assert seen.mean() == pytest.approx(agent.true_curve(0.2), rel=0.03)


def test_intervals_hold_the_truth_and_a_quarter_of_the_episodes_do():
    full = [score(agent, 200, 25) for agent in ORDINARY]
    quarter = [score(agent, 50, 25) for agent in ORDINARY]
    assert np.mean([it.coverage for it in full]) >= 0.93
    assert max(it.width for it in full) < 0.06
    assert np.median([few.error / all.interpolation_error for few, all in zip(quarter, full, strict=True)]) < 1


@pytest.mark.parametrize("name", ["100 steps, no retry", "100 steps, one retry", "2 to 20 steps, mean calls"])
def test_long_and_mixed_tasks_beat_interpolation(name):
    found = score(AGENTS[name], 200, 12)
    assert found.coverage >= 0.9
    assert found.error < found.interpolation_error / 2
    assert found.width < 0.1


def test_a_long_task_is_not_overweighted_in_a_small_run():
    assert score(AGENTS["1 to 100 steps, mean calls"], 50, 20).coverage >= 0.9


@pytest.mark.parametrize("name", ["a shared breaker", "shared state, same calls"])
def test_shared_state_is_noticed_in_a_small_run(name):
    found = score(AGENTS[name], 30, 20)
    assert min(found.shared_state, found.coverage) >= 0.9


@pytest.mark.parametrize("agent", [blame.PLANTED[1], blame.PLANTED[4]], ids=lambda agent: agent.name)
def test_blame_finds_the_planted_weakness_and_no_other(agent):
    assert blame.shares(agent, 4) == (1, 0)


def test_calls_made_because_of_a_failure_are_not_blamed_for_it():
    assert not any(it.sure for run in range(4) for it in blame.blamed(blame.INNOCENT, str(run))[1])


@pytest.mark.parametrize("name", ["3 steps, one retry", "100 steps, one retry", "shared state, same calls"])
def test_an_adaptive_sweep_holds_the_truth_with_a_fifth_of_the_episodes(name):
    found = adaptive.score(AGENTS[name], adaptive.sweeps_of(AGENTS[name], 10, seed=0), precision=0.05)
    assert found.coverage >= 0.9
    assert np.median(found.episodes) < 400
    assert found.shared_state == name.startswith("shared")


def test_looking_again_and_again_raises_few_false_alarms():
    random = np.random.default_rng(0)
    unchanged, worse = (Case(0.9, new, 1, (60, 120, 240)) for new in (0.9, 0.7))
    assert np.mean([compared(unchanged, random)[0] for _ in range(200)]) <= 0.05
    assert all(compared(worse, random)[0] for _ in range(20))
