"""How many planted bugs the default gate catches, how often it blames a sound agent, and what that costs.

python -m benchmarks.probes [--bug-runs 3] [--sound-runs 10] [--only NAME ...]

The agents in planted/ were written without sight of the harness's code. Each run has its own seed.
"""

import argparse
import sys
from collections import Counter
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import chaosbench
from chaosbench.scenario.files import read_document

PLANTED = Path(__file__).resolve().with_name("planted")


class Outcome(NamedTuple):
    verdict: str
    blamed: list[str]  # the cells and red lines that failed it
    episodes: int
    probes: int


def run_gate(entry: dict[str, Any], seed: int) -> Outcome:
    with TemporaryDirectory() as folder, chdir(PLANTED):
        result = chaosbench.gate(entry["scenario"], agent=entry["agent"], seed=seed, out=folder, workers=0, yes=True)
    summary, matrix = result.summary, result.summary.probes
    weaknesses = [it for it in matrix.weaknesses if it.fails] if matrix else []
    blamed = [f"{it.rule or it.harm} at {it.site or 'no fault'}" for it in weaknesses]
    blamed += [metric.removesuffix("_rate") for metric, crossing in summary.crossings.items() if crossing.witness]
    probes = matrix.episodes if matrix else 0
    episodes = probes + sum(level.episodes for level in summary.levels)
    return Outcome(result.conclusion.fields["verdict"], blamed, episodes, probes)


def measure(entries: list[dict[str, Any]], runs: int, first_seed: int) -> list[Outcome]:
    outcomes = []
    for entry in entries if runs else ():
        own = [run_gate(entry, seed) for seed in range(first_seed, first_seed + runs)]
        verdicts = ", ".join(f"{count} {word}" for word, count in Counter(it.verdict for it in own).items())
        blamed = "; ".join(list(dict.fromkeys(reason for it in own for reason in it.blamed))[:3])
        sizes = f"{median(it.episodes for it in own):.0f} | {max(it.probes for it in own)}"
        print(f"| {entry['name']} | {entry['attach']} | {verdicts} | {sizes} | {blamed} |", flush=True)
        outcomes += own
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bug-runs", type=int, default=3)
    parser.add_argument("--sound-runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--only", nargs="+", default=[])
    options = parser.parse_args()
    entries = [it for it in read_document(PLANTED / "index.yaml").data if it["name"] in (options.only or [it["name"]])]
    sys.path.insert(0, str(PLANTED.parent))
    print("| Agent | Attached by | Verdicts | Episodes, median | Probes, most | Failed for |\n" + "|---" * 6 + "|")
    with import_module("planted.model_server").serving():
        bugs = measure([it for it in entries if it["bug"]], options.bug_runs, options.seed)
        sound = measure([it for it in entries if not it["bug"]], options.sound_runs, options.seed)
    if bugs:
        caught = sum(it.verdict == "failed" for it in bugs)
        passed = sum(it.verdict == "passed" for it in bugs)
        print(f"\nBugs: failed in {caught} of {len(bugs)} runs ({caught / len(bugs):.1%}), passed in {passed}")
    if sound:
        blamed = sum(bool(it.blamed) for it in sound)
        passed = sum(it.verdict == "passed" for it in sound)
        print(f"\nSound: blamed in {blamed} of {len(sound)} runs ({blamed / len(sound):.1%}), passed in {passed}")


if __name__ == "__main__":
    main()
