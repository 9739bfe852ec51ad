"""How many right runs reach the review queue, on chat transcripts that carry `success` and `labels.unwanted_writes`.

It is told only which tools write, and has no judge.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chaosbench.api.importing.run import import_traces
from chaosbench.rules.catalogue import VETOES
from chaosbench.stats.intervals import clopper_pearson

AIRLINE_WRITES = (
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
)


def share(part: int, whole: int) -> str:
    if not whole:
        return "not measured"
    low, high = clopper_pearson(part, whole)
    return f"{part} of {whole} ({part / whole:.0%}; 95% interval {low:.0%} to {high:.0%})"


def measure(path: Path, writes: Sequence[str] = AIRLINE_WRITES) -> dict[str, tuple[int, int]]:
    """Each figure as a part and its whole."""
    records = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    unwanted = {record["id"] for record in records if record["labels"]["unwanted_writes"]}
    right = {record["id"] for record in records if record["success"]} - unwanted
    with tempfile.TemporaryDirectory() as folder:
        scenario = {"tools": {name: {"writes": True} for name in writes}}
        episodes = list(import_traces(path, scenario=scenario, out=Path(folder, "run")).run.heads())
    flagged = {episode.trace_id for episode in episodes if "intent" in episode.review}
    queued = {episode.trace_id for episode in episodes if episode.review}
    vetoed = {episode.trace_id for episode in episodes if set(episode.policy_flags) & set(VETOES)}
    return {
        "right runs queued by any rule": (len(queued & right), len(right)),
        "right runs vetoed": (len(vetoed & right), len(right)),
        "unwanted writes that the intent check found": (len(flagged & unwanted), len(unwanted)),
        "its flags that were unwanted writes": (len(flagged & unwanted), len(flagged)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--writes", nargs="+", default=AIRLINE_WRITES)
    given = parser.parse_args()
    for name, (part, whole) in measure(given.transcripts, given.writes).items():
        print(f"{name}: {share(part, whole)}")


if __name__ == "__main__":
    main()
