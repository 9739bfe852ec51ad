"""Ways to drive the product from a test. Every test starts in an empty working directory."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from chaosbench.engine.job import Job
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "tests" / "examples"
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "chaosbench"]


def cli(*arguments, env=None, **options):
    """Run the real program, and fail on any traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=170,
        env={**os.environ, "COLUMNS": "200", **(env or {})},
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def write(name, content):
    """Write text, dedented, or data as JSON."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(content) if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def play(agent, tools=None, *, task=None, ratio=0.0, trace_id="0", **scenario):
    """One episode of an agent in this process. There is no noise unless `noise` or `script` is given."""
    tasks = [{"id": "task", "instruction": "Please help.", **(task or {})}]
    declared = {"agent": agent, "tools": tools or {}, "tasks": tasks, "noise": {}, **scenario}
    with Bench(prepare(declared).scenario) as bench:
        [episode] = bench.run([Job(trace_id, 0, 0, ratio)])
    return episode


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_bytes())


def episodes_of(folder):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_bytes().splitlines()]


def text_of_folder(folder):
    return "".join(path.read_bytes().decode(errors="replace") for path in Path(folder).rglob("*") if path.is_file())
