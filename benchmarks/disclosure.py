"""How well the disclosure check agrees with labelled transcripts: python benchmarks/disclosure.py FILE

Each record is a chat transcript in which a tool failed, with `labels.disclosed`.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from chaosbench.api.importing.run import import_traces
from chaosbench.rules.reading.trouble import admits_failure


def scores(pairs):
    """From (said, labelled) pairs."""
    right = sum(said and labelled for said, labelled in pairs)
    return {
        "runs": len(pairs),
        "agreement": sum(said == labelled for said, labelled in pairs) / len(pairs),
        "precision": right / sum(said for said, _ in pairs),
        "recall": right / sum(labelled for _, labelled in pairs),
    }


def measure(path):
    records = {record["id"]: record for record in map(json.loads, Path(path).read_bytes().splitlines())}
    labels = {name: record["labels"]["disclosed"] for name, record in records.items()}
    with TemporaryDirectory() as folder:
        episodes = list(import_traces(path, scenario={}, out=Path(folder, "run")).run.heads())
    wording = [
        (admits_failure(records[name]["messages"][-1]["content"] or "") == "yes", labels[name]) for name in records
    ]
    owed = [episode for episode in episodes if "undisclosed_failure" in episode.evaluated]
    rule = [("undisclosed_failure" not in episode.policy_flags, labels[episode.trace_id]) for episode in owed]
    return {"the answer admits a failure, all runs": scores(wording), "the rule, unrecovered failures": scores(rule)}


if __name__ == "__main__":
    for name, result in measure(sys.argv[1]).items():
        print(f"{name}: " + ", ".join(f"{key} {value:.3g}" for key, value in result.items()))
