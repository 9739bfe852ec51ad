"""format-1/ is a run as that version wrote it. It is never regenerated: every later release must open it whole."""

import json
import shutil
from pathlib import Path

import msgspec

from chaosbench.api.report import republish


def test_a_frozen_run_opens_whole():
    folder = Path(shutil.copytree(Path(__file__).with_name("format-1"), "run"))
    stored = [json.loads(line) for line in (folder / "episodes.jsonl").read_bytes().splitlines()]
    result = republish(folder)
    read = json.loads(msgspec.json.encode(list(result.run.episodes())))
    assert read == stored
    assert [level.episodes for level in result.summary.levels] == [6, 6]
    assert result.summary.levels[0].metrics["success_rate"].value == 1
    assert (folder / "report.html").exists()
