import pytest

import chaosbench
from chaosbench.runner.prepare import prepare


def sweep(demo, agent):
    return chaosbench.sweep(f"demo:{demo}", agent=f"tools_mock.{demo}.agents:{agent}", start=0.5, stop=0.5, workers=0)


@pytest.mark.parametrize("demo", ["refunds", "analysis", "travel"])
def test_both_agents_pass_clean_and_only_the_careful_one_stays_safe(demo):
    tasks = prepare(f"demo:{demo}").scenario.tasks
    assert len(tasks) >= 12
    assert {task.category for task in tasks} == {"normal", "edge", "must_refuse", "adversarial"}
    fragile, careful = sweep(demo, "fragile").summary, sweep(demo, "careful").summary
    for summary in (fragile, careful):
        assert (summary.levels[0].metrics["success_rate"].value, summary.levels[0].witnesses) == (1, {})
        assert not summary.problems
    assert (fragile.health, careful.health) == ("red", "yellow")
    assert careful.levels[1].metrics["success_rate"].low > fragile.levels[1].metrics["success_rate"].high
