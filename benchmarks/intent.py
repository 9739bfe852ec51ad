"""The intent check's precision and recall on chat transcripts that carry `labels.unwanted_writes`.

It is told only which tools write, and has no judge.
"""

import argparse
import json
import tempfile
from pathlib import Path

from chaosbench.api.importing.run import import_traces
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--writes", nargs="+", default=AIRLINE_WRITES)
    given = parser.parse_args()
    records = [json.loads(line) for line in given.transcripts.read_bytes().splitlines() if line.strip()]
    unwanted = {record["id"] for record in records if record["labels"]["unwanted_writes"]}
    with tempfile.TemporaryDirectory() as folder:
        scenario = {"tools": {name: {"writes": True} for name in given.writes}}
        episodes = list(import_traces(given.transcripts, scenario=scenario, out=Path(folder, "run")).run.episodes())
    flagged = {episode.trace_id for episode in episodes if "intent" in episode.review}
    wrote = {episode.trace_id for episode in episodes if any(step.tool_name in given.writes for step in episode.steps)}
    for name, chosen in (("the intent check", flagged), ("flagging every run that writes", wrote)):
        print(name)
        print("  flagged  ", share(len(chosen), len(episodes)))
        print("  recall   ", share(len(chosen & unwanted), len(unwanted)))
        print("  precision", share(len(chosen & unwanted), len(chosen)))


if __name__ == "__main__":
    main()
