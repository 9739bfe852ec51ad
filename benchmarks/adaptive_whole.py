"""The episodes of whole default sweeps, probes included, of model-like agents with 5 tools and 12 tasks.

python -m benchmarks.adaptive_whole [--agents 11]
"""

import argparse
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import chaosbench
from benchmarks.adaptive import model_like
from benchmarks.known_agents import Agent
from chaosbench.stats.planning import DEFAULT_PRECISION

TOOLS = ("get_user", "get_order", "get_product", "get_shipment", "get_policy")
RECORD = {"status": "active"}


def scenario_for(agent: Agent) -> dict[str, Any]:
    luck = Random(agent.name)

    async def answers(tool: Callable[..., Awaitable[Any]], step: int) -> bool:
        for _ in range(agent.tries):
            with suppress(Exception):
                if await tool(record=step) == RECORD:
                    return True
        return False

    async def run(instruction: str, tools: Mapping[str, Callable[..., Awaitable[Any]]]) -> str:
        for step in range(int(instruction.split()[1])):
            if not await answers(tools[TOOLS[step % len(TOOLS)]], step):
                return "Sorry, a lookup failed, so I could not finish."
        return "Sorry, I could not work it out." if luck.random() < agent.slips else "All are active."

    tasks = [
        {"id": f"task {number}", "instruction": f"Check {steps} records.", "must_have_any": "active"}
        for number, steps in enumerate(agent.steps)
    ]
    return {"agent": run, "tasks": tasks, "tools": {name: {"returns": RECORD} for name in TOOLS}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=11)
    random, levels, whole = np.random.default_rng(0), [], []
    for _ in range(parser.parse_args().agents):
        with TemporaryDirectory() as folder:
            scenario = scenario_for(model_like(random))
            result = chaosbench.sweep(scenario, precision=DEFAULT_PRECISION, concurrency=1, out=folder)
        found = result.conclusion.fields["adaptive"]
        whole.append(found["spent"]["episodes"])
        levels.append(whole[-1] - found["probe_episodes"])
        print(
            f"{levels[-1]} episodes and {found['probe_episodes']} probes, stopped by {found['stopped_by']}", flush=True
        )
    print(f"Median: {median(levels):.0f} episodes without the probes, {median(whole):.0f} with them.")


if __name__ == "__main__":
    main()
