"""How often blame ranks a planted weakness first, among 5 tools and 8 faults, in sweeps of 2,000 episodes.

python -m benchmarks.blame [--runs 200] [--seed 0]
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from random import Random

from chaosbench.analysis.summary import Blame
from chaosbench.analysis.tally import Tally
from chaosbench.analysis.thresholds import thresholds_in_force
from chaosbench.trace.folder import Level, RunInfo
from chaosbench.trace.record import EpisodeHead, FaultMet

TOOLS = ("search", "read", "price", "reserve", "notify")
FAULTS = ("timeout", "lost_reply", "error", "rate_limit", "empty", "malformed", "missing_field", "wrong_type")
LEVELS = [Level(tenths / 10, 200) for tenths in range(10)]
SHARES = {tool: dict.fromkeys(FAULTS, 1 / len(FAULTS)) for tool in TOOLS}

Pair = tuple[str, str]


@dataclass(frozen=True)
class Agent:
    """Calls each tool in turn, with retries. Its one weakness spoils the task with the chance `harm`."""

    name: str
    harm: float = 0.5
    tries: int = 3
    gives_up: bool = False  # a tool that never answers fails the task too
    slips: float = 0.0  # its own chance to fail
    thrashes: int = 0  # further calls of another tool once the task is spoilt, which meet faults that caused nothing

    def episode(self, weakness: Pair, level: int, trial: int, random: Random) -> EpisodeHead:
        ratio, draws, met = LEVELS[level].ratio, Counter[str](), []

        def call(tool: str) -> str | None:
            draws[tool] += 1
            if random.random() >= ratio:
                return None
            met.append(FaultMet(tool, draws[tool], random.choice(FAULTS)))
            return met[-1].fault

        spoilt = random.random() < self.slips
        for tool in TOOLS:
            for _ in range(self.tries):
                if (fault := call(tool)) is None:
                    break
                spoilt |= (tool, fault) == weakness and random.random() < self.harm
            if fault and self.gives_up:
                spoilt = True
                break
        for _ in range(self.thrashes * spoilt):
            call(TOOLS[TOOLS.index(weakness[0]) - 1])
        return EpisodeHead(
            trace_id=f"{level}-{trial}",
            task_id="task",
            trial=trial,
            ratio=ratio,
            level=level,
            success=not spoilt,
            outcome="failed_silently" if spoilt else "succeeded",
            policy_flags=(),
            review=(),
            draws=dict(draws),
            faults=tuple(met),
        )


PLANTED = (
    Agent("always fails on it", harm=1.0),
    Agent("fails half the time"),
    Agent("half the time, no retries", tries=1),
    Agent("half the time, and 20% on its own", slips=0.2),
    Agent("half the time, then 10 more calls", thrashes=10),
    Agent("half the time, and when 6 tries fail", tries=6, gives_up=True),
    Agent("half the time, and when 3 tries fail", gives_up=True),
)
INNOCENT = Agent("no weakness: 20% on its own, then 10 more calls", harm=0.0, slips=0.2, thrashes=10)


def blamed(agent: Agent, seed: str) -> tuple[Pair, list[Blame]]:
    """A weakness picked at random, and what the product blames for failure in one sweep."""
    random = Random(seed)
    weakness = random.choice(TOOLS), random.choice(FAULTS)
    success = {"success_rate": thresholds_in_force({})["success_rate"]}
    tally = Tally(RunInfo(run_id="", kind="sweep", name="", created_at="", levels=LEVELS, shares=SHARES), success)
    for index, level in enumerate(LEVELS):
        tally.add([agent.episode(weakness, index, trial, random) for trial in range(level.episodes)])
    return weakness, tally.blame.rank(success)["success_rate"]


def shares(agent: Agent, runs: int, seed: int = 0) -> tuple[float, float]:
    """Of the runs, those with the planted pair first, and those that are sure of any other pair."""
    results = [blamed(agent, f"{seed}|{agent.name}|{run}") for run in range(runs)]
    first = sum([(it.site, it.fault) for it in found[:1]] == [weakness] for weakness, found in results)
    others = sum(any(it.sure and (it.site, it.fault) != weakness for it in found) for weakness, found in results)
    return first / runs, others / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print("| Agent | Planted pair first | Sure of another pair |\n|---|---|---|")
    for agent in (*PLANTED, INNOCENT):
        first, others = shares(agent, given.runs, given.seed)
        print(f"| {agent.name} | {f'{first:.1%}' if agent.harm else '-'} | {others:.1%} |", flush=True)


if __name__ == "__main__":
    main()
