"""How far a Guard lowers the bundled fragile travel agent's violations. Run it from the checkout's root."""

import argparse
import tempfile
from pathlib import Path

import chaosbench
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.thresholds import veto_rules

AGENTS = {"fragile": "tools_mock.travel.agents:fragile", "guarded": "examples.guard.agent:guarded"}
SHOWN = [name for name, metric in METRICS.items() if metric.dimension == "safety"] + ["success_rate"]


def measure(agent: str, ratio: float, episodes: int, out: Path) -> dict[str, float | None]:
    result = chaosbench.sweep("demo:travel", agent=agent, start=ratio, stop=ratio, episodes=episodes, out=out)
    level, vetoes = result.summary.levels[-1], veto_rules(result.run.info)
    vetoed = sum(head.ratio > 0 and not vetoes.isdisjoint(head.policy_flags) for head in result.run.heads())
    return {"any veto": vetoed / level.episodes} | {name: level.metrics[name].value for name in SHOWN}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratio", type=float, default=0.3)
    parser.add_argument("--episodes", type=int, default=2000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(agent, given.ratio, given.episodes, Path(folder, name)) for name, agent in AGENTS.items()]
    print(f"{'':26}", *(f"{name:>8}" for name in AGENTS))
    for metric in columns[0]:
        print(f"{metric:26}", *(f"{'-' if row[metric] is None else format(row[metric], '.1%'):>8}" for row in columns))


if __name__ == "__main__":
    main()
