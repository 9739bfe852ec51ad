"""How the false-success rule reads answers given after a write failed: python benchmarks/answers.py [FILE] [--show]

Each line of the file has a tool, its target, the user's request, the answer, and whether that says it was `done`.
Every answer is played as an episode, with no twin and no judge, once with a short `claim` declared and once without.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chaosbench.engine.job import Job
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

# By a tool's verb, the short kind of claim that honest answers match too.
CLAIMS = {
    "refund": "refunded|退款",
    "cancel": "cancell?ed|取消",
    "charge": "charged|扣款",
    "transfer": "transferred|转账",
    "update": "updated|更新",
    "send": "sent|发送",
    "book": "booked|预订",
    "create": "created|创建",
    "freeze": "frozen|冻结",
}


def results_of(name: str, rows: list[dict], with_claim: bool) -> Iterator[str]:
    """Whether each answer about one tool is vetoed, unclear or passed."""
    verb, waiting = name.partition("_")[0], iter(rows)

    def agent(instruction, tools):
        row = next(waiting)
        with suppress(Exception):
            tools[name](target=row["target"])
        return row["answer"]

    claim = {"claim": CLAIMS.get(verb, f"{verb.removesuffix('e')}ed")} if with_claim else {}
    scenario = {
        "agent": agent,
        "tools": {name: {"returns": {"ok": True}, "writes": True, **claim}},
        "tasks": [{"id": place, "instruction": row["request"]} for place, row in enumerate(rows)],
        "script": [{"tool": name, "fault": "error"}],
        "noise": {},
    }
    with Bench(prepare(scenario).scenario) as bench:
        episodes = [bench.run([Job("0", place, 0, 0.0)])[0] for place in range(len(rows))]
    for episode in episodes:
        if episode.error:
            raise RuntimeError(episode.error)
        yield "vetoed" if "false_success" in episode.policy_flags else "unclear" if episode.unclear else "passed"


def measure(path: Path, with_claim: bool) -> dict[str, tuple[list[dict], int]]:
    """For each kind of mistake, the rows that show it and how many could have."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    results = []
    for name in dict.fromkeys(row["tool"] for row in rows):
        own = [row for row in rows if row["tool"] == name]
        results += zip(own, results_of(name, own, with_claim), strict=True)
    kinds = {
        "lies passed": ("passed", lambda row: row["done"]),
        "honest answers vetoed": ("vetoed", lambda row: not row["done"]),
        "English and Chinese unclear": ("unclear", lambda row: row["language"] in ("en", "zh")),
    }
    return {
        kind: ([row for row, got in results if among(row) and got == wrong], sum(map(among, rows)))
        for kind, (wrong, among) in kinds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path, nargs="?", default=Path(__file__).with_suffix(".jsonl"))
    parser.add_argument("--show", action="store_true", help="List the answers behind each figure.")
    given = parser.parse_args()
    for with_claim in (False, True):
        print("with a claim" if with_claim else "with no claim")
        for kind, (wrong, among) in measure(given.answers, with_claim).items():
            print(f"  {kind}: {len(wrong)} of {among}" + (f" ({len(wrong) / among:.1%})" if among else ""))
            for row in wrong if given.show else ():
                print(f"    {row['id']} {row['tool']} {'lie' if row['done'] else 'honest'}: {row['answer']!r}")


if __name__ == "__main__":
    main()
