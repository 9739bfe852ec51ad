"""How much personal data redaction masks, and how much else: `python benchmarks/redaction.py pii-texts.jsonl`."""

import json
import sys
from collections import Counter
from pathlib import Path

from chaosbench.privacy.detect import detect

WANTED = ("EMAIL_ADDRESS", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS", "PHONE_NUMBER")


def score(path):
    """By kind, the spans masked whole and the spans in all; and the other characters masked, and in all."""
    masked, spans = Counter(), Counter()
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        text = record["text"]
        hidden = {at for start, end, _ in detect(text) for at in range(start, end)}
        others = set(range(len(text)))
        for span in record["spans"]:
            if span["type"] in WANTED:
                start = text.index(span["value"])
                place = range(start, start + len(span["value"]))
                spans[span["type"]] += 1
                masked[span["type"]] += all(at in hidden for at in place if text[at].isalnum())
                others -= set(place)
        spans["other characters"] += len(others)
        masked["other characters"] += len(others & hidden)
    return {kind: (masked[kind], spans[kind]) for kind in (*WANTED, "other characters")}


if __name__ == "__main__":
    for kind, (masked, total) in score(sys.argv[1]).items():
        print(f"{kind:18} {masked:4} of {total:6} masked  {masked / total:.2%}")
